"""Random trees, rules and events, for tests that compare the model with the reference."""

from dataclasses import replace

from hypothesis import strategies as st

from budgetproof.vocabulary import (
    EVENTS,
    FAULTS,
    FIGURES,
    MODES,
    NONE,
    Agent,
    Event,
    Item,
    Range,
    Tree,
)

RESERVES = ("child_results", "child_room", "spend_floor", "child_spend")
OFTEN_ABSENT = ("max_summary", "total_output", "total_tool_results")

small = st.integers(0, 3)
limits = st.none() | st.integers(0, 12)
ranges = st.builds(lambda least, more: Range(least, least + more), st.integers(0, 1), small)

rules = st.fixed_dictionaries({rule: st.sampled_from(m[::-1]) for rule, m in MODES.items()}).map(
    lambda modes: NONE.but(**modes)
)
faults = st.frozensets(st.sampled_from(FAULTS), max_size=1)


@st.composite
def trees(draw, most=4):
    items = [Item(name, draw(small), draw(st.none() | small)) for name in "xy"]
    names = "abcdef"[: draw(st.integers(1, most))]

    def some(choices):
        return tuple(draw(st.lists(st.sampled_from(choices), max_size=2, unique=True)))

    agents = [
        Agent(
            name=name,
            parent=draw(st.sampled_from(names[:n])) if n else None,
            **{key: draw(limits) for key in ("window", "pool", "spend", "fuel")},
            slots=draw(st.none() | small),
            **{key: draw(small) for key in ("overhead", "floor", "slice", "synthesis", "retries")},
            **{key: draw(ranges) for key in ("work", "returns", "calls", "call_cost")},
            **{key: draw(st.booleans()) for key in ("optional", "may_fail", "may_cancel")},
            **{key: draw(small) for key in RESERVES},
            **{key: draw(st.booleans()) for key in ("may_overrun", "inherits")},
            task=draw(st.sampled_from([None, "t"])),
            repeats=draw(st.integers(1, 2)),
            reads=some("xy"),
            after=some(names),
            grades=some(names),
        )
        for n, name in enumerate(names)
    ]
    for n, agent in enumerate(agents):
        if any(x.name == agent.parent and x.loops for x in agents):
            agent = agents[n] = replace(agent, per_turn=draw(st.sampled_from([None, 1])))
        if draw(st.booleans()):
            agents[n] = replace(agent, **draw(loops()))
    return Tree(tuple(agents), tuple(items))


@st.composite
def loops(draw):
    output = draw(ranges)
    return {
        **{"loops": True, "work": Range(), "call_cost": Range(), "synthesis": 0},
        **{"output": output, "max_output": min(max(output.most + draw(st.integers(-1, 1)), 0), 4)},
        **{"calls": Range(1, draw(st.integers(1, 5))), "counts_last_call": draw(st.booleans())},
        **{key: draw(ranges) for key in ("tool_results", "summary")},
        **{key: draw(st.none() | st.integers(1, 6)) for key in ("compact_at", "sends", "tier")},
        **{key: draw(small) for key in FIGURES if key.endswith("_price") or key == "keep"},
        **{key: draw(small) for key in ("lag", "early")},
        **{key: draw(st.none() | small) for key in OFTEN_ABSENT},
        **{key: draw(st.booleans()) for key in ("keeps_last_turn", "on_overflow")},
    }


def every_event(tree, amounts=range(5)):
    """Each event of a tree, possible or not."""
    choices = {
        "tokens": amounts,
        "item": [item.name for item in tree.items],
        "subject": [agent.name for agent in tree.agents],
        "unresolved": (0, 1),
    }
    for agent in tree.agents:
        for kind, fields in EVENTS.items():
            partial = [{}]
            for field in fields:
                partial = [{**each, field: value} for each in partial for value in choices[field]]
            yield from (Event(kind, agent.name, **each) for each in partial)

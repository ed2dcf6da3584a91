"""Tight random designs, and whether one can get stuck, on the reference alone."""

import json
from random import Random

import networkx

from budgetproof.checking import stuck
from budgetproof.checking.case import Case
from budgetproof.checking.stuck_fixes import with_rule_fixes, with_value_fixes
from budgetproof.reference import Run
from budgetproof.vocabulary import Event, Phase

MOST_STATES = 1_500
_SHAPES = (
    (("a", 2),),
    (("a", 3),),
    (("a", 1), ("a", 1)),
    (("a", 2), ("a", 1)),
    (("a", 1), ("b", 2)),
    (("a", 2), ("b", 1)),
    (("a", 2), ("b", 1)),
    (("a", 3), ("b", 1)),
)
_FEATURES = ("work", "results", "floors", "items", "calls", "optional", "after", "slots", "loops")
_RULES = (
    {"all": True},
    {"all": True, "yield-slot": False},
    {"all": True, "reserve-children": True, "reserve-calls": True},
    {"all": True, "admit-by-floor": False, "guard-draws": False},
    {"all": True, "over-return": "accept", "call-check": "settled"},
    {"conservation": "operation", "call-check": "reserve", "inherit-limit": True},
)


def tight_design(seed):
    """The text of a small design whose limits are near what one run at a time needs."""
    random = Random(seed)
    features = random.sample(_FEATURES, 2)

    def has(feature, chance=0.7):
        return feature in features and random.random() < chance

    def some():
        return random.choice(([1, 1], [0, 1], [1, 2], [2, 2], [0, 2]))

    shape = random.choice(_SHAPES[:5] if "loops" in features else _SHAPES)
    agents = {"a": {}} | {
        k: {"parent": x, "count": n} for k, (x, n) in zip("bc", shape, strict=False)
    }
    for name, table in agents.items():
        parent = agents.get(table.get("parent"))
        table["overhead"] = random.randint(0, 2)
        if has("loops", 0.8 if name == "a" else 0.2):
            table |= {"output": [0, 1], "calls": [1, 3], "tool_results": random.randint(0, 1)}
        elif has("calls"):
            table |= {"calls": some(), "call_cost": some()}
        if has("work") and "output" not in table:
            table["work"] = some()
        if has("items", 0.5):
            table["reads"] = random.choice((["x"], ["x", "y"]))
        if has("floors"):
            table["floor"] = random.randint(0, 3)
        if parent is not None:
            if has("results"):
                table |= {"returns": some()} | ({"slice": 1} if random.random() < 0.3 else {})
            if has("optional", 0.5):
                table["optional"] = True
            if "output" in parent and random.random() < 0.6:
                table["per_turn"] = random.randint(1 + (table["count"] > 2), 2)
            if name == "c" and table["parent"] == "a" and "after" in features:
                table["after"] = ["b"]
    for name, table in agents.items():
        chance = 0.8 if name == "a" else 0.15
        limits = {"pool": (2, 9), "window": (3, 9)} if random.random() < 0.8 else {}
        limits |= {"slots": (1, 3)} if "slots" in features else {}
        limits |= {"spend": (2, 12)} if {"calls", "loops"} & {*features} else {}
        for limit, ends in limits.items():
            if random.random() < chance / (3 if limit == "window" else 1):
                table[limit] = random.randint(*ends)
    tables = {f"agents.{name}": table for name, table in agents.items()}
    tables["rules"] = random.choice(_RULES)
    for item in sorted({x for table in agents.values() for x in table.get("reads", ())}):
        tables[f"items.{item}"] = {"tokens": random.randint(1, 2)}
    return "".join(
        f"[{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
        for name, table in tables.items()
    )


def _smooth_events(agent):
    amounts = {
        "work": (1, agent.work.most),
        "return": agent.returns,
        "begin": (agent.call_cost.most,) * 2,
        "settle": agent.call_cost,
        "call": (agent.max_output,) * 2,
        "compact": (0, agent.keep),
        "answer": (0, max(agent.output.most, agent.summary.most)),
        "tools": agent.tool_results,
        "join": (0, 0),
        "spawn": (0, 0),
    }
    events = [
        Event(x, agent.name, n) for x, (low, high) in amounts.items() for n in range(low, high + 1)
    ]
    about_items = ("hydrate", "take-handle", "resolve", "evict")
    return events + [Event(x, agent.name, item=item) for x in about_items for item in agent.reads]


def finishing_states(design, after=()):
    """Of the states that smooth runs reach: from how many the root can return, and all.

    `None` if there are too many.
    """
    tree = design.tree()
    start, root = Run(tree, design.rules), tree.agents[0].name
    for event in after:
        assert not start.apply(event).refusal
    events = [event for agent in tree.agents for event in _smooth_events(agent)]
    graph, waiting = networkx.DiGraph(), [(start, 0)]
    numbers = {start.key(): 0}
    graph.add_nodes_from([0, "done"])
    while waiting:
        run, number = waiting.pop()
        if run.snapshot(root)["phase"] == Phase.DONE:
            graph.add_edge(number, "done")
        for event in events:
            if not run.obstacle(event) and not (later := run.copy()).apply(event).refusal:
                if (key := later.key()) not in numbers:
                    if len(numbers) == MOST_STATES:
                        return None
                    waiting.append((later, numbers.setdefault(key, len(numbers))))
                graph.add_edge(number, numbers[key])
    return len(networkx.ancestors(graph, "done")), len(numbers)


def never_stuck(design):
    counts = finishing_states(design)
    return counts and counts[0] == counts[1]


def compare(solver, prover, design, *, fixes=False):
    """The truth and the verdict of `check`, after asserting that no way to a verdict is wrong."""
    counts = finishing_states(design)
    if counts is None:
        return "too many states", ""
    truth = "holds" if counts[0] == counts[1] else "fails" if counts[0] else "cannot finish"
    case = Case(solver, prover, design, stuck.NEVER_STUCK)
    if truth != "holds":
        assert not stuck.Progress(case).proved()
    if truth == "cannot finish":
        return truth, ""
    if truth == "holds":
        assert not stuck.Progress(case).stuck()
    quick = stuck.quickly(case)
    result = quick or stuck.thoroughly(case)
    assert result.verdict != ("violated" if truth == "holds" else "proved")
    if result.counterexample:
        assert finishing_states(design, result.counterexample.events)[0] == 0
        fixed = with_rule_fixes(case, with_value_fixes(case, result)) if fixes else result
        for fix in fixed.fixes:
            assert never_stuck(design.with_value(fix.key, fix.value)) is not False
            if fix.nearest:
                assert not never_stuck(design.with_value(fix.key, fix.value + 1 - 2 * fix.raises))
        for fix in fixed.rule_fixes:
            assert never_stuck(design.with_rules(design.rules.but(**fix.rules))) is not False
    return truth, result.verdict + ("" if quick or not result.decided else " by search")

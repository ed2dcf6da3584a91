"""Seeded walks on the model and the reference at once. Tiny figures often meet a limit."""

from dataclasses import replace
from itertools import product
from random import Random

import pytest

from budgetproof.kernel.replay import Lockstep
from budgetproof.vocabulary import (
    ALL,
    EVENTS,
    FAULTS,
    FIGURES,
    MODES,
    Agent,
    Event,
    Item,
    Range,
    Tree,
)
from tests.trees import OFTEN_ABSENT, RESERVES

FIGURELESS = str.maketrans("", "", "0123456789")
THEMES = {
    "ledger": "work hydrate hydrate take-handle resolve resolve evict turn return",
    "reassembly": "spawn work join join return return truncate redispatch turn",
    "contracts": "spawn fail retry drop grade grade return join cancel",
    "spend": "begin begin settle settle abort return cancel",
    "overruns": "begin begin settle settle abort return fail retry cancel",
    "slots": "spawn spawn return return drop fail retry cancel",
    "reserves": "spawn spawn work hydrate begin settle return return drop join",
    "turns": "call call answer answer answer tools compact compact hydrate take-handle abort",
    "halts": "spawn call call answer answer tools compact drop drop fail retry return cancel",
    "waves": "spawn spawn call answer answer tools compact return return truncate fail retry drop",
    "late turns": "call call answer answer answer answer tools compact abort fail retry return",
    "forks": "spawn spawn call call answer answer answer tools compact return fail retry",
    "last calls": "spawn call answer answer tools compact begin settle return fail retry cancel",
    "stranding": "spawn spawn fail fail drop drop return",
}
OF_LOOPS = ("turns", "halts", "waves", "late turns", "forks", "last calls")
OF_ENDINGS = ("detect-truncation", "release-on-failure", "end-on-refusal", "reserve-last-call")


def some_tree(random):
    def amount():
        return random.randint(0, 2)

    def span():
        least = int(random.random() < 0.2)
        return Range(least, least + random.randint(1, 3))

    def limit(least, most):
        return random.choice([None, random.randint(least, most)])

    parents = random.choice(["a", "aa", "aa", "ab", "aab"])
    agents = [
        Agent(
            name=name,
            parent=parent,
            window=limit(3, 8),
            pool=limit(2, 8) if parent else limit(6, 12),
            spend=limit(1, 5),
            fuel=limit(0, 2) if parent else limit(2, 4),
            **{key: amount() for key in ("overhead", "slice", "synthesis", "retries")},
            floor=random.randint(0, 4),
            **{key: span() for key in ("work", "returns", "calls", "call_cost")},
            **{key: random.random() < 0.8 for key in ("may_fail", "may_cancel")},
            optional=random.random() < 0.4,
            task=random.choice([None, "t"]),
            repeats=random.randint(1, 2),
            reads=random.choice([(), (), ("x",), ("x", "y")]),
            after=random.choice([(), ("b",)]),
            grades=tuple(random.sample("abcd", 2)),
        )
        for name, parent in zip("abcd", [None, *parents], strict=False)
    ]
    return Tree(tuple(agents), (Item("x", 2, 1), Item("y", amount() + 1, limit(0, 2))))


def with_theme(tree, theme, random):
    """The tree with the figures that a theme is about."""

    def loop():
        output = Range(random.randint(0, 1), random.randint(1, 2))
        return {
            **{"loops": True, "work": Range(), "call_cost": Range(), "synthesis": 0},
            **{"output": output, "max_output": output.most + random.randint(0, 1)},
            **{"calls": Range(1, random.randint(2, 6)), "counts_last_call": random.random() < 0.5},
            **{key: Range(random.randint(0, 1), 2) for key in ("tool_results", "summary")},
            **{key: random.choice([None, 2, 3, 5]) for key in ("compact_at", "sends", "tier")},
            **{key: random.randint(0, 3) for key in FIGURES if key.endswith("_price")},
            **{key: random.choice([None, random.randint(4, 12)]) for key in ("window", "pool")},
            "keep": random.randint(0, 2),
            "spend": random.choice([None, random.randint(5, 60)]),
        }

    def irregular_loop():
        return loop() | {
            **{"max_output": random.randint(1, 2), "calls": Range(1, random.randint(3, 9))},
            **{key: random.randint(0, 2) for key in ("lag", "early", "call_fee")},
            **{key: random.choice([None, 1, 3]) for key in OFTEN_ABSENT},
            **{key: random.random() < 0.5 for key in ("keeps_last_turn", "on_overflow")},
            "least_room": random.randint(0, 3),
        }

    def figures(agent):
        roomy = {"window": None, "pool": None, "fuel": None, "after": (), "task": None}
        match theme:
            case "overruns":
                return {"may_overrun": random.random() < 0.7}
            case "contracts" if random.random() < 0.5:  # As an agent that states neither.
                return {key: FIGURES[key].default for key in ("retries", "repeats")}
            case "late turns":
                return irregular_loop() | {"pool": None, "spend": None}
            case "forks":
                plain = agent.parent and random.random() < 0.3
                figures = {} if plain else irregular_loop()
                return figures | {"inherits": random.random() < 0.8, "spend": None, "fuel": None}
            case "last calls" if random.random() < 0.6:
                return irregular_loop() | roomy | {"spend": random.randint(8, 40)}
            case "last calls":
                return roomy
            case "slots" | "stranding":
                return roomy | {"slots": random.choice([None, 1, 1, 2])}
            case "reserves":
                return {key: random.randint(0, 2) for key in RESERVES} | {"fuel": None}
            case "turns":
                return loop()
            case "halts":
                return loop() | {"spend": random.randint(5, 30)} if agent.name in "ab" else {}
            case "waves" if agent.parent is None:
                return loop() | roomy
            case "waves" if agent.parent == "a":
                return roomy | {"role": "worker", "per_turn": 1}
        return {}

    return replace(tree, agents=tuple(replace(x, **figures(x)) for x in tree.agents))


def with_endings(rules, theme, seed):
    """Each of these rules is on for half of the seeds, unless the theme is about it."""
    rules = rules.but(**{rule: bool(seed >> n & 1) for n, rule in enumerate(OF_ENDINGS)})
    if theme == "last calls":
        return rules.but(reserve_last_call=seed % 4 != 0)
    return rules.but(release_on_failure=seed % 4 == 0) if theme == "stranding" else rules


def some_event(random, kinds, names, priced=False):
    kind = random.choice(kinds)
    fields = {
        "tokens": random.randrange(5),
        "item": random.choice("xy"),
        "subject": random.choice(names),
        "unresolved": int(random.random() < 0.3),
    }
    event = Event(kind, random.choice(names), **{key: fields[key] for key in EVENTS[kind]})
    if priced and kind == "spawn" and random.random() < 0.3:
        return replace(event, cost=random.randint(0, 20))
    return event


# In each of these a named fault meets a wave, or a rule of progress.
RARE = [("reserves", 153), ("reserves", 1197), ("reserves", 1329), ("waves", 36)]


@pytest.mark.parametrize(("theme", "seed"), [*product(THEMES, range(12)), *RARE])
def test_the_model_and_the_reference_agree_on_a_walk(theme, seed):
    random = Random(f"{theme} {seed}")
    tree, weakened = some_tree(random), random.choice([0.1, 0.3, 0.6])
    some = (rule for rule in MODES if rule not in OF_ENDINGS and random.random() < weakened)
    rules = ALL.but(**{rule: random.choice(MODES[rule][:-1]) for rule in some})
    rules = with_endings(rules, theme, seed)
    tree = with_theme(tree, theme, random)
    if theme in ("reserves", "turns", "waves"):
        rules = rules.but(reserve_children=seed % 4 != 0, reserve_calls=seed % 4 != 1)
    if theme in ("turns", "late turns") and seed % 2:
        rules = rules.but(conservation="off")
    faults = frozenset(fault for fault in FAULTS if seed % 3 == 0 and random.random() < 0.4)
    both, names = Lockstep(tree, rules, faults), [agent.name for agent in tree.agents]
    kinds, tried = ["spawn", *THEMES[theme].split()], set()
    both.apply(Event("spawn", "a"))
    for _ in range(600 if theme in OF_LOOPS else 150):
        event = some_event(random, kinds, names, priced=theme == "last calls")
        obstacle = both.reference.obstacle(event)
        if obstacle:
            if (event.kind, obstacle) not in tried:
                assert both.apply(event) is None
            tried.add((event.kind, obstacle))
        elif event.kind not in ("turn", "grade", "cancel", "fail") or random.random() < 0.3:
            assert both.apply(event) is not None


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("theme", ["slots", "stranding", "reserves", *OF_LOOPS])
def test_they_agree_on_a_long_walk_in_a_deep_tree(theme, seed):
    """The root stays, and few rules stop an agent early."""
    random = Random(f"long {theme} {seed}")
    tree = some_tree(random)
    while len(tree.agents) < 3 or (theme == "slots" and tree.agents[-1].parent != "b"):
        tree = some_tree(random)
    tree = with_theme(tree, theme, random)
    agents = (replace(x, fuel=None, after=(), task=None, retries=9) for x in tree.agents)
    rules = ALL.but(**{rule: random.choice(MODES[rule]) for rule in MODES if random.random() < 0.4})
    rules = with_endings(rules, theme, seed)
    if theme == "reserves":
        rules = rules.but(reserve_children=True, reserve_calls=True)
    both = Lockstep(replace(tree, agents=tuple(agents)), rules)
    kinds, names = ["spawn", *THEMES[theme].split(), "work", "resolve", "evict"], "abcd"
    tried = set()
    for _ in range(3_000):
        event = some_event(random, kinds, names[: len(tree.agents)], theme == "last calls")
        ends = event.kind in ("return", "drop", "cancel", "fail", "abort")
        if obstacle := both.reference.obstacle(event):
            if (reason := (event.kind, obstacle.translate(FIGURELESS))) not in tried:
                assert both.apply(event) is None
            tried.add(reason)
        elif not ends or (event.agent != "a" and random.random() < 0.3):
            assert both.apply(event) is not None
        if len(both.events) == 50:
            break

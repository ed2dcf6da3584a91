"""Small random design files, each with a few features so that its states can be counted."""

import json
from random import Random

from budgetproof.vocabulary import MODES

_FEATURES = (
    *("work", "results", "synthesis", "floors", "over-returns", "items", "handles", "after"),
    *("calls", "failure", "cancellation", "grading", "delegation", "optional", "breaker"),
)
_SHAPES = {
    # The parent and the count of each kind below the root, which is "a".
    (("a", 1),): 7,
    (("a", 2),): 3,
    (("a", 1), ("a", 1)): 4,
    (("a", 1), ("b", 1)): 4,
    (("a", 3),): 0.5,
    (("a", 1), ("a", 2)): 0.5,
    (("a", 1), ("b", 2)): 1,
    (("a", 1), ("a", 1), ("b", 1)): 1,
}
_BEARS_ON = {
    "items": ("charge-on-materialize", "charge-each-window", "record-eviction"),
    "handles": ("meter-handles", "charge-each-window", "record-eviction"),
    "after": ("wait-for-inputs", "structured-handoff"),
    "over-returns": ("over-return", "breaker", "structured-handoff"),
    "calls": ("call-check", "inherit-limit", "refund-unspent-only"),
    "failure": ("isolate-failure", "breaker", "structured-handoff"),
    "cancellation": ("release-on-cancel", "cancel-descendants"),
    "grading": ("independent-grader",),
    "breaker": ("breaker",),
}
_ROOM = ("conservation", "admit-by-floor", "guard-draws", "reserve-synthesis", "check-synthesis")


def design_text(seed):
    """The same TOML for the same seed."""
    random = Random(seed)
    features = random.sample(_FEATURES, random.choice((1, 2, 2, 3)))
    features += [each for each in _FEATURES[:3] if random.random() < 0.3]
    agents = _agents(random, features)
    tables = {"rules": _rules(random, features)}
    tables |= {f"agents.{name}": table for name, table in agents.items()}
    for name in sorted({item for table in agents.values() for item in table.get("reads", ())}):
        handle = {"handle": random.randint(0, 2)} if "handles" in features else {}
        tables[f"items.{name}"] = {"tokens": random.randint(1, 3), **handle}
    return "\n".join(_toml(name, table) for name, table in tables.items())


def _toml(name, table):
    rows = [(key, value) for key, value in table.items() if not isinstance(value, dict)]
    text = f"[{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in rows)
    inner = (_toml(f"{name}.{key}", x) for key, x in table.items() if isinstance(x, dict))
    return text + "".join(inner)


def _rules(random, features):
    bearing = [*_ROOM, *(rule for each in features for rule in _BEARS_ON.get(each, ()))]
    weak = {rule: random.choice(MODES[rule][:-1]) for rule in bearing}
    off = random.sample(list(weak), 2)
    return random.choice(
        (
            {"all": True},
            {},
            {"all": True, off[0]: weak[off[0]]},
            {"all": True, off[0]: weak[off[0]]},
            {"all": True, **{rule: weak[rule] for rule in off}},
            {rule: MODES[rule][-1] for rule in off},
            {rule: random.choice(modes) for rule, modes in MODES.items()},
        )
    )


def _agents(random, features):
    def has(feature, chance=0.6):
        return feature in features and random.random() < chance

    def some_range(most):
        upper = random.randint(1, most)
        return [random.choice((upper, upper, upper - 1, 0)), upper]

    (shape,) = random.choices(list(_SHAPES), list(_SHAPES.values()))
    if "after" in features:
        shape = random.choice([each for each in _SHAPES if [x for x, _ in each].count("a") > 1])
    elif "delegation" in features:
        shape = random.choice(((), (("a", 1),)))
    agents = {"a": {}}
    agents |= {name: {"parent": x, "count": n} for name, (x, n) in zip("bcd", shape, strict=False)}
    for name, table in agents.items():
        child = "parent" in table
        if random.random() < 0.5:
            table["overhead"] = random.randint(1, 2)
        if has("work"):
            table["work"] = some_range(2)
        if child and (has("results", 0.8) or "over-returns" in features):
            table["returns"] = some_range(3)
            if has("over-returns", 0.8):
                table["slice"] = random.randint(0, table["returns"][1] - 1)
            elif random.random() < 0.2:
                table["slice"] = random.randint(0, 4)
        if has("synthesis"):
            table["synthesis"] = random.randint(1, 2)
        if has("floors") or random.random() < 0.05:
            table["floor"] = random.randint(0, 4)
        if has("items") or has("handles", 0.5):
            table["reads"] = random.choice((["x"], ["x"], ["x"], ["y"], ["x", "y"]))
        if has("calls", 0.7):
            table |= {"calls": some_range(2), "call_cost": some_range(2)}
        if has("calls", 0.4 if child else 0.8):
            table["spend"] = random.randint(0, 6)
        if has("failure", 0.5):
            table |= {"may_fail": True, "retries": random.randint(0, 1)}
        if has("cancellation", 0.5):
            table["may_cancel"] = True
        if has("grading", 0.5):
            table["grades"] = [random.choice(list(agents))]
        if child and has("optional"):
            table["optional"] = True
        if child and has("breaker"):
            table |= {"task": "t", "repeats": random.randint(0, 2)}
        if has("breaker", 0.5) or (not child and {"failure", "over-returns"} & {*features}):
            table["fuel"] = random.randint(0, 3)
        if name == "c" and table["parent"] == "a" and "after" in features:
            table["after"] = ["b"]
        for limit, most in (("window", 6), ("pool", 8)):
            if random.random() < (0.3 if child else 0.6):
                table[limit] = random.randint(0 if random.random() < 0.1 else 2, most)
    if "delegation" in features:
        fanout, depth = random.choice(((1, 1), (2, 1), *([] if shape else [(1, 2)])))
        split = {"keep": random.choice((0, 0.35, 0.5)), "leaf_floor": random.randint(0, 3)}
        table = agents[random.choice(list(agents))]
        table["delegates"] = {"fanout": fanout, "depth": depth, **split}
        if has("results", 0.8):
            table["returns"] = some_range(2)
    return agents

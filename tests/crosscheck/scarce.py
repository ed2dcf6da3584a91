"""Random design files whose limits are near what one agent at a time needs, so many get stuck."""

from random import Random

from tests.crosscheck.generator import toml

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


def scarce_text(seed, *, times=1):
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
    reads = sorted({x for table in agents.values() for x in table.get("reads", ())})
    rules = random.choice(_RULES)
    return toml(rules, agents, {x: {"tokens": random.randint(1, 2)} for x in reads}, times)

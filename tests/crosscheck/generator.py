"""Random design files of up to 6 agents, whose limits are near what they need at their peak."""

import json
from random import Random

from budgetproof.vocabulary import MODES

_FEATURES = (
    *("work", "results", "synthesis", "floors", "over-returns", "items", "handles", "after"),
    *("calls", "failure", "retried-calls", "cancellation", "grading", "delegation", "optional"),
    *("optional-inputs", "breaker", "nested-pools", "slots"),
)
_INCLUDES = {
    "retried-calls": ("calls", "failure"),
    "optional-inputs": ("after", "optional"),
    "nested-pools": ("results",),
}
_SHAPES = {
    # The parent and the count of each kind below the root, which is "a".
    (("a", 1),): 3,
    (("a", 2),): 3,
    (("a", 1), ("a", 1)): 3,
    (("a", 1), ("b", 1)): 3,
    (("a", 3),): 1,
    (("a", 1), ("a", 2)): 2,
    (("a", 1), ("b", 2)): 2,
    (("a", 1), ("a", 1), ("b", 1)): 2,
    (("a", 2), ("b", 1)): 2,
    (("a", 2), ("a", 1), ("a", 1)): 2,
    (("a", 5),): 1,
    (("a", 2), ("a", 1), ("b", 1)): 1,
    (("a", 1), ("a", 2), ("b", 2)): 1,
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
    "slots": ("yield-slot",),
}
_ROOM = ("conservation", "admit-by-floor", "guard-draws", "reserve-synthesis", "check-synthesis")
_IN_TOKENS = (
    *("window", "pool", "spend", "overhead", "work", "returns", "slice", "synthesis", "floor"),
    *("call_cost", "tokens", "handle", "leaf_floor", "output", "max_output", "tool_results"),
    *("at", "summary", "sends", "total_output", "total_tool_results"),
)


def design_text(seed, *, times=1):
    """The same TOML for the same seed, with each figure in tokens multiplied by `times`."""
    random = Random(seed)
    features = random.sample(_FEATURES, random.choice((1, 2, 2, 3)))
    features += [each for each in _FEATURES[:3] if random.random() < 0.4]
    features += [each for feature in features for each in _INCLUDES.get(feature, ())]
    agents = _agents(random, features)
    items = {}
    for name in sorted({item for table in agents.values() for item in table.get("reads", ())}):
        handle = {"handle": random.randint(0, 2)} if "handles" in features else {}
        items[name] = {"tokens": random.randint(1, 3), **handle}
    _set_limits(random, features, agents, items)
    return toml(_rules(random, features), agents, items, times)


def toml(rules, agents, items, times):
    tables = {"rules": rules}
    tables |= {f"agents.{name}": table for name, table in agents.items()}
    tables |= {f"items.{name}": table for name, table in items.items()}
    return "\n".join(_toml(name, table, times) for name, table in tables.items())


def _toml(name, table, times):
    text = f"[{name}]\n"
    for key, value in table.items():
        in_tokens = key in _IN_TOKENS or (key == "keep" and name.endswith(".compaction"))
        if in_tokens and not isinstance(value, str) and not name.endswith(".price"):
            value = [x * times for x in value] if isinstance(value, list) else value * times
        text += "" if isinstance(value, dict) else f"{key} = {json.dumps(value)}\n"
    inner = (_toml(f"{name}.{key}", x, times) for key, x in table.items() if isinstance(x, dict))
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
            {"all": True, **{rule: weak[rule] for rule in off}},
            {rule: MODES[rule][-1] for rule in off},
            {rule: MODES[rule][-1] for rule in weak if random.random() < 0.6},
            {rule: random.choice(MODES[rule]) for rule in weak},
        )
    )


def _shape(random, features):
    def suits(shape):
        parents = [parent for parent, _ in shape]
        return ("after" not in features or parents[:2] == ["a", "a"]) and (
            "nested-pools" not in features or "b" in parents
        )

    if "delegation" in features:
        return random.choice(((), (("a", 1),), (("a", 1), ("a", 1))))
    shapes = [shape for shape in _SHAPES if suits(shape)]
    return random.choices(shapes, [_SHAPES[shape] for shape in shapes])[0]


def some_range(random, most):
    upper = random.randint(1, most)
    return [random.choice((upper, upper, upper - 1, 0)), upper]


def _agents(random, features):
    def has(feature, chance=0.6):
        return feature in features and random.random() < chance

    shape = _shape(random, features)
    agents = {"a": {}}
    agents |= {name: {"parent": x, "count": n} for name, (x, n) in zip("bcd", shape, strict=False)}
    for name, table in agents.items():
        child = "parent" in table
        if random.random() < 0.6:
            table["overhead"] = random.randint(1, 2)
        if has("work"):
            table["work"] = some_range(random, 2)
        if child and (has("results", 0.8) or "over-returns" in features):
            table["returns"] = some_range(random, 3)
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
            table |= {"calls": some_range(random, 2), "call_cost": some_range(random, 2)}
        if has("failure", 0.5) or ("calls" in table and has("retried-calls", 0.8)):
            table |= {"may_fail": True, "retries": random.randint(0, 2)}
        if has("cancellation", 0.5):
            table["may_cancel"] = True
        if has("grading", 0.5):
            table["grades"] = [random.choice(list(agents))]
        if not child and has("slots", 1):
            table["slots"] = random.randint(1, 3)
        if child and (has("optional") or (name == "b" and "optional-inputs" in features)):
            table["optional"] = True
        if child and has("breaker"):
            table |= {"task": "t", "repeats": random.randint(0, 2)}
        if name == "c" and table["parent"] == "a" and "after" in features:
            table["after"] = ["b"]
    if "delegation" in features:
        layers = [(1, 1), (2, 1), (1, 2), (3, 1), *([] if shape else [(1, 3), (5, 1)])]
        fanout, depth = random.choice(layers)
        split = {"keep": random.choice((0, 0.35, 0.5)), "leaf_floor": random.randint(0, 3)}
        table = agents[random.choice(list(agents))]
        table["delegates"] = {"fanout": fanout, "depth": depth, **split}
        if has("results", 0.8):
            table["returns"] = some_range(random, 2)
    return agents


def near(random, peak):
    return max(peak + random.choice((-2, -1, -1, 0, 0, 0, 1)), min(peak, 1))


def _set_limits(random, features, agents, items):
    """Most limits are between two under the peak and one over. Some pools force turns."""

    def most(table, key):
        return table.get(key, [0, 0])[1]

    def peaks(table, children):
        """With no limit and no rule: its window, its pool, its bill and its starts."""
        own = table.get("overhead", 0) + most(table, "work")
        own += sum(items[x]["tokens"] + items[x].get("handle", 0) for x in table.get("reads", ()))
        window = own + table.get("synthesis", 0) + sum(most(x, "returns") for x, _ in children)
        pool = max(window, own + sum(max(x[1], most(child, "returns")) for child, x in children))
        tries = 1 + table.get("retries", 0)
        bill = tries * most(table, "calls") * most(table, "call_cost")
        return (
            window,
            pool,
            *(n + sum(x[k] for _, x in children) for k, n in ((2, bill), (3, tries))),
        )

    found = {}
    for name, table in reversed(agents.items()):
        root, delegates = "parent" not in table, []
        for _ in range(table.get("delegates", {}).get("depth", 0)):
            delegates = [(table, peaks(table, delegates))] * table["delegates"]["fanout"]
        below = [(x, found[key]) for key, x in agents.items() if x.get("parent") == name]
        children = [each for each in below for _ in range(each[0]["count"])]
        window, pool, bill, starts = found[name] = peaks(table, children + delegates)
        if random.random() < (0.6 if root else 0.3):
            table["window"] = near(random, window)
        if random.random() < (0.7 if root else 0.3) or (below and "nested-pools" in features):
            table["pool"] = near(random, random.choice((pool, random.randint(window, pool))))
        if bill and random.random() < (0.9 if root else 0.4):
            table["spend"] = near(random, bill)
        restarts = root and {"failure", "over-returns"} & {*features}
        if random.random() < (0.7 if restarts else 0.5 * ("breaker" in features)):
            table["fuel"] = near(random, starts - 1 + ("over-returns" in features))

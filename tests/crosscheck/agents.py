"""Random designs of what real agents do: cut-offs, late compaction, totals, forks and stops."""

from random import Random

from tests.crosscheck.generator import near, some_range, toml
from tests.crosscheck.loops import set_limits

_OF_A_TURN = ("cut-off", "total_output", "total_tool_results")
_OF_COMPACTION = ("cut-off-summary", "lag", "estimate", "keeps_last_turn", "on_overflow")
_OF_A_TREE = ("inherits", "models", "failure", "refusal", "guard")
_ESTIMATES = (["50%", "100%"], ["100%", "150%"], ["70%", "130%"], "60%")
_MODELS = (["claude-haiku-4-5", "gpt-5"], ["gpt-5-mini", "claude-sonnet-4-5"])
_SPEND = {"inherit-limit": True, "refund-unspent-only": True}


def agent_text(seed, *, times=1):
    """A looping root with one to three of those features, and perhaps one kind of child."""
    random = Random(seed)
    features = random.sample((*_OF_A_TURN, *_OF_COMPACTION, *_OF_A_TREE), random.randint(1, 3))
    needs_a_child = {"inherits", "failure", "refusal", "guard"} & {*features}
    count = random.choice((1, 1, 2) if needs_a_child else (0, 0, 0, 1, 2))
    root = _loop(random, features, calls=random.randint(2, 3) if count else random.randint(2, 5))
    agents, results, below = {"a": root}, 0, 0
    if count:
        child = agents["b"] = _child(random, features, root, count)
        results, below = count * child["returns"][1], count * _child_limits(random, child, root)
    bill = set_limits(random, root, results, below)
    if {"refusal", "guard"} & {*features}:
        root["spend"] = near(random, random.choice((bill, random.randint(bill // 2, bill))))
    if "failure" in features:
        root["slots"] = random.randint(1, count)
    for table in agents.values():
        if "output" in table:
            _finish(random, features, table)
    return toml(_rules(random, features), agents, {}, times)


def _loop(random, features, calls):
    output, tools = some_range(random, 2), some_range(random, 2 if calls != 3 else 1)
    table = {
        "overhead": random.randint(0, 2),
        "calls": [random.choice((1, 1, calls)), calls],
        "output": output,
        "max_output": output[1] + random.randint(0, 1),
        "tool_results": tools,
    }
    if "cut-off" in features:
        table["max_output"], output[1] = output[1], output[1] + 1
    least, most = table["calls"]
    if "total_output" in features:
        table["total_output"] = random.randint(least * output[0], most * output[1])
    if "total_tool_results" in features:
        table["total_tool_results"] = random.randint((least - 1) * tools[0], (most - 1) * tools[1])
    if {*_OF_COMPACTION} & {*features} or random.random() < 0.2:
        table["compaction"] = _compaction(random, features, table["overhead"])
    return table


def _compaction(random, features, overhead):
    table = {
        "at": overhead + random.randint(1, 4),
        "counts": random.choice(("current", "last-call")),
        "keep": random.randint(0, 1 if "estimate" in features else 2),
        "summary": random.choice(([0, 0], some_range(random, 2))),
    }
    if random.random() < 0.2:
        table["sends"] = random.randint(0, 3)
    if "cut-off-summary" in features:
        table |= {"summary": [random.randint(0, 2), 2], "max_output": random.choice((1, 1, 3))}
    if "lag" in features:
        table["lag"] = random.randint(1, 2)
    if "estimate" in features:
        table["estimate"] = random.choice(_ESTIMATES)
    return table | {key: True for key in ("keeps_last_turn", "on_overflow") if key in features}


def _child(random, features, root, count):
    """It also leaves the root the calls that it needs, within its totals."""
    table = {"overhead": random.randint(0, 1)}
    if count == 1 and "failure" not in features and random.random() < 0.6:
        table = _loop(random, [x for x in features if random.random() < 0.5], calls=2)
    elif {"refusal", "guard"} & {*features}:
        table |= {"calls": some_range(random, 2), "call_cost": some_range(random, 2)}
    table |= {"parent": "a", "count": count, "returns": some_range(random, 2)}
    table |= {"optional": random.random() < 0.3, "inherits": "inherits" in features}
    if "failure" in features:
        table |= {"may_fail": True, "retries": random.randint(0, 1)}
    if random.random() < 0.4:
        table["per_turn"] = random.randint(1, count)
    waves = -(-count // table.get("per_turn", count))
    root["calls"][1] = max(root["calls"][1], waves + 1)
    for key, turns in (("output", waves + 1), ("tool_results", waves)):
        if f"total_{key}" in root:
            root[f"total_{key}"] = max(root[f"total_{key}"], turns * root[key][0])
    return table


def _child_limits(random, child, root):
    """Near what it needs if it starts before the root's last call. It gives the child's bill."""
    turn = root["output"][1] + root["tool_results"][1]
    inherited = child["inherits"] * (root["overhead"] + (root["calls"][1] - 1) * turn)
    if "output" in child:
        return set_limits(random, child, inherited, 0)
    if child["inherits"]:
        child["window"] = near(random, child["overhead"] + inherited)
    return child["calls"][1] * child["call_cost"][1] if "calls" in child else 0


def _finish(random, features, table):
    """The keys that depend on its limits."""
    compaction = table.get("compaction", {})
    if compaction.get("on_overflow"):
        table["window"] = table["overhead"] + table["max_output"] + random.randint(1, 5)
        if not {"lag", "estimate"} & compaction.keys() and random.random() < 0.5:
            del compaction["at"], compaction["counts"]
    if "models" in features:
        table["model"] = random.choice(_MODELS)


def _rules(random, features):
    choices = [{}, {}, {"all": True}, {"conservation": "operation"}]
    if {"cut-off", "cut-off-summary"} & {*features}:
        told = {"structured-handoff": True, "detect-truncation": True}
        choices += [told, {"structured-handoff": True}, {"all": True, "detect-truncation": False}]
    if "failure" in features:
        ends = {"breaker": "signature", "isolate-failure": True}
        choices = [ends, ends | {"release-on-failure": True}, {"all": True}]
        choices.append({"all": True, "release-on-failure": False})
    if "refusal" in features:
        paying = {
            "call-check": random.choice(("settled", "reserve")),
            "end-on-refusal": random.random() < 0.7,
            "reserve-last-call": random.random() < 0.5,
        }
        return random.choice(choices) | _SPEND | paying
    return {"guard": True} if "guard" in features else random.choice(choices)

"""Random design files whose agents loop, small enough that every schedule can be tried."""

from random import Random

from tests.crosscheck.generator import near, some_range, toml

_RULES = (
    {},
    {},
    {},
    {"all": True},
    {"all": True, "call-check": "settled", "guard-draws": False},
    {"conservation": "operation", "breaker": "signature"},
    {"call-check": "reserve", "inherit-limit": True, "refund-unspent-only": True},
)


def loop_text(seed, *, times=1):
    """A looping root, with no children or with one kind of them, which may loop too."""
    random = Random(seed)
    rules = random.choice(_RULES)
    count = random.choice((0, 0, 1, 1, 2, 3))
    root = _loop(random, most_calls=4 if count < 2 else 3, small=count > 1)
    agents, items, results, bill = {"a": root}, {}, 0, 0
    if count:
        child = _loop(random, most_calls=2, small=True) if count + random.random() < 1.5 else {}
        bill = count * set_limits(random, child, 0, 0) if child else 0
        child |= {"parent": "a", "count": count, "returns": some_range(random, 2)}
        child["optional"] = random.random() < 0.3
        if random.random() < 0.5:
            child["per_turn"] = random.randint(1, count)
        waves = -(-count // child.get("per_turn", count))
        root["calls"][1] = max(root["calls"][1], waves + 1)
        agents["b"], results = child, count * child["returns"][1]
    elif random.random() < 0.3:
        root["reads"], items = ["x"], {"x": {"tokens": random.randint(1, 2)}}
    elif "all" in rules and random.random() < 0.5:
        root |= {"may_fail": True, "retries": 1, "calls": [1, 2]}
    set_limits(random, root, results + sum(x["tokens"] for x in items.values()), bill)
    if "per_turn" in agents.get("b", {}) and "window" in root and random.random() < 0.5:
        child["overhead"] = random.randint(1, 2)
        root["pool"] = near(random, root["window"] + child["per_turn"] * child["overhead"])
    if random.random() < 0.2:
        price = {"input": 2, "output": 5, "cache_read": 1}
        for table in (x for x in agents.values() if "output" in x):
            table |= {"price": price, "cache_hits": random.random() < 0.5}
    return toml(rules, agents, items, times)


def _loop(random, *, most_calls, small):
    calls, output = random.randint(1, most_calls), some_range(random, 1 if small else 2)
    table = {
        "overhead": random.randint(0, 2),
        "calls": [random.choice((1, calls)), calls],
        "output": output,
        "max_output": output[1] + random.randint(0, 1),
        "tool_results": some_range(random, 1 if small else 2) if random.random() < 0.7 else [0, 0],
    }
    if random.random() < 0.5:
        table["compaction"] = {
            "at": table["overhead"] + random.randint(1, 5),
            "counts": random.choice(("current", "last-call")),
            "keep": random.randint(0, 2),
            "summary": random.choice(([0, 0], some_range(random, 2))),
            **({"sends": random.randint(0, 3)} if random.random() < 0.3 else {}),
        }
    return table


def set_limits(random, table, extra, below):
    """Near the peak and the bill of a run at the upper ends, roughly. It gives that bill."""
    compaction = table.get("compaction")
    history, peak, bill = table["overhead"], 0, below
    for turn in range(table["calls"][1]):
        history += extra if turn == min(1, table["calls"][1] - 1) else 0
        if compaction and history >= compaction["at"]:
            summary = compaction["summary"][1]
            peak, bill = max(peak, history + summary), bill + history + summary
            history = table["overhead"] + compaction["keep"] + summary
        peak, bill = max(peak, history + table["max_output"]), bill + history + table["output"][1]
        history += table["output"][1] + table["tool_results"][1]
    for limit, chance, most in (("window", 0.8, peak), ("pool", 0.2, peak), ("spend", 0.5, bill)):
        if random.random() < chance:
            table[limit] = near(random, most)
    return bill

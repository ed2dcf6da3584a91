"""Random design files with discounts or reruns, small enough that every schedule can be tried.

A token costs a few picodollars, so that each discount can be tried too.
"""

from random import Random

from tests.crosscheck.generator import near, some_range, toml

_CHECKS = (
    {},
    {"call-check": "settled", "inherit-limit": True, "refund-unspent-only": True},
    {"call-check": "reserve", "inherit-limit": True, "refund-unspent-only": True},
    {"all": True},
)
_PRICE = {"input": 2e-6, "output": 2e-6, "cache_read": 1e-6}


def billed_text(seed, *, times=1):
    random = Random(seed)
    rules = dict(random.choice(_CHECKS))
    agents = (_discounted if seed % 2 else _rerun)(random, rules, times)
    return toml(rules, agents, {}, times)


def _discounted(random, rules, times):
    """A cheap call leaves room under the `spend` for one more."""
    calls = random.randint(1, 3)
    root = {"calls": [random.choice((1, calls)), calls], "price": _PRICE}
    if random.random() < 0.6:
        root |= {"overhead": random.randint(1, 2), "output": some_range(random, 1)}
        root["window"] = near(random, root["overhead"] + calls)
        bill = 2 * sum(root["overhead"] + turn + 1 for turn in range(calls))
    else:
        root["call_cost"] = some_range(random, 2)
        bill = 2 * calls * root["call_cost"][1]
    agents = {"a": root}
    if "output" not in root and random.random() < 0.6:
        child = {"calls": 1, "call_cost": 1, "price": _PRICE, "optional": random.random() < 0.5}
        agents["b"], bill = {"parent": "a", "returns": 1, **child}, bill + 2
    spend = near(random, random.choice((bill, bill, bill * 3 // 4)))
    root["spend"] = f"${spend * times / 10**12:.12f}"
    return agents


def _rerun(random, rules, times):
    """A parent that is restarted starts its children again."""
    rules["breaker"] = "signature"
    count, retries = random.choice(((1, 1), (1, 1), (1, 2), (2, 1)))
    child = {"parent": "a", "count": count, "calls": [random.randint(0, 1), 1], "call_cost": 1}
    child |= {"overhead": random.randint(0, 1), "returns": random.randint(0, 1)}
    root = {"may_fail": True, "retries": retries, "spend": near(random, count * (1 + retries))}
    if random.random() < 0.5:
        root["pool"] = near(random, count * (1 + retries))
    if random.random() < 0.2:
        root["resumes"] = True
    return {"a": root, "b": child}

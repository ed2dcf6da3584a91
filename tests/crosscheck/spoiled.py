"""Failing designs at real figures, each made by spoiling one to three settings of a passing one."""

from contextlib import suppress
from copy import deepcopy
from random import Random

import tomlkit

from budgetproof.check.case import Case
from budgetproof.check.guarantees import decide
from budgetproof.check.remedy import remedy
from budgetproof.designs import parse_design
from budgetproof.editing.writing import with_changes
from budgetproof.kernel.designs import DesignJudge
from budgetproof.kernel.outcome import GOALS
from budgetproof.kernel.progress import needed_steps_are_accepted
from budgetproof.results import exit_code
from budgetproof.search.profile import Profile
from budgetproof.search.thresholds import QUICK
from budgetproof.semantics.guarantees import ABOUT_LIMITS
from budgetproof.vocabulary import InputError

LIMITS = ("window", "pool", "spend", "slots")
SETTINGS = (
    *("count", "per_turn", "calls", "tool_results", "max_output", "returns", "work", "overhead"),
    *("synthesis", "call_cost", "at", "keep", "summary", "fanout", "depth"),
)


def looping(random, turns):
    table = {
        "overhead": random.randrange(2, 25) * 1_000,
        "calls": [1, random.randrange(8, turns)],
        "output": [100, random.choice([1_000, 2_000, 4_000])],
        "max_output": random.choice([4_000, 8_000, 16_000, 32_000]),
        "tool_results": [0, random.choice([2_000, 8_000, 25_000])],
    }
    if random.random() < 0.6:
        table["compaction"] = {
            "at": random.randrange(70, 150) * 1_000,
            "keep": random.choice([0, 10_000, 20_000]),
            "summary": [500, random.choice([2_000, 4_000])],
            "counts": random.choice(["current", "last-call"]),
        }
    return table


def plain(random):
    overhead = random.randrange(2, 30) * 1_000
    return {
        "overhead": overhead,
        "work": [1_000, random.randrange(5, 60) * 1_000],
        "calls": [1, random.randrange(1, 5)],
        "call_cost": [overhead, overhead + random.randrange(5, 60) * 1_000],
    }


def shape(random):
    """A lead, up to two kinds of children and perhaps their own, without limits."""
    loops = random.random() < 0.6
    agents = {"lead": looping(random, 60) if loops else plain(random)}
    for name in ("researcher", "reviewer")[: random.randrange(0 if loops else 1, 3)]:
        agents[name] = child = looping(random, 20) if loops else plain(random)
        child |= {"parent": "lead", "count": random.randrange(1, 7)}
        child["returns"] = [200, random.choice([1_000, 4_000, 12_000])]
        if loops:
            child |= {"optional": random.random() < 0.7, "per_turn": random.randrange(1, 5)}
        else:
            agents["lead"]["synthesis"] = random.randrange(2, 20) * 1_000
        if random.random() < 0.15:
            child["delegates"] = {"fanout": 2, "depth": 1}
    if not loops and random.random() < 0.4:
        agents["reader"] = plain(random) | {"parent": "researcher", "count": random.randrange(1, 4)}
        agents["reader"]["returns"] = [200, 2_000]
    rules = {"all": True} if random.random() < 0.3 else {}
    return {"agents": agents, "rules": rules}


def with_limits(random, document):
    """Each limit is a little above what the design needs."""
    profile = Profile(parse_design(tomlkit.dumps(document), "shape"))

    def above(amount):
        return -(-int(amount * random.uniform(1.02, 1.3)) // 1_000) * 1_000

    for name, table in document["agents"].items():
        most = profile.ceilings[name]
        loop = profile.loops.get(name)
        claimed = most.own_claim + most.below["slot"]
        table["window"] = above(loop.bounds.need if loop and not document["rules"] else claimed)
    lead, most = document["agents"]["lead"], profile.ceilings["lead"]
    if random.random() < 0.5:
        lead["spend"] = above(most.bill + most.loop_calls)
    if not profile.loops and random.random() < 0.4:
        lead["pool"] = above(most.claim if document["rules"] else most.subtree_peak)
    if "reader" in document["agents"] and random.random() < 0.5:
        lead["slots"] = most.agents
    return document


def spoil(random, document):
    document = deepcopy(document)
    tables = list(document["agents"].values())
    tables += [table[x] for table in tables for x in ("compaction", "delegates") if x in table]
    keys = [(table, key) for table in tables for key in table if key in (*LIMITS, *SETTINGS)]
    for table, key in random.sample(keys, random.randint(1, 3)):
        factor = random.uniform(0.3, 0.95) if key in LIMITS else random.uniform(1.2, 4)
        if key == "depth":
            table[key] += 1
        elif isinstance(table[key], list):
            table[key][1] = int(table[key][1] * factor) + 1
        else:
            table[key] = int(table[key] * factor) + 1
    return document


def check_quietly(solvers, prover, design, steps):
    """The verdicts of `check`, without the stories and worst cases."""

    def work(solver):
        case = Case(solver, DesignJudge(prover, design), "design", brief=True)
        return [decide(case, name, steps) for name in GOALS]

    return solvers.run(work)


def verdicts(solvers, prover, text, steps=()):
    """Without `steps`, a draw that only the general engines could decide is passed over."""
    design = parse_design(text, "design.toml")
    return design, check_quietly(solvers, prover, design, steps)


def seems_to_pass(prover, text):
    """A quick guess, so that few draws are checked in vain."""
    profile, theorems = Profile(parse_design(text, "draw")), prover.library.theorems
    clean = Profile(profile.design, clean=True)
    return all(profile.proof(theorems, goal) for goal in ABOUT_LIMITS) and clean.proof(
        theorems, needed_steps_are_accepted
    )


def failing_design(solvers, prover, seed):
    """Its text, the design and its results. Some draws do not pass at first, or pass spoiled."""
    random = Random(seed)
    while True:
        document = with_limits(random, shape(random))
        for _ in range(8):
            text = tomlkit.dumps(spoil(random, document))
            with suppress(InputError):
                if seems_to_pass(prover, text):
                    continue
                design, results = verdicts(solvers, prover, text)
                if exit_code(results) == 1:
                    if exit_code(verdicts(solvers, prover, tomlkit.dumps(document))[1]):
                        break
                    return text, design, results


def remedied(solvers, prover, seed):
    """The text of a failing design, its remedy, and the exit code once that is written into it."""
    text, design, results = failing_design(solvers, prover, seed)
    found = solvers.run(lambda x: remedy(Case(x, DesignJudge(prover, design), "remedy"), results))
    if not found:
        return text, None, None
    changed = with_changes(text, design, {change.key: change.value for change in found})
    return text, found, exit_code(verdicts(solvers, prover, changed, QUICK)[1])

"""The share of one-line bugs that `conform` catches: python -m tests.benchmarks.conform

Each subject's source is mutated as in mutants.py, which the fixtures' generator does not use. A
mutant changes behaviour if it gives another decision or report than the original, on seeded random
schedules or on a fixture. It is caught if a fixture fails, or if it crashes or hangs in one.
Exits 1 if a subject's own code fails a fixture, or if less than 95% of all mutants are caught.
"""

import argparse
import os
import random
import signal
import sys
from collections import Counter
from contextlib import suppress
from functools import cache
from importlib import import_module

from budgetproof.conformance import RefusedError, findings
from budgetproof.conformance.host import Host
from budgetproof.conformance.protocol import IMPLIED, LIMITS, greet
from budgetproof.conformance.suite import fixtures_in
from budgetproof.conformance.trial import Trial
from budgetproof.fixtures import MISTAKE
from budgetproof.vocabulary import EVENTS, Agent, Event, Item, Range, Tree
from tests.benchmarks.mutants import mutants_of

WALKS, LENGTH, HANG_SECONDS = 600, 40, 20
RARE = ("return", "fail", "cancel", "drop", "join")
"""These cut a run short."""


def second_reference():
    """The reference, loaded again, so that the harness keeps one that is not mutated."""
    ours = ("budgetproof.reference", "budgetproof.keeper", "budgetproof.conformance.adapters.ref")
    first = {name: sys.modules.pop(name) for name in list(sys.modules) if name.startswith(ours)}
    adapter = import_module("budgetproof.conformance.adapters.reference").Reference
    names = ("ledger", "admission", "reassembly", "spend")
    modules = [sys.modules[f"budgetproof.reference.{name}"] for name in names]
    sys.modules.update(first)
    return adapter, modules


def wallet(name):
    module = import_module(f"tests.conformance.wallets.{name}")
    return module.Adapter, [module]


SUBJECTS = {
    "reference": second_reference,
    "totals": lambda: wallet("totals"),
    "journal": lambda: wallet("journal"),
    "tasks": lambda: wallet("tasks"),
}


class Recorder:
    """A link that keeps what it was asked, and its answers."""

    def __init__(self, host):
        self.host, self.asked = host, []

    def ask(self, op, **fields):
        self.asked.append((op, fields, found := answer(self.host, op, fields)))
        if found is RefusedError:
            raise RefusedError
        return found


def answer(host, op, fields):
    try:
        return host.ask(op, **fields)
    except RefusedError:
        return RefusedError


def random_tree(rng, limits):
    """Small figures, so that limits are often met exactly."""
    limits = [limit for limit in sorted(limits & set(LIMITS)) if rng.random() < 0.5]
    agents, most = [], rng.choice([1, 3])
    for number in range(rng.randint(1, 5)):
        parent = rng.choice(agents).name if agents else None
        siblings = [agent.name for agent in agents if agent.parent == parent]
        figures = {x: rng.randint(0, most) for x in ("overhead", "floor", "slice", "synthesis")}
        for limit in limits:
            if rng.random() < 0.6:
                figures[limit] = rng.randint(0, 4 if limit in ("fuel", "slots") else 8 * most)
        if siblings and rng.random() < 0.2:
            figures["after"] = (rng.choice(siblings),)
        if rng.random() < 0.3:
            figures |= {"task": "same", "repeats": rng.randint(0, 2)}
        if rng.random() < 0.2:
            figures["retries"] = rng.randint(0, 2)
        if rng.random() < 0.2:
            figures |= {"loops": True, "synthesis": 0, "summary": Range(0, most)}
        optional = bool(parent) and rng.random() < 0.5
        agents.append(Agent(name=f"agent{number}", parent=parent, optional=optional, **figures))
    return Tree(tuple(agents), (Item("item", rng.randint(0, 2 * most), rng.randint(0, most)),))


def random_event(rng, tree, kinds):
    kind, agent = rng.choice(kinds), rng.choice(tree.agents)
    foreign = ("begin", "settle", "join") if agent.loops else ("call", "compact", "answer", "tools")
    if kind in foreign or (kind in RARE and rng.random() < 0.6):
        return None
    values = {
        "tokens": rng.randint(0, 4),
        "item": "item",
        "subject": rng.choice(tree.agents).name,
        "unresolved": rng.choice([0, 0, 0, 1, 2]),
    }
    return Event(kind, agent.name, **{field: values[field] for field in EVENTS[kind]})


def walk(link, abilities, rng):
    tree = random_tree(rng, abilities.limits)
    every = [kind for kind in EVENTS if kind in abilities.ops | IMPLIED]
    kinds = ["spawn", "return", *(kind for kind in every if rng.random() < 0.6)]
    trial = Trial(link, abilities, "a walk", tree)
    for _ in range(20 * LENGTH):
        if (event := random_event(rng, tree, kinds)) and len(trial.steps) < LENGTH:
            trial.play(event, len(trial.steps))


def verdict(mutant, host, abilities, asked, fixtures):
    """What becomes of a mutant, which lives in a forked process."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            signal.signal(signal.SIGVTALRM, signal.default_int_handler)
            mutant.install()
            os.write(writer, judged(host, abilities, asked, fixtures).encode())
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        found = pipe.read()
    os.waitpid(child, 0)
    return found or sys.exit(f"{mutant.name} could not be tried")


def judged(host, abilities, asked, fixtures):
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
    with suppress(BaseException):
        if all(answer(host, op, fields) == found for op, fields, found in asked):
            return "unchanged"
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
    with suppress(BaseException):
        if not any(findings.judge(host, abilities, each).failed for each in fixtures):
            return "missed"
    return "caught"


def lines_reached(host, asked, modules):
    files, lines = {module.__file__ for module in modules}, set()

    def trace(frame, event, argument):
        if frame.f_code.co_filename in files:
            lines.add((frame.f_code.co_filename, frame.f_lineno))
            return trace
        return None

    sys.settrace(trace)
    for op, fields, _ in asked:
        answer(host, op, fields)
    sys.settrace(None)
    return lines


def score(name, fixtures, chosen):
    adapter, modules = SUBJECTS[name]()
    host, rng, counts = Host(adapter), random.Random(0), Counter()
    link, abilities = Recorder(host), greet(host)
    for fixture in fixtures_in([]):
        if findings.judge(link, abilities, fixture).failed:
            sys.exit(f"{name} fails {fixture.id}, though nothing was changed")
    for _ in range(WALKS):
        walk(link, abilities, rng)
    reached = lines_reached(host, link.asked, modules)
    for mutant in (each for module in modules for each in mutants_of(module)):
        # Outside a function there are only the needs of events, which the harness keeps to.
        if mutant.in_body and chosen in mutant.name:
            lines = range(mutant.old.lineno, mutant.old.end_lineno + 1)
            runs = any((mutant.module.__file__, line) in reached for line in lines)
            found = verdict(mutant, host, abilities, link.asked, fixtures) if runs else "unchanged"
            counts[found] += 1
            if found == "missed":
                print(f"missed, line {mutant.old.lineno}: {mutant.name}", flush=True)
    return counts


def share(name, counts):
    caught, changed = counts["caught"], counts["caught"] + counts["missed"]
    print(
        f"{name}: {caught:,} caught of {changed:,} that change behaviour"
        f" ({caught / max(changed, 1):.1%}); {counts['unchanged']:,} more do not",
        flush=True,
    )
    return caught >= 0.95 * changed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subjects", nargs="*", default=list(SUBJECTS), help=", ".join(SUBJECTS))
    parser.add_argument("-k", default="", help="only the mutants whose name has this text")
    parser.add_argument("--claims-only", action="store_true", help="leave out generated fixtures")
    options = parser.parse_args()
    findings._unsupported = cache(findings._unsupported)  # It does not depend on the mutant.
    fixtures = [x for x in fixtures_in([]) if not (options.claims_only and MISTAKE in x.id)]
    total = Counter()
    for name in options.subjects:
        total += (counts := score(name, fixtures, options.k))
        share(name, counts)
    return 0 if share("in all", total) else 1


if __name__ == "__main__":
    sys.exit(main())

"""Mutation scores of the model and the reference: python -m tests.benchmarks.mutation

Each mutant lives in a forked process. It is killed when a test of tests/semantics or
tests/reference fails or hangs. No solver runs. Exits 1 if a mutant survives that equivalent.toml
does not explain, or if that file explains one that does not survive. Messages and checks of a
caller's input are not mutated, nor is the keeper's interface.
"""

import argparse
import gc
import json
import os
import signal
import sys
import time
import tomllib
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

import pytest

from budgetproof.semantics.guarantees import GUARANTEES, PREMISES, loops_within_bounds
from tests.benchmarks.mutants import mutants_of

HERE = Path(__file__).parent
MODULES = {
    "semantics": "admission contracts ending guarantees ledger loop progress reassembly spend"
    " sums turns",
    "reference": "account admission books breaches contracts faults ledger limits loop"
    " machine monitor needs notes progress reassembly run spend split truth",
}
TESTS = [
    *(HERE.parent / folder for folder in MODULES),
    f"--ignore={HERE.parent / 'reference/test_walks.py'}",
    *("-k", "not threads and not deeper and not loads_no_solver"),
]
"""Slow tests are left out, which can only lower a score."""
HANG_SECONDS = 2
PREMISE_NAMES = tuple(
    f"semantics.guarantees.{x.replace('-', '_')}:"
    for x in {*PREMISES, loops_within_bounds.name} - {*GUARANTEES}
)
"""A premise is proved before it is used, so no change to one can give a wrong proof."""


class Collector:
    """A pytest plugin that keeps each test that needs no fixture, as a plain function."""

    def __init__(self):
        self.tests = {}

    def pytest_collection_finish(self, session):
        for item in session.items:
            arguments = item.callspec.params if hasattr(item, "callspec") else {}
            if item.function.__code__.co_argcount == len(arguments):
                self.tests[item.nodeid] = partial(item.function, **arguments)


class Killers:
    """The tests, with the lines that each reaches. All must pass on the code as it is."""

    def __init__(self, files):
        collector = Collector()
        options = ["--collect-only", "-p", "no:terminal", "--assert=plain"]
        if pytest.main([*map(str, TESTS), *options], plugins=[collector]):
            sys.exit("the tests cannot be collected")
        self.tests, self.seconds = collector.tests, {}
        self.reaching, self.kills = defaultdict(set), defaultdict(Counter)
        for name in self.tests:
            self._trace(name, files)

    def _trace(self, name, files):
        lines = set()

        def trace(frame, event, argument):
            if frame.f_code.co_filename in files:
                lines.add((frame.f_code.co_filename, frame.f_lineno))
                return trace
            return None

        started = time.process_time()
        sys.settrace(trace)
        self.tests[name]()
        sys.settrace(None)
        self.seconds[name] = time.process_time() - started + 0.001
        for line in lines:
            self.reaching[line].add(name)

    def killer(self, mutant, hint):
        """The first test that fails. The quick ones that have killed nearby are tried first."""
        file, old = mutant.module.__file__, mutant.old
        near = [self.reaching[file, line] for line in range(old.lineno, old.end_lineno + 1)]
        here, anywhere = self.kills[mutant.scope], self.kills[file]

        def promise(name):
            return name == hint, (1 + 20 * here[name] + anywhere[name]) / self.seconds[name], name

        reaching = mutant.in_body and set().union(*near)
        names = sorted(reaching or self.tests, key=promise, reverse=True)
        found = first_failure(mutant, {name: self.tests[name] for name in names})
        here[found] += 1
        anywhere[found] += 1
        return found


def first_failure(mutant, tests):
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            os.write(writer, run_mutated(mutant, tests).encode())
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        found = pipe.read()
    os.waitpid(child, 0)
    return found


def run_mutated(mutant, tests):
    """The test that fails, or nothing. A fault of this script kills no mutant."""
    signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        mutant.install()
    except Exception:
        return "" if mutant.in_body else "import"
    for name, test in tests.items():
        signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
        try:
            test()
        except BaseException:
            return name
    return ""


def check_controls(mutants, killers):
    """Installing unchanged code must fail no test, in each module and in each way of installing."""
    for mutant in {(x.module, x.in_body): x for x in mutants}.values():
        if found := killers.killer(replace(mutant, new=mutant.old), None):
            sys.exit(f"{found} fails on {mutant.module.__name__} though nothing was changed")


def score(mutants, killers, equivalent, hints):
    counts = Counter(mutants=len(mutants), killed=0, equivalent=0, surviving=0, misexplained=0)
    for mutant in mutants:
        hints[mutant.name] = found = killers.killer(mutant, hints.get(mutant.name))
        if mutant.name in equivalent:
            verdict = "misexplained" if found else "equivalent"
        else:
            verdict = "killed" if found else "surviving"
        counts[verdict] += 1
        if verdict in ("surviving", "misexplained"):
            print(f"{verdict}, line {mutant.old.lineno}: {mutant.name}", flush=True)
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", help="only the mutants whose name has this text")
    parser.add_argument("--hints", type=Path, help="a file that remembers which test to try first")
    options = parser.parse_args()
    hints = (
        json.loads(options.hints.read_text()) if options.hints and options.hints.exists() else {}
    )
    reasons = tomllib.loads((HERE / "equivalent.toml").read_text(encoding="utf-8"))
    modules = {
        part: [import_module(f"budgetproof.{part}.{name}") for name in names.split()]
        for part, names in MODULES.items()
    }
    killers = Killers({module.__file__ for each in modules.values() for module in each})
    unused, failures = set(reasons), 0
    for part, each in modules.items():
        mutants = [mutant for module in each for mutant in mutants_of(module)]
        mutants = [x for x in mutants if not x.name.startswith(PREMISE_NAMES)]
        # Loading a module again would make new classes of the reference's events.
        mutants = [x for x in mutants if x.in_body or part == "semantics"]
        unused -= {mutant.name for mutant in mutants}
        gc.freeze()
        chosen = [mutant for mutant in mutants if options.k in mutant.name]
        check_controls(chosen, killers)
        counts = score(chosen, killers, reasons, hints)
        print(f"{part}:", ", ".join(f"{n:,} {what}" for what, n in counts.items()), flush=True)
        failures += counts["surviving"] + counts["misexplained"]
        if options.hints:
            options.hints.write_text(json.dumps(hints))
    for name in sorted(unused):
        print(f"explained, but no mutant: {name}")
    print(f"{sum(os.times()[:4]):.0f} s of CPU")
    return 1 if failures or unused else 0


if __name__ == "__main__":
    sys.exit(main())

"""Mutation scores of the code that proves: python -m tests.benchmarks.mutation_proofs

That is the induction, and the way from a design's figures to its verdict. Its tests need a solver,
so a mutant takes seconds: `--sample N` tries so many of each part, chosen by `--seed`.

A mutant is killed when a test fails, which includes any contradiction that the solver reports. The
test of the lemmas' digest is left out, since it notices every change to a formula, right or wrong.
"""

import argparse
import gc
import inspect
import json
import os
import signal
import sys
import threading
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from random import Random

import pytest

from budgetproof.claims import folder
from budgetproof.kernel.induction import Prover
from budgetproof.solver import Solvers
from tests.benchmarks.mutants import mutants_of

TESTS = Path(__file__).parents[1]
PARTS = {
    "induction": "any_tree facts failures frame induction library obligations",
    "design to verdict": "certificate line loop_proof profile tree_ceilings",
}
KILLERS = [
    *(f"proving/test_{x}.py" for x in ("certificate", "frame", "library", "true_claims")),
    "crosscheck/test_false_claims.py",
    "looping",
]
HANG_SECONDS = 30


class Tests:
    """A pytest plugin that keeps the tests, to run each as a plain function in a forked process."""

    def __init__(self, library):
        self.library, self.items = library, {}

    def pytest_collection_finish(self, session):
        self.items = {x.nodeid: x for x in session.items if "recorded_digest" not in x.name}

    @contextmanager
    def runner(self):
        """One solver and one prover serve all the tests of a process."""
        prover, pools = Prover(self.library), [Solvers(1, seconds=HANG_SECONDS)]

        def run(name):
            item = self.items[name]
            if pools[-1].stopped or pools[-1].run(lambda solver: solver.process._closed):
                pools.append(Solvers(1, seconds=HANG_SECONDS))
            with ExitStack() as stack:
                known = {"solvers": pools[-1], "prover": prover}
                known["monkeypatch"] = stack.enter_context(pytest.MonkeyPatch.context())
                known |= item.callspec.params if hasattr(item, "callspec") else {}

                def call(function):
                    names = inspect.signature(function).parameters
                    fixtures = item._fixtureinfo.name2fixturedefs
                    return function(
                        *(known[x] if x in known else call(fixtures[x][-1].func) for x in names)
                    )

                call(item.function)

        try:
            yield run
        finally:
            pools[-1].__exit__()


def forked(work):
    """The JSON that some work returns in a child, so that nothing is cached in this process."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            with os.fdopen(writer, "w") as pipe:
                json.dump(work(), pipe)
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        text = pipe.read()
    os.waitpid(child, 0)
    return json.loads(text)


def trace(tests, files):
    """For each test: its seconds, and the lines that it reaches. All must pass unmutated."""
    found, lines = {}, set()

    def note(frame, event, argument):
        if frame.f_code.co_filename in files:
            lines.add((frame.f_code.co_filename, frame.f_lineno))
            return note
        return None

    threading.settrace(note)
    sys.settrace(note)
    with tests.runner() as run:
        for name in tests.items:
            started = time.monotonic()
            run(name)
            found[name] = time.monotonic() - started, sorted(lines)
            lines.clear()
    return found


def first_failure(mutant, tests, names):
    signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    mutant.install()
    with tests.runner() as run:
        for name in names:
            signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
            try:
                run(name)
            except BaseException:
                return name
    return ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", help="only the mutants whose name has this text")
    parser.add_argument("--sample", type=int, default=sys.maxsize)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    gc.set_threshold(100_000)
    with Solvers(1) as solvers:
        tests = Tests(folder.library(solvers))
    flags = ["--collect-only", "-p", "no:terminal", "--assert=plain"]
    if pytest.main([*(str(TESTS / path) for path in KILLERS), *flags], plugins=[tests]):
        sys.exit("the tests cannot be collected")
    modules = {
        part: [import_module(f"budgetproof.kernel.{name}") for name in names.split()]
        for part, names in PARTS.items()
    }
    files = {module.__file__ for each in modules.values() for module in each}
    traced = forked(lambda: trace(tests, files))
    reaching, kills = defaultdict(set), defaultdict(Counter)
    for name, (_, lines) in traced.items():
        for file, line in lines:
            reaching[file, line].add(name)
    for part, each in modules.items():
        mutants = [x for module in each for x in mutants_of(module) if x.in_body]
        chosen = [mutant for mutant in mutants if options.k in mutant.name]
        chosen = Random(options.seed).sample(chosen, min(options.sample, len(chosen)))
        killed = 0
        for mutant in sorted(chosen, key=lambda x: x.name):
            file, old = mutant.module.__file__, mutant.old
            near = set().union(*(reaching[file, n] for n in range(old.lineno, old.end_lineno + 1)))
            names = sorted(near, key=lambda x, file=file: traced[x][0] / (1 + 5 * kills[file][x]))
            if found := forked(lambda x=mutant, names=names: first_failure(x, tests, names)):
                kills[file][found] += 1
                killed += 1
            else:
                print(f"surviving, line {old.lineno}: {mutant.name}", flush=True)
        print(f"{part}: {len(mutants)} mutants, {len(chosen)} tried, {killed} killed", flush=True)
    print(f"{sum(os.times()[:4]):.0f} s of CPU")


if __name__ == "__main__":
    main()

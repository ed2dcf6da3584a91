"""Mutants of the kernel and of the reading of prices: python -m tests.benchmarks.mutation_proofs

Every mutant of a function, a constant or a default is tried, in a forked process, on the tests that
reach its line, or else its module. It is killed when one fails or hangs. Exits 1 if one survives
that survivors.toml does not explain.

With `--state FILE`, a later run tries only the functions that have changed, and on a survivor only
the tests that it has not had.
"""

import argparse
import ast
import builtins
import gc
import inspect
import linecache
import os
import pickle
import pkgutil
import signal
import sys
import time
import tomllib
from collections import Counter, defaultdict
from contextlib import ExitStack
from dataclasses import replace
from hashlib import blake2b
from importlib import import_module
from pathlib import Path

import pytest

from budgetproof.claims import folder
from budgetproof.kernel.induction import Prover
from budgetproof.kernel.library import Library
from budgetproof.solver import Solver, Solvers, session, worker
from tests.benchmarks.mutants import mutants_of

HERE = Path(__file__).parent
PARTS = {
    # The modules, and the tests that may kill their mutants.
    "kernel": (["kernel"], ["kernel", "crosscheck/test_false_claims.py"]),
    "prices": (
        ["prices", "billing", "designs.money", "designs.rates"],
        ["prices", "billing", "designs/test_money.py"],
    ),
}
LEFT_OUT = "not slow and not test_boundary and not slip_in_the_search"
DIGEST = "test_the_recorded_digest_is_that_of_the_lemmas"
"""It notices every change to a formula, right or wrong. So it counts only where a formula is part
of what the lemmas say, as any change to that has them proved again."""
SAID_BY_LEMMAS = ("ceilings", "conditions", "progress", "turns")
SAMPLED = ("is_an_instance_for_every", "real_runs", "search_covers_every_tree")
"""Slow tests with many cases that are alike. Every eighth is tried."""
HANG_SECONDS = 3
BEGUN = "begun: "
TRACED = "the functions"
ANSWERS = {}
"""The solver's, to the questions that the tests ask of the code as it is."""


def digest(*texts):
    return blake2b("\0".join(texts).encode(), digest_size=12).digest()


class InProcess:
    """Z3 in this process, since starting one takes longer than most mutants."""

    def __init__(self, *_):
        self.ask = lambda script: self._start()(script)

    def _start(self):
        self.ask = worker._z3()
        return self.ask

    def close(self, *_):
        pass


def remembering(solver, name, goal, effort, *, values=True, ask=Solver._check):
    key = digest(*(each.text for each in (*solver._facts, goal)), str((effort, values)))
    if key not in ANSWERS:
        model = ask(solver, name, goal, effort, values=values)
        ANSWERS[key] = model and model._values
    return None if ANSWERS[key] is None else session.Model(ANSWERS[key])


class Tests:
    """A pytest plugin that keeps the tests, to run each as a plain function."""

    def __init__(self, paths):
        flags = ["--collect-only", "-p", "no:terminal", "--assert=plain", "-k", LEFT_OUT]
        if pytest.main([*(str(HERE.parent / path) for path in paths), *flags], plugins=[self]):
            sys.exit("the tests cannot be collected")
        self.prover = Prover(Library(folder.lemmas(), ""))
        assert self.prover.library.linear  # Once, and not in each child.

    def pytest_collection_finish(self, session):
        """A test gets another name when its file is edited."""
        self.items, cases = {}, Counter()
        for item in session.items:
            cases[item.function] += 1
            if cases[item.function] % 8 == 1 or not any(x in item.name for x in SAMPLED):
                source = inspect.getsource(item.module)
                self.items[f"{item.nodeid} {digest(source).hex()[:6]}"] = item

    def run(self, name):
        item, solvers = self.items[name], Solvers(1)
        with ExitStack() as stack:
            known = {"solvers": solvers, "solver": solvers._solvers[0], "prover": self.prover}
            known["monkeypatch"] = stack.enter_context(pytest.MonkeyPatch.context())
            known |= item.callspec.params if hasattr(item, "callspec") else {}

            def fixture(name):
                for each in () if name in known else item._fixtureinfo.name2fixturedefs[name]:
                    known[name] = call(each.func)
                return known[name]

            def call(function):
                return function(*map(fixture, inspect.signature(function).parameters))

            for each in item.fixturenames:
                if each.startswith("_"):  # One that is used unasked.
                    fixture(each)
            call(item.function)


def forked(work):
    """What some work yields in a child, up to its end or death. This process stays as it is."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            for each in work:
                _send(writer, pickle.dumps(each))
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        while pipe.peek():
            yield pickle.load(pipe)
    os.waitpid(child, 0)


def _send(descriptor, data):
    while data:
        data = data[os.write(descriptor, data) :]


def statement_of(mutant, line):
    """A statement is known by its function and its text, which outlast an edit elsewhere."""
    around = (x for x in ast.walk(mutant.scope[-1]) if isinstance(x, ast.stmt))
    first = max(x.lineno for x in around if x.lineno <= line <= x.end_lineno)
    function = ".".join([mutant.module.__name__, *(each.name for each in mutant.scope)])
    return function, linecache.getline(mutant.module.__file__, first).strip()


def traces(tests, names, mutants):
    """For each test that passes: its seconds, the statements that it reaches, and new answers.

    Each statement gets a call before it, which costs far less than `sys.settrace`.
    """
    reached = set()
    builtins.reaches = reached.add
    for mutant in mutants:
        blocks = [
            (block, [statement_of(mutant, each.lineno) for each in block])
            for node in ast.walk(mutant.scope[-1])
            for _, block in ast.iter_fields(node)
            if isinstance(block, list) and block and isinstance(block[0], ast.stmt)
        ]
        for block, keys in blocks:
            notes = (ast.parse(f"reaches({key!r})").body[0] for key in keys)
            block[:] = [each for pair in zip(notes, block, strict=True) for each in pair]
        mutant.swap_code()

    def trace(name):
        started, before = time.process_time(), set(ANSWERS)
        tests.run(name)
        new = {key: ANSWERS[key] for key in ANSWERS.keys() - before}
        yield name, time.process_time() - started, reached | {(x, None) for x, _ in reached}, new

    for name in names:
        for found in forked(trace(name)):
            ANSWERS.update(found[-1])
            yield found


def attempts(mutant, tests, names, seconds, usual):
    """Each test as it begins. Then the one that fails, or `None`, or nothing if one hangs."""
    started = time.process_time()
    try:
        mutant.install(whole_module=False)
    except TypeError:
        assert not mutant.scope
        yield "the import"  # Such as a constant with `&` between two dictionaries.
        return
    for name in names:
        if time.process_time() - started > seconds and DIGEST not in name:
            continue
        yield BEGUN + name
        signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS + 2 * usual[name])
        try:
            tests.run(name)
        except BaseException:  # That of `pytest.raises` is no `Exception`.
            yield name
            return
    yield None


class State:
    """What is known so far, kept in a file if there is one."""

    def __init__(self, file):
        self.file, self.saved = file, time.monotonic()
        known = pickle.loads(file.read_bytes()) if file and file.exists() else ({}, {}, {})
        self.traces, self.tried, answers = known
        ANSWERS.update(answers)

    def save(self, every=0):
        if self.file and time.monotonic() - self.saved >= every:
            self.file.write_bytes(pickle.dumps((self.traces, self.tried, ANSWERS)))
            self.saved = time.monotonic()


class Campaign:
    def __init__(self, tests, mutants, state):
        self.tests, self.state, self.tried = tests, state, state.tried
        self.reaching, self.seconds, self.kills = defaultdict(set), {}, defaultdict(Counter)
        mutants = [*{x.home: x for x in mutants if x.in_body}.values()]
        functions = {statement_of(x, x.old.lineno)[0] for x in mutants}
        if not functions <= state.traces.get(TRACED, set()):  # No test would reach a new one.
            state.traces = {TRACED: functions}
        new = [name for name in tests.items if name not in state.traces]
        for name, *trace, answers in forked(traces(tests, new, mutants)) if new else ():
            state.traces[name] = trace
            ANSWERS.update(answers)
            state.save(every=30)
        for name in list(tests.items):
            if name not in state.traces:
                print(f"left out, as it fails though nothing was changed: {name}")
                continue
            self.seconds[name], lines = state.traces[name]
            for line in lines:
                self.reaching[line].add(name)
            for module in {".".join(function.split(".")[:3]) for function, _ in lines}:
                self.reaching[module].add(name)

    def killer(self, mutant, seconds):
        """The test that fails, if one does within so many seconds."""
        key = (mutant.name, digest(ast.unparse(mutant.home)))
        found, passed = self.tried.get(key, (None, set()))
        if not found and (names := [x for x in self._in_order(mutant) if x not in passed]):
            *begun, found = forked(attempts(mutant, self.tests, names, seconds, self.seconds))
            passed = set() if found else passed.union(x.removeprefix(BEGUN) for x in begun)
            self.tried[key] = found, passed
            self.state.save(every=30)
        for place in (mutant.home, mutant.module):
            self.kills[place][found] += 1
        return found

    def control(self, mutant):
        """Installing unchanged code must fail no test."""
        same = replace(mutant, new=mutant.old)
        if found := [
            *forked(attempts(same, self.tests, self._in_order(mutant)[:1], 1, self.seconds))
        ][-1]:
            sys.exit(f"{found} fails on {mutant.name}, though nothing was changed")

    def _in_order(self, mutant):
        """The quick ones that have killed nearby come first, and one case of a test before two."""
        if mutant.in_body:
            statement = statement_of(mutant, mutant.old.lineno)
            names = self.reaching[statement] or self.reaching[statement[0], None]
        else:
            names = self.reaching[mutant.module.__name__] or self.seconds
        here, near, cases = self.kills[mutant.home], self.kills[mutant.module], Counter()

        def cost(name):
            return (self.seconds[name] + 0.02) / (1 + 10 * min(here[name], 3) + min(near[name], 5))

        def place(name):
            cases[test := self.tests.items[name].function] += 1
            return DIGEST in name, cost(name) * cases[test] ** 0.5

        said = mutant.module.__name__.rpartition(".")[2] in SAID_BY_LEMMAS
        return sorted(
            sorted((x for x in sorted(names) if said or DIGEST not in x), key=cost), key=place
        )


def is_run(mutant):
    """Whether it is neither in a decorator nor in an alias of a type, such as `Evidence`."""
    if isinstance(home := mutant.home, ast.Assign):
        return home.targets[0].id.isupper()
    return mutant.old.lineno >= home.lineno


def modules_of(names):
    for name in names:
        module = import_module(f"budgetproof.{name}")
        inner = pkgutil.iter_modules(getattr(module, "__path__", ()))
        yield from [import_module(f"{module.__name__}.{each.name}") for each in inner] or [module]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("-k", nargs="+", default=[""], help="only the mutants whose name has one")
    parser.add_argument("--seconds", type=float, default=2, help="of tests, for each mutant")
    parser.add_argument("--state", type=Path)
    options = parser.parse_args()
    state, session.Process, Solver._check = State(options.state), InProcess, remembering
    listed = tomllib.loads((HERE / "survivors.toml").read_text(encoding="utf-8"))
    explained = {name for each in listed.get(options.part, ()) for name in each["mutants"]}
    import_module("z3")
    names, paths = PARTS[options.part]
    modules, counts = list(modules_of(names)), Counter()
    tests = Tests(paths)
    mutants = [x for module in modules for x in mutants_of(module, conjuncts=True) if is_run(x)]
    gc.set_threshold(100_000)
    gc.freeze()
    try:
        campaign = Campaign(tests, mutants, state)
        chosen = [*{x.name: x for text in options.k for x in mutants if text in x.name}.values()]
        for mutant in {x.module: x for x in chosen}.values():
            campaign.control(mutant)
        for mutant in chosen:
            if found := campaign.killer(mutant, options.seconds):
                verdict = "killed by the digest" if DIGEST in found else "killed"
                verdict = "hanging" if found.startswith(BEGUN) else verdict
            else:
                verdict = "explained" if mutant.name in explained else "surviving"
            counts[verdict] += 1
            if verdict == "surviving" or (found and mutant.name in explained):
                print(f"{verdict}, line {mutant.old.lineno}: {mutant.name}", flush=True)
    finally:
        state.save()
    for name in sorted(explained - {mutant.name for mutant in mutants}):
        print(f"explained, but no mutant: {name}")
    print(f"{len(chosen):,} mutants:", ", ".join(f"{n:,} {what}" for what, n in counts.items()))
    print(f"{sum(os.times()[:4]):.0f} s of CPU")
    return 1 if counts["surviving"] else 0


if __name__ == "__main__":
    sys.exit(main())

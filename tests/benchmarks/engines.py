"""The general engines against each other, and against Z3's Spacer.

    python -m tests.benchmarks.engines [DESIGNS]

The questions are those that ceilings and plans leave open in the cross-check's tight designs, with
their figures times 1,000. Each engine gets the same transition system and the same lemmas.
"""

import sys
from collections import Counter, defaultdict
from functools import partial

import z3

from budgetproof.check import guarantees
from budgetproof.check.case import Case
from budgetproof.claims import folder
from budgetproof.designs import parse_design
from budgetproof.kernel.designs import DesignJudge
from budgetproof.search import thresholds
from budgetproof.search.system import TreeModel
from budgetproof.semantics.guarantees import GUARANTEES, MARGIN
from budgetproof.solver import Solvers
from budgetproof.terms import BoolTerm, IntTerm, all_of, implies, not_, subterms
from budgetproof.terms.smtlib import script, to_formula
from tests.crosscheck.generator import design_text

SPACER_SECONDS = 20


def ours(steps, case):
    return guarantees.decide(case, case.name, steps).verdict


def spacer(case):
    """Horn clauses: the first state is reached, so is what a move leads to, and no breach is."""
    view = case.judge.whole()
    system = TreeModel(view).system(GUARANTEES[case.name], None)
    known = system.model.simplify(view.known(case.judge.prover.library))
    state = {name: system.model.terms[name] for name in system.initial}

    def reached(values):
        return BoolTerm("reached", (0, *values))

    before = all_of(reached(state.values()), known, MARGIN == 0)
    clauses = [
        reached(system.initial.values()),
        *(implies(before & x.guard, reached((state | x.updates).values())) for x in system.moves),
        *(not_(before & x.guard) for x in system.breaches),
    ]
    sorts = " ".join("Int" if isinstance(x, IntTerm) else "Bool" for x in state.values())
    solver = z3.SolverFor("HORN")
    solver.set(timeout=1_000 * SPACER_SECONDS)
    for clause in (x for x in clauses if x is not True):
        text = f"(declare-fun reached (Int {sorts}) Bool)\n{script([to_formula(clause)])}"
        (body,) = z3.parse_smt2_string(text)
        free = {x.op: type(x) for x in subterms([clause]) if not x.args}
        bound = [(z3.Bool if kind is BoolTerm else z3.Int)(name) for name, kind in free.items()]
        solver.add(z3.ForAll(bound, body) if bound else body)
    return {"sat": "proved", "unsat": "violated", "unknown": "bounded"}[str(solver.check())]


def alone(engine):
    return partial(ours, [step for step in thresholds.THOROUGH if step[0] == engine])


ENGINES = {
    **{engine: alone(engine) for engine in ("visit", "induct", "learn")},
    "all three": partial(ours, thresholds.THOROUGH),
    "Spacer": spacer,
}


def questions(solver, prover, designs):
    """For each, a way to make a case in which nothing is decided yet."""

    def case(design, name):
        return Case(solver, DesignJudge(prover, design), name, brief=True)

    for seed in range(designs):
        design = parse_design(design_text(seed, times=1_000), f"seed {seed}")
        for name in GUARANTEES:
            first = case(design, name)
            if not first.endless and not guarantees.decide(first, name, ()).decided:
                yield partial(case, design, name)


def main(designs=50):
    verdicts = defaultdict(Counter)
    with Solvers(1) as solvers:
        for case in questions(solvers.run(lambda solver: solver), folder.prover(solvers), designs):
            said = {name: engine(case()) for name, engine in ENGINES.items()}
            print(case().design.source, case().name, said, file=sys.stderr)
            assert not {"proved", "violated"} <= set(said.values())
            for name, verdict in said.items():
                verdicts[name][verdict] += 1
    print("| Engine | Proved | Violated | Left open |\n|---|---|---|---|")
    for name, counts in verdicts.items():
        print(f"| {name} | {counts['proved']} | {counts['violated']} | {counts['bounded']} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

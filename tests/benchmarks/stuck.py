"""What `never-stuck` costs as copies grow. Run it as `python -m tests.benchmarks.stuck`."""

import os

from budgetproof.check.designs import check
from budgetproof.claims import folder
from budgetproof.designs import parse_design
from budgetproof.editing.keys import with_value
from budgetproof.solver import Solvers
from budgetproof.vocabulary import NEVER_STUCK
from tests.command import ROOT


def copies():
    """CPU seconds for the verdict and its fixes. Those of a solver count once it has closed."""
    with Solvers(1) as solvers:
        prover = folder.prover(solvers)
    for case, kind in (("slots", "parent"), ("floors", "planner")):
        design = parse_design((ROOT / f"tests/cases/stuck/{case}.toml").read_text(), case)
        for count in (10, 10, 1_000):
            wide, seconds = with_value(design, f"agents.{kind}.count", count), []
            for fixes in (False, True):
                before = sum(os.times()[:4])
                with Solvers(1) as solvers:
                    (result,) = check(solvers, prover, [(wide, NEVER_STUCK)], fixes=fixes)
                seconds.append(f"{sum(os.times()[:4]) - before:.1f} s")
            found = ", ".join(f"{x.key} {x.value}{'' if x.nearest else '?'}" for x in result.fixes)
            print(f"{case}, {count} × {kind}: {result.verdict} in", *seconds, found, flush=True)


if __name__ == "__main__":
    copies()

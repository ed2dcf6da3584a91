"""`never-stuck` against exhaustive search on the reference, and its cost as copies grow.

python -m tests.benchmarks.stuck crosscheck [FIRST_SEED LAST_SEED]
python -m tests.benchmarks.stuck copies
"""

import os
import sys
from collections import Counter

from budgetproof.checking.designs import check
from budgetproof.claims import folder
from budgetproof.designs import parse_design
from budgetproof.solver import Solvers
from budgetproof.vocabulary import NEVER_STUCK
from tests.command import ROOT
from tests.crosscheck.dead_ends import compare, tight_design


def crosscheck(first=0, last=500):
    tally = Counter()
    with Solvers(1) as solvers:
        prover = folder.prover(solvers)

        def one(solver, seed):
            design = parse_design(tight_design(seed), f"seed {seed}")
            try:
                truth, verdict = compare(solver, prover, design, fixes=True)
            except BaseException:
                print(f"seed {seed}:\n{tight_design(seed)}")
                raise
            tally[truth, verdict] += 1
            if verdict not in ("", "proved", "violated"):
                print(f"seed {seed} {truth}: {verdict}", flush=True)

        solvers.map(one, range(first, last))
    for (truth, verdict), count in sorted(tally.items()):
        print(f"{count:5}  {truth:16} {verdict}")


def copies():
    """CPU seconds for the verdict and its fixes. Those of a solver count once it has closed."""
    with Solvers(1) as solvers:
        prover = folder.prover(solvers)
    for case, kind in (("slots", "parent"), ("floors", "planner")):
        design = parse_design((ROOT / f"tests/cases/stuck/{case}.toml").read_text(), case)
        for count in (10, 10, 1_000, 30_000):
            wide, seconds = design.with_value(f"agents.{kind}.count", count), []
            for fixes in (False, True):
                before = sum(os.times()[:4])
                with Solvers(1) as solvers:
                    (result,) = check(solvers, prover, [(wide, NEVER_STUCK)], fixes=fixes)
                seconds.append(f"{sum(os.times()[:4]) - before:.1f} s")
            found = ", ".join(f"{x.key} {x.value}{'' if x.nearest else '?'}" for x in result.fixes)
            print(f"{case}, {count} × {kind}: {result.verdict} in", *seconds, found, flush=True)


if __name__ == "__main__":
    {"crosscheck": crosscheck, "copies": copies}[sys.argv[1]](*map(int, sys.argv[2:]))

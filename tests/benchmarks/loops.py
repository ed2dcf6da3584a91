"""How close a loop's proved bounds are to its replayed runs, on random designs of real size.

    python -m tests.benchmarks.loops [DESIGNS]

Each design goes through `check`. Those in which an agent can be refused or restarted are left out.
"""

import sys
from collections import defaultdict
from itertools import count, islice
from statistics import median

from budgetproof.check.designs import Checker
from budgetproof.claims import folder
from budgetproof.designs import parse_design
from budgetproof.solver import Solvers
from tests.search.loops.generator import design_text


def designs():
    for seed in count():
        text = design_text(seed, real=True)
        if "all = true" not in text and "may_" not in text:
            yield parse_design(text, f"seed {seed}")


def main(number=200):
    groups = defaultdict(list)
    with Solvers(1) as solvers:
        prover = folder.prover(solvers)
        for design in islice(designs(), number):
            checker = Checker(solvers, [(design, "compaction-helps")]).run(prover, fixes=False)
            (summary,) = checker.summaries
            peak, bill = summary.peaks["lead"], summary.dollars or summary.tokens
            gaps = [each.at_most / each.reached - 1 for each in (peak, bill)]
            print(design.source, *gaps, file=sys.stderr)
            groups[design.kinds[0].agent.compact_at is not None, design.size > 1].append(gaps)
    print("| Compacts | Has children | Designs | Exact peaks | Worst peak | Median bill |", end="")
    print(" Bills within a tenth | Within a quarter | Worst bill |\n" + "|---" * 9 + "|")
    for key, gaps in sorted(groups.items()):
        peaks, bills = zip(*gaps, strict=True)
        cells = (
            *("yes" if each else "no" for each in key),
            *(len(gaps), peaks.count(0), f"+{max(peaks):.1%}", f"+{median(bills):.1%}"),
            *(sum(each <= most for each in bills) for most in (0.1, 0.25)),
            f"+{max(bills):.1%}",
        )
        print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""How far the proved bill of a draft is above the bill of the run that it was drafted from.

    python -m tests.benchmarks.drafts FOLDER...

Each run under the folders that has ten calls or more gets a draft of its own, which goes through
`check`. It fails unless each ratio is from 1 to 5, with a median of at most 3.
"""

import sys
from math import inf
from pathlib import Path
from statistics import median

from budgetproof.audit.draft import draft
from budgetproof.audit.readers import read_logs
from budgetproof.audit.summary import summarise
from budgetproof.check.designs import Checker
from budgetproof.claims import folder
from budgetproof.designs import parse_design
from budgetproof.solver import Solvers

LEAST_CALLS = 10


def proved_bill(design, solvers):
    checker = Checker(solvers, [(design, "terminates")]).run(folder.prover(solvers), fixes=False)
    (summary,) = checker.summaries
    return summary.tokens


def main(folders):
    ratios = []
    print("| Log | Calls | Tokens | Proved bill | Reached | Ratio |\n" + "|---" * 6 + "|")
    with Solvers(1) as solvers:
        for log in read_logs(map(Path, folders)).runs:
            run = summarise(log, None, None, None)
            design = parse_design(draft([run], None, None), log.source)
            assert not design.warnings, design.warnings
            assert summarise(log, design, None, None).departures == [], log.source
            if (calls := sum(len(agent.calls) for agent in log.agents)) < LEAST_CALLS:
                continue
            bill = proved_bill(design, solvers)
            most, reached = (bill and bill.at_most) or inf, (bill and bill.reached) or 0
            ratios.append(most / run.billed.value)
            print(
                f"| {log.source} | {calls:,} | {run.billed.value:,} | {most:,} | {reached:,} "
                f"| {ratios[-1]:.2f} |",
                flush=True,
            )
    least, middle, most = min(ratios), median(ratios), max(ratios)
    print(f"{len(ratios)} runs: from {least:.2f} to {most:.2f}, with a median of {middle:.2f}")
    return not (least >= 1 and middle <= 3 and most <= 5)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

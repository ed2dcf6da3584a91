"""Compare `check` with an exhaustive search of the reference, on many small random designs.

Run it from the repository's root as `python -m tests.benchmarks.crosscheck`. It prints the seed and
the text of each design on which they disagree, and then exits with 1.
"""

import argparse
import json
import time
from collections import Counter
from dataclasses import astuple

from budgetproof.claims.folder import prover
from budgetproof.designs import parse_design
from budgetproof.solver import Solvers
from budgetproof.vocabulary import ContradictionError
from tests.crosscheck.comparison import Row, compare
from tests.crosscheck.generator import design_text

FIXES_EVERY = 20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--designs", type=int, default=5_000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--log", type=argparse.FileType("a"), help="gets a JSON line per design")
    options = parser.parse_args()
    counts = Counter()
    with Solvers(1) as solvers:
        shared = prover(solvers)
        for seed in range(options.first, options.first + options.designs):
            text, start = design_text(seed), time.monotonic()
            design = parse_design(text, f"seed {seed}")
            try:
                rows = compare(solvers, shared, design, fixes=seed % FIXES_EVERY == 0)
            except ContradictionError as error:
                rows = [Row(str(error), "contradiction", "wrong")]
            counts.update((row.said, row.truth) for row in rows)
            if wrong := [row for row in rows if row.truth == "wrong"]:
                print(f"seed {seed}: {wrong}\n{text}", flush=True)
            if options.log:
                seconds = round(time.monotonic() - start, 2)
                line = {"seed": seed, "seconds": seconds, "rows": [*map(astuple, rows)]}
                print(json.dumps(line), file=options.log, flush=True)
    for (said, truth), count in sorted(counts.items()):
        print(f"{said:<36}{truth:<8}{count:>8,}")
    return any(truth == "wrong" for _, truth in counts)


if __name__ == "__main__":
    raise SystemExit(main())

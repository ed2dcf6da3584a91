"""Compare `check` with an exhaustive search of the reference, on many small random designs.

Run it from the repository's root as `python -m tests.benchmarks.crosscheck`. It prints the seed and
the text of each design on which they disagree, and then exits with 1.
"""

import argparse
import json
import time
from collections import Counter
from dataclasses import astuple, replace

from budgetproof.claims.folder import prover
from budgetproof.designs import parse_design
from budgetproof.solver import Solvers
from budgetproof.vocabulary import ContradictionError
from tests.crosscheck.comparison import Row, compare, compare_larger
from tests.crosscheck.generator import design_text
from tests.crosscheck.loops import loop_text

FIXES_EVERY = 20
UNDECIDED = ("bounded", "unknown")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--designs", type=int, default=1_000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--loops", action="store_true", help="designs whose agents loop")
    parser.add_argument("--times", type=int, help="also check each with its figures times this")
    parser.add_argument("--log", type=argparse.FileType("a"), help="gets a JSON line per design")
    options = parser.parse_args()
    counts, undecided = Counter(), Counter()
    with Solvers(1) as solvers:
        shared = prover(solvers)
        for seed in range(options.first, options.first + options.designs):
            start = time.monotonic()
            rows = _rows(
                solvers, shared, seed, loop_text if options.loops else design_text, options
            )
            counts.update((row.said, row.truth) for row in rows)
            undecided.update({row.said for row in rows if row.said.startswith(UNDECIDED)})
            if options.log:
                seconds = round(time.monotonic() - start, 2)
                line = {"seed": seed, "seconds": seconds, "rows": [*map(astuple, rows)]}
                print(json.dumps(line), file=options.log, flush=True)
    for (said, truth), count in sorted(counts.items()):
        print(f"{said:<40}{truth:<8}{count:>8,}")
    print(f"Of {options.designs:,} designs, those with an undecided verdict: {dict(undecided)}")
    return any(truth == "wrong" for _, truth in counts)


def _rows(solvers, shared, seed, text_of, options):
    def design(times):
        return parse_design(text_of(seed, times=times), f"seed {seed}")

    try:
        rows = compare(solvers, shared, design(1), fixes=seed % FIXES_EVERY == 0)
        if options.times:
            larger = compare_larger(solvers, shared, design(options.times), rows)
            rows += [replace(row, said=f"{row.said}, times {options.times:,}") for row in larger]
    except ContradictionError as error:
        rows = [Row(str(error), "contradiction", "wrong")]
    if wrong := [row for row in rows if row.truth == "wrong"]:
        print(f"seed {seed}: {wrong}\n{text_of(seed)}", flush=True)
    return rows


if __name__ == "__main__":
    raise SystemExit(main())

"""Compare `check` with an exhaustive search of the reference, on many small random designs.

Run it from the repository's root as `python -m tests.benchmarks.crosscheck FAMILY`. It prints the
seed and the text of each design on which they disagree, and then exits with 1.
"""

import argparse
import json
import time
from collections import Counter
from dataclasses import astuple, replace
from pathlib import Path

from budgetproof.claims.folder import prover
from budgetproof.designs import parse_design
from budgetproof.solver import Solvers
from budgetproof.vocabulary import ContradictionError
from tests.crosscheck.agents import agent_text
from tests.crosscheck.billed import billed_text
from tests.crosscheck.comparison import Row, compare, compare_larger, compare_progress
from tests.crosscheck.generator import design_text
from tests.crosscheck.loops import loop_text
from tests.crosscheck.scarce import scarce_text

FAMILIES = {
    # What makes its designs, what compares them, and how many there are to each one with fixes.
    "tight": (design_text, compare, 50),
    "loops": (loop_text, compare, 50),
    "agents": (agent_text, compare, 50),
    "billed": (billed_text, compare, 50),
    "scarce": (scarce_text, compare_progress, 5),
}
UNDECIDED = ("bounded", "unknown")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", choices=[*FAMILIES, "all"])
    parser.add_argument("--designs", type=int, default=1_000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--times", type=int, help="also check each with its figures times this")
    parser.add_argument("--log", type=Path, help="a JSON line per design; a rerun goes on from it")
    options = parser.parse_args()
    if options.family == "all" and options.log:
        parser.error("a log is of one family")
    families = FAMILIES if options.family == "all" else [options.family]
    return max([_run(family, options) for family in families])


def _run(family, options):
    lines = options.log.read_text().splitlines() if options.log and options.log.exists() else []
    done = {each["seed"]: [Row(*x) for x in each["rows"]] for each in map(json.loads, lines)}
    seeds = range(options.first, options.first + options.designs)
    with Solvers(1) as solvers:
        shared = prover(solvers)
        for seed in (x for x in seeds if x not in done):
            start = time.monotonic()
            done[seed] = _rows(solvers, shared, family, seed, options)
            if options.log:
                seconds = round(time.monotonic() - start, 2)
                line = {"seed": seed, "seconds": seconds, "rows": [*map(astuple, done[seed])]}
                with options.log.open("a") as log:
                    print(json.dumps(line), file=log)
    print(f"{family}:")
    return _summarise({seed: done[seed] for seed in seeds})


def _rows(solvers, shared, family, seed, options):
    text_of, rows_of, period = FAMILIES[family]

    def design(times):
        return parse_design(text_of(seed, times=times), f"seed {seed}")

    try:
        rows = rows_of(solvers, shared, design(1), fixes=seed % period == 0)
        if options.times:
            larger = compare_larger(solvers, shared, design(options.times), rows)
            rows += [replace(row, said=f"{row.said}, times {options.times:,}") for row in larger]
    except ContradictionError as error:
        rows = [Row(str(error), "contradiction", "wrong")]
    if wrong := [row for row in rows if row.truth == "wrong"]:
        print(f"seed {seed}: {wrong}\n{text_of(seed)}", flush=True)
    return rows


def _summarise(done):
    counts = Counter((row.said, row.truth) for rows in done.values() for row in rows)
    for (said, truth), count in sorted(counts.items()):
        print(f"{said:<44}{truth:<8}{count:>8,}")
    print(f"Of {len(done):,} designs:")
    for said in sorted({said for said, _ in counts if said.startswith(UNDECIDED)}):
        seeds = [seed for seed, rows in done.items() if any(row.said == said for row in rows)]
        print(f"  {len(seeds):,} have a verdict that is {said}: seeds {seeds}")
    cut = sum(any(x.truth == "open" and "times" not in x.said for x in y) for y in done.values())
    print(f"  {cut:,} have a comparison that is open, as the search was cut short")
    return any(truth == "wrong" for _, truth in counts)


if __name__ == "__main__":
    raise SystemExit(main())

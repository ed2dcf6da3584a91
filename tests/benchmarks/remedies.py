"""How many failing designs get a remedy: python -m tests.benchmarks.remedies [--designs N]

It fails if fewer than 95% do, or if a design does not pass with its remedy written into it.
"""

import argparse
import sys
from collections import Counter

from budgetproof.claims import folder
from budgetproof.solver import Solvers
from tests.crosscheck.spoiled import remedied


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--designs", type=int, default=200)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    options, sizes, wrong = parser.parse_args(), Counter(), []
    with Solvers(1) as solvers:
        prover = folder.prover(solvers)
        for seed in range(options.first, options.first + options.designs):
            text, found, code = remedied(solvers, prover, seed)
            changes = ", ".join(f"{x.key} {x.old} -> {x.value}" for x in found or ())
            outcome = f"exits {code} with {changes}" if found else f"has no remedy:\n{text}"
            print(seed, outcome, file=sys.stderr, flush=True)
            sizes[len(found or ())] += 1
            if code:
                wrong.append(seed)
    print(f"{options.designs - sizes[0]} of {options.designs} have a remedy.")
    print("By the number of changes:", dict(sorted(sizes.items())))
    print("Seeds that do not pass with it:", wrong or "none")
    sys.exit(bool(wrong) or sizes[0] > 0.05 * options.designs)


if __name__ == "__main__":
    main()

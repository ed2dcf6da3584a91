"""The prover against itself, on many seeds: `python -m tests.benchmarks.self_test [SEEDS]`."""

import sys
from itertools import product

from budgetproof.claims import folder
from budgetproof.solver import Solvers
from budgetproof.vocabulary.figures import ALL_TRAITS
from tests.kernel.self_test import wrongly_proved


def main(seeds):
    with Solvers() as solvers:
        library = folder.library(solvers)
        worlds = list(product(range(seeds), ALL_TRAITS))
        found = solvers.map(lambda solver, world: wrongly_proved(solver, library, *world), worlds)
    wrong = [
        (world, name) for world, (names, _) in zip(worlds, found, strict=True) for name in names
    ]
    for (seed, trait), name in wrong:
        print(f"seed {seed}, with {trait}: proved, but false: {name}")
    print(f"{sum(tried for _, tried in found):,} false properties tried, {len(wrong)} proved")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 3))

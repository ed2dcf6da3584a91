import pytest

from budgetproof.search.smallest import Bounds, smallest
from budgetproof.semantics.guarantees import no_overflow
from budgetproof.solver import Solvers
from budgetproof.vocabulary import ALL, Agent, Event, Range


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_canonical_counterexample_is_the_exact_minimum_whatever_the_seed(seed):
    rules, traits = ALL.but(over_return="accept"), frozenset({"over-returns"})
    with Solvers(1, seed=seed) as solvers:
        found = solvers.run(
            lambda z3: smallest(z3, "", no_overflow, rules, Bounds(), traits=traits)
        )
    assert found.events == (Event("spawn", "root"), Event("spawn", "a"), Event("return", "a", 1))
    assert found.tree.agents == (
        Agent(name="root", pool=0),
        Agent(name="a", parent="root", returns=Range(0, 1)),
    )


def test_nothing_is_found_within_too_few_events(solvers):
    rules, bounds = ALL.but(over_return="accept"), Bounds(events=2)
    assert solvers.run(lambda solver: smallest(solver, "", no_overflow, rules, bounds)) is None

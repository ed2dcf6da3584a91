import pytest

from budgetproof.solver import Solvers
from tests.kernel.offers import Trial, judge_of


@pytest.fixture(scope="session")
def solver():
    with Solvers(1) as one:
        yield one.run(lambda solver: solver)


@pytest.fixture
def on(solver, prover):
    """Makes a `Trial` of the text of a design."""
    return lambda text, **options: Trial(solver, judge_of(prover, text, **options))

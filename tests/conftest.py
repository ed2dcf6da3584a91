import pytest

from budgetproof.claims import folder
from budgetproof.solver import Solvers


@pytest.fixture
def solvers():
    with Solvers(1) as one:
        yield one


@pytest.fixture(scope="session")
def prover():
    with Solvers(1) as one:
        return folder.prover(one)

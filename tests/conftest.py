import pytest

from budgetproof.claims import folder
from budgetproof.solver import Solvers


@pytest.fixture(scope="session")
def solvers():
    with Solvers(1) as running:
        yield running


@pytest.fixture(scope="session")
def prover(solvers):
    return folder.prover(solvers)

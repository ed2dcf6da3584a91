import os

import pytest

from budgetproof.claims import folder
from budgetproof.solver import Solvers

os.environ.pop("GITHUB_ACTIONS", None)  # Or the designs that fail in tests would be annotated.


def pytest_addoption(parser):
    parser.addoption("--services", action="store_true", help="run the tests marked services")


def pytest_runtest_setup(item):
    if item.get_closest_marker("services") and not item.config.getoption("--services"):
        pytest.skip(f"{item.name} is left to `make services`")


@pytest.fixture
def solvers():
    with Solvers(1) as one:
        yield one


@pytest.fixture(scope="session")
def prover():
    with Solvers(1) as one:
        return folder.prover(one)

import pytest

from tests.books.postgres import MISSING, PROGRAMS, Postgres


@pytest.fixture(scope="session")
def postgres():
    if not PROGRAMS:
        pytest.skip(MISSING)
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.services)])
def url(request, tmp_path):
    """Of empty books."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/books.db"
    return request.getfixturevalue("postgres").new_url()

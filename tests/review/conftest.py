import pytest

from tests.review.support import Repository


@pytest.fixture(scope="session")
def shared_repository(tmp_path_factory):
    return Repository(tmp_path_factory.mktemp("repository"))


@pytest.fixture
def repository(shared_repository):
    shared_repository.reset()
    return shared_repository

import pytest


@pytest.fixture
def main(tmp_path):
    return tmp_path / "session.jsonl"

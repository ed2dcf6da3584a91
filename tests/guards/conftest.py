import os

import pytest

# Nothing may try the network. The libraries read these once, so they are set before any loads.
os.environ.update(OPENAI_AGENTS_DISABLE_TRACING="1", LANGSMITH_TRACING_V2="false")


@pytest.fixture(scope="session")
def served():
    from tests.guards.standin import Provider

    provider = Provider().start()
    yield provider
    provider.stop()


@pytest.fixture
def provider(served, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    served.reset()
    return served

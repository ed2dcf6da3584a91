"""The pytest plugin. Every pytest run loads it, so only a marked test imports the harness."""

from collections.abc import Callable

import pytest

_MARK = "budgetproof"


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        f"{_MARK}(adapter, *, command, fixtures, waive, timeout):"
        " run a test that takes `conform` once for each fixture",
    )


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if mark := metafunc.definition.get_closest_marker(_MARK):
        from budgetproof.conformance.testing import Suite

        suite = Suite.of(mark)
        cases = [pytest.param((suite, fixture), id=name) for name, fixture in suite.cases]
        metafunc.parametrize("conform", cases, indirect=True)


@pytest.fixture
def conform(request: pytest.FixtureRequest) -> Callable[[], None]:
    """A function that plays one fixture on the adapter of the test's `budgetproof` mark."""
    if not hasattr(request, "param"):
        pytest.fail(f"conform needs @pytest.mark.{_MARK}(ADAPTER) on its test", pytrace=False)
    suite, fixture = request.param
    return lambda: suite.check(fixture, request.config.add_cleanup)

"""The tests that a `budgetproof` mark stands for."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import pytest

from budgetproof.conformance.findings import Finding, judge
from budgetproof.conformance.process import TIMEOUT, Process, command_line
from budgetproof.conformance.protocol import Abilities
from budgetproof.conformance.report import NOT_VACUOUS, VACUOUS, row_of, vacuous
from budgetproof.conformance.suite import connect, fixtures_in, matching
from budgetproof.fixtures import Fixture
from budgetproof.vocabulary import InputError


class Suite:
    """One adapter, started by the first test that needs it."""

    def __init__(
        self,
        adapter: str | None = None,
        *,
        command: str | None = None,
        fixtures: Sequence[Path | str] | Path | str = (),
        waive: Mapping[str, str] | None = None,
        timeout: float = TIMEOUT,
    ) -> None:
        if not all(isinstance(each, str | None) for each in (adapter, command)):
            raise InputError('name the adapter in text, such as "module:Class"')
        if not isinstance(waive, Mapping | None):
            raise InputError("waive maps each pattern of ids to the reason for accepting it")
        command_line(adapter, command)
        self._settings = adapter, command, timeout
        self._fixtures = fixtures_in([fixtures] if isinstance(fixtures, Path | str) else fixtures)
        self._waivers = {
            name: reason
            for pattern, reason in (waive or {}).items()
            for name in matching(pattern, self._fixtures)
        }
        self._connection: tuple[Process, Abilities] | InputError | None = None
        self.cases = [*((each.id, each) for each in self._fixtures), (NOT_VACUOUS, None)]

    @staticmethod
    def of(mark: pytest.Mark) -> "Suite":
        try:
            return Suite(*mark.args, **mark.kwargs)
        except (InputError, TypeError) as error:
            message = f"the budgetproof mark: {error}"
        pytest.fail(message, pytrace=False)

    def check(self, fixture: Fixture | None, at_exit: Callable[[Callable[[], None]], None]) -> None:
        """Pass, fail or skip a fixture's test. With none, see that the run shows something."""
        try:
            self._connect(at_exit)
            if fixture:
                message = self._failure(fixture)
            else:
                message = VACUOUS if vacuous(map(self._judge, self._fixtures)) else None
        except InputError as error:
            message = str(error)
        if message:
            pytest.fail(message, pytrace=False)

    def _connect(self, at_exit: Callable[[Callable[[], None]], None]) -> None:
        if self._connection is None:
            at_exit((stack := ExitStack()).close)
            try:
                path = () if self._settings[1] else sys.path
                self._connection = stack.enter_context(connect(*self._settings, path))
            except InputError as error:
                self._connection = error

    def _judge(self, fixture: Fixture) -> Finding:
        if not isinstance(self._connection, tuple):
            raise InputError(str(self._connection))
        return judge(*self._connection, fixture)

    def _failure(self, fixture: Fixture) -> str | None:
        finding = self._judge(fixture)
        if finding.outcome == "unsupported":
            pytest.skip(f"unsupported: {finding.reason}")
        if not finding.failed:
            return None
        row = row_of(finding, waived=False)
        if fixture.id in self._waivers:
            pytest.xfail(f"{self._waivers[fixture.id]} ({row.word}: {row.summary})")
        return f"{row.word}: {row.summary}\n{row.detail}"

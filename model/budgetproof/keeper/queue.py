"""Waiting in turn until a refused request is accepted, and seeing that it never will be.

Requests that wait for the same thing stand in one *line*. After a change only the first of each
line tries again, so a wait costs the same however many others there are.
"""

import asyncio
import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable, Iterable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from math import inf
from typing import Any, NamedTuple

from budgetproof.keeper.errors import WaitTimeoutError
from budgetproof.reference.errors import BudgetError
from budgetproof.vocabulary import InputError


def check_timeout(timeout: object) -> None:
    if timeout is not None and not (isinstance(timeout, int | float) and timeout >= 0):
        raise InputError(f"timeout must be None or a number of seconds, not {timeout!r}")


class Line(NamedTuple):
    name: Hashable
    for_calls: bool = False
    """It waits only for calls in flight. Those end by themselves, so it is never deadlocked."""
    alike: bool = False
    """If its first request is refused, so is every other."""


class Blocked(NamedTuple):
    refusal: BudgetError
    line: Line | None = None
    """Where to wait, or `None` if waiting cannot help."""


class Request:
    """What a waiter asks for. Its methods are called under the queue's lock."""

    group: Hashable = None
    """Requests of different groups cannot deadlock each other."""
    agent: str = ""
    """The agent that can do nothing else meanwhile."""

    def attempt(self) -> Blocked | None:
        """Do it, or say why not."""
        raise NotImplementedError

    def lines(self) -> Iterable[Line]:
        """The lines that it must not jump."""
        return ()

    def deadlocked(self, idle: Counter[str]) -> bool:
        """Whether nothing can change any more, given that these agents wait for each other."""
        raise NotImplementedError


@dataclass(slots=True)
class _Group:
    """The waiters that could be in a deadlock."""

    idle: Counter[str] = field(default_factory=Counter)
    lines: Counter[Line] = field(default_factory=Counter)
    awake: set["Waiter"] = field(default_factory=set)


class Queue:
    def __init__(self, lock: AbstractContextManager[Any]) -> None:
        self.lock = lock
        self.poll = inf
        """How often the first of a line tries again, if changes can happen unannounced."""
        self.changes = 0
        self.lines: dict[Line, OrderedDict[Waiter, None]] = {}
        self.groups: dict[Hashable, _Group] = {}

    def changed(self) -> None:
        self.changes += 1
        for line in self.lines.values():
            for first in line:
                first.wake()
                break

    def firsts(self) -> list[Request]:
        return [next(iter(line))._request for line in self.lines.values() if line]

    def wait(self, request: Request, timeout: float | None) -> None:
        """Block until it is accepted. Raises its refusal if waiting cannot help, or time is up."""
        waiter = Waiter(self, request, timeout)
        try:
            while not waiter.granted():
                waiter.sleep()
        finally:
            waiter.leave()

    async def wait_async(self, request: Request, timeout: float | None) -> None:
        """The request is made by this task, so a cancelled wait has been granted nothing."""
        waiter = Waiter(self, request, timeout)
        try:
            while not waiter.granted():
                await waiter.sleep_async()
        finally:
            waiter.leave()


class Waiter:
    __slots__ = (
        "_alarm",
        "_deadline",
        "_line",
        "_queue",
        "_request",
        "_timeout",
        "_tried",
        "_woken",
    )

    def __init__(self, queue: Queue, request: Request, timeout: float | None) -> None:
        self._queue, self._request, self._timeout = queue, request, timeout
        self._deadline = inf if timeout is None else time.monotonic() + timeout
        self._line: Line | None = None
        self._tried = -1
        self._woken = False
        self._alarm: Callable[[], object] | None = None

    def granted(self) -> bool:
        queue, request = self._queue, self._request
        with queue.lock:
            if queue.lines and self._line is None and self._timeout != 0 and self._falls_in():
                return False
            if (blocked := request.attempt()) is None:
                self.leave()
                return True
            refusal, line = blocked
            if self._timeout == 0:
                raise refusal
            if line is None:
                refusal.add_note("Waiting cannot help: it is refused even if all others end.")
                raise refusal
            if line != self._line:
                self.leave()
                self._join(line)
            self._tried, self._woken = queue.changes, False
            if not line.for_calls and self._in_deadlock():
                refusal.add_note("Waiting cannot help: those who hold what it needs wait as well.")
                raise refusal
            if time.monotonic() >= self._deadline:
                raise self._timed_out(refusal) from refusal
            return False

    def _falls_in(self) -> bool:
        """Join, without a try, a line of those who came earlier for the same thing."""
        queue, request = self._queue, self._request
        if (line := next((x for x in request.lines() if queue.lines.get(x)), None)) is None:
            return False
        self._join(line)
        if not line.for_calls and queue.groups[request.group].idle[request.agent] == 1:
            next(iter(queue.lines[line])).wake()  # This may complete a deadlock.
        return True

    def _in_deadlock(self) -> bool:
        """Before anyone is refused, each who might fit where the first did not has a try."""
        queue, group = self._queue, self._queue.groups[self._request.group]
        group.awake.discard(self)
        if group.awake or not self._request.deadlocked(group.idle):
            return False
        for line in group.lines:
            for waiter in () if line.alike else queue.lines[line]:
                if waiter._tried != queue.changes:
                    waiter.wake()
        return not group.awake

    def _join(self, line: Line) -> None:
        queue, request = self._queue, self._request
        self._line = line
        queue.lines.setdefault(line, OrderedDict())[self] = None
        if not line.for_calls:
            group = queue.groups.get(request.group) or _Group()
            queue.groups[request.group] = group
            group.idle[request.agent] += 1
            group.lines[line] += 1

    def leave(self) -> None:
        if (line := self._line) is None:
            return
        queue, request = self._queue, self._request
        with queue.lock:
            self._line, waiters = None, queue.lines.get(line, OrderedDict())
            waiters.pop(self, None)
            if not waiters:
                queue.lines.pop(line, None)
            heirs = [line]
            if not line.for_calls and (group := queue.groups.get(request.group)):
                group.awake.discard(self)
                _count_down(group.idle, request.agent)
                _count_down(group.lines, line)
                heirs = list(group.lines)  # They may have left it to this one to see a deadlock.
                if not group.lines:
                    del queue.groups[request.group]
            for each in heirs:
                for first in queue.lines.get(each, ()):
                    first.wake()
                    break

    def wake(self) -> None:
        if self._woken or self._line is None:
            return
        self._woken = True
        if not self._line.for_calls and (group := self._queue.groups.get(self._request.group)):
            group.awake.add(self)
        if self._alarm:
            self._alarm()

    def _set_alarm(self, alarm: Callable[[], object]) -> float:
        """Gives how long to sleep."""
        with self._queue.lock:
            self._alarm = alarm
            if self._woken or self._line is None:
                return 0
            first = next(iter(self._queue.lines[self._line])) is self
        left = max(self._deadline - time.monotonic(), 0)
        return min(left, self._queue.poll if first else inf, threading.TIMEOUT_MAX)

    def sleep(self) -> None:
        woken = threading.Event()
        woken.wait(self._set_alarm(woken.set))

    async def sleep_async(self) -> None:
        loop = asyncio.get_running_loop()
        woken, thread = loop.create_future(), threading.get_ident()

        def ring() -> None:
            with suppress(RuntimeError):  # The waiter's loop has been closed.
                if threading.get_ident() == thread:
                    _resolve(woken)
                else:
                    loop.call_soon_threadsafe(_resolve, woken)

        timer = loop.call_later(self._set_alarm(ring), _resolve, woken)
        try:
            await woken
        finally:
            timer.cancel()

    def _timed_out(self, refusal: BudgetError) -> WaitTimeoutError:
        error = WaitTimeoutError(
            f"after {self._timeout:g} s, {refusal.args[0]}", refusal.rule, refusal.agent
        )
        vars(error).update(vars(refusal))
        return error


def _resolve(future: "asyncio.Future[None]") -> None:
    if not future.done():
        future.set_result(None)


def _count_down(counts: Counter[Any], key: Hashable) -> None:
    counts[key] -= 1
    if counts[key] <= 0:
        del counts[key]

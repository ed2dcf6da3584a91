"""Waiting until a refused request is accepted, and seeing that it never will be.

A request is tried again after each accepted event. To see whether there is any point, it is also
tried in the *best case*: a copy of the books in which every other agent has ended with an empty
result, and every call in flight has cost nothing. The waiting agent's ancestors stay, since they
cannot end before it.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from math import inf
from typing import Any, TypeVar

from budgetproof.keeper.core import Core, WaitTimeoutError
from budgetproof.reference.account import WAITING, Account
from budgetproof.reference.books import count
from budgetproof.reference.errors import BudgetError, SlotsFullError
from budgetproof.vocabulary import InputError

K = TypeVar("K", bound=Core)


def wait(keeper: K, request: Callable[[K], object], timeout: float | None) -> None:
    """Block until `request(keeper)` raises no `BudgetError`. It must touch only its argument."""
    woken = threading.Event()
    with Waiter(keeper, request, timeout, woken.set) as waiter:
        while not waiter.granted():
            woken.wait(waiter.seconds_left)
            woken.clear()


async def wait_async(keeper: K, request: Callable[[K], object], timeout: float | None) -> None:
    """As `wait`. The request is made by this task, so a cancelled wait has been granted nothing."""
    woken, loop = asyncio.Event(), asyncio.get_running_loop()

    def wake() -> None:
        with suppress(RuntimeError):  # The waiter's loop has been closed.
            loop.call_soon_threadsafe(woken.set)

    with Waiter(keeper, request, timeout, wake) as waiter:
        while not waiter.granted():
            with suppress(TimeoutError):
                async with asyncio.timeout(waiter.seconds_left):
                    await woken.wait()
            woken.clear()


def check_timeout(timeout: object) -> None:
    if timeout is not None and not (isinstance(timeout, int | float) and timeout >= 0):
        raise InputError(f"timeout must be None or a number of seconds, not {timeout!r}")


class Waiter:
    """One request, in its keeper's queue from its first refusal to the end of the `with` block."""

    def __init__(
        self,
        keeper: Core,
        request: Callable[[Any], object],
        timeout: float | None,
        wake: Callable[[], None],
    ) -> None:
        check_timeout(timeout)
        self._keeper, self._request, self._timeout, self._wake = keeper, request, timeout, wake
        self._deadline = inf if timeout is None else time.monotonic() + timeout
        self._asleep = False

    def __enter__(self) -> "Waiter":
        return self

    def __exit__(self, *exception: object) -> None:
        with self._keeper._lock:
            if self._leave():  # It gave up. The others may have been counting on it.
                self._keeper._wake()

    @property
    def seconds_left(self) -> float:
        return min(max(self._deadline - time.monotonic(), 0), threading.TIMEOUT_MAX)

    def wake(self) -> None:
        if self._asleep:
            self._asleep = False
            self._wake()

    def granted(self) -> bool:
        """Try the request. Raises its refusal if waiting cannot help, or if the time is up."""
        with self._keeper._lock:
            self._asleep = False
            try:
                self._request(self._keeper)
            except BudgetError as refusal:
                if self._timeout == 0:
                    raise
                self._account = self._keeper._account(refusal.agent)
                self._queue_unless_hopeless(refusal)
                if not self.seconds_left:
                    raise self._timed_out(refusal) from refusal
                self._asleep = True
                return False
            self._leave()
            return True

    def _leave(self) -> bool:
        queued = self in self._keeper._waiters
        self._keeper._waiters.pop(self, None)
        return queued

    def _queue_unless_hopeless(self, refusal: BudgetError) -> None:
        waiters = self._keeper._waiters
        # A long queue for slots is common, and its best case is the same at every try.
        known = isinstance(refusal, SlotsFullError) and self in waiters
        waiters[self] = None
        if not known and (lasting := self._refusal_in(best_case(self._keeper, [self._account]))):
            lasting.add_note("Waiting cannot help: it is refused even if every other agent ends.")
            raise lasting from None
        if all(each._asleep for each in waiters if each is not self):
            accounts = [each._account for each in waiters]
            books = best_case(self._keeper, accounts)
            if _nobody_else(accounts) or all(each._refusal_in(books) for each in waiters):
                refusal.add_note("Waiting cannot help: those who hold what it needs wait as well.")
                raise refusal

    def _refusal_in(self, books: Core) -> BudgetError | None:
        try:
            with suppress(InputError):  # Its own next try will say so.
                self._request(books)
        except BudgetError as refusal:
            return refusal
        return None

    def _timed_out(self, refusal: BudgetError) -> WaitTimeoutError:
        error = WaitTimeoutError(
            f"after {self._timeout:g} s, {refusal.args[0]}", refusal.rule, refusal.agent
        )
        vars(error).update(vars(refusal))
        return error


def _nobody_else(waiting: list[Account]) -> bool:
    """Whether no agent is left to end, no call to settle and no input to start.

    This does not rest on `best_case`, which is too hopeful under rules that leak reservations.
    """
    lines = {above for account in waiting for above in account.line()}
    *_, root = waiting[0].line()
    return sum(each.live for each in lines) == root.live + root.live_below and not any(
        each.flying or (each.phase == WAITING and each.agent.after) for each in lines
    )


def best_case(keeper: K, waiting: Iterable[Account]) -> K:
    """A keeper of only these agents and their ancestors, with all that the tree has used up."""
    real, twin = keeper._machine, type(keeper)(keeper.rules)
    books = twin._machine
    books.items, books.charged = real.items, real.charged.copy()
    kept = {above: None for account in waiting for above in reversed([*account.line()])}
    for account in kept:
        books.declare(account.agent)
        copy = books.accounts[account.name]
        if account.phase != WAITING:
            copy.enter(account.phase)
        debits = account.debits - account.room
        copy.post(debits, account.results, account.grant, account.reserve, account.slot)
        copy.tally(settled=account.settled, burned=account.burned)
        copy.joined, copy.history, copy.cached = account.joined, account.history, account.cached
        copy.holds, copy.handles = account.holds.copy(), account.handles.copy()
    for account in kept:
        copy, agent = books.accounts[account.name], account.agent
        copy.burned_subtree = account.burned_subtree
        if real.rules.refund_unspent_only:
            copy.settled_subtree = account.settled_subtree
        if agent.task is not None and (task := (agent.parent, agent.task)) in real.spawned_tasks:
            books.spawned_tasks[task] = real.spawned_tasks[task]
        if account.parent and account.phase == WAITING:
            for role in agent.after:
                siblings = real.children(account.parent)
                open_ = sum(each.role == role and not each.ended for each in siblings)
                if real.unfinished_roles.get((agent.parent, role), 0) > open_:
                    count(books.unfinished_roles, account, role)  # One of them was given up.
    return twin

"""Waiting for one of the keeper's own events.

To see whether there is any point, a request is also tried in the *best case*: a copy of the books
in which every other agent has ended with an empty result, and every call in flight has cost
nothing. The waiting agent's ancestors stay, since they cannot end before it.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

from budgetproof.keeper.core import Core
from budgetproof.keeper.queue import Blocked, Line, Request, check_timeout
from budgetproof.reference.account import WAITING, Account
from budgetproof.reference.books import count
from budgetproof.reference.errors import BudgetError, SlotsFullError
from budgetproof.vocabulary import InputError

K = TypeVar("K", bound=Core)


def wait(keeper: K, event: Callable[[K], object], timeout: float | None) -> None:
    """Block until `event(keeper)` raises no `BudgetError`. It must touch only its argument."""
    check_timeout(timeout)
    keeper._waiting().wait(_EventRequest(keeper, event, timeout), timeout)


async def wait_async(keeper: K, event: Callable[[K], object], timeout: float | None) -> None:
    check_timeout(timeout)
    await keeper._waiting().wait_async(_EventRequest(keeper, event, timeout), timeout)


class _EventRequest(Request):
    """Siblings that wait for a slot share a line. Any other request has one of its own."""

    def __init__(self, keeper: Core, event: Callable[[Any], object], timeout: float | None) -> None:
        self._keeper, self._event, self._waits = keeper, event, timeout != 0
        self._line: Line | None = None

    def attempt(self) -> Blocked | None:
        try:
            self._event(self._keeper)
        except BudgetError as refusal:
            return self._blocked(refusal) if self._waits else Blocked(refusal)
        return None

    def _blocked(self, refusal: BudgetError) -> Blocked:
        self.agent, self._account = refusal.agent, self._keeper._account(refusal.agent)
        slots = isinstance(refusal, SlotsFullError)
        line = Line(("slots", self._account.agent.parent) if slots else self, alike=True)
        known = slots and line == self._line  # Its best case is the same at every try.
        if not known and (lasting := self._refusal_in(best_case(self._keeper, [self._account]))):
            return Blocked(lasting)
        self._line = line
        return Blocked(refusal, line)

    def deadlocked(self, idle: Counter[str]) -> bool:
        firsts = self._keeper._waiting().firsts()
        requests = [each for each in firsts if isinstance(each, _EventRequest)]
        accounts = [each._account for each in requests]
        books = best_case(self._keeper, accounts)
        return _nobody_else(accounts) or all(each._refusal_in(books) for each in requests)

    def _refusal_in(self, books: Core) -> BudgetError | None:
        try:
            with suppress(InputError):  # Its own next try will say so.
                self._event(books)
        except BudgetError as refusal:
            return refusal
        return None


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
        copy.calls, copy.stranded_below = account.calls, account.stranded_below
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

"""Blocks that start an agent or a call, and end it however the block ends."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Self

from budgetproof.keeper.errors import TornBooksError
from budgetproof.keeper.events import Events
from budgetproof.keeper.queue import check_timeout
from budgetproof.keeper.waiting import wait, wait_async
from budgetproof.reference.account import FAILED, HELD, RUNNING, WAITING, Account
from budgetproof.reference.errors import BudgetError, ImpossibleEventError
from budgetproof.reference.figures import not_whole, whole
from budgetproof.reference.spend import price
from budgetproof.vocabulary import Agent, InputError


class Scope:
    """For `with` and `async with`. Only entering can wait, so a cancellation cannot cut an exit."""

    def __init__(self, keeper: Events, timeout: float | None) -> None:
        check_timeout(timeout)
        self._keeper, self._timeout = keeper, timeout

    def _request(self, keeper: Events) -> None:
        """Ask for the start. `keeper` may be the best case of `waiting`, and not the real one."""
        raise NotImplementedError

    def _starting(self) -> AbstractContextManager[None]:
        """Surrounds the wait for the start, which a refusal or a cancellation may end."""
        return nullcontext()

    def _end(self, error: BaseException | None) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        with self._starting():
            wait(self._keeper, self._request, self._timeout)
        return self

    async def __aenter__(self) -> Self:
        with self._starting():
            await wait_async(self._keeper, self._request, self._timeout)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        # If `error` tore the books, it is the better one to raise.
        with self._keeper._lock, suppress(*[TornBooksError] if error else []):
            self._keeper._books()
            self._end(error)

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.__exit__(kind, error, traceback)


class Running(Scope):
    """An agent, from its spawn to its end."""

    def __init__(self, keeper: Events, agent: Agent | str, timeout: float | None) -> None:
        super().__init__(keeper, timeout)
        self._agent = agent
        self._account: Account | None = None

    @property
    def name(self) -> str:
        return self._agent if isinstance(self._agent, str) else self._agent.name

    def _request(self, keeper: Events) -> None:
        try:
            keeper.spawn(self._agent)
        except BudgetError:
            self._account = self._keeper._account(self.name)
            raise
        self._account = self._keeper._account(self.name)

    @contextmanager
    def _starting(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            with self._keeper._lock, suppress(TornBooksError, ImpossibleEventError):
                if self._account and self._account.phase == WAITING:
                    self._keeper.drop(self.name)
            raise

    def _end(self, error: BaseException | None) -> None:
        keeper, account = self._keeper, self._account
        assert account
        if not account.live:
            return
        name = account.name
        if error and not isinstance(error, Exception):
            keeper.cancel_subtree(name)
            return
        self._end_dependants(account)
        if account.phase == RUNNING and error:
            keeper.fail(name, f"{type(error).__name__}: {error}")
        if account.phase in (FAILED, HELD):
            keeper.drop(name)
        elif account.parent and not account.parent.live:
            keeper.cancel(name)
        else:
            keeper.deliver(name, 0)

    def _end_dependants(self, account: Account) -> None:
        """End its call in flight, and the children that it would have to wait for."""
        keeper = self._keeper
        if account.flying:
            keeper.abort(account.name, account.maximum)
        if account.live_children or account.awaited_children:
            for child in keeper._machine.children(account):
                if child.live:
                    keeper.cancel_subtree(child.name)
                elif child.phase == WAITING and not child.agent.optional:
                    keeper.drop(child.name)


class Calling(Scope):
    """A model call, from its reservation to its bill."""

    def __init__(self, keeper: Events, agent: str, tokens: int, timeout: float | None) -> None:
        super().__init__(keeper, timeout)
        self._name, self._tokens = agent, tokens
        self._bill: tuple[int, int | None] | None = None
        self._cut_off = False

    def bill(self, tokens: int, *, cost: int | None = None, cut_off: bool = False) -> None:
        """Say what the call used. It is booked when the block ends, and the last word counts.

        `tokens` is the bill, or, if the agent loops, what the call generated. `cost`, if given,
        is the bill in either case. `cut_off` says that the model stopped at its limit on output.
        """
        for name, value in (("tokens", tokens), ("cost", 0 if cost is None else cost)):
            if not whole(value):
                raise InputError(not_whole(name, value))
        self._bill, self._cut_off = (tokens, cost), cut_off

    def _request(self, keeper: Events) -> None:
        self._account = self._keeper._account(self._name)
        start = keeper.call if self._account.agent.loops else keeper.begin
        start(self._name, self._tokens)

    def _end(self, error: BaseException | None) -> None:
        keeper, account, name = self._keeper, self._account, self._name
        if not account.flying:  # Its agent was cancelled meanwhile, or the block ended it by hand.
            return
        if self._bill is None:
            if error or not account.agent.loops:
                (keeper.abort if error else keeper.settle)(name, account.maximum)
            else:
                keeper.answer(name, account.room, cost=account.maximum)
            return
        tokens, cost = self._bill
        if not account.agent.loops:
            bill = tokens if cost is None else cost
            if self._cut_off:  # Only an `answer` can say so. This one adds nothing to its context.
                keeper.answer(name, 0, cost=bill, cut_off=True)
            else:
                (keeper.abort if error else keeper.settle)(name, bill)
            return
        if cost is None and tokens > account.room:
            cost = price(account.agent, account.sent, account.cached, tokens)
        keeper.answer(name, min(tokens, account.room), cost=cost, cut_off=self._cut_off)

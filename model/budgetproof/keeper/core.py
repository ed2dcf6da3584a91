"""What every method of a keeper goes through: the lock, the check for torn books, the waiters."""

from collections.abc import Callable
from threading import RLock
from typing import TYPE_CHECKING, TypeVar

from budgetproof.keeper.errors import TornBooksError
from budgetproof.reference.account import Account
from budgetproof.reference.machine import Machine, impossible
from budgetproof.vocabulary import ALL, Event, InputError, Rules

if TYPE_CHECKING:
    from budgetproof.keeper.queue import Queue

T = TypeVar("T")


class Core:
    """A machine that threads can share.

    A signal handler can raise between any two lines. `_writing` is therefore set before the books
    change and cleared after: whoever takes the lock and finds it set has found half an event.
    """

    def __init__(self, rules: Rules = ALL) -> None:
        if not isinstance(rules, Rules):
            raise InputError(f"expected Rules, such as ALL.but(breaker=False), not {rules!r}")
        self._machine = Machine(rules)
        self._lock = RLock()
        self._writing = False
        self._queue: Queue | None = None

    @property
    def rules(self) -> Rules:
        return self._machine.rules

    def _books(self) -> Machine:
        """The machine, for a caller that holds the lock."""
        if self._writing:
            raise TornBooksError(
                "an event was interrupted while it wrote the books, so they cannot be trusted; "
                "load a saved keeper, or start a new one"
            )
        return self._machine

    def _find(self, agent: object) -> Account | None:
        return self._books().accounts.get(agent) if isinstance(agent, str) else None

    def _account(self, agent: str) -> Account:
        if account := self._find(agent):
            return account
        raise InputError(f"no agent is called {agent!r}")

    def _submit(self, event: Event) -> None:
        with self._lock:
            machine = self._books() if self._writing else self._machine  # A call is slow.
            if reason := machine.obstacle(event):
                raise impossible(event, reason)
            refusal = None
            try:
                self._writing = True
                refusal = machine.decide(event)
                self._writing = False
            finally:
                if self._queue and not refusal:
                    self._queue.changed()
            if refusal:
                raise refusal.worded(machine.accounts[event.agent].name)

    def _write(self, change: Callable[[Machine, T], None], subject: T) -> None:
        """Make a change that is no event. It must check its subject before it writes."""
        with self._lock:
            machine = self._books()
            self._writing = True
            try:
                change(machine, subject)
            except InputError:
                self._writing = False
                raise
            self._writing = False

    def _waiting(self) -> "Queue":
        """Made on first use, since most commands need no asyncio."""
        from budgetproof.keeper.queue import Queue

        with self._lock:
            self._queue = self._queue or Queue(self._lock)
            return self._queue

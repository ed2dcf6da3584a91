"""The books of guarded runs: a list of entries, and the state that the keeper makes of them.

`Books` is in memory. `sql.SharedBooks` puts the turns of many processes in one order.
"""

import os
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any, Protocol, TypeVar
from weakref import ref

from budgetproof.books.entries import End, Entry, Keep
from budgetproof.books.seats import Statement
from budgetproof.books.state import State
from budgetproof.keeper.queue import Queue
from budgetproof.reference.machine import Machine

T = TypeVar("T")

IDLE_DAYS = 30
"""A named run ends when it has made no call for so long."""
_IDLE_HOUR = 3_600
"""After so many seconds without a call, nothing stays kept back for a named run's agents."""


class BooksError(RuntimeError):
    """Shared books cannot be reached. No call is sent until they can."""


class Watcher(Protocol):
    statement: Statement | None


class Books:
    """A signal handler, such as that of Ctrl-C, can raise between any two lines.

    If it does while an entry is applied, the next turn goes back to a snapshot and applies the
    entries since.
    """

    shared = False

    def __init__(self) -> None:
        self.watchers: dict[str, ref[Watcher]] = {}
        """Each is given its agent's statement when that ends, since the books then forget it.

        A `WeakValueDictionary` would run code in the garbage collector, which swallows a Ctrl-C.
        """
        self.state = State(self._tell_watcher)
        self.lock = self.state.keeper._lock
        self.queue = Queue(self.lock)
        self.holder = ""
        self.process = os.getpid()
        self._next_sweep = 0.0
        self._numbers = count(1)
        self._unwritten: deque[Entry] = deque()
        self._torn = self._in_turn = False
        self._kept: tuple[tuple[Machine, dict[str, Any]], list[tuple[Entry, float]]]
        self._kept = _copy(self.state.machine, vars(self.state)), []
        """A snapshot, and the entries since."""

    def new_id(self) -> str:
        """A name that no other process makes."""
        return f"{self.holder}{next(self._numbers)}"

    def turn(self, decide: Callable[[State], T]) -> T:
        """Call a function that reads the state and may write. Nobody else does meanwhile."""
        with self.lock:
            try:
                self._in_turn = True
                self._begin()
                told = len(self._unwritten)
                for place in range(told):
                    self.write(self._unwritten[place])
                self._end_idle_runs()
                decision = decide(self.state)
                self._commit()
                for _ in range(told):
                    self._unwritten.popleft()
            finally:
                self._in_turn = False
                self._release()
        if self._unwritten:
            self.flush()
        return decision

    def write(self, entry: Entry) -> None:
        """Within a turn."""
        self._torn = True
        self.state.apply(entry, now := time.time(), self.holder)
        self._record(entry, now)
        self._torn = False
        self.queue.changed()

    def tell(self, entry: Entry) -> None:
        """Write an entry that needs no decision: now if that is possible, and otherwise later."""
        self._unwritten.append(entry)
        self.flush()

    def flush(self) -> None:
        with self.lock:
            if self._in_turn:  # The garbage collector has closed a stream in the middle of a turn.
                return
            with suppress(BooksError):
                self.turn(lambda state: None)

    def _end_idle_runs(self) -> None:
        if (now := time.time()) < self._next_sweep:
            return
        self._next_sweep = now + _IDLE_HOUR
        for name, seat in list(self.state.seats.items()):
            if seat.lasting and seat.run == name and seat.seen < now - IDLE_DAYS * 86_400:
                self.write(End(agent=name))
        for name, seat in self.state.seats.items():
            idle = seat.lasting and self.state.seats[seat.run].seen < now - _IDLE_HOUR
            if idle and self.state.machine.accounts[name].kept_back:
                self.write(Keep(agent=name, cost=0))

    def _begin(self) -> None:
        snapshot, entries = self._kept
        if self._torn:
            self.state.restore(*_copy(*snapshot))
            for entry, at in entries:
                self.state.apply(entry, at, self.holder)
            self._torn = False
            self.queue.changed()
        elif len(entries) > 1_000 + 4 * len(self.state.seats):
            self._kept = _copy(self.state.machine, vars(self.state)), []

    def _record(self, entry: Entry, at: float) -> None:
        self._kept[1].append((entry, at))

    def _commit(self) -> None:
        """Make the turn's entries last."""

    def _release(self) -> None:
        """End a turn, whether or not it was committed."""

    def _tell_watcher(self, agent: str, statement: Callable[[], Statement]) -> None:
        if (known := self.watchers.get(agent)) and (watcher := known()):
            watcher.statement = statement()
        self.watchers.pop(agent, None)


def _copy(machine: Machine, rest: dict[str, Any]) -> tuple[Machine, dict[str, Any]]:
    return machine.copy(), {
        "limits": rest["limits"],
        "seats": {name: seat.copy() for name, seat in rest["seats"].items()},
        "periods": rest["periods"].copy(),
        "holders": rest["holders"].copy(),
    }

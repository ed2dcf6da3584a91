"""What the books know of a live agent besides the keeper's figures, and what it leaves behind."""

from copy import copy
from typing import Literal, NamedTuple

from msgspec import Struct

from budgetproof.books.entries import Open


class Flight(Struct):
    """A call in flight."""

    entry: Open
    holder: str
    kept_back: int = 0
    """What had been kept back for it. That is kept again if it was not the agent's next call."""


class Seat(Struct, omit_defaults=True, kw_only=True):
    kind: str
    run: str
    """The name of its run's root."""
    holder: str = ""
    """The process whose death ends it, if any."""
    lasting: bool = False
    seen: float = 0
    """Of a root: when its run last made a call."""

    flights: dict[str, Flight] = {}
    reserved: int = 0
    """The sum of their maximums."""
    owed: int = 0
    cut_off: bool = False
    """These two are told to the keeper at the latest when the last of those calls has ended."""

    calls: int = 0
    summaries: int = 0
    summarised: bool = False
    """Whether its last call was known to be a summary."""
    started: dict[str, int] = {}
    failed: dict[str, int] = {}
    this_turn: dict[str, int] = {}
    """These three count children by their kind."""

    # What its next call will be like.
    last: Open | None = None
    last_input: int = 0
    last_output: int = 0
    incoming: int = 0
    """What its children have added to its history since its last call."""
    results: int = 0
    """The part of that which is their results."""

    # What its turns have come to, as far as their replies have shown.
    generated: int = 0
    fetched: int = 0

    # What its handoff will say. The first four cover its subtree.
    tokens: int = 0
    dollars: int = 0
    overrun: int = 0
    passed: dict[str, str] = {}
    unpaid: bool = False
    overflowed: bool = False

    def copy(self) -> "Seat":
        twin = copy(self)
        twin.flights, twin.passed = self.flights.copy(), self.passed.copy()
        twin.started, twin.failed = self.started.copy(), self.failed.copy()
        twin.this_turn = self.this_turn.copy()
        return twin


class Statement(NamedTuple):
    """How an agent's subtree stands, or how it ended."""

    status: Literal["ok", "degraded", "failed"]
    unresolved: tuple[str, ...]
    tokens: int
    dollars: int
    overrun: int

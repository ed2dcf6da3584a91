"""What can happen in a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

from budgetproof.vocabulary.rules import Rules
from budgetproof.vocabulary.tree import Tree


@dataclass(frozen=True, slots=True)
class EventKind:
    """All that the rest of the product must know of an event, besides what it does."""

    phrase: str
    """What a story says after the agent's name. A name in braces is a field or a figure."""
    fields: tuple[str, ...] = ()
    """The fields of `Event` that it uses besides `agent`."""
    traits: tuple[str, ...] = ()
    """What a tree must have for it to happen. Only searches read this; proofs cover every event."""
    priced: bool = False
    """Whether it may name a `cost`."""


_TOKENS, _ITEM = ("tokens",), ("item",)

EVENT_KINDS: Mapping[str, EventKind] = {
    "spawn": EventKind("starts", priced=True),
    "work": EventKind("works, and adds {tokens}", _TOKENS, ("work",)),
    "hydrate": EventKind("reads {item} ({size})", _ITEM, ("items",)),
    "take-handle": EventKind("takes a handle to {item} ({handle})", _ITEM, ("items", "handles")),
    "resolve": EventKind("resolves {item} ({size})", _ITEM, ("items", "handles")),
    "evict": EventKind("evicts {item} ({size})", _ITEM, ("items",)),
    "turn": EventKind("ends a turn"),
    "join": EventKind("joins, and needs {synthesis}"),
    "return": EventKind("returns {tokens}", ("tokens", "unresolved")),
    "truncate": EventKind("is truncated to {slice}", (), ("over-returns",)),
    "redispatch": EventKind("is re-dispatched", (), ("over-returns",)),
    "drop": EventKind("is dropped"),
    "fail": EventKind("fails", (), ("failure",)),
    "retry": EventKind("is retried", (), ("failure",)),
    "grade": EventKind("grades {subject}", ("subject", "unresolved"), ("grading",)),
    "begin": EventKind("begins a call of up to {tokens}", _TOKENS, ("calls",)),
    "settle": EventKind("is billed {tokens} for its call", _TOKENS, ("calls",)),
    "abort": EventKind(
        "aborts its call, and is billed {tokens}", _TOKENS, ("calls", "cancellation")
    ),
    "cancel": EventKind("is cancelled", (), ("cancellation",)),
    "call": EventKind("calls, with room for {tokens}", _TOKENS, ("loops", "calls"), priced=True),
    "compact": EventKind("compacts, and keeps {tokens}", _TOKENS, ("loops", "calls"), priced=True),
    "answer": EventKind(
        "generates {tokens}", ("tokens", "unresolved"), ("loops", "calls"), priced=True
    ),
    "tools": EventKind("gets {tokens} from its tools", _TOKENS, ("loops", "calls")),
}

EVENTS: Mapping[str, tuple[str, ...]] = {name: kind.fields for name, kind in EVENT_KINDS.items()}
"""Each kind of event, with the fields of `Event` that it uses besides `agent`."""


class Phase(IntEnum):
    """Where an agent is in its life. It is live from `RUNNING` to `FAILED`, then ended."""

    WAITING = 0
    RUNNING = 1
    HELD = 2
    FAILED = 3
    DONE = 4
    DROPPED = 5
    CANCELLED = 6


class Stage(IntEnum):
    """Where a looping agent is in its turn."""

    OPENING = 0
    CALLED = 1
    TOOLED = 2
    COMPACTED = 3
    HALTED = 4


@dataclass(frozen=True, slots=True)
class Event:
    """One step of a schedule."""

    kind: str
    agent: str
    tokens: int = 0
    item: str | None = None
    subject: str | None = None
    unresolved: int = 0
    refused: str | None = None
    """In a recorded schedule, the rule that refused the event, or `slots`."""
    cost: int | None = None
    """What stands for the price of its call or, in a `spawn`, of its parent's next call."""

    @property
    def cut_off(self) -> bool:
        return self.kind == "answer" and self.unresolved > 0


@dataclass(frozen=True, slots=True)
class Schedule:
    """A run, with everything needed to repeat it."""

    tree: Tree
    rules: Rules
    events: Sequence[Event]
    """A tuple, or for a long run `Blocks`, which stands for its events without listing them."""
    faults: frozenset[str] = frozenset()

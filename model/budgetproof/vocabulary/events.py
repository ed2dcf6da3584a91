"""What can happen in a run."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

from budgetproof.vocabulary.rules import Rules
from budgetproof.vocabulary.tree import Tree

EVENTS: Mapping[str, tuple[str, ...]] = {
    "spawn": (),
    "work": ("tokens",),
    "hydrate": ("item",),
    "take-handle": ("item",),
    "resolve": ("item",),
    "evict": ("item",),
    "turn": (),
    "join": (),
    "return": ("tokens", "unresolved"),
    "truncate": (),
    "redispatch": (),
    "drop": (),
    "fail": (),
    "retry": (),
    "grade": ("subject", "unresolved"),
    "begin": ("tokens",),
    "settle": ("tokens",),
    "abort": ("tokens",),
    "cancel": (),
}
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
    """In a recorded schedule, the rule that refused the event."""


@dataclass(frozen=True, slots=True)
class Schedule:
    """A run, with everything needed to repeat it."""

    tree: Tree
    rules: Rules
    events: tuple[Event, ...]
    faults: frozenset[str] = frozenset()

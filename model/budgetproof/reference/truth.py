"""What really sits in one agent's window and what it was really billed, with subtree totals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import NamedTuple

from budgetproof.vocabulary import Agent, Item, Stage


class Context(NamedTuple):
    """All that an agent's occupancy and its due depend on."""

    live: bool = False
    joined: bool = False
    drawn: int = 0
    """Its work, with the items and handles that it holds."""
    inherited: int = 0
    received: int = 0
    transcript: int = 0
    room: int = 0


@dataclass(slots=True, eq=False, repr=False)
class Truth:
    """The truth about an agent. The names are SPEC.md's."""

    agent: Agent
    parent: "Truth | None"
    reads: frozenset[str]
    """Its figure `reads`, as a set."""
    context: Context = Context()  # noqa: RUF009 (a tuple)
    ended: bool = False
    work: int = 0
    holds: set[str] = field(default_factory=set)
    handles: set[str] = field(default_factory=set)
    billed: int = 0
    starts: int = 0
    losses: int = 0
    shortfall: int = 0
    unpaid: bool = False
    starved: bool = False
    unsound: bool = False

    # What it must know of a loop to bill its calls and to judge them.
    stage: Stage = Stage.OPENING
    flying: bool = False
    sent: int = 0
    cached: int = 0
    unread: bool = False

    # Only `move` writes these.
    used: int = 0
    occupancy: int = 0
    occupancy_pool: int = 0
    due_own: int = 0
    due_slot: int = 0
    due_child_slots: int = 0
    due_below: int = 0
    live_children: int = 0

    # Only `add` writes these.
    billed_subtree: int = 0
    starts_subtree: int = 0
    losses_subtree: int = 0

    @property
    def role(self) -> str:
        return self.agent.name if self.agent.role is None else self.agent.role

    @property
    def history(self) -> int:
        return self.occupancy - self.context.room

    def line(self) -> Iterator["Truth"]:
        """The agent, then its ancestors."""
        truth: Truth | None = self
        while truth:
            yield truth
            truth = truth.parent

    def move(self, context: Context) -> None:
        """Give it a new context, and bring the totals of its line up to date."""
        agent = self.agent
        used = occupancy = own = slot = 0
        if context.live:
            used = agent.overhead + context.inherited + context.drawn
            used += context.transcript + context.room
            used += agent.synthesis if context.joined else 0
            occupancy = own = used + context.received
            slot = agent.slice
            if not context.joined:
                own = max(used, agent.floor) + context.received + agent.synthesis
        growth = occupancy - self.occupancy
        due_growth = max(own, slot) - max(self.due_own, self.due_slot)
        self.occupancy_pool += growth
        if self.parent:
            self.parent.live_children += context.live - self.context.live
            self.parent.due_child_slots += slot - self.due_slot
            for above in self.parent.line():
                above.occupancy_pool += growth
                above.due_below += due_growth
        self.context, self.used, self.occupancy = context, used, occupancy
        self.due_own, self.due_slot = own, slot

    def add(self, billed: int = 0, starts: int = 0, losses: int = 0) -> None:
        """Add to what only ever grows."""
        self.billed += billed
        self.starts += starts
        self.losses += losses
        for above in self.line():
            above.billed_subtree += billed
            above.starts_subtree += starts
            above.losses_subtree += losses

    def due_fits_window(self) -> bool:
        window = self.agent.window
        return window is None or self.due_own + self.due_child_slots <= window

    def due_fits_limits(self) -> bool:
        return self.due_fits_window() and all(
            above.agent.pool is None or above.due_own + above.due_below <= above.agent.pool
            for above in self.line()
        )

    def copy(self, parent: "Truth | None") -> "Truth":
        twin = Truth(*_every_field(self))
        twin.parent, twin.holds, twin.handles = parent, self.holds.copy(), self.handles.copy()
        return twin


_every_field = attrgetter(*(each.name for each in fields(Truth)))

Moves = Sequence[tuple[Truth, Context]]
"""Agents, each with a new context."""


class Reality:
    """The truth about every agent. Nothing in it leads to the books."""

    def __init__(self) -> None:
        self.truths: dict[str, Truth] = {}
        self.items: dict[str, Item] = {}
        self.unmet: dict[tuple[str | None, str], int] = {}
        """By parent and role, the agents that are not both done and sound."""

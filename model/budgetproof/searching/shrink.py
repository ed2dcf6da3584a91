"""Cutting a counterexample down until no event can be removed."""

from collections.abc import Callable, Sequence

from budgetproof.vocabulary import Event

_STEPS = 30_000
"""How many events may be replayed. Past that a schedule is not called irreducible."""

Judge = Callable[[Sequence[Event]], Sequence[Event] | None]
"""The events that happen up to the first that breaks the goal, or `None` if none does."""


def shrink(events: Sequence[Event], judge: Judge) -> tuple[Sequence[Event], bool]:
    """A part of the schedule that still breaks the goal, and whether it is irreducible."""
    steps, size = 0, max(len(events) // 2, 1)
    while steps + len(events) ** 2 // size < _STEPS:
        start, shrunk = 0, False
        while start < len(events):
            steps += len(events)
            if shorter := judge([*events[:start], *events[start + size :]]):
                events, shrunk = shorter, True
            else:
                start += size
        if size == 1 and not shrunk:
            return events, True
        size = max(min(size, len(events)) // 2, 1)
    return events, False

"""The answers of an adapter other than a plain yes."""

from collections.abc import Sequence
from dataclasses import dataclass

from budgetproof.vocabulary import InputError


@dataclass(frozen=True)
class Dropped:
    """The code accepted an event, and made room by trimming the window that the event fills."""

    tokens: int = 0
    """What it dropped of work, results and overhead."""
    items: Sequence[str] = ()
    """The names of the items that it dropped whole."""


class RefusedError(Exception):
    """The budget code refused an event, or raised its alarm on settling a call."""


class UnsupportedError(Exception):
    """The budget code cannot express this fixture, such as a limit of 0."""


class AdapterError(InputError):
    """The adapter did not load, or raised, hung, exited or answered with rubbish."""

"""The answers of an adapter other than yes."""

from budgetproof.vocabulary import InputError


class RefusedError(Exception):
    """The budget code refused an event, or raised its alarm on settling a call."""


class UnsupportedError(Exception):
    """The budget code cannot express this fixture, such as a limit of 0."""


class AdapterError(InputError):
    """The adapter did not load, or raised, hung, exited or answered with rubbish."""

"""The errors that a keeper adds to those of the reference."""

from budgetproof.reference.errors import BudgetError


class TornBooksError(RuntimeError):
    """An exception, as from a signal handler, came while the books were half written."""


class WaitTimeoutError(BudgetError, TimeoutError):
    """A request was still refused when its time was up. It has the figures of that refusal."""

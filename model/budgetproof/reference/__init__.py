"""The reference implementation of SPEC.md, in plain Python.

`Machine` keeps the books, `Monitor` works out the truth, and `Run` judges the one by the other.
"""

from importlib import import_module

from budgetproof.reference.errors import (
    BreakerOpenError,
    BudgetError,
    ContextBudgetInvariantError,
    GraderNotIndependentError,
    ImpossibleEventError,
    InputsNotDoneError,
    LiveChildError,
    OverReturnError,
    ReassemblyBudgetExceededError,
    SharedWorkingSetBudgetError,
    SlotsFullError,
    SpendLimitError,
)
from budgetproof.reference.ledger import LedgerEntry
from budgetproof.reference.monitor import Monitor
from budgetproof.reference.run import Outcome, Run

__all__ = [
    "BreakerOpenError",
    "BudgetError",
    "ContextBudgetInvariantError",
    "GraderNotIndependentError",
    "ImpossibleEventError",
    "InputsNotDoneError",
    "LedgerEntry",
    "LiveChildError",
    "Monitor",
    "Outcome",
    "OverReturnError",
    "ReassemblyBudgetExceededError",
    "Run",
    "SharedWorkingSetBudgetError",
    "SlotsFullError",
    "SpendLimitError",
]


def __getattr__(name: str) -> object:
    """The keeper is built on this package, so its names are looked up only when asked for."""
    if name not in ("Balance", "Keeper"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("budgetproof.keeper"), name)

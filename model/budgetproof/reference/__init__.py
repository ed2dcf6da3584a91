"""The reference implementation of SPEC.md, in plain Python.

`Keeper` keeps the books, `Monitor` works out the truth, and `Run` judges the one by the other.
"""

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
from budgetproof.reference.keeper import Balance, Keeper
from budgetproof.reference.ledger import LedgerEntry
from budgetproof.reference.monitor import Monitor
from budgetproof.reference.run import Outcome, Run

__all__ = [
    "Balance",
    "BreakerOpenError",
    "BudgetError",
    "ContextBudgetInvariantError",
    "GraderNotIndependentError",
    "ImpossibleEventError",
    "InputsNotDoneError",
    "Keeper",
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

"""Proofs and counterexamples for the token budgets of LLM agent trees.

The names here are the budget keeper's. Importing them loads no solver.
"""

from typing import TYPE_CHECKING

from budgetproof.reference import (
    Balance,
    BreakerOpenError,
    BudgetError,
    ContextBudgetInvariantError,
    GraderNotIndependentError,
    ImpossibleEventError,
    InputsNotDoneError,
    Keeper,
    LedgerEntry,
    LiveChildError,
    OverReturnError,
    ReassemblyBudgetExceededError,
    SharedWorkingSetBudgetError,
    SpendLimitError,
)
from budgetproof.reference.split import split
from budgetproof.vocabulary import ALL, Agent, InputError, Item, Phase, Rules

__all__ = [
    "ALL",
    "Agent",
    "Balance",
    "BreakerOpenError",
    "BudgetError",
    "ContextBudgetInvariantError",
    "GraderNotIndependentError",
    "Handoff",
    "ImpossibleEventError",
    "InputError",
    "InputsNotDoneError",
    "Item",
    "Keeper",
    "LedgerEntry",
    "LiveChildError",
    "OverReturnError",
    "Phase",
    "ReassemblyBudgetExceededError",
    "Rules",
    "SharedWorkingSetBudgetError",
    "SpendLimitError",
    "split",
]

if TYPE_CHECKING:
    from budgetproof.reference.handoff import Handoff
else:

    def __getattr__(name: str) -> type:
        """`Handoff` is imported on first use, because pydantic is slow to load."""
        if name != "Handoff":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from budgetproof.reference.handoff import Handoff

        return Handoff

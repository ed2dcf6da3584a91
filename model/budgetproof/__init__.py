"""Proofs and counterexamples for the token budgets of LLM agent trees.

The names here are the budget keeper's. Importing them loads no solver.
"""

from importlib import import_module
from typing import TYPE_CHECKING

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
    from budgetproof.reference.handoff import Handoff
    from budgetproof.reference.split import split
    from budgetproof.vocabulary import ALL, Agent, InputError, Item, Phase, Rules
else:

    def __getattr__(name: str) -> object:
        """Names are imported on first use: every pytest run imports this, for the plugin."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name in ("Handoff", "split"):
            return getattr(import_module(f"{__name__}.reference.{name.lower()}"), name)
        vocabulary = import_module(f"{__name__}.vocabulary")
        return getattr(vocabulary, name, None) or getattr(
            import_module(f"{__name__}.reference"), name
        )

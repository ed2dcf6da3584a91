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
    "SlotsFullError",
    "SpendLimitError",
    "TornBooksError",
    "WaitTimeoutError",
    "split",
]

if TYPE_CHECKING:
    from budgetproof.keeper import Balance, Keeper, TornBooksError, WaitTimeoutError
    from budgetproof.reference import (
        BreakerOpenError,
        BudgetError,
        ContextBudgetInvariantError,
        GraderNotIndependentError,
        ImpossibleEventError,
        InputsNotDoneError,
        LedgerEntry,
        LiveChildError,
        OverReturnError,
        ReassemblyBudgetExceededError,
        SharedWorkingSetBudgetError,
        SlotsFullError,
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
        homes = ("vocabulary", "reference", "keeper")
        modules = (import_module(f"{__name__}.{home}") for home in homes)
        return next(getattr(module, name) for module in modules if name in module.__all__)

"""What a claim records."""

from collections.abc import Callable
from dataclasses import dataclass

from budgetproof.designs import Design
from budgetproof.kernel.lemmas import Lemma
from budgetproof.kernel.obligations import Assumption
from budgetproof.results import Verdict
from budgetproof.search.smallest import Bounds
from budgetproof.semantics.properties import Property
from budgetproof.terms import Bool
from budgetproof.vocabulary import Rules


@dataclass(frozen=True, kw_only=True)
class Claim:
    id: str
    statement: str


@dataclass(frozen=True, kw_only=True)
class MachineClaim(Claim):
    """That some properties hold, or that one does not, in some trees under some rules."""

    expected: Verdict
    goals: tuple[Property, ...]
    """None, for a claim that only the witness exists."""
    rules: Rules
    faults: frozenset[str]
    traits: frozenset[str]
    given: tuple[Assumption, ...]
    design: Design | None
    """If there is one, the only tree that the claim is about."""
    bounds: Bounds
    any_rules: bool = False
    """Whether a proof is for every mode of every rule. A search is under `rules`."""
    lemmas: tuple[Lemma, ...] = ()
    witness: Property | None = None
    """What some schedule must reach."""


@dataclass(frozen=True, kw_only=True)
class ArithmeticClaim(Claim):
    """That something holds of all whole numbers that are not negative."""

    holds: Callable[..., Bool]

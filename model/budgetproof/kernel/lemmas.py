"""The four shapes of a lemma. Each is a function with one sentence as its docstring.

- `@always`: a fact about each agent in every state, proved by induction over events.
- `@summable`: a fact about sums over any set of agents, proved by induction over sums.
- `@transitive`: a fact about an agent and each descendant, proved by induction along a line.
- `@corollary`: a fact about each agent that follows from the invariants and a product.

Solvers are weak at products of two variables. So a lemma with such a product is given only to the
proofs of lemmas like it in its own file, and to corollaries. A corollary restates it without the
product, in terms of a ceiling that stands for it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import getdoc
from typing import Any

from budgetproof.semantics.properties import Always, name_of
from budgetproof.semantics.scene import Node, Relation
from budgetproof.semantics.state import Measure, State
from budgetproof.terms import Bool


@dataclass(frozen=True)
class Summable:
    """Holds of some measures, added up over any set of agents other than the root.

    For example: if each agent's debits equal its occupancy, so do the totals of any set of agents.
    The solver proves it of the empty set, of two sets together if it holds of each, and of one
    agent if it holds of that agent's descendants.
    """

    name: str
    measures: tuple[Measure, ...]
    holds: Callable[..., Bool]
    """Takes the world, then the sum of each measure."""
    over: tuple[Relation, ...]


@dataclass(frozen=True)
class Transitive:
    """Holds of each agent and each of its descendants.

    The solver proves it of a parent and its child, and that it is transitive.
    """

    name: str
    holds: Callable[[State, Node, Node], Bool]


class Corollary(Always):
    """Follows in each state from the invariants and from what the ceilings multiply."""


Lemma = Always | Summable | Transitive


def summable(
    *measures: Measure, over: tuple[Relation, ...] = ("children", "below")
) -> Callable[[Callable[..., Bool]], Summable]:
    """Declare what holds of the sums of some measures. `over` names the sums that need it."""
    return lambda holds: Summable(name_of(holds), measures, holds, over)


def transitive(holds: Callable[[State, Node, Node], Bool]) -> Transitive:
    """Declare what holds of an agent and any of its descendants."""
    return Transitive(name_of(holds), holds)


def corollary(holds: Callable[[State, Node], Bool]) -> Corollary:
    """Declare what needs no induction of its own."""
    return Corollary(name_of(holds), holds)


def file_of(lemma: Any) -> str:
    return str(lemma.holds.__module__).rpartition(".")[2]


def sentence(holds: Callable[..., Bool]) -> str:
    """The docstring of a lemma or a property, on one line."""
    return " ".join((getdoc(getattr(holds, "func", holds)) or "").split())

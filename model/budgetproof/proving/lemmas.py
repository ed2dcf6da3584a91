"""The shapes of a lemma. An `Always` is one too: an invariant, proved by induction over events."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from budgetproof.semantics.properties import Always, name_of
from budgetproof.semantics.scene import Node, Relation
from budgetproof.semantics.state import Measure, State
from budgetproof.terms import Bool


@dataclass(frozen=True)
class Summable:
    """Holds of some measures, added up over any set of agents other than the root.

    The solver proves it of the empty set, of the union of two sets of which it holds, and of one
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
    """Follows in each state from the invariants of its stage and what the ceilings multiply."""


Lemma = Always | Summable | Transitive

Stages = Sequence[Sequence[Lemma]]
"""The lemmas of a stage are proved together, from those of earlier stages."""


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

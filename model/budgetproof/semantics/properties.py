"""The two shapes of a statement about all runs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State
from budgetproof.semantics.step import Step
from budgetproof.terms import Bool, Int
from budgetproof.vocabulary import EVENTS, InputError, suggestion


@dataclass(frozen=True)
class Always:
    """Holds of every agent in every reachable state."""

    name: str
    holds: Callable[[State, Node], Bool]

    def within(self, margin: Int) -> "Always":
        """For a guarantee about limits: that none is passed by more than the margin."""
        return replace(self, holds=partial(self.holds, margin=margin))  # type: ignore[call-arg]


@dataclass(frozen=True)
class EachStep:
    """Holds of every possible event of some kinds, in every reachable state."""

    name: str
    holds: Callable[[Step], Bool]
    kinds: tuple[str, ...]

    def at(self, step: Step) -> Bool:
        return step.move.kind not in self.kinds or self.holds(step)

    def within(self, margin: Int) -> "EachStep":
        """For a guarantee about limits: that none is passed by more than the margin."""
        return replace(self, holds=partial(self.holds, margin=margin))  # type: ignore[call-arg]


Property = Always | EachStep


def name_of(function: Callable[..., object]) -> str:
    return function.__name__.strip("_").replace("_", "-")


def always(holds: Callable[[State, Node], Bool]) -> Always:
    """Declare what holds of every agent in every reachable state."""
    return Always(name_of(holds), holds)


def each_step(*kinds: str) -> Callable[[Callable[[Step], Bool]], EachStep]:
    """Declare what holds of each event of these kinds, or of every event if none is named."""
    for kind in kinds:
        if kind not in EVENTS:
            advice = suggestion(kind, EVENTS) or f"; the events are {', '.join(EVENTS)}"
            raise InputError(f"no event is called {kind!r}{advice}")
    return lambda holds: EachStep(name_of(holds), holds, kinds or tuple(EVENTS))

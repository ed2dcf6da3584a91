"""For claims about progress: the steps by which a run ends, and what the theorems assume."""

from budgetproof.kernel.progress import (
    floor_holds_its_needs,
    has_a_slot,
    needed_steps_are_accepted,
    own_room_is_enough,
    own_spend_is_enough,
    slice_holds_its_least_result,
    spend_floor_holds_its_calls,
)
from budgetproof.semantics.finishing import (
    FINISHING,
    a_needed_step_is_possible,
    can_loop,
    finishing_steps_lower_the_rank,
    starts_when_it_likes,
)
from budgetproof.semantics.properties import each_step
from budgetproof.semantics.step import Step
from budgetproof.terms import Bool, all_of, implies

__all__ = [
    "a_needed_step_is_possible",
    "can_loop",
    "finishing_steps_lower_the_rank",
    "has_a_slot",
    "only_the_breaker_refuses_a_needed_step",
    "starts_when_it_likes",
]

_ASSUMPTIONS = (
    floor_holds_its_needs,
    slice_holds_its_least_result,
    spend_floor_holds_its_calls,
    own_room_is_enough,
    own_spend_is_enough,
    has_a_slot,
)
"""What the theorem for any tree assumes of each agent."""


@each_step(*FINISHING)
def only_the_breaker_refuses_a_needed_step(step: Step) -> Bool:
    """`needed_steps_are_accepted`, with its assumptions written out."""
    agent = step.move.agent
    assumed = (holds(agent.figures) for holds in _ASSUMPTIONS)
    first_try = step.before[agent].starts <= 1
    premise = all_of(*assumed, has_a_slot(agent.parent.figures), first_try)
    return implies(premise, needed_steps_are_accepted.holds(step) | step.refused_by("breaker"))

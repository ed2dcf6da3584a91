"""For claims about progress: the steps by which a run ends, and what the theorems assume."""

from budgetproof.kernel.progress import has_a_slot, only_the_breaker_refuses_a_needed_step
from budgetproof.semantics.finishing import (
    a_needed_step_is_possible,
    can_loop,
    finishing_steps_lower_the_rank,
    starts_when_it_likes,
)

__all__ = [
    "a_needed_step_is_possible",
    "can_loop",
    "finishing_steps_lower_the_rank",
    "has_a_slot",
    "only_the_breaker_refuses_a_needed_step",
    "starts_when_it_likes",
]

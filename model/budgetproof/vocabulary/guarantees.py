"""The guarantees by id, and the record of one being broken."""

from collections.abc import Mapping
from dataclasses import dataclass

GUARANTEES: Mapping[str, str] = {
    "no-overflow": "No window and no pool ever holds more than its limit.",
    "ledger-exact": "The books charge what is really resident, and settle what is really billed.",
    "floors-honoured": "No admitted agent is denied room within its floor, or room to join.",
    "synthesis-fits": "When a parent joins, what it holds, its results and its synthesis fit.",
    "no-false-pass": "A result is ok only if its agent, and all it depends on, had their floor.",
    "nothing-silent": "Every starvation, truncation, drop and failure is in the root's report.",
    "spend-bounded": "The true spend of a subtree never passes its limit.",
    "no-leak": "An agent that has ended holds no reservation and has no live child.",
    "no-needless-refusal": "No request is refused for room that is really there and unpromised.",
    "no-self-grading": "No result is graded by an agent that shares its context.",
    "terminates": "Spawns and restarts are bounded: those of a subtree stay within its fuel.",
    "compaction-helps": "After each compaction, the history is below the trigger.",
}
"""What must hold in every schedule."""

CAN_FINISH = "can-finish"
"""What must hold in some schedule of a design: the root returns, and nothing was refused."""

NEVER_STUCK = "never-stuck"
"""That no accepted event of a design spoils `can-finish`."""


@dataclass(frozen=True, slots=True)
class Breach:
    """A guarantee broken at an agent."""

    guarantee: str
    agent: str
    reason: str
    """One clause with the arithmetic, such as "lead holds 220,000 in a window of 200,000"."""
    tokens: int | None = None
    """With `limit`, for a guarantee about a limit: the true amount that passed it."""
    limit: int | None = None

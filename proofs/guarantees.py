"""The headline theorems: with every rule on, each guarantee holds of any tree and any schedule.

Agents may fail, be cancelled and return more than they agreed. What each guarantee says as a
formula is in `model/budgetproof/semantics/guarantees.py`. The witness is what some replayed
schedule must reach, so that the theorem does not hold only because nothing can happen.
"""

from budgetproof import claims
from budgetproof.claims import ALL, theorem, witnesses


@theorem(holds=claims.no_overflow, rules=ALL, witness=witnesses.a_child_fills_its_parents_pool)
def no_overflow() -> None:
    """No window and no pool ever holds more than its limit."""


@theorem(holds=claims.ledger_exact, rules=ALL, witness=witnesses.a_child_returns_something)
def ledger_exact() -> None:
    """The books charge what is really resident, and settle what is really billed."""


@theorem(holds=claims.floors_honoured, rules=ALL, witness=witnesses.a_floor_takes_the_last_room)
def floors_honoured() -> None:
    """No admitted agent is denied room within its floor, or room to join."""


@theorem(holds=claims.synthesis_fits, rules=ALL, witness=witnesses.a_join_fills_the_window)
def synthesis_fits() -> None:
    """When a parent joins, what it holds, its results and its synthesis fit."""


@theorem(holds=claims.no_false_pass, rules=ALL, witness=witnesses.a_result_passes_as_ok)
def no_false_pass() -> None:
    """A result is ok only if its agent, and all it depends on, had their floor."""


@theorem(holds=claims.nothing_silent, rules=ALL, witness=witnesses.the_root_reports_a_loss)
def nothing_silent() -> None:
    """Every starvation, truncation, drop and failure is in the root's report."""


@theorem(holds=claims.spend_bounded, rules=ALL, witness=witnesses.a_child_spends_its_parents_limit)
def spend_bounded() -> None:
    """The true spend of a subtree never passes its limit."""


@theorem(holds=claims.no_leak, rules=ALL, witness=witnesses.a_child_is_cancelled)
def no_leak() -> None:
    """An agent that has ended holds no reservation and has no live child."""


@theorem(holds=claims.no_needless_refusal, rules=ALL, witness=witnesses.a_draw_is_refused)
def no_needless_refusal() -> None:
    """No request is refused for room that is really there and unpromised."""


@theorem(holds=claims.no_self_grading, rules=ALL, witness=witnesses.a_result_is_graded)
def no_self_grading() -> None:
    """No result is graded by an agent that shares its context."""


@theorem(holds=claims.terminates, rules=ALL, witness=witnesses.the_fuel_runs_out)
def terminates() -> None:
    """Spawns and restarts are bounded: those of a subtree stay within its fuel."""

"""What a schedule must reach for a theorem to say something. Each is safe, but only just."""

from collections.abc import Mapping
from functools import cache

from budgetproof.semantics import guarantees
from budgetproof.semantics.ending import report
from budgetproof.semantics.guarantees import DRAWS
from budgetproof.semantics.ledger import within_floor
from budgetproof.semantics.properties import Always, EachStep, Property, each_step
from budgetproof.semantics.step import Step
from budgetproof.semantics.sums import OCCUPANCY, billed, occupancy
from budgetproof.terms import Bool, all_of, not_


@each_step(*DRAWS)
def a_child_fills_its_parents_pool(step: Step) -> Bool:
    parent = step.move.agent.parent
    full = OCCUPANCY.in_pool(step.attempt, parent) == parent.figures.pool
    return all_of(step.accepted, step.size > 0, parent.figures.has_pool, full)


@each_step("return")
def a_child_returns_something(step: Step) -> Bool:
    return all_of(step.accepted, step.move.agent.figures.has_parent, step.move.tokens > 0)


@each_step(*DRAWS)
def a_floor_takes_the_last_room(step: Step) -> Bool:
    owed = within_floor(step.before, step.move, step.size)
    return owed & a_child_fills_its_parents_pool.holds(step)


@each_step("join")
def a_join_fills_the_window(step: Step) -> Bool:
    me = step.attempt[step.move.agent]
    full = me.figures.has_window & (occupancy(me) == me.figures.window)
    return all_of(step.accepted, full, me.received > 0, me.figures.synthesis > 0)


@each_step("return")
def a_result_passes_as_ok(step: Step) -> Bool:
    return a_child_returns_something.holds(step) & step.attempt[step.move.agent].ok


@each_step("return")
def the_root_reports_a_loss(step: Step) -> Bool:
    agent = step.move.agent
    noted = (report(step.attempt, agent) > 0) & (step.attempt[agent].losses == 0)
    return step.accepted & not_(agent.figures.has_parent) & noted


@each_step("settle")
def a_child_spends_its_parents_limit(step: Step) -> Bool:
    parent = step.move.agent.parent
    spent = step.attempt.subtree(parent, billed) == parent.figures.spend
    return all_of(parent.figures.has_spend, spent, step.move.tokens > 0)


@each_step("cancel")
def a_child_is_cancelled(step: Step) -> Bool:
    return step.accepted & (step.before[step.move.agent].slot > 0)


@each_step(*DRAWS)
def a_draw_is_refused(step: Step) -> Bool:
    return step.refused_for_room & (occupancy(step.before[step.move.agent]) > 0)


@each_step("grade")
def a_result_is_graded(step: Step) -> Bool:
    return step.accepted


@each_step("retry", "redispatch", "spawn")
def the_fuel_runs_out(step: Step) -> Bool:
    agent = step.move.agent
    return step.refused_by("breaker") & (agent.figures.has_parent | (step.move.kind != "spawn"))


_USUAL: Mapping[Property, Property] = {
    guarantees.no_overflow: a_child_fills_its_parents_pool,
    guarantees.ledger_exact: a_child_returns_something,
    guarantees.floors_honoured: a_floor_takes_the_last_room,
    guarantees.synthesis_fits: a_join_fills_the_window,
    guarantees.no_false_pass: a_result_passes_as_ok,
    guarantees.nothing_silent: the_root_reports_a_loss,
    guarantees.spend_bounded: a_child_spends_its_parents_limit,
    guarantees.no_leak: a_child_is_cancelled,
    guarantees.no_needless_refusal: a_draw_is_refused,
    guarantees.no_self_grading: a_result_is_graded,
    guarantees.terminates: the_fuel_runs_out,
}


def usual_witness(goal: Property) -> Property:
    """For a property of some events, that one of them is accepted; else that a child returns."""
    if goal in _USUAL:
        return _USUAL[goal]
    return _accepted(goal.kinds) if isinstance(goal, EachStep) else a_child_returns_something


@cache
def _accepted(kinds: tuple[str, ...]) -> Property:
    return EachStep("accepted", lambda step: step.accepted, kinds)


@cache
def never(witness: Property) -> Property:
    """The property that a schedule breaks by reaching the witness."""
    if isinstance(witness, Always):
        return Always(f"never-{witness.name}", lambda *at: not_(witness.holds(*at)))
    return EachStep(f"never-{witness.name}", lambda step: not_(witness.holds(step)), witness.kinds)

"""Calls that are billed above their declared maximum, as happens when input is only estimated."""

from budgetproof.claims import (
    TRAITS,
    Bool,
    Bounds,
    Node,
    State,
    Step,
    always,
    each_step,
    implies,
    not_,
    refuted,
    spend_bounded,
    theorem,
)
from budgetproof.claims.measures import billed, overrun

ANY_TREE = (*TRAITS, "overruns")
SMALL = Bounds(agents=2, items=0)


@refuted(breaks=spend_bounded, traits=["calls", "overruns"], bounds=SMALL)
def an_overrun_passes_a_limit_under_all_rules() -> None:
    """No check made before a call can stop a bill above what the call declared."""


@always
def limits_hold_but_for_overruns(state: State, agent: Node) -> Bool:
    most = agent.figures.spend + state.subtree(agent, overrun)
    return implies(agent.figures.has_spend, state.subtree(agent, billed) <= most)


@each_step("settle")
def a_childs_overrun_is_all_of_the_excess(step: Step) -> Bool:
    parent, state = step.move.agent.parent, step.attempt
    excess = state.subtree(parent, billed) - parent.figures.spend
    return parent.figures.has_spend & (excess > 0) & (excess == state.subtree(parent, overrun))


@theorem(
    holds=limits_hold_but_for_overruns,
    witness=a_childs_overrun_is_all_of_the_excess,
    traits=ANY_TREE,
    bounds=SMALL,
)
def spend_passes_a_limit_by_no_more_than_the_overruns() -> None:
    """With every rule on, a subtree is billed at most its limit plus what its calls overran."""


def _no_limit_is_passed(step: Step) -> Bool:
    state = step.before
    return state.along_line(step.move.agent, lambda each: spend_bounded.holds(state, each))


@each_step("begin", "call", "compact")
def calls_begin_only_within_every_limit(step: Step) -> Bool:
    return implies(step.accepted, _no_limit_is_passed(step))


@each_step("begin")
def a_call_is_refused_past_a_limit(step: Step) -> Bool:
    return step.refused & not_(_no_limit_is_passed(step))


@theorem(
    holds=calls_begin_only_within_every_limit,
    witness=a_call_is_refused_past_a_limit,
    traits=ANY_TREE,
    bounds=SMALL,
)
def no_call_begins_once_a_limit_is_passed() -> None:
    """With every rule on, an overrun that passes a limit stops every later call below it."""

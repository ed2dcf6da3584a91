"""The call in which a parent reads its children's results.

A lead with $1 starts a subagent, whose calls use up the dollar. The lead is then refused the call
in which it would have read the result. With `reserve-last-call`, the price of that call is kept
back when the subagent starts, and the subagent is the one to be stopped.
"""

from budgetproof.claims import (
    ALL,
    Bool,
    Bounds,
    Figures,
    Step,
    each_step,
    implies,
    not_,
    refuted,
    theorem,
)

KEEPING = ALL.but(reserve_last_call=True)
LEAD_AND_CHILD = Bounds(agents=2, items=0)


@each_step("begin", "call", "compact")
def a_call_within_what_is_kept_is_paid_for(step: Step) -> Bool:
    agent = step.move.agent
    kept, maximum = step.before[agent].kept_back, step.attempt[agent].maximum
    for_spend = step.refused_by("call-check") | step.refused_by("reserve-last-call")
    return implies((kept > 0) & (maximum <= kept), not_(for_spend))


@each_step("begin")
def a_child_is_stopped_for_its_parent(step: Step) -> Bool:
    return step.refused_by("reserve-last-call")


def can_pay_for_one_call(agent: Figures) -> Bool:
    return implies(agent.has_spend, agent.call_cost_most <= agent.spend)


@theorem(
    holds=a_call_within_what_is_kept_is_paid_for,
    witness=a_child_is_stopped_for_its_parent,
    rules=KEEPING,
    bounds=LEAD_AND_CHILD,
)
def a_parent_can_make_the_call_that_is_kept_back() -> None:
    """Whatever other agents spend, no `spend` refuses a parent's first call after it has started
    a child, unless that call can cost more than was kept back."""


@refuted(
    breaks=a_call_within_what_is_kept_is_paid_for,
    rules=ALL,
    traits=["calls"],
    given=[can_pay_for_one_call],
    bounds=LEAD_AND_CHILD,
)
def a_child_spends_its_parents_last_call() -> None:
    """Without `reserve-last-call`, it can."""

"""Spend: calls in flight, inherited limits, refunds and cancellation."""

from budgetproof.claims import (
    ALL,
    Bool,
    Bounds,
    Figures,
    Node,
    State,
    Step,
    all_of,
    always,
    each_step,
    implies,
    ledger_exact,
    no_leak,
    not_,
    nothing_silent,
    refuted,
    spend_bounded,
    theorem,
)
from budgetproof.claims.measures import committed, exposure

CALLS, CANCELS = ["calls"], ["calls", "cancellation"]
THREE_AGENTS = Bounds(agents=3)


def only_calls(agent: Figures) -> Bool:
    context = (agent.overhead, agent.work_most, agent.returns_most, agent.floor, agent.synthesis)
    limits = agent.has_window | agent.has_pool | agent.has_fuel
    return all_of(*(figure == 0 for figure in context), not_(limits))


def children_share_the_roots_limit(agent: Figures) -> Bool:
    """The root has a limit of 3 and makes no call. Each child's call costs 2."""
    root = all_of(agent.has_spend, agent.spend == 3, agent.calls_most == 0)
    child = all_of(not_(agent.has_spend), agent.call_cost_least == 2, agent.call_cost_most == 2)
    return only_calls(agent) & implies(agent.has_parent, child) & (agent.has_parent | root)


def children_fill_the_roots_limit(agent: Figures) -> Bool:
    """The root has a limit of 1 and makes no call. Each child's call costs 1."""
    root = all_of(agent.has_spend, agent.spend == 1, agent.calls_most == 0)
    child = all_of(not_(agent.has_spend), agent.call_cost_least == 1, agent.call_cost_most == 1)
    return only_calls(agent) & implies(agent.has_parent, child) & (agent.has_parent | root)


@refuted(
    breaks=spend_bounded,
    rules=ALL.but(call_check="off"),
    traits=CALLS,
    given=[children_fill_the_roots_limit],
    bounds=THREE_AGENTS,
)
def unchecked_calls_pass_the_limit() -> None:
    """A call begins although the limit is used up."""


@refuted(
    breaks=spend_bounded,
    rules=ALL.but(call_check="settled"),
    traits=CALLS,
    given=[children_share_the_roots_limit],
    bounds=THREE_AGENTS,
)
def the_last_call_passes_a_settled_check() -> None:
    """Some of the limit is left, so a call begins that costs more than that."""


@refuted(
    breaks=spend_bounded,
    rules=ALL.but(call_check="settled"),
    traits=CALLS,
    given=[children_fill_the_roots_limit],
    bounds=THREE_AGENTS,
)
def calls_in_flight_pass_a_settled_check() -> None:
    """Each child checks what was billed so far, and does not see the other's call."""


@refuted(
    breaks=spend_bounded,
    rules=ALL.but(inherit_limit=False),
    traits=CALLS,
    given=[children_fill_the_roots_limit],
    bounds=THREE_AGENTS,
)
def a_limit_that_is_not_inherited_binds_no_child() -> None:
    """A child that has no limit of its own spends past its parent's."""


@refuted(
    breaks=spend_bounded,
    rules=ALL.but(refund_unspent_only=False),
    traits=CALLS,
    given=[children_fill_the_roots_limit],
    bounds=THREE_AGENTS,
)
def refunding_a_whole_grant_spends_it_twice() -> None:
    """What a finished child spent comes back, and the next child spends it again."""


@refuted(breaks=no_leak, rules=ALL.but(release_on_cancel=False), traits=["cancellation"])
def a_cancelled_agent_keeps_its_reservation() -> None:
    """Without a release, what was booked for it stays booked."""


@each_step("begin")
def calls_that_fit_may_begin(step: Step) -> Bool:
    def fits(node: Node) -> Bool:
        it = node.figures
        return implies(it.has_spend, step.attempt.subtree(node, exposure) <= it.spend)

    return implies(step.attempt.along_line(step.move.agent, fits), step.accepted)


@refuted(
    breaks=calls_that_fit_may_begin,
    rules=ALL.but(release_on_cancel=False),
    traits=CANCELS,
    given=[children_fill_the_roots_limit],
    bounds=THREE_AGENTS,
)
def a_cancelled_call_keeps_its_reservation() -> None:
    """The counter runs ahead of true spend, and refuses a call that fits."""


@always
def the_books_hold_only_what_is_at_stake(state: State, agent: Node) -> Bool:
    return committed(state[agent]) == exposure(state[agent])


@each_step("settle")
def a_call_fits_after_a_refund(step: Step) -> Bool:
    me = step.attempt[step.move.agent]
    exact = me.figures.has_spend & (me.billed == me.figures.spend)
    return all_of(
        exact,
        me.calls == 2,
        me.billed == me.figures.call_cost_most,
        step.move.tokens == me.billed,
        me.billed > 0,
    )


@theorem(
    holds=[the_books_hold_only_what_is_at_stake, calls_that_fit_may_begin],
    witness=a_call_fits_after_a_refund,
    bounds=Bounds(agents=1, items=0),
)
def only_unspent_tokens_come_back() -> None:
    """The books hold what was billed and the maximum of each call in flight, and nothing else."""


@refuted(breaks=no_leak, rules=ALL.but(cancel_descendants=False), traits=["cancellation"])
def cancelling_a_parent_leaves_orphans() -> None:
    """Its child lives on."""


@refuted(
    breaks=nothing_silent,
    rules=ALL.but(cancel_descendants=False),
    traits=["cancellation"],
    bounds=THREE_AGENTS,
)
def an_orphans_loss_is_never_reported() -> None:
    """What happens below a cancelled agent does not reach the root."""


@refuted(breaks=ledger_exact, faults=["settle-twice"], traits=CALLS)
def settling_twice_doubles_the_count() -> None:
    """The books show twice the true spend."""


@each_step("begin", "settle", "abort")
def calls_alternate(step: Step) -> Bool:
    before, after = step.before[step.move.agent], step.attempt[step.move.agent]
    if step.move.kind == "begin":
        return not_(before.flying) & after.flying & (after.billed == before.billed)
    return before.flying & not_(after.flying) & (after.billed == before.billed + step.move.tokens)


@always
def no_call_outlives_its_agent(state: State, agent: Node) -> Bool:
    return implies(state[agent].flying, state[agent].running)


@each_step("abort")
def a_cancelled_call_is_billed(step: Step) -> Bool:
    return step.move.tokens > 0


@theorem(holds=[calls_alternate, no_call_outlives_its_agent], witness=a_cancelled_call_is_billed)
def each_call_ends_exactly_once() -> None:
    """A call is begun, then settled or cancelled once, before its agent can stop."""

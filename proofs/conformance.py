"""Further schedules for `budgetproof conform`.

Some show an overshoot at the size that a real library was seen to reach. The others make one rule's
absence visible in the decisions of code that reports nothing about its books.
"""

from budgetproof.claims import (
    ALL,
    NONE,
    Bool,
    Bounds,
    Figures,
    Int,
    Node,
    Phase,
    Record,
    State,
    Step,
    all_of,
    always,
    each_step,
    floors_honoured,
    ite,
    ledger_exact,
    no_leak,
    reachable,
    refuted,
    theorem,
)
from budgetproof.claims.measures import billed, exposure

SETTLED = NONE.but(call_check="settled", inherit_limit=True, refund_unspent_only=True)
RESERVING = SETTLED.but(call_check="reserve")


EIGHT_CALLS = """
    [agents.lead]
    spend = 1_000
    calls = 1
    call_cost = 10
    [agents.child]
    parent = "lead"
    count = 8
    calls = 1
    call_cost = 400
"""


@theorem(holds=ledger_exact, design=EIGHT_CALLS, rules=SETTLED)
def exact_books_let_eight_parallel_calls_pass() -> None:
    """Every token is counted, yet a run can finish unrefused with 3,210 spent of 1,000."""


@theorem(holds=ledger_exact, design=EIGHT_CALLS, rules=SETTLED.but(call_check="off"))
def exact_books_let_eight_calls_in_turn_pass() -> None:
    """Every token is counted, and with no check nothing stops a call past the limit."""


def three_children(*, limit: int, each: int) -> str:
    return f"""
        [agents.lead]
        spend = {limit}
        [agents.child]
        parent = "lead"
        count = 3
        spend = {each}
        calls = 1
        call_cost = {each}
    """


@always
def at_most_two_calls_of_8_are_at_stake(state: State, agent: Node) -> Bool:
    return state.subtree(agent, exposure) <= 16


@refuted(
    breaks=at_most_two_calls_of_8_are_at_stake,
    design=three_children(limit=10, each=8),
    rules=RESERVING.but(inherit_limit=False),
)
def three_overlapping_children_each_fit_alone() -> None:
    """Each keeps to its own limit of 8, so 24 is in flight under a limit of 10."""


@theorem(
    holds=no_leak,
    design=three_children(limit=100, each=100),
    rules=RESERVING.but(refund_unspent_only=False),
)
def whole_refunds_let_three_children_spend_one_grant() -> None:
    """Nothing stays reserved, yet a run can finish unrefused with 300 spent of 100."""


@each_step("begin")
def a_live_child_has_spent_the_limit(step: Step) -> Bool:
    me = step.move.agent
    before, parent = step.before, me.parent
    spent = before.subtree(parent, billed) == parent.figures.spend
    ended = before.sum("children", parent, lambda it: ite(it.ended, 1, 0))
    return all_of(me.figures.has_parent, spent, before[me].billed == 0, ended == 0, step.refused)


@reachable(
    witness=a_live_child_has_spent_the_limit, design=three_children(limit=8, each=8), rules=SETTLED
)
def a_live_childs_spend_counts_against_its_sibling() -> None:
    """Spend counts as soon as it is settled, not only once the child has ended."""


def no_results(agent: Figures) -> Bool:
    return all_of(agent.synthesis == 0, agent.slice == 0, agent.returns_most == 0)


@refuted(breaks=floors_honoured, rules=ALL.but(guard_draws=False), traits=[], given=[no_results])
def an_unguarded_draw_takes_anothers_floor() -> None:
    """A floor is booked at admission, and a draw that does not look at it takes the room."""


@each_step("return")
def a_parent_returns_after_dropping_a_failed_child(step: Step) -> Bool:
    def started_and_dropped(it: Record) -> Int:
        return ite((it.phase == Phase.DROPPED) & (it.starts > 0), 1, 0)

    return step.accepted & (step.before.sum("children", step.move.agent, started_and_dropped) > 0)


@reachable(
    witness=a_parent_returns_after_dropping_a_failed_child,
    traits=["failure"],
    bounds=Bounds(agents=2),
)
def a_parent_outlives_a_failed_child() -> None:
    """The failure does not climb, so the parent can still return."""

"""Reassembly: slices, the reserve, over-returns and the join."""

from budgetproof.claims import (
    ALL,
    DUE,
    NONE,
    OCCUPANCY,
    Bool,
    Bounds,
    Figures,
    Node,
    State,
    Step,
    all_of,
    always,
    each_step,
    floors_honoured,
    implies,
    no_needless_refusal,
    no_overflow,
    not_,
    nothing_silent,
    refuted,
    synthesis_fits,
    theorem,
)
from budgetproof.claims.measures import done_slice, resident
from budgetproof.claims.witnesses import a_join_fills_the_window

STATIC = NONE.but(conservation=True, admit_by_floor=True, guard_draws=True, reserve_synthesis=True)
"""Static partitioning: slices and the reserve are booked, and results are taken on trust."""

OVER = ["over-returns"]
THREE_AGENTS = Bounds(agents=3)


def six_slices(*, returns: int, synthesis: int = 13_000) -> str:
    """Six slices of 28,000 in a pool of 200,000. Framing takes 19,000 of the other 32,000."""
    return f"""
        [agents.parent]
        pool = 200_000
        overhead = 19_000
        synthesis = {synthesis}
        [agents.research]
        parent = "parent"
        count = 6
        slice = 28_000
        returns = {returns}
    """


@refuted(breaks=synthesis_fits, design=six_slices(returns=41_000), rules=STATIC)
def slices_that_fit_do_not_make_the_join_fit() -> None:
    """168,000 of slices and 32,000 of reserve fit the pool, but results are not slices."""


@theorem(holds=[synthesis_fits, no_overflow], rules=STATIC, traits=[])
def static_partitioning_is_safe_without_over_returns() -> None:
    """If no result passes its slice, and framing and working room are reserved, the join fits.
    This is for trees in which agents only work, return and join."""


@refuted(breaks=synthesis_fits, design=six_slices(returns=28_000, synthesis=14_000), rules=NONE)
def a_full_join_overflows_without_any_over_return() -> None:
    """168,000 of results, 19,000 of framing and 14,000 of working room are 201,000."""


@always
def results_are_within_slices(state: State, agent: Node) -> Bool:
    return state[agent].received <= state.sum("children", agent, done_slice)


@each_step("join")
def the_sum_decides_the_join(step: Step) -> Bool:
    agent, me = step.move.agent, step.before[step.move.agent]
    slices = step.before.sum("children", agent, done_slice)
    it, load = me.figures, slices + resident(me) + me.figures.synthesis
    enough = implies(it.has_window, load <= it.window) & implies(it.has_pool, load <= it.pool)
    fits = OCCUPANCY.fits_window(step.attempt, agent) & OCCUPANCY.fits_pool(step.attempt, agent)
    return implies(enough, fits) & implies((me.received == slices) & fits, enough)


@theorem(
    holds=the_sum_decides_the_join,
    rules=NONE,
    traits=["items"],
    lemmas=[results_are_within_slices],
    witness=a_join_fills_the_window,
)
def a_full_join_fits_exactly_when_its_sum_does() -> None:
    """Without over-returns, a join of full slices fits if, and only if, the slices, the framing
    and the working room do."""


def no_synthesis(agent: Figures) -> Bool:
    return agent.synthesis == 0


@refuted(breaks=no_overflow, rules=STATIC, traits=OVER, given=[no_synthesis])
def one_over_return_overflows_without_a_join() -> None:
    """A parent that takes only the best result can be handed one that is larger than its room."""


@each_step("truncate")
def a_result_is_cut(step: Step) -> Bool:
    return step.move.agent.figures.slice > 0


@theorem(
    holds=[no_overflow, synthesis_fits, floors_honoured, nothing_silent],
    rules=ALL.but(over_return="truncate"),
    witness=a_result_is_cut,
)
def truncating_keeps_the_join_feasible() -> None:
    """What is discarded is never loaded, what is kept fits, and every cut is reported."""


@each_step("return")
def an_over_return_is_granted(step: Step) -> Bool:
    agent = step.move.agent
    over = step.move.tokens > agent.figures.slice
    return all_of(step.accepted, over, agent.parent.figures.has_window, agent.figures.slice > 0)


@theorem(holds=[synthesis_fits, floors_honoured, nothing_silent], witness=an_over_return_is_granted)
def claiming_keeps_the_join_feasible() -> None:
    """An over-return that is paid from free room leaves the reserve whole, and losses visible."""


IN_SEQUENCE = """
    [agents.parent]
    pool = 200_000
    overhead = 19_000
    synthesis = 13_000
    [agents.early]
    parent = "parent"
    count = 5
    returns = 28_000
    [agents.last]
    parent = "parent"
    after = ["early"]
    work = 0
    slice = 28_000
    returns = [28_000, 61_000]
"""


@refuted(breaks=synthesis_fits, design=IN_SEQUENCE, rules=STATIC.but(wait_for_inputs=True))
def taking_turns_does_not_save_static_partitioning() -> None:
    """Five results of 28,000 stay in the parent when the sixth comes, at 61,000."""


@theorem(
    holds=[synthesis_fits, no_overflow],
    design=IN_SEQUENCE,
    rules=STATIC.but(wait_for_inputs=True, over_return="claim"),
)
def taking_turns_is_safe_if_each_result_is_a_claim() -> None:
    """The parent has to plan again at each result."""


@refuted(breaks=floors_honoured, faults=["pay-from-reserve"], traits=OVER)
def paying_from_the_reserve_starves_the_join() -> None:
    """The over-return is taken, and the room for the join is gone."""


@each_step("spawn")
def admissions_keep_every_promise(step: Step) -> Bool:
    return implies(step.accepted, DUE.fits(step.attempt, step.move.agent))


@refuted(
    breaks=admissions_keep_every_promise,
    faults=["pay-from-reserve"],
    traits=OVER,
    bounds=THREE_AGENTS,
)
def paying_from_the_reserve_admits_another_child() -> None:
    """The books show room that the join needs, and a further child is admitted into it."""


def the_root_has_only_a_pool(agent: Figures) -> Bool:
    return not_(agent.has_window) & (agent.has_pool == not_(agent.has_parent))


@refuted(
    breaks=synthesis_fits,
    rules=NONE.but(reserve_synthesis=True, check_synthesis=True),
    faults=["count-slices-twice"],
    traits=[],
    given=[the_root_has_only_a_pool],
)
def a_join_check_on_reserve_and_slack_accepts_too_much() -> None:
    """A check against the reserve plus what the slices leave passes a join that overflows."""


@refuted(
    breaks=no_needless_refusal,
    design=six_slices(returns=27_000),
    rules=ALL,
    faults=["count-slices-twice"],
)
def a_join_check_on_reserve_and_slack_refuses_what_fits() -> None:
    """The same check rejects six results of 27,000 in the pool that was cut for six of 28,000."""

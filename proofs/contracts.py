"""Contracts between layers: the breaker, the handoff, failure and grading."""

from budgetproof.claims import (
    ALL,
    ENDINGS,
    Bool,
    Bounds,
    Figures,
    Int,
    Node,
    Record,
    State,
    Step,
    Subtree,
    World,
    all_of,
    always,
    each_step,
    implies,
    no_false_pass,
    no_self_grading,
    not_,
    nothing_silent,
    refuted,
    report,
    summable,
    terminates,
    theorem,
    when,
)
from budgetproof.claims.measures import billed, live, losses, promised, spawned

SIGNATURES = ALL.but(breaker="signature")
THREE_AGENTS = Bounds(agents=3)


def has_the_usual_breaker(agent: Figures) -> Bool:
    return (agent.repeats == 3) & (agent.retries == 2) & implies(agent.has_fuel, agent.fuel >= 3)


@refuted(breaks=terminates, rules=SIGNATURES, traits=[], given=[has_the_usual_breaker])
def new_signatures_always_pass_the_breaker() -> None:
    """A breaker of 3 repeats and 2 retries never sees a delegation that is worded anew."""


@refuted(
    breaks=terminates,
    design="""
        [agents.layer]
        task = "the same"
        fuel = 362
        [agents.layer.delegates]
        fanout = 3
        depth = 5
    """,
    rules=SIGNATURES,
)
def counts_per_layer_allow_363_identical_delegations() -> None:
    """Three repeats in each layer, over five levels."""


@always
def restarts_are_within_retries(state: State, agent: Node) -> Bool:
    return state[agent].starts <= 1 + agent.figures.retries


@each_step("spawn")
def twins_are_within_repeats(step: Step) -> Bool:
    it = step.move.agent.figures
    earlier = step.before.sum("twins", step.move.agent, spawned)
    return implies(step.accepted & it.has_task, earlier < it.repeats)


@each_step("retry")
def a_second_retry_is_refused(step: Step) -> Bool:
    return step.refused & (step.before[step.move.agent].starts == 2)


@theorem(
    holds=[restarts_are_within_retries, twins_are_within_repeats],
    rules=SIGNATURES,
    lemmas=[restarts_are_within_retries],
    witness=a_second_retry_is_refused,
    bounds=Bounds(agents=1, items=0),
)
def the_breaker_keeps_to_its_arguments() -> None:
    """What a breaker per signature does give: no agent restarts more often than its `retries`,
    and no layer starts a task more often than its `repeats`."""


@each_step(*ENDINGS)
def a_status_other_than_ok_reaches_the_parent(step: Step) -> Bool:
    agent, after = step.move.agent, step.attempt
    me, parent = after[agent], after[agent.parent]
    told = implies(me.figures.has_parent & not_(me.ok), parent.degraded)
    return implies(step.accepted, told & implies(me.degraded, not_(me.ok)))


@each_step()
def degraded_is_for_good(step: Step) -> Bool:
    agent = step.move.agent
    return all_of(
        *(implies(step.before[x].degraded, step.after[x].degraded) for x in (agent, agent.parent))
    )


@each_step("return")
def the_root_learns_of_a_grandchilds_loss(step: Step) -> Bool:
    agent, after = step.move.agent, step.attempt
    deep = after.sum("children", agent, losses) + after[agent].losses == 0
    return step.accepted & deep & (report(after, agent) > 0)


@theorem(
    holds=[nothing_silent, a_status_other_than_ok_reaches_the_parent, degraded_is_for_good],
    witness=the_root_learns_of_a_grandchilds_loss,
    bounds=Bounds(agents=3, items=0),
)
def status_and_unresolved_items_reach_the_root() -> None:
    """With the handoff record, a leaf's status and each of its losses climb every layer."""


@refuted(breaks=nothing_silent, rules=ALL.but(structured_handoff=False), traits=[])
def free_text_loses_what_was_unresolved() -> None:
    """Without the record, the root's report lacks the loss."""


@refuted(
    breaks=no_false_pass, rules=ALL.but(structured_handoff=False, admit_by_floor=False), traits=[]
)
def free_text_passes_a_starved_result() -> None:
    """Without the record, an agent that went without its floor is taken as ok."""


@refuted(breaks=nothing_silent, faults=["summarise-away"], traits=["failure"], bounds=THREE_AGENTS)
def a_middle_layer_can_summarise_a_loss_away() -> None:
    """A layer that rewrites its children's handoffs drops what they left unresolved."""


def _handed_up(agent: Record) -> Int:
    return when(agent.ended, agent.tokens_used)


@always
def tokens_used_are_own_and_handed_up(state: State, agent: Node) -> Bool:
    me = state[agent]
    return me.tokens_used == me.billed + state.sum("children", agent, _handed_up)


@summable(live, _handed_up, Subtree(billed), over=("children",))
def ended_children_handed_up_their_spend(_: World, live: Int, handed_up: Int, billed: Int) -> Bool:
    return (live >= 0) & implies(live == 0, handed_up == billed)


@always
def handoffs_state_true_spend(state: State, agent: Node) -> Bool:
    return implies(state[agent].ended, state[agent].tokens_used == state.subtree(agent, billed))


@each_step("return")
def a_childs_spend_is_handed_up(step: Step) -> Bool:
    return step.accepted & (step.attempt[step.move.agent.parent].tokens_used > 0)


@theorem(
    holds=handoffs_state_true_spend,
    lemmas=[tokens_used_are_own_and_handed_up, ended_children_handed_up_their_spend],
    witness=a_childs_spend_is_handed_up,
    bounds=Bounds(agents=3, items=0),
)
def tokens_used_add_up_to_true_spend() -> None:
    """A handoff's `tokens_used` is what its subtree was billed, graders and failures included."""


@each_step("return")
def something_is_unresolved(step: Step) -> Bool:
    return implies(step.accepted, report(step.attempt, step.move.agent) > 0)


@refuted(breaks=something_is_unresolved, traits=[])
def unresolved_can_be_empty() -> None:
    """A clean result has nothing unresolved, so a rule against an empty list would forbid it."""


@always
def unresolved_lists_exactly_the_losses(state: State, agent: Node) -> Bool:
    return implies(state[agent].ended, report(state, agent) == state.subtree(agent, losses))


@theorem(holds=unresolved_lists_exactly_the_losses)
def unresolved_is_empty_only_if_nothing_was_lost() -> None:
    """The field is required, and it has one entry for each loss in the subtree."""


@each_step("fail", "retry", "redispatch", "drop")
def failures_stay_with_the_child(step: Step) -> Bool:
    agent, before, after = step.move.agent, step.before, step.after
    parent, later = before[agent.parent], after[agent.parent]
    kept = (later.phase == parent.phase, later.starts == parent.starts, later.work == parent.work)
    return all_of(*kept, later.received == parent.received, promised(later) == promised(parent))


@each_step("retry")
def a_child_is_rerun(step: Step) -> Bool:
    return step.accepted & step.move.agent.figures.has_parent


@theorem(
    holds=[failures_stay_with_the_child, a_status_other_than_ok_reaches_the_parent],
    witness=a_child_is_rerun,
)
def only_the_failed_part_is_rerun() -> None:
    """A parent keeps running, with its work and results, and learns of a failure as a status."""


@refuted(
    breaks=failures_stay_with_the_child, rules=ALL.but(isolate_failure=False), traits=["failure"]
)
def a_raw_failure_climbs_the_tree() -> None:
    """Without isolation a child's failure becomes its parent's."""


@refuted(breaks=nothing_silent, rules=ALL.but(isolate_failure=False), traits=["failure"])
def a_raw_failure_leaves_no_record() -> None:
    """Without isolation the root's report lacks the failure."""


@refuted(breaks=no_self_grading, rules=ALL.but(independent_grader=False), traits=["grading"])
def a_layer_grades_its_own_output() -> None:
    """Without an independent grader, the judge shares the context that it judges."""


@each_step("grade")
def a_failed_item_degrades(step: Step) -> Bool:
    failed = step.accepted & (step.move.unresolved > 0)
    return implies(failed, step.attempt[step.move.agent].degraded)


@each_step("grade")
def a_rubric_item_fails(step: Step) -> Bool:
    return step.accepted & (step.move.unresolved > 0)


@theorem(
    holds=[no_self_grading, a_failed_item_degrades, degraded_is_for_good],
    witness=a_rubric_item_fails,
    bounds=Bounds(agents=3, items=0),
)
def a_failed_rubric_item_gives_degraded() -> None:
    """The grader is outside the line that it grades, and any item that fails marks its handoff."""

"""Answers that are cut off at their cap, and agents that are given up after failing."""

from budgetproof.claims import (
    ALL,
    NONE,
    Bool,
    Bounds,
    Figures,
    Step,
    all_of,
    each_step,
    implies,
    no_false_pass,
    no_leak,
    not_,
    nothing_silent,
    refuted,
    report,
    theorem,
)

LOOPS = ["loops", "cut-offs"]
UNNOTICED = ALL.but(detect_truncation=False)
ONE_AGENT = Bounds(agents=1, items=0)


@each_step("answer")
def a_cut_off_is_a_loss_and_unsound(step: Step) -> Bool:
    before, after = step.before[step.move.agent], step.after[step.move.agent]
    return implies(step.move.unresolved > 0, after.unsound & (after.losses > before.losses))


@each_step("return")
def only_a_cut_off_is_reported(step: Step) -> Bool:
    """Its cap is too low, and it has no limit at which it could have been refused."""
    agent = step.move.agent
    it, me = agent.figures, step.attempt[agent]
    limited = it.has_parent | it.has_window | it.has_pool | it.has_spend
    reported = me.unsound & not_(me.ok) & (report(step.attempt, agent) > 0)
    return all_of(step.accepted, it.output_most > it.max_output, not_(limited), reported)


@theorem(
    holds=[a_cut_off_is_a_loss_and_unsound, no_false_pass, nothing_silent],
    witness=only_a_cut_off_is_reported,
    bounds=ONE_AGENT,
)
def no_cut_off_result_passes_or_goes_unreported() -> None:
    """With `detect-truncation` and the handoff record, nothing that rests on a cut-off answer is
    passed on as ok, and the root's report has each of them."""


def has_room_for_its_floor(agent: Figures) -> Bool:
    """A result from less room is unsound too, which takes `admit-by-floor`."""
    return not_(agent.has_pool) & implies(agent.has_window, agent.floor <= agent.window)


@theorem(
    holds=[no_false_pass, nothing_silent],
    rules=NONE.but(detect_truncation=True, structured_handoff=True),
    traits=LOOPS,
    given=[has_room_for_its_floor],
    witness=only_a_cut_off_is_reported,
    bounds=ONE_AGENT,
)
def detection_and_handoffs_are_enough_for_cut_offs() -> None:
    """Loops that do not fail, are not cancelled and have no inputs need no other rule for that."""


@refuted(
    breaks=no_false_pass,
    rules=NONE.but(detect_truncation=True),
    traits=LOOPS,
    given=[has_room_for_its_floor],
    bounds=ONE_AGENT,
)
def free_text_passes_a_cut_off_that_was_noticed() -> None:
    """Without the handoff record, what an agent has noticed does not reach its parent."""


@refuted(breaks=no_false_pass, rules=UNNOTICED, traits=LOOPS, bounds=ONE_AGENT)
def an_unnoticed_cut_off_passes_as_ok() -> None:
    """Without `detect-truncation`, an answer that stopped at its cap is taken for a whole one."""


@refuted(breaks=nothing_silent, rules=UNNOTICED, traits=LOOPS, bounds=ONE_AGENT)
def an_unnoticed_cut_off_is_never_reported() -> None:
    """Without `detect-truncation`, the root's report lacks the loss."""


@refuted(breaks=no_leak, rules=ALL.but(release_on_failure=False), traits=["failure", "slots"])
def a_failed_agent_keeps_its_slot() -> None:
    """Without `release-on-failure`, an agent that is given up still counts against `slots`."""

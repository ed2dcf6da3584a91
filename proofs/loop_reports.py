"""Public bug reports about loops, as designs: each is violated, and then proved with its fix.

`docs/field-reports.md` gives their symptoms. Figures that a report does not give are ours.
"""

from budgetproof.claims import (
    NONE,
    Bool,
    Step,
    compaction_helps,
    each_step,
    never_stuck,
    no_overflow,
    refuted,
    spend_bounded,
    theorem,
)

ROOM_FOR_OUTPUT = """
    [agents.subagent]
    window = 262_144
    overhead = 30_000
    calls = [1, 8]
    output = [0, 2_000]
    max_output = 32_768
    tool_results = [0, 28_000]
    compaction = {{ at = {at}, keep = 20_000, summary = [0, 2_000] }}
"""


@refuted(breaks=no_overflow, design=ROOM_FOR_OUTPUT.format(at=229_378))
def input_and_requested_output_pass_the_window_by_one() -> None:
    """229,377 and 32,768 in 262,144: github.com/howmp/dsh-pentest/issues/9"""


@theorem(holds=no_overflow, design=ROOM_FOR_OUTPUT.format(at=229_377))
def the_trigger_subtracts_the_requested_output() -> None:
    """It compacts as soon as the history and the requested output would not fit."""


FUTILE = """
    [agents.assistant]
    window = 128_000
    overhead = 55_000
    calls = [1, 50]
    output = [100, 2_000]
    tool_results = [0, 6_000]
    compaction = {{ at = "70%", keep = {keep}, summary = [1_000, 4_000] }}
"""


@refuted(breaks=compaction_helps, design=FUTILE.format(keep=32_000))
def what_compaction_keeps_trips_the_trigger_again() -> None:
    """89 compactions in a day: github.com/openclaw/openclaw/issues/78367"""


@theorem(holds=[compaction_helps, no_overflow], design=FUTILE.format(keep=30_599))
def keeping_less_ends_below_the_trigger() -> None:
    """55,000 of overhead, 30,599 kept and 4,000 of summary are below 89,600."""


COUNTS_LOW = """
    [agents.client]
    window = 72_000
    overhead = 15_000
    calls = [1, 12]
    output = [0, 1_000]
    tool_results = [0, 6_000]
    compaction = {{ at = {at}, keep = 10_000, summary = [0, 2_000] }}
"""


@refuted(breaks=no_overflow, design=COUNTS_LOW.format(at=80_000))
def a_client_that_counts_low_compacts_too_late() -> None:
    """74,490 in a window of 72,000: github.com/ericc-ch/copilot-api/issues/210"""


@theorem(holds=no_overflow, design=COUNTS_LOW.format(at=63_001))
def a_trigger_in_real_tokens_fits_the_real_window() -> None:
    """It leaves room for one more turn and the summary."""


GROWING_SUBAGENT = """
    [agents.chat]
    window = 32_768
    overhead = 2_000
    calls = 2
    output = [0, 500]
    compaction = { at = 24_000, keep = 4_000, summary = [0, 1_000] }
    [agents.subagent]
    parent = "chat"
    window = 32_768
    overhead = 2_000
    returns = [0, 500]
    calls = [1, 30]
    output = [0, 500]
    tool_results = [1_000, 1_500]
"""


@refuted(breaks=no_overflow, design=GROWING_SUBAGENT)
def subagents_skip_compaction_and_grow() -> None:
    """By 1,000 to 2,000 a turn: github.com/open-webui/open-webui/issues/29872"""


@theorem(
    holds=[no_overflow, compaction_helps],
    design=GROWING_SUBAGENT
    + "    compaction = { at = 24_000, keep = 4_000, summary = [0, 1_000] }",
)
def subagents_compact_as_their_parent_does() -> None:
    """They have the same window, so the same trigger serves."""


LARGE_RESERVATIONS = """
    [agents.runner]
    spend = "$0.50"
    overhead = 2_000
    calls = 5
    output = [0, 1_000]
    max_output = {max_output}
    price = {{ input = 3, output = 15 }}
"""
RESERVING = NONE.but(call_check="reserve", inherit_limit=True, refund_unspent_only=True)


@each_step("call")
def no_call_is_refused(step: Step) -> Bool:
    return step.accepted


@refuted(
    breaks=no_call_is_refused, design=LARGE_RESERVATIONS.format(max_output=64_000), rules=RESERVING
)
def a_fair_cap_refuses_a_call_that_reserves_too_much() -> None:
    """It reserves $0.966, and costs $0.021: github.com/andreasronge/ptc_runner/issues/1692"""


@theorem(
    holds=[never_stuck, spend_bounded],
    design=LARGE_RESERVATIONS.format(max_output=1_000),
    rules=RESERVING,
)
def asking_only_for_the_output_needed_fits_the_cap() -> None:
    """Each call reserves about what it can cost, and every run can finish within the cap."""

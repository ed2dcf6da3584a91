"""Public bug reports about cut-offs, late compaction, forks and endings, as designs.

Each is violated, and then proved with its fix. `docs/field-reports.md` gives their symptoms.
Figures that a report does not give are ours.
"""

from budgetproof.claims import (
    NONE,
    never_stuck,
    no_false_pass,
    no_leak,
    no_overflow,
    nothing_silent,
    refuted,
    spend_bounded,
    theorem,
)

THINKING = """
    [agents.importer]
    window = 200_000
    overhead = 10_000
    calls = [2, 8]
    output = [200, 12_000]
    max_output = 8_000
    tool_results = [0, 10_000]
"""
HANDOFFS = NONE.but(structured_handoff=True)


@refuted(breaks=no_false_pass, design=THINKING, rules=HANDOFFS)
def thinking_uses_the_whole_cap() -> None:
    """The empty answer counts as a success: github.com/wippyai/framework/pull/115"""


@theorem(
    holds=[no_false_pass, nothing_silent],
    design=THINKING,
    rules=HANDOFFS.but(detect_truncation=True),
)
def the_stop_reason_marks_the_answer() -> None:
    """An answer that stops at its cap is reported, and its result is not ok."""


ONE_SLOT = """
    [agents.user]
    slots = 1
    [agents.task]
    parent = "user"
    count = 8
    may_fail = true
"""
ISOLATING = HANDOFFS.but(breaker="fuel", isolate_failure=True)


@refuted(breaks=no_leak, design=ONE_SLOT, rules=ISOLATING)
def a_dead_task_keeps_the_only_slot() -> None:
    """513 others wait for it: github.com/KnoWhiz/DoWhiz/issues/1511"""


@theorem(holds=no_leak, design=ONE_SLOT, rules=ISOLATING.but(release_on_failure=True))
def a_dead_task_frees_its_slot() -> None:
    """A task that is given up holds nothing."""


CAPPED = """
    [agents.main]
    spend = "$1"
    overhead = 10_000
    calls = [2, 4]
    output = [100, 500]
    price = { input = 3, output = 15 }
    [agents.sub]
    parent = "main"
    overhead = 10_000
    calls = [1, 30]
    output = [100, 500]
    tool_results = [0, 2_000]
    returns = [100, 500]
    price = { input = 3, output = 15 }
    [rules]
"""
CHECKING = NONE.but(call_check="settled", inherit_limit=True, refund_unspent_only=True)


@refuted(breaks=never_stuck, design=CAPPED, rules=CHECKING)
def a_subagent_reaches_the_cap_and_hangs() -> None:
    """Its parent waits for ever: github.com/anthropics/claude-agent-sdk-python/issues/1273"""


@theorem(holds=[never_stuck, spend_bounded], design=CAPPED + "    guard = true")
def a_guard_ends_the_subagent_at_the_cap() -> None:
    """The subagent ends with a loss, and the call in which its parent reads that is kept back."""


FORKS = """
    [agents.main]
    window = 1_000_000
    overhead = 30_000
    calls = [2, 100]
    output = [100, 1_000]
    tool_results = [0, 5_800]
    [agents.fork]
    parent = "main"
    count = 4
    optional = true
    inherits = true
    window = {window}
    calls = [1, 20]
    output = [100, 1_000]
    tool_results = [0, 3_000]
    returns = [200, 1_000]
"""


@refuted(breaks=no_overflow, design=FORKS.format(window=750_000))
def forks_start_with_the_whole_history() -> None:
    """Each can begin with 706,200 tokens: github.com/anthropics/claude-code/issues/79735"""


@theorem(holds=no_overflow, design=FORKS.format(window=783_200))
def a_forks_window_holds_both_histories() -> None:
    """706,200 of its parent's, and 77,000 of its own."""


NEWEST_MESSAGE = """
    [agents.assistant]
    window = 8_192
    overhead = 412
    calls = [1, 20]
    output = [50, 1_000]
    max_output = 1_164
    tool_results = [0, {tool_results}]
    compaction = {{ at = 7_029, keep = 6_616, sends = 0, keeps_last_turn = true }}
"""


@refuted(breaks=no_overflow, design=NEWEST_MESSAGE.format(tool_results=7_417))
def trimming_never_drops_the_newest_message() -> None:
    """It does not fit by itself: github.com/continuedev/continue/issues/5899"""


@theorem(holds=no_overflow, design=NEWEST_MESSAGE.format(tool_results=5_616))
def a_capped_tool_result_fits_the_last_turn() -> None:
    """412 of overhead, 1,000 of output, 5,616 from tools and 1,164 of room are 8,192."""


READ_LATE = """
    [agents.coder]
    window = 131_072
    overhead = 15_000
    calls = [1, 100]
    output = [100, 2_000]
    max_output = 16_384
    tool_results = [0, 8_000]
    [agents.coder.compaction]
    at = 76_384
    counts = "last-call"
    keep = 10_000
    summary = [500, 4_000]
    lag = {lag}
"""


@refuted(breaks=no_overflow, design=READ_LATE.format(lag=4))
def a_long_tool_loop_runs_past_the_trigger() -> None:
    """It is read only when a run begins or ends: github.com/can1357/oh-my-pi/issues/3174"""


@theorem(holds=no_overflow, design=READ_LATE.format(lag=3))
def the_trigger_is_read_within_three_calls() -> None:
    """Each call for which it is put off adds up to 10,000, and three of them fit."""

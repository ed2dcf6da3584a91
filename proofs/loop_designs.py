"""Worked designs on both sides of the conditions that `loops.py` proves for any tree.

Take a window of 200,000, an overhead of 20,000, room for 32,000 of output, and turns that generate
up to 4,000 and get up to 25,000 from tools. With the current count the trigger can be 168,001. With
the count of the last call it can be only 143,001.
"""

from budgetproof.claims import compaction_helps, no_overflow, refuted, theorem


def coder(at: int, counts: str = "current", keep: int = 20_000) -> str:
    """The agent at the top of this file."""
    return f"""
        [agents.coder]
        window = 200_000
        overhead = 20_000
        calls = [1, 8]
        output = [0, 4_000]
        max_output = 32_000
        tool_results = [0, 25_000]
        [agents.coder.compaction]
        at = {at}
        counts = "{counts}"
        keep = {keep}
        summary = [0, 3_000]
    """


@theorem(holds=no_overflow, design=coder(168_001))
def a_trigger_that_leaves_the_outputs_room_fits() -> None:
    """168,000 sent and 32,000 of room fill the window."""


@refuted(breaks=no_overflow, design=coder(168_002))
def a_trigger_that_ignores_the_outputs_room_overflows() -> None:
    """The history is below the trigger and the window, and its call is one token too large."""


@theorem(holds=no_overflow, design=coder(143_001, "last-call"))
def a_stale_trigger_that_leaves_a_turns_room_fits() -> None:
    """143,000 counted, 25,000 from tools and 32,000 of room fill the window."""


@refuted(breaks=no_overflow, design=coder(143_002, "last-call"))
def a_stale_trigger_one_token_higher_overflows() -> None:
    """The tool results come after the count, and nothing looks at them before they are sent."""


@refuted(
    breaks=no_overflow,
    design="""
        [agents.lead]
        window = 200_000
        overhead = 20_000
        calls = [2, 8]
        output = [0, 2_000]
        max_output = 8_000
        tool_results = [0, 25_000]
        compaction = { at = 160_000, keep = 20_000, summary = [0, 3_000] }
        [agents.researcher]
        parent = "lead"
        count = 5
        returns = [0, 10_000]
    """,
)
def a_trigger_that_ignores_a_wave_of_results_overflows() -> None:
    """It leaves room for a turn of its own. Five results land at once, and the summariser's call
    does not fit."""


@refuted(
    breaks=no_overflow,
    design="""
        [agents.lead]
        window = 1_000_000
        overhead = 20_000
        calls = 2
        output = [0, 2_000]
        compaction = { at = 850_000, keep = 20_000, summary = [0, 3_000] }
        [agents.child]
        parent = "lead"
        window = 200_000
        overhead = 20_000
        calls = [1, 8]
        output = [0, 2_000]
        tool_results = [0, 25_000]
        compaction = { at = 850_000, keep = 20_000, summary = [0, 3_000] }
    """,
)
def a_child_that_compacts_at_its_parents_threshold_overflows() -> None:
    """85% of the parent's window is beyond the whole of the child's."""


@refuted(breaks=compaction_helps, design=coder(100_000, keep=80_000))
def a_compaction_can_leave_the_history_above_its_trigger() -> None:
    """20,000 of overhead, 80,000 kept and a summary are more than the trigger of 100,000."""

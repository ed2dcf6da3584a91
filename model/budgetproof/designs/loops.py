"""The figures of a looping agent that follow from its keys."""

from collections.abc import Mapping
from fractions import Fraction
from math import ceil, floor
from typing import Any

from budgetproof.designs.schema import KEYS
from budgetproof.vocabulary import Range

Table = Mapping[str, Any]
"""The keys that an `[agents.NAME]` table gives, with their values read."""


def flattened(table: Table) -> Table:
    """An agent's table that also has the keys of its compaction, under their figures' names."""
    inner = {KEYS.get(f"compaction.{x}", x): y for x, y in table.get("compaction", {}).items()}
    if "counts_last_call" in inner:
        inner["counts_last_call"] = inner["counts_last_call"] == "last-call"
    return {**table, **inner}


def compacts(table: Table) -> bool:
    return "compact_at" in table or table.get("on_overflow", False)


def generated(table: Table) -> Range:
    """What a turn's call generates: the `output` that it needs, up to its cap."""
    least, most = table["output"]
    cap = table.get("max_output", most)
    return Range(min(least, cap), min(most, cap))


def calls_within_totals(table: Table) -> Range:
    """Its `calls`, but no more than its totals allow if every turn adds the least."""
    least, most = table["calls"]
    # A call that is aborted is a turn that adds no output.
    if "total_output" in table and generated(table).least and not table.get("may_cancel"):
        most = min(most, table["total_output"] // generated(table).least)
    if "total_tool_results" in table and (each := table.get("tool_results", Range()).least):
        most = min(most, table["total_tool_results"] // each + 1)
    return Range(least, max(least, most))


def loop_figures(table: Table) -> dict[str, Any]:
    """The figures of its loop, with `compact_at` and `keep` in the tokens that it counts."""
    if "output" not in table:
        return {}
    cap = table.get("max_output", table["output"].most)
    figures = {"loops": True, "max_output": cap, **_window(table, cap)}
    if isinstance(at := table.get("compact_at"), Fraction):
        figures["compact_at"] = max(int(at * table["window"]), 1)
    elif at is None and compacts(table):
        # The least history with which a turn's call would not fit.
        known = {"least_room": cap, **table, **figures}
        figures["compact_at"] = max(known["window"] - known["least_room"] + 1, 1)
    return figures


def _window(table: Table, cap: int) -> dict[str, int]:
    """With the same room in every call, to fit a window is to send at most a limit on input."""
    if "input_limit" not in table:
        return {}
    caps = [cap]
    if compacts(table):
        caps.append(table.get("max_summary", table.get("summary", Range()).most))
    window = table["input_limit"] + max(caps)
    total = table.get("total_limit", window + 1)
    if total <= table["input_limit"] + min(caps):  # No call can pass the limit on input first.
        return {"window": total}
    return {"least_room": max(caps), "window": min(window, total)}


def in_true_tokens(figures: Table, estimate: tuple[Fraction, Fraction]) -> dict[str, int]:
    """The compaction of an agent whose count is some share of its true tokens.

    With `at = 100` and shares of 50% to 100%, it may compact from 100 tokens, and must from 200.
    """
    (lowest, highest), at = estimate, figures["compact_at"]
    return {
        "compact_at": ceil(at / lowest),
        "early": ceil(at / lowest) - ceil(at / highest),
        "keep": floor(figures.get("keep", 0) / lowest),
    }

"""The keys of a looping agent, and the combinations of them that make no sense."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from budgetproof.designs.schema import KEYS
from budgetproof.validation import error_at
from budgetproof.vocabulary import Range

Table = Mapping[str, Any]
"""The keys that an `[agents.NAME]` table gives, with their values read."""

_EXCLUDED = {
    "work": "give what its tools add as tool_results",
    "call_cost": "each call is billed what it sends and generates",
    "synthesis": "the call after a result is its join",
}


def flattened(table: Table) -> Table:
    """An agent's table with the keys of its compaction under their figures' names."""
    inner = {KEYS[f"compaction.{key}"]: x for key, x in table.get("compaction", {}).items()}
    if "counts_last_call" in inner:
        inner["counts_last_call"] = inner["counts_last_call"] == "last-call"
    return {key: value for key, value in table.items() if key != "compaction"} | inner


def loop_figures(table: Table) -> dict[str, Any]:
    """The figures of its loop that follow from other keys."""
    if "output" not in table:
        return {}
    room, output, at = table.get("max_output"), table["output"], table.get("compact_at")
    room = output.most if room is None else room
    figures = {
        "loops": True,
        "max_output": room,
        "output": Range(min(output.least, room), min(output.most, room)),
        "compact_at": max(int(at * table["window"]), 1) if isinstance(at, Fraction) else at,
    }
    if "input_limit" in table:
        # With the same room in every call, to fit this window is to send at most the limit.
        room = max(room, table.get("summary", Range()).most)
        figures |= {"least_room": room, "window": table["input_limit"] + room}
    return figures


def check_loops(tables: Mapping[str, Table]) -> None:
    """Refuse the first bad combination of keys."""
    for name, table in tables.items():
        for key, cause in _mistakes(table, tables.get(table.get("parent", ""), {})):
            raise error_at(("agents", name, *key.split(".")), cause)


def _mistakes(table: Table, parent: Table) -> list[tuple[str, str]]:
    found = []
    if "per_turn" in table and "output" not in parent:
        found.append(("per_turn", "only a parent that loops has turns; give its parent an output"))
    if "output" in parent and not table.get("optional"):
        count = table.get("count", 1)
        waves, calls = -(-count // table.get("per_turn", count)), parent.get("calls", Range()).most
        if 0 < calls <= waves:
            cause = (
                f"its parent needs {waves + 1:,} calls, one before and one after each wave of"
                f" results, and has at most {calls:,}; raise its calls, or make this kind optional"
            )
            found.append(("per_turn" if "per_turn" in table else "parent", cause))
    if "output" not in table and "per_turn" in table.get("delegates", {}):
        found.append(
            ("delegates.per_turn", "only an agent that loops has turns; give it an output")
        )
    if "output" not in table:
        keys = {key: key for key in ("max_output", "tool_results")} | {"compact_at": "compaction"}
        cause = "only an agent that loops has this; give it an output"
        return found + [(key, cause) for name, key in keys.items() if name in table]
    found += [
        (key, f"cannot go with output: {why}") for key, why in _EXCLUDED.items() if key in table
    ]
    if not table.get("calls", Range()).most:
        found.append(("calls", "an agent that loops needs its turns, such as calls = [1, 30]"))
    if table.get("max_output", most := table["output"].most) < most:
        found.append(("max_output", f"is below the most output, {most:,}, which it must hold"))
    if isinstance(table.get("compact_at"), Fraction) and "window" not in table:
        found.append(("compaction.at", "a percentage needs a window; give one, or give tokens"))
    return found

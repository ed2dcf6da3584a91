"""The combinations of a loop's keys that make no sense."""

from collections.abc import Iterator, Mapping
from fractions import Fraction

from budgetproof.designs.loops import Table, calls_within_totals, generated
from budgetproof.validation import error_at
from budgetproof.vocabulary import Range

_Mistakes = Iterator[tuple[str, str]]
"""Each key that is wrong, with the cause."""

_NEED_A_LOOP = ("max_output", "tool_results", "total_output", "total_tool_results", "compaction")
_NEED_A_TRIGGER = ("lag", "counts", "estimate")
_EXCLUDED = {
    "work": "give what its tools add as tool_results",
    "call_cost": "each call is billed what it sends and generates",
    "synthesis": "the call after a result is its join",
}


def check_loops(tables: Mapping[str, Table]) -> None:
    """Refuse the first bad combination of keys. A parent's table comes before its children's."""
    for name, table in tables.items():
        own = _of_a_loop(table) if "output" in table else _without_a_loop(table)
        for key, cause in (*own, *_as_a_child(table, tables.get(table.get("parent", ""), {}))):
            raise error_at(("agents", name, *key.split(".")), cause)


def _without_a_loop(table: Table) -> _Mistakes:
    if "per_turn" in table.get("delegates", {}):
        yield "delegates.per_turn", "only an agent that loops has turns; give it an output"
    for key in _NEED_A_LOOP:
        if key in table:
            yield key, "only an agent that loops has this; give it an output"


def _of_a_loop(table: Table) -> _Mistakes:
    for key, why in _EXCLUDED.items():
        if key in table:
            yield key, f"cannot go with output: {why}"
    if not table.get("calls", Range()).most:
        yield "calls", "an agent that loops needs its turns, such as calls = [1, 30]"
    if table.get("max_output") == 0 and table["output"].most:
        yield "max_output", "must be at least 1, or no call could generate its output"
    yield from _of_totals(table)
    if "compaction" in table:
        yield from _of_compaction(table)


def _of_totals(table: Table) -> _Mistakes:
    calls = table.get("calls", Range()).least
    for key, turns, each in (
        ("total_output", calls, generated(table).least),
        ("total_tool_results", calls - 1, table.get("tool_results", Range()).least),
    ):
        if table.get(key, turns * each) < turns * each:
            need = f"{turns:,} x {each:,} = {turns * each:,}"
            yield key, f"is below what its least calls need, {need}"


def _of_compaction(table: Table) -> _Mistakes:
    if "compact_at" not in table:
        if not table.get("on_overflow"):
            yield "compaction.at", "missing; give it, or on_overflow = true"
        for key in _NEED_A_TRIGGER:
            if key in table["compaction"]:
                yield f"compaction.{key}", "needs an at; on_overflow alone counts nothing"
    if "window" not in table:
        if isinstance(table.get("compact_at"), Fraction):
            yield "compaction.at", "a percentage needs a window; give one, or give tokens"
        if table.get("on_overflow"):
            yield "compaction.on_overflow", "needs a window to overflow; give one"
    if table.get("max_summary") == 0 and table.get("summary", Range()).most:
        yield "compaction.max_output", "must be at least 1, or no call could generate its summary"


def _as_a_child(table: Table, parent: Table) -> _Mistakes:
    if "per_turn" in table and "output" not in parent:
        yield "per_turn", "only a parent that loops has turns; give its parent an output"
    if table.get("inherits"):
        if "parent" not in table:
            yield "inherits", "the root has no parent; give what it starts with as overhead"
        elif "output" not in parent:
            yield "inherits", "only a parent that loops has a history; give its parent an output"
        elif table.get("calls", Range()).most and not table.keys() & {"output", "call_cost"}:
            yield "inherits", "its calls send that history; give it an output, or a call_cost"
    if "output" in parent and not table.get("optional"):
        count = table.get("count", 1)
        waves, calls = -(-count // table.get("per_turn", count)), calls_within_totals(parent).most
        if calls <= waves:
            limit = "calls" if calls == parent["calls"].most else "totals"
            yield (
                "per_turn" if "per_turn" in table else "parent",
                f"its parent needs {waves + 1:,} calls, one before and one after each wave of"
                f" results, and has at most {calls:,}; raise its {limit},"
                " or make this kind optional",
            )

"""The defaults that depend on other keys, or on other agents. None of them flatters a design."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from budgetproof.designs.loops import Table, calls_within_totals, compacts, generated
from budgetproof.vocabulary import Item, Range


def with_defaults(
    written: Mapping[str, Table], items: Mapping[str, Item], *, guarded: bool
) -> dict[str, Table]:
    """The tables, which come after their parents, with those defaults filled in.

    Totals lower the most `calls`, but not those of a `guarded` design: a guard allows them all.
    """
    tables: dict[str, dict[str, Any]] = {}
    children: dict[str | None, list[Table]] = defaultdict(list)
    for name, table in written.items():
        tables[name] = _own_defaults(table, tables.get(table.get("parent", ""))) | dict(table)
        if "output" in table and not guarded:
            tables[name]["calls"] = calls_within_totals(table)
        children[table.get("parent")].append(tables[name])
    for name, table in tables.items():
        if inputs := [tables[other] for other in table.get("after", ())]:
            table.setdefault("work", _results(inputs))
        if "calls" in table and "output" not in table:
            table.setdefault("call_cost", _call_cost(table, children[name], items))
    return dict(tables)


def _own_defaults(table: Table, parent: Table | None) -> dict[str, Any]:
    defaults: dict[str, Any] = {}
    if "call_cost" in table:
        defaults["calls"] = Range(1, 1)
    if "output" in table and parent is not None:
        defaults["returns"] = generated(table)
    if compacts(table) and table.get("sends") != 0:
        cap = table.get("max_summary", generated(table).most)
        defaults["summary"] = Range(0, min(table["output"].most, cap))
    if "per_turn" in table and "count" not in table and parent is not None:
        # A wave can follow each of the parent's calls but its last.
        waves = max(parent["calls"].most - 1, 1)
        defaults |= {"count": table["per_turn"] * waves, "optional": True}
    return defaults


def _results(kinds: Iterable[Table]) -> Range:
    """What all the copies of some kinds return between them."""
    least = most = 0
    for table in kinds:
        count, returns = table.get("count", 1), table.get("returns", Range())
        if not table.get("optional"):
            least += count * min(returns.least, table.get("slice", returns.least))
        most += count * returns.most
    return Range(least, most)


def _call_cost(table: Table, children: Iterable[Table], items: Mapping[str, Item]) -> Range:
    """A call sends at least the overhead. At most it sends all that the agent can hold, and
    generates its result."""
    overhead = table.get("overhead", 0)
    read = sum(items[name].tokens for name in table.get("reads", ()))
    held = overhead + read + table.get("work", Range()).most + table.get("synthesis", 0)
    return Range(overhead, held + _results(children).most + table.get("returns", Range()).most)

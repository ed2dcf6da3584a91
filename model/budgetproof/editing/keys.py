"""The keys of a design that can be tuned, such as `agents.lead.compaction.at`."""

import tomllib
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from budgetproof.designs import Design
from budgetproof.designs.forms import Dollars
from budgetproof.designs.loops import Table, loop_figures
from budgetproof.designs.schema import KEYS
from budgetproof.designs.windows import with_window
from budgetproof.validation import dotted
from budgetproof.vocabulary import FIGURES, InputError, Range, suggestion

_AMOUNTS = ("number", "limit", "range")
_TUNABLE = {"count": "count"} | {x: y for x, y in KEYS.items() if FIGURES[y].form in _AMOUNTS}
"""Each key with an amount, and its name in a table. `check/settings.py` says which a fix tries."""
_OF_DELEGATES = {f"delegates.{name}": name for name in ("fanout", "depth", "per_turn")}
"""Those that are in its `delegates` table."""


def place_of(design: Design, kind_name: str) -> str:
    """What the keys of a kind begin with, such as `agents.lead`."""
    return dotted("agents", design.table_of(kind_name))


def item_key(name: str) -> str:
    """The key that tunes an item's size."""
    return dotted("items", name, "tokens")


@lru_cache(maxsize=1024)
def path_of(key: str) -> tuple[str, ...]:
    """The tables that a dotted key is in, and then its own name."""
    path, within = [], tomllib.loads(f"{key} = 0")
    while isinstance(within, dict):
        [(name, within)] = within.items()
        path.append(name)
    return tuple(path)


def keys_of(design: Design, kind_name: str) -> dict[str, int]:
    """The keys that tune one kind, with their values; of a range, the upper end.

    A delegate has those of its first layer.
    """
    place = place_of(design, kind_name)
    return {
        f"{place}.{key}": value.most if isinstance(value, Range) else value
        for key, value in _tunable(design, design.table_of(kind_name)).items()
    }


def all_keys(design: Design) -> dict[str, int]:
    """Those of every kind and item."""
    keys = {key: value for name in design.tables for key, value in keys_of(design, name).items()}
    return keys | {item_key(item.name): item.tokens for item in design.items}


def is_stated(design: Design, key: str) -> bool:
    """Whether the file itself gives a tunable key."""
    section, name, inner = _parts(key)
    if section == "items":
        return True
    table = design.written[name]
    return _TUNABLE.get(inner) in table or _OF_DELEGATES.get(inner) in table.get("delegates", ())


def lower_end(design: Design, key: str) -> int:
    """Of a tunable key, or 0 if it is no range."""
    section, name, inner = _parts(key)
    table = design.tables[name] if section == "agents" else {}
    return value.least if isinstance(value := table.get(_TUNABLE.get(inner, "")), Range) else 0


def with_value(design: Design, key: str, value: int) -> Design:
    """A design with one key changed, and the defaults that follow from it.

    Of a range, the upper end changes, and the lower end falls to it if it must. A count of 0
    removes the kind and its descendants. A `compaction.at` makes a looping agent compact, if it
    did not, and a `delegates.depth` ends a delegation that had no end.
    """
    return with_values(design, {key: value})


def with_values(design: Design, changes: Mapping[str, int]) -> Design:
    """The same for several keys at once."""
    written, items = dict(design.written), dict(design.written_items)
    for key, value in changes.items():
        if value < 0:
            raise InputError(f"{design.source}: {key}: cannot be negative, but is {value}")
        section, name, inner = _parts(key)
        if section == "items" and name in items and inner == "tokens":
            items[name] = replace(items[name], tokens=value)
        elif section == "agents" and name in written and (new := _set(design, name, inner, value)):
            written[name] = _merged(written[name], new)
        else:
            cause = f"not a tunable key{suggestion(key, all_keys(design))}"
            raise InputError(f"{design.source}: {key}: {cause}")
    return replace(design, written=written, written_items=items)


def _parts(key: str) -> tuple[str, str, str]:
    """`agents` or `items`, the name of one, and the rest of the key."""
    section, name, *inner = path_of(key)
    return section, name, ".".join(inner)


def _set(design: Design, name: str, inner: str, value: int) -> Table | None:
    """What a change writes into a table, if the key is one that it can have."""
    table = design.written[name]
    if inner in _OF_DELEGATES:
        return {"delegates": {_OF_DELEGATES[inner]: value}} if "delegates" in table else None
    unset = {"compaction.at": 0} if "output" in table else {}
    if (old := {**unset, **_tunable(design, name)}.get(inner)) is None:
        return None
    new = Range(min(old.least, value), value) if isinstance(old, Range) else value
    return {_TUNABLE[inner]: Dollars(value) if type(old) is Dollars else new}


def _tunable(design: Design, name: str) -> Table:
    """The keys that a table gives, and those whose default an owner could change."""
    table, written = design.tables[name], design.written[name]
    parent = design.tables.get(table.get("parent", ""))
    values: dict[str, object] = {"overhead": 0, "returns": Range(), "calls": Range()}
    if "output" in table:
        values["tool_results"] = Range()
    else:
        values |= {"synthesis": 0, "work": Range(), "call_cost": Range()}
    if parent is not None:
        values |= {"count": 1} | ({"per_turn": table.get("count", 1)} if "output" in parent else {})
    values |= {**table, **loop_figures(table)}
    if "calls" in written:  # Its totals may have lowered them.
        values["calls"] = written["calls"]
    if "window" in written and "window_of_model" not in written:
        values["window"] = written["window"]
    if parent is None:
        values.pop("count", None)
    found = {key: values[x] for key, x in _TUNABLE.items() if values.get(x) is not None}
    if delegation := table.get("delegates"):
        waves = {"per_turn": delegation["fanout"]} if "output" in table else {}
        delegation = waves | delegation
        found |= {key: delegation[x] for key, x in _OF_DELEGATES.items() if x in delegation}
    return found


def _merged(table: Table, new: Table) -> Table:
    merged = {**table, **new}
    if "delegates" in new:
        merged["delegates"] = {**table["delegates"], **new["delegates"]}
    return with_window(merged, new["window"]) if "window" in new else merged

"""Reading a design file, and checking that its names form one tree."""

import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from budgetproof.designs import limits
from budgetproof.designs.accounts import read_accounts
from budgetproof.designs.combinations import check_loops
from budgetproof.designs.design import Design, assemble
from budgetproof.designs.guarded import guard_rules
from budgetproof.designs.loops import Table, flattened
from budgetproof.designs.money import with_prices
from budgetproof.designs.schema import DESIGN
from budgetproof.designs.syntax import doubts, read_tables
from budgetproof.validation import error_at, in_file, read_text, shortened
from budgetproof.vocabulary import ALL, NONE, InputError, Item, Mode, Rules, suggestion


def load_design(path: Path | str) -> Design:
    """Read a design file. An `InputError` names the file, the place and the cause."""
    return parse_design(read_text(Path(path), limit=limits.FILE_BYTES), str(path))


def parse_design(text: str, source: str) -> Design:
    """Read the text of a design file, which messages call `source`."""
    with in_file(source):
        if len(text) > limits.FILE_BYTES:
            raise InputError(f"larger than the limit of {limits.FILE_BYTES:,} bytes")
        document = DESIGN(read_tables(text.removeprefix("\ufeff")), ())
        agents = document.get("agents", {})
        tables = {name: with_prices(name, flattened(table)) for name, table in agents.items()}
        items = {name: Item(name, **item) for name, item in document.get("items", {}).items()}
        if len(items) > limits.ITEMS:
            raise error_at(("items",), f"more items than the limit of {limits.ITEMS:,}")
        _check_names(tables, items)
        ordered = _depth_first(tables)
        check_loops(ordered)
        modes = document.get("rules", {})
        guarded, strongest = modes.pop("guard", False), modes.pop("all", False)
        rules = (ALL if strongest else NONE).but(**modes)
        design = assemble(source, guard_rules(rules) if guarded else rules, ordered, items)
        return replace(
            design,
            accounts=read_accounts(document.get("accounts"), tables),
            guarded=guarded,
            waive=document.get("waive", frozenset()),
            warnings=(*doubts(text), *_overruled(modes, design.rules)),
        )


def _overruled(stated: Mapping[str, Mode], rules: Rules) -> Iterator[str]:
    """A warning if `guard = true` has changed a rule that the file names."""
    if names := [rule for rule, mode in stated.items() if rules.but(**{rule: mode}) != rules]:
        yield f"guard = true stands for a guard's own rules, and so overrules {', '.join(names)}"


def _check_names(tables: Mapping[str, Table], items: Collection[str]) -> None:
    for name, table in tables.items():
        for key, what, known in (
            ("parent", "agent", tables),
            ("after", "agent", tables),
            ("grades", "agent", tables),
            ("reads", "item", items),
        ):
            for other in _named(table, key):
                if other not in known:
                    cause = f"no {what} is called {other!r}{_nearest(other, known)}"
                    raise error_at(("agents", name, key), cause)
    _check_no_cycle(tables, "parent")
    _check_one_root(tables)
    for name, table in tables.items():
        for other in _named(table, "after"):
            if tables[other].get("parent") != table.get("parent"):
                raise error_at(("agents", name, "after"), f"{other!r} is not its sibling")
    _check_no_cycle(tables, "after")


def _nearest(name: str, known: Collection[str]) -> str:
    """A name that differs only in case or width is the nearest of all."""

    def folded(text: str) -> str:
        return unicodedata.normalize("NFKC", text).casefold()

    same = next((other for other in known if folded(other) == folded(name)), name)
    return suggestion(same, known)


def _named(table: Table, key: str) -> Iterable[str]:
    names: str | Iterable[str] = table.get(key, ())
    return [names] if isinstance(names, str) else names


def _check_no_cycle(tables: Mapping[str, Table], key: str) -> None:
    try:
        TopologicalSorter({name: _named(table, key) for name, table in tables.items()}).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        cause = f"a cycle: {shortened(' -> '.join(map(repr, cycle)))}"
        if key == "parent" and all("parent" in table for table in tables.values()):
            cause += "; there is no root, which is the one agent without a parent"
        elif key == "parent" and len(cycle) == 2:
            cause += "; to delegate to its own kind, give it a delegates table"
        raise error_at(("agents", cycle[0], key), cause) from error


def _check_one_root(tables: Mapping[str, Table]) -> None:
    if not tables:
        raise error_at(("agents",), "missing; a design needs a root, such as [agents.lead]")
    root, *others = (name for name, table in tables.items() if "parent" not in table)
    if others:
        cause = f"missing; only one agent can be the root, and {root!r} has no parent either"
        raise error_at(("agents", others[0], "parent"), cause)
    if tables[root].get("count", 1) != 1:
        raise error_at(("agents", root, "count"), "must be 1, since it has no parent")


def _depth_first(tables: Mapping[str, Table]) -> dict[str, Table]:
    """The tables in the tree's order, with `may_cancel` handed down."""
    children: dict[str | None, list[str]] = {}
    for name, table in tables.items():
        children.setdefault(table.get("parent"), []).append(name)
    ordered: dict[str, Table] = {}

    def visit(name: str, level: int, cancellable: bool) -> None:
        table = tables[name]
        cause = f"the tree has more levels than the limit of {limits.LEVELS}"
        if level > limits.LEVELS:
            raise error_at(("agents", name, "parent"), cause)
        if level + table.get("delegates", {}).get("depth", 0) > limits.LEVELS:
            raise error_at(("agents", name, "delegates", "depth"), cause)
        cancellable = cancellable or table.get("may_cancel", False)
        ordered[name] = {**table, "may_cancel": cancellable}
        for child in children.get(name, ()):
            visit(child, level + 1, cancellable)

    visit(children[None][0], 1, False)
    return ordered

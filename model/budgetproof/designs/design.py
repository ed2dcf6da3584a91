"""A design, its tunable keys, and the tree that it stands for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

from budgetproof.designs import limits
from budgetproof.designs.kinds import Delegation, Kind, Table, delegates, kind_of, unique
from budgetproof.designs.places import dotted, error_at
from budgetproof.vocabulary import InputError, Item, Range, Rules, Tree, suggestion

_TUNABLE = (
    *("count", "window", "pool", "spend", "fuel", "overhead", "work", "returns"),
    *("floor", "slice", "synthesis", "calls", "call_cost"),
)
_UNWRITTEN: Table = {
    "count": 1,
    **dict.fromkeys(("overhead", "synthesis"), 0),
    **dict.fromkeys(("work", "returns", "calls", "call_cost"), Range()),
}
"""The keys that can be tuned even if the file does not give them."""

_FUEL_PER_AGENT = 3


@dataclass(frozen=True, eq=False)
class Design:
    """An agent tree in which copies are counted, not listed. It never changes."""

    source: str
    rules: Rules
    _tables: Mapping[str, Table] = field(repr=False)
    """Each agent as written, in depth-first order."""
    _items: Mapping[str, Item] = field(repr=False)
    _places: Mapping[str, str] = field(repr=False)
    """The name behind each dotted key of an agent or an item."""
    _copies: Mapping[str, int] = field(repr=False)
    """Copies in the whole tree, of each table that has any."""
    _layers: Mapping[str, tuple[Kind, ...]] = field(repr=False)
    """The kind of each of those tables, and then its delegates."""

    @cached_property
    def kinds(self) -> tuple[Kind, ...]:
        """Every kind, depth-first, with defaults applied."""
        return tuple(chain.from_iterable(self._layers.values()))

    @cached_property
    def items(self) -> tuple[Item, ...]:
        """The items that have a size and a reader."""
        read = {name for kind in self.kinds for name in kind.agent.reads} if self._items else ()
        return tuple(item for name, item in self._items.items() if name in read)

    @property
    def unread(self) -> list[str]:
        """The items that have a size, but no reader."""
        read = {item.name for item in self.items}
        return [name for name, item in self._items.items() if item.tokens and name not in read]

    @cached_property
    def frontier(self) -> frozenset[str]:
        """The kinds at which delegation without end was cut."""
        return frozenset(
            layers[-1].agent.name
            for name, layers in self._layers.items()
            if len(layers) > 1 and "depth" not in self._tables[name]["delegates"]
        )

    @cached_property
    def size(self) -> int:
        """The number of agents in the tree."""
        return sum(_size(self._copies[name], layers) for name, layers in self._layers.items())

    def tree(self) -> Tree:
        """Every copy of every kind, depth-first, with the kind's name as its role."""
        if self.size > limits.AGENTS:
            raise InputError(f"{self.source}: more agents than the limit of {limits.AGENTS:,}")
        children: dict[str | None, list[Kind]] = {}
        for kind in self.kinds:
            children.setdefault(kind.agent.parent, []).append(kind)
        taken = {kind.agent.name for kind in self.kinds}
        agents = []

        def grow(role: str | None, parent: str | None, above: tuple[str, ...]) -> None:
            for kind in children.get(role, ()):
                for copy in range(1, kind.count + 1):
                    index = (*above, str(copy)) if kind.count > 1 else above
                    name = kind.agent.name
                    if index:
                        name = unique(f"{name}[{'.'.join(index)}]", taken)
                    agents.append(replace(kind.agent, name=name, parent=parent))
                    grow(kind.agent.name, name, index)

        grow(None, None, ())
        return Tree(tuple(agents), self.items)

    def keys(self) -> dict[str, int]:
        """Every tunable key with its value; of a range, the upper end."""
        keys = {key: value for name in self._tables for key, value in self.keys_of(name).items()}
        return keys | {self.item_key(item.name): item.tokens for item in self.items}

    def keys_of(self, kind_name: str) -> dict[str, int]:
        """The keys that tune one kind. A delegate has those of its first layer."""
        name = kind_name if kind_name in self._tables else kind_name.rpartition("/")[0]
        place = dotted("agents", name)
        return {
            f"{place}.{key}": value.most if isinstance(value, Range) else value
            for key, value in _tunable(self._tables[name]).items()
        }

    def least(self, key: str) -> int:
        """The lower end of a tunable key, or 0 if it is no range."""
        place, _, figure = key.rpartition(".")
        table = self._tables[self._places[place]] if place.startswith("agents.") else {}
        return value.least if isinstance(value := table.get(figure), Range) else 0

    def item_key(self, name: str) -> str:
        """The key that tunes an item's size."""
        return dotted("items", name, "tokens")

    def with_rules(self, rules: Rules) -> "Design":
        """This design under other rules."""
        return replace(self, rules=rules)

    def with_value(self, key: str, value: int) -> "Design":
        """This design with one key changed, and the defaults that follow from it.

        Of a range, the upper end changes, and the lower end falls to it if it must. A count of 0
        removes the kind and its descendants. Kinds that stay the same are the same objects.
        """
        if value < 0:
            raise InputError(f"{self.source}: {key}: cannot be negative, but is {value}")
        place, _, figure = key.rpartition(".")
        name = self._places.get(place)
        if name is not None and place.startswith("items.") and figure == "tokens":
            items = {**self._items, name: replace(self._items[name], tokens=value)}
            readers = [who for who, table in self._tables.items() if name in table.get("reads", ())]
            return replace(self, _items=items)._rebuilt(readers)
        if name is not None and place.startswith("agents."):
            old = _tunable(self._tables[name]).get(figure)
            if old is not None:
                new = Range(min(old.least, value), value) if isinstance(old, Range) else value
                tables = {**self._tables, name: {**self._tables[name], figure: new}}
                changed = replace(self, _tables=tables)
                return changed._recounted(name) if figure == "count" else changed._rebuilt([name])
        raise InputError(f"{self.source}: {key}: not a tunable key{suggestion(key, self.keys())}")

    def _recounted(self, counted: str) -> "Design":
        """A count decides the root's fuel, where delegation is cut, and which kinds exist."""
        copies = _count_copies(self._tables)
        stale = [counted, next(iter(copies))]
        stale += [name for name in copies if "delegates" in self._tables[name]]
        if len(copies) == len(self._copies):
            return replace(self, _copies=copies)._rebuilt(stale)
        layers = {name: self._layers.get(name, ()) for name in copies}
        stale += [
            name
            for name in copies
            if not layers[name] or "after" in self._tables[name] or "grades" in self._tables[name]
        ]
        return replace(self, _copies=copies, _layers=layers)._rebuilt(stale)

    def _rebuilt(self, stale: Iterable[str]) -> "Design":
        layers = dict(self._layers)
        for name in stale:
            if name in layers:
                known = {kind.agent.name: kind for kind in layers[name]}
                layers[name] = tuple(
                    known[kind.agent.name] if known.get(kind.agent.name) == kind else kind
                    for kind in self._layers_of(name)
                )
        return replace(self, _layers=layers)

    def _layers_of(self, name: str) -> tuple[Kind, ...]:
        table = self._tables[name]
        if "parent" not in table:
            table = {"fuel": _FUEL_PER_AGENT * sum(self._copies.values()), **table}
        first = kind_of(name, table, self._items, self._copies)
        if "delegates" not in table:
            return (first,)
        delegation = Delegation(**table["delegates"])
        return (first, *delegates(first.agent, delegation, self._copies[name], self._tables))


def assemble(
    source: str, rules: Rules, tables: Mapping[str, Table], items: Mapping[str, Item]
) -> Design:
    """The design of tables that are in depth-first order and refer to each other rightly."""
    places = {dotted("agents", name): name for name in tables}
    places |= {dotted("items", name): name for name in items}
    copies = _count_copies(tables)
    size = 0
    for name, table in tables.items():
        size += copies[name]
        _check_size(size, name, "count")
        if "delegates" in table:
            size += sum(Delegation(**table["delegates"]).layer_sizes(copies[name]))
            _check_size(size, name, "delegates")
    empty = dict.fromkeys(tables, ())
    return Design(source, rules, tables, items, places, copies, empty)._rebuilt(tables)


def _check_size(size: int, name: str, key: str) -> None:
    if size > limits.AGENTS:
        cause = f"the tree has more agents than the limit of {limits.AGENTS:,}"
        raise error_at(("agents", name, key), cause)


def _tunable(table: Table) -> Table:
    """A tree has one root, so the root's count is no choice."""
    values = {**_UNWRITTEN, **table}
    if "parent" not in table:
        del values["count"]
    return {key: values[key] for key in _TUNABLE if key in values}


def _count_copies(tables: Mapping[str, Table]) -> dict[str, int]:
    copies: dict[str, int] = {}
    for name, table in tables.items():
        above = copies.get(table["parent"], 0) if "parent" in table else 1
        if number := above * table.get("count", 1):
            copies[name] = number
    return copies


def _size(copies: int, layers: tuple[Kind, ...]) -> int:
    """The agents in a kind that has so many copies, and in its delegates."""
    size = copies
    for layer in layers[1:]:
        copies *= layer.count
        size += copies
    return size

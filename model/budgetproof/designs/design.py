"""A design, its tunable keys, and the tree that it stands for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

from budgetproof.designs import limits, money
from budgetproof.designs.accounts import Accounts
from budgetproof.designs.combinations import check_loops
from budgetproof.designs.defaults import with_defaults
from budgetproof.designs.forms import Dollars
from budgetproof.designs.guarded import guard_rules
from budgetproof.designs.kinds import Delegation, Kind, delegates, kind_of
from budgetproof.designs.loops import Table, generated, loop_figures
from budgetproof.designs.reruns import Reruns, with_reruns
from budgetproof.designs.reserves import with_reserves
from budgetproof.designs.schema import KEYS
from budgetproof.designs.windows import with_window
from budgetproof.prices import Model
from budgetproof.validation import dotted, error_at
from budgetproof.vocabulary import FIGURES, Agent, InputError, Item, Range, Rules, Tree, suggestion
from budgetproof.vocabulary.copies import Copies

_TUNABLE = {"count": "count"} | {x: name for x, name in KEYS.items() if FIGURES[name].about.tunable}
"""Each key that a fix may change, with its name in a table."""
_OF_DELEGATES = {f"delegates.{name}": name for name in ("fanout", "depth", "per_turn")}
"""Those that are in its `delegates` table."""

_DISCOUNTS = ("least_input_price", "least_output_price", "cheapest_call")


@dataclass(frozen=True, eq=False)
class Design:
    """An agent tree in which copies are counted, not listed. It never changes."""

    source: str
    rules: Rules
    _written: Mapping[str, Table] = field(repr=False)
    """Each agent as written, in depth-first order."""
    _items: Mapping[str, Item] = field(repr=False)
    _places: Mapping[str, str] = field(repr=False)
    """The name behind each dotted key of an agent or an item."""
    dollars: bool = False
    """Whether its bills are in picodollars, and not in tokens."""
    waive: frozenset[str] = frozenset()
    """The guarantees that are kept out of the exit code."""
    warnings: tuple[str, ...] = ()
    """What in the file may not mean what its writer meant."""
    accounts: Accounts | None = None
    guarded: bool = False
    """Whether it stands for what a guard enforces: its rules, and no default `fuel`."""
    _all_resume: bool = False
    _discounts: bool = True
    _change: Callable[[Agent], Agent] | None = None

    @property
    def assumptions(self) -> list[str]:
        """What its windows and bills rest on, beyond the figures in the file."""
        return [x for name in self._layers for x in money.assumptions(name, self._tables[name])]

    def stated(self, kind_name: str) -> Table:
        """The keys that the file itself gives for a kind, with no defaults."""
        return self._written[self._table_of(kind_name)]

    def price_of(self, kind_name: str) -> Model | None:
        """A kind's rates as they are, before any assumption about the cache."""
        return self._tables[self._table_of(kind_name)].get("price")

    @property
    def states_fuel(self) -> bool:
        """Whether the root's `fuel` is the file's own, if any, and not the default."""
        return self.guarded or "fuel" in next(iter(self._tables.values()))

    def in_tokens(self) -> "Design":
        """This design billed in tokens. Limits in dollars are left out."""
        return replace(self, dollars=False) if self.dollars else self

    def in_dollars(self) -> "Design | None":
        """This design billed in picodollars, if all that call have a price. Limits in tokens are
        left out."""
        priced = ["price" in table for table in self._tables.values() if money.calls(table)]
        if not (priced and all(priced)):
            return None
        return self if self.dollars else replace(self, dollars=True)

    @cached_property
    def resuming(self) -> "Design":
        """This design without the children that are started again after a restart.

        Each of its runs is a run of this design, and so is each run that has no restart.
        """
        plain = len(self.kinds) == len(self._first_runs) and not self._reruns.left_out
        return self if plain else replace(self, _all_resume=True)

    @cached_property
    def at_full_price(self) -> "Design":
        """This design without discounts. Each of its runs is a run of this design."""
        return replace(self, _discounts=False) if self.has_discounts else self

    @property
    def has_discounts(self) -> bool:
        """Whether some call can be billed less than its full price."""
        return any(getattr(x.agent, name) is not None for x in self.kinds for name in _DISCOUNTS)

    @cached_property
    def kinds(self) -> tuple[Kind, ...]:
        """Every kind, depth-first, with defaults applied."""
        kinds = with_reserves(self._reruns.kinds, self.rules)
        change = self._change
        return tuple(replace(x, agent=change(x.agent)) for x in kinds) if change else kinds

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
        """The kinds below which agents are left out: further delegates, or too many reruns."""
        return self._reruns.left_out | self._last_layers

    @property
    def last_delegates(self) -> frozenset[str]:
        """Those of the `frontier` below which only more layers of their like are left out."""
        return self._last_layers - self._reruns.left_out

    @cached_property
    def _last_layers(self) -> frozenset[str]:
        cut = {
            layers[-1].agent.name
            for name, layers in self._layers.items()
            if len(layers) > 1 and "depth" not in self._tables[name]["delegates"]
        }
        return frozenset(x.agent.name for x in self.kinds if x.original in cut)

    @property
    def endless_reruns(self) -> frozenset[str]:
        """The kinds whose `count` stands for any number, as their parent restarts without end."""
        return self._reruns.endless

    @property
    def unknown_windows(self) -> list[str]:
        """The agents that name a model whose window is not known, and that state none."""
        return [name for name in self._layers if self._tables[name].get("window_unknown")]

    @cached_property
    def size(self) -> int:
        """The number of agents in the tree."""
        return Copies((kind.agent, kind.count) for kind in self.kinds).size

    def tree(self) -> Tree:
        """Every copy of every kind, depth-first, with the kind's name as its role."""
        if self.size > limits.AGENTS:
            raise InputError(f"{self.source}: more agents than the limit of {limits.AGENTS:,}")
        return Tree(Copies((kind.agent, kind.count) for kind in self.kinds).listed, self.items)

    def keys(self) -> dict[str, int]:
        """Every tunable key with its value; of a range, the upper end."""
        keys = {key: value for name in self._tables for key, value in self.keys_of(name).items()}
        return keys | {self.item_key(item.name): item.tokens for item in self.items}

    def keys_of(self, kind_name: str) -> dict[str, int]:
        """The keys that tune one kind. A delegate has those of its first layer."""
        place = self.place_of(kind_name)
        return {
            f"{place}.{key}": value.most if isinstance(value, Range) else value
            for key, value in self._tunable(self._table_of(kind_name)).items()
        }

    def place_of(self, kind_name: str) -> str:
        """What the keys of a kind begin with, such as `agents.lead`."""
        return dotted("agents", self._table_of(kind_name))

    def path_of(self, key: str) -> tuple[str, ...]:
        """The tables that a dotted key is in, and then its own name."""
        name, inner = self._locate(key)
        return key.partition(".")[0], name or "", *inner.split(".")

    def states(self, key: str) -> bool:
        """Whether the file itself gives a tunable key."""
        name, inner = self._locate(key)
        if name is None or key.startswith("items."):
            return name is not None
        table = self._written[name]
        return _TUNABLE.get(inner) in table or _OF_DELEGATES.get(inner) in table.get(
            "delegates", ()
        )

    def least(self, key: str) -> int:
        """The lower end of a tunable key, or 0 if it is no range."""
        name, inner = self._locate(key)
        table = self._tables[name] if name and key.startswith("agents.") else {}
        return value.least if isinstance(value := table.get(_TUNABLE.get(inner, "")), Range) else 0

    def item_key(self, name: str) -> str:
        """The key that tunes an item's size."""
        return dotted("items", name, "tokens")

    def with_rules(self, rules: Rules) -> "Design":
        """This design under other rules. It stays `guarded` only if they are a guard's too."""
        return replace(self, rules=rules, guarded=self.guarded and rules == guard_rules(rules))

    def with_agents(self, change: Callable[[Agent], Agent]) -> "Design":
        """Another design, in which each kind's figures are changed and no default follows them."""
        return replace(self, _change=change)

    def with_value(self, key: str, value: int) -> "Design":
        """This design with one key changed, and the defaults that follow from it.

        Of a range, the upper end changes, and the lower end falls to it if it must. A count of 0
        removes the kind and its descendants. A `compaction.at` makes a looping agent compact, if it
        did not, and a `delegates.depth` ends a delegation that had no end.
        """
        return self.with_values({key: value})

    def with_values(self, changes: Mapping[str, int]) -> "Design":
        """The same for several keys at once."""
        written, items = dict(self._written), dict(self._items)
        for key, value in changes.items():
            if value < 0:
                raise InputError(f"{self.source}: {key}: cannot be negative, but is {value}")
            name, inner = self._locate(key)
            if name is not None and key.startswith("items.") and inner == "tokens":
                items[name] = replace(items[name], tokens=value)
            elif name and key.startswith("agents.") and (new := self._set(name, inner, value)):
                written[name] = _merged(written[name], new)
            else:
                cause = f"not a tunable key{suggestion(key, self.keys())}"
                raise InputError(f"{self.source}: {key}: {cause}")
        return replace(self, _written=written, _items=items)

    def check(self) -> None:
        """Raise an `InputError` if no file could give these settings together."""
        check_loops(self._written)

    def _set(self, name: str, inner: str, value: int) -> Table | None:
        """What a change writes into a table, if the key is one that it can have."""
        table = self._written[name]
        if inner in _OF_DELEGATES:
            return {"delegates": {_OF_DELEGATES[inner]: value}} if "delegates" in table else None
        unset = {"compaction.at": 0} if "output" in table else {}
        if (old := {**unset, **self._tunable(name)}.get(inner)) is None:
            return None
        new = Range(min(old.least, value), value) if isinstance(old, Range) else value
        return {_TUNABLE[inner]: Dollars(value) if type(old) is Dollars else new}

    def _table_of(self, kind_name: str) -> str:
        """Delegates and reruns are called after their table, with parts that follow a slash."""
        while kind_name and kind_name not in self._tables:
            kind_name = kind_name.rpartition("/")[0]
        return kind_name

    def _locate(self, key: str) -> tuple[str | None, str]:
        """The agent or item that a dotted key belongs to, and the rest of the key."""
        place, _, inner = key.rpartition(".")
        if place not in self._places:
            place, _, within = place.rpartition(".")
            inner = f"{within}.{inner}"
        return self._places.get(place), inner

    def _tunable(self, name: str) -> Table:
        """The keys that a table gives, and those whose default an owner could change."""
        table, written = self._tables[name], self._written[name]
        parent = self._tables.get(table.get("parent", ""))
        values: dict[str, object] = {"overhead": 0, "returns": Range(), "calls": Range()}
        if "output" in table:
            values["tool_results"] = Range()
        else:
            values |= {"synthesis": 0, "work": Range(), "call_cost": Range()}
        if parent is not None:
            values |= {"count": 1} | (
                {"per_turn": table.get("count", 1)} if "output" in parent else {}
            )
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

    def _default_fuel(self) -> int:
        """Enough for every agent to start and to use its retries, of which it has two at least.

        No number is enough for delegation without end. Only its first layer is counted.
        """
        fuel = 0
        for name, agents in self._copies.items():
            table = self._tables[name]
            if "delegates" in table:
                delegation = Delegation(**table["delegates"])
                layers = list(delegation.layer_sizes(agents))
                agents += sum(layers[: 1 if delegation.depth is None else None])
            fuel += agents * (1 + max(table.get("retries", 0), FIGURES["retries"].default))
        return fuel

    @cached_property
    def _tables(self) -> Mapping[str, Table]:
        """Each agent, with the defaults that depend on other keys."""
        return with_defaults(self._written, self._items, guarded=self.guarded)

    @cached_property
    def _copies(self) -> Mapping[str, int]:
        """How many copies each table has in the whole tree. Tables with none are left out."""
        return _count_copies(self._tables)

    @cached_property
    def _layers(self) -> Mapping[str, tuple[Kind, ...]]:
        """For each table that has copies: its own kind, and then its delegates."""
        return {name: self._layers_of(name) for name in self._copies}

    @cached_property
    def _first_runs(self) -> list[Kind]:
        return list(chain.from_iterable(self._layers.values()))

    @cached_property
    def _reruns(self) -> Reruns:
        if self._all_resume:
            return Reruns(self._first_runs)
        resuming = {
            kind.agent.name
            for name, layers in self._layers.items()
            for kind in layers
            if self._tables[name].get("resumes")
        }
        return with_reruns(
            self._first_runs, self.rules, resuming=resuming, states_fuel=self.states_fuel
        )

    def _layers_of(self, name: str) -> tuple[Kind, ...]:
        table = self._tables[name]
        if "parent" not in table and not self.states_fuel:
            table = {**table, "fuel": self._default_fuel()}
        first = self._kind_of(name, table)
        if "delegates" not in table:
            return (first,)
        # A delegate has a parent to return to, and no siblings whose results it is given.
        model = {"returns": generated(table)} if "output" in table else {}
        model |= {**table, "work": self._written[name].get("work", Range())}
        delegation, like = Delegation(**table["delegates"]), self._kind_of(name, model).agent
        return (first, *delegates(like, delegation, self._copies[name], self._tables))

    def _kind_of(self, name: str, table: Table) -> Kind:
        kind = kind_of(name, table, self._items, self._copies, dollars=self.dollars)
        changes: dict[str, Any] = {} if self._discounts else dict.fromkeys(_DISCOUNTS)
        if "work" not in self._written[name] and not self.rules.wait_for_inputs:
            # It may start before any of its inputs is done.
            changes["work"] = Range(0, kind.agent.work.most)
        return replace(kind, agent=replace(kind.agent, **changes))


def _merged(table: Table, new: Table) -> Table:
    merged = {**table, **new}
    if "delegates" in new:
        merged["delegates"] = {**table["delegates"], **new["delegates"]}
    return with_window(merged, new["window"]) if "window" in new else merged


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
    return Design(source, rules, tables, items, places, money.limited_in_dollars(tables))


def _check_size(size: int, name: str, key: str) -> None:
    if size > limits.AGENTS:
        cause = f"the tree has more agents than the limit of {limits.AGENTS:,}"
        raise error_at(("agents", name, key), cause)


def _count_copies(tables: Mapping[str, Table]) -> dict[str, int]:
    copies: dict[str, int] = {}
    for name, table in tables.items():
        above = copies.get(table["parent"], 0) if "parent" in table else 1
        if number := above * table.get("count", 1):
            copies[name] = number
    return copies

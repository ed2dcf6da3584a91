"""A design, and the tree that it stands for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

from budgetproof.designs import limits, money
from budgetproof.designs.accounts import Accounts
from budgetproof.designs.defaults import with_defaults
from budgetproof.designs.guarded import guard_rules
from budgetproof.designs.kinds import Delegation, Kind, delegates, kind_of
from budgetproof.designs.loops import Table, generated
from budgetproof.designs.reruns import Reruns, with_reruns
from budgetproof.designs.reserves import with_reserves
from budgetproof.prices import Model
from budgetproof.validation import error_at
from budgetproof.vocabulary import FIGURES, Agent, InputError, Item, Range, Rules, Tree
from budgetproof.vocabulary.copies import Copies

_DISCOUNTS = ("least_input_price", "least_output_price", "cheapest_call")


@dataclass(frozen=True, eq=False)
class Design:
    """An agent tree in which copies are counted, not listed. It never changes."""

    source: str
    rules: Rules
    written: Mapping[str, Table] = field(repr=False)
    """Each agent as written, in depth-first order."""
    written_items: Mapping[str, Item] = field(repr=False)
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
        return [x for name in self._layers for x in money.assumptions(name, self.tables[name])]

    def stated(self, kind_name: str) -> Table:
        """The keys that the file itself gives for a kind, with no defaults."""
        return self.written[self.table_of(kind_name)]

    def price_of(self, kind_name: str) -> Model | None:
        """A kind's rates as they are, before any assumption about the cache."""
        return self.tables[self.table_of(kind_name)].get("price")

    @property
    def states_fuel(self) -> bool:
        """Whether the root's `fuel` is the file's own, if any, and not the default."""
        return self.guarded or "fuel" in next(iter(self.tables.values()))

    def in_tokens(self) -> "Design":
        """This design billed in tokens. Limits in dollars are left out."""
        return replace(self, dollars=False) if self.dollars else self

    def in_dollars(self) -> "Design | None":
        """This design billed in picodollars, if all that call have a price. Limits in tokens are
        left out."""
        priced = ["price" in table for table in self.tables.values() if money.calls(table)]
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
        read = (
            {name for kind in self.kinds for name in kind.agent.reads} if self.written_items else ()
        )
        return tuple(item for name, item in self.written_items.items() if name in read)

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
            if len(layers) > 1 and "depth" not in self.tables[name]["delegates"]
        }
        return frozenset(x.agent.name for x in self.kinds if x.original in cut)

    @property
    def endless_reruns(self) -> frozenset[str]:
        """The kinds whose `count` stands for any number, as their parent restarts without end."""
        return self._reruns.endless

    @property
    def unknown_windows(self) -> list[str]:
        """The agents that name a model whose window is not known, and that state none."""
        return [name for name in self._layers if self.tables[name].get("window_unknown")]

    @cached_property
    def size(self) -> int:
        """The number of agents in the tree."""
        return Copies((kind.agent, kind.count) for kind in self.kinds).size

    def tree(self) -> Tree:
        """Every copy of every kind, depth-first, with the kind's name as its role."""
        if self.size > limits.AGENTS:
            raise InputError(f"{self.source}: more agents than the limit of {limits.AGENTS:,}")
        return Tree(Copies((kind.agent, kind.count) for kind in self.kinds).listed, self.items)

    def with_rules(self, rules: Rules) -> "Design":
        """This design under other rules. It stays `guarded` only if they are a guard's too."""
        return replace(self, rules=rules, guarded=self.guarded and rules == guard_rules(rules))

    def with_agents(self, change: Callable[[Agent], Agent]) -> "Design":
        """Another design, in which each kind's figures are changed and no default follows them."""
        return replace(self, _change=change)

    def table_of(self, kind_name: str) -> str:
        """Delegates and reruns are called after their table, with parts that follow a slash."""
        while kind_name and kind_name not in self.tables:
            kind_name = kind_name.rpartition("/")[0]
        return kind_name

    def _default_fuel(self) -> int:
        """Enough for every agent to start and to use its retries, of which it has two at least.

        No number is enough for delegation without end. Only its first layer is counted.
        """
        fuel = 0
        for name, agents in self._copies.items():
            table = self.tables[name]
            if "delegates" in table:
                delegation = Delegation(**table["delegates"])
                layers = list(delegation.layer_sizes(agents))
                agents += sum(layers[: 1 if delegation.depth is None else None])
            fuel += agents * (1 + max(table.get("retries", 0), FIGURES["retries"].default))
        return fuel

    @cached_property
    def tables(self) -> Mapping[str, Table]:
        """Each agent, with the defaults that depend on other keys."""
        return with_defaults(self.written, self.written_items, guarded=self.guarded)

    @cached_property
    def _copies(self) -> Mapping[str, int]:
        """How many copies each table has in the whole tree. Tables with none are left out."""
        return _count_copies(self.tables)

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
            if self.tables[name].get("resumes")
        }
        return with_reruns(
            self._first_runs, self.rules, resuming=resuming, states_fuel=self.states_fuel
        )

    def _layers_of(self, name: str) -> tuple[Kind, ...]:
        table = self.tables[name]
        if "parent" not in table and not self.states_fuel:
            table = {**table, "fuel": self._default_fuel()}
        first = self._kind_of(name, table)
        if "delegates" not in table:
            return (first,)
        # A delegate has a parent to return to, and no siblings whose results it is given.
        model = {"returns": generated(table)} if "output" in table else {}
        model |= {**table, "work": self.written[name].get("work", Range())}
        delegation, like = Delegation(**table["delegates"]), self._kind_of(name, model).agent
        return (first, *delegates(like, delegation, self._copies[name], self.tables))

    def _kind_of(self, name: str, table: Table) -> Kind:
        kind = kind_of(name, table, self.written_items, self._copies, dollars=self.dollars)
        changes: dict[str, Any] = {} if self._discounts else dict.fromkeys(_DISCOUNTS)
        if "work" not in self.written[name] and not self.rules.wait_for_inputs:
            # It may start before any of its inputs is done.
            changes["work"] = Range(0, kind.agent.work.most)
        return replace(kind, agent=replace(kind.agent, **changes))


def assemble(
    source: str, rules: Rules, tables: Mapping[str, Table], items: Mapping[str, Item]
) -> Design:
    """The design of tables that are in depth-first order and refer to each other rightly."""
    copies = _count_copies(tables)
    size = 0
    for name, table in tables.items():
        size += copies[name]
        _check_size(size, name, "count")
        if "delegates" in table:
            size += sum(Delegation(**table["delegates"]).layer_sizes(copies[name]))
            _check_size(size, name, "delegates")
    return Design(source, rules, tables, items, money.limited_in_dollars(tables))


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

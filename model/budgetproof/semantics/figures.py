"""An agent's and an item's constants, as terms."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from budgetproof.semantics.world import World
from budgetproof.terms import (
    Bool,
    BoolTerm,
    Int,
    IntTerm,
    Value,
    all_of,
    implies,
    ite,
    lump,
    not_,
    variable,
    when,
)
from budgetproof.vocabulary import FIGURES, Agent, Item, Range, Unstated


class NeedsTreeError(TypeError):
    """A property asks for what only a whole tree has, in a proof for any tree."""


@dataclass(frozen=True, eq=False)
class ItemFigures:
    known_as: str | None
    tokens: Int
    has_handle: Bool
    handle: Int

    @property
    def name(self) -> str:
        if self.known_as is None:
            raise NeedsTreeError("only the items of a design are known by name")
        return self.known_as

    @staticmethod
    def of(item: Item) -> "ItemFigures":
        return ItemFigures(item.name, item.tokens, item.handle is not None, item.handle or 0)

    @staticmethod
    def any(name: str, world: World) -> "ItemFigures":
        has_handle = world.traits["handles"] & BoolTerm(f"{name}.has_handle")
        handle = when(has_handle, IntTerm(f"{name}.handle"))
        return ItemFigures(name, IntTerm(f"{name}.tokens"), has_handle, handle)


def labelled(items: Sequence[ItemFigures]) -> Iterator[tuple[str, ItemFigures]]:
    """Each item with its part of a variable's name, which is never the name that a user gave it."""
    return ((f"item{position}", item) for position, item in enumerate(items, 1))


_MOST_RECENT = 128


class PerItem(Mapping[ItemFigures, Bool]):
    """A truth value for each item that a scene names. Which items those are says nothing.

    Of an arbitrary tree it has only two, so a statement cannot go through it. The model can, with
    `per_item`, since it also keeps a total for the rest.
    """

    sizes: tuple[int, int] | None = None
    """The sums of `tokens` and of `handle` over the true ones, if those are known numbers."""

    def __init__(self, values: Any = ()) -> None:
        # Changes lie over a shared dictionary, so that one costs little among many items.
        self._shared: dict[ItemFigures, Bool] = dict(
            per_item(values) if isinstance(values, PerItem) else values
        )
        self._recent: dict[ItemFigures, Bool] = {}

    def __getitem__(self, item: ItemFigures) -> Bool:
        return self._recent[item] if item in self._recent else self._shared[item]

    def get(self, item: ItemFigures, default: Any = None) -> Any:
        return self._recent.get(item, self._shared.get(item, default))

    def __len__(self) -> int:
        raise NeedsTreeError("items cannot be counted; use item_tokens or read_tokens")

    def __contains__(self, _: object) -> bool:
        raise NeedsTreeError("`in` does not say whether it has an item; use .get(item, False)")

    def _known(self) -> dict[ItemFigures, Bool]:
        if any(item.known_as is None for item, _ in per_item(self)):
            raise NeedsTreeError(
                "only the items of a design are known one by one;"
                " use item_tokens, read_tokens or the item of the event"
            )
        return dict(per_item(self))

    def __iter__(self) -> Iterator[ItemFigures]:
        return iter(self._known())

    def items(self) -> Any:
        return self._known().items()

    def values(self) -> Any:
        return self._known().values()

    def keys(self) -> Any:
        return self._known().keys()


def per_item(values: Mapping[ItemFigures, Bool]) -> Iterable[tuple[ItemFigures, Bool]]:
    """Each named item with its truth value."""
    if isinstance(values, PerItem):
        return (values._shared | values._recent if values._recent else values._shared).items()
    return values.items()


def having(
    values: Mapping[ItemFigures, Bool], item: ItemFigures, value: Bool
) -> Mapping[ItemFigures, Bool]:
    """The same values, but for one item's. Known sums are carried along, and not added again."""
    old, changed = values if isinstance(values, PerItem) else PerItem(values), PerItem()
    changed._shared, changed._recent = old._shared, {**old._recent, item: value}
    if len(changed._recent) > _MOST_RECENT:
        changed._shared, changed._recent = changed._shared | changed._recent, {}
    sizes, was = old.sizes if old._shared or old._recent else (0, 0), old.get(item, False)
    if sizes and isinstance(was, bool) and isinstance(value, bool):
        tokens, handles = (
            x + (value - was) * y for x, y in zip(sizes, (item.tokens, item.handle), strict=True)
        )
        if isinstance(tokens, int) and isinstance(handles, int):
            changed.sizes = tokens, handles
    return changed


class LoopBounds(NamedTuple):
    """Numbers that a looping agent is said never to pass. No event reads them.

    They are among its figures as `loop_own` and so on, for the premise `loops-within-bounds`.
    """

    own: int = 0
    """All that is in its window but its children's results."""
    need: int = 0
    """Its occupancy while a call is in flight."""
    call: int = 0
    """The maximum of one call."""
    has_bill: bool = False
    bill: int = 0
    """All that it is billed, over all its starts."""
    compacts: bool = False
    kept: int = 0
    """What a compaction keeps besides the overhead."""
    inherited: int = 0
    """What it starts with of its parent's history. An agent that does not loop has this one too."""
    has_between: bool = False
    between: int = 0
    """Its history between two calls, with the most that its live children can return."""
    has_pooled: bool = False
    pooled: int = 0
    """Its occupancy, with the most that the subtrees of its live children can hold."""


def _scalars(name: str, value: Any) -> dict[str, Any]:
    """A figure as numbers and truth values. One that names others is a relation instead."""
    figure = FIGURES[name]
    match figure.form:
        case "limit":
            return {f"has_{name}": value is not None, name: value or 0}
        case "range":
            return {f"{name}_least": value[0], f"{name}_most": value[1]}
        case "name":
            return {} if name == "role" else {f"has_{name}": value is not None}
        case "names":
            return {"graded": False} if name == "grades" else {}
    if isinstance(figure.default, Unstated):
        return {name: value, f"states_{name}": not isinstance(value, Unstated)}
    return {name: value}


_PARTS = {name: _scalars(name, figure.default) for name, figure in FIGURES.items()}

SCALARS: Mapping[str, Value] = {
    **{part: default for parts in _PARTS.values() for part, default in parts.items()},
    "other_reads": 0,
    "other_handles": 0,
    **{f"loop_{name}": value for name, value in LoopBounds()._asdict().items()},
}
"""Each number and truth value of `Figures`, with its default."""

_TRAIT_OF = {
    **{part: FIGURES[name].about.trait for name, parts in _PARTS.items() for part in parts},
    "other_reads": "items",
    "other_handles": "handles",
    **{f"loop_{name}": "loops" for name in LoopBounds._fields},
}


class Figures:
    """SPEC.md's figures of one agent, as terms. Their names follow from the fields of `Agent`.

    A limit such as `window` comes with `has_window`, and a range such as `work` is `work_least`
    and `work_most`. `other_reads` and `other_handles` are the sizes of what it reads among the
    items that a scene leaves out.
    """

    ceilings: Any
    """The kernel's `Ceilings`. Only lemmas and theorems read these."""

    waves: Mapping[str, int] = MappingProxyType({})
    """In a known tree, the `per_turn` of each role of its children that has one."""
    wave: str | None = None
    """Its own role, if that has a `per_turn`. An arbitrary tree has no waves: its agents start as
    if there were no `per_turn`, which allows more schedules and so is safe."""

    rerun: str | None = None
    """Its own role, if that has a `per_restart`. An arbitrary tree leaves this out too."""
    discounted: bool = False
    """In a known tree, whether it has both least prices. An arbitrary one allows any cost."""

    if TYPE_CHECKING:
        # The truth values. Every other figure is a number.
        has_parent: Bool
        has_window: Bool
        has_pool: Bool
        has_spend: Bool
        has_fuel: Bool
        has_task: Bool
        has_slots: Bool
        has_per_turn: Bool
        has_compact_at: Bool
        has_sends: Bool
        has_max_summary: Bool
        has_total_output: Bool
        has_total_tool_results: Bool
        inherits: Bool
        keeps_last_turn: Bool
        on_overflow: Bool
        loop_has_between: Bool
        loop_has_pooled: Bool
        has_per_restart: Bool
        has_tier: Bool
        has_cheapest_call: Bool
        states_repeats: Bool
        states_retries: Bool
        optional: Bool
        graded: Bool
        may_fail: Bool
        may_cancel: Bool
        may_overrun: Bool
        loops: Bool
        counts_last_call: Bool
        loop_has_bill: Bool
        loop_compacts: Bool

        def __getattr__(self, name: str) -> Int: ...

    def __init__(self, *, reads: Mapping[ItemFigures, Bool] | None = None, **values: Value) -> None:
        self.reads = {} if reads is None else reads
        vars(self).update(SCALARS, **values)

    @cached_property
    def read_tokens(self) -> Int:
        return lump(self.other_reads, (when(read, i.tokens) for i, read in per_item(self.reads)))

    @cached_property
    def handle_tokens(self) -> Int:
        return lump(self.other_handles, (when(read, i.handle) for i, read in per_item(self.reads)))

    @property
    def summary_cap(self) -> Int:
        return ite(self.has_max_summary, self.max_summary, self.summary_most)

    @property
    def may_be_cut_off(self) -> Bool:
        return (self.output_most > self.max_output) | (self.summary_most > self.summary_cap)

    def scalars(self) -> dict[str, Value]:
        return {name: getattr(self, name) for name in SCALARS}

    def within(self, bounds: LoopBounds) -> "Figures":
        """The same figures, with bounds on the loop."""
        bounded = copy(self)
        vars(bounded).update({f"loop_{name}": x for name, x in bounds._asdict().items()})
        return bounded

    def without_named_items(self) -> "Figures":
        lumps = {"other_reads": self.read_tokens, "other_handles": self.handle_tokens}
        values: dict[str, Any] = self.scalars() | lumps
        return Figures(**values)

    def well_formed(self, world: World) -> Bool:
        """What holds of every agent that a design or a fixture can describe."""
        values: dict[str, Any] = self.scalars()
        ranges = (name for name, figure in FIGURES.items() if figure.form == "range")
        return all_of(
            *(value >= 0 for value in values.values() if isinstance(value, IntTerm)),
            *(values[f"{name}_least"] <= values[f"{name}_most"] for name in ranges),
            implies(
                not_(world.traits["over-returns"]) & self.has_parent,
                self.returns_most <= self.slice,
            ),
            world.traits["cut-offs"] | not_(self.may_be_cut_off),
        )

    def amounts(self, value: Callable[[Value], Any]) -> dict[str, Any]:
        """The arguments of an `Agent` with these figures, but for those that are names."""
        found: dict[str, Any] = {}
        for name, figure in FIGURES.items():
            parts = [value(getattr(self, part)) for part in _PARTS[name]]
            match figure.form:
                case "limit":
                    found[name] = parts[1] if parts[0] else None
                case "range":
                    found[name] = Range(*parts)
                case "number" | "flag":
                    found[name] = parts[0]
        return found

    @staticmethod
    def of(agent: Agent, items: Mapping[str, ItemFigures], *, graded: bool = False) -> "Figures":
        values: dict[str, Any] = {}
        for name, figure in FIGURES.items():
            if (value := getattr(agent, name)) is not figure.default:
                values |= _scalars(name, value)
        values["graded"] = graded
        figures = Figures(reads={items[name]: True for name in agent.reads}, **values)
        figures.discounted = None not in (agent.least_input_price, agent.least_output_price)
        if agent.per_restart is not None:
            figures.rerun = agent.role or agent.name
        return figures

    @staticmethod
    def of_all(agents: Sequence[Agent], items: Mapping[str, ItemFigures]) -> list["Figures"]:
        """The figures of agents that make up a tree, and those that follow from its shape."""
        graded = {role for agent in agents for role in agent.grades}
        found = {x.name: Figures.of(x, items, graded=(x.role or x.name) in graded) for x in agents}
        for agent in agents:
            if agent.per_turn is not None and agent.parent is not None:
                role = found[agent.name].wave = agent.role or agent.name
                found[agent.parent].waves = {**found[agent.parent].waves, role: agent.per_turn}
        return list(found.values())

    @staticmethod
    def any(name: str, world: World, items: Sequence[ItemFigures], **known: Value) -> "Figures":
        """Variables, but for the known figures and those that an absent trait switches off."""
        values: dict[str, Any] = {}
        for figure, default in SCALARS.items():
            present = world.traits[trait] if (trait := _TRAIT_OF[figure]) else True
            values[figure] = ite(present, variable(f"{name}.{figure}", default), default)  # type: ignore[arg-type]
        reads = {
            item: world.traits["items"] & BoolTerm(f"{name}.reads.{label}")
            for label, item in labelled(items)
        }
        return Figures(reads=PerItem(reads), **values | known)

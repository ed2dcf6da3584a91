"""An agent's and an item's constants, as terms."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

from budgetproof.semantics.world import World
from budgetproof.terms import (
    Bool,
    BoolTerm,
    Int,
    IntTerm,
    Value,
    all_of,
    implies,
    lump,
    not_,
    variable,
    when,
)
from budgetproof.vocabulary import Agent, Item

if TYPE_CHECKING:
    from budgetproof.proving.ceilings import Ceilings

LIMITS = ("window", "pool", "spend", "fuel")
RANGES = ("work", "returns", "calls", "call_cost")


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


class PerItem(dict[ItemFigures, Bool]):
    """A truth value for each item that a scene names. How many those are says nothing."""

    def __len__(self) -> int:
        raise NeedsTreeError("items cannot be counted; use item_tokens or read_tokens")


@dataclass(eq=False)
class Figures:
    """SPEC.md's figures of one agent. Those that name other agents are relations of the scene."""

    has_parent: Bool = False
    has_window: Bool = False
    window: Int = 0
    has_pool: Bool = False
    pool: Int = 0
    has_spend: Bool = False
    spend: Int = 0
    has_fuel: Bool = False
    fuel: Int = 0
    overhead: Int = 0
    floor: Int = 0
    priority: Int = 1
    slice: Int = 0
    synthesis: Int = 0
    optional: Bool = False
    has_task: Bool = False
    repeats: Int = 3
    retries: Int = 2
    work_least: Int = 0
    work_most: Int = 0
    returns_least: Int = 0
    returns_most: Int = 0
    calls_least: Int = 0
    calls_most: Int = 0
    call_cost_least: Int = 0
    call_cost_most: Int = 0
    graded: Bool = False
    may_fail: Bool = False
    may_cancel: Bool = False
    other_reads: Int = 0
    """With `other_handles`: the sizes of what it reads among the items that a scene leaves out."""
    other_handles: Int = 0
    reads: Mapping[ItemFigures, Bool] = field(default_factory=dict)
    ceilings: "Ceilings" = field(init=False)
    """Only lemmas read these, and only the engines that use lemmas set them."""

    @cached_property
    def read_tokens(self) -> Int:
        return lump(self.other_reads, (when(read, i.tokens) for i, read in self.reads.items()))

    @cached_property
    def handle_tokens(self) -> Int:
        return lump(self.other_handles, (when(read, i.handle) for i, read in self.reads.items()))

    def scalars(self) -> dict[str, Value]:
        return {name: getattr(self, name) for name in SCALARS}

    def without_named_items(self) -> "Figures":
        lumps = {"other_reads": self.read_tokens, "other_handles": self.handle_tokens}
        values: dict[str, Any] = self.scalars() | lumps
        return Figures(**values)

    def well_formed(self, world: World) -> Bool:
        """What holds of every agent that a design or a fixture can describe."""
        values: dict[str, Any] = self.scalars()
        return all_of(
            *(value >= 0 for value in values.values() if isinstance(value, IntTerm)),
            *(values[f"{name}_least"] <= values[f"{name}_most"] for name in RANGES),
            implies(
                not_(world.traits["over-returns"]) & self.has_parent,
                self.returns_most <= self.slice,
            ),
        )

    @staticmethod
    def of(agent: Agent, items: Mapping[str, ItemFigures], *, graded: bool = False) -> "Figures":
        values: dict[str, Any] = {name: getattr(agent, name) for name in PLAIN}
        for name in LIMITS:
            limit = getattr(agent, name)
            values |= {f"has_{name}": limit is not None, name: limit or 0}
        for name in RANGES:
            values[f"{name}_least"], values[f"{name}_most"] = getattr(agent, name)
        return Figures(
            has_parent=agent.parent is not None,
            has_task=agent.task is not None,
            graded=graded,
            reads={items[name]: True for name in agent.reads},
            **values,
        )

    @staticmethod
    def any(name: str, world: World, items: Sequence[ItemFigures], **known: Value) -> "Figures":
        """Variables, but for the known figures and those that an absent trait switches off."""
        values: dict[str, Any] = {}
        for figure, default in Figures().scalars().items():
            values[figure] = variable(f"{name}.{figure}", default)
            if figure in _TRAIT_OF:
                present = world.traits[_TRAIT_OF[figure]]
                free = values[figure]
                values[figure] = (
                    present & free if isinstance(default, bool) else when(present, free)
                )
        reads = {
            item: world.traits["items"] & BoolTerm(f"{name}.reads.{label}")
            for label, item in labelled(items)
        }
        values |= known
        return Figures(reads=PerItem(reads), **values)


SCALARS = tuple(entry.name for entry in fields(Figures) if entry.name not in ("reads", "ceilings"))
PLAIN = tuple(name for name in SCALARS if name in Agent.__slots__ and name not in LIMITS)
"""The figures that an `Agent` has under the same name."""

_TRAIT_OF = {
    "work_least": "work",
    "work_most": "work",
    "other_reads": "items",
    "other_handles": "handles",
    "calls_least": "calls",
    "calls_most": "calls",
    "call_cost_least": "calls",
    "call_cost_most": "calls",
    "may_fail": "failure",
    "may_cancel": "cancellation",
    "graded": "grading",
    "optional": "delegation",
    "has_task": "delegation",
}

"""From an agent's table to its kinds: defaults, and delegation to its own kind."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction

from budgetproof.designs import limits
from budgetproof.designs.loops import Table, in_true_tokens, loop_figures
from budgetproof.designs.money import billing_figures
from budgetproof.vocabulary import FIGURES, Agent, Item, Range

_LEAF_FLOOR = 8_000


@dataclass(frozen=True, slots=True)
class Kind:
    """Agents with the same figures: `count` copies under each copy of the parent kind."""

    agent: Agent
    count: int
    rerun_of: str | None = None
    """The kind of which these are the copies that start after a restart."""

    @property
    def original(self) -> str:
        return self.rerun_of or self.agent.name


@dataclass(frozen=True, kw_only=True, slots=True)
class Delegation:
    """An `[agents.NAME.delegates]` table."""

    fanout: int
    depth: int | None = None
    keep: Fraction = Fraction(35, 100)
    decay: Fraction = Fraction(55, 100)
    minimum: int = 0
    leaf_floor: int | None = None
    per_turn: int | None = None

    def layer_sizes(self, copies: int) -> Iterator[int]:
        """The delegates at each level below so many copies. Delegation without end is cut."""
        total = 0
        for depth in range(limits.ENDLESS_LEVELS if self.depth is None else self.depth):
            copies *= self.fanout
            total += copies
            if self.depth is None and depth and total > limits.ENDLESS_DELEGATES:
                return
            yield copies


def unique(name: str, taken: Container[str]) -> str:
    """A generated name, with primes added while a user's own name is the same."""
    while name in taken:
        name += "'"
    return name


def kind_of(
    name: str, table: Table, items: Mapping[str, Item], present: Container[str], *, dollars: bool
) -> Kind:
    """A table's own kind. Items of no size, and kinds that are not present, are left out."""
    figures = {key: value for key, value in table.items() if key in FIGURES}
    figures |= loop_figures(table) | billing_figures(table, dollars=dollars)
    if "estimate" in table:
        figures |= in_true_tokens(figures, table["estimate"])
    if "input_limit" in table and "output" not in table:
        figures["window"] = table["input_limit"]  # Its context does not say what is output.
    figures["reads"] = tuple(item for item in table.get("reads", ()) if items[item].tokens)
    for key in ("after", "grades"):
        figures[key] = tuple(other for other in table.get(key, ()) if other in present)
    held = table.get("overhead", 0) + sum(items[item].tokens for item in figures["reads"])
    room = max(figures.get("max_output", 0), figures.get("least_room", 0))
    figures.setdefault("floor", held + table.get("work", Range()).least + room)
    figures.setdefault("slice", table.get("returns", Range()).most)
    return Kind(Agent(name=name, role=name, **figures), table.get("count", 1))


def delegates(
    first: Agent, delegation: Delegation, copies: int, taken: Container[str]
) -> Iterator[Kind]:
    """The layers below `first`, of which there are `copies`.

    Delegation without end also stops one level below a layer whose pool is under its floor.
    """
    leaf_floor = delegation.leaf_floor
    if leaf_floor is None:
        leaf_floor = 0 if first.pool is None else _LEAF_FLOOR
    layer = first
    for depth, _ in enumerate(delegation.layer_sizes(copies)):
        unfunded = layer.pool is not None and layer.pool < layer.floor
        name = unique(f"{first.name}/{depth + 1}", taken)
        layer = replace(
            first,
            name=name,
            role=name,
            parent=layer.name,
            optional=True,
            pool=None if layer.pool is None else _pool_below(layer.pool, depth, delegation),
            floor=max(first.floor, leaf_floor),
            spend=None,
            fuel=None,
            slots=None,
            per_turn=delegation.per_turn,
            after=(),
            inherits=first.inherits and first.loops,
        )
        yield Kind(layer, delegation.fanout)
        if unfunded and delegation.depth is None:
            return


def _pool_below(pool: int, depth: int, delegation: Delegation) -> int:
    # Few designs delegate, and the others need not wait for the reference to load.
    from budgetproof.reference.split import split

    _, each = split(
        pool,
        depth=depth,
        fanout=delegation.fanout,
        keep=delegation.keep,
        decay=delegation.decay,
        minimum=delegation.minimum,
    )
    return each

"""Giving each agent of a tree its ceilings: numbers in a known tree, and terms in any tree."""

from collections.abc import Sequence
from functools import partial

from budgetproof.proving.ceilings import SUMMED, Ceilings, Place, ceiling
from budgetproof.semantics.figures import Figures
from budgetproof.semantics.scene import Scene
from budgetproof.semantics.state import State
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, Int, IntTerm, all_of, implies, variable


def of_tree(
    agents: Sequence[tuple[Figures, int | None, int]],
    world: World,
    stored: Int,
    known: dict[object, Ceilings] | None = None,
) -> list[Ceilings]:
    """The ceilings of a known tree. Each agent comes with its parent's position and its count.

    `known` remembers the ceilings of subtrees, for like trees in the same world.
    """
    known = {} if known is None else known
    children: list[list[tuple[Int, ...]]] = [[] for _ in agents]
    found: list[Ceilings] = []
    for (figures, parent, count), rows in zip(reversed(agents), reversed(children), strict=True):
        sums = tuple(map(sum, zip(*rows, strict=True))) if rows else (0,) * len(SUMMED)
        if (key := (figures, stored, sums)) not in known:
            known[key] = Ceilings(figures, world, stored, dict(zip(SUMMED, sums, strict=True)))
        found.append(known[key])
        if parent is not None:
            row = found[-1].summed
            children[parent].append(row if count == 1 else tuple(count * n for n in row))
    found.reverse()
    for position, (_, parent, _) in enumerate(agents):
        if parent is not None:
            found[position] = found[position].at(found[parent].place_of(found[position]))
    return found


def of_any_tree(scene: Scene, state: State) -> tuple[Bool, Bool]:
    """Give a scene's agents ceilings. Returns their definitions: the linear ones, and the rest."""
    products: list[Bool] = []

    def product(agent: str, name: str, value: Int) -> Int:
        products.append(IntTerm(f"{agent}.{name}") == value)
        return IntTerm(f"{agent}.{name}")

    for node in scene.nodes:
        name = node.label
        below = {each: IntTerm(f"{name}.sum.{each}") for each in SUMMED}
        place = Place._make(variable(f"{name}.{x}", like) for x, like in Place()._asdict().items())
        mine = Ceilings(node.figures, scene.world, scene.stored, below, partial(product, name))
        node.figures.ceilings = mine.at(place)
    facts = []
    for node in scene.nodes:
        mine = node.figures.ceilings
        facts += [mine.below[n] == state.sum("children", node, ceiling(n)) for n in SUMMED]
        for child, is_child in node.groups["children"].members.items():
            theirs = child.figures.ceilings
            pairs = zip(theirs.place, mine.place_of(theirs), strict=True)
            facts.append(implies(is_child, all_of(*(x == y for x, y in pairs))))  # type: ignore[operator]
    return all_of(*facts), all_of(*products)

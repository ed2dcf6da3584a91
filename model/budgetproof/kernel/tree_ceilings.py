"""Giving each agent of a tree its ceilings: numbers in a known tree, and terms in any tree.

The terms are the definitions that the lemmas are proved of, and are trusted. The numbers are not:
`certificate.confirm` checks them against the terms.
"""

from collections.abc import Callable, Sequence

from budgetproof.kernel.ceilings import SUMMED, Ceilings, Place, ceiling
from budgetproof.semantics.figures import Figures
from budgetproof.semantics.scene import Node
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


def any_ceilings(
    figures: Figures,
    name: str,
    world: World,
    stored: Int,
    product: Callable[[str, Int], Int] = lambda _, value: value,
) -> Ceilings:
    """An agent's ceilings as terms. The sums over its children, and its place, are variables."""
    below = {each: IntTerm(f"{name}.sum.{each}") for each in SUMMED}
    place = Place._make(variable(f"{name}.{x}", like) for x, like in Place()._asdict().items())
    return Ceilings(figures, world, stored, below, product).at(place)


def is_placed(child: Ceilings, parent: Ceilings) -> Bool:
    """The definition of a child's place. The root's is left free."""
    pairs = zip(child.place, parent.place_of(child), strict=True)
    return all_of(*(x == y for x, y in pairs))  # type: ignore[operator]


def ceilings_defined(state: State, nodes: Sequence[Node]) -> Bool:
    """What the variables in the ceilings of some agents stand for."""
    facts = []
    for node in nodes:
        mine = node.figures.ceilings
        facts += [mine.below[x] == state.sum("children", node, ceiling(x)) for x in SUMMED]
        facts += [
            implies(is_child, is_placed(child.figures.ceilings, mine))
            for child in nodes
            if (is_child := node.has("children", child)) is not False
        ]
    return all_of(*facts)

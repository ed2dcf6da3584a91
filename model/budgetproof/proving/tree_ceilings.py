"""Giving each agent of a tree its ceilings: numbers in a known tree, and terms in any tree."""

from collections.abc import Sequence

from budgetproof.proving.ceilings import SUMMED, Ceilings, Place, ceiling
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


class AnyCeilings:
    """Ceilings as terms, in which the sums over children and the agent's place are variables."""

    def __init__(self, world: World, stored: Int) -> None:
        self._world, self._stored = world, stored
        self.products: Bool = True
        """The definitions of the variables that stand for products of figures."""

    def given_to(self, figures: Figures, name: str) -> Figures:
        """The figures, which now have ceilings."""

        def product(ceiling: str, value: Int) -> Int:
            self.products &= IntTerm(f"{name}.{ceiling}") == value
            return IntTerm(f"{name}.{ceiling}")

        below = {each: IntTerm(f"{name}.sum.{each}") for each in SUMMED}
        place = Place._make(variable(f"{name}.{x}", like) for x, like in Place()._asdict().items())
        figures.ceilings = Ceilings(figures, self._world, self._stored, below, product).at(place)
        return figures

    @staticmethod
    def definitions(state: State, nodes: Sequence[Node]) -> Bool:
        """What those variables stand for. The root's place is left free."""
        facts = []
        for node in nodes:
            mine = node.figures.ceilings
            facts += [mine.below[x] == state.sum("children", node, ceiling(x)) for x in SUMMED]
            for child in nodes:
                if (is_child := node.has("children", child)) is not False:
                    theirs = child.figures.ceilings
                    pairs = zip(theirs.place, mine.place_of(theirs), strict=True)
                    facts.append(implies(is_child, all_of(*(x == y for x, y in pairs))))  # type: ignore[operator]
        return all_of(*facts)

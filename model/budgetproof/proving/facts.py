"""What proved lemmas say about the agents of a scene. This is the trusted use of a lemma."""

from collections.abc import Iterable, Iterator, Sequence

from budgetproof.proving.lemmas import Lemma, Summable, Transitive
from budgetproof.semantics.properties import Always
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State, Subtree
from budgetproof.terms import Bool, Int, all_of, implies


def facts(lemmas: Iterable[Lemma], state: State, nodes: Sequence[Node]) -> Bool:
    """What some lemmas say about these agents and their sums."""
    found: list[Bool] = []
    for lemma in lemmas:
        match lemma:
            case Always():
                found += [lemma.holds(state, node) for node in nodes]
            case Summable():
                for node in nodes:
                    found += [of_one(lemma, state, node), of_sums(lemma, state, node)]
            case Transitive():
                found += [
                    implies(upper.has("below", lower), lemma.holds(state, upper, lower))
                    for upper in nodes
                    for lower in nodes
                    if upper is not lower
                ]
    return all_of(*found)


def of_one(lemma: Summable, state: State, node: Node) -> Bool:
    values = (state.value(node, measure) for measure in lemma.measures)
    return implies(node.figures.has_parent, lemma.holds(state.world, *values))


def of_sums(lemma: Summable, state: State, node: Node) -> Bool:
    """A lemma for the unnamed agents in a node's sums, and what ties those sums together."""
    found = [lemma.holds(state.world, *sums) for sums in _unnamed(lemma, state, node)]
    for measure in lemma.measures:
        if isinstance(measure, Subtree):
            by_child = state.sum("children", node, measure)
            found.append(by_child == state.sum("below", node, measure.of))
    return all_of(*found)


def _unnamed(lemma: Summable, state: State, node: Node) -> Iterator[list[Int]]:
    """The sums over some sets of agents. Descendants are the children and the rest."""
    sums = {
        relation: [state.others(node.groups[relation], measure) for measure in lemma.measures]
        for relation in lemma.over
    }
    if {"children", "below"} <= sums.keys():
        sums["below"] = [x - y for x, y in zip(sums["below"], sums["children"], strict=True)]
    return iter(sums.values())

"""What proved lemmas say about the agents of a scene. Trusted: this is how a lemma is used.

An invariant is stated of each named agent. A summable lemma holds of any set of agents without the
root, so it is stated of each named agent that has a parent, and of the unnamed agents in each sum.
A transitive lemma is stated of each pair of named agents of which one is above the other.
"""

from collections.abc import Collection, Iterable, Sequence

from budgetproof.kernel.lemmas import Lemma, Summable, Transitive
from budgetproof.semantics.properties import Always
from budgetproof.semantics.scene import RELATIONS, Node, Relation
from budgetproof.semantics.state import State, Subtree, unnamed
from budgetproof.terms import Bool, Int, all_of, implies


def facts(lemmas: Iterable[Lemma], state: State, nodes: Sequence[Node]) -> Bool:
    """What some lemmas say about these agents and their sums."""
    found: list[Bool] = []
    subtrees: dict[Subtree, None] = {}
    for lemma in lemmas:
        match lemma:
            case Always():
                found += [lemma.holds(state, node) for node in nodes]
            case Summable():
                found += [of_one(lemma, state, x) & of_unnamed(lemma, state, x) for x in nodes]
                subtrees |= {x: None for x in lemma.measures if isinstance(x, Subtree)}
            case Transitive():
                found += [
                    implies(upper.has("below", lower), lemma.holds(state, upper, lower))
                    for upper in nodes
                    for lower in nodes
                    if upper is not lower
                ]
    return all_of(*found, *(by_child(each, state, node) for each in subtrees for node in nodes))


def of_one(lemma: Summable, state: State, node: Node) -> Bool:
    values = (state.value(node, measure) for measure in lemma.measures)
    return implies(node.figures.has_parent, lemma.holds(state.world, *values))


def of_unnamed(
    lemma: Summable, state: State, node: Node, relations: Collection[Relation] = RELATIONS
) -> Bool:
    """A lemma for the unnamed agents in a node's sums. Descendants are children and the rest."""
    sums: dict[Relation, list[Int]] = {
        relation: [unnamed(state, node, relation, measure) for measure in lemma.measures]
        for relation in lemma.over
        if relation in relations
    }
    if {"children", "below"} <= sums.keys():
        sums["below"] = [x - y for x, y in zip(sums["below"], sums["children"], strict=True)]
    return all_of(*(lemma.holds(state.world, *each) for each in sums.values()))


def by_child(measure: Subtree, state: State, node: Node) -> Bool:
    """An agent's descendants are the subtrees of its children."""
    return state.sum("children", node, measure) == state.sum("below", node, measure.of)

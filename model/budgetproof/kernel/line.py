"""Proofs about one agent of a design, from its own line and the sums over everyone else."""

from collections.abc import Sequence

from budgetproof.kernel.ceilings import SUMMED, Ceilings, ceiling
from budgetproof.kernel.facts import facts
from budgetproof.kernel.lemmas import Lemma
from budgetproof.semantics.machine import step
from budgetproof.semantics.scene import RELATIONS, Group, Node, Ref, Scene
from budgetproof.semantics.state import State
from budgetproof.semantics.step import SymbolicEvent
from budgetproof.solver import Solver
from budgetproof.terms import IntTerm, all_of, not_


def never_accepted(
    solver: Solver,
    name: str,
    line: Sequence[Ceilings],
    stored: int,
    kind: str,
    lemmas: Sequence[Lemma],
) -> bool:
    """Whether no event of a kind is ever accepted from the last agent of a line from the root."""
    world = line[0].world
    nodes: list[Node] = []
    for depth, most in enumerate(line):
        node = Node(f"level{depth}", most.figures.without_named_items())
        node.figures.ceilings = most
        node.groups = {each: Group(others=f"{node.name}.{each}") for each in RELATIONS}
        node.groups["inputs"].has_others = world.traits["inputs"]
        node.parent = nodes[-1] if nodes else Ref([])
        node.line = [(True, each) for each in (node, *reversed(nodes))]
        for ancestor in nodes:
            ancestor.groups["below"].add(node)
            ancestor.groups["children"].add(node, ancestor is nodes[-1])
        nodes.append(node)
    scene = Scene(world, nodes, [], stored, siblings=lambda *_: False, grades=lambda *_: False)
    state = State.any(scene)
    sums = (
        node.figures.ceilings.below[each] == state.sum("children", node, ceiling(each))
        for node in nodes
        for each in SUMMED
    )
    taken = step(state, SymbolicEvent(kind, nodes[-1], IntTerm("tokens")))
    with solver.assuming(all_of(*sums, facts(lemmas, state, nodes))):
        return solver.prove(f"{name}.{kind}", not_(taken.possible & taken.accepted))

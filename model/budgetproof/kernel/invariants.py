"""Proofs about one known tree from an invariant, whoever proposed it.

An invariant proves a goal if it holds at the start, every move keeps it, and no state in which it
holds has a breach. That is one plain question to the solver, with every amount a variable. The
lemmas may be assumed in it, since they hold in every reachable state of every tree.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from budgetproof.designs import Kind
from budgetproof.kernel import certificate, tree_ceilings
from budgetproof.kernel.facts import facts
from budgetproof.kernel.induction import Trees
from budgetproof.kernel.lemmas import Lemma
from budgetproof.search.system import System, TreeModel
from budgetproof.semantics.properties import Always
from budgetproof.solver import Solver
from budgetproof.terms import Bool, all_of, implies, not_
from budgetproof.terms.rewriting import Substitution


def known_of(solver: Solver, name: str, model: TreeModel, lemmas: Sequence[Lemma]) -> Bool:
    """What holds in every state of a tree that can be reached. A fault voids every lemma."""
    scene, agents = model.scene, model.tree.agents
    if model.faults:
        return True
    rows = [
        (node.figures, None if agent.parent is None else model.position[agent.parent], 1)
        for node, agent in zip(scene.nodes, agents, strict=True)
    ]
    found = tree_ceilings.of_tree(rows, scene.world, scene.stored)
    certificate.confirm(
        solver,
        name,
        [Kind(agent, 1) for agent in agents],
        model.tree.items,
        trees=Trees(model.rules, model.traits),
        ceilings=found,
        stored=scene.stored,
    )
    for node, most in zip(scene.nodes, found, strict=True):
        node.figures.ceilings = most
    said = facts([x for x in lemmas if isinstance(x, Always)], model.state, scene.nodes)
    known: Bool = model.simplify(said)
    return known


def proves(
    solver: Solver,
    name: str,
    system: System,
    invariant: Bool,
    *,
    known: Bool,
    start: Mapping[str, Any],
    effort: int,
) -> bool:
    """Whether the invariant shows that no breach can be reached from a reachable start."""
    safe = [not_(move.guard) for move in system.breaches]
    kept = [implies(move.guard, Substitution(move.updates)(invariant)) for move in system.moves]
    claim = Substitution(start)(invariant) & implies(known & invariant, all_of(*safe, *kept))
    return solver.prove(f"{name}.invariant", claim, effort=effort)

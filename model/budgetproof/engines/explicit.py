"""Proofs about one small tree. They see how its agents' figures bear on each other."""

from collections.abc import Collection, Sequence

from budgetproof.engines.facts import facts
from budgetproof.engines.sweep import every_move
from budgetproof.smt import ceilings
from budgetproof.smt.guarantees import PREMISES, at_stake
from budgetproof.smt.lemmas import Lemma
from budgetproof.smt.machine import TRANSITIONS, step
from budgetproof.smt.properties import Always, Property
from budgetproof.smt.state import State
from budgetproof.smt.terms import Bool, all_of, implies
from budgetproof.smt.trees import one_tree, traits_of
from budgetproof.smt.world import World
from budgetproof.solver import Solver
from budgetproof.vocabulary import Rules, Tree

_EFFORT = 5_000_000


def proves(
    solver: Solver,
    name: str,
    tree: Tree,
    rules: Rules,
    goal: Property,
    lemmas: Sequence[Lemma],
    premises: Collection[str] = (),
) -> bool:
    """Whether the goal follows from the proved invariants, or is one more invariant."""
    world = World.of(rules, traits_of(tree.agents, tree.items), premises=premises)
    scene = one_tree(tree, world)
    nodes, state = scene.nodes, State.any(scene)
    position = {agent.name: n for n, agent in enumerate(tree.agents)}
    rows = [
        (node.figures, None if agent.parent is None else position[agent.parent], 1)
        for node, agent in zip(nodes, tree.agents, strict=True)
    ]
    for node, most in zip(nodes, ceilings.of_tree(rows, world, scene.stored), strict=True):
        node.figures.ceilings = most

    def for_each_step(kinds: Collection[str]) -> Bool:
        kept = []
        for node in nodes:
            for move in (x for kind in kinds for x in every_move(scene, node, kind, "event")):
                taken = step(state, move)
                if taken.possible is not False:
                    happens = all_of(taken.possible, *(PREMISES[x].at(taken) for x in premises))
                    if isinstance(goal, Always):
                        where = at_stake(goal, state, node)
                        holds = all_of(*(goal.holds(taken.after, x) for x in where))
                    else:
                        holds = goal.at(taken)
                    kept.append(implies(happens, holds))
        return all_of(*kept)

    with solver.assuming(facts([x for x in lemmas if isinstance(x, Always)], state, nodes)):
        if not isinstance(goal, Always):
            return solver.prove(f"{name}.each-step", for_each_step(goal.kinds), effort=_EFFORT)
        now = facts([goal], state, nodes)
        if solver.prove(f"{name}.follows", now, effort=_EFFORT):
            return True
        at_first = facts([goal], State.initial(scene), nodes)
        inductive = at_first & implies(now, for_each_step(TRANSITIONS))
        return solver.prove(f"{name}.inductive", inductive, effort=_EFFORT)

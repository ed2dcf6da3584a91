"""Proofs about one small tree. They see how its agents' figures bear on each other."""

from collections.abc import Callable, Collection, Iterator, Sequence

from budgetproof.proving import tree_ceilings
from budgetproof.proving.facts import facts
from budgetproof.proving.lemmas import Lemma
from budgetproof.semantics.guarantees import PREMISES, at_stake
from budgetproof.semantics.machine import TRANSITIONS, every_move, step
from budgetproof.semantics.properties import Always, Property
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State
from budgetproof.semantics.step import Step
from budgetproof.semantics.trees import one_tree, traits_of
from budgetproof.semantics.world import World
from budgetproof.solver import Solver
from budgetproof.terms import Bool, all_of, implies, not_
from budgetproof.vocabulary import Rules, Tree

_EFFORT = 5_000_000


class OneTree:
    """An arbitrary state of a known tree in which the proved invariants hold."""

    def __init__(
        self, tree: Tree, rules: Rules, lemmas: Sequence[Lemma], premises: Collection[str] = ()
    ) -> None:
        world = World.of(rules, traits_of(tree.agents, tree.items), premises=premises)
        self.scene = scene = one_tree(tree, world)
        position = {agent.name: n for n, agent in enumerate(tree.agents)}
        rows = [
            (node.figures, None if agent.parent is None else position[agent.parent], 1)
            for node, agent in zip(scene.nodes, tree.agents, strict=True)
        ]
        found = tree_ceilings.of_tree(rows, world, scene.stored)
        for node, most in zip(scene.nodes, found, strict=True):
            node.figures.ceilings = most
        self.state = State.any(scene)
        self.known = facts([x for x in lemmas if isinstance(x, Always)], self.state, scene.nodes)
        self._premises = [PREMISES[name] for name in premises]

    def proves(self, solver: Solver, name: str, goal: Property) -> bool:
        """Whether the goal follows from what is known, or is one more invariant."""
        with solver.assuming(self.known):
            if not isinstance(goal, Always):
                kept = (implies(happens, goal.at(x)) for happens, x in self._steps(goal.kinds))
                return solver.prove(f"{name}.each-step", all_of(*kept), effort=_EFFORT)
            now = facts([goal], self.state, self.scene.nodes)
            if solver.prove(f"{name}.follows", now, effort=_EFFORT):
                return True
            at_first = facts([goal], State.initial(self.scene), self.scene.nodes)
            kept = (
                implies(happens, facts([goal], x.after, at_stake(goal, self.state, x.move.agent)))
                for happens, x in self._steps(TRANSITIONS)
            )
            inductive = at_first & implies(now, all_of(*kept))
            return solver.prove(f"{name}.inductive", inductive, effort=_EFFORT)

    def strengthen(
        self, solver: Solver, name: str, candidates: Callable[[State, Node], Iterator[Bool]]
    ) -> None:
        """Add the largest inductive set of candidates to what is known.

        The solver finds an event that breaks some of them, and those are dropped, until it cannot.
        """
        first = State.initial(self.scene)
        alive = {
            (node, number): holds
            for node in self.scene.nodes
            for number, (holds, at_first) in enumerate(
                zip(candidates(self.state, node), candidates(first, node), strict=True)
            )
            if at_first is True and holds is not True
        }
        afterwards = [
            (happens, (node, number), holds)
            for happens, taken in self._steps(TRANSITIONS)
            for _, node in taken.move.agent.line
            for number, holds in enumerate(candidates(taken.after, node))
        ]
        with solver.assuming(self.known):
            while True:
                afterwards = [each for each in afterwards if each[1] in alive]
                kept = all_of(*(implies(happens, holds) for happens, _, holds in afterwards))
                inductive = implies(all_of(*alive.values()), kept)
                model = solver.solve(f"{name}.candidates", not_(inductive), effort=4 * _EFFORT)
                if not model:
                    break
                for happens, key, holds in afterwards:
                    if model(happens) and not model(holds):
                        alive.pop(key, None)
            if solver.prove(f"{name}.candidates", inductive, effort=4 * _EFFORT):
                self.known = all_of(self.known, *alive.values())

    def _steps(self, kinds: Collection[str]) -> Iterator[tuple[Bool, Step]]:
        """Each event, with the condition under which it happens."""
        for node in self.scene.nodes:
            for move in (x for kind in kinds for x in every_move(self.scene, node, kind, "event")):
                taken = step(self.state, move)
                if taken.possible is not False:
                    yield all_of(taken.possible, *(x.at(taken) for x in self._premises)), taken

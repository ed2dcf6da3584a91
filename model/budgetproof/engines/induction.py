"""Proofs for every schedule on every tree, from the lemmas."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import Lock

from budgetproof.engines.facts import facts
from budgetproof.engines.frame import singles_out_items
from budgetproof.engines.lemmas import Goal, Knowledge
from budgetproof.engines.library import Library
from budgetproof.smt.comforts import COMFORTS, MARGIN, Comfort
from budgetproof.smt.figures import Figures, NeedsTreeError
from budgetproof.smt.guarantees import PREMISES
from budgetproof.smt.lemmas import Lemma
from budgetproof.smt.properties import Always, Property, name_of
from budgetproof.smt.scene import Node
from budgetproof.smt.state import State
from budgetproof.smt.terms import Bool, BoolTerm, all_of, implies
from budgetproof.smt.world import TRAITS, World
from budgetproof.solver import Solver
from budgetproof.vocabulary import InputError, Rules

Assumption = Callable[[Figures], Bool]


@dataclass(frozen=True)
class Trees:
    """The trees and rules that a proof is about."""

    rules: Rules
    traits: frozenset[str] = frozenset(TRAITS)
    comforts: frozenset[Comfort] = frozenset()
    given: tuple[Assumption, ...] = ()
    free: frozenset[str] = frozenset()
    """Rules that may be in any mode."""


def _comfortable(state: State, agent: Node) -> Bool:
    ceilings = agent.figures.ceilings
    return all_of(*(implies(_switch(each), each(ceilings, MARGIN)) for each in COMFORTS))


def _refuse_single_items(name: str, statement: Bool, *, of_event: bool = False) -> None:
    if singles_out_items(statement, of_event=of_event):
        raise NeedsTreeError(
            f"{name}: only the items of a design are known one by one;"
            " use item_tokens, read_tokens or the item of the event"
        )


def _switch(comfort: Comfort) -> Bool:
    return BoolTerm(f"comfort.{name_of(comfort)}")


class Prover:
    """Safe across threads. It remembers each answer."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.knowledge = knowledge = library.knowledge
        self._comfortable = Knowledge(knowledge, [Always("comforts", _comfortable)])
        self._building = Lock()
        self._goals: dict[object, list[list[Goal]]] = {}
        self._answers: dict[object, bool] = {}

    def proves(
        self,
        solver: Solver,
        goal: Property,
        trees: Trees,
        *,
        name: str,
        lemmas: Sequence[Lemma] = (),
    ) -> bool:
        """Whether the goal follows from the library and from lemmas, which are proved here."""
        own = tuple(lemmas)
        return self._follows(solver, name, goal, trees, own, frozenset()) or (
            bool(premises := self.premises(solver, trees, name=name))
            and self._follows(solver, name, goal, trees, own, premises)
        )

    def premises(self, solver: Solver, trees: Trees, *, name: str) -> frozenset[str]:
        """The premises that are proved of these trees, each without any premise."""
        return frozenset(
            premise
            for premise, goal in PREMISES.items()
            if self._follows(solver, f"{name}.{premise}", goal, trees, (), frozenset())
        )

    def _follows(
        self,
        solver: Solver,
        name: str,
        goal: Property,
        trees: Trees,
        lemmas: tuple[Lemma, ...],
        premises: frozenset[str],
    ) -> bool:
        key = (goal, trees, lemmas, premises)
        if key not in self._answers or solver.records:
            with self._building:
                shape = (goal, trees.given, lemmas)
                if shape not in self._goals:
                    self._goals[shape] = self._obligations(*shape)
            known = World.of(trees.rules, trees.traits, premises=premises)
            switches = (_switch(each) for each in COMFORTS if each in trees.comforts)
            pinned = all_of(self.knowledge.frames.single.world.equals(known, trees.free), *switches)
            self._answers[key] = all(
                any(not each.failures(solver, name, pinned) for each in ways)
                for ways in self._goals[shape]
            )
        return self._answers[key]

    def _obligations(
        self, goal: Property, given: Sequence[Assumption], lemmas: Sequence[Lemma]
    ) -> list[list[Goal]]:
        """One of each list has to be proved."""
        known, wide = self._comfortable, self.knowledge.frames.step
        for lemma in lemmas:
            if not isinstance(lemma, Lemma):
                raise InputError("a lemma is a function under @always or @summable")
            _refuse_single_items(lemma.name, facts([lemma], wide.state, wide.nodes))
        # To leave an assumption out only makes the proof harder.
        given = [each for each in given if not singles_out_items(each(wide.nodes[0].figures))]
        if given:
            assumed = Always("given", lambda _, x: all_of(*(each(x.figures) for each in given)))
            known = Knowledge(known, [assumed])
        goals = [[each] for each in known.goals(lemmas)]
        if goal in lemmas:
            return goals
        if lemmas:
            known = known.with_stage(lemmas)
        if isinstance(goal, Always):
            frame = known.frames.single
            ways = {"follows": [goal.holds(frame.state, frame.nodes[0])]}
        else:
            frame = known.frames.step
            ways = {kind: frame.statements(goal, kind) for kind in goal.kinds}
        for statements in ways.values():
            _refuse_single_items(goal.name, statements[0], of_event=True)
        return goals + [
            [Goal(name, known.about(frame), True, {goal.name: each}) for each in statements]
            for name, statements in ways.items()
        ]

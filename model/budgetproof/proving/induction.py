"""Proofs for every schedule on every tree, from the lemmas."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from threading import Lock

from budgetproof.proving.facts import facts
from budgetproof.proving.fit_conditions import FIT_CONDITIONS, FitCondition
from budgetproof.proving.frame import singles_out_items
from budgetproof.proving.lemmas import Lemma
from budgetproof.proving.library import Library
from budgetproof.proving.obligations import Goal, Knowledge
from budgetproof.semantics.figures import Figures, NeedsTreeError
from budgetproof.semantics.guarantees import MARGIN, PREMISES, gains_from_premises
from budgetproof.semantics.properties import Always, Property
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State
from budgetproof.semantics.world import TRAITS, World
from budgetproof.solver import Solver
from budgetproof.terms import Bool, all_of
from budgetproof.vocabulary import InputError, Rules

_WORLDS = 64

Assumption = Callable[[Figures], Bool]


@dataclass(frozen=True)
class Trees:
    """The trees and rules that a proof is about."""

    rules: Rules
    traits: frozenset[str] = frozenset(TRAITS)
    fit_conditions: frozenset[FitCondition] = frozenset()
    given: tuple[Assumption, ...] = ()
    free: frozenset[str] = frozenset()
    """Rules that may be in any mode."""


def _refuse_single_items(name: str, statement: Bool, *, of_event: bool = False) -> None:
    if singles_out_items(statement, of_event=of_event):
        raise NeedsTreeError(
            f"{name}: only the items of a design are known one by one;"
            " use item_tokens, read_tokens or the item of the event"
        )


class Prover:
    """Safe across threads. It remembers each answer."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.lemmas = library.knowledge.lemmas
        self._building = Lock()
        self._known = lru_cache(_WORLDS)(self._in_world)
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
            gains_from_premises(goal)
            and bool(premises := self.premises(solver, trees, name=name))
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
                known = self._known(trees.rules, trees.traits, trees.free, premises)
                obligations = self._obligations(known, goal, trees, lemmas)
            self._answers[key] = all(
                any(not each.failures(solver, name) for each in ways) for ways in obligations
            )
        return self._answers[key]

    def _in_world(
        self, rules: Rules, traits: frozenset[str], free: frozenset[str], premises: frozenset[str]
    ) -> Knowledge:
        """The lemmas hold in every world. In a known one, much of them folds away."""
        world = World.of(rules, traits, premises=premises).freeing(free)
        return Knowledge(Knowledge(world), self.lemmas)

    def _obligations(
        self, known: Knowledge, goal: Property, trees: Trees, lemmas: Sequence[Lemma]
    ) -> list[list[Goal]]:
        """One of each list has to be proved."""
        wide = known.frames.step
        for lemma in lemmas:
            if not isinstance(lemma, Lemma):
                raise InputError("a lemma is a function under @always or @summable")
            _refuse_single_items(lemma.name, facts([lemma], wide.state, wide.nodes))
        # To leave an assumption out only makes the proof harder.
        given = [x for x in trees.given if not singles_out_items(x(wide.nodes[0].figures))]

        def assumed(_: State, agent: Node) -> Bool:
            roomy = (
                x(agent.figures.ceilings, MARGIN)
                for x in FIT_CONDITIONS
                if x in trees.fit_conditions
            )
            return all_of(*(each(agent.figures) for each in given), *roomy)

        known = Knowledge(known, [Always("assumed", assumed)])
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

"""Proofs of a property for every schedule on every tree, from the lemmas. Trusted.

The lemmas hold in every reachable state, under any rules. So a property of states is proved if it
follows from them at an arbitrary agent, and a property of steps if it follows for an arbitrary
step of each kind. A claim's own lemmas are first proved by induction, as the library's were.

A premise is a property of steps that some lemmas rest on, such as "nothing is refused". It is
switched on only after it has been proved of the same trees with every premise off.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from threading import Lock

from budgetproof.kernel.facts import facts
from budgetproof.kernel.failures import Failure, failures, holds
from budgetproof.kernel.fit_conditions import FIT_CONDITIONS, FitCondition
from budgetproof.kernel.frame import Frame
from budgetproof.kernel.lemmas import Lemma
from budgetproof.kernel.library import Library
from budgetproof.kernel.obligations import Goal, Knowledge, Part
from budgetproof.semantics.figures import Figures, ItemFigures, NeedsTreeError
from budgetproof.semantics.guarantees import MARGIN, PREMISES, gains_from_premises
from budgetproof.semantics.properties import Always, Property
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State
from budgetproof.semantics.step import NO_ITEM
from budgetproof.semantics.world import TRAITS, World
from budgetproof.solver import Solver, checkpoint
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
    assumed: frozenset[str] = frozenset()
    """Premises that are not proved. The proof is only about states that are reached while they
    hold, and about any step from such a state, whether or not that step keeps them."""
    confirm: Callable[[Solver, str, Sequence[Lemma]], None] | None = field(
        default=None, compare=False
    )
    """If the proof is wanted for a design: what checks that it is one of these trees, or raises."""


class Prover:
    """Safe across threads. It remembers each answer."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.lemmas = library.linear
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
        own, confirm, trees = tuple(lemmas), trees.confirm, replace(trees, confirm=None)
        proved = self._follows(solver, name, goal, trees, own, frozenset()) or (
            gains_from_premises(goal)
            and bool(premises := self.premises(solver, trees, name=name))
            and self._follows(solver, name, goal, trees, own, premises)
        )
        if proved and confirm:
            confirm(solver, name, self.lemmas)
        return proved

    def premises(self, solver: Solver, trees: Trees, *, name: str) -> frozenset[str]:
        """The premises that are proved of these trees, each from those before it."""
        proved: frozenset[str] = frozenset()
        for premise, goal in PREMISES.items():
            if premise not in trees.assumed and self._follows(
                solver, f"{name}.{premise}", goal, trees, (), proved
            ):
                proved |= {premise}
        return proved

    def why_not(
        self, solver: Solver, goal: Property, trees: Trees, *, lemmas: Sequence[Lemma] = ()
    ) -> Failure | None:
        """The first thing that a proof lacks. A lemma comes before the goal that rests on it."""
        premises = self.premises(solver, trees, name=goal.name) if gains_from_premises(goal) else ()
        for ways in self._obligations(goal, trees, lemmas, frozenset(premises)):
            if not any(holds(solver, goal.name, each) for each in ways):
                return failures(solver, goal.name, ways[0])[0]
        return None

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
            self._answers[key] = all(
                any(holds(solver, name, each) for each in ways)
                for ways in self._obligations(goal, trees, lemmas, premises)
            )
        return self._answers[key]

    def _in_world(
        self, rules: Rules, traits: frozenset[str], free: frozenset[str], premises: frozenset[str]
    ) -> Knowledge:
        """The lemmas hold in every world. In a known one, much of them folds away."""
        world = World.of(rules, traits, premises=premises).freeing(free)
        return Knowledge(Knowledge(world), self.lemmas)

    def _obligations(
        self, goal: Property, trees: Trees, lemmas: Sequence[Lemma], premises: frozenset[str]
    ) -> Iterator[list[Goal]]:
        """One of each list has to be proved. Each is built only once those before it are."""
        pending = self._building_each(goal, trees, lemmas, premises)
        while True:
            with self._building:
                checkpoint()
                ways = next(pending, None)
            if ways is None:
                return
            yield ways

    def _building_each(
        self, goal: Property, trees: Trees, lemmas: Sequence[Lemma], premises: frozenset[str]
    ) -> Iterator[list[Goal]]:
        known = self._known(trees.rules, trees.traits, trees.free, premises | trees.assumed)
        known = Knowledge(known, [_assumptions(known.frames.single, trees)])
        for lemma in lemmas:
            if not isinstance(lemma, Lemma):
                raise InputError("a lemma is a function under @always or @summable")
            frame = known.frames.step
            _refuse_single_items(frame, lemma.name, facts([lemma], frame.state, frame.agents))
        yield from ([each] for each in known.goals(lemmas))
        if goal not in lemmas:
            known = Knowledge(known, known.linear(lemmas)) if lemmas else known
            yield from _follows_from(known, goal, trees.assumed)


def _assumptions(single: Frame, trees: Trees) -> Always:
    """What is given of each agent's figures. To leave one out only makes the proof harder."""
    given = [each for each in trees.given if _is_usable(single, each)]
    conditions = [each for each in FIT_CONDITIONS if each in trees.fit_conditions]

    def assumed(_: State, agent: Node) -> Bool:
        fits = (each(agent.figures.ceilings, MARGIN) for each in conditions)
        return all_of(*(each(agent.figures) for each in given), *fits)

    return Always("assumed", assumed)


def _is_usable(single: Frame, assumption: Assumption) -> bool:
    """One about each item is not: a tree may lack the two items that a frame names."""
    try:
        return not single.singles_out_items(assumption(single.agents[0].figures))
    except NeedsTreeError:
        return False


def _follows_from(
    known: Knowledge, goal: Property, assumed: frozenset[str]
) -> Iterator[list[Goal]]:
    if isinstance(goal, Always):
        frame = known.frames.single
        part = Part(goal, goal.holds(frame.state, frame.agents[0]), frame.agents[0])
        _refuse_single_items(frame, goal.name, part.holds)
        yield [Goal("follows", frame, known.about(frame), True, [part])]
        return
    for kind in goal.kinds:
        frame = known.frames.of(kind)
        step = frame.step(kind)
        if (statement := goal.at(step)) is not True:
            _refuse_single_items(frame, goal.name, statement, but=step.move.item)
            happens = frame.happens(step, but=assumed & PREMISES.keys())
            given = (happens & each for each in frame.observers(step, statement))
            parts = [Part(goal, statement)]
            yield [Goal(kind, frame, known.about(frame), x, parts, step) for x in given]


def _refuse_single_items(
    frame: Frame, name: str, statement: Bool, but: ItemFigures = NO_ITEM
) -> None:
    if frame.singles_out_items(statement, but):
        raise NeedsTreeError(
            f"{name}: only the items of a design are known one by one;"
            " use item_tokens, read_tokens or the item of the event"
        )

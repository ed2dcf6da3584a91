"""Proofs of a property for every schedule on every tree, from the lemmas. Trusted.

The lemmas hold in every reachable state, under any rules. So a property of states is proved if it
follows from them at an arbitrary agent, and a property of steps if it follows for an arbitrary
step of each kind. A claim's own lemmas are first proved by induction, as the library's were.

A premise is a property of steps that some lemmas rest on, such as "nothing is refused". It is
switched on only after it has been proved of the same trees with every premise off.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from threading import Lock

from budgetproof.kernel.facts import facts
from budgetproof.kernel.failures import Failure, failures, holds
from budgetproof.kernel.lemmas import Lemma
from budgetproof.kernel.library import Library
from budgetproof.kernel.obligations import (
    Assumption,
    Goal,
    Knowledge,
    assuming,
    follows_from,
    refuse_single_items,
)
from budgetproof.semantics.guarantees import PREMISES, gains_from_premises
from budgetproof.semantics.properties import Property
from budgetproof.semantics.world import TRAITS, World
from budgetproof.solver import Solver, checkpoint
from budgetproof.vocabulary import InputError, Rules

_WORLDS = 64


@dataclass(frozen=True)
class Trees:
    """The trees and rules that a proof is about. Each agent's figures meet all that is `given`."""

    rules: Rules
    traits: frozenset[str] = frozenset(TRAITS)
    given: tuple[Assumption, ...] = ()
    free: frozenset[str] = frozenset()
    """Rules that may be in any mode."""
    assumed: frozenset[str] = frozenset()
    """Premises that are not proved. The proof is only about states that are reached while they
    hold, and about any step from such a state, whether or not that step keeps them."""


class Prover:
    """Safe across threads. It remembers each answer."""

    def __init__(self, library: Library) -> None:
        self.library = library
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
        return Knowledge(Knowledge(world), self.library.linear)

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
        known = Knowledge(known, [assuming(known.frames.single, trees.given)])
        for lemma in lemmas:
            if not isinstance(lemma, Lemma):
                raise InputError("a lemma is a function under @always or @summable")
            frame = known.frames.step
            refuse_single_items(frame, lemma.name, facts([lemma], frame.state, frame.agents))
        yield from ([each] for each in known.goals(lemmas))
        if goal not in lemmas:
            known = Knowledge(known, known.linear(lemmas)) if lemmas else known
            yield from follows_from(known, goal, trees.assumed)

"""The general engines, which work on any goal of a small tree."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import groupby, islice
from typing import Any

from budgetproof.kernel.evidence import Invariant
from budgetproof.kernel.library import Library
from budgetproof.search import guidance, thresholds
from budgetproof.search.boundary import boundary
from budgetproof.search.exhaustive import Search, Space
from budgetproof.search.learning import Learner
from budgetproof.search.symmetry import Symmetry, Values
from budgetproof.search.system import Move, System
from budgetproof.search.thresholds import Steps
from budgetproof.semantics.guarantees import MARGIN
from budgetproof.solver import GaveUpError, Solver
from budgetproof.terms import Bool, all_of, any_of, not_, subterms
from budgetproof.terms.rewriting import Substitution
from budgetproof.vocabulary import Event

Proposal = Invariant | Sequence[Event]
"""An invariant that should give the goal, or a run that should break it."""


class Engines:
    """Where the goal reads `MARGIN`, proposals are about the `margin`, which the caller may raise
    between them. Each run then breaks the goal by as much as it can."""

    def __init__(self, solver: Solver, name: str, system: System, library: Library) -> None:
        self.solver, self.name, self.system, self.library = solver, name, system, library
        self.margin = 0

    def proposals(self, steps: Steps) -> Iterator[Proposal]:
        if not self._compiles():
            return
        size = max(len(self.system.model.tree.agents), thresholds.FULL_EFFORT_AGENTS)
        for engine, most in steps:
            amount = most if engine == "induct" else most * thresholds.FULL_EFFORT_AGENTS // size
            with suppress(GaveUpError):
                yield from getattr(self, engine)(amount)

    def visit(self, most: int) -> Iterator[Proposal]:
        """Explicit-state search."""
        for state in islice(self._states, most):
            if self._space.breach(state, self.margin) is not None:
                events, real = self._search.path(state)
                yield [*events, *self._worst_ending(real)]

    def induct(self, effort: int) -> Iterator[Proposal]:
        """The goal may follow from the lemmas, or be an invariant itself."""
        broken = any_of(*(x.guard for x in self._breaches() if x.event is None))
        yield Invariant([*self.system.model.facts, not_(broken)], effort)

    def learn(self, questions: int) -> Iterator[Proposal]:
        self._learner.look(questions * thresholds.STATES_PER_QUESTION)
        found = self._learner.invariant(self.solver, self.name, self._breaches(), questions)
        if found is not None:
            yield Invariant([*self.system.model.facts, *found], thresholds.LEARNED_EFFORT)

    def exhaust(self, most: int) -> Iterator[Proposal]:
        """If there are few states and none breaks the goal, their list is an invariant."""
        system = replace(self.system, anonymous=False)  # It has to list each order of the copies.
        space = Space(system, guidance.sample(system))
        states = list(islice(Search(space, space.initial, ()), most))
        if len(states) < most and all(space.breach(x, self.margin) is None for x in states):
            alive = Symmetry(system).alive
            listed = _one_of([alive(system.model.terms[x]) for x in system.initial], states)
            yield Invariant([*system.model.facts, listed], thresholds.LEARNED_EFFORT)

    def _worst_ending(self, state: Values) -> Sequence[Event]:
        def breaks(margin: int) -> bool:
            return self._space.breach(state, margin) is not None

        return self._space.breach(state, boundary(self.margin, thresholds.HUGE, breaks)) or ()

    def _breaches(self) -> list[Move]:
        at = Substitution({MARGIN.op: self.margin})
        return [x for move in self.system.breaches if (x := move.under(at))]

    def _compiles(self) -> bool:
        """A user's goal may divide by 0, or have variables of its own, which a search cannot."""
        system = self.system
        known = {MARGIN.op, *system.initial, *(x for move in system.breaches for x in move.amounts)}
        terms = subterms(move.guard for move in system.breaches)
        return all(term.op != "div" if term.args else term.op in known for term in terms)

    @cached_property
    def _space(self) -> Space:
        return Space(self.system, guidance.sample(self.system))

    @cached_property
    def _search(self) -> Search:
        return Search(self._space, self._space.initial, guidance.ranks(self.system))

    @cached_property
    def _states(self) -> Iterator[Values]:
        return iter(self._search)

    @cached_property
    def _learner(self) -> Learner:
        model = self.system.model
        known = model.simplify(model.view.known(self.library))
        return Learner(self.system, known, self._space.initial)


def _one_of(terms: Sequence[Any], states: Sequence[Values], start: int = 0) -> Bool:
    """That the terms have the values of one of the states. What states share is said once."""
    end = start
    while end < len(terms) and all(state[end] == states[0][end] for state in states):
        end += 1
    shared = all_of(*(terms[n] == states[0][n] for n in range(start, end)))
    if end == len(terms):
        return shared
    groups = groupby(sorted(states), lambda state: state[end])
    return shared & any_of(*(_one_of(terms, list(group), end) for _, group in groups))

"""The general engines, in the order in which they are tried. docs/engines.md describes them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

from budgetproof.kernel import invariants
from budgetproof.kernel.lemmas import Lemma
from budgetproof.search import guidance
from budgetproof.search.exhaustive import Search, Space
from budgetproof.search.learning import Learner
from budgetproof.search.sweep import Sweep
from budgetproof.search.system import System
from budgetproof.semantics.guarantees import MARGIN
from budgetproof.solver import GaveUpError, Solver
from budgetproof.terms import Bool, any_of, not_, subterms
from budgetproof.terms.rewriting import Substitution
from budgetproof.vocabulary import Event

MOST_AGENTS = 40
"""Above this, building the system takes longer than the engines could repay."""

MOST_ITEMS = 100
"""Formulas that name each item grow with the square of their number."""

MOST_TURNS = 10
"""A longer loop has more states than a search can visit, or an invariant be learnt from."""

Steps = Sequence[tuple[str, int]]
"""Engines, each with how much it may do. One that comes again goes on from where it stopped.

It is all counted and not timed, so load never changes a verdict: `visit` in states, `induct` in the
solver's effort, `learn` in questions to the solver, and `sweep` in passes over the tree.
"""

FINDING: Steps = (("visit", 3_000), ("sweep", 2))
BRIEF: Steps = (("visit", 3_000), ("induct", 5_000_000))
QUICK: Steps = (*BRIEF, ("learn", 40))
LONGER: Steps = (*QUICK, ("sweep", 2), ("learn", 100))
THOROUGH: Steps = (
    *LONGER,
    *(("visit", 30_000), ("learn", 400), ("sweep", 4)),
    *(("visit", 150_000), ("learn", 1_500), ("sweep", 8)),
)

_SMALL = 8
"""A state or a question costs more in a tree of more agents, so such a tree gets fewer."""
_STATES_PER_QUESTION = 40
_MOST_SWEPT = 800
_SWEEP = 10_000_000
_RECHECK = 100_000_000


@dataclass(frozen=True)
class Answer:
    proved: bool = False
    events: Sequence[Event] | None = None
    """A schedule that breaks the goal, from the first state. It has not been replayed yet."""
    margin: int = 0
    """For a goal with a margin: the least that no run which was found breaks."""


def decide(
    solver: Solver,
    name: str,
    system: System,
    lemmas: Sequence[Lemma],
    *,
    start: Sequence[Event] = (),
    steps: Steps = THOROUGH,
) -> Answer:
    """A proof that the goal is not broken after the start, or a schedule, or neither."""
    if not _compiles(system):
        return Answer()
    return _Engines(solver, name, system, lemmas, start, climb=False).run(0, steps)


def highest(
    solver: Solver,
    name: str,
    system: System,
    lemmas: Sequence[Lemma],
    *,
    reached: int = 0,
    steps: Steps = LONGER,
) -> Answer:
    """The worst case of a goal that is easier to meet with a larger `MARGIN`.

    If a run needs a margin above `reached`, the answer has the worst that was found. It is `proved`
    if no run needs more than its margin.
    """
    return _Engines(solver, name, system, lemmas, (), climb=True).run(reached, steps)


def _compiles(system: System) -> bool:
    """A user's goal may divide by 0, or have variables of its own. A search has no such value."""
    known = {MARGIN.op, *system.initial, *(x for move in system.breaches for x in move.amounts)}
    terms = subterms(move.guard for move in system.breaches)
    return all(term.op != "div" if term.args else term.op in known for term in terms)


class _Engines:
    """`best` only gets worse: it has the first schedule found or, if they `climb`, the worst."""

    def __init__(
        self,
        solver: Solver,
        name: str,
        system: System,
        lemmas: Sequence[Lemma],
        start: Sequence[Event],
        *,
        climb: bool,
    ) -> None:
        self.solver, self.name, self.system, self.lemmas = solver, name, system, lemmas
        self.before, self.climb = start, climb
        self.space = Space(system, guidance.sample(system))
        self.start = self.space.after(start)
        self.first = dict(zip(system.initial, self.start, strict=True))
        self.search = Search(self.space, self.start, 10**9, ranks=guidance.ranks(system))
        self.states = iter(self.search)
        self.best = Answer()

    def run(self, margin: int, steps: Steps) -> Answer:
        self.best = Answer(margin=margin)
        size = max(len(self.system.model.tree.agents), _SMALL)
        for engine, most in steps:
            amount = most * _SMALL // size if engine in ("visit", "learn") else most
            with suppress(GaveUpError):
                if getattr(self, engine)(amount):
                    return replace(self.best, proved=True)
            if self.best.events is not None and not self.climb:
                break
        return self.best

    def visit(self, states: int) -> bool:
        for state in islice(self.states, states):
            if self.space.breach(state, self.best.margin) is not None:
                events, real = self.search.path(state)

                def ending(margin: int, events: list[Event] = events, real: Any = real) -> Any:
                    last = self.space.breach(real, margin)
                    return None if last is None else [*events, *last]

                self._take(ending)
                if not self.climb:
                    return False
        return self.search.complete

    def induct(self, effort: int) -> bool:
        """The goal may follow from the lemmas, or be an invariant itself."""
        broken = any_of(*(x.guard for x in self._at_margin().breaches if x.event is None))
        return self._proves(not_(broken), effort)

    def learn(self, questions: int) -> bool:
        self._learner.look(questions * _STATES_PER_QUESTION)
        breaches = self._at_margin().breaches
        invariant = self._learner.invariant(self.solver, self.name, breaches, questions)
        return invariant is not None and self._proves(invariant, _RECHECK)

    def sweep(self, passes: int) -> bool:
        if passes * len(self.system.moves) > _MOST_SWEPT:
            return False
        sweep = Sweep(self.system, self.first, passes)

        def breaking(margin: int) -> list[Event] | None:
            model = self.solver.solve(f"{self.name}.sweep", MARGIN == margin, effort=_SWEEP)  # noqa: SIM300
            return sweep.events(model) if model else None

        with self.solver.assuming(sweep.condition):
            self._take(breaking)
        return False

    def _take(self, breaking: Callable[[int], list[Event] | None]) -> None:
        """Keep a schedule that breaks the goal, at the largest margin that has one."""
        stride, growing = 1, True
        while stride:
            margin = self.best.margin + stride - 1
            if (events := breaking(margin)) is not None:
                self.best = Answer(events=[*self.before, *events], margin=margin + self.climb)
            growing &= events is not None
            stride = 0 if not self.climb else 2 * stride if growing else stride // 2

    def _at_margin(self) -> System:
        at = Substitution({MARGIN.op: self.best.margin})
        return replace(
            self.system, breaches=[x for y in self.system.breaches if (x := y.under(at))]
        )

    def _proves(self, invariant: Bool, effort: int) -> bool:
        system, known = self._at_margin(), self._known
        return invariants.proves(
            self.solver, self.name, system, invariant, known=known, start=self.first, effort=effort
        )

    @cached_property
    def _known(self) -> Bool:
        return invariants.known_of(self.solver, self.name, self.system.model, self.lemmas)

    @cached_property
    def _learner(self) -> Learner:
        return Learner(self.system, self._known, self.start)

"""Bounded model checking of one mutant: the shortest schedule in which a decision is wrong."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from budgetproof.mistakes.catalogue import Mistake
from budgetproof.mistakes.setting import TOKENS, Setting
from budgetproof.solver import EFFORT, Model, Solver
from budgetproof.terms import (
    Bool,
    BoolTerm,
    Int,
    IntTerm,
    Value,
    all_of,
    any_of,
    implies,
    ite,
    not_,
    when,
)
from budgetproof.terms.rewriting import Substitution

_QUESTION = "mistake"
_EFFORT = 10 * EFFORT
_CALLS = ("begin", "settle", "abort", "call", "answer")

Options = Sequence[tuple[Bool, int]]
"""The moves that may stand at one place of a schedule, each with its condition."""


class Run(NamedTuple):
    """A schedule: each event's place among the setting's moves, its tokens, and the figures."""

    moves: Sequence[int]
    tokens: Sequence[Int]
    figures: Mapping[str, Value]


class Mutant:
    """The moves of a setting, with one mistake."""

    def __init__(self, setting: Setting, mistake: Mistake) -> None:
        self.setting = setting
        self.moves = [mistake.change(x) if x.kind == setting.kind else x for x in setting.moves]

    def is_caught(self, run: Run) -> Bool:
        unrolling = _Unrolling(self, run.figures)
        events = zip(run.moves, run.tokens, strict=True)
        return any_of(*(unrolling.add([(True, move)], tokens) for move, tokens in events))

    def shortest(self, solver: Solver) -> Run | None:
        """The first in a fixed order, so that no choice of the solver's shows in it."""
        unrolling, places = _Unrolling(self, {}), []
        tokens = [IntTerm(f"event{n}.tokens") for n in range(self.setting.longest)]
        numbers = [x for x in (*self.setting.unknowns, *tokens) if isinstance(x, IntTerm)]
        with solver.assuming(all_of(*(x >= 0 for x in numbers))):
            for place, amount in enumerate(tokens):
                places.append(_one_of(place, unrolling.possible_moves()))
                with solver.assuming(unrolling.add(places[-1], amount)):
                    model = solver.solve(_QUESTION, effort=_EFFORT)
                    moves = model and _earliest(solver, model, places)
                if moves:
                    return self._smallest(solver, Run(moves, tokens[: place + 1], {}))
        return None

    def _smallest(self, solver: Solver, run: Run) -> Run:
        """Libraries often take a limit or a bill of 0 for none, so those come last."""
        events = zip(run.moves, run.tokens, strict=True)
        sizes = [tokens for move, tokens in events if self.moves[move].kind in _CALLS]
        limits = [limit for _, limit in self.setting.limits.values()]
        figures = self.setting.unknowns
        order = [when(x == 0) for x in (*limits, *sizes)]
        order += [when(x) if isinstance(x, BoolTerm) else x for x in (*figures, *run.tokens)]
        with solver.assuming(self.is_caught(run)):
            model = _least(solver, order)
        return Run(run.moves, [*map(model, run.tokens)], {x.op: model(x) for x in figures})


class _Unrolling:
    """One event after another, as the mutant decides them. On known values it simply runs."""

    def __init__(self, mutant: Mutant, figures: Mapping[str, Value]) -> None:
        self._moves, self._setting, self._figures = mutant.moves, mutant.setting, figures
        self._state: dict[str, Any] = {x: self._setting.initial[x] for x in self._setting.relevant}
        self._so_far: Bool = True
        self._was_refused: Bool = False
        self._lapsed: Bool = False
        """Whether it has accepted what the model refuses. Until then the model's guarantees hold,
        and saying so spares the solver from proving them again."""

    def possible_moves(self) -> list[int]:
        read = Substitution(self._state)
        return [n for n, move in enumerate(self._moves) if read(move.possible) is not False]

    def add(self, options: Options, tokens: Int) -> Bool:
        """Append one of some moves. Gives the condition under which the code is wrong there."""
        read = Substitution({**self._figures, **self._state, TOKENS.op: tokens})
        setting, before, lapsed, wrong, goes_on = self._setting, self._so_far, self._lapsed, [], []
        for chosen, number in options if before is not False else ():
            move = self._moves[number]
            happens, denial = chosen & read(move.possible), read(move.denial)
            model_refuses = read(move.model_refuses)
            should_refuse = model_refuses & (lapsed | not_(denial))
            refuses = any_of(*(read(fails) for _, fails in move.checks))
            denies = denial & (lapsed | not_(model_refuses))
            harms = read(move.harm) & (lapsed | should_refuse)
            wrong.append(happens & ite(refuses, denies, harms))
            self._lapsed |= chosen & should_refuse & not_(refuses)
            # In the books, only a refusal of a result or of the mutated event leads anywhere.
            useful = move.kind in ("return", setting.kind) or setting.topic == "handoff"
            stopped = refuses & should_refuse & useful
            self._was_refused |= chosen & stopped
            goes_on.append(happens & implies(refuses, stopped))
            for test, changes in ((stopped, move.if_refused), (not_(stopped), move.if_accepted)):
                applies = chosen & test
                for name in changes if applies is not False else ():
                    if name in self._state:
                        self._state[name] = ite(applies, read(changes[name]), self._state[name])
        self._so_far = before & any_of(*goes_on)
        read = Substitution(self._state)
        misreports: Bool = read(setting.hides) | (read(setting.invents) & not_(self._was_refused))
        return (before & any_of(*wrong)) | (self._so_far & misreports)


def _one_of(place: int, moves: Iterable[int]) -> Options:
    options: list[tuple[Bool, int]] = []
    none_yet: Bool = True
    for number in moves:
        this = BoolTerm(f"event{place}.is{number}")
        options.append((none_yet & this, number))
        none_yet &= not_(this)
    return options


def _earliest(solver: Solver, model: Model, places: Sequence[Options]) -> list[int]:
    """The earliest move that can stand first, then the earliest that can follow it, and so on."""
    settled: list[Bool] = []
    moves = []
    for options in places:
        while at := next(n for n, (chosen, _) in enumerate(options) if model(chosen)):
            earlier = any_of(*(chosen for chosen, _ in options[:at]))
            if not (better := solver.solve(_QUESTION, all_of(*settled, earlier), effort=_EFFORT)):
                break
            model = better
        settled.append(options[at][0])
        moves.append(options[at][1])
    return moves


def _least(solver: Solver, order: Iterable[Int]) -> Model:
    """The model that is least in the first number, then in the second, and so on."""
    settled: list[Bool] = []
    model = solver.solve(_QUESTION)
    assert model
    for term in order:
        while value := model(term):
            if not (lower := solver.solve(_QUESTION, all_of(*settled, term <= value - 1))):
                break
            model = lower
        settled.append(term == value)
    return model

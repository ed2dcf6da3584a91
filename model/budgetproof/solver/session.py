"""Questions to one solver. Whatever is neither `sat` nor `unsat` raises, and so is no proof."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from budgetproof.solver.process import Process, ProcessError
from budgetproof.solver.stopping import GaveUpError, UndecidedError
from budgetproof.terms import Bool, Value, evaluate, not_
from budgetproof.terms.smtlib import Formula, script, to_formula

EFFORT = 200_000_000
"""Z3's `rlimit` for one question: a count of its steps, so that load does not change a verdict."""

# Each question is simplified afresh: that is faster here than Z3's incremental mode.
_NONLINEAR = "(then simplify propagate-values solve-eqs simplify smt)"
_LINEAR = f"(using-params {_NONLINEAR} :arith.solver 2)"
_VALUE = re.compile(r"\(([^\s()]+) (?:(true|false)|(\d+)|\(- (\d+)\))\)")


@dataclass(frozen=True)
class Obligation:
    """A question that a verdict rests on, with the answer that it got."""

    name: str
    formulas: tuple[Formula, ...]
    answer: Literal["sat", "unsat"]

    def script(self, *, status: bool = True) -> str:
        """A standalone SMT-LIB 2 file, with or without the answer."""
        note = f"(set-info :status {self.answer})\n" if status else ""
        return note + script(self.formulas)


class Model:
    """Values for the variables. One that the formula leaves free is 0 or false."""

    def __init__(self, values: dict[str, int | bool]) -> None:
        self._values = values
        self._known: dict[int, Any] = {}
        self._alive: list[Value] = []

    def __call__(self, term: Value) -> Any:
        self._alive.append(term)  # So that no other term gets its id.
        return evaluate(term, self._values, self._known)


class Solver:
    """One Z3 process and the facts that it assumes. Used by one thread at a time."""

    def __init__(self, *, seconds: float, seed: int, obligations: list[Obligation] | None) -> None:
        self.process = Process("z3", seconds)
        self.records = obligations is not None
        self._seed = seed
        self._obligations = obligations
        self._facts: list[Formula] = []
        self._sent: list[Formula] | None = None

    @contextmanager
    def assuming(self, *facts: Bool | Formula) -> Iterator[None]:
        """Assume facts for the questions in a block. The solver reads each only once."""
        before = self._facts
        self._facts = [*before, *(f if isinstance(f, Formula) else to_formula(f) for f in facts)]
        try:
            yield
        finally:
            self._facts = before

    @contextmanager
    def assuming_nothing(self) -> Iterator[None]:
        """Set aside, for a block, all that the caller has assumed."""
        before, self._facts = self._facts, []
        try:
            yield
        finally:
            self._facts = before

    def solve(self, name: str, goal: Bool = True, *, effort: int = EFFORT) -> Model | None:
        """Values under which the goal holds, or `None` if there are none."""
        return self._check(name, to_formula(goal), effort)

    def prove(self, name: str, goal: Bool, *, effort: int = EFFORT) -> bool:
        """Whether the goal follows. If so, that is an obligation of the verdict."""
        if goal is True:
            return True
        denial = to_formula(not_(goal))
        proved = self._check(name, denial, effort, values=False) is None
        if proved:
            self._record(name, denial, "unsat")
        return proved

    def confirm(self, name: str, goal: Bool) -> bool:
        """Whether the goal can hold. If so, that is an obligation of the verdict."""
        formula = to_formula(goal)
        possible = self._check(name, formula, EFFORT, values=False) is not None
        if possible:
            self._record(name, formula, "sat")
        return possible

    def _record(self, name: str, formula: Formula, answer: Literal["sat", "unsat"]) -> None:
        if self._obligations is not None:
            self._obligations.append(Obligation(name, (*self._facts, formula), answer))

    def _check(self, name: str, goal: Formula, effort: int, *, values: bool = True) -> Model | None:
        formulas = [*self._facts, goal]
        tactic = _LINEAR if all(formula.linear for formula in formulas) else _NONLINEAR
        check = f"(set-option :rlimit {effort})(check-sat-using {tactic})(set-option :rlimit 0)"
        answer = self._ask(name, self._move_to(formulas) + check)
        if answer == "unsat":
            return None
        if answer != "sat":
            self._sent = None
            if answer == "unknown" or "canceled" in answer or "resource limit" in answer:
                raise GaveUpError(name, "the solver gave up")
            raise UndecidedError(name, answer)
        names = {variable: None for formula in formulas for variable in formula.variables}
        if not values or not names:
            return Model({})
        found = _VALUE.findall(self._ask(name, f"(get-value ({' '.join(names)}))"))
        if len(found) != len(names):
            raise UndecidedError(name, "the solver's values cannot be read")
        return Model({n: b == "true" if b else int(p or f"-{m}") for n, b, p, m in found})

    def _move_to(self, formulas: list[Formula]) -> str:
        """Commands that change what the solver assumes into these formulas."""
        sent, self._sent = self._sent or [], formulas
        kept = 0
        while kept < min(len(sent), len(formulas)) and sent[kept] is formulas[kept]:
            kept += 1
        if kept:
            commands = [f"(pop {len(sent) - kept})"]
        else:
            commands = [f"(reset)(set-option :smt.random_seed {self._seed})"]
        declared = {name for formula in formulas[:kept] for name in formula.variables}
        for position, formula in enumerate(formulas[kept:], kept):
            commands += ["(push)" if position else "", formula.assertion(declared)]
            declared |= formula.variables.keys()
        return "".join(commands)

    def _ask(self, name: str, commands: str) -> str:
        try:
            return self.process.ask(commands).strip()
        except ProcessError as error:
            self._sent = None
            raise UndecidedError(name, str(error)) from None

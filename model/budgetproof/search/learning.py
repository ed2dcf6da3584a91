"""Learning an invariant for real figures, from the few states that a search has seen.

The invariant is a list of clauses (`clauses.py`), and starts empty. The solver, to which every
amount is a variable, names a state that the clauses allow, and that has a breach or a move that
breaks a clause. Then:

- If a clause can tell that state from all that were seen, it is added.
- If none can, the state is taken to be reachable. The search goes on from it, and the clauses that
  this refutes are dropped.

That ends when the solver finds no such state. The idea is that of Cubicle's BRAB algorithm, with a
search at a few amounts in the place of a small instance. Nothing here is trusted:
the kernel checks the result.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from budgetproof.search import guidance, thresholds
from budgetproof.search.clauses import Causes, Clause, Seen
from budgetproof.search.exhaustive import Search, Space
from budgetproof.search.symmetry import Values
from budgetproof.search.system import Move, System
from budgetproof.solver import Model, Solver
from budgetproof.terms import Bool, all_of, any_of, not_, variables
from budgetproof.terms.rewriting import Substitution
from budgetproof.terms.smtlib import Formula, to_formula


class Learner:
    """It keeps its clauses, so a second try goes on from the first, whatever the breaches."""

    def __init__(self, system: System, known: Bool, start: Values) -> None:
        model = system.model
        self._system = system
        self._terms: dict[str, Any] = {name: model.terms[name] for name in system.initial}
        self._space = Space(replace(system, anonymous=False), guidance.sample(system))
        self._ranks = guidance.ranks(system)
        self._states = iter(Search(self._space, start, self._ranks))
        self._seen = Seen(system)
        self._known = to_formula(known & all_of(*model.facts))
        self._after = [(move, Substitution(move.updates)) for move in system.moves]
        self._clauses: dict[Clause, Formula] = {}
        self._unchecked: list[Clause] = []
        self._dropped = False
        self._refuted: Counter[int] = Counter()

    def look(self, states: int) -> None:
        """See so many more states."""
        self._seen.add(islice(self._states, states))
        self._drop_refuted()

    def invariant(
        self, solver: Solver, name: str, breaches: Sequence[Move], questions: int
    ) -> list[Bool] | None:
        """One that should exclude the breaches, if it is found in so many questions."""
        safe = False
        for _ in range(questions):
            if not self._unchecked and self._dropped:
                self._unchecked, self._dropped, safe = list(self._clauses), False, False
            if safe and not self._unchecked:
                return [clause.term for clause in self._clauses]
            clause = self._unchecked[-1] if self._unchecked else None
            ways = self._ways_out(clause) if clause else [(x, x.guard) for x in breaches]
            with solver.assuming(self._known, *self._clauses.values()):
                question = any_of(*(way for _, way in ways))
                model = solver.solve(
                    f"{name}.learning", question, effort=thresholds.LEARNING_EFFORT
                )
            if model:
                move, way = next(each for each in ways if model(each[1]))
                if not self._exclude(model, way):
                    if not clause:
                        return None
                    self._admit(model, move)
            elif clause:
                self._unchecked.pop()
            else:
                safe = True
        return None

    def _ways_out(self, clause: Clause) -> list[tuple[Move, Bool]]:
        read = variables([clause.term])
        return [
            (move, move.guard & not_(after(clause.term)))
            for move, after in self._after
            if read & move.updates.keys()
        ]

    def _exclude(self, model: Model, way: Bool) -> bool:
        unbounded = {n for n, count in self._refuted.items() if count >= thresholds.REFUTED_BOUNDS}
        state = tuple(map(model, self._terms.values()))
        if clause := self._seen.excluding(state, _causes(way, model), unbounded):
            self._clauses[clause] = to_formula(clause.term)
            self._unchecked.append(clause)
        return clause is not None

    def _admit(self, model: Model, move: Move) -> None:
        state = tuple(model(move.updates.get(name, term)) for name, term in self._terms.items())
        self._seen.add(islice(Search(self._space, state, self._ranks), thresholds.ONWARD_STATES))
        self._drop_refuted()

    def _drop_refuted(self) -> None:
        false = [clause for clause in self._clauses if self._seen.refutes(clause)]
        self._refuted.update({x.measure for x in false if x.measure is not None})
        for clause in false:
            del self._clauses[clause]
        self._unchecked = [clause for clause in self._unchecked if clause in self._clauses]
        self._dropped |= bool(false)


def _causes(condition: Bool, model: Model) -> Causes:
    found: Causes = set()
    seen = set()
    stack: list[tuple[Any, bool]] = [(condition, True)]
    while stack:
        term, large = stack.pop()
        if isinstance(term, int) or (id(term), large) in seen:
            continue
        seen.add((id(term), large))
        op, args = term.op, term.args
        if not args:
            found.add((op, large))
        elif op == "ite":
            stack += [(args[0], True), (args[1 if model(args[0]) else 2], large)]
        elif op in ("<=", "="):
            ways = (
                (True, False) if op == "=" and model(term) else (model(args[0]) > model(args[1]),)
            )
            stack += [each for way in ways for each in ((args[0], way), (args[1], not way))]
        elif op == "-":
            stack += [(args[0], large), (args[1], not large)]
        elif op in ("and", "or") and model(term) == (op == "or"):
            stack.append((next(x for x in args if model(x) == model(term)), True))
        else:
            stack += [(arg, large) for arg in args]
    return found

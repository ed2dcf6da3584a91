"""Running ordinary Python on symbolic values, along every path at once.

Python asks a `Symbol` for its truth value at each `if`. We answer yes, and run the function again
to answer no, until each path has been run. No solver is asked, so no path is ever left out.

When a `summarised` function has been run along all its paths, they are merged into a few
outcomes, such as "it returns `None`" and "it returns an `Excess`", each with its condition as a
term. Its caller only has one path for each outcome. So three checks of 100 paths each cost 300
runs, and not a million.

That is sound if all the state that the code changes is in `Execution.store`.
"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, NamedTuple

from budgetproof.refinement.values import (
    CURRENT,
    UnsupportedError,
    changeable,
    either,
    shape_of,
)
from budgetproof.solver import UndecidedError, checkpoint
from budgetproof.terms import Bool, BoolTerm, Term, ite, not_


class MergedPaths(NamedTuple):
    """Some paths of a function, merged."""

    test: Bool
    value: Any
    raised: bool
    writes: Mapping[Hashable, Any]


ByShape = dict[Hashable, MergedPaths]
"""By the shape of their values. In any state, the test of exactly one holds."""

Trace = list[tuple[object, Any]]
"""Each test on a path with its answer, and each function that it called with its outcomes."""


@dataclass
class _Path:
    replayed: Trace
    store: dict[Hashable, Any]
    answers: dict[int, bool]
    trace: Trace = field(default_factory=list)
    writes: dict[Hashable, Any] = field(default_factory=dict)

    def step(self, what: object, new: Callable[[], Any]) -> Any:
        """The next entry of the trace: as in the run that this one branches from, or new."""
        if len(self.trace) < len(self.replayed):
            expected, answer = self.replayed[len(self.trace)]
            if expected is not what:
                raise UnsupportedError("code that does not do the same when it is run again")
        else:
            answer = new()
        self.trace.append((what, answer))
        return answer


class Execution:
    """Becomes the current one of its thread. Without `merging`, functions are not summarised."""

    def __init__(self, *, merging: bool = True) -> None:
        self.merging = merging
        self.paths = 0
        self._path = _Path([], {}, {})
        self._by_id: dict[int, tuple[Term, Term]] = {}
        self._by_parts: dict[tuple[object, ...], Term] = {}
        CURRENT.set(self)

    @property
    def store(self) -> Mapping[Hashable, Any]:
        return self._path.store

    def write(self, place: Hashable, value: Any) -> None:
        self._path.store[place] = self._path.writes[place] = value

    def canonical(self, term: Term) -> Term:
        """One object for all equal terms, so that a second run meets the same tests."""
        if not (known := self._by_id.get(id(term))):
            args = [id(self.canonical(x)) if isinstance(x, Term) else (x,) for x in term.args]
            known = self._by_id[id(term)] = term, self._by_parts.setdefault((term.op, *args), term)
        return known[1]

    def decide(self, test: Bool) -> bool:
        if isinstance(test, bool):
            return test
        if test.op == "not":
            return not self.decide(not_(test))
        term, path = self.canonical(test), self._path
        if id(term) not in path.answers:
            path.answers[id(term)] = path.step(term, lambda: True)
        return path.answers[id(term)]

    def outcomes(self, code: Callable[[], Any]) -> list[MergedPaths]:
        """All that some code can do from the present state, which it leaves as it was."""
        checkpoint()
        return list(self._explore(code, []).values())

    def call(self, function: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
        """Go on with one of a function's outcomes. Other runs will take the others."""
        *others, last = self._path.step(
            function, lambda: self.outcomes(lambda: function(*args, **keywords))
        )
        outcome = next((each for each in others if self.decide(each.test)), last)
        for place, value in outcome.writes.items():
            self.write(place, value)
        if outcome.raised:
            raise outcome.value
        return outcome.value.copy() if isinstance(outcome.value, list) else outcome.value

    def _explore(self, code: Callable[[], Any], replayed: Trace) -> ByShape:
        """The outcomes of all the paths that begin with a trace."""
        caller = self._path
        path = self._path = _Path(replayed, caller.store.copy(), caller.answers.copy())
        self.paths += 1
        try:
            outcome = MergedPaths(True, code(), False, path.writes)
        except UndecidedError:
            raise
        except Exception as error:  # Most are on paths that no state takes. The proof decides.
            outcome = MergedPaths(True, error, True, path.writes)
        finally:
            self._path = caller
        found: ByShape = {id(outcome.value) if outcome.raised else shape_of(outcome.value): outcome}
        for position in reversed(range(len(replayed), len(path.trace))):
            test = path.trace[position][0]
            if isinstance(test, BoolTerm):
                others = self._explore(code, [*path.trace[:position], (test, False)])
                found = self._merge(test, found, others)
        return found

    def _merge(self, test: Bool, then: ByShape, otherwise: ByShape) -> ByShape:
        merged = {shape: x._replace(test=test & x.test) for shape, x in then.items()}
        for shape, no in otherwise.items():
            if not (yes := then.get(shape)):
                merged[shape] = no._replace(test=not_(test) & no.test)
                continue
            writes = {
                place: either(test, *(x.writes.get(place, self.store[place]) for x in (yes, no)))
                for place in {**yes.writes, **no.writes}
            }
            value = either(test, yes.value, no.value)
            merged[shape] = MergedPaths(ite(test, yes.test, no.test), value, yes.raised, writes)
        return merged


def current() -> Execution:
    execution = CURRENT.get()
    assert isinstance(execution, Execution)
    return execution


def summarised(function: Callable[..., Any]) -> Callable[..., Any]:
    """Merge a function's paths at each call, unless it is given something that it could change."""

    @wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        execution, given = CURRENT.get(None), (*args, *keywords.values())
        if (
            isinstance(execution, Execution)
            and execution.merging
            and not any(map(changeable, given))
        ):
            return execution.call(function, *args, **keywords)
        return function(*args, **keywords)

    return call

"""Running ordinary Python on symbolic values, along every path at once.

Python asks a `Symbol` for its truth value at each `if`. We answer yes, and run the function again
to answer no, until each path has been run. No solver is asked, so no path is ever left out.

When a `summarised` function has been run along all its paths, they are merged into a few
outcomes, such as "it returns `None`" and "it returns an `Excess`", each with its condition as a
term. Its caller only has one path for each outcome. So three checks of 100 paths each cost 300
runs, and not a million.

That is sound if all the state that the code changes is in `Execution.store`. What these classes
cannot do raises an error, and so never ends in a proof.
"""

import operator
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, NamedTuple

from budgetproof.reference import BudgetError
from budgetproof.solver import UndecidedError, checkpoint
from budgetproof.terms import Bool, BoolTerm, Int, Term, Value, any_of, ite, not_, when
from budgetproof.vocabulary import Breach


class UnsupportedError(UndecidedError):
    """The code does something that cannot be followed on symbolic values."""

    def __init__(self, what: str) -> None:
        super().__init__("", f"cannot follow {what}")


class Symbol:
    """A number or a truth value that is not known. In a message it reads as a question mark."""

    __slots__ = ("term",)
    __hash__ = None  # type: ignore[assignment]
    name = "?"
    """For a message that names a phase."""

    def __init__(self, term: Term) -> None:
        self.term = _CURRENT.get().canonical(term)

    def __bool__(self) -> bool:
        return _CURRENT.get().decide(truth(self))

    def __neg__(self) -> Any:
        return lift(0 - number(self))

    def __format__(self, _: str) -> str:
        return "?"


def lift(value: Any) -> Any:
    """A term as a value for Python code. A constant stays as it is."""
    return Symbol(value) if isinstance(value, Term) else value


def term_of(value: Any) -> Value:
    if not isinstance(value, Symbol | int):
        raise UnsupportedError(f"{type(value).__name__} as a number")
    return value.term if isinstance(value, Symbol) else value  # type: ignore[return-value]


def is_flag(value: Any) -> bool:
    return isinstance(term_of(value), bool | BoolTerm)


def number(value: Any) -> Int:
    """As in Python, true counts as 1."""
    term: Any = term_of(value)
    return when(term) if is_flag(value) else term


def truth(value: Any) -> Bool:
    term: Any = term_of(value)
    flag: Bool = term if is_flag(value) else term != 0
    return flag


def _flag(value: Any) -> Bool:
    if not is_flag(value):
        raise UnsupportedError("& or | of numbers")
    return truth(value)


def _define(name: str, operand: Callable[[Any], Value], *, reflected: bool) -> None:
    apply = getattr(operator, f"__{name}__")
    setattr(Symbol, f"__{name}__", lambda x, y: lift(apply(operand(x), operand(y))))
    if reflected:
        setattr(Symbol, f"__r{name}__", lambda x, y: lift(apply(operand(y), operand(x))))


for _name in ("add", "sub", "mul", "lt", "le", "gt", "ge", "eq", "ne"):
    _define(_name, number, reflected=len(_name) == 3)
for _name in ("and", "or"):
    _define(_name, _flag, reflected=True)


class OneOf:
    """One of a few strings, such as a rule's mode, each with the condition under which it is."""

    __slots__ = ("cases",)
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, cases: Mapping[str, Bool]) -> None:
        self.cases = cases

    def __eq__(self, other: object) -> Any:
        if not isinstance(other, str):
            raise UnsupportedError(f"a comparison of a string with {type(other).__name__}")
        return lift(self.cases.get(other, False))

    def __bool__(self) -> bool:
        return bool(lift(any_of(*(test for text, test in self.cases.items() if text))))

    def __format__(self, _: str) -> str:
        return "?"


def cases(text: str | OneOf) -> Mapping[str, Bool]:
    return {text: True} if isinstance(text, str) else text.cases


class Broken(NamedTuple):
    """A breach that is in a list only if its condition holds. Such lists may only be added up."""

    guarantee: str
    test: Bool


def broken(breaches: list[Any]) -> dict[str, Bool]:
    """Each guarantee in a list of breaches, with the condition under which it is there."""
    found: dict[str, Bool] = {}
    for each in breaches:
        test = each.test if isinstance(each, Broken) else True
        found[each.guarantee] = found.get(each.guarantee, False) | test
    return found


@dataclass(frozen=True)
class Refused:
    """One of several `BudgetError`s. Only its rule is known."""

    rule: Any


class Outcome(NamedTuple):
    """Some paths of a function, merged."""

    test: Bool
    value: Any
    raised: bool
    writes: Mapping[Hashable, Any]


Outcomes = dict[Hashable, Outcome]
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
        _CURRENT.set(self)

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

    def outcomes(self, code: Callable[[], Any]) -> list[Outcome]:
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

    def _explore(self, code: Callable[[], Any], replayed: Trace) -> Outcomes:
        """The outcomes of all the paths that begin with a trace."""
        caller = self._path
        path = self._path = _Path(replayed, caller.store.copy(), caller.answers.copy())
        self.paths += 1
        try:
            outcome = Outcome(True, code(), False, path.writes)
        except UndecidedError:
            raise
        except Exception as error:  # Most are on paths that no state takes. The proof decides.
            outcome = Outcome(True, error, True, path.writes)
        finally:
            self._path = caller
        found: Outcomes = {id(outcome.value) if outcome.raised else _shape(outcome.value): outcome}
        for position in reversed(range(len(replayed), len(path.trace))):
            test = path.trace[position][0]
            if isinstance(test, BoolTerm):
                others = self._explore(code, [*path.trace[:position], (test, False)])
                found = self._merge(test, found, others)
        return found

    def _merge(self, test: Bool, then: Outcomes, otherwise: Outcomes) -> Outcomes:
        merged = {shape: x._replace(test=test & x.test) for shape, x in then.items()}
        for shape, no in otherwise.items():
            if not (yes := then.get(shape)):
                merged[shape] = no._replace(test=not_(test) & no.test)
                continue
            writes = {
                place: _either(test, *(x.writes.get(place, self.store[place]) for x in (yes, no)))
                for place in {**yes.writes, **no.writes}
            }
            value = _either(test, yes.value, no.value)
            merged[shape] = Outcome(ite(test, yes.test, no.test), value, yes.raised, writes)
        return merged


_CURRENT: ContextVar[Execution] = ContextVar("execution")
current = _CURRENT.get


def summarised(function: Callable[..., Any]) -> Callable[..., Any]:
    """Merge a function's paths at each call, unless it is given something that it could change."""

    @wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        execution, given = current(None), (*args, *keywords.values())
        if execution and execution.merging and not any(map(_changeable, given)):
            return execution.call(function, *args, **keywords)
        return function(*args, **keywords)

    return call


def _changeable(value: object) -> bool:
    return isinstance(value, list | set | dict | Iterator)


def _are_breaches(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, Breach | Broken) for each in value)


def _shape(value: Any) -> Hashable:
    """Values of the same shape can be merged."""
    if isinstance(value, int | Symbol):
        return int
    if isinstance(value, str | OneOf):
        return str
    if _are_breaches(value):
        return Breach
    if isinstance(value, BudgetError | Refused):
        return Refused
    if isinstance(value, tuple | list):
        return type(value), *map(_shape, value)
    if _changeable(value):
        raise UnsupportedError(f"a {type(value).__name__} as a result")
    return id(value)


def _either(test: Bool, then: Any, otherwise: Any) -> Any:
    """If-then-else on two values of the same shape."""
    if then is otherwise:
        return then
    if _shape(then) != _shape(otherwise):
        raise UnsupportedError("a field that holds values of two types")
    if isinstance(then, int | Symbol):
        operand: Any = truth if is_flag(then) and is_flag(otherwise) else number
        return lift(ite(test, operand(then), operand(otherwise)))
    if isinstance(then, str | OneOf):
        texts = _either_case(test, cases(then), cases(otherwise))
        return OneOf(texts) if len(texts) > 1 else then
    if _are_breaches(then):
        return [Broken(*x) for x in _either_case(test, broken(then), broken(otherwise)).items()]
    if isinstance(then, BudgetError | Refused):
        return Refused(_either(test, then.rule, otherwise.rule))
    parts = [_either(test, x, y) for x, y in zip(then, otherwise, strict=True)]
    return parts if isinstance(then, list) else tuple.__new__(type(then), parts)


def _either_case(test: Bool, yes: Mapping[str, Bool], no: Mapping[str, Bool]) -> dict[str, Bool]:
    return {key: ite(test, yes.get(key, False), no.get(key, False)) for key in {**yes, **no}}

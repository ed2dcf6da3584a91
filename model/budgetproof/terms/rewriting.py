"""Taking terms apart, and putting values in the place of their variables."""

import operator
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

from budgetproof.terms import (
    Bool,
    Int,
    IntTerm,
    Term,
    Value,
    all_of,
    any_of,
    ite,
    not_,
    total,
    variables,
)

_BUILD: Mapping[str, Callable[..., Any]] = {
    "and": all_of,
    "or": any_of,
    "not": not_,
    "ite": ite,
    "=": operator.eq,
    "<=": operator.le,
    "+": lambda *args: total(args),
    "-": operator.sub,
    "*": operator.mul,
    "div": operator.floordiv,
}
_DECIDES = {"and": False, "or": True}


class Substitution:
    """Replaces variables, folds constants, and makes equal subterms one object.

    `among` lists all the values that some variables can have. If `phase` is among 0, 1 and 4, then
    `phase = 2` folds to false.
    """

    def __init__(
        self, values: Mapping[str, Value], among: Mapping[str, Collection[int]] | None = None
    ) -> None:
        self._values, self._among = values, among or {}
        self._done: dict[int, tuple[Term, Any]] = {}
        self._built: dict[tuple[object, ...], tuple[object, Any]] = {}

    def __call__(self, term: Value) -> Any:
        if not isinstance(term, Term):
            return term
        if not term.args:
            return self._values.get(term.op, term)
        if id(term) not in self._done:
            self._done[id(term)] = term, self._rebuild(term)  # Holding a term keeps its id its own.
        return self._done[id(term)][1]

    def _rebuild(self, term: Term) -> Any:
        op, args = term.op, []
        for old in term.args:
            args.append(new := self(old))
            if new is _DECIDES.get(op):
                return new
            if op == "ite" and isinstance(args[0], bool):
                return self(term.args[1 if new else 2])
        if op in ("=", "<=") and self._among:
            left, right = (self._cases(arg) for arg in args)
            if len(outcomes := {_BUILD[op](x, y) for x in left for y in right}) == 1:
                return outcomes.pop()
        key = (op, *(id(arg) if isinstance(arg, Term) else repr(arg) for arg in args))
        if key not in self._built:
            self._built[key] = args, _BUILD[op](*args)
        return self._built[key][1]

    def _cases(self, term: Value) -> Collection[int]:
        return self._among.get(term.op, ()) if isinstance(term, Term) else (term,)


def conjuncts(term: Bool) -> Iterator[Bool]:
    """Terms that all hold exactly if this one does."""
    if isinstance(term, Term) and term.op == "and":
        for arg in term.args:
            yield from conjuncts(arg)  # type: ignore[arg-type]
    elif term is not True:
        yield term


def outcomes(term: Value) -> Iterator[Value]:
    """Terms of which this one always equals one: the branches of its if-then-elses."""
    if isinstance(term, Term) and term.op == "ite":
        for branch in term.args[1:]:
            yield from outcomes(branch)
    else:
        yield term


def bounds(conditions: Iterable[Bool], name: str) -> tuple[list[Int], list[Int]]:
    """Some lower and upper bounds that the conditions put on a variable, and that are free of it.

    From `work + tokens <= 9` it finds that `9 - work` is an upper bound on `tokens`.
    """
    lower: list[Int] = []
    upper: list[Int] = []
    at_zero = Substitution({name: 0})
    for condition in conditions:
        negated = isinstance(condition, Term) and condition.op == "not"
        atom: Any = not_(condition) if negated else condition
        if not isinstance(atom, Term) or atom.op not in (("<=",) if negated else ("<=", "=")):
            continue
        left, right = atom.args[::-1] if negated else atom.args
        slopes = _slope(left, name), _slope(right, name)
        if slopes in ((1, 0), (0, 1)):
            room = at_zero(right) - at_zero(left) - int(negated)
            near, far = (upper, lower) if slopes[0] else (lower, upper)
            near.append(room if slopes[0] else 0 - room)
            far += near[-1:] if atom.op == "=" else []
    return lower, upper


def _slope(term: Value, name: str) -> int | None:
    """How many times the variable is added in, or `None` if it is used in any other way."""
    if not isinstance(term, Term):
        return None if isinstance(term, bool) else 0
    if not isinstance(term, IntTerm):
        return None
    if name not in variables([term]):
        return 0
    slopes: list[Any] = [_slope(arg, name) for arg in term.args]
    if not slopes:
        return 1
    if None in slopes or term.op not in ("+", "-"):
        return None
    return int(sum(slopes) if term.op == "+" else slopes[0] - slopes[1])

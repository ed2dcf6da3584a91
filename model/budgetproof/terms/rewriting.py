"""Putting values in the place of the variables of terms."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from budgetproof.terms import Term, Value, all_of, any_of, ite, not_, total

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
_DEEPEST = 200
"""Python's stack holds 1,000 calls, and each level of a term takes two."""


class _TooDeepError(Exception):
    """Its term is to be done first. The terms above it then find it done."""


class Substitution:
    """Replaces variables, folds constants, and makes equal subterms one object."""

    def __init__(self, values: Mapping[str, Value]) -> None:
        self._values = values
        self._done: dict[int, tuple[Term, Any]] = {}
        self._built: dict[tuple[object, ...], tuple[object, Any]] = {}

    def __call__(self, term: Value) -> Any:
        pending = [term]
        while pending:
            try:
                found = self._replace(pending[-1], 0)
                pending.pop()
            except _TooDeepError as error:
                pending.append(error.args[0])
        return found

    def _replace(self, term: Value, depth: int) -> Any:
        if not isinstance(term, Term):
            return term
        if not term.args:
            return self._values.get(term.op, term)
        if id(term) not in self._done:
            if depth > _DEEPEST:
                raise _TooDeepError(term)
            # Holding a term keeps its id its own.
            self._done[id(term)] = term, self._rebuild(term, depth + 1)
        return self._done[id(term)][1]

    def _rebuild(self, term: Term, depth: int) -> Any:
        op, args = term.op, []
        for old in term.args:
            args.append(new := self._replace(old, depth))
            if new is _DECIDES.get(op):
                return new
            if op == "ite" and isinstance(args[0], bool):
                return self._replace(term.args[1 if new else 2], depth)
        return self._build(op, args)

    def _build(self, op: str, args: list[Any]) -> Any:
        key = (op, *(id(arg) if isinstance(arg, Term) else repr(arg) for arg in args))
        if key not in self._built:
            self._built[key] = args, _BUILD[op](*args)
        return self._built[key][1]

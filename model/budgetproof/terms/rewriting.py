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


class Substitution:
    """Replaces variables, folds constants, and makes equal subterms one object."""

    def __init__(self, values: Mapping[str, Value]) -> None:
        self._values = values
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
        return self._build(op, args)

    def _build(self, op: str, args: list[Any]) -> Any:
        key = (op, *(id(arg) if isinstance(arg, Term) else repr(arg) for arg in args))
        if key not in self._built:
            self._built[key] = args, _BUILD[op](*args)
        return self._built[key][1]

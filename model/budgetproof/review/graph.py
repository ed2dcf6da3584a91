"""The terms of two revisions in one graph, where equal terms are one object."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from budgetproof.review.protocol import Json, subterms
from budgetproof.solver import Solver, UndecidedError
from budgetproof.terms import Bool, BoolTerm, IntTerm, Term, Value, any_of, not_

_TESTS = ("and", "or", "not", "=", "<=")
_ARITHMETIC = ("+", "-", "*", "div")


class Graph:
    def __init__(self, solver: Solver) -> None:
        self._solver = solver
        self._terms: dict[tuple[object, ...], Term] = {}
        self._measures: list[tuple[str, Json]] = []
        self._numbers: dict[object, int] = {}
        self.sums: dict[str, IntTerm] = {}
        """The variables that stand for sums over unnamed agents."""

    def decode(self, reply: Json, author: str) -> Json:
        """The value of a reply. Raises `ValueError` if it has a term that we cannot read."""
        terms: list[Value] = []
        for node in reply["nodes"]:
            terms.append(self._node(node, terms, author))

        def rebuilt(value: Json) -> Json:
            if isinstance(value, list):
                return [rebuilt(each) for each in value]
            if not isinstance(value, dict):
                return value
            if value.keys() == {"$"}:
                return terms[value["$"]]
            return {key: rebuilt(each) for key, each in value.items()}

        return rebuilt(reply["value"])

    def rewrite(self, root: Value, new: Callable[[Term], Value | None]) -> Json:
        """A term with a replacement for each subterm for which `new` gives one."""
        done: dict[int, Json] = {}
        for term in subterms(root):
            replacement: Json = new(term)
            if replacement is None:
                args = [done.get(id(arg), arg) for arg in term.args]
                replacement = self._term(type(term), term.op, args) if args else term
            done[id(term)] = replacement
        return done.get(id(root), root)

    def _node(self, node: Json, terms: Sequence[Value], author: str) -> Json:
        match node:
            case int():
                return node
            case ["Int" | "Bool" as sort, str(name)] if re.fullmatch(r"[A-Za-z][\w.-]*", name):
                return self._term(BoolTerm if sort == "Bool" else IntTerm, name, ())
            case ["sum", str(group), int(definition)]:
                name = f"{group}.measure{self._number(terms[definition], author)}"
                return self.sums.setdefault(name, self._node(["Int", name], terms, author))
            case [str(op), *positions] if op in (*_TESTS, *_ARITHMETIC, "ite"):
                args = [terms[position] for position in positions]
                test = op in _TESTS or (op == "ite" and isinstance(args[1], bool | BoolTerm))
                return self._term(BoolTerm if test else IntTerm, op, args)
        raise ValueError(f"it has a term that this release cannot read: {node}")

    def _term(self, sort: type[Term], op: str, args: Sequence[Value]) -> Term:
        key = (sort, op, *map(_identity, args))
        if key not in self._terms:
            self._terms[key] = sort(op, tuple(args))
        return self._terms[key]

    def _number(self, definition: Json, author: str) -> int:
        """Two measures share a number only if they are proved equal of every agent."""
        key = _identity(definition)
        if key not in self._numbers:
            self._numbers[key] = len(self._measures)
            for number, (other, known) in enumerate(self._measures):
                with suppress(UndecidedError):
                    if other != author and self._solver.prove("measure", known == definition):
                        self._numbers[key] = number
                        return number
            self._measures.append((author, definition))
        return self._numbers[key]


def _identity(value: Value) -> object:
    return id(value) if isinstance(value, Term) else repr(value)


def same(one: Json, other: Json) -> bool:
    """Whether two decoded values are written alike."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    if isinstance(one, Term) or isinstance(other, Term):
        return one is other
    return bool(one == other)


def differ(one: dict[str, Json], other: dict[str, Json]) -> Bool:
    """That some entry differs. One that is missing is false."""
    return any_of(*(not_(one.get(key, False) == other.get(key, False)) for key in one | other))


def terms_in(values: Iterable[Json]) -> list[Term]:
    """Every subterm of some decoded values, once."""
    seen: set[int] = set()
    found: list[Term] = []
    stack = list(values)
    while stack:
        value = stack.pop()
        if isinstance(value, dict | list):
            stack += value.values() if isinstance(value, dict) else value
        else:
            found += subterms(value, seen)
    return found

"""Values that stand for many: what Python code computes with in a symbolic `Execution`.

What they cannot do raises an error, and so never ends in a proof.
"""

import operator
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from budgetproof.reference import BudgetError
from budgetproof.solver import UndecidedError
from budgetproof.terms import Bool, BoolTerm, Int, Term, Value, any_of, ite, when
from budgetproof.vocabulary import Breach


class Decider(Protocol):
    """What a value needs of the `Execution` that it is in."""

    def canonical(self, term: Term) -> Term: ...

    def decide(self, test: Bool) -> bool: ...


CURRENT: ContextVar[Decider] = ContextVar("execution")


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
        self.term = CURRENT.get().canonical(term)

    def __bool__(self) -> bool:
        return CURRENT.get().decide(truth(self))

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


def changeable(value: object) -> bool:
    return isinstance(value, list | set | dict | Iterator)


def _are_breaches(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, Breach | Broken) for each in value)


def shape_of(value: Any) -> Hashable:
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
        return type(value), *map(shape_of, value)
    if changeable(value):
        raise UnsupportedError(f"a {type(value).__name__} as a result")
    return id(value)


def either(test: Bool, then: Any, otherwise: Any) -> Any:
    """If-then-else on two values of the same shape."""
    if then is otherwise:
        return then
    if shape_of(then) != shape_of(otherwise):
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
        return Refused(either(test, then.rule, otherwise.rule))
    parts = [either(test, x, y) for x, y in zip(then, otherwise, strict=True)]
    return parts if isinstance(then, list) else tuple.__new__(type(then), parts)


def _either_case(test: Bool, yes: Mapping[str, Bool], no: Mapping[str, Bool]) -> dict[str, Bool]:
    return {key: ite(test, yes.get(key, False), no.get(key, False)) for key in {**yes, **no}}

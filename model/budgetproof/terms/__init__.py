"""Integer and Boolean terms.

Constants are plain `int` and `bool`, and operations on them fold. So the same event text gives a
formula for a symbolic agent and runs at Python's speed for a known one.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NoReturn, TypeAlias, overload

_MOST_CASES = 8


class Term:
    """An SMT-LIB operator applied to arguments, or a variable if it has none."""

    __slots__ = ("args", "op")

    def __init__(self, op: str, args: "tuple[Int | Bool, ...]" = ()) -> None:
        self.op = op
        self.args = args

    def __bool__(self) -> NoReturn:
        raise TypeError("a symbolic term has no truth value: use &, |, not_ and ite")


class BoolTerm(Term):
    """A symbolic truth value. Negate with `not_`, since `~True` is -2."""

    __slots__ = ()

    def __and__(self, other: "Bool") -> "Bool":
        return all_of(self, other)

    def __or__(self, other: "Bool") -> "Bool":
        return any_of(self, other)

    def __eq__(self, other: "Bool") -> "Bool":  # type: ignore[override]
        if isinstance(other, bool):
            return self if other else not_(self)
        return self is other or BoolTerm("=", (self, other))

    def __ne__(self, other: "Bool") -> "Bool":  # type: ignore[override]
        return not_(self == other)

    __rand__ = __and__
    __ror__ = __or__
    __hash__ = Term.__hash__


class IntTerm(Term):
    """A symbolic whole number."""

    __slots__ = ()

    def __add__(self, other: "Int") -> "Int":
        return self if _is(other, 0) else IntTerm("+", (self, other))

    def __sub__(self, other: "Int") -> "Int":
        if self is other:
            return 0
        return self if _is(other, 0) else IntTerm("-", (self, other))

    def __rsub__(self, other: int) -> "Int":
        return IntTerm("-", (other, self))

    def __mul__(self, other: "Int") -> "Int":
        if isinstance(other, int) and other in (0, 1):
            return self if other else 0
        return IntTerm("*", (other, self))

    def __floordiv__(self, other: "Int") -> "Int":
        """Division rounded down. A proof holds whatever a division by 0 gives."""
        return _quotient(self, other)

    def __rfloordiv__(self, other: int) -> "Int":
        return _quotient(other, self)

    def __le__(self, other: "Int") -> "Bool":
        return self is other or BoolTerm("<=", (self, other))

    def __ge__(self, other: "Int") -> "Bool":
        return self is other or BoolTerm("<=", (other, self))

    def __lt__(self, other: "Int") -> "Bool":
        return not_(self >= other)

    def __gt__(self, other: "Int") -> "Bool":
        return not_(self <= other)

    def __eq__(self, other: "Int") -> "Bool":  # type: ignore[override]
        return self is other or BoolTerm("=", (self, other))

    def __ne__(self, other: "Int") -> "Bool":  # type: ignore[override]
        return not_(self == other)

    __radd__ = __add__
    __rmul__ = __mul__
    __hash__ = Term.__hash__


class Lump(IntTerm):
    """A sum over all items: over those that a scene leaves out, and those that it names."""

    __slots__ = ()


class Choice(IntTerm):
    """One of a few constants, such as a phase. Comparing it with a constant takes no arithmetic."""

    __slots__ = ("cases",)
    cases: "dict[int, Bool]"

    def _is(self, wanted: Callable[[int], bool]) -> "Bool":
        return any_of(*(test for value, test in self.cases.items() if wanted(value)))

    def __le__(self, other: "Int") -> "Bool":
        return self._is(other.__ge__) if isinstance(other, int) else super().__le__(other)

    def __ge__(self, other: "Int") -> "Bool":
        return self._is(other.__le__) if isinstance(other, int) else super().__ge__(other)

    def __eq__(self, other: "Int") -> "Bool":  # type: ignore[override]
        return self.cases.get(other, False) if isinstance(other, int) else super().__eq__(other)

    __hash__ = Term.__hash__


Int: TypeAlias = int | IntTerm
Bool: TypeAlias = bool | BoolTerm
Value: TypeAlias = Int | Bool
Symbolic: TypeAlias = IntTerm | BoolTerm
_TRUTH, _FEW_CASES = (bool, BoolTerm), (int, Choice)


def _is(term: Int, constant: int) -> bool:
    return isinstance(term, int) and term == constant


def _quotient(dividend: Int, divisor: Int) -> Int:
    """SMT-LIB's `div` rounds up if the divisor is negative."""
    negated = IntTerm("div", (0 - dividend, 0 - divisor))
    return ite(divisor >= 0, IntTerm("div", (dividend, divisor)), negated)


def not_(term: Bool) -> Bool:
    if isinstance(term, bool):
        return not term
    return term.args[0] if term.op == "not" else BoolTerm("not", (term,))  # type: ignore[return-value]


def _connect(op: str, unit: bool, terms: Iterable[Bool]) -> Bool:
    symbolic = []
    for term in terms:
        if term is unit:
            continue
        if isinstance(term, bool):
            return term
        if not isinstance(term, BoolTerm):
            found = "a number; put each comparison in ()" if isinstance(term, Term) else repr(term)
            raise TypeError(f"expected a truth value, not {found}")
        symbolic.append(term)
    if len(symbolic) > 1:
        return BoolTerm(op, tuple(symbolic))
    return symbolic[0] if symbolic else unit


def all_of(*terms: Bool) -> Bool:
    return _connect("and", True, terms)


def any_of(*terms: Bool) -> Bool:
    return _connect("or", False, terms)


def implies(premise: Bool, conclusion: Bool) -> Bool:
    return premise is False or _connect("or", False, (not_(premise), conclusion))


@overload
def ite(test: Bool, then: Bool, otherwise: Bool) -> Bool: ...  # type: ignore[overload-overlap]
@overload
def ite(test: Bool, then: Int, otherwise: Int) -> Int: ...
def ite(test: Bool, then: Value, otherwise: Value) -> Value:
    """If-then-else."""
    if test is True or then is otherwise:
        return then
    if test is False:
        return otherwise
    if isinstance(then, _TRUTH) and isinstance(otherwise, _TRUTH):
        if isinstance(then, bool):
            return test | otherwise if then else not_(test) & otherwise
        if isinstance(otherwise, bool):
            return not_(test) | then if otherwise else test & then
        return BoolTerm("ite", (test, then, otherwise))
    if isinstance(then, int) and isinstance(otherwise, int) and then == otherwise:
        return then
    if isinstance(then, _FEW_CASES) and isinstance(otherwise, _FEW_CASES):
        yes, no = (x.cases if isinstance(x, Choice) else {x: True} for x in (then, otherwise))
        if len(values := yes | no) <= _MOST_CASES:
            choice = Choice("ite", (test, then, otherwise))
            choice.cases = {x: ite(test, yes.get(x, False), no.get(x, False)) for x in values}
            return choice
    return IntTerm("ite", (test, then, otherwise))


def when(test: Bool, amount: Int = 1) -> Int:
    """The amount if the test holds, else 0."""
    return amount if test is True else 0 if test is False else ite(test, amount, 0)


def larger(left: Int, right: Int) -> Int:
    return ite(left >= right, left, right)


def smaller(left: Int, right: Int) -> Int:
    return ite(left <= right, left, right)


def total(terms: Iterable[Int]) -> Int:
    constant, symbolic = 0, []
    for term in terms:
        if isinstance(term, int):
            constant += term
        else:
            symbolic.append(term)
    if not symbolic:
        return constant
    return (IntTerm("+", tuple(symbolic)) if len(symbolic) > 1 else symbolic[0]) + constant


def lump(left_out: Int, named: Iterable[Int]) -> Int:
    """A sum over all items."""
    if isinstance(left_out, int):
        return left_out + total(named)
    return Lump("+", (left_out, total(named)))


def variable(name: str, like: Value) -> Value:
    """A variable of the same sort as a value. Names come from the model, never from users."""
    return BoolTerm(name) if isinstance(like, bool | BoolTerm) else IntTerm(name)


def subterms(
    roots: Iterable[Value], within: Callable[[Term], bool] = lambda _: True
) -> Iterator[Symbolic]:
    """Each term in some others, once, from left to right. It looks only `within` some terms."""
    seen: set[int] = set()
    alive = list(roots)
    stack = alive[::-1]
    while stack:
        term = stack.pop()
        if isinstance(term, Term) and id(term) not in seen:
            seen.add(id(term))
            yield term
            if within(term):
                stack += reversed(term.args)


def alike(one: Value, other: Value) -> bool:
    """Whether two terms are written the same."""
    seen: set[tuple[int, int]] = set()
    stack = [(one, other)]
    while stack:
        x, y = stack.pop()
        if not (isinstance(x, Term) and isinstance(y, Term)):
            if isinstance(x, Term) or isinstance(y, Term) or x != y:
                return False
        elif x is not y and (id(x), id(y)) not in seen:
            if x.op != y.op or len(x.args) != len(y.args):
                return False
            seen.add((id(x), id(y)))
            stack += zip(x.args, y.args, strict=True)
    return True


def variables(roots: Iterable[Value]) -> set[str]:
    return {term.op for term in subterms(roots) if not term.args}


_MEANING: Mapping[str, Callable[..., Any]] = {
    "and": lambda *args: all(args),
    "or": lambda *args: any(args),
    "not": operator.not_,
    "ite": lambda test, then, otherwise: then if test else otherwise,
    "=": operator.eq,
    "<=": operator.le,
    "+": lambda *args: sum(args),
    "-": operator.sub,
    "*": operator.mul,
    "div": operator.floordiv,
}


def evaluate(root: Value, values: Mapping[str, int | bool], known: dict[int, Any]) -> Any:
    """A term's value. A variable without one is 0 or false. `known` remembers subterms by id."""
    stack = [root] if isinstance(root, Term) else []
    while stack:
        term = stack[-1]
        if todo := [arg for arg in term.args if isinstance(arg, Term) and id(arg) not in known]:
            stack += todo
        elif term.args:
            args = (known[id(arg)] if isinstance(arg, Term) else arg for arg in term.args)
            known[id(stack.pop())] = _MEANING[term.op](*args)
        else:
            known[id(stack.pop())] = values.get(term.op, False if isinstance(term, BoolTerm) else 0)
    return known[id(root)] if isinstance(root, Term) else root

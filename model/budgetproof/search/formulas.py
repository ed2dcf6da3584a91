"""Taking formulas apart, for the engines to see what is worth trying."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from budgetproof.terms import Bool, Int, IntTerm, Term, Value, not_, variables
from budgetproof.terms.rewriting import Substitution


class Narrowing(Substitution):
    """A substitution that also knows all the values that some variables can have.

    If `phase` is `among` 0, 1 and 4, then `phase = 2` folds to false.
    """

    def __init__(self, values: Mapping[str, Value], among: Mapping[str, Collection[int]]) -> None:
        super().__init__(values)
        self._among = among

    def _build(self, op: str, args: list[Any]) -> Any:
        if op in ("=", "<="):
            left, right = (self._cases(arg) for arg in args)
            if len(found := {x == y if op == "=" else x <= y for x in left for y in right}) == 1:
                return found.pop()
        return super()._build(op, args)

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

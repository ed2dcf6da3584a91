"""Where a search that cannot visit everything looks first. A poor guess here only costs time."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from math import gcd
from typing import Any

from budgetproof.search import thresholds
from budgetproof.search.boundary import boundary
from budgetproof.search.compiling import function
from budgetproof.search.exhaustive import Sample
from budgetproof.search.symmetry import Values
from budgetproof.search.system import System
from budgetproof.semantics.guarantees import MARGIN
from budgetproof.terms import Bool, Int, Term, any_of, larger, smaller, subterms, total, when
from budgetproof.terms.rewriting import Substitution


def _figures(system: System) -> list[int]:
    """The constants of a system that are too large to be a phase or a count."""
    terms = [
        x
        for move in (*system.moves, *system.breaches)
        for x in (move.guard, *move.updates.values())
    ]
    args = (arg for term in subterms(terms) for arg in term.args)
    return sorted(
        {abs(arg) for arg in args if isinstance(arg, int) and abs(arg) > thresholds.NARROW_RANGE}
    )


def sample(system: System) -> Sample:
    """The ends of a range, the round figures in it, and the amount at which a check tips."""
    figures = _figures(system)
    unit = gcd(*figures) or 1

    def amounts(low: int, high: int, allows: Callable[[int], bool]) -> Iterable[int]:
        inside: Sequence[int] = range(low + -low % unit, high, unit)
        if len(inside) > thresholds.SAMPLES:
            inside = [x for x in figures if low < x < high][: thresholds.SAMPLES]
        # Work in steps of one token would only make states.
        found = {high, *inside, *([] if low == 1 else [low])}
        if (at_low := allows(low)) != allows(high):
            found.add(boundary(*((low, high) if at_low else (high, low)), allows))
        return sorted(found)

    return amounts


def ranks(system: System) -> list[Callable[[Values], Any]]:
    """States whose phases and flags are new come first; and so do those nearest to a breach.

    Of those that are as near, the one whose agents are furthest on comes first.
    """
    control = [n for n, name in enumerate(system.initial) if name in system.model.values]
    seen: Counter[Values] = Counter()

    def familiarity(state: Values) -> int:
        key = tuple([state[n] for n in control])
        seen[key] += 1
        return seen[key]

    fixed = {MARGIN.op: 0} | {name: 1 for move in system.breaches for name in move.amounts}
    broken = Substitution(fixed)(any_of(*(move.guard for move in system.breaches)))
    position = {name: n for n, name in enumerate(system.initial)}
    flag = max(_figures(system), default=1)
    phases: list[Any] = [system.model.terms[x] for x in position if x.endswith(".phase")]
    nearness = [_distance(broken, True, flag, {}), 0 - total(phases)]
    return [familiarity, function(position, (), (), nearness)]


def _distance(term: Bool, wanted: bool, flag: int, known: dict[tuple[int, bool], Int]) -> Int:
    """How far a condition is from the wanted value: by how much a sum falls short, say."""
    if not isinstance(term, Term):
        return when(term != wanted, flag)
    args: Any = term.args
    if (id(term), wanted) not in known:
        found: Int
        if term.op == "not":
            found = _distance(args[0], not wanted, flag, known)
        elif term.op in ("and", "or"):
            found, *others = (_distance(arg, wanted, flag, known) for arg in args)
            for other in others:
                found = found + other if (term.op == "and") == wanted else smaller(found, other)
        elif term.op == "<=":
            found = larger(args[0] - args[1] if wanted else args[1] - args[0] + 1, 0)
        else:
            found = when(term != wanted, flag)
        known[id(term), wanted] = found
    return known[id(term), wanted]

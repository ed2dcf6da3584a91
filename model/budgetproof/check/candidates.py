"""Changed designs, and the search among them for the least change that passes.

It goes by guesses that need no solver. The kernel then confirms its answer.
"""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from budgetproof.check.case import Case
from budgetproof.check.guarantees import ROWS, decide
from budgetproof.designs import Design
from budgetproof.results import Result
from budgetproof.search import thresholds
from budgetproof.search.boundary import boundary
from budgetproof.vocabulary import MODES, NEVER_STUCK, Mode
from budgetproof.vocabulary.rules import RULES

T = TypeVar("T")


class Candidate:
    """A changed design. Its loops' bills are slow to bound, so only what needs them has them."""

    def __init__(self, base: Case, design: Design) -> None:
        self.design, self._base = design, base
        self._cases: dict[bool, Case] = {}
        self._results: dict[str, Result] = {}

    def case(self, name: str) -> Case:
        if (bills := ROWS[name].needs_bills) not in self._cases:
            self._cases[bills] = self._base.but(self.design, bills=bills)
        return self._cases[bills]

    def obstacle(self, name: str) -> "Obstacle | None":
        """What keeps a guarantee from seeming proved."""
        is_cleared = ROWS[name].ways.obstacle(self.case(name), name)
        if is_cleared is None:
            return None
        loops = [kind.agent for kind in self.design.kinds if kind.agent.loops]
        compacts = any(agent.compact_at is not None for agent in loops)
        is_rough = compacts if name == "spend-bounded" else name == NEVER_STUCK and bool(loops)
        return Obstacle(name, lambda other: is_cleared(other.case(name)), is_rough)

    def is_worth_a_search(self, name: str) -> bool:
        """Whether it is worth the general engines' time."""
        loops = any(kind.agent.loops for kind in self.design.kinds)
        return (
            self.design.size <= thresholds.FIX_SEARCH_AGENTS and not loops and name != NEVER_STUCK
        )

    def result(self, name: str) -> Result:
        """The kernel's verdict."""
        if name not in self._results:
            steps = thresholds.QUICK if self.is_worth_a_search(name) else ()
            self._results[name] = decide(self.case(name), name, steps)
        return self._results[name]


class Obstacle(NamedTuple):
    """One reason why a candidate fails, with a quick test of whether another gets past it."""

    name: str
    is_cleared: Callable[[Candidate], bool]
    is_rough: bool = False
    """Whether the test is slow, or only a bound, so that an exact value is not worth seeking."""


def nearest(
    good: int,
    bad: int,
    at: Callable[[int], Candidate | None],
    obstacle: Callable[[Candidate], Obstacle | None],
    guesses: Collection[int] = (),
) -> int:
    """The value nearest to `bad` whose candidate has no obstacle, as that of `good` has none.

    Bisection tests one obstacle at a time. Only where it ends are all the others looked for.
    """

    def clears(found: Obstacle, value: int) -> bool:
        candidate = at(value)
        return candidate is not None and found.is_cleared(candidate)

    while bad != good and (found := obstacle(candidate) if (candidate := at(bad)) else _INVALID):
        search = _round_boundary if found.is_rough else boundary
        bad = search(good, bad, partial(clears, found), guesses)
    return bad


_INVALID = Obstacle("", lambda _: True)
"""That no design file could give a candidate's settings together."""


def _round_boundary(
    good: int, bad: int, holds: Callable[[int], object], guesses: Collection[int]
) -> int:
    """As `boundary`, among the numbers of two leading digits and those at a guess."""
    low, high = sorted((good, bad))
    values = {digits * 10**zeros for digits in range(100) for zeros in range(len(str(high)))}
    values |= {guess + step for guess in guesses for step in (-1, 0, 1)}
    way = [good, *sorted((x for x in values if low < x < high), reverse=bad < good)]
    hints = [way.index(guess) for guess in guesses if guess in way]
    return way[boundary(0, len(way), lambda n: holds(way[n]), hints)]


def fewest(parts: Sequence[T], is_enough: Callable[[Sequence[T]], bool]) -> list[T]:
    """Parts that are enough, as all are, and of which none can be left out. The last go first."""
    kept = list(parts)

    def leave_out(some: Sequence[T]) -> None:
        rest = [part for part in kept if part not in some]
        if rest and is_enough(rest):
            kept[:] = rest
        elif half := len(some) // 2:
            leave_out(some[half:])
            leave_out(some[:half])

    leave_out(parts)
    return kept


def rules_to_add(case: Case, name: str) -> list[str]:
    """Those that bear on a guarantee, have something to act on, and are not at their strongest."""
    idle = {rule for rule, x in RULES.items() if x.trait and x.trait not in case.profile.traits}
    if all(agent.loops for agent in case.profile.agents if agent.calls.most):
        idle.add("reserve-calls")  # It sets nothing aside for a loop.
    rules = case.design.rules
    return [x for x in ROWS[name].rules if rules[x] != MODES[x][-1] and x not in idle]


def strongest(rules: Sequence[str]) -> dict[str, Mode]:
    return {rule: MODES[rule][-1] for rule in rules}


def with_rules(case: Case, added: Sequence[str]) -> Candidate:
    return Candidate(case, case.design.with_rules(case.design.rules.but(**strongest(added))))

"""Guessing clauses of an invariant from the states that a search has seen. None is trusted.

A clause is made of **tests**, which ask about phases and flags, and at most one **measure**, a sum
of amounts: "if b is live and has not joined, the books of a's pool are at most 7,000".
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from budgetproof.search import thresholds
from budgetproof.search.compiling import function
from budgetproof.search.formulas import Narrowing
from budgetproof.search.symmetry import Symmetry, Values
from budgetproof.search.system import System, owner
from budgetproof.semantics import sums
from budgetproof.terms import Bool, Int, IntTerm, all_of, not_, subterms, total, variables

Causes = set[tuple[str, bool]]
"""The variables that make a condition true, each with whether it does so by being large."""


@dataclass(frozen=True, eq=False)
class Clause:
    """Wherever the tests hold, the measure is at most `most`. With no measure, they never hold."""

    tests: Sequence[int]
    measure: int | None
    most: int
    term: Bool


class Seen:
    """For each combination of phases and flags, the most that each measure was seen to be.

    Tests and measures go by number. A set of combinations is an `int`, with a bit for each.
    """

    def __init__(self, system: System) -> None:
        position = {name: n for n, name in enumerate(system.initial)}
        alive, tests = Symmetry(system).alive, list(_tests(system))
        self._tests: list[Bool] = [alive(x) for x in tests]
        self._tested = [variables([x]) for x in tests]
        self._measures: list[Int] = [y for x in map(alive, _measures(system)) for y in (x, 0 - x)]
        self._amounts = {x: n for x, n in position.items() if x not in system.model.values}
        self._tests_at = function(position, (), (), self._tests)
        self._measures_at = function(position, (), (), self._measures)
        self._most: dict[Values, Values] = {}
        self._bits: dict[Values, int] = {}
        self._passing = [0] * len(self._tests)
        self._reaching: list[dict[int, int]] = [defaultdict(int) for _ in self._measures]

    def add(self, states: Iterable[Values]) -> None:
        grown = set()
        for state in states:
            key, values = self._tests_at(state), self._measures_at(state)
            if key not in self._most:
                bit = self._bits[key] = 1 << len(self._bits)
                passing = zip(self._passing, key, strict=True)
                self._passing = [where | bit if holds else where for where, holds in passing]
            elif (values := tuple(map(max, values, self._most[key]))) == self._most[key]:
                continue
            self._most[key] = values
            grown.add(key)
        for key in grown:
            bit = self._bits[key]
            for reaching, value in zip(self._reaching, self._most[key], strict=True):
                reaching[value] |= bit

    def refutes(self, clause: Clause) -> bool:
        return bool(self._where(clause.tests) & self._at_least(clause.measure, clause.most + 1))

    def excluding(self, state: Values, causes: Causes, unbounded: set[int]) -> Clause | None:
        """A short clause that holds of all that was seen, and not of this state.

        It keeps to the causes if it can. The solver's state may be odd in many other ways, and a
        clause about one of those would only be one more to prove.
        """
        key, values = self._tests_at(state), self._measures_at(state)
        most = self._most.get(key)
        beyond = (n for n, x in enumerate(values) if most is None or x > most[n])
        strays = {n: 0 for n in beyond if n not in unbounded}
        for name, n in self._amounts.items():
            raised = self._measures_at((*state[:n], state[n] + 1, *state[n + 1 :]))
            for m in strays:
                strays[m] += raised[m] != values[m] and (name, raised[m] > values[m]) not in causes
        rivals: list[tuple[int, int | None, int]] = []
        rivals += [(0, None, self._where(()))] if most is None else []
        rivals += sorted(
            (
                (1 + thresholds.STRAY_COST * count, n, self._at_least(n, values[n]))
                for n, count in strays.items()
            ),
            key=lambda each: (each[0], each[2].bit_count()),
        )[: thresholds.MEASURES_TRIED]
        true = [n for n, holds in enumerate(key) if holds]
        named = {name for name, _ in causes}
        relevant = [n for n in true if self._tested[n] <= named]
        options = []
        for cost, measure, others in rivals:
            tests = self._apart(true if others & self._where(relevant) else relevant, others)
            options.append(
                (
                    cost + sum(1 if n in relevant else thresholds.STRAY_COST for n in tests),
                    tests,
                    measure,
                )
            )
        if not options:
            return None
        return self._tightest(*min(options, key=lambda x: (x[0], x[2] or 0))[1:])

    def _tightest(self, tests: Sequence[int], measure: int | None) -> Clause:
        never, within = not_(all_of(*(self._tests[n] for n in tests))), self._where(tests)
        if measure is None or not within:
            return Clause(tests, None, 0, never)
        most = max(value for value, where in self._reaching[measure].items() if where & within)
        return Clause(tests, measure, most, never | (self._measures[measure] <= most))

    def _apart(self, tests: Sequence[int], others: int) -> list[int]:
        """A few of the tests, which none of the other combinations passes together."""
        chosen, left = [], others
        while left:
            chosen.append(min(tests, key=lambda n: (self._passing[n] & left).bit_count()))
            left &= self._passing[chosen[-1]]
        for test in list(chosen):
            if not others & self._where(x for x in chosen if x != test):
                chosen.remove(test)
        return chosen

    def _where(self, tests: Iterable[int]) -> int:
        found = (1 << len(self._bits)) - 1
        for test in tests:
            found &= self._passing[test]
        return found

    def _at_least(self, measure: int | None, value: int) -> int:
        if measure is None:
            return self._where(())
        found = 0
        for reached, where in self._reaching[measure].items():
            if reached >= value:
                found |= where
        return found


def _tests(system: System) -> Iterator[Bool]:
    model = system.model
    for node in model.scene.nodes:
        me = model.state[node]
        for test in (me.live, me.ended, me.live | me.done):
            if variables([test]) <= system.initial.keys():
                yield from (test, not_(test))
    for name, first in system.initial.items():
        term: Any = model.terms[name]
        for value in [True] if isinstance(first, bool) else sorted(model.values.get(name, ())):
            yield from (term == value, term != value)


def _measures(system: System) -> list[Int]:
    """Each amount, differences within an agent, sums over subtrees, and what guards compare."""
    model = system.model
    state, nodes = model.state, model.scene.nodes
    numbers = [x for x, first in system.initial.items() if not isinstance(first, bool)]
    amounts: dict[str, Any] = {x: model.terms[x] for x in numbers if x not in model.values}
    found: list[Int] = list(amounts.values())
    for n, node in enumerate(nodes):
        me = state[node]
        found += [sums.charged(me) - sums.occupancy(me), sums.promised(me) - sums.due(me)]
        found += [x - y for x, y in combinations((amounts[x] for x in amounts if owner(x) == n), 2)]
        for tally in (sums.OCCUPANCY, sums.CHARGED, sums.PROMISED):
            found += [tally.in_window(state, node), tally.in_pool(state, node)]
        inside = [m for m, other in enumerate(nodes) if other is node or node.has("below", other)]
        for field in sorted({name.partition(".")[2] for name in amounts}):
            found.append(total(amounts.get(f"s{m}.{field}", 0) for m in inside))
    for term in subterms(move.guard for move in (*system.moves, *system.breaches)):
        if term.op in ("<=", "=") and variables([term]) & amounts.keys():
            sides: Any = term.args
            found += [sides[0] - sides[1]] if any(isinstance(x, IntTerm) for x in sides) else []
    others = {x: model.initial.get(x, 0) for x in variables(found) - system.initial.keys()}
    cut = Narrowing(others, model.values)
    return list({id(y): y for x in found if isinstance(y := cut(x), IntTerm)}.values())

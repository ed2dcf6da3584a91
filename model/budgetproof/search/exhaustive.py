"""Explicit-state search of one tree. It finds runs, and states to learn an invariant from.

The states and steps are the model's own terms (`system.py`), compiled to Python. Of the states that
have the same future, one is visited (`symmetry.py`). A wide range of amounts is only sampled, so
what it finds is real, and what it does not find says nothing.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import cycle, product
from typing import Any

from budgetproof.search import thresholds
from budgetproof.search.compiling import function
from budgetproof.search.formulas import bounds, conjuncts
from budgetproof.search.symmetry import Symmetry, Values
from budgetproof.search.system import Move, System
from budgetproof.semantics.guarantees import MARGIN
from budgetproof.solver import checkpoint
from budgetproof.terms import Term, subterms, variables
from budgetproof.vocabulary import Event

Sample = Callable[[int, int, Callable[[int], bool]], Iterable[int]]
"""Some amounts of a wide range, given its ends and a test of whether an amount is allowed."""


class _Compiled:
    """A move as two functions: the ranges of its amounts in a state, and the values it writes."""

    def __init__(self, move: Move, position: dict[str, int]) -> None:
        self.move = move
        self.written = [position[name] for name in move.updates]
        conditions, free = list(conjuncts(move.guard)), {*move.amounts, MARGIN.op}
        early = [x for x in conditions if not variables([x]) & free]
        late = [x for x in conditions if variables([x]) & free]
        self.marks = [_marks(move, name) for name in move.amounts]
        ends = [
            [x for x in side if not variables([x]) & free]
            for name in move.amounts
            for side in bounds(late, name)
        ]
        self.sizes = [len(side) for side in ends]
        self.ends = function(position, (), early, [x for side in ends for x in side])
        self.apply = function(position, (MARGIN.op, *move.amounts), late, [*move.updates.values()])


def _marks(move: Move, name: str) -> Sequence[int] | None:
    """Amounts that stand for all, if this one is only ever compared with constants."""
    marks = {0}
    if any(isinstance(x, Term) and x.op == name for x in move.updates.values()):
        return None
    for term in subterms([move.guard, *move.updates.values()]):
        if any(isinstance(arg, Term) and arg.op == name for arg in term.args):
            constants = [arg for arg in term.args if isinstance(arg, int)]
            if term.op not in ("=", "<=") or not constants:
                return None
            marks |= {constants[0] - 1, constants[0], constants[0] + 1}
    return sorted(marks)


class Space:
    """The states of a system, and the steps between them."""

    def __init__(self, system: System, sample: Sample) -> None:
        self.initial: Values = tuple(system.initial.values())
        self._sample = sample
        position = {name: n for n, name in enumerate(system.initial)}
        self._moves = [_Compiled(move, position) for move in system.moves]
        self._breaches = [_Compiled(move, position) for move in system.breaches]
        self._standing_for = Symmetry(system)

    def canonical(self, state: Values) -> Values:
        """The state that a search visits in the place of this one."""
        return self._standing_for(list(state))

    def successors(self, state: Values) -> list[Values]:
        """Canonical, each once."""
        return list({self._standing_for(x): None for _, _, x in self._steps(self._moves, state)})

    def breach(self, state: Values, margin: int = 0) -> tuple[Event, ...] | None:
        """The one event, or none, that breaks the goal here. `None` if the goal is not broken."""
        for move, amounts, _ in self._steps(self._breaches, state, margin):
            return move.at(amounts)
        return None

    def follow(self, start: Values, path: Iterable[Values]) -> tuple[list[Event], Values]:
        """Events that lead through canonical states, and the real state in which they end."""
        events: list[Event] = []
        for wanted in path:
            move, amounts, values = next(
                x for x in self._steps(self._moves, start) if self._standing_for(x[2][:]) == wanted
            )
            events += move.at(amounts)
            start = tuple(values)
        return events, start

    def _steps(
        self, moves: Sequence[_Compiled], state: Values, margin: int = 0
    ) -> Iterator[tuple[Move, Sequence[int], list[Any]]]:
        for each in moves:
            if (ends := each.ends(state)) is not None:
                for amounts in self._amounts(each, ends, state, margin) if each.marks else ((),):
                    if (written := each.apply(state, margin, *amounts)) is not None:
                        values = list(state)
                        for position, value in zip(each.written, written, strict=True):
                            values[position] = value
                        yield each.move, amounts, values

    def _amounts(
        self, each: _Compiled, ends: Values, state: Values, margin: int
    ) -> Iterable[Sequence[int]]:
        choices: list[Sequence[int]] = []
        wide, start = [], 0
        for n, marks in enumerate(each.marks):
            middle = start + each.sizes[2 * n]
            end = middle + each.sizes[2 * n + 1]
            low, high = max(ends[start:middle]), min(ends[middle:end], default=None)
            start = end
            if marks is not None:
                choices.append([x for x in marks if x >= low and (high is None or x <= high)])
            elif high is not None and high - low < thresholds.NARROW_RANGE:
                choices.append(range(low, high + 1))
            else:
                choices.append((low, low + 1))
                wide += [] if high is None else [(n, low, high)]
        for n, low, high in wide if all(choices) else ():

            def allows(amount: int, n: int = n) -> bool:
                amounts = (amount if m == n else x[0] for m, x in enumerate(choices))
                return each.apply(state, margin, *amounts) is not None

            choices[n] = list(self._sample(low, high, allows)) or [low]
        return product(*choices)


class Search:
    """The states that can be reached from a start. Iterating over it visits them, once.

    The oldest waiting state, which gives the shortest path, takes turns with the least of each of
    the `ranks`.
    """

    def __init__(
        self, space: Space, start: Values, ranks: Sequence[Callable[[Values], Any]]
    ) -> None:
        self._space, self._start, self._ranks = space, start, ranks
        self._parents: dict[Values, Values | None] = {}

    def __iter__(self) -> Iterator[Values]:
        first, known, visited = self._space.canonical(self._start), self._parents, set[Values]()
        known[first], waiting = None, deque([first])
        ranked: list[list[tuple[Any, int, Values]]] = [[] for _ in self._ranks]
        yield first
        for heap in cycle([None, *ranked]):
            if len(known) == len(visited):
                break
            checkpoint()
            while (state := heappop(heap)[2] if heap else waiting.popleft()) in visited:
                pass
            visited.add(state)
            for each in self._space.successors(state):
                if each not in known:
                    known[each] = state
                    waiting.append(each)
                    for rank, queue in zip(self._ranks, ranked, strict=True):
                        heappush(queue, (rank(each), -len(known), each))
                    yield each

    def path(self, state: Values) -> tuple[list[Event], Values]:
        """Events from the start to a state that was visited, and the real state after them.

        That may differ from the canonical one in which copy is which.
        """
        states = []
        while (parent := self._parents[state]) is not None:
            states.append(state)
            state = parent
        return self._space.follow(self._start, reversed(states))

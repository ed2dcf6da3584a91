"""A looping agent's worst runs: the one that fills its window most, and the dearest.

Both are made of **cycles**, the turns from one compaction to the next. The worst cycle of a given
length grows as fast as it can, then creeps along just below the trigger, and takes in all that it
can with its last turn. What is left to choose is the length of each cycle.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import product
from random import Random
from typing import NamedTuple

from budgetproof.search import thresholds
from budgetproof.search.boundary import boundary
from budgetproof.search.loops.invariant import invariant_of
from budgetproof.search.loops.shape import Children, Loop
from budgetproof.solver import checkpoint
from budgetproof.vocabulary import Range

_LENGTHS = sorted({*range(1, 65), *(round(64 * 1.1**n) for n in range(41))})


class Turn(NamedTuple):
    copies: tuple[int, ...]
    """How many children of each kind return before its call."""
    added: int
    """Their results and its tool results, together."""
    sent: int
    output: int
    compacted: int | None = None
    """The history that it compacted first, if it did."""


Run = Sequence[Turn]


@lru_cache(256)
def fullest(loop: Loop) -> Run:
    """Up to the call that needs the most of its window."""
    bound = invariant_of(loop, with_bill=False).bounds.need
    loop = loop._replace(turns=min(loop.turns, thresholds.PLANNED_TURNS))

    def highest(pace: _Pace, length: int) -> Run:
        runs = [pace.hurry([], turns=length + 1)]
        if first := pace.cycle(0, 0, length):
            runs.append(pace.hurry(first, turns=length + 1))
            runs += (pace.hurry(x, turns=len(x) + 1) for x in pace.next_cycles(first))
        return max(runs, key=lambda run: peak_of(loop, run))

    found = [(fastest(loop), loop.turns)]
    for length in _lengths_to_the_top(loop):
        # With a stale count it is the wave before the last call that is sent unseen.
        held = {0, length, length - loop.stale} if loop.children else {0}
        paces = [_Pace.of(loop, last_wave=x, early=y) for x, y in product(held, _shares(loop))]
        if loop.children:  # The least result may be enough to force a compaction.
            paces.append(_Pace(loop, [(0,) * len(loop.children)] * loop.turns))
        found += ((highest(pace, length), length) for pace in paces)
    run, length = max(found, key=lambda each: peak_of(loop, each[0]))
    run = _improved(
        loop, run, lambda pace: highest(pace, length), lambda x: peak_of(loop, x)[0], enough=bound
    )
    return run[: -peak_of(loop, run)[1]]


def fastest(loop: Loop) -> Run:
    """At the upper end of every range."""
    loop = loop._replace(turns=min(loop.turns, thresholds.PLANNED_TURNS))
    return _Pace.of(loop).hurry([], turns=loop.turns)


@lru_cache(256)
def dearest(loop: Loop) -> Run:
    cost = invariant_of(loop, with_bill=True).cost
    loop = loop._replace(turns=min(loop.turns, thresholds.PLANNED_TURNS))
    if any(kind.inherits for kind in loop.children):  # They cost the most when they start late.
        return _Pace.of(loop, last_wave=loop.turns - 1, early=0).hurry([], turns=loop.turns)
    if loop.at is None:
        return fastest(loop)
    paces = [_Pace.of(loop)]
    if loop.children:
        paces += [_Pace.of(loop, last_wave=loop.turns - 1), _Pace.of(loop, per_gap=loop.at)]
        paces += [_Pace.of(loop, per_gap=loop.all_results // loop.turns)]
    price = partial(cost_of, loop)
    run = max((pace.dearest() for pace in paces), key=price)
    return _improved(loop, run, _Pace.dearest, price, enough=cost.total / 1.1 if cost else 0)


def in_one_cycle(loop: Loop) -> Run:
    """As high as it can stay without compacting, for as long as it can."""
    pace = _Pace.of(loop._replace(turns=min(loop.turns, thresholds.PLANNED_TURNS)))
    length = boundary(1, pace.loop.turns + 1, lambda n: pace.cycle(0, 0, n), [pace.loop.turns])
    return pace.hurry(pace.cycle(0, 0, length), turns=loop.turns)


def _improved(
    loop: Loop,
    run: Run,
    plan: Callable[["_Pace"], Run],
    score: Callable[[Run], int],
    *,
    enough: float,
) -> Run:
    """Move children from one turn to another at random, and keep each move that does no harm."""
    random, best = Random(0), score(run)
    copies = [list(turn.copies) for turn in run]
    copies += [[0] * len(loop.children) for _ in range(len(run), loop.turns)]
    for _ in range(
        thresholds.LOOP_MOVES // (loop.turns + 10) ** 3 if loop.children and loop.turns > 1 else 0
    ):
        if best >= enough:
            break
        moved, n = [list(each) for each in copies], random.randrange(len(loop.children))
        kind, busy = loop.children[n], [each for each in moved if each[n]]
        unused = kind.copies - sum(each[n] for each in busy)
        source = random.choice(busy + [[unused] * len(loop.children)] * bool(unused))
        target = moved[random.randrange(1, min(len(run) + 1, loop.turns))]
        count = min(random.randint(1, source[n]), (kind.per_turn or kind.copies) - target[n])
        source[n] -= count
        target[n] += count
        if count and score(other := plan(_Pace(loop, list(map(tuple, moved))))) >= best:
            run, best, copies = other, score(other), moved
    return run


def peak_of(loop: Loop, run: Run) -> tuple[int, int]:
    """Its highest need, and minus the number of turns that reach it: the greater, the better."""
    return max((need_of(loop, turn), -n) for n, turn in enumerate(run, 1))


def _end(run: Run) -> tuple[int, int]:
    """Its number of turns, and the history at the end of the last."""
    return len(run), run[-1].sent + run[-1].output if run else 0


def need_of(loop: Loop, turn: Turn) -> int:
    summarising = loop.summarised(turn.compacted or 0) + loop.summary_room
    return max(turn.sent + loop.turn_room, summarising if turn.compacted else 0)


def cost_of(loop: Loop, run: Run) -> int:
    cost = cached = 0
    for turn in run:
        if turn.compacted:
            cost, cached = cost + loop.compaction_cost(turn.compacted), 0
        rates = loop.rates(turn.sent)
        cost += (
            rates.cached * cached + rates.input * (turn.sent - cached) + rates.output * turn.output
        )
        cost, cached = cost + loop.fee, turn.sent
    return cost


def _shares(loop: Loop) -> list[float]:
    """What parts of its children to try returning before the last wave."""
    return [0, 1 / 4, 1 / 2, 3 / 4, 1] if any(x.per_turn for x in loop.children) else [1]


def _lengths_to_the_top(loop: Loop) -> list[int]:
    """First cycles that are just long enough to reach the trigger, with one wave held back."""
    if loop.at is None:
        return []
    growth, lengths = loop.output.most + loop.tools.most, {loop.turns - 1, loop.turns}
    for results in (0, loop.all_results - loop.wave, loop.all_results):
        for length in range(1, loop.turns):
            landed = min(loop.landed(length - 1), results)
            if loop.first.most + (length - 1) * growth + landed >= loop.at - 1:
                lengths |= {length - 1, length, length + 1}
                break
    return sorted(length for length in lengths if 0 < length <= loop.turns)


class _Pace:
    """The runs in which so many `copies` of each kind of child return before each call."""

    def __init__(self, loop: Loop, copies: Sequence[tuple[int, ...]]) -> None:
        self.loop, self.copies = loop, copies
        added = {x: Range(self._added(x, 0), self._added(x, 1)) for x in set(copies)}
        self.added = [added[each] for each in copies]
        self._last_wave = max((n for n, each in enumerate(copies) if any(each)), default=-1)

    @staticmethod
    def of(
        loop: Loop, *, last_wave: int = 0, early: float = 1, per_gap: int | None = None
    ) -> "_Pace":
        """Children return as early as they can, unless told otherwise.

        One wave of each kind is held back for the turn `last_wave`, and only the part `early` of
        the others comes before it. With `per_gap`, a kind lands about so many tokens at a time.
        """
        kinds = [_returning(x, loop.turns, last_wave, early, per_gap) for x in loop.children]
        return _Pace(loop, [tuple(kind[n] for kind in kinds) for n in range(loop.turns)])

    def _added(self, copies: Sequence[int], end: int) -> int:
        pairs = zip(copies, self.loop.children, strict=True)
        return self.loop.tools[end] + sum(n * kind.result[end] for n, kind in pairs)

    def _opening(self, n: int, seen: int) -> tuple[Turn, int]:
        """Turn `n` at its largest, and the least that it can send."""
        loop = self.loop
        added = self.added[n].most if n else 0
        history = seen + added if n else loop.first.most
        if loop.at is None or (seen if loop.stale else history) < loop.at:
            return Turn(self.copies[n], added, history, loop.output.most), history
        least, most = loop.after_compaction(history)
        return Turn(self.copies[n], added, most, loop.output.most, history), least

    def hurry(self, before: Run, *, turns: int) -> Run:
        """A run that goes on at the upper end of every range."""
        run = list(before)
        while len(run) < min(turns, self.loop.turns):
            run.append(self._opening(*_end(run))[0])
        return run

    def next_cycles(self, before: Run) -> Iterator[Run]:
        """The run with one more cycle that just reaches the trigger."""
        loop, left = self.loop, self.loop.turns - len(before)
        if left and loop.at and (growth := loop.output.most + loop.tools.most):
            length = max(loop.at - self._opening(*_end(before))[0].sent, 0) // growth
            lengths = {min(x, most) for x in range(length, length + 3) for most in (left, left - 1)}
            yield from (
                [*before, *x] for n in lengths if n > 0 and (x := self.cycle(*_end(before), n))
            )

    def cycle(self, start: int, seen: int, length: int, wordy: int = 0) -> Run:
        """The highest turns that follow without a second compaction, or none if there are none.

        Its first `wordy` turns generate all that they can, even if they must then send less.
        """
        loop = self.loop
        assert loop.at is not None
        first, least = self._opening(start, seen)
        # Backwards: the most that each turn can send, and end with, below the trigger.
        endless = first.sent + length * (loop.output.most + loop.tools.most) + loop.all_results
        most_sent, most_seen = [endless] * length, [endless] * length
        for n in reversed(range(length - 1)):
            if not loop.stale:
                most_sent[n + 1] = min(most_sent[n + 1], loop.at - 1)
            most_seen[n] = most_sent[n + 1] - self.added[start + n + 1].least
            if loop.stale:
                most_seen[n] = min(most_seen[n], loop.at - 1)
            most_sent[n] = most_seen[n] - loop.output[n < wordy]
        if most_sent[0] < least:
            return []
        run, turn = [], first._replace(sent=min(first.sent, most_sent[0]))
        for n in range(length):
            if n:
                seen = turn.sent + turn.output
                added = min(self.added[start + n].most, most_sent[n] - seen)
                turn = Turn(self.copies[start + n], added, seen + added, 0)
            turn = turn._replace(output=min(loop.output.most, most_seen[n] - turn.sent))
            run.append(turn)
        return run

    def dearest(self) -> Run:
        """Dynamic programming over the turn at which each cycle ends."""
        loop = self.loop
        # For each turn, the dearest way to have it open a cycle: the cost up to that turn's
        # call, the history that it finds, and the lengths of the cycles before it.
        best: dict[int, tuple[int, int, tuple[int, ...]]] = {0: (self._fee(0, 0) or 0, 0, ())}
        known: dict[object, tuple[int, int] | None] = {}
        fee_at = cache(self._fee)
        for start in (n for n in range(loop.turns) if n in best):
            checkpoint()
            cost, seen, cycles = best[start]
            opening, left = self._opening(start, seen), loop.turns - start
            is_quiet = start > self._last_wave
            lengths = {*_LENGTHS, left, left - 1} if start < 2 else _LENGTHS
            longest = left if start < 2 or is_quiet else min(left, thresholds.CYCLE_WITH_WAVES)
            for length in sorted(x for x in lengths if 0 < x <= longest):
                waves = () if is_quiet else self.copies[start + 1 : start + length]
                key = (opening[0].sent, opening[1], length, *waves)
                if key not in known:
                    calls = [x._replace(compacted=None) for x in self.cycle(start, seen, length)]
                    known[key] = (cost_of(loop, calls), _end(calls)[1]) if calls else None
                if not (found := known[key]):
                    break
                fee = fee_at(start + length, found[1])
                if fee is not None and cost + found[0] + fee > best.get(start + length, (-1,))[0]:
                    best[start + length] = cost + found[0] + fee, found[1], (*cycles, length)
        run: list[Turn] = []
        cycles = best[loop.turns][2] if loop.turns in best else ()
        if not loop.children and len(cycles) > 2:  # Those in between can go in any order.
            cycles = (cycles[0], *sorted(cycles[1:-1]), cycles[-1])
        for length in cycles:
            run += self._wordiest(run, length)
        return self.hurry(run, turns=loop.turns)

    def _fee(self, n: int, seen: int) -> int | None:
        """What the compaction of turn `n` costs, or `None` if it has none."""
        loop = self.loop
        if n == loop.turns:
            return 0
        compacted = self._opening(n, seen)[0].compacted
        return compacted and loop.compaction_cost(compacted)

    def _wordiest(self, before: Run, length: int) -> Run:
        """Where output is dearer than input, it pays to generate more just after the rise."""
        loop, plain = self.loop, self.cycle(*_end(before), length)
        rise = next((n for n, x in enumerate(plain) if x.output < loop.output.most), length)
        worth = min(loop.short.output // max(loop.short.cached, 1), 50, length - rise)
        cycles = (self.cycle(*_end(before), length, rise + more) for more in range(1, worth + 1))
        return max([plain, *cycles], key=lambda cycle: cost_of(loop, cycle))


def _returning(
    kind: Children, turns: int, last_wave: int, early: float, per_gap: int | None
) -> list[int]:
    """How many copies return before each call."""
    most = kind.at_once
    copies, left = [0] * turns, kind.copies
    if 0 < last_wave < turns:
        copies[last_wave], left = most, left - most
    if per_gap is not None:
        most = min(most, max(-(-per_gap // max(kind.result.most, 1)), -(-left // turns), 1))
    later = round(left * (1 - early))
    for n in range(1, turns):
        if not copies[n]:
            copies[n] = min(
                left - later * (n < last_wave), most if n < turns - 1 else kind.per_turn or left
            )
            left -= copies[n]
    return copies

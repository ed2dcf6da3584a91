"""A bound on what one start of a looping agent is billed.

Until it can first compact, the dearest run is the one that grows fastest. That part, the **ramp**,
is added up exactly.

After that the bound is amortised, as for a growing array: each turn is charged one `rate`, and a
**potential** holds the difference. The potential of a history is the most by which the turns that
follow can cost more than that rate. A history just below the trigger has a high potential, since
dear calls and a compaction lie ahead.

With `cache_hits`, a token costs more the first time that it is sent. The sums here leave that
`premium` out for the tokens that are in the cache, and charge it when they leave.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import ceil
from typing import NamedTuple

from budgetproof.looping.histories import Histories
from budgetproof.looping.shape import Loop

_PIECES = 20
_RESULT_PRICES = (0.0, 1.0, 2.0, 4.0, 8.0)
"""What to try charging for a token of a result, in units of what it costs to send it once."""


class Stretch(NamedTuple):
    """Calls of the ramp whose cost rises evenly."""

    start: int
    end: int
    before: int
    """The cost of all calls before it."""
    cost: int
    rise: int

    @property
    def total(self) -> int:
        calls = self.end - self.start
        return self.before + calls * self.cost + self.rise * calls * (calls - 1) // 2


class Potential(NamedTuple):
    """After `calls` calls, from `start` on:

    bill + potential + result_price × results yet to land <= credit + rate × (calls - start)
    """

    start: int
    credit: int
    rate: int
    result_price: int
    points: Sequence[tuple[int, int]]
    """Histories with their potentials. Between two of them it is a straight line."""


class Bill(NamedTuple):
    total: int
    premium: int
    ramp: Sequence[Stretch]
    potential: Potential | None


def bill(loop: Loop, known: Histories) -> Bill:
    rates = (loop.short, loop.rates(max(known.peaks.sent, known.peaks.compacted or 0)))
    premium = max(max(each.input - each.cached, 0) for each in rates)
    in_cache = premium * known.peaks.sent
    ramp = _ramp(loop, known, max(known.ramp, 1))
    if ramp[-1].end == loop.turns:
        return Bill(ramp[-1].total + in_cache, premium, ramp, None)
    turns, unit = _Turns(loop, known, premium), max(loop.short.cached, 1)
    starts = [ramp, _ramp(loop, known, 1)] if loop.children else [ramp]
    prices = _RESULT_PRICES if loop.children else _RESULT_PRICES[:1]
    found = [(turns.best(each, round(unit * price)), each) for each in starts for price in prices]

    def total(potential: Potential) -> int:
        return potential.credit + potential.rate * (loop.turns - potential.start)

    potential, ramp = min(found, key=lambda pair: total(pair[0]))
    return Bill(total(potential) + in_cache, premium, ramp, potential)


def _call(loop: Loop, sent: int, generated: int) -> int:
    rates = loop.rates(sent)
    return rates.cached * sent + rates.output * (loop.output.most if loop.aborts else generated)


def _compaction(loop: Loop, history: int) -> int:
    return loop.uncached(loop.summarised(history), loop.summary.most)


def _ramp(loop: Loop, known: Histories, calls: int) -> list[Stretch]:
    if not known.ramp:
        first = loop.fullest(0)
        sent = max(first, loop.after_compaction(first).most)
        return [Stretch(0, 1, 0, _compaction(loop, first) + _call(loop, sent, loop.output.most), 0)]

    def cost(number: int) -> int:
        return _call(loop, loop.fullest(number), loop.output.most)

    waves = (kind.copies // (kind.per_turn or kind.copies) for kind in loop.children)
    bends = {0, calls, *(number + more for number in waves for more in (0, 1))}
    if loop.tier is not None:
        bends.add(bisect_right(range(calls), loop.tier, key=loop.fullest))
    ramp: list[Stretch] = []
    for start, end in pairwise(sorted(bend for bend in bends if bend <= calls)):
        rise = cost(start + 1) - cost(start) if end > start + 1 else 0
        ramp.append(Stretch(start, end, ramp[-1].total if ramp else 0, cost(start), rise))
    return ramp


class _Move(NamedTuple):
    """One turn: what it costs, the results that it uses up, and the history that it ends with."""

    cost: int
    results: int
    history: int


class _Turns:
    """The turns that can follow each history, and potentials for them."""

    def __init__(self, loop: Loop, known: Histories, premium: int) -> None:
        assert loop.at is not None
        self.loop, self.at, self.known, self.premium = loop, loop.at, known, premium
        low, top = known.sizes[0][0].least, max(each.most for each, _ in known.sizes)
        low = min(low, *(each.least for each, _ in known.sizes))
        left = loop.overhead + loop.keep + loop.summary.most
        last = min(loop.at - 1, top)
        points = {low + (last - low) * n // _PIECES for n in range(_PIECES + 1)}
        points |= {loop.at, left + loop.output.most, loop.at - loop.tools.least}
        points |= {loop.at - loop.tools.least - 1, loop.at - loop.tools.most - loop.wave}
        self.points = sorted({low, top, *(x for x in points if low < x < top)})
        self.added = (loop.tools.least, loop.tools.most, loop.tools.most + loop.wave)
        self.bends = {loop.at - 1, loop.at, loop.sends or 0, loop.tier or 0, (loop.tier or 0) + 1}
        self.after = loop.after_compaction(known.peaks.compacted or 0)
        self._moves = [self._placed(self._from(point)) for point in self.points]

    def best(self, ramp: Sequence[Stretch], result_price: int) -> Potential:
        """Narrow down the rate that gives the least total, and then make it a true bound."""
        start = ramp[-1].end
        low, high = 0.0, 1.0 + max((x[0] for moves in self._moves for x in moves), default=0)

        def total(rate: float) -> float:
            values, settled = self._values(rate, result_price)
            credit = self._credit(values, start, result_price)
            return credit + rate * (self.loop.turns - start) if settled else float("inf")

        # Too low a rate has no potential. From there on the total falls, and then rises.
        for _ in range(10):
            lower, upper = low + 0.45 * (high - low), low + 0.55 * (high - low)
            low, high = (low, upper) if total(lower) < total(upper) else (lower, high)
        values = [ceil(each) for each in self._values(high, result_price)[0]]
        credit = _above(self._credit(values, start, result_price))
        rate = max(_above(self._rate(values, result_price)), 0)
        points = list(zip(self.points, values, strict=True))
        return Potential(start, ramp[-1].total + credit, rate, result_price, points)

    def _place(self, history: int) -> tuple[int, float]:
        """The point at or below a history, and how far it is from there to the next."""
        n = max(bisect_right(self.points, history) - 1, 0)
        if n == len(self.points) - 1 or history < self.points[0]:
            return n, 0.0
        return n, (history - self.points[n]) / (self.points[n + 1] - self.points[n])

    def _at(self, values: Sequence[float], history: int) -> float:
        n, part = self._place(history)
        return values[n] + part * (values[n + 1] - values[n]) if part else values[n]

    def _between(self, least: int, most: int, *more: int) -> set[int]:
        """The ends of a range, and the points in it."""
        inner = self.points[bisect_left(self.points, least) : bisect_right(self.points, most)]
        return {x for x in (least, most, *inner, *more) if least <= x <= most}

    def _calls(self, sent: int) -> Iterator[tuple[int, int]]:
        """The cost of a call and the history after it, for each output that can be the worst."""
        least, most = (sent + each for each in self.loop.output)
        for history in self._between(max(least, self.points[0]), min(most, self.points[-1])):
            yield _call(self.loop, sent, history - sent), history

    def _sizes(self, least: int, most: int) -> set[int]:
        """The sizes in a range at which what a call that sends them can do has a bend."""
        before = (point - output for point in self.points for output in self.loop.output)
        return {x for x in (least, most, *before, *self.bends) if least <= x <= most}

    def _compacts(self, seen: int, history: int) -> bool:
        return (seen if self.loop.stale else history) >= self.at

    def _from(self, seen: int) -> Iterator[_Move]:
        """Enough of the turns from a history to guess its potential."""
        least, tools, most = (seen + each for each in self.added)
        tops = (point - self.loop.output.most for point in self.points[::2])
        for history in {x for x in (least, tools, most, *self.bends, *tops) if least <= x <= most}:
            results, fee, sent = max(history - tools, 0), 0, history
            if self._compacts(seen, history):
                fee, sent = _compaction(self.loop, history) + self.premium * seen, self.after.most
            yield from (_Move(fee + cost, results, end) for cost, end in self._calls(sent))

    def _placed(self, moves: Iterator[_Move]) -> list[tuple[int, int, int, float]]:
        return [(move.cost, move.results, *self._place(move.history)) for move in moves]

    def _values(self, rate: float, result_price: int) -> tuple[list[float], bool]:
        """A potential for each point, and whether they stopped rising."""
        values = [0.0] * (len(self.points) + 1)
        for _ in range(4):
            before = values.copy()
            for n in reversed(range(len(self.points))):
                for cost, results, to, part in self._moves[n]:
                    value = cost - rate - result_price * results + part * values[to + 1]
                    if to == n and part:  # It stays in this piece for 1 / part turns.
                        value /= part
                    else:
                        value += (1 - part) * values[to]
                    if value > values[n] + 1:
                        values[n] = value
            if values == before:
                return values[:-1], True
        return values[:-1], False

    def _credit(self, values: Sequence[float], start: int, result_price: int) -> float:
        """The most potential that a history can have at the end of the ramp."""
        loop = self.loop
        alone = loop.first.most + start * loop.output.most + (start - 1) * loop.tools.most
        least = loop.first.least + start * loop.output.least + (start - 1) * loop.tools.least
        most = alone + loop.landed(start - 1)
        if not self.known.ramp:
            least, most, alone = self.points[0], self.points[-1], self.points[-1]
        return max(
            self._at(values, history) + result_price * (loop.all_results - max(history - alone, 0))
            for history in self._between(least, most, alone)
        )

    def _rate(self, values: Sequence[float], result_price: int) -> float:
        """The most that any turn costs, with the potential that it gains.

        All of it is made of straight pieces, so the most is at one of their bends.
        """
        loop, (least, tools, most) = self.loop, self.added

        def into(history: int, *, compacts: bool) -> Iterator[float]:
            """The potential given up, and the results used, by each way to come to a history."""
            lowest, highest = (
                max(history - most, self.points[0]),
                min(history - least, self.points[-1]),
            )
            for seen in self._between(lowest, highest, history - tools):
                if self._compacts(seen, history) == compacts:
                    used = result_price * max(history - seen - tools, 0)
                    yield compacts * self.premium * seen - self._at(values, seen) - used

        def out_of(sent: int) -> Iterator[float]:
            return (cost + self._at(values, end) for cost, end in self._calls(sent))

        never = float("-inf")
        sizes = {point + each for point in self.points for each in self.added}
        sizes |= self._sizes(min(sizes), max(sizes))
        afterwards = max(
            (x for sent in self._sizes(*self.after) for x in out_of(sent)), default=never
        )
        return max(
            max(
                max(into(x, compacts=False), default=never) + max(out_of(x), default=never),
                max(into(x, compacts=True), default=never) + _compaction(loop, x) + afterwards,
                0,
            )
            for x in sizes
        )


def _above(estimate: float) -> int:
    """A whole number that is not below the true value of something worked out in floats."""
    return ceil(estimate + abs(estimate) * 1e-6) + 1

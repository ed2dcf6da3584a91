"""An amortised bound on the turns of a loop that compacts.

As for a growing array, each turn is charged one `rate`, and a **potential** holds the difference.
The potential of a history is the most by which the turns that follow can cost more than that rate.
It is high halfway to the trigger, where the dear calls lie ahead, and low after a compaction.
Children's results can land only once, so each of their tokens carries a price of its own, and so
does each of a `total_tool_results` and of a `total_output`.

The potential is a straight line between some twenty sizes of history. Every cost is made of
straight pieces too, so a turn is worst where one of them bends. That leaves a linear program.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, permutations
from math import ceil
from typing import NamedTuple

from budgetproof.search import thresholds
from budgetproof.search.loops.histories import Histories
from budgetproof.search.loops.shape import Loop

_Sum = dict[int | str, float]
"""A linear sum: what multiplies the potential at each point, each of the `_SOURCES`, and "one"."""

_SOURCES = ("results", "tools", "outputs")
"""What a history grows by. Each token of one that can run out has a price."""


class Potential(NamedTuple):
    """After `calls` calls, from `start` on, the bill since `start` obeys:

    bill + potential + the price of the tokens to come <= credit + rate × (calls - start)
    """

    start: int
    credit: int
    rate: int
    result_price: int
    tool_price: int
    output_price: int
    points: Sequence[tuple[int, int]]
    """Sizes of history with their potentials."""

    def total(self, calls: int) -> int:
        return self.credit + self.rate * (calls - self.start)


def potential(loop: Loop, known: Histories, premium: int, start: int) -> Potential:
    """The one with the least total, for the turns after the first `start`."""
    turns = _Turns(loop, known, premium)
    groups, entries = list(turns.groups()), list(turns.entries(start))
    unit = max(loop.call_cost(turns.points[-1], loop.output.most), 1)
    # A run can end at any history, and must then pay the premium on what is in the cache.
    floors: _Sum = {n: premium * size for n, size in enumerate(turns.points)}
    found = _least(groups, entries, floors, loop.turns - start, unit, turns.points[-1] or 1)
    # The program is solved in floats. Its answer is rounded, and what follows is worked out anew.
    values: _Sum = floors | {"one": 1}
    values |= {name: ceil(max(value, floors.get(name, 0))) for name, value in found.items()}

    def most(sums: Sequence[_Sum]) -> float:
        return max(sum(values.get(name, 0) * x for name, x in each.items()) for each in sums)

    rate = max((most(into) + most(out_of) for into, out_of in groups), default=0)
    points = [(size, int(values.get(n, 0))) for n, size in enumerate(turns.points)]
    credit, rate = (ceil(max(x, 0) + unit * 1e-9) + 1 for x in (most(entries), rate))
    results, tools, outputs = (int(values.get(name, 0)) for name in _SOURCES)
    return Potential(start, credit, rate, results, tools, outputs, points)


class _Turns:
    """The turns that can be the worst, each as its cost plus the potential that it gains."""

    def __init__(self, loop: Loop, known: Histories, premium: int) -> None:
        assert loop.at is not None
        self.loop, self.known, self.premium = loop, known, premium
        low, top = min(x.sizes.least for x in known.sizes), max(x.sizes.most for x in known.sizes)
        self.added = (loop.tools.least, loop.tools.most, loop.tools.most + loop.wave)
        self.triggers = {loop.at, loop.at - loop.early}
        self.most_sent = known.peaks.sent
        self.after = loop.after_compaction(known.peaks.compacted or 0)
        pieces = thresholds.POTENTIAL_PIECES
        points = {low + (top - low) * n // pieces for n in range(pieces + 1)}
        points.add(self.after.most + loop.output.most)
        # The potential jumps where a history just escapes a compaction, or a dearer tier.
        edges = [x - (0 if loop.stale else loop.tools.least) for x in self.triggers]
        edges += (
            [self.most_sent + 1 - loop.tools.least] if loop.lag or loop.fits is not None else []
        )
        edges += [loop.tier + 1 - loop.tools.most] if loop.tier else []
        points |= {edge - below for edge in edges for below in (0, 1)}
        self.points = sorted(x for x in points if low <= x <= top)

    def groups(self) -> Iterator[tuple[list[_Sum], list[_Sum]]]:
        """For each size of history at the start of a turn: the ways to it, and the ways on."""
        steps = {*self.added, *([self.loop.wave] if self.loop.total_tools is not None else [])}
        sizes = {point + each for point in self.points for each in steps}
        afterwards = [each for sent in self._bends(*self.after) for each in self._calls(sent)]
        compacting = []
        for size in sorted(sizes | self._bends(min(sizes), max(sizes))):
            compacting += self._ways_to(size, compacts=True)
            if (ways := self._ways_to(size, compacts=False)) and (calls := self._calls(size)):
                yield ways, calls
        if compacting and afterwards:
            yield compacting, afterwards

    def entries(self, start: int) -> Iterator[_Sum]:
        """What the credit must cover, for each history after `start` calls."""
        loop = self.loop
        least = loop.first.least + start * loop.output.least + (start - 1) * loop.tools.least
        so_far = (loop.landed(start - 1), loop.fetched(start - 1), loop.generated(start))
        totals = (loop.all_results, loop.total_tools, loop.total_output)
        priced = [x for x in zip(_SOURCES, so_far, totals, strict=True) if x[2] is not None]
        most = loop.first.most + sum(so_far)
        free = most - sum(cap for _, cap, _ in priced)
        if not self.known.ramp:
            least, most, free = self.points[0], self.points[-1], self.points[-1]
        # What a history has beyond the `free` part is used up. The cheapest source may go first.
        for order in permutations(priced):
            bends = list(accumulate((cap for _, cap, _ in order), initial=free))
            for size in self._between(least, most, *bends):
                yield self._at(size, 1) | {
                    name: (total or 0) - min(max(size - bend, 0), cap)
                    for (name, cap, total), bend in zip(order, bends, strict=False)
                }

    def _ways_to(self, size: int, *, compacts: bool) -> list[_Sum]:
        least, tools, most = (size - each for each in self.added)
        surcharge = max(self.loop.rates(size).premium - self.premium, 0)

        def cost(seen: int) -> int:
            if compacts:
                return self.loop.compaction_cost(size) + self.premium * seen
            return surcharge * (size - seen + self.loop.output.most)

        def is_a_way(seen: int) -> bool:
            if compacts:
                return loop.may_compact(seen, size)
            put_off = loop.lag > 0 and size <= self.most_sent
            return not loop.overflows(size) and (put_off or not loop.is_due(seen, size))

        def shares(added: int) -> Iterator[_Sum]:
            """With as few results as can be, and with as few tool results if those have a price."""
            if loop.total_tools is None:
                yield {"results": -max(added - loop.tools.most, 0)}
            else:
                for results in {max(added - loop.tools.most, 0), min(added, loop.wave)}:
                    yield {"results": -results, "tools": results - added}

        loop = self.loop
        return [
            self._at(seen, -1) | share | {"one": cost(seen)}
            for seen in self._between(most, least, tools, size - loop.wave)
            if is_a_way(seen)
            for share in shares(size - seen)
        ]

    def _calls(self, sent: int) -> list[_Sum]:
        least, most = (sent + each for each in self.loop.output)
        runs_out = self.loop.total_output is not None
        return [
            self._at(size, 1)
            | {"one": self.loop.call_cost(sent, size - sent)}
            | ({"outputs": sent - size} if runs_out else {})
            for size in self._between(least, most)
        ]

    def _at(self, size: int, sign: int) -> _Sum:
        """The potential of a history."""
        n = bisect_left(self.points, size)
        if self.points[n] == size:
            return {n: sign}
        part = (self.points[n] - size) / (self.points[n] - self.points[n - 1])
        return {n - 1: sign * part, n: sign * (1 - part)}

    def _between(self, least: int, most: int, *more: int) -> list[int]:
        """The ends of a range of histories, and the points in it."""
        least, most = max(least, self.points[0]), min(most, self.points[-1])
        inner = self.points[bisect_left(self.points, least) : bisect_right(self.points, most)]
        return sorted({x for x in (least, most, *inner, *more) if least <= x <= most})

    def _bends(self, least: int, most: int) -> set[int]:
        """The sizes in a range at which the cost of a turn, or what follows it, has a bend."""
        loop, tier = self.loop, self.loop.tier or 0
        sizes = [point - output for point in self.points for output in loop.output]
        sizes += [least, most, loop.sends or 0, tier, tier + 1, self.most_sent]
        sizes += [x - below for x in (*self.triggers, (loop.fits or 0) + 1) for below in (0, 1)]
        return {x for x in sizes if least <= x <= most}


def _least(
    groups: Sequence[tuple[list[_Sum], list[_Sum]]],
    entries: Sequence[_Sum],
    floors: _Sum,
    turns: int,
    unit: int,
    size: int,
) -> _Sum:
    """Solve the program. Costs are counted in `unit`s and results in `size`s, to stay near 1."""
    import highspy  # It takes a tenth of a second to load, which only these designs need pay.

    rows = [each | {"credit": -1} for each in entries]
    for n, (ways, calls) in enumerate(groups):
        rows += [each | {f"on.{n}": -1} for each in calls]
        rows += [each | {f"on.{n}": 1, "rate": -1} for each in ways]
    columns = [
        name for name in dict.fromkeys(name for row in rows for name in row) if name != "one"
    ]
    place, scale = {name: n for n, name in enumerate(columns)}, dict.fromkeys(_SOURCES, 1 / size)
    program = highspy.HighsLp()
    program.num_col_, program.num_row_ = len(columns), len(rows)
    program.col_cost_ = [{"credit": 1, "rate": turns}.get(str(name), 0) for name in columns]
    program.col_lower_ = [floors.get(name, 0) / unit for name in columns]
    program.col_upper_ = [highspy.kHighsInf] * len(columns)
    program.row_lower_ = [-highspy.kHighsInf] * len(rows)
    program.row_upper_ = [-row.pop("one", 0) / unit for row in rows]
    matrix = program.a_matrix_
    matrix.format_ = highspy.MatrixFormat.kRowwise
    matrix.start_ = [0, *accumulate(map(len, rows))]
    matrix.index_ = [place[name] for row in rows for name in row]
    matrix.value_ = [x * scale.get(str(name), 1) for row in rows for name, x in row.items()]
    solver = highspy.Highs()  # type: ignore[no-untyped-call]
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("presolve", "off")
    solver.passModel(program)
    solver.run()
    values = zip(columns, solver.getSolution().col_value, strict=True)
    return {name: x * unit * scale.get(str(name), 1) for name, x in values}

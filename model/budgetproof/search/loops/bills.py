"""A bound on what one start of a looping agent is billed.

Until it can first compact, the dearest run is the one that grows fastest. That part, the **ramp**,
is added up exactly. The turns after it are bounded by a `Potential`.

With `cache_hits`, a token costs more the first time that it is sent. The sums here leave that
`premium` out for the tokens that are in the cache, and charge it when they leave.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from budgetproof.search.loops.histories import Histories
from budgetproof.search.loops.potential import Potential, potential
from budgetproof.search.loops.shape import Loop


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


class Bill(NamedTuple):
    total: int
    premium: int
    ramp: Sequence[Stretch]
    potential: Potential | None


def bill(loop: Loop, known: Histories) -> Bill:
    premium = max(loop.short.premium, loop.rates(known.peaks.sent).premium)
    ramp = _ramp(loop, known, max(known.ramp, 1))
    output = loop.output_apart * loop.generated(loop.turns)
    if ramp[-1].end == loop.turns:
        return Bill(output + ramp[-1].total + premium * known.peaks.sent, premium, ramp, None)

    def amortised(ramp: Sequence[Stretch], premium: int) -> Bill:
        rest = potential(loop, known, premium, ramp[-1].end)
        return Bill(output + ramp[-1].total + rest.total(loop.turns), premium, ramp, rest)

    bills, first = [amortised(ramp, premium)], _ramp(loop, known, 1)
    # The ramp takes results as landing early, which may overcount them. So try without it too.
    has_totals = loop.total_tools is not None or loop.total_output is not None
    if (loop.children or has_totals) and known.ramp > 1:
        bills.append(amortised(first, premium))
    # And few tokens may be first sent in the dearer tier, so try charging its premium by the turn.
    opening = max(loop.fullest(0), loop.after_compaction(known.peaks.compacted or 0).most)
    if loop.rates(opening).premium <= loop.short.premium < premium:
        bills.append(amortised(first, loop.short.premium))
    return min(bills, key=lambda each: each.total)


def _ramp(loop: Loop, known: Histories, calls: int) -> list[Stretch]:
    if not known.ramp:
        first = loop.fullest(0)
        sent = max(first, loop.after_compaction(first).most)
        return [
            Stretch(
                0, 1, 0, loop.compaction_cost(first) + loop.call_cost(sent, loop.output.most), 0
            )
        ]

    def cost(number: int) -> int:
        return loop.call_cost(loop.fullest(number), loop.output.most)

    waves = (kind.copies // (kind.per_turn or kind.copies) for kind in loop.children)
    bends = {0, calls, *(number + more for number in waves for more in (0, 1))}
    for total, each in ((loop.total_output, loop.output), (loop.total_tools, loop.tools)):
        bends |= {total // each.most + more for more in (0, 1)} if total and each.most else set()
    if loop.tier is not None:
        bends.add(bisect_right(range(calls), loop.tier, key=loop.fullest))
    ramp: list[Stretch] = []
    for start, end in pairwise(sorted(bend for bend in bends if bend <= calls)):
        rise = cost(start + 1) - cost(start) if end > start + 1 else 0
        ramp.append(Stretch(start, end, ramp[-1].total if ramp else 0, cost(start), rise))
    return ramp

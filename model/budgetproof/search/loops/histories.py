"""The sizes that a looping agent's history can have, and the peaks that follow from them.

The sizes are not one range. With 1,000 of output and 3,000 of tool results in every turn they are
4,000 apart, so a trigger at 170,000 may never see a history of 169,999.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from budgetproof.search import thresholds
from budgetproof.search.loops.shape import Loop
from budgetproof.vocabulary import Range


class Peaks(NamedTuple):
    sent: int
    """The most that a turn's call sends."""
    compacted: int | None
    """The most history that a compaction starts from, if there can be one."""
    between: int
    """The most history that a turn can begin with, the first aside."""


class Sizes(NamedTuple):
    """A range of the history at the end of a call."""

    sizes: Range
    late: int
    """For how many calls a compaction has then been put off."""
    calls: int = 1
    """The fewest that reach it."""


class Histories(NamedTuple):
    sizes: tuple[Sizes, ...]
    peaks: Peaks
    ramp: int
    """The calls that come before the first possible compaction."""
    swelling: int
    """The most that a compaction can add to the history, which its summary may do."""


def histories(loop: Loop) -> Histories:
    ramp, last = _ramp(loop), loop.fullest(loop.turns - 1)
    if ramp == loop.turns:
        return Histories((), Peaks(last, None, last), ramp, 0)
    assert loop.at is not None
    most_left = loop.overhead + loop.keep + loop.summary.most
    swelling = loop.summary.most if loop.may_compact(most_left - 1, most_left - 1) else 0
    cap = last + swelling * (loop.turns - 1 - ramp)
    if loop.stale:
        cap = min(cap, loop.unseen + loop.tools.most + loop.landed(2 + loop.lag))
    layers = _layers(loop)
    if layers is None:
        whole = _roughly(loop, most_left)
        return Histories(whole, _peaks(loop, whole, cap), ramp, swelling)
    ever = _by_lateness(each for layer in layers for each in layer)
    peaks = _peaks(loop, _by_lateness(x for layer in layers[: loop.turns - 1] for x in layer), cap)
    if peaks == _peaks(loop, ever, cap) and len(ever) <= thresholds.HISTORY_RANGES:
        return Histories(tuple(ever), peaks, ramp, swelling)
    timed = (x._replace(calls=n) for n, layer in enumerate(layers[: loop.turns], 1) for x in layer)
    return Histories(tuple(timed), peaks, ramp, swelling)


def _ramp(loop: Loop) -> int:
    def may_compact(calls: int) -> bool:
        seen = calls and loop.fullest(calls - 1) + loop.generated(calls) - loop.generated(calls - 1)
        return loop.may_compact(seen, loop.fullest(calls))

    return bisect_left(range(loop.turns), True, key=may_compact)


def _roughly(loop: Loop, most_left: int) -> tuple[Sizes, ...]:
    """Every size up to the largest."""
    added = loop.tools.most + loop.wave
    sent = max((loop.at or 0) - 1 + (added if loop.stale else 0), most_left, loop.fullest(0))
    tops = (
        sent + late * (loop.output.most + added) for late in range(min(loop.lag, loop.turns) + 1)
    )
    return tuple(Sizes(Range(loop.overhead, x + loop.output.most), n) for n, x in enumerate(tops))


def _layers(loop: Loop) -> list[list[Sizes]] | None:
    """The sizes that are new after the first call, after the second, and so on."""
    layers: list[list[Sizes]] = []
    known: dict[int, list[Range]] = defaultdict(list)
    turns = [_turn(loop, None)]
    while True:
        sent = (x for turn in turns for x in (*turn.plain, *turn.after_compaction))
        ends = _by_lateness(x._replace(sizes=_plus(x.sizes, loop.output)) for x in sent)
        new = [Sizes(y, x.late) for x in ends for y in _without([x.sizes], known[x.late])]
        if not new:
            return layers
        ranges = sum(map(len, known.values()))
        if len(layers) > thresholds.HISTORY_TURNS or ranges > thresholds.HISTORY_RANGES:
            return None
        layers.append(new)
        for late in {each.late for each in new}:
            known[late] = _merged([*known[late], *(x.sizes for x in new if x.late == late)])
        turns = [_turn(loop, seen) for seen in new]


class _Turn(NamedTuple):
    plain: list[Sizes]
    """What its call can send if it does not compact."""
    after_compaction: list[Sizes]
    opening: int
    """The most history that it begins with."""


def _turn(loop: Loop, seen: Sizes | None) -> _Turn:
    """`seen` is the history at the end of the call before, if there was one."""
    assert loop.at is not None
    added, late = Range(loop.tools.least, loop.tools.most + loop.wave), seen.late if seen else 0
    opening = _plus(seen.sizes, added) if seen else Range(loop.first.least, loop.fullest(0))
    if not loop.stale:
        in_time, due = _split(opening, loop.at)
    elif seen:
        in_time, due = ([_plus(x, added) for x in xs] for xs in _split(seen.sizes, loop.at))
    else:
        in_time, due = _split(opening, thresholds.HUGE if loop.at else 0)
    plain = [Sizes(x, late) for x in in_time] + [Sizes(x, late + 1) for x in due if late < loop.lag]
    if loop.fits is not None:
        plain = [x._replace(sizes=y) for x in plain for y in _split(x.sizes, loop.fits + 1)[0]]
    compacts = loop.may_compact(seen.sizes.most if seen else 0, opening.most)
    return _Turn(
        plain, [Sizes(loop.after_compaction(opening.most), 0)] if compacts else [], opening.most
    )


def _peaks(loop: Loop, sizes: Iterable[Sizes], cap: int) -> Peaks:
    """`cap` is the most history that its turns and its children can add up to."""
    turns = [_turn(loop, seen) for seen in (None, *sizes)]
    compacted = min(max((x.opening for x in turns if x.after_compaction), default=0), cap)
    plain = max((x.sizes.most for turn in turns for x in turn.plain), default=0)
    left = loop.after_compaction(compacted).most if compacted else 0
    between = min(max((turn.opening for turn in turns[1:]), default=0), cap)
    return Peaks(max(min(plain, cap), left), compacted or None, between)


def _by_lateness(found: Iterable[Sizes]) -> list[Sizes]:
    """Merged, as far as they are equally late."""
    ranges: dict[int, list[Range]] = defaultdict(list)
    for each in found:
        ranges[each.late].append(each.sizes)
    return [Sizes(x, late) for late, each in ranges.items() for x in _merged(each)]


def _plus(one: Range, other: Range) -> Range:
    return Range(one.least + other.least, one.most + other.most)


def _split(sizes: Range, at: int) -> tuple[list[Range], list[Range]]:
    """Those below a trigger, and the others."""
    below = [Range(sizes.least, min(sizes.most, at - 1))] if sizes.least < at else []
    return below, [Range(max(sizes.least, at), sizes.most)] if sizes.most >= at else []


def _merged(ranges: Iterable[Range]) -> list[Range]:
    merged: list[Range] = []
    for each in sorted(ranges):
        if merged and each.least <= merged[-1].most + 1:
            merged[-1] = Range(merged[-1].least, max(merged[-1].most, each.most))
        else:
            merged.append(each)
    return merged


def _without(ranges: list[Range], known: list[Range]) -> list[Range]:
    """Both lists are merged."""
    left = []
    for least, most in ranges:
        for each in known[bisect_left(known, least, key=lambda x: x.most) :]:
            if each.least > most:
                break
            left += [Range(least, each.least - 1)] * (least < each.least)
            least = each.most + 1
        left += [Range(least, most)] * (least <= most)
    return left

"""The sizes that a looping agent's history can have, and the peaks that follow from them.

The sizes are not one range. With 1,000 of output and 3,000 of tool results in every turn they are
4,000 apart, so a trigger at 170,000 may never see a history of 169,999.
"""

from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

from budgetproof.search.loops.shape import Loop
from budgetproof.vocabulary import Range

_MOST_TURNS = 3_000
_MOST_RANGES = 300
"""Past either of these, every size up to the largest is taken as possible."""


class Peaks(NamedTuple):
    sent: int
    """The most that a turn's call sends."""
    compacted: int | None
    """The most history that a compaction starts from, if there can be one."""


class Histories(NamedTuple):
    sizes: tuple[tuple[Range, int], ...]
    """Ranges of the history at the end of a call, each with the fewest calls that reach it."""
    peaks: Peaks
    ramp: int
    """The calls that come before the first possible compaction."""
    swelling: int
    """The most that a compaction can add to the history, which its summary may do."""


def histories(loop: Loop) -> Histories:
    ramp = _ramp(loop)
    if ramp == loop.turns:
        return Histories((), Peaks(loop.fullest(loop.turns - 1), None), ramp, 0)
    assert loop.at is not None
    most_left = loop.overhead + loop.keep + loop.summary.most
    swelling = loop.summary.most if most_left > loop.at else 0
    cap = loop.fullest(loop.turns - 1) + swelling * (loop.turns - 1 - ramp)
    if loop.stale:
        cap = min(cap, loop.unseen + loop.tools.most + loop.landed(2))
    layers = _layers(loop)
    if layers is None:
        passed = loop.tools.most + loop.wave if loop.stale else 0
        top = max(loop.at - 1 + passed, most_left, loop.fullest(0)) + loop.output.most
        whole = Range(loop.overhead, top)
        return Histories(((whole, 1),), _peaks(loop, [whole], cap), ramp, swelling)
    ever = _merged(each for layer in layers for each in layer)
    peaks = _peaks(loop, _merged(x for layer in layers[: loop.turns - 1] for x in layer), cap)
    if peaks == _peaks(loop, ever, cap) and len(ever) <= _MOST_RANGES:
        return Histories(tuple((each, 1) for each in ever), peaks, ramp, swelling)
    timed = ((x, calls) for calls, layer in enumerate(layers[: loop.turns], 1) for x in layer)
    return Histories(tuple(timed), peaks, ramp, swelling)


def _ramp(loop: Loop) -> int:
    def count(calls: int) -> int:
        if not loop.stale:
            return loop.fullest(calls)
        return calls and loop.fullest(calls - 1) + loop.output.most

    return loop.turns if loop.at is None else bisect_left(range(loop.turns), loop.at, key=count)


def _layers(loop: Loop) -> list[list[Range]] | None:
    """The sizes that are new after the first call, after the second, and so on."""
    layers: list[list[Range]] = []
    known: list[Range] = []
    sent = _turn(loop, None)[0]
    while new := _without(_merged(_plus(each, loop.output) for each in sent), known):
        if len(layers) > _MOST_TURNS or len(known) > _MOST_RANGES:
            return None
        layers.append(new)
        known = _merged([*known, *new])
        sent = [each for seen in new for each in _turn(loop, seen)[0]]
    return layers


def _turn(loop: Loop, seen: Range | None) -> tuple[list[Range], int | None]:
    """What a turn's call can send, and the most that its compaction can start from.

    `seen` is the history at the end of the call before, if there was one.
    """
    assert loop.at is not None
    added = Range(loop.tools.least, loop.tools.most + loop.wave)
    if seen is None:
        first = Range(loop.first.least, loop.fullest(0))
        below, above = ([first], None) if loop.stale else _split(first, loop.at)
    elif loop.stale:
        below, above = _split(seen, loop.at)
        below, above = [_plus(x, added) for x in below], above and above + added.most
    else:
        below, above = _split(_plus(seen, added), loop.at)
    return below + ([loop.after_compaction(above)] if above else []), above


def _peaks(loop: Loop, sizes: Iterable[Range], cap: int) -> Peaks:
    """`cap` is the most history that its turns and its children can add up to."""
    turns = [_turn(loop, seen) for seen in (None, *sizes)]
    compacted = min(max(above or 0 for _, above in turns), cap)
    plain = (x.most for sent, above in turns for x in (sent[:-1] if above else sent))
    left = loop.after_compaction(compacted).most if compacted else 0
    return Peaks(max(min(max(plain, default=0), cap), left), compacted or None)


def _plus(one: Range, other: Range) -> Range:
    return Range(one.least + other.least, one.most + other.most)


def _split(sizes: Range, at: int) -> tuple[list[Range], int | None]:
    """Those below a trigger, and the largest if that is not."""
    below = [Range(sizes.least, min(sizes.most, at - 1))] if sizes.least < at else []
    return below, sizes.most if sizes.most >= at else None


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

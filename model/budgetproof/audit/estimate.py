"""Roughly how far a draft's worst run is above the runs that it was drafted from.

This is arithmetic on one run, in which every figure is at its most. It is no bound: `check` gives
those.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from budgetproof.audit.sketch import Sketch
from budgetproof.designs.places import dotted

_OWN_RANGES = ("calls", "output", "tool_results", "call_cost")
_Calls = list[tuple[int, int]]
"""What each call sends, and what it generates."""


class Cause(NamedTuple):
    """The range that adds the most to the worst run."""

    key: str
    most: int
    mean: int
    tokens: int
    """The worst run if this range ended at its mean."""


@dataclass(frozen=True, kw_only=True)
class Estimate:
    tokens: int
    cost: int | None
    peak: int
    peak_kind: str
    cause: Cause | None


def estimate(sketches: Sequence[Sketch]) -> Estimate:
    children: dict[Sketch | None, list[Sketch]] = defaultdict(list)
    copies: dict[Sketch | None, int] = {None: 1}
    for kind in sketches:
        children[kind.parent].append(kind)
        copies[kind] = copies[kind.parent] * kind.most("count", 1)
    calls = {kind: _worst(kind, children[kind], {}) for kind in sketches}
    own = {kind: sum(map(sum, calls[kind])) for kind in sketches}
    below: dict[Sketch, int] = {}
    for kind in reversed(sketches):
        below[kind] = copies[kind] * own[kind] + sum(below[c] for c in children[kind])
    tokens = below[sketches[0]]

    def saved(kind: Sketch, key: str, mean: int) -> int:
        """What the worst run loses when one range ends at `mean`."""
        owner = kind if key in _OWN_RANGES else kind.parent
        assert owner
        less = own[owner] - sum(map(sum, _worst(owner, children[owner], {(kind, key): mean})))
        fewer = below[kind] - below[kind] * mean // kind.most(key) if key == "count" else 0
        return copies[owner] * less + fewer

    causes = [
        Cause(dotted("agents", kind.name, key), most, mean, tokens - saved(kind, key, mean))
        for kind in sketches
        for key, (_, most, _, mean) in kind.entries.items()
        if mean is not None and mean < most
    ]
    peaks = {
        kind: max(calls[kind])[0] for kind in sketches if kind.most("overhead") and calls[kind]
    }
    priced = all(kind.model for kind in sketches if own[kind])
    return Estimate(
        tokens=tokens,
        cost=sum(copies[kind] * _cost(kind, calls[kind]) for kind in sketches) if priced else None,
        peak=max(peaks.values(), default=0),
        peak_kind=max(peaks, key=peaks.__getitem__, default=sketches[0]).name,
        cause=min((c for c in causes if c.tokens < tokens), key=lambda c: c.tokens, default=None),
    )


def _cost(kind: Sketch, calls: _Calls) -> int:
    """With no cache hits. A `call_cost` does not say what is generated, so all of it may be."""
    if (model := kind.model) is None:
        return 0
    calls = calls if "output" in kind.entries else [(0, sum(call)) for call in calls]
    return sum(model.dearest(*call, cache=kind.cache) for call in calls)


def _worst(
    kind: Sketch, children: list[Sketch], lowered: Mapping[tuple[Sketch, str], int]
) -> _Calls:
    """One copy's own calls, with its children's results as early as they can land."""

    def most(key: str, of: Sketch = kind) -> int:
        return lowered.get((of, key), of.most(key))

    calls, output, added, overhead = map(most, ("calls", "output", "tool_results", "overhead"))
    if "output" not in kind.entries:
        return [(most("call_cost"), 0)] * calls
    landing: dict[int, int] = defaultdict(int)
    for child in children:
        count, batch = most("count", child), most("per_turn", child)
        for turn, started in enumerate(range(0, count, batch)):
            landing[turn] += min(batch, count - started) * most("returns", child)
    at, keep, summary = (
        (entry.most for entry in kind.compaction.values()) if kind.compaction else (0, 0, 0)
    )
    history, billed = overhead, []
    for turn in range(calls):
        if kind.compaction and history >= at:
            billed.append((history, summary))
            history = overhead + min(keep, history - overhead) + summary
        billed.append((history, output))
        history += output + added + landing[turn]
    return billed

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


class _Run(NamedTuple):
    tokens: int
    cost: int
    peak: int


def estimate(sketches: Sequence[Sketch]) -> Estimate:
    children: dict[Sketch | None, list[Sketch]] = defaultdict(list)
    copies: dict[Sketch | None, int] = {None: 1}
    for kind in sketches:
        children[kind.parent].append(kind)
        copies[kind] = copies[kind.parent] * kind.most("count", 1)
    runs = {kind: _worst(kind, children[kind], {}) for kind in sketches}
    below: dict[Sketch, int] = {}
    for kind in reversed(sketches):
        below[kind] = copies[kind] * runs[kind].tokens + sum(below[c] for c in children[kind])
    tokens = below[sketches[0]]

    def saved(kind: Sketch, key: str, mean: int) -> int:
        """What the worst run loses when one range ends at `mean`."""
        owner = kind if key in _OWN_RANGES else kind.parent
        assert owner
        less = runs[owner].tokens - _worst(owner, children[owner], {(kind, key): mean}).tokens
        fewer = below[kind] - below[kind] * mean // kind.most(key) if key == "count" else 0
        return copies[owner] * less + fewer

    causes = [
        Cause(dotted("agents", kind.name, key), most, mean, tokens - saved(kind, key, mean))
        for kind in sketches
        for key, (_, most, _, mean) in kind.entries.items()
        if mean is not None and mean < most
    ]
    fullest = max(sketches, key=lambda kind: runs[kind].peak)
    priced = all(kind.model for kind in sketches if runs[kind].tokens)
    return Estimate(
        tokens=tokens,
        cost=sum(copies[kind] * runs[kind].cost for kind in sketches) if priced else None,
        peak=runs[fullest].peak,
        peak_kind=fullest.name,
        cause=min((c for c in causes if c.tokens < tokens), key=lambda c: c.tokens, default=None),
    )


def _worst(kind: Sketch, children: list[Sketch], lowered: Mapping[tuple[Sketch, str], int]) -> _Run:
    """One copy's own calls, with its children's results as early as they can land."""

    def most(key: str, of: Sketch = kind) -> int:
        return lowered.get((of, key), of.most(key))

    calls, output, added, overhead = map(most, ("calls", "output", "tool_results", "overhead"))
    if "output" not in kind.entries:
        each = most("call_cost")
        cost = max(kind.worst_cost(each, 0), kind.worst_cost(0, each))
        return _Run(calls * each, calls * cost, 0)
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
    return _Run(
        sum(sent + generated for sent, generated in billed),
        sum(kind.worst_cost(*call) for call in billed),
        max((sent for sent, _ in billed), default=0),
    )

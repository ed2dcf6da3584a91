"""Roughly how far a draft's worst run is above the runs that it was drafted from.

This is arithmetic on one run, in which every figure is at its most. It is no bound: `check` gives
those.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from budgetproof.audit.sketch import Sketch
from budgetproof.validation import dotted

_KINDS_TRIED = 10
"""The main cause is looked for in this many of the costliest kinds."""

_Call = tuple[int, int]
"""What it sends, and what it generates."""


class Estimate(NamedTuple):
    tokens: int
    cost: int | None
    peak: int
    cause: str | None
    """The range that adds the most: the worst run is smallest if this one ends at its mean."""


def estimate(sketches: Sequence[Sketch]) -> Estimate:
    run = _worst_run(sketches, Sketch.most)
    own = Counter({kind: _tokens(calls) for kind, calls in run.items()})

    def tokens_at_mean(lowered: tuple[Sketch, str]) -> int:
        def most(kind: Sketch, key: str) -> int:
            return kind.entries[key].mean if (kind, key) == lowered else kind.most(key)

        return sum(map(_tokens, _worst_run(sketches, most).values()))

    at_mean = {
        dotted("agents", kind.name, key): tokens_at_mean((kind, key))
        for kind, _ in own.most_common(_KINDS_TRIED)
        for key, entry in kind.entries.items()
        if 0 < entry.mean < entry.most
    }
    causes = [key for key, tokens in at_mean.items() if tokens < own.total()]
    costs = [
        times * kind.model.dearest(*call, cache=kind.cache) if kind.model else None
        for kind, calls in run.items()
        for call, times in calls.items()
    ]
    return Estimate(
        tokens=own.total(),
        cost=None if None in costs else sum(filter(None, costs)),
        peak=max((sent for calls in run.values() for sent, _ in calls), default=0),
        cause=min(causes, key=at_mean.__getitem__, default=None),
    )


def _tokens(calls: Counter[_Call]) -> int:
    return sum(sum(call) * times for call, times in calls.items())


def _worst_run(
    sketches: Sequence[Sketch], most: Callable[[Sketch, str], int]
) -> dict[Sketch, Counter[_Call]]:
    """The calls of all copies of each kind. Children's results land as early as they can."""
    copies: dict[Sketch | None, int] = {None: 1}
    landing: dict[Sketch | None, Counter[int]] = defaultdict(Counter)
    for kind in sketches:
        count = most(kind, "count") or 1
        copies[kind] = copies[kind.parent] * count
        for copy in range(count):
            landing[kind.parent][copy // (most(kind, "per_turn") or count)] += most(kind, "returns")
    run = {kind: Counter(_calls(kind, most, landing[kind])) for kind in sketches}
    return {kind: Counter({x: n * copies[kind] for x, n in run[kind].items()}) for kind in run}


def _calls(
    kind: Sketch, most: Callable[[Sketch, str], int], landing: Counter[int]
) -> Iterator[_Call]:
    """A `call_cost` does not say what is generated, so all of it may be."""
    history, calls, output = (most(kind, key) for key in ("overhead", "calls", "output"))
    at, keep, summary = [entry.most for entry in kind.compaction.values()] or (0, 0, 0)
    for turn in range(calls):
        if at and turn < calls - 1:  # The dearest history stays just below the trigger.
            history = min(history, at - 1)
        elif at and history >= at:
            yield history, summary
            history = most(kind, "overhead") + keep + summary
        yield (history, output) if "output" in kind.entries else (0, most(kind, "call_cost"))
        history += output + most(kind, "tool_results") + landing[turn]

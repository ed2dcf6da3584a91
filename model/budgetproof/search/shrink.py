"""Cutting a counterexample down until no event can be removed."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from budgetproof.search import thresholds
from budgetproof.vocabulary import Event
from budgetproof.vocabulary.blocks import Block, Blocks, Steps, written
from budgetproof.vocabulary.copies import Address, Copies

Judge = Callable[[Sequence[Event]], Sequence[Event] | None]
"""What happens if some events are tried, if that still breaks the goal. It ends where it does."""


def shrink(
    events: Sequence[Event], judge: Judge, budget: int = thresholds.SHRINKING_EVENTS
) -> tuple[Sequence[Event], bool]:
    """A shorter schedule that still breaks the goal, and whether it is irreducible.

    This is delta debugging, which stops once it has replayed its `budget` of events.
    """
    if isinstance(events, Blocks):
        events = _shrink_blocks(events, judge)
    if isinstance(events, Blocks) and events.size > thresholds.SHORT_RUN:
        return events, False
    spent, size = 0, max(len(events) // 2, 1)
    while True:
        start, shrunk, listed = 0, False, list(events)
        while start < len(listed):
            spent += len(listed) * (
                thresholds.BLOCK_EVENT_COST if isinstance(events, Blocks) else 1
            )
            if spent > budget:
                return events, False
            shorter = judge([*listed[:start], *listed[start + size :]])
            if shorter and len(shorter) < len(listed):
                events, listed, shrunk = shorter, list(shorter), True
            else:
                start += size
        if size == 1 and not shrunk:
            return events, True
        if (
            not shrunk
            and len(listed) ** 2 > budget
            and len(listed) > thresholds.SHRUNK_PARTS * size
        ):
            return events, False
        # If no eighth of a long run can go, few events can, and each is tried alone in any case.
        least = max(thresholds.SHRUNK_PARTS * size, thresholds.SHORT_RUN)
        is_tight = not shrunk and len(listed) >= least
        size = 1 if is_tight else max(min(size, len(listed)) // 2, 1)


def on_first_copies(events: Sequence[Event], copies: Copies, judge: Judge) -> Sequence[Event]:
    """Close the gaps that shrinking leaves, such as `worker[2]` with no `worker[1]`."""
    if isinstance(events, Blocks) and events.size > thresholds.SHORT_RUN:
        return events
    numbers: defaultdict[tuple[Address, str], dict[int, int]] = defaultdict(dict)

    def renamed(name: str) -> str:
        new: Address = ()
        for kind, copy in copies.address(name):
            met = numbers[new, kind]
            new = (*new, (kind, met.setdefault(copy, len(met) + 1)))
        return copies.at(new).name

    moved = [
        replace(x, agent=renamed(x.agent), subject=x.subject and renamed(x.subject)) for x in events
    ]
    gapless = all(max(met) == len(met) for met in numbers.values())
    same = None if gapless else judge(moved)
    return same if same and len(same) == len(moved) else events


def _shrink_blocks(events: Blocks, judge: Judge) -> Sequence[Event]:
    """Try the large cuts, each once, for as long as the schedule is long."""
    tried: set[object] = set()
    if len(list(written(events))) > thresholds.SHRUNK_STEPS:
        return events
    while events.size > thresholds.SHORT_RUN and len(tried) < thresholds.BLOCK_CUTS:
        cut, steps = next((each for each in _cuts(events) if each[0] not in tried), (None, ()))
        if cut is None:
            break
        tried.add(cut)
        shorter = judge(Blocks(tuple(steps), events.copies))
        if shorter and not isinstance(shorter, Blocks):
            return shorter
        events = shorter if isinstance(shorter, Blocks) and shorter.size < events.size else events
    return events


def _cuts(events: Blocks) -> Iterator[tuple[object, Steps]]:
    """One round of every block; then all but one sort of event, such as a worker's calls."""

    def sort(event: Event) -> tuple[str, str]:
        return event.kind, events.copies.address(event.agent)[-1][0]

    def without(steps: Steps, unwanted: tuple[str, str]) -> Iterator[Event | Block]:
        for step in steps:
            if isinstance(step, Event):
                yield from [step] * (sort(step) != unwanted)
            elif inner := tuple(without(step.steps, unwanted)):
                yield Block(step.times, inner, step.each)

    yield "rounds", list(written(events))
    # The end of a call goes when its start does.
    sorts = dict.fromkeys(map(sort, written(events)))
    for each in sorted(sorts, key=lambda each: each[0] == "spawn"):
        if each[0] not in ("settle", "answer") and each != sort(events[-1]):
            yield each, list(without(events.steps, each))

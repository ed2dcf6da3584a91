"""A looping agent's worst runs, whatever its keys.

`runs.py` plans for a plain trigger and no totals. For any other loop, it plans for a few plain ones
that are like it. The true loop then follows each plan as closely as it can, and the worst is taken.
"""

from collections.abc import Iterator
from functools import lru_cache, partial

from budgetproof.search import thresholds
from budgetproof.search.loops import runs
from budgetproof.search.loops.runs import Run, Turn
from budgetproof.search.loops.shape import Loop


@lru_cache(256)
def fullest(loop: Loop) -> Run:
    """Up to the call that needs the most of its window."""
    if _plain(loop) == loop:
        return runs.fullest(loop)
    plans = [runs.fullest(each) for each in _like(loop)]
    if loop.lag:  # Late turns build on the longest history, whatever a compaction would leave.
        plans += (runs.fullest(_by_history(x)._replace(keep=0)) for x in _like(loop))
    found = (
        _following(follower, plan[:turns])
        for follower in _on_time_too(loop)
        for plan in plans
        for turns in _turning_points(plan)
    )
    run = max(found, key=partial(runs.peak_of, loop))
    return run[: -runs.peak_of(loop, run)[1]]


def _turning_points(plan: Run) -> set[int]:
    """Where to leave a plan for the upper end: near its end, and near its first compaction."""
    first = next((n for n, turn in enumerate(plan) if turn.compacted), len(plan))
    return {max(turns - back, 0) for turns in (first, len(plan)) for back in (0, 1, 2)}


def by_history(loop: Loop) -> Run:
    """Up to the turn that begins with the most history."""
    return fullest(_by_history(loop)) if loop.at is not None else fastest(loop)


def longest(loop: Loop, role: str) -> Run:
    """Up to the turn that begins with the most history, before which a child of a role returns."""
    kind = next(n for n, each in enumerate(loop.children) if each.role == role)
    *before, last = run = by_history(loop)
    if last.copies[kind] or not before:
        return run
    size = loop.children[kind].result.most

    def with_more(turn: Turn, more: int) -> Turn:
        copies = tuple(n + more * (each == kind) for each, n in enumerate(turn.copies))
        return turn._replace(copies=copies, added=turn.added + more * size)

    used = sum(turn.copies[kind] for turn in run) == loop.children[kind].copies
    latest = max((n for n, turn in enumerate(before) if turn.copies[kind]), default=None)
    if used and latest is not None:
        before[latest] = with_more(before[latest], -1)
    return _following(loop, [*before, with_more(last, 1)])[: len(run)]


def fastest(loop: Loop) -> Run:
    """At the upper end of every range."""
    plan = runs.fastest(_plain(loop))
    return plan if _plain(loop) == loop else _following(loop, plan, to_the_top=True)


@lru_cache(256)
def dearest(loop: Loop) -> Run:
    if _plain(loop) == loop:
        return runs.dearest(loop)
    found = [fastest(loop)]
    for each in _like(loop):
        plans = [runs.dearest(each)]
        if each.at:  # With totals, it pays to wait just below the trigger, and use them up last.
            waiting = runs.in_one_cycle(each)
            plans += (
                waiting[: len(waiting) - x] for x in thresholds.LAST_TURNS if x < len(waiting)
            )
        found += (_following(x, plan) for x in _on_time_too(loop) for plan in plans)
    return (
        found[-1]
        if any(x.inherits for x in loop.children)
        else max(found, key=partial(runs.cost_of, loop))
    )


def _on_time_too(loop: Loop) -> list[Loop]:
    """A loop that may put a compaction off need not."""
    return [loop._replace(lag=0), loop] if loop.lag else [loop]


def _by_history(loop: Loop) -> Loop:
    """One whose fullest call is the one that follows the longest history."""
    return loop._replace(sends=None, least_room=loop.turn_room, summary_cap=0)


def _plain(loop: Loop) -> Loop:
    return loop._replace(total_output=None, total_tools=None, early=0, lag=0, fits=None)


def _like(loop: Loop) -> Iterator[Loop]:
    yield (plain := _plain(loop))
    if 0 < loop.lag < loop.turns:
        yield plain._replace(turns=loop.turns - loop.lag)
    if loop.early and loop.at:
        yield plain._replace(at=loop.at - loop.early)
    if loop.fits is not None:
        yield plain._replace(at=max(loop.fits + 1, 1), stale=False)


def _following(loop: Loop, plan: Run, *, to_the_top: bool = False) -> Run:
    """Each turn aims at what the plan sends, or `to_the_top` at all that it can. After the plan
    they go on at the upper end."""
    run: list[Turn] = []
    seen = late = 0
    output_left, tools_left = (
        thresholds.HUGE if x is None else x for x in (loop.total_output, loop.total_tools)
    )
    unused = [kind.copies for kind in loop.children]
    for n in range(min(loop.turns, thresholds.PLANNED_TURNS)):
        aim = plan[n] if n < len(plan) else None
        waves = (
            min(left, x.per_turn or left) * (n > 0)
            for left, x in zip(unused, loop.children, strict=True)
        )
        copies = aim.copies if aim else tuple(waves)
        least, most = (
            sum(count * x.result[end] for count, x in zip(copies, loop.children, strict=True))
            for end in (0, 1)
        )
        fewest, tools = (min(each, tools_left) * (n > 0) for each in loop.tools)
        added = most + tools
        if aim and not to_the_top:
            added = min(max((aim.compacted or aim.sent) - seen, least + fewest), added)
        history = seen + added if n else loop.first.most
        tools_left -= max(added - most, fewest) if loop.total_tools is not None else 0
        unused = [left - count for left, count in zip(unused, copies, strict=True)]
        output = min(aim.output if aim and not to_the_top else loop.output.most, output_left)
        due = loop.is_due(seen, history)
        wanted = (
            aim
            and aim.compacted
            and not to_the_top
            and not loop.lag
            and loop.may_compact(seen, history)
        )
        if wanted or loop.overflows(history) or (due and late >= loop.lag):
            sent, late = loop.after_compaction(history).most, 0
            run.append(Turn(copies, added, sent, output, history))
        else:
            sent, late = history, late + due
            run.append(Turn(copies, added, sent, output))
        seen, output_left = sent + output, output_left - output
    return run

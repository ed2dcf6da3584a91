"""Acting out one of a looping agent's worst runs, which `worst.py` works out."""

from collections.abc import Callable, Iterator
from itertools import groupby, pairwise

from budgetproof.search.driver import Driver
from budgetproof.search.loops.runs import Run, Turn, need_of
from budgetproof.search.loops.shape import Loop
from budgetproof.vocabulary import Agent


def act_out(
    driver: Driver,
    agent: Agent,
    loop: Loop,
    run: Run,
    work: Callable[[Agent], object],
    until: str | None = None,
    last_gap: Callable[[], object] | None = None,
) -> Agent | None:
    """Take a spawned agent through a run. `work` takes a spawned child up to its return.

    With `until`, it stops where the last child of that role would start, and gives that child.
    With `last_gap`, it does that before its last turn, and leaves its fullest call in flight.
    """
    position = {kind.role: n for n, kind in enumerate(loop.children)}
    ahead = {position[x.role]: x for x in driver.family.kinds(agent) if x.role in position}

    def land(kind: int, copies: int, size: int) -> None:
        for child in driver.each(ahead[kind], copies) if copies else ():
            if driver.do("spawn", child):
                work(child)
                driver.do("return", child, size)
            driver.deliver(child)
        ahead[kind] = driver.family.later(ahead[kind], copies) or ahead[kind]

    for item in agent.reads:
        if not driver.do("take-handle", agent, item=item):
            driver.do("hydrate", agent, item=item)
        driver.do("resolve", agent, item=item)
    driver.do("work", agent, agent.work.most)
    for number, turn in _in_rounds(driver, run):
        least, most = (
            sum(n * x.result[end] for n, x in zip(turn.copies, loop.children, strict=True))
            for end in (0, 1)
        )
        tools = min(turn.added - least, loop.tools.most)
        if loop.total_tools is not None:  # Results come first, as they leave more of the total.
            tools = max(turn.added - most, min(tools, loop.tools.least))
        spare, last = turn.added - tools - least, until if number == len(run) else None
        driver.tools(agent, tools)
        for kind in ahead:
            copies, (low, high) = turn.copies[kind], loop.children[kind].result
            copies -= copies > 0 and loop.children[kind].role == last
            full = min(copies, spare // (high - low) if high > low else 0)
            spare -= full * (high - low)
            land(kind, full, high)
            if full < copies:
                land(kind, 1, low + min(spare, high - low))
                land(kind, copies - full - 1, low)
                spare -= min(spare, high - low)
        if last:
            return ahead[position[last]]
        summary = min(loop.summary.most, turn.sent - loop.overhead)
        keep, stays = turn.sent - loop.overhead - summary, last_gap and number == len(run)
        if last_gap and stays:
            last_gap()
        if turn.compacted and driver.begin_compaction(agent, keep):
            if stays and need_of(loop, turn) > turn.sent + loop.turn_room:
                break
            driver.summarise(agent, summary)
        if driver.full or not driver.begin_turn(agent, most=True) or stays:
            break
        driver.answer(agent, turn.output)
    return None


def _in_rounds(driver: Driver, run: Run) -> Iterator[tuple[int, Turn]]:
    """Each turn that has to be played, with its number. Cycles that repeat are leapt over."""
    starts = [n for n, turn in enumerate(run) if turn.compacted or n in (0, len(run) - 1)]
    done = 0
    for cycle, alike in groupby(run[start:end] for start, end in pairwise([*starts, len(run)])):
        count = len(list(alike))
        repeats = count > 1 and done + count * len(cycle) < len(run)
        has_children = any(any(turn.copies) for turn in cycle)
        for n in driver.times(count) if repeats and not has_children else range(count):
            yield from enumerate(cycle, done + n * len(cycle) + 1)
        done += count * len(cycle)

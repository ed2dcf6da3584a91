"""Acting out one of a looping agent's worst runs, which `runs.py` works out."""

from collections.abc import Callable

from budgetproof.search.driver import Driver
from budgetproof.search.loops.runs import Run
from budgetproof.search.loops.shape import Loop
from budgetproof.vocabulary import Agent


def act_out(
    driver: Driver, agent: Agent, loop: Loop, run: Run, work: Callable[[Agent], object]
) -> None:
    """Take a spawned agent through a run. `work` takes a spawned child up to its return."""
    position = {kind.role: n for n, kind in enumerate(loop.children)}
    ahead = {position[first.role or ""]: first for first in driver.family.kinds(agent)}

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
    for turn in run:
        least = sum(n * x.result.least for n, x in zip(turn.copies, loop.children, strict=True))
        spare = max(turn.added - loop.tools.most - least, 0)
        driver.do("tools", agent, turn.added - least - spare)
        for kind in ahead:
            copies, (low, high) = turn.copies[kind], loop.children[kind].result
            full = min(copies, spare // (high - low) if high > low else 0)
            spare -= full * (high - low)
            land(kind, full, high)
            if full < copies:
                land(kind, 1, low + min(spare, high - low))
                land(kind, copies - full - 1, low)
                spare -= min(spare, high - low)
        if turn.compacted:
            summary = min(loop.summary.most, turn.sent - loop.overhead)
            if driver.do("compact", agent, turn.sent - loop.overhead - summary):
                driver.answer(agent, summary)
        if driver.full or not driver.do("call", agent, loop.max_output):
            return
        driver.answer(agent, turn.output)

"""Plans that tend to get stuck: some agents take all that they can, and then all try to finish.

They drive a clean run. The kernel has to prove that nothing finishes from where one stops.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

from budgetproof.search import thresholds
from budgetproof.search.driver import Driver, Plan
from budgetproof.search.plans import overflowing_loops
from budgetproof.search.profile import Profile
from budgetproof.search.recorder import PlanEndedError
from budgetproof.vocabulary import Agent, Phase, Stage


def dead_ends(
    profile: Profile, tries: int, only: int | None = None
) -> Iterator[tuple[int, Driver]]:
    """Runs that stop with the root unfinished. Each may try so many events.

    With each comes the number of its sort of plan, by which to try `only` that on another design.
    """
    too_long = 0
    sorts = (each for each in enumerate(_plans(profile)) if only in (None, each[0]))
    for sort, plan in ((sort, plan) for sort, plans in sorts for plan in plans):
        driver = Driver(profile.family, profile.design.rules, clean=True)
        driver.tries_left = tries
        with suppress(PlanEndedError):
            plan(driver)
            if not finishes(driver):
                driver.tries_left = float("inf")
                yield sort, driver
        too_long += driver.tries_left < 0
        if too_long == thresholds.PLANS_TOO_LONG:
            return


def finishes(driver: Driver) -> bool:
    """Whether the root is done, or an agent stops at a limit, once all have done what is needed.
    They evict if that helps.

    If not, the driver's refusals are the steps that its agents wait to take.
    """
    root, evicted = driver.family.root, False
    driver.met_a_stop = False
    while driver.phase(root) != Phase.DONE and not driver.met_a_stop:
        driver.refusals, before = [], driver.length
        _run(driver, root, most=False)
        if driver.length == before and not driver.met_a_stop:
            if evicted or not _evict(driver):
                return False
            evicted = True
    return True


def _plans(profile: Profile) -> Iterator[Iterable[Plan]]:
    greedy = partial(_run, agent=profile.family.root, most=True)
    yield [partial(_hold_and_wait, most=False)]
    yield [greedy]
    yield [partial(_halfway, optional=False)]
    yield [partial(_hold_and_wait, most=True)]
    yield [partial(greedy, eager=True, own_first=True)]
    yield [partial(greedy, own_first=True)]
    yield [partial(_halfway, optional=True)]
    yield (partial(_until_refused, plan) for plan in overflowing_loops(profile, profile.family))
    victims = [kind.role for kind in profile.agents[1:] if not kind.optional]
    for role in victims[: thresholds.STARVED_KINDS]:
        yield [partial(greedy, own_first=True, idle=role)]


def _run(
    driver: Driver,
    agent: Agent,
    *,
    most: bool,
    eager: bool = False,
    own_first: bool = False,
    idle: str | None = None,
) -> None:
    """Take an agent and its subtree as far as they go, one child after another.

    If `eager`, a child that will wait for children of its own starts as soon as it is admitted.
    If `own_first`, a parent works before it starts its children. Agents of the `idle` kind do not.
    """

    def wanted(child: Agent) -> bool:
        return most or child.role in driver.needed or driver.phase(child) != Phase.WAITING

    if agent.role == idle or not (driver.phase(agent) == Phase.RUNNING or driver.start(agent)):
        return
    if driver.state(agent)["flying"] and not driver.end(agent, most=False):
        driver.summarise(agent, agent.summary.least)
    if own_first or agent.loops:
        _act(driver, agent, most=most)
    for child in driver.waves(agent, most=most, wanted=wanted):
        if eager:
            _crowd(driver, child, optional=most)
        _run(driver, child, most=most, eager=eager, own_first=own_first, idle=idle)
    if not agent.loops:
        driver.draw(agent, most=most)
    driver.prepare(agent, most=most)
    if agent.loops and driver.state(agent)["stage"] == Stage.COMPACTED:
        driver.turn(agent, most=most)
    driver.do("return", agent, agent.returns[most])


def _act(driver: Driver, agent: Agent, *, most: bool) -> None:
    """Reads, work and plain calls. A looping agent gets as far as its first answer."""
    if not agent.loops:
        driver.draw(agent, most=most)
        driver.call(agent, most=most)
    elif not driver.state(agent)["calls"]:
        driver.turn(agent, most=most)


def _waits_for_children(driver: Driver, agent: Agent) -> bool:
    return any(kind.role in driver.needed for kind in driver.family.kinds(agent))


def _crowd(driver: Driver, first: Agent, *, optional: bool) -> None:
    """If these copies wait for children, start all that are admitted, and so on below them."""
    if not _waits_for_children(driver, first):
        return
    driver.spawn(driver.each(first))
    for copy in driver.each(first):
        if driver.phase(copy) == Phase.RUNNING:
            if copy.loops:
                _act(driver, copy, most=False)
            for below in driver.family.kinds(copy):
                if optional or below.role in driver.needed:
                    _crowd(driver, below, optional=optional)


def _hold_and_wait(driver: Driver, *, most: bool) -> None:
    """Every parent starts. If `most`, it lets all but its last child return, and fills up."""
    family = driver.family

    def is_waiting_parent(agent: Agent) -> bool:
        return driver.phase(agent) == Phase.RUNNING and _waits_for_children(driver, agent)

    _crowd(driver, family.root, optional=most)
    parents = driver.subtree(family.root, is_waiting_parent) if most else ()
    for parent in filter(is_waiting_parent, parents):
        kinds = family.kinds(parent)
        last = [kind for kind in kinds if kind.role in driver.needed][-1]
        for kind in (x for x in kinds if not _waits_for_children(driver, x)):
            for child in driver.each(kind, family.count(kind) - (1 if kind is last else 0)):
                _run(driver, child, most=True)
        _act(driver, parent, most=True)


def _halfway(driver: Driver, *, optional: bool) -> None:
    """Everyone starts, and takes all but the last of what it needs."""

    def started(agent: Agent) -> bool:
        return driver.phase(agent) == Phase.RUNNING

    def everyone() -> Iterator[Agent]:
        return driver.subtree(driver.family.root, started)

    for agent in everyone():
        if (optional or agent.role in driver.needed) and driver.start(agent) and agent.loops:
            _act(driver, agent, most=True)
    for agent in everyone():
        for item in agent.reads if agent.work.least else agent.reads[:-1]:
            for kind in ("take-handle", "resolve") if optional else ():
                driver.do(kind, agent, item=item)
            driver.do("hydrate", agent, item=item)
    for agent in everyone():
        work = agent.work.most if _waits_for_children(driver, agent) else agent.work.least - 1
        driver.do("work", agent, work)


def _until_refused(plan: Plan, driver: Driver) -> None:
    """A plan that would overflow, for as long as the rules let it go on."""
    free = Driver(driver.family, driver.rules, trial=True, watched=())
    plan(free)
    for event in free.events:
        if event.refused or not driver.play(event):
            return


def _evict(driver: Driver) -> bool:
    before = driver.length
    for agent in driver.subtree(driver.family.root) if driver.family.tree.items else ():
        for item in agent.reads:
            driver.do("evict", agent, item=item)
    return driver.length > before

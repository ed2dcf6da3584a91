"""Plans in which one agent fails, is cancelled, returns too much, evicts or grades."""

from collections.abc import Callable, Iterator
from functools import partial

from budgetproof.search import thresholds
from budgetproof.search.driver import Driver, Plan
from budgetproof.search.family import Family
from budgetproof.search.profile import Profile
from budgetproof.semantics.trees import traits_of
from budgetproof.vocabulary import Agent, Phase


def mishaps(profile: Profile, family: Family) -> Iterator[Plan]:
    """Have one agent do what agents do not do on a good day."""
    graded = {role for agent in profile.agents for role in agent.grades}
    sorts: dict[Callable[[Agent, Driver], None], Callable[[Agent], object]] = {
        _fail_for_good: lambda agent: agent.may_fail,
        _fail_again: lambda agent: agent.may_fail,
        _cancel: lambda agent: agent.may_cancel,
        _orphan: lambda agent: agent.may_cancel and family.kinds(agent),
        _over_return_again: may_over_return,
        _over_return_last: may_over_return,
        _cut_off: lambda agent: agent.output.most > agent.max_output,
        _cut_off_summary: lambda x: x.max_summary is not None and x.summary.most > x.max_summary,
        _evict_again: lambda agent: agent.reads,
        _grade: lambda agent: agent.grades or agent.role in graded,
    }
    for mishap, suits in sorts.items():
        firsts = list(filter(suits, family.first.values()))
        # The deepest is the likeliest to reach a limit, and the first is the shortest story.
        for agent in dict.fromkeys([*firsts[: thresholds.AIMS], *firsts[-thresholds.AIMS :]]):
            yield partial(_befall, mishap, agent)


def _befall(mishap: Callable[[Agent, Driver], None], agent: Agent, driver: Driver) -> None:
    driver.start_line(agent)
    mishap(agent, driver)


def _again(driver: Driver, agent: Agent, attempt: Callable[[], object]) -> None:
    """Restart until a limit in the line is passed, or it is refused."""
    line = driver.family.line(agent)
    times = 1 + max(each.fuel or 0 for each in line)
    if bill := agent.calls.most * agent.call_cost.most:
        times = max(times, *(1 + (each.spend or 0) // bill for each in line))
    for _ in driver.times(times):
        if not attempt():
            break


def _fail_again(agent: Agent, driver: Driver) -> None:
    def attempt() -> bool:
        driver.call(agent, most=True)
        return restart(driver, agent)

    _again(driver, agent, attempt)


def _fail_for_good(agent: Agent, driver: Driver) -> None:
    driver.do("fail", agent)
    for each in reversed(driver.family.line(agent)):
        driver.do("drop", each)


def _cancel(agent: Agent, driver: Driver) -> None:
    driver.draw(agent, most=not agent.loops)
    driver.begin(agent, most=True)
    driver.do("abort", agent)
    driver.do("cancel", agent)


def _orphan(agent: Agent, driver: Driver) -> None:
    driver.spawn(driver.children(agent))
    driver.do("cancel", agent)
    for child in driver.children(agent):
        driver.do("cancel", child)


def _over_return_last(agent: Agent, driver: Driver) -> None:
    """Let the others take the room first, so that a claim for more is refused."""
    above = driver.family.line(agent)[:-1]
    for each in above:
        driver.draw(each, most=True)
    for sibling in driver.children(above[-1]):
        if sibling is not agent:
            driver.finish(sibling)
    _over_return_again(agent, driver)


def _over_return_again(agent: Agent, driver: Driver) -> None:
    def attempt() -> bool:
        driver.finish(agent, deliver=False)
        driver.call(agent, most=True)
        driver.do("return", agent, agent.returns.most)
        return driver.phase(agent) == Phase.HELD and driver.do("redispatch", agent)

    _again(driver, agent, attempt)


def _evict_again(agent: Agent, driver: Driver) -> None:
    """Evict its largest item and read it again, until the books could have passed every limit."""
    reads, line = set(agent.reads), driver.family.line(agent)
    item = max((x for x in driver.family.tree.items if x.name in reads), key=lambda x: x.tokens)
    room = max(max(each.window or 0, each.pool or 0) for each in line)
    driver.draw(agent, most=False)
    for _ in driver.times(2 + room // max(item.tokens, 1)):
        if not driver.do("evict", agent, item=item.name):
            break
        if not driver.do("hydrate", agent, item=item.name):
            break


def _grade(agent: Agent, driver: Driver) -> None:
    driver.do("grade", agent, subject=agent.name)
    for role in agent.grades:
        subject = driver.family.first[role]
        driver.spawn(driver.family.line(subject))
        driver.finish(subject)
        driver.do("grade", agent, subject=subject.name)


def restart(driver: Driver, agent: Agent) -> bool:
    """Restart it after a failure, or after a result that is too large."""
    if agent.may_fail:
        return driver.do("fail", agent) and driver.do("retry", agent)
    if not may_over_return(agent):
        return False
    driver.finish(agent, deliver=False)
    return not driver.do("return", agent, agent.returns.most) and driver.do("redispatch", agent)


def may_over_return(agent: Agent) -> bool:
    return "over-returns" in traits_of([agent], ())


def _cut_off(agent: Agent, driver: Driver) -> None:
    if driver.begin(agent, most=False):
        driver.do("answer", agent, agent.max_output, unresolved=1)


def _cut_off_summary(agent: Agent, driver: Driver) -> None:
    driver.cuts_summaries_off = True
    driver.call(agent, most=True)

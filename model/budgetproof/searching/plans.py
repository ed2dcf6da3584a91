"""Plans that tend to break a guarantee. Each drives a fresh run, and then lets it end."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from budgetproof.proving.profile import Profile
from budgetproof.searching.driver import MOST_REPEATS, Driver, Family
from budgetproof.semantics.trees import traits_of
from budgetproof.vocabulary import Agent, Phase

Plan = Callable[[Driver], None]

_AIMS = 2
"""How many kinds each sort of plan is aimed at, the most promising first."""


def plans(profile: Profile, family: Family, guarantee: str) -> Iterator[Plan]:
    """The plans for one guarantee, the likeliest first."""
    pressure = _pressure(profile, family, guarantee)
    mishaps = _mishaps(profile, family)
    if guarantee == "spend-bounded":
        yield from (*_calls(profile), *mishaps)
    elif guarantee in ("no-overflow", "synthesis-fits"):
        yield from (*pressure, _in_turn)
    elif guarantee in ("floors-honoured", "no-false-pass", "no-needless-refusal"):
        yield from (*pressure, _together, _inputs_last, _in_turn, *mishaps, *_calls(profile))
    else:
        yield from (*mishaps, _together, _in_turn, *_calls(profile), *pressure)


def _pressure(profile: Profile, family: Family, guarantee: str) -> Iterator[Plan]:
    """Fill the limits that the ceilings pass by the most."""
    ceilings: Mapping[str | None, Any] = profile.ceilings  # type: ignore[assignment]
    aims = []
    for role, most in ceilings.items():
        agent, (has_room, room) = family.copies[role][0], most.room
        own = most.wanted if guarantee == "floors-honoured" else most.own
        if agent.window is not None:
            excess = own + most.below["result"] + agent.synthesis - agent.window
            aims.append((excess, "window", agent, True, False))
        if agent.pool is not None and guarantee != "synthesis-fits":
            aims.append((most.before_join - agent.pool, "pool", agent, False, False))
        if has_room and guarantee != "no-overflow":
            aims.append((most.before_join + most.place.outside - room, "line", agent, False, True))
        if has_room and most.joins:
            aims.append((most.joined + most.place.outside - room, "join", agent, True, True))
    if guarantee == "synthesis-fits":
        aims = [aim for aim in aims if ceilings[aim[2].role].joins and aim[3]]
    aims.sort(key=lambda aim: -aim[0])
    aimed: list[str] = []
    for _, sort, agent, joins, crowded in aims:
        if aimed.count(sort) < _AIMS:
            aimed.append(sort)
            for late in (False, True):
                yield partial(_peak, ceilings, agent, joins=joins, crowded=crowded, late=late)


def _peak(
    ceilings: Mapping[str | None, Any],
    target: Agent,
    driver: Driver,
    *,
    joins: bool,
    crowded: bool,
    late: bool,
) -> None:
    """Bring a subtree, or the whole tree around it, to where it holds the most.

    If `late`, results land after the agents that stay have taken all that they can.
    """
    family = driver.family
    line = family.line(target)
    stay, joining, ending = [], [], []
    stack = [line[0] if crowded else target]
    while stack:
        agent = stack.pop()
        most = ceilings[agent.role]
        on_line = any(agent is each for each in line)
        if not on_line and most.result >= max(most.before_join, most.joined):
            ending.append(agent)
            continue
        stay.append(agent)
        if joins if agent is target else not on_line and most.joined > most.before_join:
            joining.append(agent)
            ending += family.children[agent.name]
        else:
            stack += reversed(family.children[agent.name])
    for agent in line:
        _finish_inputs(driver, agent)
        driver.do("spawn", agent)
    driver.spawn([*stay, *ending])
    for agent in ending:
        driver.finish(agent, deliver=not late)
    for agent in sorted(stay, key=lambda agent: agent is target):
        driver.do("spawn", agent)
        driver.draw(agent, most=True)
    for agent in ending if late else ():
        driver.finish(agent)
    for agent in sorted(joining, key=lambda agent: agent is target):
        driver.do("join", agent)


def _finish_inputs(driver: Driver, agent: Agent) -> None:
    family = driver.family
    if agent.after and driver.run.rules.wait_for_inputs:
        for sibling in family.children[agent.parent]:
            if family.stage[sibling.role] < family.stage[agent.role]:
                driver.finish(sibling)


def _in_turn(driver: Driver) -> None:
    driver.finish(driver.family.root)


def _together(driver: Driver) -> None:
    agents = list(driver.family.subtree(driver.family.root))
    driver.spawn(agents)
    for agent in agents:
        driver.draw(agent, most=True)


def _inputs_last(driver: Driver) -> None:
    family = driver.family
    for copies in family.copies.values():
        if copies[0].after:
            driver.spawn(family.line(copies[0]))
            driver.finish(copies[0])


def _calls(profile: Profile) -> Iterator[Plan]:
    """Spend in each subtree whose bills pass its limit by the most."""
    ceilings: Mapping[str, Any] = profile.ceilings
    limited = [agent for agent in profile.agents if agent.spend is not None]
    limited.sort(key=lambda agent: agent.spend - ceilings[agent.name].bill)
    for agent in limited[:_AIMS] or profile.agents[: "calls" in profile.traits]:
        yield from (partial(_all_call, agent.name), partial(_last_moment, agent.name))
        yield partial(_call_in_turn, agent.name)


def _callers(driver: Driver, role: str) -> tuple[Agent, list[Agent]]:
    top = driver.family.copies[role][0]
    agents = list(driver.family.subtree(top))
    driver.spawn([*driver.family.line(top), *agents])
    return top, [agent for agent in agents if agent.calls.most]


def _round(driver: Driver, callers: list[Agent]) -> list[Agent]:
    flying = [agent for agent in callers if driver.do("begin", agent, agent.call_cost.most)]
    return [agent for agent in flying if driver.do("settle", agent, agent.call_cost.most)]


def _all_call(role: str, driver: Driver) -> None:
    _, callers = _callers(driver, role)
    for _ in range(MOST_REPEATS):
        callers = _round(driver, callers)
        if not callers:
            break


def _last_moment(role: str, driver: Driver) -> None:
    """Spend up to just below the limit, and then have everyone call at once."""
    top, callers = _callers(driver, role)
    left = (top.spend or 0) - 1
    for agent in callers:
        least, most = agent.call_cost
        for _ in range(min(agent.calls.most - 1, MOST_REPEATS)):
            if left < max(least, 1) or not driver.do("begin", agent, most):
                break
            # Leave nothing, or enough for one more call.
            cost = min(most, left) if left <= most else max(least, min(most, left - least))
            driver.do("settle", agent, cost)
            left -= cost
    _round(driver, callers)


def _call_in_turn(role: str, driver: Driver) -> None:
    top = driver.family.copies[role][0]
    driver.spawn(driver.family.line(top))
    stack = [(top, False)]
    while stack:
        agent, closing = stack.pop()
        if closing:
            driver.call(agent, most=True)
            driver.finish(agent)
        elif driver.do("spawn", agent) or agent is top:
            children = reversed(driver.family.children[agent.name])
            stack += [(agent, True), *((child, False) for child in children)]


def _mishaps(profile: Profile, family: Family) -> Iterator[Plan]:
    """Have one agent do what agents do not do on a good day."""
    graded = {role for agent in profile.agents for role in agent.grades}
    sorts: dict[Callable[[Agent, Driver], None], Callable[[Agent], object]] = {
        _fail_again: lambda agent: agent.may_fail,
        _fail_for_good: lambda agent: agent.may_fail,
        _cancel: lambda agent: agent.may_cancel,
        _orphan: lambda agent: agent.may_cancel and family.children[agent.name],
        _over_return_again: _may_over_return,
        _over_return_last: _may_over_return,
        _evict_again: lambda agent: agent.reads,
        _grade: lambda agent: agent.grades or agent.role in graded,
    }
    for mishap, suits in sorts.items():
        firsts = [copies[0] for copies in family.copies.values() if suits(copies[0])]
        # The deepest is the likeliest to reach a limit, and the first is the shortest story.
        for agent in dict.fromkeys([*firsts[:_AIMS], *firsts[-_AIMS:]]):
            yield partial(_befall, mishap, agent)


def _befall(mishap: Callable[[Agent, Driver], None], agent: Agent, driver: Driver) -> None:
    for each in driver.family.line(agent):
        _finish_inputs(driver, each)
        driver.do("spawn", each)
    mishap(agent, driver)


def _again(driver: Driver, agent: Agent, attempt: Callable[[], object]) -> None:
    """Repeat while that can lead to more: until a limit in the line is passed, or it is refused."""
    line = driver.family.line(agent)
    times = 1 + max((each.fuel or 0 for each in line), default=0)
    if bill := agent.calls.most * agent.call_cost.most:
        times = max(times, *(1 + (each.spend or 0) // bill for each in line))
    if size := sum(item.tokens for item in driver.family.tree.items if item.name in agent.reads):
        times = max(times, *(1 + max(x.window or 0, x.pool or 0) // size for x in line))
    for _ in range(min(times, MOST_REPEATS)):
        if not attempt() or len(driver.events) > 10 * MOST_REPEATS:
            break


def _fail_again(agent: Agent, driver: Driver) -> None:
    def attempt() -> bool:
        driver.call(agent, most=True)
        return driver.do("fail", agent) and driver.do("retry", agent)

    _again(driver, agent, attempt)


def _fail_for_good(agent: Agent, driver: Driver) -> None:
    driver.do("fail", agent)
    for each in reversed(driver.family.line(agent)):
        driver.do("drop", each)


def _cancel(agent: Agent, driver: Driver) -> None:
    driver.draw(agent, most=True)
    driver.do("begin", agent, agent.call_cost.most)
    driver.do("abort", agent)
    driver.do("cancel", agent)


def _orphan(agent: Agent, driver: Driver) -> None:
    children = driver.family.children[agent.name]
    driver.spawn(children)
    driver.do("cancel", agent)
    for child in children:
        driver.do("cancel", child)


def _may_over_return(agent: Agent) -> bool:
    return "over-returns" in traits_of([agent], ())


def _over_return_last(agent: Agent, driver: Driver) -> None:
    """Let the others take the room first, so that a claim for more is refused."""
    for each in driver.family.line(agent)[:-1]:
        driver.draw(each, most=True)
    for sibling in driver.family.children[agent.parent]:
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
    def attempt() -> bool:
        driver.draw(agent, most=False)
        return all([driver.do("evict", agent, item=item) for item in agent.reads])  # noqa: C419

    _again(driver, agent, attempt)


def _grade(agent: Agent, driver: Driver) -> None:
    driver.do("grade", agent, subject=agent.name)
    for role in agent.grades:
        subject = driver.family.copies[role][0]
        driver.spawn(driver.family.line(subject))
        driver.finish(subject)
        driver.do("grade", agent, subject=subject.name)

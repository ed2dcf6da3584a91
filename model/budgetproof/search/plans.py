"""Plans that tend to break a guarantee. Each drives a fresh run, and then lets it end."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from budgetproof.search import thresholds
from budgetproof.search.crowding import as_started, crowd
from budgetproof.search.driver import Driver, Plan
from budgetproof.search.family import Family
from budgetproof.search.loops import runs, worst
from budgetproof.search.loops.acting import act_out
from budgetproof.search.loops.shape import Loop
from budgetproof.search.mishaps import may_over_return, mishaps, restart
from budgetproof.search.profile import Profile
from budgetproof.semantics.figures import LoopBounds
from budgetproof.vocabulary import NONE, Agent, Phase, Unstated

BUILT_UP = ("no-overflow", "spend-bounded", "compaction-helps")
"""The guarantees that a loop breaks only after many turns."""


def plans(profile: Profile, family: Family, guarantee: str) -> Iterator[Plan]:
    """The plans for one guarantee, the likeliest first."""
    pressure = _pressure(profile, family, guarantee)
    accidents = mishaps(profile, family)
    if guarantee == "spend-bounded":
        yield from (*_calls(profile), *accidents, *_with_restarts(profile, family))
    elif guarantee == "compaction-helps":
        yield from _loops(profile, family, worst.fastest, lambda agent, _: agent.compact_at)
    elif guarantee in ("no-overflow", "synthesis-fits"):
        if guarantee == "no-overflow":
            yield from overflowing_loops(profile, family)
        yield from (*pressure, _in_turn)
    elif guarantee in ("floors-honoured", "no-false-pass", "no-needless-refusal"):
        yield from (*pressure, _together, _inputs_last, _in_turn, *accidents, *_calls(profile))
    else:
        yield from accidents
        if guarantee == "ledger-exact":
            callers = [x for x in family.first.values() if x.parent and x.calls.most]
            yield from (partial(_one_call, agent) for agent in callers[:1])
        yield from (_together, _in_turn, *_calls(profile), *pressure)


def overflowing_loops(profile: Profile, family: Family) -> Iterator[Plan]:
    """The fullest run of each loop whose bound is above its window."""
    yield from (*_loops(profile, family, worst.fullest, _excess), *_forks(profile, family))


def fullest(profile: Profile, family: Family, role: str) -> Iterator[Plan]:
    """Bring one copy of a kind to the most that it holds in its own window."""
    yield from _loops(profile, family, worst.fullest, lambda agent, _: agent.role == role)
    yield from _forks(profile, family, role)
    for late in (False, True):
        yield partial(_peak, profile, family.first[role], joins=True, crowded=False, late=late)


def fullest_pool(profile: Profile, family: Family, role: str) -> Iterator[Plan]:
    """Bring the subtree of one copy of a kind to the most that it holds."""
    ceilings, agent = profile.ceilings, family.first[role]
    joins = (ceilings[role].joined > ceilings[role].before_join) is True
    if profile.loops:
        yield partial(crowd, profile, agent)
    for late in (False, True):
        yield partial(_peak, profile, agent, joins=joins, crowded=False, late=late)


def all_full(driver: Driver, agent: Agent | None = None) -> None:
    """One agent after another takes all that it can. With no rules, each reaches its peak."""
    agent = agent or driver.family.root
    if driver.start(agent) or driver.phase(agent) == Phase.RUNNING:
        for child in driver.waves(agent, most=True):
            all_full(driver, child)
        driver.draw(agent, most=True)
        driver.finish(agent)


def dearest(profile: Profile, family: Family, role: str | None = None) -> Iterator[Plan]:
    """Have the whole tree, or the subtree of one copy of a kind, billed as much as it can be."""
    root = role or family.root.name
    yield partial(_call_in_turn, profile, root)
    yield from _with_restarts(profile, family)
    if profile.design.rules != NONE:  # Only where something is refused can the order matter.
        yield from (partial(_all_call, root), partial(_last_moment, root))


def _with_restarts(profile: Profile, family: Family) -> Iterator[Plan]:
    """Everyone makes all its calls, as often as it can be restarted."""
    if any(agent.may_fail or may_over_return(agent) for agent in profile.agents):
        yield partial(_call_in_turn, profile, family.root.name, restarts=True)


def _loops(
    profile: Profile,
    family: Family,
    planned: Callable[[Loop], runs.Run],
    promise: Callable[[Agent, LoopBounds], int | None],
) -> Iterator[Plan]:
    """One of the worst runs of each looping kind that has any promise, those with most first."""

    def plan(role: str, driver: Driver) -> None:
        agent, loop = _start_with_the_most(profile, driver, role)
        if loop:
            act_out(driver, agent, loop, planned(loop), driver.up_to_its_return)

    found = {x: promise(family.first[x], each.bounds) or 0 for x, each in profile.loops.items()}
    yield from (partial(plan, x) for x in sorted(found, key=lambda x: -found[x]) if found[x] > 0)


def _start_with_the_most(profile: Profile, driver: Driver, role: str) -> tuple[Agent, Loop | None]:
    """Spawn a copy of a kind. If it inherits, that is when its parent's history is longest."""
    agent = driver.family.first[role]
    if agent.inherits and agent.parent:
        above = driver.family.named[agent.parent].role or ""
        parent, loop = _start_with_the_most(profile, driver, above)
        if loop:
            run, work = worst.longest(loop, role), driver.up_to_its_return
            agent = act_out(driver, parent, loop, run, work, until=role) or agent
        driver.start(agent)
    else:
        driver.start_line(agent)
    return agent, as_started(profile, driver, agent) if agent.loops else None


def _forks(profile: Profile, family: Family, role: str | None = None) -> Iterator[Plan]:
    """Fill each kind that inherits and does not loop."""

    def plan(role: str, driver: Driver) -> None:
        all_full(driver, _start_with_the_most(profile, driver, role)[0])

    forks = (x.name for x in profile.agents if x.inherits and not x.loops)
    return (partial(plan, each) for each in forks if role in (None, each))


def _excess(agent: Agent, bounds: LoopBounds) -> int:
    return 0 if agent.window is None else bounds.need - agent.window


def _pressure(profile: Profile, family: Family, guarantee: str) -> Iterator[Plan]:
    """Fill the limits that the ceilings pass by the most."""
    ceilings: Mapping[str | None, Any] = profile.ceilings  # type: ignore[assignment]
    aims = []
    for role, most in ceilings.items():
        agent, (has_room, room) = family.first[role], most.room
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
        if aimed.count(sort) < thresholds.AIMS:
            aimed.append(sort)
            for late in (False, True):
                yield partial(_peak, profile, agent, joins=joins, crowded=crowded, late=late)
            if sort == "pool" and profile.loops:
                yield partial(crowd, profile, agent)


def _peak(
    profile: Profile,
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
    ceilings: Any = profile.ceilings
    line = driver.family.line(target)
    top, on_line = line[0] if crowded else target, {agent.name for agent in line}

    def joining(agent: Agent) -> bool:
        most = ceilings[agent.role]
        return (
            joins
            if agent is target
            else agent.name not in on_line and most.joined > most.before_join
        )

    def ends(agent: Agent) -> bool:
        most = ceilings[agent.role]
        if agent is not top and joining(driver.family.named[agent.parent or ""]):
            return True
        return agent.name not in on_line and most.result >= max(most.before_join, most.joined)

    def those(*, ending: bool) -> Iterator[Agent]:
        """Those that end, or those that stay with the target last."""
        for agent in driver.subtree(top, into=lambda agent: not ends(agent)):
            if ends(agent) == ending and agent is not target:
                yield agent
        yield from () if ending else [target]

    driver.start_line(target)
    driver.spawn(those(ending=False))
    driver.spawn(those(ending=True))
    for agent in those(ending=True):
        driver.finish(agent, optional=False, deliver=not late)
    for agent in those(ending=False):
        driver.start(agent)
        driver.draw(agent, most=True)
    for agent in those(ending=True) if late else ():
        driver.finish(agent, optional=False)
    for agent in filter(joining, those(ending=False)):
        driver.do("join", agent)


def _in_turn(driver: Driver) -> None:
    driver.finish(driver.family.root)


def _one_call(agent: Agent, driver: Driver) -> None:
    """A child ends with a bill, which the books may then forget."""
    driver.start_line(agent)
    driver.turn(agent, most=True)
    driver.finish(agent, optional=False)


def _together(driver: Driver) -> None:
    driver.spawn_subtree(driver.family.root)
    for agent in driver.subtree(driver.family.root):
        driver.draw(agent, most=True)


def _inputs_last(driver: Driver) -> None:
    for agent in driver.family.first.values():
        if agent.after:
            driver.spawn(driver.family.line(agent))
            driver.finish(agent)


def _calls(profile: Profile) -> Iterator[Plan]:
    """Spend in each subtree whose bills pass its limit by the most."""
    ceilings: Mapping[str, Any] = profile.ceilings
    limited = [agent for agent in profile.agents if agent.spend is not None]
    limited.sort(key=lambda agent: agent.spend - ceilings[agent.name].bill)
    for agent in limited[: thresholds.AIMS] or profile.agents[: "calls" in profile.traits]:
        racing = (partial(_all_call, agent.name), partial(_last_moment, agent.name))
        in_turn = partial(_call_in_turn, profile, agent.name)
        # Calls at the same time only matter if there is a check for them to slip past.
        unchecked = profile.design.rules.call_check == "off"
        yield from (in_turn, *racing) if unchecked else (*racing, in_turn)


def _start_all(driver: Driver, role: str) -> Agent:
    top = driver.family.first[role]
    driver.spawn(driver.family.line(top))
    driver.spawn_subtree(top)
    return top


def _call_at_once(driver: Driver, top: Agent) -> None:
    for act in (driver.begin, driver.end):
        for agent in driver.subtree(top):
            act(agent, most=True)


def _all_call(role: str, driver: Driver) -> None:
    """Everyone makes a call at once, and then each makes the rest."""
    top = _start_all(driver, role)
    _call_at_once(driver, top)
    for agent in driver.subtree(top):
        driver.call(agent, most=True)


def _last_moment(role: str, driver: Driver) -> None:
    """Spend up to just below the limit, and then have everyone call at once."""
    top = _start_all(driver, role)

    def left() -> int:
        return int((top.spend or 0) - 1 - driver.state(top)["billed_subtree"])

    dearest = max(agent.call_cost.most for agent in driver.family.first.values())
    driver.leaps_while = lambda: left() >= dearest
    for agent in driver.subtree(top):
        least, most = agent.call_cost
        for _ in driver.times(agent.calls.most - 1):
            if left() < max(least, 1) or not driver.do("begin", agent, most):
                break
            # Leave nothing, or enough for one more call.
            cost = left() if left() <= most else max(least, min(most, left() - least))
            driver.do("settle", agent, cost)
    driver.leaps_while = None
    _call_at_once(driver, top)


def _call_in_turn(profile: Profile, role: str, driver: Driver, *, restarts: bool = False) -> None:
    """Each agent calls and ends before the next starts."""

    def run(agent: Agent) -> None:
        if agent.loops:
            loop = as_started(profile, driver, agent)
            act_out(driver, agent, loop, worst.dearest(loop), run)
        for child in driver.waves(agent, most=True, wanted=at_first) if not agent.loops else ():
            run_child(child)
        driver.call(agent, most=True)
        ahead = {x.role: x for x in driver.family.kinds(agent) if not at_first(x)}
        tries = _restarts(driver, agent) if restarts else 0
        # Each round starts other copies, so none can be leapt over.
        for _ in range(min(tries, thresholds.RERUNS)) if ahead else driver.times(tries):
            if not restart(driver, agent) and not (ahead and restarted(agent)):
                break
            for role, first in ahead.items():
                for child in driver.each(first, first.per_restart):
                    run_child(child)
                ahead[role] = driver.family.later(first, first.per_restart or 0) or first
            driver.call(agent, most=True)
        driver.finish(agent, optional=not agent.loops, deliver=False)

    def at_first(child: Agent) -> bool:
        return child.per_restart is None

    def run_child(child: Agent) -> None:
        if driver.start(child):
            run(child)
            if restarts:
                _fail_its_parent(driver, child)
            driver.deliver(child)

    def restarted(agent: Agent) -> bool:
        return bool(driver.state(agent)["starts"] > 1)

    driver.spawn(driver.family.line(driver.family.first[role]))
    run(driver.family.first[role])


def _fail_its_parent(driver: Driver, child: Agent) -> None:
    """Restart a parent that only a child's failure can restart, if it has a retry left."""
    parent = driver.family.named[child.parent or ""]
    only_way = child.may_fail and not (parent.may_fail or driver.rules.isolate_failure)
    if only_way and driver.state(parent)["starts"] <= _restarts(driver, parent):
        driver.do("fail", child)
        driver.do("drop", child)
        driver.do("retry", parent)


def _restarts(driver: Driver, agent: Agent) -> int:
    """How often an agent can restart: as the breaker allows, or else as the fuel does."""
    breaker, stated = driver.rules.breaker, not isinstance(agent.retries, Unstated)
    if breaker == "signature" or (breaker == "fuel" and stated):
        return agent.retries
    return max(each.fuel or 0 for each in driver.family.line(agent))

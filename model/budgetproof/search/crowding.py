"""A plan that brings a subtree with loops to the most that it holds, all at the same moment."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from budgetproof.search.driver import Driver
from budgetproof.search.loops import worst
from budgetproof.search.loops.acting import act_out
from budgetproof.search.loops.shape import Loop
from budgetproof.search.profile import Profile
from budgetproof.vocabulary import Agent, Phase


def crowd(profile: Profile, agent: Agent, driver: Driver) -> None:
    """Each agent below stops at its own peak, unless its result is larger."""
    driver.start_line(agent)
    _fill(profile, driver, agent)


def as_started(profile: Profile, driver: Driver, agent: Agent) -> Loop:
    """Its loop, with what it has really inherited."""
    loop, most = profile.loops[agent.role or ""].stated, profile.ceilings[agent.role or ""]
    if not agent.inherits:
        return loop
    first = loop.first.most - most.figures.loop_inherited + driver.state(agent)["inherited"]
    return loop._replace(first=loop.first._replace(most=first))


def _fill(profile: Profile, driver: Driver, agent: Agent) -> None:
    if agent.loops:
        _fill_a_loop(profile, driver, agent)
        return
    most: Any = profile.ceilings[agent.role or ""]
    joins = most.joined > most.before_join
    _fill_each(profile, driver, driver.children(agent), all_end=joins)
    driver.draw(agent, most=True)
    if joins:
        driver.do("join", agent)


def _fill_each(
    profile: Profile, driver: Driver, children: Iterable[Agent], *, all_end: bool = False
) -> None:
    for child in children:
        if driver.phase(child) == Phase.WAITING and driver.start(child):
            most: Any = profile.ceilings[child.role or ""]
            if all_end or most.result >= max(most.before_join, most.joined):
                driver.finish(child, optional=False)
            else:
                _fill(profile, driver, child)


def _fill_a_loop(profile: Profile, driver: Driver, agent: Agent) -> None:
    """It holds the most in a call, or else between two, with one wave of children."""
    loop, known = as_started(profile, driver, agent), profile.loops[agent.role or ""]
    ceilings: Any = profile.ceilings
    peaks = {kind.role: ceilings[kind.role].subtree_peak for kind in loop.children}
    work, in_a_call = driver.up_to_its_return, known.pooled_in_a_call
    if known.pooled_between_calls(peaks) > in_a_call(peaks):
        earlier = (x._replace(copies=x.copies - x.at_once) for x in loop.children)
        loop = loop._replace(children=tuple(kind for kind in earlier if kind.copies))
        act_out(driver, agent, loop, worst.by_history(loop)[:-1], work)
        driver.tools(agent, agent.tool_results.most)
        _fill_each(profile, driver, driver.children(agent))
        return
    staying: Iterable[Agent] = ()
    if in_a_call(peaks) > known.bounds.need:
        waves = tuple(kind for kind in loop.children if kind.per_turn is not None)
        loop = loop._replace(children=waves, turns=loop.turns - 1)
        staying = (child for child in driver.children(agent) if child.per_turn is None)
    fill = partial(_fill_each, profile, driver, staying)
    act_out(driver, agent, loop, worst.fullest(loop), work, last_gap=fill)

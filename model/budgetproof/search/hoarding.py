"""Runs that tend to get stuck: some agents take all that they can, and then all try to finish.

None is trusted: the kernel has to prove that nothing finishes from where it stops.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from budgetproof.search.driver import Driver
from budgetproof.search.family import Family
from budgetproof.search.plans import overflowing_loops
from budgetproof.search.profile import Profile
from budgetproof.search.walk import (
    Habits,
    Sample,
    TooFewCopiesError,
    TooLongError,
    Walk,
    first_copies,
)

Plan = Callable[[Walk], None]

_SMALL = 40
"""A design of up to so many agents is acted out whole. Of a larger one, a few copies come first."""
_FEW_COPIES = 6
_MOST_TOO_LONG = 2
_VICTIMS = 4
_TRIMMING_STEPS = 2_000


def dead_ends(profile: Profile, most_agents: int) -> Iterator[Walk]:
    """Runs that stop with the root unfinished and nothing needed accepted. The short come first."""
    plans, too_long = list(_plans(profile)), 0
    copies = _SMALL if profile.design.size <= _SMALL else _FEW_COPIES
    while plans and len(listed := first_copies(profile, copies)) <= most_agents:
        sample, waiting = Sample(profile, listed), []
        for plan in plans:
            walk = Walk(sample)
            try:
                plan(walk)
                if not walk.finish():
                    yield walk
            except TooFewCopiesError:
                waiting.append(plan)
            except TooLongError:
                if (too_long := too_long + 1) == _MOST_TOO_LONG:
                    return
        plans, copies = waiting, 16 * copies


def _plans(profile: Profile) -> Iterator[Plan]:
    def run(walk: Walk, **habits: Any) -> None:
        walk.run(walk.sample.root, Habits(most=True, **habits))

    yield partial(_hold_and_wait, most=False)
    yield run
    yield partial(_halfway, optional=False)
    yield partial(_hold_and_wait, most=True)
    yield partial(run, eager=True, own_first=True)
    yield partial(run, own_first=True)
    yield partial(_halfway, optional=True)
    family = Family.of(profile.design)
    for plan in overflowing_loops(profile, family):
        yield partial(_until_refused, plan, family)
    for kind in [kind for kind in profile.agents[1:] if not kind.optional][:_VICTIMS]:
        yield partial(run, own_first=True, idle=kind.role)


def _until_refused(plan: Callable[[Driver], None], family: Family, walk: Walk) -> None:
    """A plan that would overflow, for as long as the rules let it go on."""
    driver = Driver(family, walk.sample.rules, trial=True)
    plan(driver)
    for event in driver.events:
        if event.agent not in walk.sample.scene.named:
            raise TooFewCopiesError
        if not walk.play(event):
            return


def _hold_and_wait(walk: Walk, *, most: bool) -> None:
    """Every parent starts. If `most`, it lets all but its last child return, and fills up."""
    sample = walk.sample
    walk.crowd([sample.root], optional=most)
    for parent in [agent for agent in sample.tree.agents if most and walk.of(agent).live]:
        children = [child for copies in sample.children(parent) for child in copies]
        last = [child for child in children if child.role in sample.needed][-1]
        for child in children:
            if child.role not in sample.parents and (
                child is not last or last.name in sample.spare
            ):
                walk.run(child, Habits(most=True))
        walk.act(parent, most=True)


def _halfway(walk: Walk, *, optional: bool) -> None:
    """Everyone starts, and takes all but the last of what it needs."""
    sample = walk.sample
    agents = [agent for agent in sample.tree.agents if optional or agent.role in sample.needed]
    started = []
    for agent in agents:
        if walk.do("spawn", agent):
            started.append(agent)
            if agent.loops:
                walk.act(agent, most=True)
    for agent in started:
        walk.read(agent, agent.reads if agent.work.least else agent.reads[:-1], handles=optional)
    for agent in started:
        walk.work(agent, agent.work.most if agent.role in sample.parents else agent.work.least - 1)


def trimmed(walk: Walk) -> Walk:
    """A run that stops as this one does, without the agents and draws that play no part in it."""
    parts = dict.fromkeys(
        (event.agent, kind)
        for event in reversed(walk.events)
        for kind in (None, event.kind)
        if kind in (None, "work", "take-handle", "evict")
    )
    steps = 0
    for agent, kind in parts:
        left = [x for x in walk.events if x.agent != agent or kind not in (None, x.kind)]
        if 0 < len(left) < len(walk.events) and steps + len(left) < _TRIMMING_STEPS:
            with suppress(TooFewCopiesError, TooLongError):
                steps += len(left)
                other = Walk(walk.sample, left)
                if other.finish():
                    continue
                gone = all(event.agent != agent for event in other.events)
                if len(other.events) < len(walk.events) + gone:
                    walk = other
    return walk

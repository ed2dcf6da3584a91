"""The ways to decide `never-stuck`: that no accepted event spoils a design's chance to finish."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from budgetproof.check.case import Case
from budgetproof.check.safety import tried
from budgetproof.check.waiting import blocked
from budgetproof.kernel.deadlock import no_deadlock
from budgetproof.kernel.evidence import ChosenCopies, Invariant, Question
from budgetproof.kernel.progress import has_its_needed_steps, needed_steps_are_accepted
from budgetproof.reports.phrases import one_line
from budgetproof.reports.stories.waiting import story
from budgetproof.results import Result, Wait
from budgetproof.search import houdini, thresholds
from budgetproof.search.driver import Driver
from budgetproof.search.hoarding import dead_ends, finishes
from budgetproof.search.shrink import on_first_copies, shrink
from budgetproof.semantics.finishing import never_stuck
from budgetproof.solver import GaveUpError
from budgetproof.vocabulary import Agent, Event

STATEMENT = "From every state reached with nothing refused or failed, the run can still finish."
_NEVER_STUCK = Question(never_stuck)


def obstacle(case: Case, name: str) -> Callable[[Case], bool] | None:
    """A plan that gets stuck. Where the plans are too slow to tell, only a proof can."""
    if _by_theorem(case, offer=False):
        return None
    if _loop_meets_a_limit(case):
        return lambda other: not _loop_meets_a_limit(other)
    if not _is_small(case) or has_long_loops(case):
        return None if _is_proved(case) else _is_proved
    # A plan of a loop goes through all its turns, which takes longer than a proof.
    if (case.profile.loops and _by_copies(case)) or (sort := _stuck_by(case)) is None:
        return None
    return lambda other: _by_theorem(other, offer=False) or _stuck_by(other, sort) is None


def _loop_meets_a_limit(case: Case) -> bool:
    """Whether a loop's call can be refused for its window or a `spend`, with nothing to end it."""
    rules, profile = case.design.rules, case.about(case.judge.of_clean_runs).profile

    def meets_one(most: Any) -> bool:
        it = most.figures
        overflows = it.loops and it.has_window and it.loop_need > it.window
        outspends = most.loop_calls and it.has_spend and most.bill > it.spend
        checks_room, checks_spend = rules.conservation == "operation", rules.call_check != "off"
        return bool((overflows and checks_room) or (outspends and checks_spend))

    return not rules.end_on_refusal and any(map(meets_one, profile.ceilings.values()))


def seems_broken(case: Case, name: str) -> bool:
    return _stuck_by(case) is not None


def _stuck_by(case: Case, only: int | None = None) -> int | None:
    profile = case.about(case.judge.at_full_price).profile
    return next((sort for sort, _ in dead_ends(profile, _quick_tries(case), only)), None)


def _is_proved(case: Case) -> bool:
    return _by_theorem(case) or _by_copies(case) or _by_copies(case, wide=True)


def quickly(case: Case, result: Result) -> Result:
    """The proofs and the plans, the cheapest first."""
    tries = partial(_by_plans, case, _quick_tries(case))
    narrow, wide = (partial(_by_copies, case, wide=each) for each in (False, True))
    ways: list[Callable[[], Driver | bool | None]] = [narrow, tries, wide]
    if has_long_loops(case):
        ways = [narrow, wide, tries]
    elif case.design.size <= thresholds.ALL_COPIES_NAMED:
        ways = [tries, narrow, wide]
    if not _is_small(case):
        ways.append(partial(_by_plans, case, thresholds.STUCK_TRIES))
    found = _by_theorem(case) or next(filter(None, (way() for way in ways)), None)
    return _told(case, result, found) if isinstance(found, Driver) else result


def thoroughly(case: Case, result: Result, steps: thresholds.Steps) -> Result:
    """The general engines look for a deadlock, or for an invariant that excludes one."""
    clean, priced = case.about(case.judge.of_clean_runs), case.about(case.judge.at_full_price)
    if clean.design.size <= thresholds.ALL_COPIES_NAMED and not clean.endless:
        steps = [step for step in steps if step in thresholds.FOR_DEADLOCKS]
        proposals = clean.proposals(clean.engines(no_deadlock), steps)
        for proposal in islice(proposals, thresholds.DEADLOCKS_TRIED):
            if isinstance(proposal, Invariant):
                if clean.offer(_NEVER_STUCK, proposal):
                    return result
            # Another step than a finishing one, such as an eviction, may get it going again.
            elif (driver := stuck_after(case, proposal)) and _is_doomed(priced, driver):
                return _told(case, result, driver)
    reason = "delegation has no end" if clean.endless else "a deadlock could not be ruled out"
    return replace(result, verdict="bounded", scope=tried(clean), reason=reason)


def stuck_after(case: Case, events: Sequence[Event]) -> Driver | None:
    """A clean run of some events and then of all that is needed, unless that finishes."""
    driver = case.about(case.judge.at_full_price).driver(clean=True).follow(events)
    return None if finishes(driver) else driver


def _is_small(case: Case) -> bool:
    return case.design.resuming.size <= thresholds.QUICKLY_ACTED_AGENTS


def has_long_loops(case: Case) -> bool:
    """Whether the plans, which go through every turn, take longer than any proof."""
    turns = sum(x.agent.calls.most for x in case.design.kinds if x.agent.loops)
    return turns > thresholds.QUICKLY_ACTED_TURNS


def _quick_tries(case: Case) -> int:
    return thresholds.STUCK_TRIES if _is_small(case) else thresholds.QUICK_STUCK_TRIES


def _by_theorem(case: Case, *, offer: bool = True) -> bool:
    case = case.about(case.judge.of_clean_runs)
    steps = case.guess.proof(case.theorems, needed_steps_are_accepted)
    if not steps or not has_its_needed_steps(case.guess.kinds):
        return False
    theorem = steps[-1][1]
    # Where no rule checks a loop's calls, the theorem needs no bounds on them.
    return (
        not offer
        or case.offer(_NEVER_STUCK, theorem)
        or case.offer_theorems([(_NEVER_STUCK, theorem)])
    )


def _by_copies(case: Case, *, wide: bool = False) -> bool:
    """A proof on a few copies of each kind. If `wide`, on as many as can be live at once."""
    case = case.about(case.judge.of_clean_runs)
    widths = {x.name: _width(case, x) for x in case.profile.agents if wide}
    counts = {kind.agent.name: kind.count for kind in case.design.kinds}
    is_new = not wide or any(min(width, counts[name]) > 1 for name, width in widths.items())
    if case.endless or not case.has_few_items or not is_new:
        return False
    case.offer_loops()
    return case.offer(_NEVER_STUCK, ChosenCopies(widths))


def _width(case: Case, kind: Agent) -> int:
    """One more than a wave or a pool can hold, which shows what that many leave of it."""
    if case.design.size <= thresholds.ALL_COPIES_NAMED:
        return thresholds.ALL_COPIES_NAMED
    agents = case.profile.agents
    pools = [agent.pool for agent in agents if agent.pool is not None]
    least = max(kind.floor, kind.overhead) + kind.synthesis
    waits = any(agent.parent == kind.name for agent in agents)
    held = max(pools) // least if pools and least and waits else 0
    return 1 + (held if kind.per_turn is None else kind.per_turn)


def _by_plans(case: Case, tries: int) -> Driver | None:
    """A plan's run to a state from which it is proved that nothing finishes."""
    priced = case.about(case.judge.at_full_price)
    for _, found in dead_ends(priced.profile, tries) if case.has_few_items else ():
        for driver in dict.fromkeys([found if case.brief else _shrunk(case, found), found]):
            if _is_doomed(priced, driver):
                return driver
    return None


def _shrunk(case: Case, found: Driver) -> Driver:
    """Without the agents and draws that play no part. Each try has to finish the run again."""

    def still_stuck(events: Sequence[Event]) -> Sequence[Event] | None:
        driver = stuck_after(case, events)
        return driver.events if driver else None

    if found.length > thresholds.LONG_RUN:
        return found
    events, _ = shrink(found.events, still_stuck, thresholds.SHRINKING_STUCK_EVENTS)
    events = on_first_copies(events, found.family.agents, still_stuck)
    return found if len(events) == found.length else stuck_after(case, events) or found


def _is_doomed(case: Case, driver: Driver) -> bool:
    case.offer_loops()
    with suppress(GaveUpError):
        end = houdini.dead_end(case.solver, case.name, case.judge, case.run(driver.events))
        return end is not None and case.offer(_NEVER_STUCK, end)
    return False


def _told(case: Case, result: Result, driver: Driver) -> Result:
    if case.brief:
        return replace(result, reason="")
    stuck = blocked(driver)
    waits = tuple(
        Wait(agent=line[-1].name, owner=limit.owner.name, limit=limit.figure)
        for line, _, limit in stuck
        if limit
    )
    return replace(result, reason="\n".join(map(one_line, story(stuck))), waits=waits)

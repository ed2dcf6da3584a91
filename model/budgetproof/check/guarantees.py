"""The verdict on one guarantee of a design, and its worst case."""

from collections.abc import Sequence
from dataclasses import replace

from budgetproof.check.case import Case
from budgetproof.kernel.replay import replayed
from budgetproof.results import Result, Worst
from budgetproof.search.driver import Driver
from budgetproof.search.general import MOST_AGENTS, MOST_ITEMS
from budgetproof.search.shrink import shrink
from budgetproof.semantics.guarantees import GUARANTEES, WITHIN_MARGIN, gains_from_premises
from budgetproof.vocabulary import GUARANTEES as STATEMENTS
from budgetproof.vocabulary import Event
from budgetproof.vocabulary.blocks import Blocks

_BUILT_UP = ("no-overflow", "spend-bounded", "compaction-helps")
_SHORT = 40


def decide(case: Case, name: str) -> Result:
    return quickly(case, name) or thoroughly(case, name)


def quickly(case: Case, name: str) -> Result | None:
    """A proof by ceilings, or a plan's counterexample. Neither costs more for more copies."""
    goal = GUARANTEES[name]
    # A proof that tries the premises takes long to fail.
    plans_first = case.is_small and gains_from_premises(goal)
    found = _by_plans(case, name) if plans_first else None
    if not found and case.proves_by_ceilings(goal):
        return _proved(name)
    return found if plans_first else _by_plans(case, name)


def _by_plans(case: Case, name: str) -> Result | None:
    """A run that needs no rerun is told on the smaller tree."""
    for each in dict.fromkeys([case.of(case.design.resuming), case]):
        if events := rehearse(each, name):
            return _violated(each, name, events)
    return None


def thoroughly(case: Case, name: str) -> Result:
    """A proof about this very tree, or a search of it."""
    found = case.answer(GUARANTEES[name])
    if found.proved:
        return _proved(name)
    if found.events:
        return _violated(case, name, found.events)
    smaller = case.of(case.design.resuming)
    if smaller is not case and (events := smaller.answer(GUARANTEES[name]).events):
        return _violated(smaller, name, events)
    return replace(_proved(name), verdict="bounded", scope=_bounds(case), reason=_why_not(case))


def _proved(name: str) -> Result:
    return Result(id=name, statement=STATEMENTS[name], verdict="proved", scope="design")


def _violated(case: Case, name: str, events: Sequence[Event]) -> Result:
    irreducible = False
    # A loop needs its turns to fill up. To cut them one by one is slow, and makes them uneven.
    if not (case.profile.loops and name in _BUILT_UP and events[_SHORT:]):
        events, irreducible = shrink(events, lambda part: up_to_breach(case, name, part))
    return replace(
        _proved(name),
        verdict="violated",
        guarantee=name,
        counterexample=replayed(case.solver, case.name, case.schedule(events), GUARANTEES[name]),
        minimal="irreducible" if irreducible else None,
    )


def rehearse(case: Case, name: str, *, trial: bool = False) -> Sequence[Event] | None:
    """The first plan's schedule that breaks a guarantee on the reference."""
    for driver in case.rehearsals(name, trial=trial):
        if name in driver.first:
            return driver.events[: driver.first[name].length]
    return None


def up_to_breach(case: Case, name: str, events: Sequence[Event]) -> Sequence[Event] | None:
    driver = case.driver().follow(events, until=name)
    return driver.events[: driver.first[name].length] if name in driver.first else None


def worst_case(case: Case, name: str, known: Sequence[Event]) -> Worst:
    """The largest excess that is found. It is exact if none larger is proved to be possible."""
    goal = GUARANTEES[name]
    best = first = played(case, known)

    def excess(driver: Driver) -> int:
        return driver.worst[name].excess if name in driver.worst else 0

    exact = case.proves_by_ceilings(goal, excess(best))
    for driver in () if exact else case.rehearsals(name, trial=True):
        if excess(driver) > excess(best):
            best = driver
            if exact := case.proves_by_ceilings(goal, excess(best)):
                break
    if not exact:
        found = case.highest(WITHIN_MARGIN[goal], excess(best))
        best, exact = played(case, found.events) if found.events else best, found.proved
    length, breach = best.worst[name]
    events = best.events[:length]
    # A driver has played listed events on the reference itself, but only proposes blocks.
    if (best is not first or length != len(known)) and (
        isinstance(events, Blocks) or length <= _SHORT
    ):
        schedule = case.schedule(events)
        replayed(case.solver, f"{case.name}.worst", schedule, goal.within(excess(best) - 1))
    assert breach.tokens is not None and breach.limit is not None
    dollars = name == "spend-bounded" and case.family.root.dollars
    return Worst(
        agent=breach.agent, tokens=breach.tokens, limit=breach.limit, exact=exact, dollars=dollars
    )


def played(case: Case, events: Sequence[Event]) -> Driver:
    return case.driver(trial=True).follow(events)


def _bounds(case: Case) -> str:
    return f"the schedules tried on {case.design.size:,} agents"


def _why_not(case: Case) -> str:
    if case.design.endless_reruns:
        return (
            "restarts have no end, and each starts the children again; state `retries` or `resumes`"
        )
    if case.endless:
        return "delegation has no end; give it a depth, or enforce the rules that need no figures"
    if not case.can_be_listed:
        most = f"{MOST_AGENTS} agents and {MOST_ITEMS} items"
        return f"the ceilings prove nothing, and a closer proof takes at most {most}"
    return "no invariant was found that proves it"

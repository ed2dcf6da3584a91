"""The ways to decide one of SPEC.md's guarantees: a theorem, a plan, or the general engines."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile

from budgetproof.check.case import Case
from budgetproof.kernel.evidence import Question
from budgetproof.results import Result
from budgetproof.search import thresholds
from budgetproof.search.driver import Driver, Plan
from budgetproof.search.plans import BUILT_UP, plans
from budgetproof.search.recorder import PlanEndedError
from budgetproof.search.shrink import on_first_copies, shrink
from budgetproof.semantics.guarantees import GUARANTEES
from budgetproof.vocabulary import Event


def obstacle(case: Case, name: str) -> Callable[[Case], bool] | None:
    def has_a_theorem(case: Case) -> bool:
        return case.guess.proof(case.theorems, GUARANTEES[name]) is not None

    return None if has_a_theorem(case) else has_a_theorem


def seems_broken(case: Case, name: str) -> bool:
    return rehearse(case, name, trial=True) is not None


def quickly(case: Case, result: Result) -> Result:
    """Neither a theorem nor a plan costs more for more copies."""
    if not case.by_theorem(GUARANTEES[result.id]):
        for each in case.trees:
            if events := rehearse(each, result.id):
                return _with_run(each, result, events)
    return result


def thoroughly(case: Case, result: Result, steps: thresholds.Steps) -> Result:
    goal = GUARANTEES[result.id]
    for each in reversed(case.trees):
        if case.judge.finding(goal) is None and (events := each.search(goal, steps)):
            return _with_run(each, result, events)
    if case.judge.finding(goal) or (not case.brief and case.by_lemmas(goal)):
        return result
    return replace(result, verdict="bounded", scope=tried(case), reason=_why_not(case))


def tried(case: Case) -> str:
    return f"the schedules tried on {case.design.size:,} agents"


def rehearsal(case: Case, name: str, plan: Plan, *, past_the_breach: bool = False) -> Plan:
    """A plan that might break a guarantee. If it has not yet, it lets its run end."""

    def to_the_end(driver: Driver) -> None:
        driver.ends_at = None if past_the_breach else name
        with suppress(PlanEndedError):
            plan(driver)
            if name not in driver.first:
                driver.finish(case.family.root, optional=False)

    return to_the_end


def rehearse(case: Case, name: str, *, trial: bool = False) -> Sequence[Event] | None:
    """The first plan's schedule that breaks a guarantee. A brief case soon gives up."""
    left = thresholds.BRIEF_TRIES if case.brief else float("inf")

    def within_what_is_left(plan: Plan, driver: Driver) -> None:
        nonlocal left
        driver.tries_left = left
        rehearsal(case, name, plan)(driver)
        left = driver.tries_left

    wanted = takewhile(lambda _: left > 0, plans(case.profile, case.family, name))
    tries = (partial(within_what_is_left, plan) for plan in wanted)
    broken = (x for x in case.act_out(tries, trial=trial, watched=[name]) if name in x.first)
    return next((driver.events[: driver.first[name]] for driver in broken), None)


def offer_up_to_the_breach(case: Case, name: str, events: Sequence[Event]) -> None:
    if breaking := _up_to_breach(case, name, events):
        _offer(case, name, breaking)


def _up_to_breach(case: Case, name: str, events: Sequence[Event]) -> Sequence[Event] | None:
    driver = case.driver(watched=[name]).follow(events, until=name)
    return driver.events[: driver.first[name]] if name in driver.first else None


def _with_run(case: Case, result: Result, events: Sequence[Event]) -> Result:
    return replace(result, minimal="irreducible") if _offer(case, result.id, events) else result


def _offer(case: Case, name: str, events: Sequence[Event]) -> bool:
    """A counterexample, cut down. Whether it is accepted, and no event of it can go."""
    up_to_breach, irreducible = partial(_up_to_breach, case, name), False
    # A loop needs its turns to fill up. To cut them one by one is slow, and makes them uneven.
    fills_up = case.profile.loops and name in BUILT_UP and events[thresholds.SHORT_RUN :]
    if not (case.brief or fills_up):
        events, irreducible = shrink(events, up_to_breach)
        events = on_first_copies(events, case.family.agents, up_to_breach)
    return case.offer(Question(GUARANTEES[name]), case.run(events)) and irreducible


def _why_not(case: Case) -> str:
    if case.design.endless_reruns:
        return (
            "restarts have no end, and each starts the children again; state `retries` or `resumes`"
        )
    if case.endless:
        return "delegation has no end; give it a depth, or enforce the rules that need no figures"
    if not case.can_be_listed:
        most = f"{thresholds.LISTED_AGENTS} agents and {thresholds.LISTED_ITEMS} items"
        return f"the ceilings prove nothing, and a closer proof takes at most {most}"
    return "no invariant was found that proves it"

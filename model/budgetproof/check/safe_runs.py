"""Runs of a design that go as far as its limits allow, which right budget code must accept."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from budgetproof.check.case import Case
from budgetproof.fixtures import Fixture
from budgetproof.results import Result
from budgetproof.search import plans, thresholds
from budgetproof.search.driver import Driver, Plan
from budgetproof.vocabulary import ALL, Event


def safe_runs(case: Case, results: Sequence[Result]) -> Iterator[Fixture]:
    """Each is a greedy run under the full rules, less what those refuse."""
    strict = case.but(case.design.with_rules(ALL), bills=False)
    found: list[Sequence[Event]] = []
    for name, statement, tries, amount in _aims(strict, results):
        drivers = strict.act_out(tries, clean=True)
        driver = max(drivers, key=lambda each: each.highs[amount].amount)
        events = driver.events[: driver.highs[amount].length] if amount[1] else driver.events
        if events and events not in found:
            found.append(events)
            if schedule := strict.judge.observe(case.solver, name, strict.run(events)):
                yield Fixture(f"safe-{name}", statement, schedule)


_Aim = tuple[str, str, Iterable[Plan], tuple[str, str | None]]
"""A name, a sentence, some plans, and the amount of a kind at whose highest the run ends."""


def _aims(case: Case, results: Sequence[Result]) -> Iterator[_Aim]:
    profile, family = case.profile, case.family
    limited = [x for x in profile.agents if x.window is not None or x.pool is not None]
    for number, agent in enumerate(limited[: thresholds.AIMED_KINDS], 1):
        statement = f"{agent.name} comes as near to its limit as the full rules let it."
        tries = plans.fullest(profile, family, agent.name)
        yield f"peak-{number}", statement, tries, ("peak", agent.name)
    if any(agent.spend is not None for agent in profile.agents):
        statement = "The run is billed as much as the full rules allow."
        yield "bill", statement, plans.dearest(profile, family), ("bill", family.root.role)
    for result in results:
        if result.worst and result.counterexample:
            statement = f"The run that breaks {result.id}, cut to what the full rules accept."
            follow = partial(_follow, result.counterexample.events)
            yield result.id, statement, [follow], (result.id, None)


def _follow(events: Sequence[Event], driver: Driver) -> None:
    driver.follow(events)

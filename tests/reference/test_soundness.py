"""What makes a result unsound, and which of the breaker's limits bind under `fuel`."""

import pytest

from budgetproof import ALL, Agent, BreakerOpenError, Keeper
from budgetproof.reference import Run
from budgetproof.vocabulary import NONE, Event, Tree


def broken_at_the_end(agents, *events):
    run = Run(Tree(agents), NONE)
    outcomes = [run.apply(Event(*text.split()), behaviour=False) for text in events]
    return [breach.guarantee for breach in outcomes[-1].breaches]


@pytest.mark.parametrize(("room", "broken"), [(99, ["no-false-pass"]), (100, [])])
@pytest.mark.parametrize(("owner", "limit"), [("a", "window"), ("a", "pool"), ("lead", "pool")])
def test_a_limit_below_the_floor_makes_a_result_unsound(owner, limit, room, broken):
    limits = {"lead": {}, "a": {}} | {owner: {limit: room}}
    agents = (
        Agent(name="lead", **limits["lead"]),
        Agent(name="a", parent="lead", floor=100, **limits["a"]),
    )
    assert broken_at_the_end(agents, "spawn lead", "spawn a", "return a") == broken


@pytest.mark.parametrize(("optional", "broken"), [(False, ["no-false-pass"]), (True, [])])
@pytest.mark.parametrize("loss", [["drop a"], ["spawn a", "cancel a"]])
def test_losing_a_mandatory_child_makes_a_result_unsound(loss, optional, broken):
    agents = (Agent(name="lead"), Agent(name="a", parent="lead", optional=optional))
    found = broken_at_the_end(agents, "spawn lead", *loss, "return lead")
    assert [each for each in found if each != "nothing-silent"] == broken


def count_until_refused(attempt):
    for number in range(10):
        try:
            attempt(number)
        except BreakerOpenError:
            return number
    return None


@pytest.mark.parametrize(("stated", "accepted"), [({}, None), ({"retries": 2}, 2)])
def test_retries_bind_under_fuel_only_if_stated(stated, accepted):
    keeper = Keeper(ALL)
    keeper.spawn(Agent(name="a", **stated))
    assert count_until_refused(lambda _: (keeper.fail("a"), keeper.retry("a"))) == accepted


@pytest.mark.parametrize(("stated", "accepted"), [({}, None), ({"repeats": 3}, 3)])
def test_repeats_bind_under_fuel_only_if_stated(stated, accepted):
    keeper = Keeper(ALL)
    keeper.spawn(Agent(name="lead"))

    def delegate(number):
        keeper.spawn(Agent(name=f"a{number}", parent="lead", task="search", **stated))

    assert count_until_refused(delegate) == accepted

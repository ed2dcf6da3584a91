import pytest

from budgetproof import (
    ALL,
    BreakerOpenError,
    ContextBudgetInvariantError,
    InputsNotDoneError,
    Phase,
    ReassemblyBudgetExceededError,
)
from tests.reference.support import child, lead, refusal, started


def test_a_floor_that_does_not_fit_waits_until_a_sibling_is_done():
    keeper = started(lead(pool=100, overhead=10), child("a", floor=50))
    refused = refusal(ContextBudgetInvariantError, keeper.spawn, child("b", floor=41))
    assert refused == ("admit-by-floor", "lead", 101, 100)
    assert keeper.balance("b").phase is Phase.WAITING
    keeper.spawn(child("narrow", floor=40))
    keeper.deliver("a", 0)
    keeper.spawn("b")
    assert keeper.balance("lead").promised_pool == 91


def test_overhead_is_checked_before_any_promise():
    keeper = started(lead(pool=100, overhead=10))
    refused = refusal(ContextBudgetInvariantError, keeper.spawn, child("a", overhead=91, floor=95))
    assert refused == ("conservation", "lead", 101, 100)


def test_slices_and_synthesis_are_booked_in_the_parents_window():
    keeper = started(lead(window=100, overhead=30, synthesis=10), child("a", slice=30))
    refused = refusal(ReassemblyBudgetExceededError, keeper.spawn, child("b", slice=31))
    assert refused == ("reserve-synthesis", "lead", 101, 100)
    keeper.spawn(child("c", slice=30))


def test_reserve_synthesis_checks_pools_only_beside_conservation():
    rules = ALL.but(admit_by_floor=False)
    keeper = started(lead(pool=10), rules=rules)
    refused = refusal(ContextBudgetInvariantError, keeper.spawn, child("a", slice=11))
    assert refused == ("reserve-synthesis", "lead", 11, 10)
    keeper = started(lead(pool=10), child("a", slice=11), rules=rules.but(conservation="turn"))
    assert keeper.balance("lead").promised_pool == 11


def test_an_agent_waits_for_every_other_sibling_in_its_input_roles():
    keeper = started(lead(), child("a", role="r"), child("b", role="r"))
    keeper.deliver("a", 0)
    with pytest.raises(InputsNotDoneError, match="its input b is running"):
        keeper.spawn(child("c", role="r", after=("r",)))
    keeper.deliver("b", 0)
    keeper.spawn("c")


def test_a_degraded_input_degrades_its_reader():
    keeper = started(lead(), child("b", window=0))
    with pytest.raises(ContextBudgetInvariantError):
        keeper.work("b", 1)
    keeper.deliver("b", 0)
    keeper.spawn(child("c", after=("b",)))
    keeper.deliver("c", 0)
    assert keeper.handoff("c").status == "degraded"


def test_repeats_limit_one_task_among_siblings():
    first, second, third = (child(name, task="t", repeats=2) for name in "abc")
    keeper = started(lead(), first, second, rules=ALL.but(breaker="signature"))
    assert refusal(BreakerOpenError, keeper.spawn, third) == ("breaker", "lead", 3, 2)
    keeper.spawn(child("d", task="reworded", repeats=2))
    keeper.spawn(child("e", "a", task="t", repeats=2))


def test_fuel_counts_every_descendant():
    keeper = started(lead(fuel=2), child("a"), child("b", "a"))
    assert refusal(BreakerOpenError, keeper.spawn, child("c", "b")) == ("breaker", "lead", 3, 2)


def test_shares_divide_the_tightest_pool_by_priority():
    keeper = started(
        lead(pool=130, overhead=10),
        child("mid", pool=500),
        child("a", "mid", floor=10, priority=2),
        child("b", "mid", floor=10),
        child("failed", "mid", priority=9),
    )
    keeper.fail("failed")
    assert keeper.shares("mid") == {"a": 66, "b": 33}


def test_shares_without_weights_or_without_a_pool():
    assert started(lead(pool=9), child("a", priority=0)).shares("lead") == {"a": 0}
    assert started(lead(), child("a")).shares("lead") == {"a": None}

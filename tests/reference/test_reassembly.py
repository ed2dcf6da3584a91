import pytest

from budgetproof import ALL, OverReturnError, Phase, ReassemblyBudgetExceededError
from tests.reference.support import child, lead, refusal, started

TREE = (lead(window=100, overhead=20, synthesis=20), child("a", slice=20), child("b", slice=20))


def test_an_over_return_claims_free_room_and_no_promise():
    keeper = started(*TREE)
    assert refusal(OverReturnError, keeper.deliver, "a", 41) == ("over-return", "lead", 101, 100)
    assert keeper.balance("a").phase is Phase.HELD
    keeper.redispatch("a")
    keeper.deliver("a", 40)
    keeper.deliver("b", 20)
    keeper.join("lead")
    assert keeper.balance("lead").charged_window == 100


def test_a_result_may_use_the_room_that_its_agent_releases():
    keeper = started(lead(pool=50), child("a", overhead=50))
    keeper.deliver("a", 50)
    assert keeper.balance("lead").charged_pool == 50


def test_truncation_delivers_the_slice_and_degrades_the_line():
    keeper = started(*TREE[:2], rules=ALL.but(over_return="truncate"))
    assert refusal(OverReturnError, keeper.deliver, "a", 21) == ("over-return", "a", 21, 20)
    keeper.truncate("a")
    assert keeper.balance("lead").charged_window == 40
    keeper.join("lead")
    keeper.deliver("lead", 0)
    handoff = keeper.handoff("lead")
    assert handoff.status == "degraded"
    assert handoff.unresolved == ("a: its result was truncated to 20 tokens",)


def test_an_accepted_over_return_costs_the_join():
    keeper = started(*TREE[:2], rules=ALL.but(over_return="accept"))
    keeper.deliver("a", 61)
    refused = refusal(ReassemblyBudgetExceededError, keeper.join, "lead")
    assert refused == ("check-synthesis", "lead", 101, 100)
    keeper.deliver("lead", 0)
    assert keeper.handoff("lead").unresolved == ("lead: went without its join",)


def test_a_join_leaves_promises_alone_only_with_guard_draws():
    agents = (lead(pool=100), child("a", synthesis=50), child("b", floor=60))
    rules = ALL.but(reserve_synthesis=False)
    with pytest.raises(ReassemblyBudgetExceededError, match=r"110 would be promised.*check-synth"):
        started(*agents, rules=rules).join("a")
    started(*agents, rules=rules.but(guard_draws=False)).join("a")

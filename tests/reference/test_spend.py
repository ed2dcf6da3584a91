import pytest

from budgetproof import ALL, InputError, LiveChildError, Phase, SpendLimitError
from tests.reference.support import child, lead, refusal, started

TREE = (lead(spend=100), child("a"), child("b"))


def test_a_call_reserves_its_maximum_and_gives_back_the_rest():
    keeper = started(*TREE)
    keeper.begin("a", 60)
    assert refusal(SpendLimitError, keeper.begin, "b", 41) == ("call-check", "lead", 101, 100)
    keeper.settle("a", 59)
    keeper.begin("b", 41)


def test_checking_settled_spend_misses_calls_in_flight():
    keeper = started(*TREE, rules=ALL.but(call_check="settled"))
    keeper.begin("a", 100)
    keeper.begin("b", 100)
    keeper.settle("a", 100)
    assert refusal(SpendLimitError, keeper.begin, "a", 0) == ("call-check", "lead", 100, 100)


def test_without_inherit_limit_only_the_callers_own_limit_counts():
    keeper = started(*TREE, rules=ALL.but(inherit_limit=False))
    keeper.begin("a", 101)
    assert refusal(SpendLimitError, keeper.begin, "lead", 0) == ("call-check", "lead", 101, 100)


@pytest.mark.parametrize(
    ("changes", "kept"),
    [
        ({}, (10, 0, 0)),
        ({"refund_unspent_only": False}, (0, 0, 0)),
        ({"release_on_cancel": False}, (10, 60, 5)),
    ],
)
def test_what_stays_booked_after_a_cancellation(changes, kept):
    keeper = started(lead(), child("a", floor=5), rules=ALL.but(**changes))
    keeper.begin("a", 60)
    keeper.abort("a", 10)
    keeper.cancel("a")
    balance = keeper.balance("lead")
    assert (balance.settled_subtree, balance.reserved_subtree, balance.promised_pool) == kept


def test_a_subtree_is_cancelled_leaves_first_with_its_calls():
    keeper = started(*TREE, child("a1", "a", floor=9))
    keeper.begin("a", 30)
    keeper.begin("a1", 20)
    with pytest.raises(LiveChildError, match="its child a is live"):
        keeper.cancel("lead")
    assert keeper.cancel_subtree("a", billed={"a": 4}) == ["a1", "a"]
    balance = keeper.balance("lead")
    assert (balance.settled_subtree, balance.reserved_subtree, balance.promised_pool) == (24, 0, 0)
    assert keeper.balance("b").phase is Phase.RUNNING


@pytest.mark.parametrize("billed", [{"b": -1}, {"lead": 0}])
def test_a_bad_bill_cancels_nothing(billed):
    keeper = started(*TREE)
    keeper.begin("a", 30)
    keeper.begin("b", 30)
    before = keeper.balance("lead")
    with pytest.raises(InputError):
        keeper.cancel_subtree("lead", billed)
    assert keeper.balance("lead") == before

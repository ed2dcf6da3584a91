"""`reserve-children` and `reserve-calls`, each on both sides of its boundary."""

import pytest

from budgetproof.vocabulary import ALL
from tests.reference.support import child, lead, play

CHILDREN = ALL.but(reserve_children=True)
CALLS = ALL.but(reserve_calls=True)


def verdict(agents, script, rules):
    """The last event's refusal, if any. It breaks nothing, and `ALL` alone accepts the event."""
    assert play(agents, script, ALL)[1] == (None, [])
    refusal, breaches = play(agents, script, rules)[1]
    assert breaches == []
    return refusal and (refusal.rule, refusal.ancestor, refusal.tokens, refusal.limit)


@pytest.mark.parametrize("draw", ["work lead", "tools lead", "call lead"])
def test_a_draw_leaves_room_for_results_and_for_a_child(draw):
    agents = [lead(pool=100, child_results=10, child_room=30)]
    assert verdict(agents, f"spawn lead; {draw} 60", CHILDREN) is None
    refused = verdict(agents, f"spawn lead; {draw} 61", CHILDREN)
    assert refused == ("reserve-children", "lead", 101, 100)


@pytest.mark.parametrize(
    ("pool", "refused"), [(70, None), (69, ("reserve-children", "lead", 70, 69))]
)
def test_a_parent_starts_only_if_its_own_child_can(pool, refused):
    agents = [lead(pool=pool), *(child(name, floor=20, child_room=30) for name in "ab")]
    assert verdict(agents, "spawn lead; spawn a; spawn b", CHILDREN) == refused


def test_an_over_return_leaves_room_for_the_results_to_come():
    agents = [lead(window=25, child_results=20), child("a", slice=10), child("b", slice=10)]
    assert verdict(agents, "spawn lead; spawn a; return a 15", CHILDREN) is None
    refused = verdict(agents, "spawn lead; spawn a; return a 16", CHILDREN)
    assert refused == ("reserve-children", "lead", 26, 25)


def test_a_call_leaves_what_the_lead_and_the_other_children_must_spend():
    workers = (child(name, spend_floor=20) for name in "ab")
    agents = [lead(spend=100, spend_floor=30, child_spend=40), *workers]
    assert verdict(agents, "spawn lead; spawn a; begin a 50", CALLS) is None
    refused = verdict(agents, "spawn lead; spawn a; begin a 51", CALLS)
    assert refused == ("reserve-calls", "lead", 101, 100)


def test_an_optional_child_starts_only_if_its_calls_can_be_paid_for():
    agents = [lead(spend=100, spend_floor=90), child("a", spend_floor=11, optional=True)]
    assert verdict(agents, "spawn lead; spawn a", CALLS) == ("reserve-calls", "lead", 101, 100)

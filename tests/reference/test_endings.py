"""Slots that failed agents keep, and the call that a parent keeps back."""

import pytest

from budgetproof.vocabulary import ALL, Event, Range
from tests.reference.support import child, lead, play
from tests.reference.test_loop import behaving, broken, shows
from tests.reference.test_turns import looping, turn

KEEPS_SLOTS = ALL.but(release_on_failure=False)
TASKS = [child(name, may_fail=True) for name in "ab"]


def test_an_agent_that_is_given_up_after_failing_keeps_the_only_slot():
    run, outcome = behaving([lead(slots=1), *TASKS], "spawn a; fail a; drop a", KEEPS_SLOTS)
    assert outcome.breaches[0].reason == "a was given up after failing, and keeps its slot for ever"
    assert broken(outcome) == ["no-leak"]
    assert run.apply(Event("spawn", "b")).refusal.rule == "slots"


@pytest.mark.parametrize(
    ("slots", "script", "rules"),
    [
        (1, "spawn a; fail a; drop a", ALL),
        (None, "spawn a; fail a; drop a", KEEPS_SLOTS),
        (1, "spawn a; fail a; cancel a", KEEPS_SLOTS),
        (1, "spawn a; return a 5; drop a", KEEPS_SLOTS.but(over_return="truncate")),
        (1, "drop a", KEEPS_SLOTS),
    ],
)
def test_any_other_ending_frees_it(slots, script, rules):
    run, outcome = play([lead(slots=slots), *TASKS], f"spawn lead; {script}", rules)
    shows(run, "a", stranded=False)
    assert (broken(outcome), run.apply(Event("spawn", "b")).refusal) == ([], None)


def test_a_stranded_grandchild_counts_against_every_ancestor():
    agents = [lead(slots=2), *TASKS, child("c", "a")]
    _, outcome = play(agents, "spawn lead; spawn a; spawn c; fail c; drop c; spawn b", KEEPS_SLOTS)
    assert (outcome.refusal.ancestor, outcome.refusal.tokens) == ("lead", 3)


PRICES = {"input_price": 3, "cached_price": 3, "output_price": 15}
"""In millionths of a dollar."""
MAIN = looping(None, 10_000, (2, 4), (100, 500), 500, (0, 0), spend=1_000_000, **PRICES)
SUB = looping(None, 10_000, (1, 30), (100, 500), 500, (0, 2_000), **PRICES)
SUB |= {"slice": 500, "returns": Range(100, 500)}
KEEPS_BACK = ALL.but(reserve_last_call=True)
DELEGATES = f"{turn(500, 500)} spawn sub;"
ELEVEN_TURNS = DELEGATES + turn(500, 500, 2_000, "sub") * 11
"""The lead has then spent 37,500, and its child 825,000. A twelfth turn costs 120,000."""


def test_a_child_can_spend_what_its_parent_needs_to_read_its_result():
    script = f"{ELEVEN_TURNS} {turn(500, 500, agent='sub')} return sub 500; call lead 500"
    _, outcome = behaving([lead(**MAIN), child("sub", **SUB)], script, ALL)
    assert (outcome.refusal.rule, outcome.refusal.tokens) == ("call-check", 982_500 + 40_500)


def test_unless_that_call_is_kept_back():
    agents = [lead(**MAIN), child("sub", **SUB)]
    run, outcome = behaving(agents, f"{ELEVEN_TURNS} call sub 500", KEEPS_BACK)
    assert (outcome.refusal.rule, outcome.refusal.tokens) == ("reserve-last-call", 1_023_000)
    shows(run, planned=11_000, kept_back=11_000 * 3 + 500 * 15)
    run.apply(Event("return", "sub", 500))
    assert run.apply(Event("call", "lead", 500)).refusal is None
    shows(run, planned=0, kept_back=0, reserved=40_500)


@pytest.mark.parametrize(
    ("figures", "planned", "kept_back"),
    [
        ({}, 11_500, 42_000),
        ({"tool_results": Range(0, 1_000)}, 12_500, 45_000),
        ({"cached_price": 4, "call_fee": 7}, 11_500, 53_507),
        ({"summary": Range(0, 900)}, 11_500, 42_000),
        ({"summary": Range(0, 900), "compact_at": 99_000}, 11_500, 48_000),
        ({"tier": 11_500, "long_input_price": 6}, 11_500, 42_000),
        ({"tier": 11_499, "long_input_price": 6}, 11_500, 69_500),
        ({"tier": 11_499}, 11_500, 42_000),
    ],
)
def test_the_plan_covers_every_live_child_at_the_dearest_price(figures, planned, kept_back):
    agents = [lead(**MAIN | figures), child("sub", **SUB), child("b", **SUB)]
    run, _ = behaving(agents, f"{DELEGATES} spawn b", ALL)
    shows(run, planned=planned, kept_back=kept_back)


@pytest.mark.parametrize(("cost", "refused"), [(962_500, False), (962_501, True)])
def test_a_spawn_is_refused_if_its_cost_cannot_be_kept_back(cost, refused):
    run, _ = behaving([lead(**MAIN), child("sub", **SUB)], turn(500, 500), KEEPS_BACK)
    assert bool(run.apply(Event("spawn", "sub", cost=cost)).refusal) == refused
    shows(run, kept_back=0 if refused else cost)
    shows(run, "sub", deferred=refused)


@pytest.mark.parametrize(
    ("script", "rules", "kept_back"),
    [
        ("spawn a", ALL, 70),
        ("spawn a", ALL.but(end_on_refusal=False), 0),
        ("begin lead 70; spawn a", ALL, 0),
        ("spawn a; begin lead 70", ALL, 0),
        ("spawn a; fail lead", ALL, 70),
        ("spawn a; fail lead; retry lead", ALL, 0),
        ("spawn a; return a 0; cancel lead", ALL.but(release_on_cancel=False), 0),
    ],
)
def test_a_parent_that_does_not_loop_keeps_back_a_call_that_it_has_left(script, rules, kept_back):
    agents = [lead(calls=Range(0, 1), call_cost=Range(1, 70)), child("a")]
    shows(play(agents, f"spawn lead; {script}", rules)[0], planned=0, kept_back=kept_back)

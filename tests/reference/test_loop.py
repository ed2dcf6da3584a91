"""The loop, its prices, slots and overruns, with SPEC.md's own figures where it has them."""

import pytest

from budgetproof.reference import Run, SlotsFullError
from budgetproof.vocabulary import ALL, NONE, Event, Item, Range, Stage, Tree
from tests.reference.support import child, events, lead, play, refusal, started

LOOP = {
    "loops": True,
    "overhead": 20_000,
    "output": Range(1_000, 1_000),
    "max_output": 8_000,
    "tool_results": Range(3_000, 3_000),
    "calls": Range(1, 4),
}
COMPACTS = {**LOOP, "compact_at": 24_000, "keep": 500, "summary": Range(0, 2_000)}
CALL = "call lead 8000; answer lead 1000;"
TURN = f"{CALL} tools lead 3000;"


def behaving(agents, script, rules=NONE, items=()):
    """A run after a script that keeps to Behaviour, and the outcome of its last event."""
    run = Run(Tree(tuple(agents), items), rules)
    return run, [run.apply(event) for event in events(f"spawn lead; {script}")][-1]


def shows(run, agent="lead", **expected):
    assert {name: run.snapshot(agent)[name] for name in expected} == expected


def broken(outcome):
    return [breach.guarantee for breach in outcome.breaches]


def test_a_call_sends_the_history_and_holds_room_for_its_output():
    run, _ = behaving([lead(**LOOP)], f"{TURN} call lead 8000", ALL)
    shows(run, sent=24_000, occupancy=32_000, debits=32_000, reserved=32_000, billed=21_000)
    assert run.apply(Event("answer", "lead", 1_000)).breaches == []
    shows(run, occupancy=25_000, seen=25_000, cached=24_000, billed=46_000, reserved=0, room=0)


@pytest.mark.parametrize(
    ("tier", "second"), [(24_000, 20_000 + 40_000 + 50_000), (23_999, 220_000)]
)
def test_what_was_sent_before_is_cached_and_a_tier_reprices_the_whole_call(tier, second):
    prices = {"input_price": 10, "cached_price": 1, "output_price": 50, "tier": tier}
    prices |= {"long_input_price": 20, "long_cached_price": 2, "long_output_price": 100}
    run, _ = behaving([lead(**LOOP, **prices)], TURN + CALL)
    shows(run, billed=250_000 + second, settled=250_000 + second)


def test_a_cost_stands_for_the_price_and_an_overrun_is_booked():
    run, _ = behaving([lead(**LOOP, spend=100, may_overrun=True)], "", ALL)
    run.apply(Event("call", "lead", 8_000, cost=100))
    outcome = run.apply(Event("answer", "lead", 1_000, cost=150))
    shows(run, billed=150, settled=150, overrun=50, reserved=0)
    assert broken(outcome) == ["spend-bounded"]
    assert run.apply(Event("begin", "lead", 0), behaviour=False).refusal.rule == "call-check"


def test_a_looping_window_is_judged_only_during_a_call():
    roomy = {**LOOP, "tool_results": Range(0, 50_000), "window": 30_000}
    run, outcome = behaving([lead(**roomy)], f"{CALL} tools lead 50000")
    assert broken(outcome) == []
    assert broken(run.apply(Event("call", "lead", 8_000))) == ["no-overflow"]


@pytest.mark.parametrize(("sends", "sent", "held"), [(None, 24_000, 26_000), (100, 100, 22_500)])
def test_a_compaction_holds_what_the_summariser_needs(sends, sent, held):
    run, _ = behaving([lead(**COMPACTS, sends=sends)], f"{TURN} compact lead 500", ALL)
    shows(run, sent=sent, occupancy=held, debits=held, maximum=sent + 2_000, calls=1)
    assert run.apply(Event("answer", "lead", 700)).breaches == []
    shows(run, occupancy=21_200, transcript=1_200, cached=0, billed=21_000 + sent + 700)


@pytest.mark.parametrize(("summary", "found"), [(499, []), (500, ["compaction-helps"])])
def test_a_compaction_must_end_below_its_trigger(summary, found):
    agent = lead(**{**COMPACTS, "compact_at": 21_000})
    assert broken(behaving([agent], f"{TURN} compact lead 500; answer lead {summary}")[1]) == found


def test_a_compaction_empties_the_window_of_items_and_results():
    agents = [lead(**COMPACTS, reads=("x",)), child("a", returns=Range(9, 9), slice=9)]
    script = f"hydrate lead x; {TURN} spawn a; return a 9; compact lead 0; answer lead 0"
    run, outcome = behaving(agents, script, ALL, (Item("x", 50),))
    shows(run, occupancy=20_000, holds=frozenset(), received=0, results=0, unread=True)
    assert outcome.breaches == []


@pytest.mark.parametrize(("floor", "found"), [(27_999, []), (28_000, ["floors-honoured"])])
def test_a_call_that_is_refused_halts_the_loop(floor, found):
    agent = lead(**LOOP, window=27_000, floor=floor)
    run, outcome = behaving([agent], "call lead 8000", NONE.but(conservation=True))
    shows(run, stage=Stage.HALTED, unpaid=True, starved=bool(found), debits=20_000)
    assert broken(outcome) == found


def test_a_restart_begins_the_loop_again():
    run, outcome = behaving([lead(**LOOP, may_fail=True)], f"{TURN} fail lead; retry lead", ALL)
    shows(run, stage=Stage.TOOLED, occupancy=20_000, debits=20_000, seen=0, cached=0, calls=0)
    assert outcome.breaches == []


@pytest.mark.parametrize(
    ("script", "attempt", "reason"),
    [
        ("", "spawn a", "not between calls"),
        (CALL, "work lead 1", "has no work after its first call"),
        ("", "call lead 7", "asks for room of 8,000"),
        ("call lead 8000", "answer lead 999", "an output of 1,000 to 1,000"),
        ("call lead 8000", "settle lead 0", "ends a call with `answer`"),
        (CALL, "call lead 8000", "waits for its tools"),
        (TURN, "tools lead 3000", "no tools to wait for"),
        (TURN, "compact lead 0", "need not compact"),
        (f"{TURN} spawn a", "spawn b", "started its 1 of worker"),
        (f"{TURN} spawn a", "call lead 8000", "waits for its child a"),
        (TURN * 2, "call lead 8000", "too few turns"),
        (f"{TURN} spawn a; return a; {TURN * 2}", "call lead 8000", "it is the last call"),
        (f"{TURN} spawn a; return a; {CALL} spawn b; return b", "return lead", "has a join due"),
    ],
)
def test_what_a_loop_does_not_do(script, attempt, reason):
    workers = [child(name, role="worker", per_turn=1) for name in "ab"]
    run, _ = behaving([lead(**LOOP), *workers], script)
    assert reason in run.obstacle(*events(attempt))


@pytest.mark.parametrize(
    ("last_call", "due"), [(False, "compact lead 0"), (True, "call lead 8000")]
)
def test_the_count_is_of_now_or_of_the_last_call(last_call, due):
    run, _ = behaving([lead(**COMPACTS, counts_last_call=last_call)], TURN)
    both = ("compact lead 0", "call lead 8000")
    assert [each for each in both if not run.obstacle(*events(each))] == [due]


def test_a_spawn_past_the_slots_records_nothing():
    run, outcome = play([lead(slots=1), child("a"), child("b")], "spawn lead; spawn a; spawn b")
    assert (outcome.refusal.rule, outcome.breaches) == ("slots", [])
    shows(run, "b", deferred=False)
    assert [run.apply(each).refusal for each in events("return a; spawn b")] == [None, None]


def test_with_yield_slot_a_first_child_takes_over_its_parents_slot():
    agents, grandchild = (lead(slots=1), child("a")), child("x", "a")
    keeper = started(*agents, rules=NONE)
    assert refusal(SlotsFullError, keeper.spawn, grandchild) == ("slots", "lead", 2, 1)
    keeper = started(*agents, grandchild, rules=NONE.but(yield_slot=True))
    assert refusal(SlotsFullError, keeper.spawn, child("y", "a")) == ("slots", "lead", 2, 1)
    keeper.deliver("x", 0)
    assert refusal(SlotsFullError, keeper.spawn, child("b")) == ("slots", "lead", 2, 1)
    keeper.spawn("y")


def test_spend_is_worded_in_dollars_where_it_is_counted_in_them():
    agents, cent = [lead(dollars=True, spend=10**12)], 10**10
    _, outcome = play(agents, f"spawn lead; begin lead {125 * cent}")
    assert str(outcome.refusal) == (
        "lead cannot begin a call of up to $1.25: $1.25 would be settled or reserved against "
        "lead's spend of $1.00, $0.25 too many (call-check)"
    )
    _, outcome = play(agents, f"spawn lead; begin lead 0; settle lead {101 * cent}")
    assert outcome.breaches[0].reason == "lead's subtree was billed $1.01 on a spend of $1.00"

"""What is read off a step of the model is what the reference says of the same event."""

import pytest

from budgetproof.designs import parse_design
from budgetproof.kernel.readings import Seen, breaks, snapshot, subtree_sums
from budgetproof.kernel.replay import Lockstep
from budgetproof.kernel.runs import copies_of
from budgetproof.semantics.guarantees import no_overflow
from budgetproof.semantics.machine import move_of, step
from budgetproof.vocabulary import Breach
from tests.kernel.offers import events_of

LINE = """
agents.a = { pool = 99, overhead = 1 }
agents.b = { parent = "a", spend = 99, overhead = 2 }
agents.c = { parent = "b", overhead = 4, calls = 2, call_cost = [0, 8] }
"""
ONE_CALL_AND_ONE_BEGUN = "spawn a; spawn b; spawn c; begin c 8; settle c 5; begin c 8"
LOOP = "agents.a = { window = 2, overhead = 3, calls = 1, output = 1 }\n"
CHECKED = "rules.conservation = 'operation'"


def last_of(text, events):
    """The model's step for the last event, and what the reference saw of it."""
    design, (*before, last) = parse_design(text, "design"), events_of(events)
    both, stopped = (Lockstep(design.tree(), design.rules) for _ in range(2))
    for event in before:
        assert None not in (both.apply(event), stopped.apply(event))
    assert both.apply(last) is not None
    return step(stopped.state, move_of(stopped.state.scene, last)), both.seen[-1]


@pytest.mark.parametrize(
    ("text", "events", "held", "pooled", "billed"),
    [
        (LINE, ONE_CALL_AND_ONE_BEGUN, [("c", 4), ("b", 2)], [("a", 7)], [("b", 5), ("a", 5)]),
        (LOOP, "spawn a", [], [], [("a", 0)]),
        (LOOP, "spawn a; call a 1", [("a", 4)], [], [("a", 0)]),
    ],
    ids=["a line", "a loop between its calls", "a loop at a call"],
)
def test_the_amounts_of_an_event(text, events, held, pooled, billed):
    taken, seen = last_of(text, events)
    assert Seen.on_model(taken)[2:] == seen[2:] == (held, pooled, billed)


DOLLAR = "price = { input = 1, output = 1 }, calls = 1, call_cost = '2M', spend = '$1'"
JOINS = "agents.a = { window = 9, pool = 2, synthesis = 3 }"
WORKS = "work = [0, 9] }\n"


@pytest.mark.parametrize(
    ("text", "events", "guarantee", "passed"),
    [
        ("agents.a = { window = 3, pool = 4, " + WORKS, "spawn a; work a 4", "no-overflow",
         [("a holds 4 in a window of 3", 4, 3)]),
        (JOINS, "spawn a; join a", "synthesis-fits",
         [("a's subtree holds 3 in a pool of 2", 3, 2)]),
        ("agents.a = { window = 2, synthesis = 3 }", "spawn a; join a", "synthesis-fits",
         [("a holds 3 in a window of 2", 3, 2)]),
        (LOOP, "spawn a; call a 1", "no-overflow", [("a holds 4 in a window of 2", 4, 2)]),
        (LOOP.replace("window", "pool = 1, window"), "spawn a", "no-overflow",
         [("a's subtree holds 3 in a pool of 1", 3, 1)]),
        ("agents.a = { spend = 1, call_cost = 2 }", "spawn a; begin a 2; settle a 2",
         "spend-bounded", [("a's subtree was billed 2 on a spend of 1", 2, 1)]),
        (f"agents.a = {{ {DOLLAR} }}", f"spawn a; begin a {2 * 10**12}; settle a {2 * 10**12}",
         "spend-bounded",
         [("a's subtree was billed $2.00 on a spend of $1.00", 2 * 10**12, 10**12)]),
        (f"agents.a = {{ window = 3, {DOLLAR}, " + WORKS, "spawn a; work a 4", "no-overflow",
         [("a holds 4 in a window of 3", 4, 3)]),
        ("agents.a.fuel = 0\nagents.b.parent = 'a'", "spawn a; spawn b", "terminates",
         [("a's subtree had 1 spawns and restarts on a fuel of 0", 1, 0)]),
    ],
    ids=["a window", "a join in a pool", "a join", "a call", "a loop's pool", "tokens",
         "dollars", "a window beside dollars", "fuel"],
)  # fmt: skip
def test_a_breach_names_the_limits_that_are_passed(text, events, guarantee, passed):
    taken, seen = last_of(text, events)
    found = Seen.on_model(taken, [guarantee]).breaches
    assert found == [Breach(guarantee, "a", *each) for each in passed]
    theirs = [(x.tokens, x.limit) for x in seen.breaches if x.guarantee == guarantee]
    assert theirs == [(x.tokens, x.limit) for x in found]


def test_a_breach_of_no_limit_is_an_excess_of_1_and_a_limit_may_be_0():
    text = "agents.a = { reads = ['x'], window = 0, overhead = 3 }\nitems.x.tokens = 1"
    taken, _ = last_of(text, "spawn a")
    seen = Seen.on_model(taken, ["ledger-exact", "no-overflow"])
    assert seen.breaches[0] == Breach("ledger-exact", "a", "at this spawn of a")
    amounts = {key: n for key, n, _ in seen.amounts(copies_of(parse_design(text, "design")))}
    assert (amounts["ledger-exact", None], amounts["no-overflow", None]) == (1, 3)


PROMISES = "agents.b = { parent = 'a', returns = 2 }\nrules.all = true"


@pytest.mark.parametrize(
    ("text", "events", "words"),
    [
        ("agents.a = { window = 3, " + WORKS + CHECKED, "spawn a; work a 4", "window 4 3"),
        ("agents.a = { pool = 3, floor = 9, " + WORKS + CHECKED, "spawn a; work a 4", "pool 4 3"),
        ("agents.a = { window = 3, " + WORKS + PROMISES, "spawn a; spawn b; work a 2",
         "window 4 3"),
        ("agents.b = { parent = 'a', returns = 2 }\nagents.a = { window = 3, " + WORKS + CHECKED,
         "spawn a; spawn b; work a 4", "window 4 3"),
        (LOOP + CHECKED, "spawn a", "window 3 2"),
        ("agents.a = { spend = 1, call_cost = 2 }\nrules.call-check = 'reserve'",
         "spawn a; begin a 2", "spend 2 1"),
    ],
    ids=["a window", "a pool", "a promise", "no promise", "a loop", "spend"],
)  # fmt: skip
def test_a_refusal_names_the_limit_that_its_books_would_pass(text, events, words):
    taken, seen = last_of(text, events)
    ours, theirs = Seen.on_model(taken).refusal, seen.refusal
    assert ours.args[0].endswith("a's {} would be at {} of {}".format(*words.split()))
    assert (ours.rule, ours.tokens, ours.limit) == (theirs.rule, theirs.tokens, theirs.limit)


def test_a_refused_event_breaks_a_property_only_in_the_state_that_is_asked_about():
    taken, _ = last_of("agents.a = { window = 3, " + WORKS + CHECKED, "spawn a; work a 4")
    assert [breaks(no_overflow, taken, after) for after in (None, taken.attempt)] == [False, True]


def test_a_story_gets_the_sums_of_a_subtree():
    rules = "rules = { breaker = 'fuel', call-check = 'reserve' }"
    taken, _ = last_of(LINE + rules, ONE_CALL_AND_ONE_BEGUN)
    root = taken.after.scene.nodes[0]
    assert subtree_sums(taken.after, root) == {
        "settled_subtree": 5,
        "reserved_subtree": 8,
        "starts_subtree": 3,
        "burned_subtree": 3,
    }
    assert snapshot(taken.after, root)["occupancy_pool"] == 7

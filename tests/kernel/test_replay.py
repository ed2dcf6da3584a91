from contextlib import nullcontext
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from budgetproof.designs import parse_design
from budgetproof.kernel import replay as replaying
from budgetproof.kernel.replay import (
    Lockstep,
    NoSuchRunError,
    acting_part,
    replay,
    replay_for_amounts,
)
from budgetproof.kernel.runs import copies_of
from budgetproof.semantics import machine
from budgetproof.semantics.figures import PerItem
from budgetproof.semantics.guarantees import no_overflow
from budgetproof.semantics.properties import always
from budgetproof.semantics.step import Check
from budgetproof.terms import IntTerm
from budgetproof.vocabulary import ALL, NONE, ContradictionError, Event, Schedule, Tree
from budgetproof.vocabulary.blocks import Block, Blocks
from tests import trees
from tests.kernel.offers import events_of


@pytest.mark.slow
@settings(max_examples=250, deadline=None, derandomize=True, database=None)
@given(trees.trees(), trees.rules, trees.faults, st.randoms(use_true_random=True))
def test_the_model_accepts_and_refuses_what_the_reference_does(tree, rules, faults, random):
    both = Lockstep(tree, rules, faults)
    events = list(trees.every_event(tree))
    for _ in range(40):
        possible = [event for event in events if not both.reference.obstacle(event)]
        if not possible:
            break
        weights = [0.1 if event.kind in ("cancel", "fail", "turn") else 1 for event in possible]
        for event in [*random.choices(possible, weights), *random.choices(events, k=3)]:
            both.apply(event)
    assert both.events[0].kind == "spawn"


DESIGN = """
agents.a = { window = 3, work = [0, 4], reads = ["x", "y"] }
agents.b = { parent = "a", work = [0, 4] }
items = { x.tokens = 1, y.tokens = 1 }
"""


def schedule_of(*steps, text=DESIGN, blocks=False):
    """A step is a `Block`, or the text of some events."""
    design = parse_design(text, "design")
    events = tuple(y for x in steps for y in (events_of(x) if isinstance(x, str) else [x]))
    if blocks:
        copies = copies_of(design)
        return Schedule(Tree(copies, design.items), design.rules, Blocks(events, copies))
    return Schedule(design.tree(), design.rules, events)


def refused(step):
    return replace(step, checks=(Check("conservation", True, for_room=False),))


def with_another_item(step):
    other = step.before.scene.named_items["y"]
    return replace(step, attempt=step.attempt.set(step.move.agent, holds=PerItem({other: True})))


def with_a_late_parent(step):
    return replace(step, attempt=step.attempt.add(step.move.agent.parent, late=1))


@pytest.mark.parametrize("blocks", [False, True])
@pytest.mark.parametrize(
    ("last", "slip", "place"),
    [
        ("work b 5", lambda x: replace(x, possible=True), "event 3"),
        ("work b 1", refused, "event 3"),
        ("work b 1", with_a_late_parent, "late of 'a': 1 against 0"),
        ("hydrate a x", with_another_item, "holds of 'a'"),
    ],
    ids=["possible", "refusal", "state", "item"],
)
def test_a_model_that_differs_is_a_contradiction(solver, monkeypatch, last, slip, place, blocks):
    kind = last.split()[0]
    honest = machine.TRANSITIONS[kind]
    monkeypatch.setitem(machine.TRANSITIONS, kind, lambda *given: slip(honest(*given)))
    with pytest.raises(ContradictionError, match=place) as raised:
        replay(solver, "test", schedule_of("spawn a; spawn b", last, blocks=blocks), None)
    assert "differ" in str(raised.value)


@pytest.mark.parametrize("blocks", [False, True])
def test_so_is_a_breach_that_the_reference_does_not_see(solver, monkeypatch, blocks):
    monkeypatch.setattr(replaying, "REPLAYED", 3)
    assert replay(
        solver, "test", schedule_of("spawn a; spawn b; work a 4", blocks=blocks), no_overflow
    )
    monkeypatch.setattr(replaying, "REPLAYED", 2)
    monkeypatch.setattr(replaying, "breaks", lambda *_: True)
    with pytest.raises(ContradictionError, match=r"event 2 .* broken guarantees|breaks nothing on"):
        replay(solver, "test", schedule_of("spawn a; work a 1", blocks=blocks), no_overflow)


@pytest.mark.parametrize("blocks", [False, True])
def test_a_breach_of_a_guarantee_is_tried_under_all_rules_too(solver, monkeypatch, blocks):
    def unstopped(rules, goal=no_overflow, faults=()):
        monkeypatch.setattr(replaying, "ALL", rules)
        schedule = schedule_of("spawn a; work a 4", blocks=blocks)
        found = replay(solver, "test", replace(schedule, faults=frozenset(faults)), goal)
        return "no-overflow" in found.unstopped

    monkeypatch.setattr(replaying, "REPLAYED", 2)
    too_weak = NONE.but(yield_slot=True)
    assert unstopped(too_weak) and unstopped(NONE, faults=["settle-twice"])
    assert not (unstopped(ALL) or unstopped(NONE) or unstopped(too_weak, goal=None))


CHECKED = DESIGN + "rules.conservation = 'operation'"


def test_a_refusal_by_another_rule_is_a_contradiction(solver, monkeypatch):
    monkeypatch.setattr(replaying, "refusal_of", lambda step: "breaker" if step.refused else None)
    with pytest.raises(ContradictionError, match="the refusal: breaker against conservation"):
        replay(solver, "test", schedule_of("spawn a; work a 4", text=CHECKED), None)


@pytest.mark.parametrize(("few", "event"), [(2, 2), (1, 3)])
def test_many_items_are_compared_once_an_event_is_about_none(solver, monkeypatch, few, event):
    hydrate = machine.TRANSITIONS["hydrate"]
    monkeypatch.setitem(machine.TRANSITIONS, "hydrate", lambda *x: with_another_item(hydrate(*x)))
    monkeypatch.setattr(replaying, "_FEW_ITEMS", few)
    with pytest.raises(ContradictionError, match=f"event {event} .* holds of 'a'"):
        replay(solver, "test", schedule_of("spawn a; hydrate a x; work a 1"), None)


@pytest.mark.parametrize(("events", "breaks"), [("work a 4", True), ("work a 4; work a 1", False)])
def test_a_goal_with_a_variable_is_confirmed_on_the_last_event_as_it_is_refused(
    solver, events, breaks
):
    @always
    def lacks_nothing(state, agent):
        me = state[agent]
        return (IntTerm("any") > 0) | (me.shortfall == 0) | (me.work > 0)

    schedule = schedule_of("spawn a", events, text=CHECKED)
    with nullcontext() if breaks else pytest.raises(NoSuchRunError):
        assert replay(solver, "test", schedule, lacks_nothing).schedule.events[1].refused


def test_the_formula_for_a_second_solver_says_all_that_a_replay_does(solver):
    def confirmed(*events, text=DESIGN):
        schedule = replace(schedule_of(text=text), events=events)
        return solver.confirm("test", replaying._formula(schedule, no_overflow))

    spawn, work, little, too_much = events_of("spawn a; work a 4; work a 3; work a 5")
    assert confirmed(spawn, work)
    assert not confirmed(spawn, work, text=CHECKED)
    text = (
        "agents.a = { window = 3, work = [0, 4], grades = ['a'] }\nrules.independent-grader = true"
    )
    refused_grade = Event("grade", "a", subject="a", refused="independent-grader")
    assert confirmed(spawn, refused_grade, work, text=text)
    assert not any(confirmed(*events) for events in ([], [spawn, little], [spawn, too_much]))


def test_a_note_is_in_the_references_words_as_far_as_that_goes(solver, monkeypatch):
    monkeypatch.setattr(replaying, "REPLAYED", 4)
    monkeypatch.setattr(replaying, "listed_if_short", lambda schedule: schedule)
    steps = "spawn a; work a 4", Block(2, events_of("work a 4")), "work a 4"
    schedule = schedule_of(*steps, text=CHECKED, blocks=True)
    ours = replay_for_amounts(solver, "test", schedule).schedule.events.notes
    notes = replay(solver, "test", schedule, None).schedule.events.notes
    assert [x.states["a"]["shortfall"] for x in notes] == [0, 4, 4, 4]
    assert [x[1] == y[1] for x, y in zip(notes, ours, strict=True)] == [True, False, False, True]
    assert "refused" in ours[1][1] and "window" in notes[1][1]
    assert notes[0].states["a"]["starts_subtree"] == 1


def test_of_a_large_tree_the_reference_gets_the_agents_that_act_and_their_neighbours(monkeypatch):
    text = "agents.a = {}\nagents.b = { parent = 'a', count = 6 }\n"
    text += "agents.c = { parent = 'b', count = 3 }"
    schedule = schedule_of("spawn b[2]; spawn c[4.3]", text=text)
    schedule = replace(schedule, events=(*schedule.events, Event("grade", "a", subject="b[6]")))

    def acting(limit):
        monkeypatch.setattr(replaying, "REPLAYED", limit)
        return [x.name for x in acting_part(schedule, copies_of(parse_design(text, ""))).agents]

    assert len(acting(25)) == 25
    assert " ".join(acting(24)) == "a b[1] c[1.1] b[2] c[2.1] b[3] b[4] c[4.3] b[6] c[6.1]"

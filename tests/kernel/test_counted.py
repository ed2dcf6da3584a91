"""Counting the copies that are alike gives the steps that listing them does."""

from random import Random

import pytest

from budgetproof.designs import parse_design
from budgetproof.kernel.counted import Counted, Span
from budgetproof.kernel.readings import snapshot
from budgetproof.kernel.rounds import propose, refusal_of
from budgetproof.kernel.runs import copies_of
from budgetproof.semantics.machine import move_of, step
from budgetproof.semantics.scene import RELATIONS
from budgetproof.semantics.state import State
from budgetproof.semantics.trees import one_tree
from budgetproof.semantics.world import World
from budgetproof.vocabulary import Event, Phase
from budgetproof.vocabulary.blocks import Block
from tests.kernel.offers import events_of

TEAMS = """
agents.host = { pool = 4, task = "t" }
agents.team = { parent = "host", count = 2, overhead = 1, task = "t", repeats = 9 }
agents.worker = { parent = "team", count = 14, task = "u", repeats = 13, reads = ["x"] }
agents.judge = { parent = "team", after = ["worker"], grades = ["worker"], task = "u" }
agents.clerk = { parent = "judge" }
items.x.tokens = 2
rules = { conservation = "operation", charge-on-materialize = true, breaker = "signature" }
"""


def start_of(text):
    design = parse_design(text, "design")
    return design, Counted.initial(copies_of(design), design.items, World.of(design.rules))


def weight(agent):
    return 1 + 10 * agent.phase + 100 * agent.debits


def seen(taken):
    """With a sum over each group, and how the subject is related."""
    agent, subject, state = taken.move.agent, taken.move.subject, taken.after
    line = [node for _, node in agent.line]
    sums = [state.sum(relation, node, weight) for node in line[:-1] for relation in RELATIONS]
    sums += [state.sum(relation, line[-1], weight) for relation in ("children", "below")]
    related = [state.related(x, agent, subject) for x in (state.scene.siblings, state.scene.grades)]
    related += [agent.has(relation, subject) for relation in RELATIONS]
    return taken.possible, refusal_of(taken), [snapshot(state, x) for x in line], sums, related


def test_each_event_is_the_same():
    (design, counted), random = start_of(TEAMS), Random(0)
    listed = State.initial(one_tree(design.tree(), World.of(design.rules)))
    events = [*events_of("spawn host; spawn team[2]; spawn team[1]; spawn judge[1]")]
    for copy in random.sample(range(1, 15), 14):
        name, kind = f"worker[1.{copy}]", random.choice(["hydrate", "return"])
        events += [Event("spawn", name), Event(kind, name, item="x" if kind == "hydrate" else None)]
    subjects = ("worker[1.3]", "worker[2.3]", "judge[1]", "team[1]")
    events += [Event("grade", "judge[1]", subject=name) for name in subjects]
    for event in events:
        ours, theirs = counted.step(event), step(listed, move_of(listed.scene, event))
        assert seen(ours) == seen(theirs), event
        if theirs.possible:
            counted, listed = counted.after(ours.after), theirs.after.commit()


WORKERS = "agents.lead = {}\nagents.w = { parent = 'lead', count = 9 }"


def at(state, name):
    return state.at(state.scenes.copies.address(name))


def test_a_block_needs_copies_that_are_alike():
    state, _ = propose(start_of(WORKERS)[1], events_of("spawn lead; spawn w[4]"))
    address = state.scenes.copies.address
    assert [state.alike(address(x)) for x in ("lead", "w[2]", "w[4]", "w[6]")] == [1, 2, 1, 4]
    teams, _ = propose(
        start_of(TEAMS)[1], events_of("spawn host; spawn team[2]; spawn worker[2.9]")
    )
    assert teams.alike(teams.scenes.copies.address("worker[2.3]")) == 6
    assert state.root.with_children("w", 2, 2, Span(2, 2, at(state, "w[4]")))
    with pytest.raises(LookupError, match="not alike"):
        state.root.with_children("w", 2, 3)


def test_a_round_has_the_earlier_copies_behind_it_and_the_later_ones_ahead():
    def running(agent):
        return int(agent.phase == Phase.RUNNING)

    state, _ = propose(start_of(WORKERS)[1], events_of("spawn lead"))
    end, (leap,) = propose(state, [Block(5, events_of("spawn w[2]"), "w[2]")])
    before, after = leap.around(state, 3)
    assert [x.root.sum(running, deep=False) for x in (before, after, end)] == [3, 4, 5]
    assert [x.root.sum(lambda _: 1, deep=False) for x in (before, after, end)] == [9, 9, 9]
    assert [running(at(end, f"w[{n}]").record) for n in range(1, 10)] == [0, 1, 1, 1, 1, 1, 0, 0, 0]
    assert [running(at(x, "w[2]").record) for x in (before, after)] == [0, 1]
    for name in ("w[3]", "w[6]"):
        with pytest.raises(LookupError, match="stands aside"):
            at(before, name)

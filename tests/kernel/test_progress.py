"""Which steps the theorem for `never-stuck` speaks of. With too few, it would still be proved."""

from dataclasses import replace

import pytest

from budgetproof.designs import parse_design
from budgetproof.kernel.progress import LEVEL, needed_steps_are_accepted
from budgetproof.semantics.machine import move_of, step
from budgetproof.semantics.state import State
from budgetproof.semantics.step import Check
from budgetproof.semantics.trees import one_tree
from budgetproof.semantics.world import World
from budgetproof.terms.rewriting import Substitution
from budgetproof.vocabulary import NONE
from tests.kernel.offers import events_of

TEAM = """
agents.a = { work = [0, 1] }
agents.b = { parent = "a", floor = 3, synthesis = 1, returns = 1, call_cost = 2 }
agents.c = { parent = "b", floor = 2, returns = 1, call_cost = 1 }
agents.d = { parent = "a", after = ["b"] }
agents.e = { parent = "a", optional = true }
rules = { reserve-children = true, reserve-calls = true }
"""
RESERVES = NONE.but(reserve_children=True, reserve_calls=True, wait_for_inputs=True)
ROOM_OF_A, ROOM_OF_B = 3 + 1 + 1 + 2, 2


@pytest.mark.parametrize(
    ("rules", "events", "level", "root", "must"),
    [
        pytest.param(RESERVES, "spawn a", 99, {}, True, id="the root"),
        pytest.param(RESERVES, "spawn a; return a", 0, {}, True, id="its own step"),
        pytest.param(RESERVES, "spawn a; work a 1", 0, {}, False, id="work that it does not need"),
        pytest.param(RESERVES, "spawn a; spawn b", ROOM_OF_A, {}, True, id="the next one's child"),
        pytest.param(RESERVES, "spawn a; spawn b", ROOM_OF_A - 1, {}, False, id="another level"),
        pytest.param(RESERVES, "spawn a; spawn e", ROOM_OF_A, {}, False, id="an optional child"),
        pytest.param(RESERVES, "spawn a; spawn d", ROOM_OF_A, {}, False, id="an input is not done"),
        pytest.param(RESERVES, "spawn a; spawn b; spawn c", ROOM_OF_B, {}, True, id="further down"),
        pytest.param(RESERVES, "spawn a; spawn b; spawn e; spawn c", ROOM_OF_B, {}, False,
                     id="another agent needs less room"),
        pytest.param(RESERVES, "spawn a; spawn b", ROOM_OF_A - 1, {"child_room": ROOM_OF_A - 1},
                     False, id="too little room is declared"),
        pytest.param(RESERVES, "spawn a; spawn b", ROOM_OF_A, {"child_spend": 2}, False,
                     id="too little spend is declared"),
        pytest.param(NONE, "spawn a; spawn b", 99, {"child_spend": 0}, True, id="no reserves"),
        pytest.param(NONE, "spawn a; spawn d", 99, {}, True, id="no waiting"),
        pytest.param(NONE, "spawn a; spawn e; spawn b", 99, {}, False, id="a child is live"),
    ],
)  # fmt: skip
def test_whether_a_step_must_be_accepted(rules, events, level, root, must):
    design = parse_design(TEAM, "design")
    design = design.with_agents(lambda x: x if x.parent else replace(x, **root))
    state = State.initial(one_tree(design.tree(), World.of(rules)))
    for event in events_of(events):
        taken = step(state, move_of(state.scene, event))
        state = taken.attempt
    refused = replace(taken, checks=(Check("conservation", True, for_room=False),))
    assert Substitution({LEVEL.op: level})(needed_steps_are_accepted.holds(refused)) is not must

"""A view names some agents, and must neither lose the others nor assume too much of them."""

from dataclasses import replace

import pytest

from budgetproof.kernel.dead_end import least_of_unnamed
from budgetproof.kernel.evidence import Floor
from budgetproof.kernel.library import Library
from budgetproof.kernel.turns import of_loops
from budgetproof.kernel.view import View, amounts_of
from budgetproof.semantics.machine import MISHAPS
from budgetproof.semantics.sums import live
from budgetproof.terms import variables
from budgetproof.terms.smtlib import to_formula
from tests.kernel.offers import events_of

TEAMS = """
agents.host = { task = "t" }
agents.team = { parent = "host", count = 6, work = [0, 1] }
agents.worker = { parent = "team", count = 3, work = [0, 1] }
agents.clerk = { parent = "host" }
"""
STARTED = "spawn host; spawn team[1]; spawn team[2]; spawn team[3]; spawn team[4]"


def unnamed(view, relation):
    """How many agents each member of one of the root's sums stands in for."""
    counts = view.unnamed.get(view.nodes[0].groups[relation], {})
    return [(view.kind[node], count) for node, count in counts.items()]


def test_only_siblings_of_one_kind_with_their_subtrees_in_one_state_share_a_stand_in(on):
    events = STARTED + "; work team[1] 1; spawn worker[2.1]; spawn worker[3.1]; work worker[3.1] 1"
    view, _ = on(TEAMS).judge.view_after(events_of(events))
    assert unnamed(view, "children") == [*[("team", 0)] * 4, ("team", 1), ("clerk", 0)]
    pair = on("agents.a = {}\nagents.b.parent = 'a'\nagents.c.parent = 'a'")
    assert list(pair.judge.view_after(())[0].kind.values()) == ["a", "b", "c"]


def test_a_stand_in_counts_for_each_copy_of_its_parent_and_the_root_for_itself(on):
    view, _ = on(TEAMS).judge.view_after(())
    assert unnamed(view, "children") == [("team", 5), ("clerk", 0)]
    assert unnamed(view, "below") == [("team", 5), ("worker", 17), ("clerk", 0)]
    assert unnamed(view, "twins") == []


def test_unnamed_agents_keep_the_highest_floor_of_their_stand_ins_if_each_has_one(on):
    view, _ = on(TEAMS).judge.view_after(())
    rest = view.state.others(view.nodes[0].groups["children"], live)

    def least(*floors):
        return [to_formula(fact).text for fact in least_of_unnamed(view, floors)]

    team, clerk = Floor(1, "live", 2), Floor(3, "live", 7)
    assert least(team) == []
    assert least(team, team._replace(level=1), clerk) == [to_formula(rest >= 5 * 2).text]


INPUTS = """
agents.a = {}
agents.b = { parent = "a", reads = ["x"] }
agents.c = { parent = "a", after = ["b"] }
items.x.tokens = 7
rules.wait-for-inputs = true
"""


def test_an_item_that_nobody_drew_is_not_charged(on):
    assert on(INPUTS).judge.view_after(())[1]["charged.item1"] is False


def test_a_line_leaves_room_for_the_inputs_and_items_outside_it(on):
    world, kinds = on(INPUTS).judge.world()
    view = View(kinds, world, [kinds.agents[0], kinds.agents[2]], others=True)
    assert [node.groups["inputs"].has_others for node in view.nodes] == [False, True]
    assert view.scene.stored == 7


LOOP = """
agents.a = { calls = [1, 3], output = 1, spend = 99, may_fail = true }
agents.b = { parent = "a", per_turn = 1 }
rules.reserve-last-call = true
"""


def test_what_is_known_is_about_the_views_own_state_and_comes_from_the_library_given(on, prover):
    view = on(LOOP).judge.whole()
    known = view.known(prover.library)
    assert variables([known]) <= {*view.initial, "level"}
    assert view.known(prover.library) is known
    assert view.known(Library([], "")) is True


@pytest.mark.parametrize("clean", [False, True])
def test_a_clean_view_lacks_only_the_mishaps(on, clean):
    steps = on(LOOP, clean=clean).judge.whole().steps
    kinds = {step.move.kind for step in steps}
    assert {"spawn", "call", "return"} <= kinds and kinds.isdisjoint(MISHAPS) == clean
    returns = next(step.move for step in steps if step.move.kind == "return")
    assert amounts_of(returns) == (("tokens",) if clean else ("tokens", "unresolved"))
    assert (returns.unresolved == 0) is True or not clean


def test_an_event_that_is_always_possible_changes_the_state(on):
    view = on("[agents.a]").judge.whole()
    move = next(view.outcomes(replace(view.steps[0], possible=True)))
    assert move.guard is True and "s0.phase" in move.updates


@pytest.mark.parametrize(
    "ghost",
    [lambda x: x.memory.turns, lambda x: x.landed, lambda x: x.me.figures.loop_own],
    ids=["memory", "a sum over children", "a bound"],
)
def test_a_lemma_about_what_a_view_lacks_is_left_out(on, ghost):
    lemma = of_loops(lambda loop: loop.me.kept_back <= ghost(loop))
    assert on(LOOP).judge.whole().known(Library([lemma], "")) is True

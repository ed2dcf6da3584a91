"""The parts of a frame, one by one. `test_frame.py` holds its whole steps against real trees."""

from dataclasses import replace
from itertools import permutations, product
from random import Random

import pytest

from budgetproof.kernel.any_tree import Line
from budgetproof.kernel.frame import Frames, _observer_is_culprit, instead
from budgetproof.semantics.figures import NeedsTreeError
from budgetproof.semantics.scene import RELATIONS, Ref
from budgetproof.semantics.world import World
from budgetproof.terms import BoolTerm, IntTerm, all_of, evaluate, implies, ite, not_, variables
from budgetproof.vocabulary import ALL
from tests.kernel.test_frame import Real, instances


@pytest.fixture
def frames():
    return Frames(World.any())


@pytest.mark.parametrize(
    "parents", [[None, 0, 0, 0, 0], [None, 0, 1, 2], [None, 0, 0, 1, 1]], ids=str
)
def test_the_named_agents_are_related_as_the_real_ones_are(frames, parents):
    def related(agent):
        task = None if agent.name == "n3" else "u" if agent.name == "n4" else "t"
        pool = None if agent.name == "n2" else 9
        return replace(agent, task=task, after=("n1",), grades=("n2",), pool=pool)

    real, frame = Real(Random(0), parents, related), frames.step
    questions = [lambda _, x, y, each=each: x.has(each, y) for each in RELATIONS]
    questions += [lambda scene, x, y: scene.siblings(x, y), lambda scene, x, y: scene.grades(x, y)]
    line = frame.state.along_line(frame.agents[0], lambda x: x.figures.has_pool)
    for actor in real.scene.nodes[1:]:
        peers = instances(real, frame, actor, None)
        for peer in peers:
            assert peer(frame.facts)
            named = dict(zip(frame.agents, (x for _, x in peer.chosen.values()), strict=True))
            for ask, (x, y) in product(questions, product(named, repeat=2)):
                assert peer(ask(frame.scene, x, y)) == ask(real.scene, named[x], named[y])
        everywhere = real.state.along_line(actor, lambda x: x.figures.has_pool)
        assert all(peer(line.named) for peer in peers) == everywhere


def test_any_two_agents_may_be_unrelated(frames, solver):
    frame = frames.with_subject
    apart = (not_(x.has("below", y)) for x, y in permutations(frame.agents, 2))
    assert solver.solve("test", all_of(frame.facts, *apart))


def test_without_inputs_there_are_still_unnamed_children():
    single = Frames(World.of(ALL, traits=[])).single
    has_others = {x: single.agents[0]._group(x).has_others for x in RELATIONS}
    assert has_others == {"children": True, "below": True, "inputs": False, "twins": True}


def test_only_the_lines_of_the_actor_and_its_parent_are_known(frames):
    actor, _, observer = frames.step.agents
    either = Ref([(BoolTerm("which"), actor), (not_(BoolTerm("which")), observer)])
    with pytest.raises(NeedsTreeError, match="only the line of the agent that acts"):
        frames.step.state.along_line(either, lambda _: True)
    with pytest.raises(NeedsTreeError, match="known by name"):
        assert actor.name


@pytest.mark.parametrize(
    "count",
    [lambda x: ite(x.live, 1, -1), lambda x: ite(x.live, 1, x.work), lambda x: x.work],
    ids=["a negative case", "a variable case", "a variable"],
)
def test_some_child_may_count_though_the_sum_is_0(frames, solver, count):
    state, (agent,) = frames.single.state, frames.single.agents
    some, total = state.some("children", agent, count), state.sum("children", agent, count)
    assert solver.solve("test", some & (total == 0))


@pytest.mark.parametrize(("each", "is_0"), [(0, True), (1, False)])
def test_a_sum_starts_at_0_only_if_each_agent_does(frames, each, is_0):
    total = frames.single.initial.sum("children", frames.single.agents[0], lambda _: each)
    assert ((total == 0) is True) == is_0


def test_a_product_has_its_value(frames, solver):
    figures = frames.single.agents[0].figures
    given = frames.single.products & (figures.calls_most == 2) & (figures.call_cost_most == 3)
    assert solver.solve("test", given)(figures.ceilings.one_try) == 6


def test_a_step_has_any_cost_and_any_involved_agent_as_its_subject(frames):
    work, grade = frames.step.step("work"), frames.with_subject.step("grade")
    assert work.possible is not False and grade.possible is not False
    assert variables([work.move.cost]) == {"cost"}
    for number, agent in enumerate(frames.with_subject.agents[:3]):
        chosen = [
            x for test, x in grade.move.subject.options if evaluate(test, {"subject": number}, {})
        ]
        assert len(chosen) == 1 and chosen[0] is agent


@pytest.mark.parametrize(
    ("proved", "but", "may_be_refused"),
    [(True, (), False), (True, ["never-refused"], True), (False, (), True)],
)
def test_a_step_keeps_only_the_premises_that_are_proved(
    frames, solver, proved, but, may_be_refused
):
    step, premise = frames.step.step("work"), frames.world.premises["never-refused"]
    happens = frames.step.happens(step, but) & (premise if proved else not_(premise))
    assert bool(solver.solve("test", happens & step.refused)) == may_be_refused
    assert not solver.solve("test", happens & not_(step.possible))


def test_the_observer_is_the_culprit_of_the_first_false_line_only():
    lines = [Line.of(BoolTerm(name)) for name in ("first", "second")]
    claim = _observer_is_culprit([(BoolTerm("applies"), lines[0]), (True, lines[1])])
    names = ["applies", *(part.op for line in lines for part in line.args)]
    for values in product([False, True], repeat=5):
        applies, first, first_rest, second, second_rest = values
        if applies and not (first and first_rest):
            expected = not first
        else:
            expected = second_rest or not second
        assert evaluate(claim, dict(zip(names, values, strict=True)), {}) == expected


def test_all_that_is_about_one_item_or_about_the_unnamed_ones_is_noticed(frames):
    frame = frames.single
    me, item = frame.state[frame.agents[0]], frame.items[1]
    numbers = [item.tokens, item.handle, me.other_items, me.other_handles]
    numbers += [me.figures.other_reads, me.figures.other_handles]
    said = [item.has_handle, frame.state.charged[item], *(x > 0 for x in numbers)]
    assert all(map(frame.singles_out_items, said))
    assert not frame.singles_out_items(me.item_tokens > 0)


@pytest.mark.parametrize("kind", ["spawn", "call", "compact", "join"])
def test_another_event_may_wait_for_a_wave_or_a_restart(frames, solver, kind):
    frame, allowed = frames.step, BoolTerm(f"waves_allow.{kind}")
    possible, actor = instead(frame.step("drop"), kind).possible, frame.agents[0]
    assert (allowed.op in variables([possible])) == (kind != "join")
    if kind == "call":
        of_children = IntTerm(next(x for x in variables([possible]) if "hasperturn" in x)) > 0
        for cause in (actor.figures.has_per_turn, actor.figures.has_per_restart, of_children):
            assert solver.prove("test", implies(possible & cause, allowed))
        assert not solver.prove("test", implies(possible, allowed))

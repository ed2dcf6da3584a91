"""The proofs about loops must allow for every loop, and for each of its events."""

from dataclasses import replace

import pytest

from budgetproof.designs import parse_design
from budgetproof.kernel import loops
from budgetproof.kernel.ceilings import delivered
from budgetproof.kernel.kinds import Kinds
from budgetproof.kernel.loops import AnyLoop, changes_of_memory
from budgetproof.kernel.turns import any_loop, for_wave, of_loops, remember
from budgetproof.semantics import machine
from budgetproof.semantics.machine import every_move, step
from budgetproof.semantics.properties import always
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.turns import in_wave, price, still_to_start
from budgetproof.terms import IntTerm, alike, all_of, evaluate, variables
from budgetproof.terms.rewriting import Substitution
from budgetproof.vocabulary import ContradictionError, Phase


@pytest.fixture
def loop():
    return AnyLoop()


@pytest.mark.parametrize("has_parent", [False, True])
def test_it_has_children_and_grandchildren_and_may_be_the_root(loop, has_parent):
    def names(options):
        at = Substitution({"own.has_parent": has_parent})
        return [node.name for test, node in options if at(test) is not False]

    def group(name, relation):
        return names((test, x) for x, test in named[name].groups[relation].members.items())

    named, top = loop._scene.named, ["top"] * has_parent
    assert names(named["under.other"].line) == ["under.other", "other", "own", *top]
    assert names(named["waving"].line) == ["waving", "own", *top]
    assert group("own", "below") == ["waving", "other", "under.waving", "under.other"]
    assert group("own", "children") == ["waving", "other"]
    assert group("top", "children") == ["own"] * has_parent
    assert named["own"].figures.loops is named["waving"].figures.has_per_turn is True
    assert named["top"].figures.has_parent is False
    assert set(loop._scene.world.premises.values()) == {False}


@pytest.mark.parametrize(("optional", "to_start"), [(True, 0), (False, 0), (False, 1)])
def test_any_sizes_and_counts_are_possible(loop, solver, optional, to_start):
    _, waving, other, *_ = loop._actors
    children = loop._me.groups["children"]
    counts = (in_wave("wave", "live"), in_wave("wave", "done"), still_to_start("wave"))
    live, done, waiting = (loop._state.others(children, each) for each in counts)
    zeros = [live, done, *map(IntTerm, ("item.tokens", "item.handle", "stored", "wave.per_turn"))]
    case = all_of(waving.figures.optional == optional, other.figures.optional, waiting == to_start)
    known = all_of(*loop._facts, loop._known([]))
    assert solver.solve("test", all_of(known, case, *(x == 0 for x in zeros)))


@pytest.mark.parametrize(
    ("kind", "actor", "even_if_refused"),
    [
        ("spawn", "own", True),
        ("tools", "own", True),
        ("spawn", "other", True),
        ("spawn", "waving", True),
        ("return", "other", False),
    ],
)
@pytest.mark.parametrize("priced", [False, True])
def test_each_step_is_a_move(loop, solver, kind, actor, even_if_refused, priced):
    node = loop._scene.named[actor]
    (event,) = every_move(loop._scene, node, kind, "event")
    taken = step(loop._state, replace(event, cost=None if priced else IntTerm("cost")))
    moves = {x.name: x.guard for x, _ in loop._each_move([kind], [node], priced=priced)}
    happens, me = (
        taken.possible & (even_if_refused or priced or taken.accepted),
        taken.attempt[node],
    )
    if (kind, actor) == ("spawn", "own"):
        happens &= (me.inherited >= 0) & (me.inherited <= me.figures.loop_inherited)
    assert alike(happens, moves[f"{kind} by {actor}"])
    if taken.if_refused:
        refused = taken.possible & (priced or taken.refused)
        assert alike(refused, moves[f"refused {kind} by {actor}"])


def test_only_an_answer_may_be_billed_less_than_its_price(loop, solver):
    (move, _), *_ = loop._each_move(["answer"], [loop._me], priced=True)
    assert "cost" in variables(move.updates.values())
    guards = {move.name: move.guard for move in changes_of_memory()}
    assert list(guards) == ["answer", "abort", "retry", "redispatch"]
    assert [name for name, guard in guards.items() if "cost" in variables([guard])] == ["answer"]
    assert all("memory.turns" in move.updates for move in changes_of_memory())
    full = IntTerm("cost") == price(any_loop().me, IntTerm("tokens"))
    assert all(solver.solve("test", guard & full) for guard in guards.values())


def test_no_other_event_changes_more_of_the_memory_than_its_opening():
    loop, listed = any_loop(), {move.name for move in changes_of_memory()}
    for kind in machine.TRANSITIONS.keys() - listed:
        after = remember(kind, loop, loop.me)._replace(opening=loop.memory.opening)
        assert all(map(alike, after.flat().values(), loop.memory.flat().values())), kind


def test_only_a_child_that_is_done_has_landed():
    kinds = Kinds(parse_design("agents.a.returns = 2", "design"))
    child = AgentState(kinds.ceilings["a"].figures)
    assert [delivered(child.but(phase=x)) for x in (Phase.RUNNING, Phase.DONE)] == [0, 2]


def test_a_design_gives_the_size_of_a_wave_and_how_many_are_still_to_start():
    names = any_loop().flat()
    assert names.keys() - loops._start(names).keys() == {"wave.per_turn", "wave.still_to_start"}


@pytest.fixture
def only_aborts(monkeypatch):
    monkeypatch.setattr(loops, "TRANSITIONS", ["abort"])
    monkeypatch.setattr(loops, "_takes_turns", lambda _: True)  # That takes the library.


def test_a_lemma_with_a_product_is_proved_too(only_aborts, loop, solver):
    linear = of_loops(lambda x: x.memory.turns >= 0)
    true = of_loops(lambda x: x.memory.square == x.memory.turns * x.memory.turns)
    false = of_loops(lambda x: x.memory.square * x.memory.turns == 0)
    assert loop.failure(solver, [linear, true, false], []) == (false, "abort by own")


def test_the_first_lemma_that_an_event_breaks_is_named(only_aborts, loop, solver):
    lemmas = [of_loops(lambda x: x.memory.turns >= 0), of_loops(lambda x: x.memory.turns == 0)]
    assert loop.failure(solver, lemmas, []) == (lemmas[1], "abort by own")


def test_the_bounds_must_speak_of_the_state_after_each_event(only_aborts, solver, monkeypatch):
    monkeypatch.setattr(loops, "_takes_turns", lambda _: False)
    true = of_loops(lambda x: x.memory.turns >= 0)
    assert AnyLoop().failure(solver, [true], []) == (true, "abort by own")


def test_lemmas_that_cannot_hold_are_a_contradiction(only_aborts, loop, solver):
    false = always(lambda state, agent: state[agent].work < state[agent].work)
    with pytest.raises(ContradictionError, match="cannot hold"):
        loop.failure(solver, [], [false])


@pytest.mark.parametrize("kind", ["spawn", "call", "compact"])
def test_the_digest_sees_the_events_that_wait_for_a_wave_with_their_prices(loop, monkeypatch, kind):
    def marked(state, move, honest=machine.TRANSITIONS[kind]):
        taken = honest(state, move).needs(IntTerm("in_guard") > 0)
        return replace(taken, attempt=taken.attempt.add(move.agent, late=IntTerm("in_update")))

    monkeypatch.setitem(machine.TRANSITIONS, kind, marked)
    read = variables(list(loop.of_waves_and_memory()))
    assert {"in_guard", "in_update"} <= read and "cost" not in read


# Of a wave of 3 with results of 2 and peaks of 5, one is live and two are done. The other children
# have results of 2 and peaks of 4 between them, of which 1 has landed.
AT_THE_LIMITS = {
    **{"wave.live.0": 1, "wave.done.0": 2, "x.sum.result": 8, "x.sum.subtree_peak": 19},
    **{"landed": 5, "coming": 3, "crowd": 8, "x.loop_has_pooled": True},
}


@pytest.mark.parametrize(
    ("change", "possible"),
    [
        ({}, True),
        ({"landed": 4, "coming": 2}, True),
        ({"wave.live.0": 0, "wave.done.0": 0, "landed": 0, "coming": 0, "crowd": 0}, True),
        ({"crowd": 9, "x.loop_has_pooled": False}, True),
        ({"crowd": 9}, False),
        ({"coming": 4}, False),
        ({"coming": 1}, False),
        ({"landed": 3}, False),
        ({"wave.live.0": 2, "coming": 4}, False),
    ],
)
def test_what_counting_the_children_allows(change, possible):
    wave = Substitution(for_wave(0, any_loop().flat()))
    counted = loops._counts([loops._Copies(per_turn=2, copies=3, result=2, subtree_peak=5)], [wave])
    values = AT_THE_LIMITS | {f"trait.{x}": True for x in ("loops", "delegation")} | change
    assert evaluate(counted, values, {}) == possible

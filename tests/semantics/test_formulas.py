"""What the model offers beside its events: formulas, premises, margins and absent limits."""

from fractions import Fraction
from itertools import product

import pytest

from budgetproof.reference.split import split
from budgetproof.semantics import admission, contracts, guarantees, sums
from budgetproof.semantics.machine import move_of, step
from budgetproof.semantics.state import State
from budgetproof.semantics.step import SymbolicEvent
from budgetproof.semantics.trees import one_tree
from budgetproof.semantics.world import World
from budgetproof.terms import BoolTerm, IntTerm, evaluate
from budgetproof.vocabulary import ALL, NONE, Range, Tree
from tests.reference.support import child, events, lead


def last_step(agents, script, rules=NONE):
    state = State.initial(one_tree(Tree(tuple(agents)), World.of(rules)))
    for event in events(script):
        taken = step(state, move_of(state.scene, event))
        state = taken.after
    return taken


def test_the_split_is_the_references():
    for pool, minimum, fanout in product((0, 7, 20), (0, 9), (1, 3)):
        theirs = split(
            pool, depth=2, fanout=fanout, keep=Fraction(3, 4), decay=Fraction(1, 2), minimum=minimum
        )
        assert contracts.split(pool, part=3, whole=16, fanout=fanout, minimum=minimum) == theirs
    assert contracts.split(4, part=0, whole=1, fanout=1) == (0, 4)
    assert split(4, depth=0, fanout=1, keep=0, decay=1) == (0, 4)


@pytest.mark.parametrize(("priority", "among", "share"), [(2, 3, 6), (1, 1, 10), (1, 0, 0)])
def test_a_share_is_rounded_down(priority, among, share):
    assert admission.share(10, priority, among) == share


def test_exposure_counts_the_maximum_of_a_call_in_flight():
    agents, script = [lead(call_cost=Range(0, 5))], "spawn lead; begin lead 5; settle lead 2"
    for more, exposure in (("", 2), ("begin lead 5", 7)):
        taken = last_step(agents, f"{script}; {more}")
        assert sums.exposure(taken.after[taken.move.agent]) == exposure


@pytest.mark.parametrize(("script", "begun"), [("", False), ("spawn a; return a 0", True)])
def test_a_child_has_begun_from_its_spawn_on(script, begun):
    taken = last_step([lead(), child("a")], f"spawn lead; {script}; turn lead")
    assert taken.after.some("children", taken.move.agent, sums.begun) is begun


@pytest.mark.parametrize(
    ("guarantee", "limit"),
    [*product(("no-overflow", "synthesis-fits"), ("window", "pool")), ("spend-bounded", "spend")],
)
def test_a_margin_raises_the_limit_by_that_much(guarantee, limit):
    script = "spawn lead; begin lead 5; settle lead 5; join lead"
    taken = last_step([lead(synthesis=5, **{limit: 3})], script)
    goal = guarantees.GUARANTEES[guarantee]
    arguments = [taken] if guarantee == "synthesis-fits" else [taken.after, taken.move.agent]
    assert goal in guarantees.ABOUT_LIMITS
    assert [goal.within(margin).holds(*arguments) for margin in (1, 2)] == [False, True]


@pytest.mark.parametrize(
    ("limit", "fits"),
    [
        ("window", lambda state, agent: sums.CHARGED.fits_window(state, agent)),
        ("pool", lambda state, agent: sums.CHARGED.fits_pool(state, agent)),
        ("fuel", contracts.within_fuel),
    ],
)
def test_a_limit_that_the_solver_may_leave_out_binds_only_if_present(limit, fits):
    taken = last_step([lead(overhead=1, **{limit: 0})], "spawn lead; fail lead; retry lead")
    setattr(taken.move.agent.figures, f"has_{limit}", BoolTerm("present"))
    formula = fits(taken.after, taken.move.agent)
    assert [evaluate(formula, {"present": x}, {}) for x in (False, True)] == [True, False]


@pytest.mark.parametrize(
    ("script", "finished", "refused"),
    [
        ("turn lead", False, False),
        ("return lead 0", True, False),
        ("spawn a; return a 0", False, False),
        ("spawn a; return a 1", False, True),
    ],
)
def test_finishing_and_being_refused(script, finished, refused):
    taken = last_step([lead(window=0), child("a")], f"spawn lead; {script}", ALL)
    assert guarantees.root_never_returns.at(taken) is not finished
    assert guarantees.PREMISES["never-refused"].at(taken) is not refused


def test_only_the_line_is_at_stake_for_a_guarantee_but_every_agent_for_another_invariant():
    taken = last_step([lead(), child("a")], "spawn lead")
    goal = guarantees.no_overflow
    other = type(goal)("other", lambda state, agent: True)
    found = [
        guarantees.at_stake(x, taken.after, taken.move.agent) for x in (goal, goal.within(1), other)
    ]
    assert [[node.name for node in nodes] for nodes in found] == [["lead"], ["lead"], ["lead", "a"]]


def test_which_goals_gain_from_premises():
    goals = [*guarantees.GUARANTEES.values(), guarantees.never_refused]
    gaining = [goal.name for goal in goals if guarantees.gains_from_premises(goal)]
    assert gaining == ["no-false-pass", "nothing-silent", "terminates", "never-refused"]
    premises = [*guarantees.PREMISES, guarantees.loops_within_bounds.name]
    assert premises == list(World.of(ALL).premises)


@pytest.mark.parametrize("kept", ["debits", "results", "grant", "reserve", "slot", "reserved"])
def test_anything_that_an_ended_agent_keeps_is_a_leak(kept):
    taken = last_step([lead()], "spawn lead; return lead 0")
    agent = taken.move.agent
    assert guarantees.no_leak.holds(taken.after, agent)
    assert not guarantees.no_leak.holds(taken.after.set(agent, **{kept: 1}), agent)


def test_a_draw_of_unknown_size_is_judged_only_if_it_is_refused():
    spawned = last_step([lead(window=2)], "spawn lead", ALL)
    taken = step(spawned.after, SymbolicEvent("work", spawned.move.agent, IntTerm("size")))
    assert evaluate(guarantees.no_needless_refusal.at(taken), {"size": 1}, {})


def test_an_agent_that_may_be_the_root_owes_a_full_report_only_if_it_is():
    taken = last_step([lead()], "spawn lead; cancel lead")
    taken.move.agent.figures.has_parent = BoolTerm("child")
    formula = guarantees.nothing_silent.at(taken)
    assert [evaluate(formula, {"child": x}, {}) for x in (False, True)] == [False, True]

"""Which questions a proof for any tree asks, and what comes of the answers."""

import pytest

from budgetproof.kernel import failures as asking
from budgetproof.kernel.facts import facts
from budgetproof.kernel.failures import failures
from budgetproof.kernel.frame import Frames
from budgetproof.kernel.induction import Prover, Trees
from budgetproof.kernel.lemmas import corollary, file_of, summable, transitive
from budgetproof.kernel.library import Library
from budgetproof.kernel.obligations import Goal, Knowledge, Part, follows_from
from budgetproof.semantics.figures import NeedsTreeError
from budgetproof.semantics.properties import always, each_step
from budgetproof.semantics.sums import live
from budgetproof.semantics.world import World
from budgetproof.solver import GaveUpError, Model, Solvers, UndecidedError
from budgetproof.terms import IntTerm, implies, not_
from budgetproof.vocabulary import ALL, NONE


@always
def nobody_works(state, agent):
    return state[agent].work == 0


@always
def with_a_product(state, agent):
    return state[agent].work * state[agent].calls == 0


@always
def nobody_calls(state, agent):
    return state[agent].calls == 0


@corollary
def a_corollary(state, agent):
    return state[agent].work <= 0


@summable(live)
def nobody_is_live(_, live):
    return live == 0


@transitive
def ancestors_are_live(state, upper, lower):
    return state[upper].live


def test_each_shape_of_lemma_has_its_own_questions(monkeypatch):
    monkeypatch.setattr(Frames, "kinds", ("work",))
    expected = {
        nobody_works: {"start", "work"},
        with_a_product: {"start", "work"},
        nobody_calls: {"start"},
        a_corollary: {"corollary"},
        nobody_is_live: {"one-agent", "empty-set", "two-sets"},
        ancestors_are_live: {"one-link", "two-links"},
    }
    goals = list(Knowledge(World.any()).goals(list(expected), apart=[with_a_product]))
    for lemma, names in expected.items():
        assert {x.name for x in goals if any(part.about is lemma for part in x.parts)} == names
    assert file_of(with_a_product) == "test_obligations"


def test_a_summable_lemma_says_nothing_of_the_root(solver):
    single = Frames(World.any()).single
    (agent,), known = single.agents, facts([nobody_is_live], single.state, single.agents)
    is_live, has_parent = single.state[agent].live, agent.figures.has_parent
    assert solver.solve("root", known & is_live & not_(has_parent))
    assert not solver.solve("child", known & is_live & has_parent)


@pytest.mark.parametrize(("holds", "questions"), [(True, 0), (False, 1)])
def test_only_a_property_of_steps_that_is_plainly_true_needs_no_question(holds, questions):
    goal = each_step("work")(lambda _: holds)
    assert len(list(follows_from(Knowledge(World.any()), goal, ()))) == questions


def proves(solver, prover, goal, trees=None, **more):
    return prover.proves(solver, goal, trees or Trees(NONE, frozenset()), name="test", **more)


def test_nothing_is_proved_of_the_named_items_alone(solver):
    def holds_an_item(state, agent):
        return state[agent].other_items > 0

    of_steps = each_step("work")(lambda step: holds_an_item(step.before, step.move.agent))
    prover, trees = Prover(Library([], "")), Trees(NONE, frozenset({"items", "work"}))
    for goal, lemmas in ((of_steps, []), (nobody_works, [always(holds_an_item)])):
        with pytest.raises(NeedsTreeError, match="known one by one"):
            proves(solver, prover, goal, trees, lemmas=lemmas)


@each_step("work")
def work_is_never_refused(step):
    return step.accepted


def test_a_premise_is_proved_of_the_trees_unless_they_assume_it(solver):
    def proved(rules, assumed=()):
        trees = Trees(rules, frozenset({"work"}), assumed=frozenset(assumed))
        return "never-refused" in Prover(Library([], "")).premises(solver, trees, name="test")

    assert [proved(NONE), proved(ALL), proved(NONE, ["never-refused"])] == [True, False, False]


def test_an_answer_is_remembered_with_its_lemmas_but_asked_again_for_a_second_solver(
    solver, monkeypatch
):
    monkeypatch.setattr(Frames, "kinds", ("work",))
    prover = Prover(Library([], ""))
    assert not proves(solver, prover, nobody_calls)
    assert proves(solver, prover, nobody_calls, lemmas=[nobody_calls])
    goal = always(lambda state, agent: implies(state[agent].work > 1, state[agent].work > 0))
    assert proves(solver, prover, goal)
    with Solvers(1, record=True) as solvers:
        assert solvers.run(lambda recording: proves(recording, prover, goal))
    assert len(solvers.obligations) == 1


NUMBER = IntTerm("number")
PARTS = {"true": NUMBER + 1 > NUMBER, "hard": NUMBER + 2 > NUMBER, "false": NUMBER > 0}


def failing(solver):
    """What is said of each part that is not proved: the trouble, or else nothing."""
    parts = [Part(name, holds) for name, holds in PARTS.items()]
    goal = Goal("goal", Frames(World.any()).single, [], True, parts)
    return [(x.part.about, x.trouble) for x in failures(solver, "test", goal)]


def test_only_the_parts_that_are_false_fail(solver):
    assert failing(solver) == [("false", "")]


@pytest.mark.parametrize(
    ("error", "failed"),
    [
        (GaveUpError, [("hard", "no answer"), ("false", "")]),
        (UndecidedError, [(name, "no answer") for name in PARTS]),
    ],
)
def test_each_lemma_is_tried_alone_if_the_solver_gives_up(solver, monkeypatch, error, failed):
    def holds(solver, title, goal, honest=asking.holds):
        if any(part.about == "hard" for part in goal.parts):
            raise error("", "no answer")
        return honest(solver, title, goal)

    monkeypatch.setattr(asking, "holds", holds)
    assert failing(solver) == failed


@pytest.mark.parametrize("values", [None, Model({"number": 1})], ids=["none", "wrong ones"])
def test_every_part_fails_if_the_solvers_values_break_none(solver, monkeypatch, values):
    monkeypatch.setattr(solver, "solve", lambda *_: values)
    trouble = "test.goal: the solver's values do not bear out its answer"
    assert failing(solver) == [(name, trouble) for name in PARTS]

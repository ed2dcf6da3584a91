"""True claims, each of which needs another part of the prover. All must be proved."""

import pytest

from budgetproof.claims import (
    ALL,
    NONE,
    always,
    each_step,
    implies,
    no_false_pass,
    no_needless_refusal,
    no_overflow,
    no_self_grading,
    not_,
    nothing_silent,
    summable,
    synthesis_fits,
    when,
)
from budgetproof.kernel.evidence import Question
from budgetproof.kernel.induction import Trees
from tests.kernel.offers import by_some_theorem, judge_of, prepare


@each_step("work")
def a_refusal_leaves_each_pool_as_it_was(step):
    """The observer must be chosen for the statement's line, though a check fails too."""
    state, agent = step.after, step.move.agent
    return step.accepted | state.along_line(agent, lambda x: no_overflow.holds(state, x))


@each_step("spawn")
def a_line_is_the_same_twice(step):
    one, other = (
        step.before.along_line(step.move.agent, lambda x: x.figures.has_pool) for _ in range(2)
    )
    return one == other


@each_step("spawn")
def a_spawn_is_below_its_live_parent(step):
    agent = step.move.agent
    counted = step.attempt.some("below", agent.parent, lambda x: when(x.live))
    return implies(agent.figures.has_parent, counted & agent.parent.has("children", agent))


@pytest.mark.parametrize(
    ("goal", "rules"),
    [
        (no_overflow, ALL),
        (synthesis_fits, ALL),
        (no_needless_refusal, ALL),
        (no_self_grading, ALL),
        (nothing_silent, ALL),
        (a_refusal_leaves_each_pool_as_it_was, ALL),
        (a_line_is_the_same_twice, NONE),
        (a_spawn_is_below_its_live_parent, NONE),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_a_true_property_is_proved(solvers, prover, goal, rules):
    trees = Trees(rules, frozenset({"work", "items", "inputs", "grading"}))
    assert solvers.run(lambda solver: prover.proves(solver, goal, trees, name="true"))


def test_a_claims_own_lemmas_and_assumptions_are_used(solvers, prover):
    def work(agent):
        return agent.work

    no_set_works = summable(work)(lambda _, total: total == 0)
    nothing_below = always(lambda state, agent: state.sum("below", agent, work) == 0)
    trees = Trees(NONE, frozenset({"work"}), given=(lambda agent: agent.work_most == 0,))
    assert solvers.map(
        lambda solver, x: prover.proves(solver, nothing_below, trees, name="true", lemmas=x),
        [[no_set_works], []],
    ) == [True, False]


def test_premises_are_proved_and_then_used(solvers, prover):
    nobody_is_deferred = always(lambda state, agent: not_(state[agent].deferred))
    assert solvers.map(
        lambda solver, rules: prover.proves(
            solver, nobody_is_deferred, Trees(rules, frozenset()), name="true"
        ),
        [NONE, ALL],
    ) == [True, False]


@pytest.mark.parametrize(
    ("text", "goal", "endless"),
    [
        ("[agents.a]\nwindow = 8\nreturns = 4\ndelegates = {fanout = 2}", no_overflow, True),
        (
            "[agents.a]\nfuel = 3\ndelegates = {fanout = 1}\n[rules]\nall = true",
            no_false_pass,
            False,
        ),
        (
            '[agents.a]\npool = 13\nwork = 8\n[agents.b]\nparent = "a"\nsynthesis = 5',
            synthesis_fits,
            False,
        ),
    ],
)
def test_a_design_that_just_fits_is_proved_by_its_ceilings(solvers, prover, text, goal, endless):
    def proves(solver):
        judge = prepare(solver, judge_of(prover, text))
        return by_some_theorem(solver, judge, Question(goal)), judge.endless

    assert solvers.run(proves) == (True, endless)

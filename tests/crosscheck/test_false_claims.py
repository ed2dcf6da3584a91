"""Claims that are false, each in a way that a proof could overlook. None may be proved."""

from functools import cache
from pathlib import Path

import pytest

from budgetproof.claims import (
    ALL,
    NONE,
    OCCUPANCY,
    Bounds,
    Stage,
    all_of,
    always,
    any_of,
    arithmetic,
    each_step,
    implies,
    instead,
    ledger_exact,
    no_overflow,
    not_,
    summable,
    theorem,
    when,
)
from budgetproof.claims.decide import decide_all
from budgetproof.claims.declare import named
from budgetproof.claims.load import load_claims
from budgetproof.designs import parse_design
from budgetproof.kernel.designs import DesignJudge
from budgetproof.kernel.evidence import Question
from budgetproof.kernel.induction import Trees
from budgetproof.kernel.library import root_failures
from budgetproof.semantics.sums import done, live
from budgetproof.semantics.world import PREMISES
from budgetproof.vocabulary import InputError
from tests.kernel.offers import by_induction


@pytest.fixture
def verdict(solvers, prover):
    """The search is kept too short to find most counterexamples, so the proof has to fail alone."""

    def of(holds, **setting):
        if "design" not in setting:
            setting.setdefault("bounds", Bounds(agents=1, items=0, events=1))
        claim = theorem(holds=holds, witness=a_spawn, **setting)(named("claim", "A claim."))
        (result,) = decide_all(solvers, prover, [(Path(__file__), claim)])
        return result.verdict

    return of


@each_step("spawn")
def a_spawn(step):
    return step.accepted


@each_step("work")
def work_is_never_refused(step):
    return step.accepted


@always
def nobody_works(state, agent):
    return state[agent].work == 0


def test_a_true_claim_is_proved_in_this_setting(verdict):
    assert verdict(no_overflow) == "proved"


def test_a_property_of_steps_is_no_lemma(verdict):
    with pytest.raises(InputError, match="a lemma is a function under @always or @summable"):
        verdict(work_is_never_refused, lemmas=[work_is_never_refused])


def test_a_false_lemma_proves_nothing(verdict):
    @summable(live)
    def nobody_is_live(_, live):
        return live == 0

    @summable(live)
    def one_is_live_at_most(_, live):
        return (live >= 0) & (live <= 1)

    @always
    def one_child_at_a_time(state, agent):
        return state.sum("children", agent, live) <= 1

    assert verdict(nobody_works, lemmas=[nobody_works]) == "bounded"
    for lemma in (nobody_is_live, one_is_live_at_most, one_child_at_a_time):
        assert verdict(one_child_at_a_time, lemmas=[lemma]) == "bounded"


@always
def two_items_at_most(state, agent):
    return sum(when(has) for has in state[agent].holds.values()) <= 2


@always
def the_last_item_is_never_held(state, agent):
    return not_([False, *state[agent].holds.values()][-1])


@each_step("hydrate")
def no_third_hydration(step):
    return sum(when(has) for has in step.before[step.move.agent].holds.values()) < 2


@pytest.mark.parametrize(
    "goal", [two_items_at_most, the_last_item_is_never_held, no_third_hydration]
)
def test_there_may_be_more_items_than_a_proof_names(verdict, goal):
    with pytest.raises(InputError, match="known one by one"):
        verdict(goal, lemmas=[] if goal is no_third_hydration else [goal])


def test_the_named_items_cannot_be_counted(verdict):
    with pytest.raises(InputError, match="items cannot be counted"):
        verdict(always(lambda state, agent: len(state[agent].holds) <= 2))


def test_a_lemma_cannot_count_on_two_items(verdict):
    @always
    def holds_only_named_items(state, agent):
        me = state[agent]
        return me.item_tokens == sum(when(has, item.tokens) for item, has in me.holds.items())

    @always
    def holds_two_tokens_at_most(state, agent):
        return state[agent].item_tokens <= 2

    def items_are_tiny(agent):
        return all_of(*(item.tokens == 1 for item in agent.reads))

    with pytest.raises(InputError, match="only the items of a design"):
        verdict(holds_two_tokens_at_most, lemmas=[holds_only_named_items], given=[items_are_tiny])


def test_an_assumption_about_each_item_brings_no_item_into_being(verdict):
    @always
    def reads_something(_, agent):
        return agent.figures.read_tokens > 0

    def reads_every_item(agent):
        return all_of(*(read & (item.tokens > 0) for item, read in agent.reads.items()))

    assert verdict(reads_something, given=[reads_every_item]) == "violated"


def test_the_item_of_an_event_can_be_spoken_of(verdict):
    @each_step("hydrate")
    def the_item_is_held(step):
        return step.attempt[step.move.agent].holds[step.move.item]

    assert verdict(the_item_is_held) == "proved"


def test_agents_cannot_be_counted_by_going_through_a_scene(verdict):
    @always
    def one_is_live_at_most(state, agent):
        return sum(when(state[each].live) for each in state.scene.nodes) <= 1

    with pytest.raises(InputError, match="known one by one"):
        verdict(one_is_live_at_most)


@always
def the_root_never_works(state, agent):
    return agent.name != "root" or state[agent].work == 0


@each_step("hydrate")
def the_spec_is_never_read(step):
    return step.move.item.name != "spec"


@always
def parents_are_running(state, agent):
    return implies(state[agent].live & agent.figures.has_parent, state[agent.parent].running)


@pytest.mark.parametrize(
    "goal", [the_root_never_works, the_spec_is_never_read, parents_are_running]
)
def test_a_proof_for_any_tree_refuses_to_guess(verdict, goal):
    with pytest.raises(InputError, match=r"is known|are known"):
        verdict(goal)


def test_a_misspelt_rule_is_not_one_that_never_refuses(verdict):
    @each_step("work")
    def never_refused(step):
        return not_(step.refused_by("conservaton"))

    with pytest.raises(InputError, match="did you mean 'conservation'"):
        verdict(never_refused)


def test_two_statements_about_a_line_can_fail_at_two_unnamed_ancestors(verdict):
    @each_step("spawn")
    def one_limit_is_absent_far_up(step):
        agent = step.move.agent

        def absent_far_up(limit, other):
            def holds(node):
                near = node.same(agent) | node.same(agent.parent)
                return near | not_(getattr(node.figures, limit)) | getattr(node.figures, other)

            return step.before.along_line(agent, holds)

        return any_of(
            absent_far_up("has_pool", "has_spend"), absent_far_up("has_spend", "has_pool")
        )

    assert verdict(one_limit_is_absent_far_up) == "bounded"


def test_a_line_cannot_be_taken_to_fail(verdict):
    @each_step("work")
    def refused_only_on_overflow(step):
        return step.accepted | not_(OCCUPANCY.fits(step.attempt, step.move.agent))

    assert verdict(refused_only_on_overflow) == "bounded"


def test_an_assumption_that_only_the_root_meets_leaves_the_root(verdict):
    assert verdict(nobody_works, given=[lambda agent: not_(agent.has_parent)]) == "bounded"


def test_an_assumption_that_no_root_meets_is_an_error(verdict):
    with pytest.raises(InputError, match="no root meets them"):
        verdict(nobody_works, given=[lambda agent: agent.has_parent])


def test_twins_are_the_same_in_a_design_and_in_any_tree(verdict):
    @each_step("spawn")
    def twins_are_untouched(step):
        before, after = (x.sum("twins", step.move.agent, live) for x in (step.before, step.after))
        return before == after

    assert verdict(twins_are_untouched, design='[agents.a]\ntask = "t"') == "violated"
    assert verdict(twins_are_untouched) != "proved"


SIBLINGS = '[agents.a]\n[agents.b]\nparent = "a"\n[agents.c]\nparent = "a"\nafter = ["b"]'


@always
def no_input_is_done(state, agent):
    return state.sum("inputs", agent, done) == 0


def test_an_event_can_break_an_invariant_of_a_sibling(solvers, prover):
    design = parse_design(SIBLINGS, "siblings").with_rules(ALL)
    assert solvers.map(
        lambda solver, goal: by_induction(solver, DesignJudge(prover, design), Question(goal)),
        [no_input_is_done, ledger_exact],
    ) == [False, True]


@pytest.mark.parametrize(("name", "expected"), [("lead", "proved"), ("worker", "bounded")])
def test_a_claim_about_a_design_can_name_an_agent(verdict, name, expected):
    @always
    def makes_four_calls_at_most(state, agent):
        return agent.name != name or state[agent].calls <= 4

    design = '[agents.lead]\n[agents.worker]\nparent = "lead"\ncalls = 5'
    assert verdict(makes_four_calls_at_most, design=design) == expected


def test_a_counterexample_can_break_an_invariant_of_a_sibling(verdict):
    assert verdict(no_input_is_done, design=SIBLINGS) == "violated"


@pytest.mark.parametrize("name", ["notes", "other_notes", "a.other_b", "two words", "é)(|;"])
def test_the_name_of_an_item_changes_no_proof(solvers, prover, name):
    text = f'[agents.a]\nreads = ["{name}"]\n[items."{name}"]\ntokens = 2'
    forgetful = parse_design(text, "item").with_rules(ALL.but(record_eviction=False))
    assert solvers.map(
        lambda solver, x: by_induction(solver, DesignJudge(prover, x), Question(ledger_exact)),
        [forgetful, forgetful.with_rules(NONE), forgetful.with_rules(ALL)],
    ) == [False, False, True]


@pytest.mark.parametrize(
    "holds",
    [
        lambda x: 1 // (0 - x - 2) == 0,
        lambda x: (x + 1) // -2 * -2 <= x + 1,
        lambda x: x // 0 == 0,
        lambda x: x // x == 1,
    ],
)
def test_division_rounds_down_and_is_undefined_at_zero(solvers, prover, holds):
    (result,) = decide_all(solvers, prover, [(Path(__file__), arithmetic(holds))])
    assert result.verdict == "violated"


def test_an_assumed_premise_is_about_the_past_and_not_about_the_next_step(solvers, prover):
    trees = Trees(ALL, assumed=frozenset(PREMISES))
    nobody_is_deferred = always(lambda state, agent: not_(state[agent].deferred))
    assert solvers.map(
        lambda solver, goal: prover.proves(solver, goal, trees, name="assumed"),
        [nobody_is_deferred, work_is_never_refused],
    ) == [True, False]


CASES = Path(__file__).parents[1] / "cases/proofs"


def test_a_grader_far_down_has_a_sibling_to_grade(solvers, prover):
    claim = load_claims(CASES / "fourth_agent.py", "on-any-tree")
    assert [x.verdict for x in decide_all(solvers, prover, claim)] == ["violated"]


def test_a_line_is_listed_only_in_a_design(solvers, prover):
    any_tree, chain = load_claims(CASES / "whole_line.py")
    assert [x.verdict for x in decide_all(solvers, prover, [chain])] == ["violated"]
    with pytest.raises(InputError, match="known one by one; use a sum, or along_line"):
        decide_all(solvers, prover, [any_tree])


def far_up(agent, node):
    return not_((node == agent) | (node == agent.parent))


@each_step("spawn")
def one_ancestor_is_far_up_at_most(step):
    along, agent = step.before.along_line, step.move.agent
    return along(
        agent,
        lambda x: along(agent, lambda y: not_(far_up(agent, x) & far_up(agent, y)) | (x == y)),
    )


@pytest.mark.parametrize(
    "goal",
    [
        one_ancestor_is_far_up_at_most,
        each_step("hydrate")(lambda step: step.move.item in step.move.agent.figures.reads),
        each_step("spawn")(lambda step: len(list(step.move.agent.figures.reads)) <= 2),
        each_step("spawn")(lambda step: len(step.before.scene.items) <= 2),
        each_step("spawn")(lambda step: len(step.after.changed) == 2),
        each_step("spawn")(lambda step: step.after[step.move.agent.parent].started["role"] == 0),
        always(lambda state, agent: state[agent].other_items <= state[agent].item_tokens),
    ],
)
def test_what_differs_between_the_frame_and_a_tree_raises(verdict, goal):
    with pytest.raises(InputError, match="NeedsTreeError"):
        verdict(goal)


def test_two_references_to_one_agent_are_equal(verdict):
    assert verdict(each_step("grade")(lambda x: x.move.subject != x.move.agent)) == "bounded"


def test_a_measure_above_0_for_some_need_not_add_up_to_more(verdict):
    def above_one(agent):
        return agent.work - 1

    @always
    def adds_up(state, agent):
        some = state.some("children", agent, above_one)
        return implies(some, state.sum("children", agent, above_one) > 0)

    assert verdict(adds_up) == "bounded"


def test_a_measure_that_is_0_of_its_own_agent_is_not_0_of_others(verdict):
    @cache
    def larger_than(parent):
        return lambda child: when(child.figures.overhead > parent.figures.overhead)

    @always
    def no_child_is_larger(state, agent):
        return state.sum("children", agent, larger_than(agent)) == 0

    assert verdict(no_child_is_larger, lemmas=[no_child_is_larger]) == "bounded"


def test_another_event_has_its_own_price_and_may_wait_for_its_wave(verdict):
    @each_step("call")
    def compacting_costs_the_same(step):
        other, agent = instead(step, "compact").attempt, step.move.agent
        return other[agent].maximum == step.attempt[agent].maximum

    @each_step("drop")
    def a_deferred_child_can_try_again(step):
        parent = step.before[step.move.agent.parent]
        ready = step.before[step.move.agent].waiting & parent.working & not_(parent.flying)
        ready &= (parent.stage == Stage.CALLED) & (parent.calls >= 1)
        ready &= parent.calls < parent.figures.calls_most
        return implies(ready, instead(step, "spawn").possible)

    assert verdict(compacting_costs_the_same) == "bounded"
    assert verdict(a_deferred_child_can_try_again) == "bounded"


def test_a_lemma_about_inputs_cannot_rest_on_itself(solvers, prover):
    """Two agents that are each other's inputs would each have it from the other."""

    def big(agent):
        return when(agent.figures.overhead > 0)

    @always
    def big_agents_have_big_inputs(state, agent):
        return implies(agent.figures.overhead > 0, state.sum("inputs", agent, big) > 0)

    none_is_big = summable(big, over=("inputs",))(lambda _, count: count == 0)
    lemmas = [big_agents_have_big_inputs, none_is_big]
    (unproved,) = root_failures(solvers, lemmas, [none_is_big])
    assert unproved.failure.goal.name == "one-agent"

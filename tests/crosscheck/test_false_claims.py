"""Claims that are false, each in a way that a proof could overlook. None may be proved."""

from pathlib import Path

import pytest

from budgetproof.checking.case import Case
from budgetproof.claims import (
    ALL,
    NONE,
    OCCUPANCY,
    Bounds,
    all_of,
    always,
    any_of,
    arithmetic,
    each_step,
    implies,
    ledger_exact,
    no_overflow,
    not_,
    summable,
    theorem,
    when,
)
from budgetproof.claims.decide import decide_all
from budgetproof.claims.declare import named
from budgetproof.designs import parse_design
from budgetproof.proving.induction import Trees
from budgetproof.semantics.sums import done, live
from budgetproof.semantics.world import PREMISES
from budgetproof.vocabulary import InputError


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

    with pytest.raises(InputError, match="holds-only-named-items: only the items of a design"):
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
        lambda solver, goal: Case(solver, prover, design, "siblings").proves(goal),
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
        lambda solver, x: Case(solver, prover, x, "item").proves_explicitly(ledger_exact),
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

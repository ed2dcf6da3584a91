"""A design's judge takes right evidence, and no other: theorems, invariants and runs."""

from contextlib import nullcontext
from dataclasses import replace

import pytest

from budgetproof.kernel import replay
from budgetproof.kernel.designs import DesignJudge
from budgetproof.kernel.evidence import (
    ChosenCopies,
    FromLemmas,
    Invariant,
    NeverAccepted,
    Run,
)
from budgetproof.kernel.induction import Prover
from budgetproof.kernel.library import Library
from budgetproof.kernel.runs import copies_of
from budgetproof.kernel.theorems import Theorem
from budgetproof.semantics import guarantees as goals
from budgetproof.semantics.finishing import can_finish, never_stuck
from budgetproof.semantics.machine import TRANSITIONS
from budgetproof.semantics.properties import always, each_step
from budgetproof.semantics.turns import price
from budgetproof.solver import Solvers
from budgetproof.terms import IntTerm, not_
from budgetproof.vocabulary import NONE, ContradictionError, Event, Phase, Schedule
from budgetproof.vocabulary.blocks import Block, Blocks
from tests.kernel.offers import Trial, events_of, judge_of, run_of

OVER_BY_4 = "[agents.a]\nwindow = 5\nwork = [0, 9]\n"
FITS = "[agents.a]\nwindow = 9\nwork = [0, 9]\n"
CHILD = "[agents.b]\nparent = 'a'\n"
CHECKED = "[rules]\nconservation = 'operation'\n"
CEILINGS = "limits-hold-the-ceilings"
PEAKS = "peaks-are-within-the-ceilings"
FAULT = frozenset({"settle-twice"})
WORK, PHASE = IntTerm("s0.work"), IntTerm("s0.phase")


def with_library(on, text, *statements):
    """A trial whose library has these statements, whether or not they are true."""
    honest = on(text)
    return Trial(honest.solver, DesignJudge(Prover(Library(statements, "")), honest.judge.design))


# Theorems


def test_a_theorem_proves_what_meets_its_hypothesis(on):
    fits, over = on(FITS), on(OVER_BY_4)
    assert [each.offer(goals.no_overflow, CEILINGS) for each in (fits, over)] == [True, False]
    assert [each.verdict("no-overflow") for each in (fits, over)] == ["proved", "unknown"]
    assert fits.result("no-overflow").evidence == (f"theorem {CEILINGS}",)
    assert fits.verdict("synthesis-fits") == "unknown"


def test_the_least_margin_is_kept_and_is_no_verdict(on):
    trial, kept = on(OVER_BY_4), []
    for margin in (3, 6, 4, 5, -1):
        accepted = trial.offer(goals.no_overflow, CEILINGS, margin=margin)
        kept.append((accepted, trial.judge.margin(goals.no_overflow)))
    assert kept == [(False, None), (True, 6), (True, 4), (True, 4), (False, 4)]
    nearly = on(OVER_BY_4.replace("5", "8"))
    assert nearly.offer(goals.no_overflow, CEILINGS, margin=1)
    assert nearly.verdict("no-overflow") == "unknown"


def test_only_a_goal_about_an_amount_has_a_margin_and_none_is_negative(on):
    theorem = "graders-are-independent"
    assert [on(FITS).offer(goals.no_self_grading, theorem, margin=n) for n in (0, 1)] == [
        True,
        False,
    ]
    assert not on("[agents.a]").offer(goals.no_overflow, Invariant(), margin=-1)


def test_a_theorem_proves_no_other_goal(on):
    assert not on(OVER_BY_4).offer(goals.no_overflow, "graders-are-independent")


def test_a_bound_on_one_kind_asks_nothing_of_the_others_and_says_nothing_of_them(on):
    trial = on(FITS + CHILD + "work = 2")
    assert [trial.offer(goals.peak, PEAKS, "b", margin) for margin in (1, 2)] == [False, True]
    assert not trial.offer(goals.peak, PEAKS, None, 2)
    assert [trial.judge.margin(goals.peak, kind) for kind in ("a", "b", None)] == [None, 2, None]
    over = on(OVER_BY_4 + CHILD)
    assert over.offer(goals.no_overflow, CEILINGS, "b")
    assert over.verdict("no-overflow") == "unknown"


def test_a_goal_about_steps_asks_its_hypothesis_of_every_kind(on):
    trial = on("[agents.a]\nwindow = 1\nsynthesis = 2\n" + CHILD)
    assert not trial.offer(goals.synthesis_fits, "limits-hold-each-join", "b")


def test_a_premise_has_to_be_proved_first_and_is_among_the_evidence(on):
    trial, theorem = on(FITS), "losses-are-reported-or-never-happen"
    assert not trial.offer(goals.nothing_silent, theorem)
    assert trial.offer(goals.never_refused, "no-check-can-fail")
    assert trial.offer(goals.limits_hold_floors, "no-limit-is-below-a-floor")
    assert trial.offer(goals.nothing_silent, theorem)
    evidence = (f"theorem {theorem}", "theorem no-check-can-fail")
    assert trial.result("nothing-silent").evidence == evidence


def test_a_later_invariant_may_rest_on_a_premise(on):
    trial = on(FITS)
    assert trial.judge.whole().scene.world.premises["never-refused"] is False
    assert trial.offer(goals.never_refused, "no-check-can-fail")
    assert trial.judge.whole().scene.world.premises["never-refused"] is True


def test_a_fault_voids_every_theorem_and_lemma(on):
    assert not on(FITS, faults=FAULT).offer(goals.no_overflow, CEILINGS)
    assert [on(FITS, faults=x).offer(goals.no_overflow, Invariant()) for x in ((), FAULT)] == [
        True,
        False,
    ]


def test_the_premises_of_a_clean_run_give_no_guarantee(on):
    trial = on(OVER_BY_4 + CHECKED).clean
    assert not trial.offer(goals.nothing_silent, "losses-are-reported-or-never-happen")


@pytest.mark.parametrize("evidence", [FromLemmas(), ChosenCopies({}), NeverAccepted("a", "spawn")])
def test_evidence_of_another_sort_proves_nothing(on, evidence):
    trial = on(OVER_BY_4)
    assert not trial.offer(goals.no_overflow, evidence)
    assert not trial.offer(goals.loops_within_bounds, evidence)


def own(goal, holds):
    return Theorem("own", goal, holds)


def test_a_theorem_that_is_not_in_the_library_is_proved_here(on):
    def window_holds_the_ceilings(most, margin):
        load = most.own + most.below["result"] + most.figures.synthesis
        return not_(most.figures.has_pool) & (load <= most.figures.window + margin)

    right = own(goals.no_overflow, window_holds_the_ceilings)
    fits, over = on(FITS), on(OVER_BY_4)
    assert fits.offer(goals.no_overflow, right)
    assert fits.result("no-overflow").evidence == ("lemmas",)
    assert [over.offer(goals.no_overflow, right, margin=n) for n in (0, 3, 4)] == [
        False,
        False,
        True,
    ]


@pytest.mark.parametrize("hypothesis", [True, False])
def test_a_false_theorem_proves_nothing(on, hypothesis):
    assert not on(OVER_BY_4).offer(goals.no_overflow, own(goals.no_overflow, lambda *_: hypothesis))


def test_a_theorem_of_its_own_assumes_its_hypothesis_of_every_kind(on):
    def holds_two_at_most(most, _):
        return most.own + most.below["result"] + most.figures.synthesis <= 2

    at_most_two = own(goals.peak, holds_two_at_most)
    assert on("[agents.a]\n" + CHILD).offer(goals.peak, at_most_two, "b", 2)
    assert not on(FITS + CHILD).offer(goals.peak, at_most_two, "b", 2)


def test_a_hypothesis_cannot_be_made_false_by_proving_one_more_premise(on):
    def unproved(most, _):
        return not_(most.world.premises["floors-honoured"])

    assert not on(FITS).offer(goals.peak, own(goals.peak, unproved), "a", 1)


def test_the_assumptions_of_an_engine_are_not_the_kernels(on):
    trial = on(OVER_BY_4)
    with trial.solver.assuming(WORK == 0):
        assert not trial.offer(goals.no_overflow, Invariant())
        assert trial.solver.prove("still assumed", WORK == 0)
    calls = on("[agents.a]\ncalls = [0, 2]\ncall_cost = 1")
    too_many = (*events_of("spawn a"), Block(4, events_of("begin a 1; settle a 1")))
    with trial.solver.assuming(False):
        assert not calls.observe(Run(Blocks(too_many, copies_of(calls.judge.design))))


def test_a_second_solver_gets_an_obligation_for_each_sort_of_evidence(prover):
    with Solvers(1, record=True) as solvers:
        solver = solvers.run(lambda solver: solver)
        fits, over = (Trial(solver, judge_of(prover, text)) for text in (FITS, OVER_BY_4))
        assert fits.offer(goals.no_overflow, CEILINGS)
        assert not over.offer(goals.no_overflow, CEILINGS)
        assert fits.offer(goals.no_overflow, Invariant())
        assert over.offer(goals.no_overflow, run_of("spawn a; work a 6"))
    assert [(x.name, x.answer) for x in solvers.obligations] == [
        ("test.hypothesis", "unsat"),
        ("test.invariant", "unsat"),
        ("test.schedule", "sat"),
    ]


# Invariants


@always
def works_at_most_nine(state, agent):
    return state[agent].work <= 9


@always
def works_at_most_five(state, agent):
    return state[agent].work <= 5


@pytest.mark.parametrize(
    ("goal", "parts", "accepted"),
    [
        pytest.param(works_at_most_nine, [WORK <= 9], True, id="right"),
        pytest.param(works_at_most_nine, [], False, id="empty"),
        pytest.param(works_at_most_five, [WORK <= 9], False, id="too weak"),
        pytest.param(works_at_most_five, [WORK <= 5], False, id="not kept"),
        pytest.param(works_at_most_five, [PHASE >= 0, WORK <= 5], False, id="one is not kept"),
        pytest.param(works_at_most_five, [False], False, id="false"),
        pytest.param(works_at_most_five, [PHASE == 4, WORK == 0], False, id="not at the start"),
        pytest.param(
            works_at_most_nine, [WORK <= 9, IntTerm("x") >= IntTerm("x") - 1], False, id="foreign"
        ),
    ],
)
def test_an_invariant_holds_at_first_is_kept_and_gives_the_goal(on, goal, parts, accepted):
    assert with_library(on, FITS).offer(goal, Invariant(parts)) == accepted


def test_an_invariant_gives_a_bound_on_one_kind(on):
    trial = on(FITS + CHILD + "work = [0, 2]")
    assert [trial.offer(goals.peak, Invariant(), "b", n) for n in (1, 2)] == [False, True]
    assert not trial.offer(goals.peak, Invariant(), None, 2)
    assert trial.offer(goals.no_overflow, Invariant())
    assert trial.result("no-overflow").evidence == ("invariant",)


def test_a_goal_about_steps_counts_those_that_are_refused_unless_the_run_is_clean(on):
    trial = on(OVER_BY_4 + CHILD + CHECKED)
    assert not trial.offer(goals.never_refused, Invariant())
    assert trial.offer(goals.never_refused, Invariant(), "b")
    assert trial.clean.offer(goals.never_refused, Invariant())
    assert not trial.clean.offer(each_step("work")(lambda step: step.refused), Invariant())


def test_a_refusal_can_break_an_invariant_unless_the_run_is_clean(on):
    never_short = always(lambda state, agent: state[agent].shortfall == 0)
    evidence = Invariant([IntTerm("s0.shortfall") == 0])
    trial = with_library(on, OVER_BY_4 + CHECKED)
    assert [each.offer(never_short, evidence) for each in (trial, trial.clean)] == [False, True]


def test_a_mishap_can_happen_unless_the_run_is_clean(on):
    never_fails = always(lambda state, agent: not_(state[agent].failed))
    resolves_all = each_step("return")(lambda step: step.move.unresolved == 0)
    trial = with_library(on, "[agents.a]\nmay_fail = true")
    for goal, parts in ((never_fails, [PHASE != Phase.FAILED]), (resolves_all, [])):
        assert [x.offer(goal, Invariant(parts)) for x in (trial, trial.clean)] == [False, True]


DISCOUNTED = """
[agents.a]
overhead = 1
calls = 1
output = 1
spend = "$1"
price = { input = 2, output = 3, cache_read = 1 }
"""


def test_an_invariant_allows_for_discounts(on):
    @each_step("answer")
    def the_full_price_is_billed(step):
        before, after = (state[step.move.agent] for state in (step.before, step.attempt))
        return after.billed - before.billed == price(before, step.move.tokens)

    trial = with_library(on, DISCOUNTED)
    assert not trial.offer(the_full_price_is_billed, Invariant())
    assert trial.at_full_price.offer(the_full_price_is_billed, Invariant())


def test_no_invariant_of_the_listed_agents_speaks_for_those_left_out(on):
    assert not on("[agents.a]\ndelegates.fanout = 30").offer(goals.no_self_grading, Invariant())


def test_lemmas_that_contradict_each_other_are_a_contradiction(on):
    trial = with_library(
        on, OVER_BY_4, always(lambda state, agent: state[agent].work < state[agent].work)
    )
    with pytest.raises(ContradictionError, match="the hypotheses of a proof cannot hold"):
        trial.offer(goals.no_self_grading, Invariant())
    with pytest.raises(ContradictionError, match="the hypotheses of a proof cannot hold"):
        trial.clean.offer(goals.root_never_returns, NeverAccepted("a", "return"))


# Events that are never accepted

NO_ROOM = "[agents.a]\nwindow = 3\npool = 3\n" + CHILD + "overhead = {}\n{}\n[rules]\nall = true\n"


@pytest.mark.parametrize(
    ("overhead", "more", "event", "cannot"),
    [
        pytest.param(4, "", ("b", "spawn"), True, id="it never starts"),
        pytest.param(3, "", ("b", "spawn"), False, id="it can start"),
        pytest.param(4, "optional = true", ("b", "spawn"), False, id="it is optional"),
        pytest.param(0, "returns = 2\nslice = 1", ("b", "return"), False, id="it may claim more"),
        pytest.param(0, "returns = 4\nslice = 1", ("b", "return"), True, id="it never returns"),
        pytest.param(0, "", ("b", "work"), False, id="it need not work"),
        pytest.param(0, "", ("b", "join"), False, id="it need not join"),
    ],
)
def test_a_design_cannot_finish_without_a_needed_event(on, overhead, more, event, cannot):
    trial = on(NO_ROOM.format(overhead, more) + "over-return = 'claim'")
    assert trial.clean.offer(goals.root_never_returns, NeverAccepted(*event)) == cannot
    verdict = "violated" if cannot else "unknown"
    assert (trial.verdict("can-finish"), trial.verdict("never-stuck")) == (verdict, verdict)


def test_a_join_is_needed_and_a_child_of_an_optional_agent_is_not(on):
    joins = on("[agents.a]\nwindow = 1\nsynthesis = 2\n[rules]\ncheck-synthesis = true")
    assert not joins.offer(goals.root_never_returns, NeverAccepted("a", "join"))
    assert not joins.clean.offer(goals.no_overflow, NeverAccepted("a", "join"))
    assert not joins.clean.offer(goals.root_never_returns, NeverAccepted("a", "work"))
    assert joins.clean.offer(goals.root_never_returns, NeverAccepted("a", "join"))
    assert joins.result("can-finish").evidence == ("event never accepted",)
    below = on(NO_ROOM.format(0, "optional = true\n[agents.c]\nparent = 'b'\noverhead = 4"))
    assert not below.clean.offer(goals.root_never_returns, NeverAccepted("c", "spawn"))


def test_a_loop_needs_no_join(on, prover):
    loop = on("[agents.a]\ncalls = 1\noutput = 1")
    design = loop.judge.design.with_agents(lambda agent: replace(agent, synthesis=1))
    trial = Trial(loop.solver, DesignJudge(prover, design)).clean
    assert not trial.offer(goals.root_never_returns, NeverAccepted("a", "join"))


def test_the_rest_of_the_tree_may_make_an_event_possible(on):
    text = "[agents.a]\n" + CHILD + "[agents.c]\nparent = 'a'\nafter = ['b']\nreads = ['x']\n"
    trial = on(text + "[items.x]\ntokens = 1\n[rules]\nall = true").clean
    for event in (("c", "spawn"), ("c", "return"), ("a", "return")):
        assert not trial.offer(goals.root_never_returns, NeverAccepted(*event))


ENDLESS = "[agents.a]\nfuel = {}\n[agents.a.delegates]\nfanout = 30\n[rules]\nbreaker = 'fuel'\n"


def test_delegation_ends_where_a_spawn_is_never_accepted(on):
    ample, scarce = on(ENDLESS.format(5)), on(ENDLESS.format(0) + "[agents.b]\nparent = 'a'")
    (last,) = scarce.judge.design.frontier
    assert not ample.offer(goals.never_spawned, NeverAccepted("a/1", "spawn"), last)
    for wrong in (NeverAccepted("b", "spawn"), NeverAccepted("a/1", "work")):
        assert not scarce.offer(goals.never_spawned, wrong, last)
    assert not scarce.offer(goals.no_overflow, NeverAccepted("a/1", "spawn"), last)
    assert not scarce.offer(goals.never_spawned, NeverAccepted("a/1", "spawn"))
    assert scarce.judge.endless and scarce.judge.kinds.endless
    assert scarce.offer(goals.never_spawned, NeverAccepted("a/1", "spawn"), last)
    assert (ample.judge.endless, scarce.judge.endless) == (True, False)
    assert not scarce.judge.kinds.endless
    assert scarce.offer(goals.no_overflow, CEILINGS)
    assert scarce.result("no-overflow").evidence == (f"theorem {CEILINGS}", "event never accepted")


# Runs


def test_a_run_that_breaks_a_guarantee_is_its_counterexample(on):
    trial = on(OVER_BY_4)
    assert trial.offer(goals.no_overflow, run_of("spawn a; work a 7"))
    result = trial.result("no-overflow")
    assert (result.verdict, result.guarantee, result.evidence) == (
        "violated",
        "no-overflow",
        ("run",),
    )
    assert result.counterexample == Schedule(
        trial.judge.design.tree(), NONE, events_of("spawn a; work a 7")
    )


@pytest.mark.parametrize(
    "events",
    [
        pytest.param("", id="empty"),
        pytest.param("spawn a; work a 5", id="it fits"),
        pytest.param("spawn a; work a 10", id="more work than the design allows"),
        pytest.param("work a 7", id="before its spawn"),
        pytest.param("spawn a; spawn a; work a 7", id="an event in the middle cannot happen"),
        pytest.param("spawn z; work z 7", id="no such agent"),
        pytest.param("spawn a; work a 7; return a", id="it ends after the breach"),
    ],
)
def test_a_wrong_run_is_no_counterexample(on, events):
    trial = on(OVER_BY_4)
    assert not trial.offer(goals.no_overflow, run_of(events))
    assert trial.verdict("no-overflow") == "unknown"


def test_a_run_is_played_under_the_designs_rules_and_tree(on):
    checked, breach = on(OVER_BY_4 + CHECKED), run_of("spawn a; work a 7")
    assert not checked.offer(goals.no_overflow, breach)
    assert checked.observe(breach).events[-1].refused == "conservation"
    elsewhere = Schedule(on(OVER_BY_4).judge.design.tree(), NONE, breach.events)
    assert not on(FITS).offer(goals.no_overflow, elsewhere)


def test_a_run_answers_no_question_about_a_kind_a_margin_or_progress(on):
    trial, breach = on(OVER_BY_4), run_of("spawn a; work a 7")
    assert not trial.offer(goals.no_overflow, breach, "a")
    assert not trial.offer(goals.no_overflow, breach, margin=1)
    for each in (trial, trial.clean):
        assert not each.offer(never_stuck, breach) and not each.offer(can_finish, breach)


@pytest.mark.parametrize(
    ("run", "finishes"),
    [
        pytest.param(run_of("spawn a; return a"), True, id="clean"),
        pytest.param(run_of("spawn a"), False, id="unfinished"),
        pytest.param(run_of("spawn a; work a 7; return a"), False, id="a refusal"),
        pytest.param(run_of("spawn a; fail a; retry a; return a"), False, id="a failure"),
        pytest.param(run_of("spawn a", Event("return", "a", unresolved=1)), False, id="unresolved"),
    ],
)
def test_only_a_clean_run_shows_that_a_design_can_finish(on, run, finishes):
    trial = on(OVER_BY_4 + "may_fail = true\n" + CHECKED)
    assert trial.observe(run)
    assert trial.clean.offer(goals.root_never_returns, run) == finishes
    result = trial.result("can-finish")
    assert (result.verdict, bool(result.witness)) == ("proved" if finishes else "unknown", finishes)
    assert trial.verdict("never-stuck") == "unknown"


@pytest.mark.parametrize(("cost", "possible"), [(3, False), (4, True), (5, True), (6, False)])
def test_a_call_is_billed_from_its_cheapest_price_to_its_full_one(on, cost, possible):
    run = run_of("spawn a; call a 1", Event("answer", "a", 1, cost=cost * 10**6))
    trial = on(DISCOUNTED)
    assert bool(trial.observe(run)) == bool(trial.clean.observe(run)) == possible
    assert not trial.at_full_price.observe(run)


def test_no_run_names_its_own_price(on):
    assert not on(DISCOUNTED).observe(run_of("spawn a", Event("call", "a", 1, cost=0)))
    undiscounted = on(DISCOUNTED.replace(", cache_read = 1", ""))
    assert not undiscounted.observe(run_of("spawn a; call a 1", Event("answer", "a", 1, cost=0)))


def test_whether_it_can_finish_does_not_count_on_a_discount(on):
    trial, run = on(DISCOUNTED), run_of("spawn a; call a 1; answer a 1; return a")
    assert trial.clean.offer(goals.root_never_returns, run)
    assert trial.verdict("can-finish") == "unknown"
    assert trial.at_full_price.offer(goals.root_never_returns, run)
    assert trial.verdict("can-finish") == "proved"
    assert not trial.at_full_price.observe(run_of("spawn a", Event("return", "a", unresolved=1)))


def test_a_run_without_reruns_may_be_told_on_the_smaller_tree(on):
    trial = on("[agents.a]\nmay_fail = true\n" + CHILD + "calls = 1\ncall_cost = 1")
    whole, smaller = map(trial.observe, (run_of("spawn a"), run_of("spawn a", resuming=True)))
    assert len(smaller.tree.agents) == 2 < len(whole.tree.agents)
    assert trial.judge.endless and not trial.clean.judge.endless


@pytest.mark.parametrize(("copies", "calls"), [(1, 10**6), (20_000, 1)], ids=["calls", "copies"])
def test_a_long_run_or_a_large_tree_is_not_listed(on, copies, calls):
    child = f"count = {copies}\n"
    trial = on("[agents.a]\ncalls = [0, '1M']\ncall_cost = 1\n" + CHILD + child)
    events = events_of("spawn a")
    if calls > 1:
        steps = (*events, Block(calls, events_of("begin a 1; settle a 1")))
        events = Blocks(steps, copies_of(trial.judge.design))
    assert isinstance(trial.observe(Run(events)).events, Blocks)


def test_a_clean_run_is_replayed_on_the_model_too(on, monkeypatch):
    work = TRANSITIONS["work"]
    monkeypatch.setitem(TRANSITIONS, "work", lambda x, move: work(x, replace(move, tokens=1)))
    trial, run = on(FITS), run_of("spawn a; work a 2")
    assert trial.observe(run)
    with pytest.raises(ContradictionError, match="the model and the reference differ"):
        trial.clean.observe(run)


def test_what_runs_reach_only_rises(on):
    trial = on(OVER_BY_4)
    for tokens in (7, 8, 6):
        trial.observe(run_of(f"spawn a; work a {tokens}"))
    high = trial.judge.reached(goals.peak, "a")
    assert (high.amount, high.schedule.events[-1].tokens) == (8, 8)
    assert trial.judge.reached(goals.no_overflow).amount == 3
    assert trial.judge.reached(goals.bill, "a").amount == 0


@pytest.mark.parametrize(
    ("goal", "kind", "margin", "message"),
    [
        (goals.no_overflow, None, 0, "no-overflow is proved"),
        (
            goals.no_overflow,
            None,
            1,
            "no-overflow is proved within 1, but a replayed run reaches 2",
        ),
        (goals.peak, "a", 6, "peak of a is proved within 6, but a replayed run reaches 7"),
    ],
)
@pytest.mark.parametrize("proof_first", [True, False])
def test_a_run_that_contradicts_a_proof_is_a_contradiction(
    on, goal, kind, margin, message, proof_first
):
    false = own(goal, lambda *_: True)
    trial = with_library(on, OVER_BY_4, false)
    steps = [
        lambda: trial.offer(goal, false, kind, margin),
        lambda: trial.observe(run_of("spawn a; work a 7")),
    ]
    first, second = steps if proof_first else reversed(steps)
    assert first()
    with pytest.raises(ContradictionError, match=message):
        second()


def test_so_is_one_against_any_other_goal(on):
    false = own(works_at_most_five, lambda *_: True)
    trial = with_library(on, FITS, false)
    assert trial.offer(works_at_most_five, false)
    with pytest.raises(ContradictionError, match="works-at-most-five is proved, but a run breaks"):
        trial.offer(works_at_most_five, run_of("spawn a; work a 6"))
    exact = own(goals.ledger_exact, lambda *_: True)
    trial = with_library(on, "[agents.a]\nreads = ['x']\n[items.x]\ntokens = 1", exact)
    assert trial.offer(goals.ledger_exact, replace(exact))
    with pytest.raises(ContradictionError, match="ledger-exact is proved within 0"):
        trial.observe(run_of("spawn a; hydrate a x"))


def test_a_goal_that_only_has_the_name_of_a_guarantee_is_not_contradicted(on):
    trial, namesake = on(OVER_BY_4), replace(works_at_most_nine, name="no-overflow")
    assert trial.offer(namesake, Invariant([WORK <= 9]))
    assert trial.observe(run_of("spawn a; work a 7"))


@pytest.mark.parametrize("is_a_theorem", [False, True])
def test_a_run_that_all_rules_do_not_stop_contradicts_their_theorem(on, monkeypatch, is_a_theorem):
    trial = on(OVER_BY_4)
    monkeypatch.setattr(replay, "ALL", NONE.but(yield_slot=True))
    monkeypatch.setattr(trial.judge.prover, "proves", lambda *_, name: is_a_theorem)
    with pytest.raises(ContradictionError, match="all rules") if is_a_theorem else nullcontext():
        assert trial.offer(goals.no_overflow, run_of("spawn a; work a 7"))

"""From what a judge has accepted to results, bounds and what a second solver's doubt leaves."""

from dataclasses import replace

import pytest

from budgetproof.kernel.evidence import FromLemmas, Invariant, NeverAccepted, Question, Run
from budgetproof.kernel.induction import Trees
from budgetproof.kernel.judge import Finding, TreesJudge, of_library, of_whole_numbers
from budgetproof.kernel.outcome import bill_of, doubted, doubted_summary, peaks_of, pools_of
from budgetproof.kernel.runs import copies_of
from budgetproof.results import Bound, Peak, Summary, Worst
from budgetproof.semantics import guarantees as goals
from budgetproof.semantics.properties import always, each_step
from budgetproof.terms import implies
from budgetproof.vocabulary import ALL, MODES, NONE, ContradictionError, Event, InputError, Schedule
from budgetproof.vocabulary.blocks import Block, Blocks
from tests.kernel.offers import Trial, events_of, run_of, undecided

OVER_BY_4 = "[agents.a]\nwindow = 5\nwork = [0, 9]\n"
CEILINGS = "limits-hold-the-ceilings"
PEAKS = "peaks-are-within-the-ceilings"
POOLS = "pools-are-within-the-ceilings"
OWN_BILLS = "own-bills-are-within-the-ceiling"
BILLS = "bills-are-within-the-ceilings"
SPEND = "spend-limits-hold-the-bills"
MILLION = 10**6


def test_the_worst_case_is_exact_once_a_run_reaches_the_proved_margin(on):
    trial = on(OVER_BY_4)
    trial.observe(run_of("spawn a; work a 6"))
    assert trial.result("no-overflow").worst is None
    trial.offer(goals.no_overflow, run_of("spawn a; work a 7"))
    trial.offer(goals.no_overflow, CEILINGS, margin=4)
    assert trial.result("no-overflow").worst == Worst(agent="a", tokens=7, limit=5, exact=False)
    trial.observe(run_of("spawn a; work a 9"))
    assert trial.result("no-overflow").worst == Worst(agent="a", tokens=9, limit=5, exact=True)


PRICED = "calls = [1, 4]\ncall_cost = [0, 3]\nprice = { input = 2, output = 2 }\n"


@pytest.mark.parametrize(
    ("spend", "call", "dollars"), [("0", 3, False), ("'$0'", 6 * MILLION, True)]
)
def test_only_a_bill_is_in_dollars(on, spend, call, dollars):
    trial = on(OVER_BY_4 + PRICED + f"spend = {spend}")
    assert trial.offer(goals.spend_bounded, run_of(f"spawn a; begin a {call}; settle a {call}"))
    assert trial.offer(goals.no_overflow, run_of("spawn a; work a 7"))
    worst = Worst(agent="a", tokens=call, limit=0, exact=False, dollars=dollars)
    assert trial.result("spend-bounded").worst == worst
    assert not trial.result("no-overflow").worst.dollars


def test_a_guarantee_about_no_amount_has_no_worst_case_and_books_count_if_they_are_kept(on):
    text, breach = (
        "[agents.a]\nreads = ['x']\n[items.x]\ntokens = 1\n",
        run_of("spawn a"),
    )
    for rules, kept in (("", False), ("[rules]\nconservation = 'operation'", True)):
        trial = on(text + rules)
        assert trial.offer(goals.ledger_exact, breach)
        result = trial.result("ledger-exact")
        assert (result.verdict, result.worst, result.applies) == ("violated", None, kept)
        assert trial.result("no-leak").applies and trial.result("never-stuck").applies


def test_a_window_that_is_not_known_is_not_proved_to_hold(on):
    trial = on("[agents.a]\nmodel = 'gemini-3.1-pro-preview'\npool = 5\nwork = 5")
    assert trial.result("no-overflow").reason == ""
    assert trial.offer(goals.no_overflow, CEILINGS)
    assert trial.offer(goals.no_self_grading, "graders-are-independent")
    result = trial.result("no-overflow")
    assert (result.verdict, trial.verdict("no-self-grading")) == ("unknown", "proved")
    assert "the window of a's model is not known" in result.reason


@pytest.mark.parametrize(
    ("figures", "verdict"),
    [
        ("", "proved"),
        ("may_fail = true, fuel = 9", "proved"),
        ("may_fail = true", "unknown"),
        ("delegates.fanout = 30", "unknown"),
    ],
)
def test_without_fuel_only_a_design_that_has_an_end_terminates(on, monkeypatch, figures, verdict):
    trial = on(f"agents.a = {{ {figures} }}\nrules.guard = true")
    assert trial.result("terminates").reason == ""
    monkeypatch.setattr(trial.judge, "finding", lambda _: Finding("proved", ("lemmas",)))
    assert (trial.verdict("terminates"), trial.verdict("no-leak")) == (verdict, "proved")


def test_a_guarantee_is_waived_by_the_design_or_by_the_caller(on):
    trial = on("waive = ['no-leak']\n[agents.a]")
    names = ("no-leak", "terminates", "no-overflow")
    assert [trial.result(x, waive=["terminates"]).waived for x in names] == [True, True, False]


def test_a_result_that_comes_decided_is_refused(on):
    with pytest.raises(AssertionError):
        on(OVER_BY_4).docket.result(replace(undecided("no-overflow"), verdict="proved"))


POOLED = """
agents.a = { pool = 20, work = [0, 30] }
agents.b = { parent = "a", window = 10, work = [0, 30] }
agents.c = { parent = "b", pool = 25, work = [0, 2] }
"""


def test_a_peak_is_at_most_its_own_bound_and_each_limit_in_its_line_plus_the_margin(on):
    def at_most():
        return [each.at_most for each in peaks_of(trial.judge).values()]

    trial = on(POOLED)
    assert at_most() == [None, None, None]
    assert trial.offer(goals.no_overflow, CEILINGS, margin=42)
    assert at_most() == [62, 52, 62]
    assert trial.offer(goals.peak, PEAKS, "c", 2) and trial.offer(goals.peak, PEAKS, "a", 70)
    assert at_most() == [62, 52, 2]


def test_a_pool_is_at_most_its_own_bound_and_each_pool_in_its_line_plus_the_margin(on):
    def at_most():
        return {kind: each.at_most for kind, each in pools_of(trial.judge).items()}

    trial = on(POOLED)
    assert not trial.offer(goals.pool_peak, POOLS, "a", 61)
    assert not trial.offer(goals.pool_peak, POOLS, None, 2)
    assert not trial.offer(goals.pool_peak, PEAKS, "a", 30)
    assert at_most() == {"a": None, "c": None}
    assert trial.offer(goals.no_overflow, CEILINGS, margin=42)
    assert at_most() == {"a": 62, "c": 62}
    assert trial.offer(goals.pool_peak, POOLS, "c", 2)
    assert trial.observe(run_of("spawn a; work a 4; spawn b; work b 3; spawn c; work c 1"))
    assert trial.docket.summary().pools == {
        "a": Peak(at_most=62, reached=8, limit=20),
        "c": Peak(at_most=2, reached=1, limit=25),
    }


def test_a_pool_holds_a_join_too(on):
    trial = on("agents.a = { pool = 99, synthesis = 7 }\nagents.b = { parent = 'a', returns = 3 }")
    assert [trial.offer(goals.pool_peak, POOLS, "a", n) for n in (9, 10)] == [False, True]


TEAM = """
agents.a = { calls = 1, call_cost = 1 }
agents.b = { parent = "a", count = 2, calls = 1, call_cost = 10, spend = 200 }
agents.c = { parent = "b", count = 3, calls = 1, call_cost = 100 }
agents.d = { parent = "a", count = 5 }
"""


def test_a_bill_is_at_most_that_of_its_parts_together(on):
    trial, bounds = on(TEAM), []
    for offer in [
        *((goals.own_bill, OWN_BILLS, *each) for each in {"a": 1, "b": 10, "d": 0}.items()),
        (goals.own_bill, OWN_BILLS, "c", 200),
        (goals.bill, BILLS, "b", 400),
        (goals.spend_bounded, SPEND, None, 110),
    ]:
        assert trial.offer(*offer)
        bounds.append(bill_of(trial.judge).at_most)
    assert bounds == [None, None, None, 1 + 2 * (10 + 3 * 200), 1 + 2 * 400, 1 + 2 * (200 + 110)]


@pytest.mark.parametrize(
    ("text", "bound"),
    [
        pytest.param(
            "agents.a = { calls = 1, call_cost = 1, delegates.fanout = 30 }", None, id="layers"
        ),
        pytest.param(
            "agents.a = { calls = 1, call_cost = 1, delegates = { fanout = 30, depth = 1 } }",
            31,
            id="one layer",
        ),
        pytest.param(
            "agents.a.may_fail = true\nagents.b = { parent = 'a', calls = 1, call_cost = 1 }",
            None,
            id="reruns",
        ),
    ],
)
def test_the_agents_that_are_left_out_are_billed_too(on, monkeypatch, text, bound):
    trial = on(text)
    monkeypatch.setattr(trial.judge, "margin", lambda goal, *_: {goals.own_bill: 1}.get(goal))
    assert bill_of(trial.judge).at_most == bound


def test_a_layer_that_never_starts_ends_the_bill_and_other_kinds_keep_their_bounds(on, monkeypatch):
    text = "agents.a = { fuel = 0, delegates.fanout = 30 }\nrules.breaker = 'fuel'"
    trial, bounds = on(text), {(goals.bill, "a/1"): 2, (goals.own_bill, "a"): 1}
    monkeypatch.setattr(trial.judge, "margin", lambda goal, kind=None: bounds.get((goal, kind)))
    assert bill_of(trial.judge).at_most == 1 + 30 * 2
    bounds = {(goals.own_bill, kind.agent.name): 1 for kind in trial.judge.design.kinds}
    assert bill_of(trial.prepared().judge).at_most == trial.judge.design.size


def test_the_bill_of_a_loop_is_bounded_in_the_other_unit_too(on):
    text = "agents.a = { spend = 9, calls = 1, output = 1, price = { input = 2, output = 3 } }\n"
    trial = on(text + "rules.call-check = 'reserve'")
    other = Trial(trial.solver, trial.docket.in_other_unit).prepared()
    assert other.offer(goals.own_bill, OWN_BILLS, "a", 3 * MILLION)


def test_so_is_delegation_that_ends(on):
    text = "[agents.a]\nspend = 9\nfuel = 0\ndelegates.fanout = 30\n" + PRICED
    trial = on(text + "[rules]\nall = true")
    other, (last,) = Trial(trial.solver, trial.docket.in_other_unit), trial.judge.design.frontier
    assert other.offer(goals.never_spawned, NeverAccepted("a/1", "spawn"), last)


def test_a_run_has_no_bill_in_dollars_if_a_call_outside_the_limit_has_no_price(on):
    trial = on("[agents.a]\ncall_cost = 9\n[agents.b]\nparent = 'a'\nspend = '$1'\n" + PRICED)
    assert trial.offer(goals.bill, BILLS, "a", 24 * MILLION)
    assert trial.docket.summary().dollars is None


def test_a_rerun_counts_as_its_original(on):
    text = "agents.a = { may_fail = true, retries = 1 }\nrules.breaker = 'signature'\n"
    trial = on(text + "agents.b = { parent = 'a', window = 9, work = [0, 5], calls = [0, 1] }")
    assert trial.observe(run_of("spawn a; spawn b; work b 4"))
    assert trial.offer(goals.peak, PEAKS, "b", 6) and trial.offer(goals.peak, PEAKS, "a", 0)
    assert trial.docket.summary().peaks == {"a": Peak(at_most=0), "b": Peak(reached=4, limit=9)}
    rerun_only = on(text + "agents.b = { parent = 'a', calls = [0, 1] }")
    assert rerun_only.offer(goals.peak, PEAKS, "b/again", 0)
    assert rerun_only.docket.summary().peaks["b"].at_most is None
    assert trial.offer(goals.peak, PEAKS, "b/again", 5)
    assert trial.docket.summary().peaks["b"] == Peak(at_most=6, reached=4, limit=9)
    assert trial.docket.summary().dollars is None


@pytest.mark.parametrize(
    ("figures", "binds"),
    [
        ("spend = 9\n[rules]\ncall-check = 'settled'", True),
        ("spend = 9\n[rules]\nreserve-calls = true", True),
        ("spend = 9", False),
        ("[rules]\ncall-check = 'reserve'", False),
    ],
)
def test_a_run_in_the_other_unit_counts_only_if_no_limit_could_stop_it(on, figures, binds):
    trial = on("[agents.b]\nparent = 'a'\noptional = true\n[agents.a]\n" + PRICED + figures)
    other = Trial(trial.solver, trial.docket.in_other_unit)
    assert other.offer(goals.bill, BILLS, "a", 24 * MILLION) and trial.offer(
        goals.bill, BILLS, "a", 12
    )
    assert other.offer(goals.own_bill, Invariant(), "b") != binds
    assert other.offer(goals.never_refused, "no-check-can-fail") != binds
    assert other.observe(run_of("spawn a; begin a 6000000; settle a 6000000"))
    assert trial.observe(run_of("spawn a; begin a 3; settle a 2"))
    assert trial.docket.summary().dollars.reached == (0 if binds else 6 * MILLION)
    trial.docket.reprice()
    summary = trial.docket.summary()
    assert summary.tokens == Bound(at_most=12, reached=2)
    assert summary.dollars == Bound(at_most=24 * MILLION, reached=(4 if binds else 6) * MILLION)


def test_a_run_is_repriced_with_its_blocks_and_without_its_refusals(on):
    trial = on("[agents.a]\nspend = '$0.000018'\n" + PRICED + "[rules]\ncall-check = 'reserve'")
    trial.docket.reprice()
    calls = Block(3, events_of("begin a 6000000; settle a 6000000"))
    steps = (*events_of("spawn a"), calls, Block(2, events_of("begin a 6000000")))
    assert trial.observe(Run(Blocks(steps, copies_of(trial.judge.design))))
    trial.docket.reprice()
    summary = trial.docket.summary()
    assert (summary.tokens.reached, summary.dollars.reached) == (9, 18 * MILLION)


def test_a_call_of_one_token_is_repriced_in_full(on):
    text = "[agents.a]\nspend = 9\n" + PRICED.replace("[0, 3]", "1")
    trial = on(text + "[rules]\ncall-check = 'reserve'")
    assert trial.observe(run_of("spawn a; begin a 1; settle a 1"))
    trial.docket.reprice()
    assert trial.docket.summary().dollars.reached == 2 * MILLION


def test_a_loop_is_repriced_without_its_discount(on):
    text = "[agents.a]\nspend = '$1'\noverhead = 2\ncalls = 1\noutput = 1\n"
    trial = on(text + "price = { input = 2, output = 3, cache_read = 1 }\n[rules]\nall = true")
    assert trial.observe(run_of("spawn a; call a 1", Event("answer", "a", 1, cost=5 * MILLION)))
    trial.docket.reprice()
    assert trial.docket.summary().tokens.reached == 3


@pytest.mark.parametrize("events", ["begin a 2; settle a 2", "work a 2"], ids=["bill", "peak"])
def test_a_run_that_passes_a_derived_bound_is_a_contradiction(on, monkeypatch, events):
    trial = on("[agents.a]\nwork = [0, 2]\ncalls = 1\ncall_cost = 2")
    assert trial.observe(run_of(f"spawn a; {events}"))
    monkeypatch.setattr(trial.judge, "margin", lambda goal, *_: 2)
    assert trial.docket.summary().tokens.at_most == 2
    monkeypatch.setattr(trial.judge, "margin", lambda goal, *_: 1)
    with pytest.raises(ContradictionError, match="within 1, but a replayed run reaches 2"):
        trial.docket.summary()


@pytest.mark.parametrize("goal", [goals.pool_peak, goals.bill], ids=["pool", "spend"])
def test_so_is_one_that_passes_the_bound_of_a_limit_further_down(on, monkeypatch, goal):
    child = "agents.b = { parent = 'a', pool = 9, spend = 9, overhead = 2, call_cost = 2 }"
    trial = on("agents.a = {}\n" + child)
    assert trial.observe(run_of("spawn a; spawn b; begin b 2; settle b 2"))
    monkeypatch.setattr(trial.judge, "margin", lambda *x: 1 if x == (goal, "b") else None)
    with pytest.raises(ContradictionError, match="within 1, but a replayed run reaches 2"):
        trial.docket.summary()


@pytest.mark.parametrize(
    ("obligation", "shared", "left"),
    [
        ("by-run.schedule", False, ["by-proof", "open"]),
        ("by-proof.invariant", False, ["by-run", "open"]),
        ("other.invariant", False, ["by-proof", "by-run", "open"]),
        ("other.invariant", True, ["by-run", "open"]),
        ("lemmas.start", False, ["by-run", "open"]),
    ],
)
def test_a_verdict_falls_with_an_obligation_that_it_may_rest_on(obligation, shared, left):
    results = [
        replace(undecided("by-proof"), verdict="proved", evidence=("lemmas",), applies=False),
        replace(undecided("by-run"), verdict="violated", evidence=("run",)),
        replace(undecided("open"), verdict="bounded"),
    ]
    after = doubted(results, {obligation: "no answer"}, shared=shared)
    assert [each.id for each in after if each in results] == left
    for each in (each for each in after if each not in results):
        assert each == replace(undecided(each.id), reason=f"{obligation}: no answer")


def test_every_bound_falls_with_any_obligation():
    bound = Bound(at_most=2, reached=1)
    summary = Summary(
        source="", peaks={"a": Peak(at_most=2, reached=1)}, tokens=bound, dollars=bound
    )
    assert doubted_summary(summary, {}) == summary
    assert doubted_summary(summary, {"x": "no answer"}) == Summary(
        source="",
        peaks={"a": Peak(reached=1)},
        tokens=Bound(reached=1),
        dollars=Bound(reached=1),
        reason="x: no answer",
    )
    limited = replace(summary, pools=summary.peaks, spends=summary.peaks)
    voided = doubted_summary(limited, {"x": "no answer"})
    assert voided.pools == voided.spends == {"a": Peak(reached=1)}
    assert doubted_summary(replace(summary, dollars=None), {"x": "no answer"}).dollars is None


# Claims about any tree

WORKING = Trees(NONE, frozenset({"work"}))
ONLY_BREAKER = replace(WORKING, free=frozenset({"breaker"}))


@always
def work_is_within_its_range(state, agent):
    return state[agent].work <= agent.figures.work_most


@each_step("work")
def nobody_works(step):
    return False


@pytest.fixture
def about(solver, prover):
    """Whether a judge of some trees accepts a piece of evidence."""

    def accepts(trees, goal, evidence, faults=frozenset(), **more):
        return TreesJudge(prover, trees, faults).accept(
            solver, "test", Question(goal, **more), evidence
        )

    return accepts


def overflow(on):
    return Schedule(on(OVER_BY_4).judge.design.tree(), NONE, events_of("spawn a; work a 7"))


def test_a_run_has_to_be_on_one_of_the_trees(on, about):
    run, goal = overflow(on), goals.no_overflow
    assert about(WORKING, goal, run)
    assert about(replace(WORKING, given=(lambda it: it.work_most <= 9,)), goal, run)
    for other in (
        {"traits": frozenset()},
        {"rules": NONE.but(yield_slot=True)},
        {"given": (lambda it: True, lambda it: it.work_most <= 8)},
        {"assumed": frozenset({"never-refused"})},
    ):
        assert not about(replace(WORKING, **other), goal, run), other
    assert not about(WORKING, goal, run, frozenset({"settle-twice"}))
    assert not about(WORKING, goal, run_of("spawn a; work a 7"))


def test_a_proof_has_to_cover_all_the_trees(about):
    goal, free = work_is_within_its_range, replace(WORKING, rules=ALL, free=frozenset(MODES))
    assert about(WORKING, goal, FromLemmas())
    assert about(WORKING, goal, FromLemmas(trees=free))
    assert not about(WORKING, nobody_works, FromLemmas())
    for fewer in (
        {"traits": frozenset()},
        {"rules": NONE.but(yield_slot=True)},
        {"given": (lambda it: it.work_most <= 8,)},
    ):
        assert not about(WORKING, goal, FromLemmas(trees=replace(WORKING, **fewer))), fewer
    assert not about(replace(WORKING, free=frozenset({"breaker"})), goal, FromLemmas(trees=WORKING))
    assert not about(WORKING, goal, FromLemmas(), frozenset({"settle-twice"}))
    assert not about(WORKING, goal, FromLemmas(), kind="a")
    assert not about(replace(WORKING, free=frozenset(MODES)), goal, FromLemmas(trees=ONLY_BREAKER))


def test_a_claim_needs_each_of_its_goals_and_its_witness(on, solver, prover):
    judge, blank, true = TreesJudge(prover, WORKING), undecided("claim"), work_is_within_its_range
    assert judge.accept(solver, "test", Question(true), FromLemmas())
    assert judge.result(blank, [true]) == replace(blank, verdict="proved", evidence=("lemmas",))
    for goals_and_witness in ([[]], [[true, goals.no_leak]], [[true], nobody_works]):
        assert judge.result(blank, *goals_and_witness) == blank
    run = overflow(on)
    assert judge.accept(solver, "test", Question(nobody_works), run)
    witnessed = replace(blank, verdict="proved", evidence=("lemmas", "run"), witness=run)
    assert judge.result(blank, [true], nobody_works) == witnessed
    violated = replace(blank, verdict="violated", evidence=("run",), counterexample=run)
    assert judge.result(blank, [true, nobody_works]) == violated


def test_a_statement_about_whole_numbers(solver):
    def judged(holds):
        result = of_whole_numbers(solver, undecided("sum"), holds)
        return result.verdict, result.reason

    assert judged(lambda x, y: x + y >= x) == ("proved", "")
    assert judged(lambda x: implies(x > 2, x > 1)) == ("proved", "")
    assert judged(lambda x: (x != 3) & (x >= 0)) == ("violated", "false for x = 3")
    assert judged(lambda x, y: x + y != 0) == ("violated", "false for x = 0, y = 0")
    with pytest.raises(InputError, match="no numbers meet its premise"):
        judged(lambda x: implies(x < 0, x > 1))


def test_the_library_is_proved_if_nothing_in_it_fails():
    verdicts = [of_library(undecided("lemmas"), failed).verdict for failed in ([], ["a lemma"])]
    assert verdicts == ["proved", "unknown"]

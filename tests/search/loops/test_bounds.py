"""A looping agent's bounds: they are proved, they are tight, and slips are caught."""

from dataclasses import replace

import pytest

from budgetproof.designs import parse_design
from budgetproof.editing.keys import all_keys, with_value
from budgetproof.kernel.designs import DesignJudge
from budgetproof.kernel.evidence import Question
from budgetproof.search import thresholds
from budgetproof.search.driver import Driver
from budgetproof.search.family import Family
from budgetproof.search.loops import runs
from budgetproof.search.plans import dearest, fullest
from budgetproof.search.profile import Profile
from budgetproof.semantics.guarantees import loops_within_bounds
from tests.kernel.offers import accepts
from tests.search.loops.generator import design_text

PARENT = """
[agents.lead]
overhead = 600
calls = [1, 30]
output = [10, 400]
tool_results = [0, 50]
compaction = { at = 17_000, keep = 2_000, summary = [100, 400] }
[agents.child]
parent = "lead"
count = 18
per_turn = 3
optional = true
returns = [20, 1_000]
"""


def proved(solvers, prover, design, evidence):
    judge, question = DesignJudge(prover, design), Question(loops_within_bounds)
    return solvers.run(lambda solver: accepts(solver, judge, question, evidence))


def reached(profile):
    """The lead's peak and the bill, in the first plan for each."""
    family, found = Family.of(profile.design), []
    for plans in (fullest(profile, family, "lead"), dearest(profile, family)):
        next(plans)(driver := Driver(family, profile.design.rules))
        found.append(driver)
    return found[0].highs["peak", "lead"].amount, found[1].highs["bill", "lead"].amount


@pytest.mark.parametrize(("seed", "real"), [(4, False), (22, False), (7, True), (135, True)])
def test_the_bounds_of_a_random_loop_are_proved_and_no_run_passes_them(solvers, prover, seed, real):
    design = parse_design(design_text(seed, real=real), "d")
    profile = Profile(design.in_dollars() or design)
    assert proved(solvers, prover, profile.design, profile.loop_invariants)
    (peak, bill), bounds = reached(profile), profile.loops["lead"].bounds
    assert 0 < peak <= bounds.need
    assert 0 < bill <= bounds.bill


def test_without_children_the_peak_is_exact_and_the_bill_within_a_quarter():
    checked = 0
    for seed in range(60):
        profile = Profile(parse_design(design_text(seed, real=True), "d"))
        loop, bounds = profile.loops["lead"].loop, profile.loops["lead"].bounds
        if loop.turns <= 60 and not (
            loop.children or loop.refusals or loop.aborts or loop.tries > 1
        ):
            peak, bill = reached(profile)
            assert peak == bounds.need, seed
            assert bill <= bounds.bill <= (1.25 * bill if bounds.compacts else bill), seed
            checked += 1
    assert checked >= 8


def test_fixed_figures_never_reach_a_history_just_below_the_trigger():
    text = "[agents.lead]\ncalls = [1, 500]\noutput = 1000\ntool_results = 3000\n"
    text += "compaction = { at = 10500, summary = 0 }"
    profile = Profile(parse_design(text, "d"))
    assert reached(profile)[0] == profile.loops["lead"].bounds.need == 12_000


def test_a_stale_count_misses_each_result_only_once():
    text = PARENT.replace("count = 18", "count = 3").replace(
        "17_000,", '5_000, counts = "last-call",'
    )
    profile = Profile(parse_design(text, "d"))
    assert reached(profile)[0] == profile.loops["lead"].bounds.need == 4_999 + 50 + 400 + 50 + 3_400


@pytest.mark.parametrize("bound", ["own", "need", "call", "bill", "compacts"])
def test_a_bound_that_is_too_low_is_not_proved(solvers, prover, bound):
    design = parse_design(PARENT, "d")
    true = Profile(design).loops["lead"]
    low = {name: getattr(true.bounds, name) - 1 for name in ("own", "need", "call")}
    low |= {"own": 16_999 + 400 + 50 - 1, "compacts": False}
    low["bill"] = reached(Profile(design))[1] - 1
    right = Profile(design).loop_invariants
    slipped = replace(right, bounds={"lead": true.bounds._replace(**{bound: low[bound]})})
    assert [proved(solvers, prover, design, x) for x in (right, slipped)] == [True, False]


@pytest.mark.parametrize("waves", ["per_turn = 3", ""])
@pytest.mark.parametrize("bound", ["between", "pooled"])
def test_a_bound_with_its_children_cannot_be_one_lower(solvers, prover, bound, waves):
    text = PARENT.replace("overhead = 600", "overhead = 600\npool = '1M'") + "overhead = 1_500"
    design = parse_design(text.replace("per_turn = 3", waves).replace("30]", "60]"), "d")
    right = Profile(design, bills=False).loop_invariants
    low = right.bounds["lead"]._replace(**{bound: getattr(right.bounds["lead"], bound) - 1})
    slipped = replace(right, bounds={"lead": low})
    assert [proved(solvers, prover, design, x) for x in (right, slipped)] == [True, False]


@pytest.mark.parametrize("figure", ["per_turn", "returns", "tool_results"])
def test_a_figure_that_the_guess_reads_too_low_is_not_proved(solvers, prover, figure):
    design = parse_design(PARENT, "d")
    key = f"agents.{'lead' if figure == 'tool_results' else 'child'}.{figure}"
    slipped = Profile(with_value(design, key, all_keys(design)[key] - 1)).loop_invariants
    assert not proved(solvers, prover, design, slipped)


def test_without_a_child_a_call_can_come_just_below_the_trigger():
    text = "[agents.lead]\noverhead = 1\ncalls = 2\noutput = [1, 2]\nmax_output = 3\n"
    text += "tool_results = 2\ncompaction = { at = 5, summary = 2, sends = 3 }\n"
    text += "[agents.child]\nparent = 'lead'\ncount = 3\noptional = true\nreturns = [1, 2]"
    profile = Profile(parse_design(text, "d"))
    assert reached(profile)[0] == profile.loops["lead"].bounds.need == 4 + 3


def test_totals_are_bounded_where_the_first_turn_compacts(solvers, prover):
    text = "[agents.lead]\noverhead = 6\ncalls = [1, 7]\noutput = 1\ntotal_output = 7\n"
    profile = Profile(parse_design(text + "compaction = { at = 4, keep = 1, summary = 2 }", "d"))
    assert proved(solvers, prover, profile.design, profile.loop_invariants)


def test_a_total_of_output_limits_how_often_it_compacts(solvers, prover):
    text = "[agents.lead]\noverhead = '30k'\ncalls = [1, 60]\noutput = [0, '6k']\n"
    text += "total_output = '90k'\nmodel = 'claude-sonnet-4-5'\ncache_hits = true\n"
    text += "compaction = { at = '95k', keep = '38k', summary = '4k' }"
    profile = Profile(parse_design(text, "d").in_dollars())
    assert proved(solvers, prover, profile.design, profile.loop_invariants)
    assert reached(profile)[1] <= profile.loops["lead"].bounds.bill <= 1.5 * reached(profile)[1]


def test_a_tier_that_no_call_reaches_costs_nothing():
    text = "[agents.lead]\ncalls = 3\noutput = [0, '2k']\ntotal_output = '2k'\n"
    profile = Profile(parse_design(text + "model = 'claude-sonnet-4-5'", "d").in_dollars())
    assert reached(profile)[1] == profile.loops["lead"].bounds.bill


def test_a_loop_that_may_be_late_can_be_fullest_on_time():
    text = "[agents.lead]\noverhead = 1\ncalls = 2\noutput = [0, 1]\ntool_results = [0, 5]\n"
    profile = Profile(parse_design(text + "compaction = { at = 3, summary = 2, lag = 1 }", "d"))
    assert reached(profile)[0] == profile.loops["lead"].bounds.need == 1 + 1 + 5 + 2


def test_a_million_turns_are_bounded_without_listing_them(solvers, prover):
    profile = Profile(parse_design("[agents.lead]\ncalls = [1, '1M']\noutput = [0, 2]", "d"))
    assert proved(solvers, prover, profile.design, profile.loop_invariants)
    assert profile.loops["lead"].bounds.bill == 10**6 * (10**6 + 1)
    assert len(runs.dearest(profile.loops["lead"].loop)) == thresholds.PLANNED_TURNS

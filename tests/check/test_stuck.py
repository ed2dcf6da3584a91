"""`never-stuck`: the designs of tests/cases/stuck/, their boundaries, and loops under the rules."""

import pytest

from budgetproof.check.designs import check
from budgetproof.designs import load_design, parse_design
from budgetproof.editing.keys import with_value
from budgetproof.kernel.designs import DesignJudge
from budgetproof.kernel.evidence import Question
from budgetproof.reference import Run
from budgetproof.semantics.finishing import never_stuck
from tests.command import ROOT
from tests.crosscheck.generator import design_text
from tests.kernel.offers import by_any_proof

CASES = {
    # The nearest value of each key at which it is never stuck, and the rule that does as well.
    "slots": ({"parent.count": 2, "host.slots": 6}, "yield-slot"),
    "deadlock-as-advice": ({"parent.count": 2, "host.pool": 6}, "reserve-children"),
    "floors": ({"planner.count": 1, "lead.pool": 110_000}, "reserve-children"),
    "no-money-to-answer": ({"r.count": 8, "lead.spend": 142_000}, "reserve-calls"),
}


def case(name):
    return load_design(ROOT / "tests" / "cases" / "stuck" / f"{name}.toml")


@pytest.fixture
def verdict(solvers, prover):
    return lambda design: check(solvers, prover, [(design, "never-stuck")], fixes=False)[0].verdict


@pytest.mark.parametrize("name", CASES)
def test_it_can_finish_and_can_get_stuck(checked, name):
    report = checked(f"stuck/{name}", "can-finish", "never-stuck", fixes=True)
    values, rule = CASES[name]
    assert (report.violated, report.code) == ({"never-stuck"}, 1)
    assert report.fixes("never-stuck") == values
    assert [x["rules"] for x in report.results["never-stuck"]["rule_fixes"]] == [{rule: True}]
    assert report.results["never-stuck"]["counterexample"]["replayed"]


@pytest.mark.parametrize("name", CASES)
def test_one_slot_or_token_flips_the_verdict(verdict, name):
    design, (values, rule) = case(name), CASES[name]
    for key, value in values.items():
        worse = value + 1 if key.endswith("count") else value - 1
        assert verdict(with_value(design, f"agents.{key}", value)) == "proved", key
        assert verdict(with_value(design, f"agents.{key}", worse)) == "violated", key
    ruled = design.with_rules(design.rules.but(**{rule.replace("-", "_"): True}))
    assert verdict(ruled) == "proved"


def test_the_story_says_who_holds_what_and_who_waits(checked):
    text = checked("stuck/slots", "never-stuck").text
    assert "Held of host's slots (3): 3 by 3 × parent." in text
    assert "parent[1] waits for child[1.1], which waits for host's slots." in text


def test_the_order_that_is_advised_is_that_of_the_witness(solvers, prover):
    design = case("deadlock-as-advice")
    (result,) = check(solvers, prover, [(design, "can-finish")], fixes=False)
    assert any("parent[1] to parent[5] one at a time" in note for note in result.notes)
    run, order = Run(design.tree(), design.rules), []
    for event in result.witness.events:
        assert run.apply(event)[0] is None
        order += [(event.kind, event.agent)] * (event.agent.startswith("parent"))
    expected = [(kind, f"parent[{n}]") for n in range(1, 6) for kind in ("spawn", "return")]
    assert [each for each in order if each[0] != "join"] == expected


def test_a_thousand_parents_give_the_story_of_three(solvers, prover):
    design = with_value(case("slots"), "agents.parent.count", 1_000)
    (result,) = check(solvers, prover, [(design, "never-stuck")], fixes=False)
    assert [event.kind for event in result.counterexample.events] == ["spawn"] * 4


CODER = """
[agents.coder]
window = "200k"
overhead = "20k"
calls = [1, 40]
output = [100, "4k"]
max_output = "32k"
tool_results = [0, "20k"]
compaction = {{ at = {}, keep = "20k", summary = ["1k", "4k"] }}
[rules]
all = true
end-on-refusal = false
"""


def test_a_loop_that_ends_when_it_is_refused_is_not_stuck(checked):
    report = checked(CODER.format(180_000).replace("false", "true"), "can-finish", "never-stuck")
    assert "never-stuck  proved" in report.text
    assert "coder can be cut off at a limit, as early as call 8 of 40." in report.text


def test_a_loop_that_would_overflow_is_stuck_when_its_call_is_refused(solvers, prover, verdict):
    safe, late = (parse_design(CODER.format(at), "coder") for at in (168_001, 168_002))
    assert (verdict(safe), verdict(late)) == ("proved", "violated")
    judge = DesignJudge(prover, late).of_clean_runs
    assert not solvers.run(lambda solver: by_any_proof(solver, judge, Question(never_stuck)))


@pytest.mark.slow
def test_a_stuck_loop_is_offered_its_trigger(checked):
    report = checked(CODER.format(180_000), "can-finish", "never-stuck", fixes=True)
    assert report.fixes("never-stuck")["coder.compaction.at"] == 168_001
    assert "coder's history is too long for its next call" in report.text


WAVES = """
[agents.lead]
slots = {}
calls = [1, 50]
output = 1_000
compaction = {{ at = 9_000 }}
[agents.builder]
parent = "lead"
count = 3
per_turn = 2
[agents.tester]
parent = "builder"
"""


def test_a_wave_that_leaves_a_slot_free_is_never_stuck(verdict):
    verdicts = [verdict(parse_design(WAVES.format(slots), "waves")) for slots in (2, 3)]
    assert verdicts == ["violated", "proved"]


@pytest.mark.parametrize(("seed", "expected"), [(290, "proved"), (486, "violated")])
def test_the_general_engines_decide_large_figures_as_a_search_does_small(verdict, seed, expected):
    designs = (parse_design(design_text(seed, times=times), "tight") for times in (1, 1_000))
    assert [*map(verdict, designs)] == [expected, expected]


def test_hundreds_of_children_that_stop_at_a_spend_are_not_stuck(verdict):
    design = load_design(ROOT / "tests" / "cases" / "verdicts" / "no-child-runs.toml")
    assert verdict(design) == "proved"

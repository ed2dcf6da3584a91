"""Each example gives the answers in its opening comment."""

import json
from functools import cache

import pytest

from tests.command import ROOT, budgetproof

AFTER_A_REFUSAL = ("no-false-pass", "nothing-silent")


@cache
def example(name, *flags):
    run = budgetproof("check", ROOT / "examples" / f"{name}.toml", "--json", *flags)
    results = {result["id"]: result for result in json.loads(run.stdout)["results"]}
    violated = {x["id"] for x in results.values() if x["verdict"] != "proved" and x["applies"]}
    assert {results[name]["verdict"] for name in violated} <= {"violated"}
    assert run.returncode == bool(violated)
    return results, violated


def fixes(result):
    assert all(fix["nearest"] for fix in result["fixes"])
    return {fix["key"].removeprefix("agents."): fix["value"] for fix in result["fixes"]}


def test_seven_researchers():
    results, violated = example("seven-researchers")
    assert violated == {"no-overflow", "synthesis-fits"}
    for name in violated:
        worst = {"agent": "lead", "tokens": 220_000, "limit": 200_000, "exact": True}
        assert results[name]["worst"] == worst
        assert results[name]["counterexample"]["replayed"] is True
        assert fixes(results[name]) == {
            "researcher.count": 6,
            "researcher.returns": 17_142,
            "lead.overhead": 40_000,
            "lead.window": 220_000,
        }
    assert [fix["rules"] for fix in results["synthesis-fits"]["rule_fixes"]] == [
        {"check-synthesis": True},
        {"conservation": "operation", "reserve-synthesis": True},
    ]
    costs = [fix["breaks"] for fix in results["synthesis-fits"]["rule_fixes"]]
    assert costs == [["floors-honoured"], []]


def test_over_return():
    results, violated = example("over-return")
    assert violated == {"no-overflow", "synthesis-fits", *AFTER_A_REFUSAL, "never-stuck"}
    assert results["synthesis-fits"]["worst"]["tokens"] == 278_000


def test_parallel_calls():
    results, violated = example("parallel-calls")
    assert violated == {"spend-bounded", "nothing-silent", "never-stuck"}
    worst = {"agent": "lead", "tokens": 3_200, "limit": 1_000, "exact": True}
    assert results["spend-bounded"]["worst"] == worst
    expected = {"worker.count": 2, "worker.call_cost": 125, "lead.spend": 3_200}
    assert fixes(results["spend-bounded"]) == expected
    assert results["spend-bounded"]["rule_fixes"][0]["can_finish"] == "violated"


def test_pipeline():
    assert example("pipeline")[1] == {"floors-honoured", *AFTER_A_REFUSAL, "never-stuck"}
    found = example("pipeline")[0]["floors-honoured"]["fixes"]
    ends = {fix["key"]: fix["both_ends"] for fix in found}
    assert (ends["agents.retrieval.work"], ends["agents.parent.pool"]) == (True, False)
    order = "The children of parent take turns: retrieval, then synthesis, then verification."
    assert order in example("pipeline", "--rules", "all")[0]["can-finish"]["notes"]


def test_rehydration():
    results, violated = example("rehydration")
    assert violated == {"no-overflow", "ledger-exact", "no-false-pass"}
    assert results["no-overflow"]["worst"]["tokens"] == 17 * 60_000
    reason = example("rehydration", "--rules", "all")[0]["can-finish"]["reason"]
    assert "60,000" in reason and "window of 40,000" in reason


@pytest.mark.slow
def test_deep_agent():
    run = budgetproof("check", ROOT / "examples/deep-agent.toml")
    assert run.returncode == 0
    assert "166,000   200,000" in run.stdout


@pytest.mark.slow
def test_deep_research():
    results, violated = example("deep-research", "--no-fixes")
    assert violated == {"spend-bounded"}
    assert results["spend-bounded"]["worst"]["tokens"] == pytest.approx(49.525, abs=0.005)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "violated"),
    [
        ("seven-researchers", {"never-stuck"}),
        ("over-return", {"never-stuck"}),
        ("pipeline", set()),
        ("parallel-calls", {"can-finish"}),
        ("rehydration", {"can-finish"}),
    ],
)
def test_with_all_rules(name, violated):
    assert example(name, "--rules", "all")[1] == violated


@pytest.mark.slow
def test_the_starter_is_safe_and_several_designs_are_checked_at_once(tmp_path):
    assert budgetproof("init", "mine.toml", cwd=tmp_path).returncode == 0
    assert budgetproof("check", "mine.toml", cwd=tmp_path).returncode == 0
    other = ROOT / "examples" / "parallel-calls.toml"
    run = budgetproof("check", "mine.toml", other, "--no-fixes", "--json", cwd=tmp_path)
    assert {result["source"] for result in json.loads(run.stdout)["results"]} == {
        "mine.toml",
        str(other),
    }
    (tmp_path / "report.json").write_text(run.stdout)
    assert budgetproof("replay", "report.json", cwd=tmp_path).returncode == 0


def test_bad_input_is_exit_2_with_its_cause(tmp_path):
    (tmp_path / "bad.toml").write_text("[agents.a]\nwindw = 5\n")
    run = budgetproof("check", "bad.toml", cwd=tmp_path)
    assert run.returncode == 2
    assert "bad.toml" in run.stderr and "did you mean 'window'" in run.stderr


@pytest.mark.parametrize("page", ["check.md", "reports.md"])
def test_the_manual_shows_what_is_printed(page, checked):
    shown = (ROOT / "docs" / page).read_text().partition("```text\n")[2].partition("```")[0]
    text = checked((ROOT / "examples" / "seven-researchers.toml").read_text(), fixes=True).text
    opening, *later = shown.replace("examples/seven-researchers.toml", "design.toml").split("...\n")
    assert text.startswith(opening) and all(part in text for part in later)

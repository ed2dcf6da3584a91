"""The figures by which an owner chooses a limit."""

import json

import pytest

from tests.audit.logs import answer, call, run, subagent, task, write


@pytest.fixture
def runs(tmp_path):
    """Run n of 20 has a lead of 1,000 tokens, and a scout of 1,000 n. A million cost $1."""

    def sent(id, tokens, *blocks):
        record = call(id, 1, 0, *blocks, model="claude-haiku-4-5")
        record["message"]["usage"] = {"input_tokens": tokens, "output_tokens": 0}
        return record

    for n in range(1, 21):
        main = write(tmp_path / f"logs/{n}.jsonl", sent("m", 1_000, task("t")), answer("t", "a"))
        subagent(main, "a", sent("a", 1_000 * n))
    return tmp_path / "logs"


def ranks(spread):
    return [spread[key] for key in ("runs", "median", "p95", "highest")]


def test_each_cost_and_peak_has_its_median_95th_percentile_and_highest(runs):
    found = json.loads(run(runs, "--json").stdout)
    assert ranks(found["costs"]["tokens"]) == [20, 11_000, 20_000, 21_000]
    assert ranks(found["costs"]["dollars"]) == [20, 0.011, 0.02, 0.021]
    assert ranks(found["peaks"]["scout"]) == [20, 10_000, 19_000, 20_000]
    assert ranks(found["peaks"]["main"]) == [20, 1_000, 1_000, 1_000]
    assert (found["total_tokens"], found["dollars"], found["cut_off"]) == (230_000, 0.23, {})


def test_a_limit_says_how_many_runs_it_would_have_cut_off(runs):
    (runs / "1/subagents/agent-a.jsonl").unlink()
    result = run(runs, "--spend", "$0.018", "--window", "15k")
    assert result.exit_code == 1
    assert "  spend: 3 of 20 runs, and perhaps 1 more" in result.stdout
    assert "  window: 5 of 20 runs, and perhaps 1 more" in result.stdout
    found = json.loads(run(runs, "--spend", "$0.018", "--json").stdout)
    assert found["cut_off"] == {"spend": {"runs": 3, "undecided": 1}}
    assert found["costs"]["dollars"]["marks"]["highest"] == "lower-bound"


def test_runs_without_a_price_make_the_dollars_lower_bounds(runs):
    write(runs / "own.jsonl", call("m", 10**6, model="our-own-model"))
    write(runs / "mixed.jsonl", call("m", 5, model="own"), call("n", 2, 10**5, model="gpt-5"))
    dollars = json.loads(run(runs, "--json").stdout)["costs"]["dollars"]
    assert (dollars["runs"], round(dollars["highest"], 3)) == (22, 1)
    assert dollars["marks"]["highest"] == "lower-bound"


def test_with_a_design_it_says_how_to_get_the_proved_worst_case(runs):
    design = runs.with_name("my design.toml")
    run(runs, "--draft", design)
    assert f"budgetproof check '{design}'" in run(runs, "--design", design).stdout


def test_the_page_has_a_bar_for_each_run_and_marks_those_past_the_limit(runs):
    page = runs.with_name("page.html")
    run(runs, "--spend", "18k", "--html", page)
    charts = page.read_text().split('<article class="agent spread">')[1:]
    bars = [(chart.count('class="runs"'), chart.count('class="cut"')) for chart in charts]
    assert bars == [(17, 3), (20, 0), (20, 0), (20, 0)]

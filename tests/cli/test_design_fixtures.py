"""`fixtures design.toml`."""

import json

from budgetproof.fixtures import load
from budgetproof.reference import Run
from tests.command import budgetproof

DESIGN = """
[agents.lead]
window = 1_000
spend = 250
overhead = 100
work = [1, 2_000]
calls = [1, 5]
call_cost = 100
"""


def test_a_design_gives_its_counterexamples_and_the_safe_runs_at_its_limits(tmp_path):
    (tmp_path / "design.toml").write_text(DESIGN)
    assert budgetproof("fixtures", "design.toml", "--out", "out", cwd=tmp_path).returncode == 0
    fixtures = {x.id: x for x in map(load, (tmp_path / "out").glob("*.json"))}
    assert {x.breaks for x in fixtures.values()} == {None, "no-overflow", "spend-bounded"}
    ends = {}
    for name in ("safe-peak-1", "safe-bill"):
        schedule = fixtures[name].schedule
        run = Run(schedule.tree, schedule.rules)
        assert all(run.apply(event) == (None, []) for event in schedule.events)
        ends[name] = run.snapshot("lead")
    assert (ends["safe-peak-1"]["occupancy"], ends["safe-bill"]["billed"]) == (1_000, 200)

    played = budgetproof("conform", "reference", "--fixtures", "out", "--json", cwd=tmp_path)
    assert played.returncode == 0
    assert {x["outcome"] for x in json.loads(played.stdout)["results"]} == {"prevented", "accepted"}
    again = budgetproof("fixtures", "design.toml", "--out", "out", "--check", cwd=tmp_path)
    assert again.returncode == 0

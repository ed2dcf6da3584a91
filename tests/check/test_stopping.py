"""A run that is stopped reports what it had found, and says what it had not."""

import json

from budgetproof.check import designs
from budgetproof.kernel.outcome import GOALS
from tests.command import ROOT, budgetproof

OVERFLOWS = "[agents.a]\nwindow = 5\nwork = [0, 9]"


def test_a_stop_keeps_the_verdicts_so_far(checked, solvers):
    report = checked(OVERFLOWS, fixes=True, announce=lambda _: solvers.stop())
    first, *others = report.results.values()
    assert (first["verdict"], first["fixes"], report.code) == ("violated", [], 1)
    assert first["notes"] == ["The worst case or the fixes are incomplete: interrupted"]
    assert {(x["verdict"], x["reason"], x["applies"]) for x in others[1:]} == {
        ("unknown", "interrupted", True)
    }
    assert report.design["peaks"]["a"] == {"at_most": None, "reached": 9, "limit": 5}
    assert "The bounds are incomplete: interrupted." in report.text


def test_every_verdict_is_announced_before_any_fix_is_looked_for(checked, monkeypatch):
    order = []
    monkeypatch.setattr(designs, "rule_fixes", lambda *_: order.append("fix") or [])
    checked(OVERFLOWS, fixes=True, announce=lambda result: order.append(result.id))
    assert order == [*GOALS, "fix"]


def test_what_is_left_when_time_runs_out_is_unknown():
    design = ROOT / "examples" / "pipeline.toml"
    run = budgetproof("check", design, "--within", "0.001", "--json", "--jobs", "1")
    results = json.loads(run.stdout)["results"]
    assert run.returncode == 3
    assert {(x["verdict"], x["reason"]) for x in results} == {
        ("unknown", "out of time after 0.001 s (--within)")
    }

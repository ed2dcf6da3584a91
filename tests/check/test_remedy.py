"""The remedy of a failing design, and `check --fix`."""

import json
import os
import subprocess
import sys

import pytest

from budgetproof.check import remedy
from budgetproof.designs import parse_design
from budgetproof.editing.writing import with_changes
from tests.command import ROOT
from tests.crosscheck.spoiled import remedied

SEVEN = (ROOT / "examples" / "seven-researchers.toml").read_text()
FAN_IN = """
[agents.lead]
window = 100
[agents.worker]
parent = "lead"
count = {count}
returns = [1, {returns}]
"""
DELEGATES = """
[agents.main]
spend = {spend}
[agents.worker]
parent = "main"
call_cost = 100
delegates = {{ fanout = 3{more} }}
"""


def changes(report):
    return {x["key"].removeprefix("agents."): x["value"] for x in report.design["remedy"]}


def test_two_triggers_are_lowered_together(checked):
    report = checked("remedies/two-triggers", fixes=True, each_fix=False)
    assert changes(report) == {
        "lead.compaction.at": 92_001,
        "general-purpose.compaction.at": 132_001,
    }
    assert "  lead.compaction.at              170,000 -> 92,001\n" in report.text
    assert "Fix any one" not in report.text


def test_a_design_that_cannot_finish_gets_a_slot_or_a_rule(checked):
    report = checked("remedies/cannot-finish", fixes=True)
    assert changes(report) == report.fixes("can-finish") == {"host.slots": 2}
    assert report.design["rule_remedy"] == {"yield-slot": True}
    assert [x["rules"] for x in report.results["can-finish"]["rule_fixes"]] == [
        {"yield-slot": True}
    ]


@pytest.mark.parametrize(
    ("count", "returns", "expected"),
    [(5, 30, {"worker.returns": 20}), (200, 1, {"worker.count": 100})],
    ids=["a cap comes before fewer agents", "fewer agents if no cap will do"],
)
def test_the_cheapest_change_is_chosen(checked, count, returns, expected):
    assert changes(checked(FAN_IN.format(count=count, returns=returns), fixes=True)) == expected


def test_a_window_is_never_raised_and_the_single_fixes_then_stay(checked):
    report = checked("[agents.lead]\nwindow = 10\noverhead = 100_000", fixes=True, each_fix=False)
    assert report.design["remedy"] is None
    assert report.fixes("no-overflow") == {"lead.window": 100_000}


def test_what_passes_or_is_waived_has_no_remedy(checked):
    assert checked(FAN_IN.format(count=5, returns=20), fixes=True).design["remedy"] is None
    assert (
        checked(SEVEN, fixes=True, waive=["no-overflow", "synthesis-fits"]).design["remedy"] is None
    )


def test_depth_and_fanout_are_offered(checked):
    report = checked(DELEGATES.format(spend=1_000, more=", depth = 2"), fixes=True)
    fixes = report.fixes("spend-bounded")
    assert (fixes["worker.delegates.depth"], fixes["worker.delegates.fanout"]) == (1, 2)


def test_delegation_without_end_is_given_a_depth(checked):
    report = checked(DELEGATES.format(spend=1_300, more=""), fixes=True, each_fix=False)
    assert changes(report) == {"worker.delegates.depth": 2}
    assert "worker.delegates.depth   no limit -> 2" in report.text


def test_a_wrong_guess_is_never_offered(checked, monkeypatch):
    monkeypatch.setattr(remedy._Search, "changes", lambda _: {"agents.researcher.returns": 17_143})
    assert checked(SEVEN, fixes=True).design["remedy"] is None


@pytest.mark.parametrize("seed", range(4))
def test_a_spoiled_design_passes_with_its_remedy(solvers, prover, seed):
    _, found, code = remedied(solvers, prover, seed)
    assert code == 0
    assert not any(change.key.endswith((".window", ".spend")) for change in found)


LOOP = "calls = [1, 9]\noutput = [5, 50]\n"


@pytest.mark.parametrize(
    ("before", "key", "value", "after"),
    [
        ('[agents.a]\nwork = ["1k",  "9k"]  # why\n', "a.work", 5_000, '["1k",  5_000]  # why\n'),
        ('[agents.a]\nwork = ["1k", "9k"]\n', "a.work", 500, "[500, 500]\n"),
        ("\ufeff[agents.a]\r\nwork = 9\r\n", "a.work", 5, "\ufeff[agents.a]\r\nwork = 5\r\n"),
        ('agents."a.b".work = 9\n', '"a.b".work', 5, 'agents."a.b".work = 5\n'),
        ('[agents."e\u0301"]\nwork = 9\n', '"\u00e9".work', 5, '"e\u0301"]\nwork = 5\n'),
        (f"[agents.a]\n{LOOP}tool-results = 9\n", "a.tool_results", 5, "\ntool-results = 5\n"),
        (
            f'[agents.a]\nwindow = 900\n{LOOP}compaction = {{ at = "90%", keep = 3 }}\n',
            "a.compaction.at",
            700,
            "compaction = { at = 700, keep = 3 }\n",
        ),
        (
            f'[agents.a]\r\n[agents.b]\r\nparent = "a"\r\n{LOOP}'.replace("]\n", "]\r\n"),
            "b.returns",
            20,
            "output = [5, 50]\r\nreturns = [5, 20]\r\n",
        ),
        ("[agents.a]\ndelegates = { fanout = 2 }", "a.delegates.depth", 1, "depth = 1"),
    ],
)
def test_writing_keeps_the_layout(before, key, value, after):
    assert after in with_changes(before, parse_design(before, "x"), {f"agents.{key}": value})


def run(*arguments, **options):
    command = [sys.executable, "-m", "budgetproof", "check", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def test_fix_writes_the_remedy_and_the_design_then_passes(tmp_path):
    (file := tmp_path / "design.toml").write_text(SEVEN)
    fixed = run(file, "--fix")
    assert fixed.returncode == 1
    assert "Your agent's own settings must follow" in fixed.stdout
    pairs = zip(SEVEN.splitlines(), (text := file.read_text()).splitlines(), strict=True)
    ((old, new),) = (pair for pair in pairs if pair[0] != pair[1])
    assert f"-{old}\n+{new}\n" in fixed.stdout
    assert "17_142" in new
    again = run(file, "--fix", "--json")
    assert (again.returncode, file.read_text()) == (0, text)
    assert json.loads(again.stdout)["designs"][0]["remedy"] is None


@pytest.mark.parametrize("more", [["--rules", "all"], ["--no-fixes"], ["missing.toml"]])
def test_an_error_leaves_the_file_alone(tmp_path, more):
    (file := tmp_path / "design.toml").write_text(SEVEN)
    assert (run(file, "--fix", *more).returncode, file.read_text()) == (2, SEVEN)


def test_actions_get_the_line_that_the_remedy_changes_and_no_command_from_a_name(tmp_path):
    name = "::warning::100%\\n::notice::##[group]"
    text = FAN_IN.format(count=5, returns=30).replace("worker", f'"{name}"')
    (tmp_path / "a,b.toml").write_text(text)
    actions = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(tmp_path)}
    printed = run(tmp_path / "a,b.toml", env=os.environ | actions).stdout
    (command,) = (line for line in printed.splitlines() if line.strip().startswith("::"))
    line = text.split("\n").index("returns = [1, 30]") + 1
    assert command.startswith(f"::error file=a%2Cb.toml,line={line},title=Violated%3A no-overflow")
    assert "100%25" in command and command.endswith(".returns 30 -> 20")
    assert "##[" not in printed

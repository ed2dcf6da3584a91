"""No false guarantee is left out, and no empty proof is shown as a proof."""

import pytest

from budgetproof.kernel.outcome import GOALS

LEAD = "[agents.lead]\n"
CHILD = "[agents.child]\nparent = 'lead'\n"
CALLS = "calls = 1\ncall_cost = 5\n"


def test_a_refusal_is_a_loss_too(checked):
    report = checked("verdicts/silent-drop", "nothing-silent")
    assert "nothing-silent" in report.violated
    assert report.code == 1


def test_an_agent_whose_window_is_below_its_floor_never_has_its_floor(checked):
    assert checked("verdicts/floor-above-window", "no-false-pass").violated == {"no-false-pass"}


def test_a_finite_tree_terminates(checked):
    report = checked("verdicts/finite-tree")
    assert (report.results["terminates"]["verdict"], report.code) == ("proved", 0)


def test_a_default_fuel_proves_no_overflow_away(checked):
    worst = checked("verdicts/unstated-fuel", "no-overflow").results["no-overflow"]["worst"]
    assert (worst["tokens"], worst["limit"]) == (60, 30)


def test_one_failure_is_enough(checked):
    result = checked("verdicts/one-failure-is-enough", "nothing-silent").results["nothing-silent"]
    assert len(result["counterexample"]["events"]) < 10


def test_a_run_without_the_optional_agents_says_nothing_of_their_ranges(checked):
    (note,) = checked("verdicts/no-child-runs", "can-finish").results["can-finish"]["notes"]
    assert note.startswith("With every optional agent, at the upper end of every range, it cannot")
    assert note.endswith("billed 891,000,000 of lead's 10,000,000.")


def test_no_call_costs_less_than_the_overhead_that_it_sends(checked):
    report = checked("verdicts/call-cheaper-than-context", "spend-bounded")
    (warning,) = report.design["warnings"]
    assert "8,192" in warning and "150,000" in warning
    assert f"Warning: {warning}" in report.text


@pytest.mark.parametrize(
    ("text", "judged"),
    [
        (CHILD + CALLS, set()),
        ("window = 9\n" + CHILD, {"no-overflow"}),
        ("window = 9\n" + CHILD + "returns = 1", {"no-overflow", "synthesis-fits"}),
        ("spend = 9\n" + CALLS, {"spend-bounded"}),
        ("may_cancel = true", {"no-leak", "nothing-silent", "no-false-pass"}),
        ("may_fail = true", {"nothing-silent", "no-false-pass", "terminates"}),
        (CALLS + "[rules]\nrefund-unspent-only = true", {"ledger-exact"}),
    ],
)
def test_every_guarantee_has_a_result_and_those_about_nothing_share_a_line(text, judged, checked):
    report = checked(LEAD + text)
    assert tuple(report.results) == tuple(GOALS)
    assert {name for name, result in report.results.items() if result["applies"]} == judged
    (line,) = (x for x in report.text.splitlines() if x.startswith("Nothing to judge"))
    assert f" for {len(GOALS) - len(judged)} guarantees;" in line


def test_books_that_nobody_keeps_fail_no_design(checked):
    without = checked(LEAD + CHILD + CALLS)
    assert (without.results["ledger-exact"]["verdict"], without.code) == ("violated", 0)
    assert "has no limit or rule to judge" in without.text
    kept = checked(LEAD + CHILD + CALLS + "[rules]\ncall-check = 'settled'")
    assert (kept.violated, kept.code) == ({"ledger-exact"}, 1)


def test_a_waived_guarantee_is_reported_and_leaves_the_exit_code_alone(checked):
    text = LEAD + "spend = 4\n" + CALLS
    assert checked(text, "spend-bounded", waive=["no-overflow"]).code == 1
    assert checked("waive = ['spend-bounded']\n" + text, "spend-bounded").code == 0
    report = checked(text, "spend-bounded", waive=["spend-bounded"])
    assert (report.violated, report.code) == ({"spend-bounded"}, 0)
    assert report.text.startswith("design.toml: passes only with spend-bounded waived.")
    assert "violated but waived" in report.text and "Breaks spend-bounded" in report.text


def test_the_order_of_turns_is_that_of_the_witness(checked):
    parents = "[agents.parent]\nparent = 'lead'\ncount = 5\noverhead = 1\n"
    children = "[agents.child]\nparent = 'parent'\ncount = 2\noverhead = 1\n"
    text = f"{LEAD}pool = 3\n{parents}{children}[rules]\nall = true"
    result = checked(text, "can-finish").results["can-finish"]
    order = "The children of lead take turns: parent[1] to parent[5] one at a time."
    assert result["notes"] == [order]


def test_a_verdict_says_if_it_rests_on_a_fuel_that_nobody_stated(checked):
    def notes(fuel):
        text = f"{LEAD}spend = 30\n{fuel}{CHILD}{CALLS}may_fail = true\n[rules]\nbreaker = 'fuel'"
        report = checked(text, "spend-bounded", "no-leak", "terminates")
        assert (report.code, bool(report.design["assumptions"])) == (0, not fuel)
        return {name for name, x in report.results.items() if "default fuel" in "".join(x["notes"])}

    assert notes("") == {"spend-bounded", "terminates"}
    assert notes("fuel = 6\n") == set()


def test_a_folded_story_is_true_of_each_agent_and_tells_no_count_that_nobody_keeps(checked):
    text = checked("input/one-item-each", "no-overflow").text
    assert "the agent reads 1 item (20)" in text
    assert "the orchestrator counts" not in text


LEAVES = """
[agents.key]
spend = {spend}
[agents.run]
parent = "key"
count = 50
overhead = 1_000
calls = [1, 2]
output = [0, 1_000]
[rules]
call-check = "settled"
inherit-limit = true
refund-unspent-only = true
"""


@pytest.mark.parametrize(("spend", "lost"), [(100_000, "violated"), (250_001, "proved")])
def test_loops_that_stop_at_a_spend_lose_work_but_pass_on_nothing_unsound(checked, spend, lost):
    found = checked(LEAVES.format(spend=spend), "nothing-silent", "no-false-pass").results
    assert [found[x]["verdict"] for x in ("nothing-silent", "no-false-pass")] == [lost, "proved"]

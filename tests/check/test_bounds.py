"""Each kind's peak and the bill: a proved bound beside a replayed run."""

import pytest

from budgetproof.kernel import outcome
from budgetproof.vocabulary import ALL, ContradictionError

TREE = """
[agents.lead]
overhead = "6k"
work = [0, "10k"]
synthesis = "2k"
calls = [1, 3]
call_cost = ["6k", "20k"]
{lead}
[agents.worker]
parent = "lead"
count = 4
optional = true
window = "50k"
overhead = "1k"
work = ["1k", "30k"]
returns = [100, "5k"]
calls = [1, 10]
call_cost = ["1k", "30k"]
{worker}
"""


@pytest.fixture
def checked(checked):
    """Only these two verdicts bear on a bound."""
    return lambda text, **options: checked(text, "no-overflow", "spend-bounded", **options)


def tree(lead="", worker=""):
    return TREE.format(lead=lead, worker=worker)


def test_with_no_rules_and_no_limit_to_pass_they_are_exact(checked):
    report = checked(tree())
    assert report.design["peaks"] == {
        "lead": {"at_most": 38_000, "reached": 38_000, "limit": None},
        "worker": {"at_most": 31_000, "reached": 31_000, "limit": 50_000},
    }
    assert report.design["tokens"] == {"at_most": 1_260_000, "reached": 1_260_000}
    assert report.design["dollars"] is None
    assert report.text.splitlines()[:5] == [
        "design.toml: everything that applies is proved. One run costs at most 1,260,000 tokens.",
        "",
        "  limit             needs at most   allowed",
        "  lead's window            38,000      none",
        "  worker's window          31,000    50,000   19,000 to spare",
    ]


def test_a_pool_and_a_spend_that_hold_are_shown_against_their_limits(checked):
    report = checked(
        """
        [agents.lead]
        pool = "300k"
        spend = "2M"
        overhead = "10k"
        synthesis = "5k"
        calls = [1, 3]
        call_cost = ["1k", "50k"]
        [agents.worker]
        parent = "lead"
        count = 4
        spend = "400k"
        work = [0, "60k"]
        returns = [100, "2k"]
        calls = [1, 5]
        call_cost = ["1k", "70k"]
        """
    )
    assert report.design["pools"] == {
        "lead": {"at_most": 250_000, "reached": 250_000, "limit": 300_000}
    }
    assert report.design["spends"] == {
        "lead": {"at_most": 1_550_000, "reached": 1_550_000, "limit": 2_000_000},
        "worker": {"at_most": 350_000, "reached": 350_000, "limit": 400_000},
    }
    assert "lead's pool 250,000 300,000 50,000 to spare" in " ".join(report.text.split())


def test_a_spend_in_dollars_is_shown_in_dollars(checked):
    price = "price = { input = 2, output = 2 }"
    report = checked(f"[agents.a]\nspend = '$5'\ncalls = 2\ncall_cost = '1M'\n{price}")
    spend = {"at_most": 4, "reached": 4, "limit": 5, "unit": "dollars"}
    assert (report.design["spends"], report.design["pools"]) == ({"a": spend}, {})
    assert "a's spend $4.00 $5.00 $1.00 to spare" in " ".join(report.text.split())


@pytest.mark.parametrize(
    ("lead", "worker", "peak", "bill"),
    [
        ("window = '30k'\nspend = '500k'", "", 30_000, 500_000),
        ("", "spend = '90k'", 38_000, 60_000 + 4 * 90_000),
    ],
)
def test_a_limit_that_is_enforced_is_the_bound(lead, worker, peak, bill, checked):
    design = checked(tree(lead, worker), rules=ALL).design
    assert (design["peaks"]["lead"]["at_most"], design["tokens"]["at_most"]) == (peak, bill)
    assert design["tokens"]["reached"] > 0.9 * bill


def test_a_limit_that_is_not_enforced_is_no_bound(checked):
    report = checked(tree("window = '30k'\nspend = '500k'"))
    assert report.design["tokens"]["at_most"] == 1_260_000
    assert report.text.startswith("design.toml: can overflow and can overspend.")
    assert "lead's window 38,000 30,000 8,000 over" in " ".join(report.text.split())


def test_retries_are_billed_and_nothing_bounds_those_without_a_breaker(checked):
    failing = tree(worker="may_fail = true")
    assert checked(failing).design["tokens"]["at_most"] is None
    capped = checked(failing + "[rules]\nbreaker = 'signature'\nisolate-failure = true")
    assert capped.design["tokens"]["at_most"] == 60_000 + 4 * 3 * 300_000


def test_the_last_listed_layer_has_results_too_and_no_layer_bounds_the_bill(checked):
    text = "[agents.a]\nreturns = 5\ncalls = 1\ncall_cost = 1\ndelegates.fanout = 50"
    design = checked(text).design
    assert [peak["at_most"] for peak in design["peaks"].values()] == [250, 250]
    assert design["tokens"]["at_most"] is None


def test_a_run_that_passes_a_bound_is_a_contradiction(checked, monkeypatch):
    monkeypatch.setattr(outcome, "_sum", lambda x, y: None if None in (x, y) else x + y - 1)
    with pytest.raises(ContradictionError, match="but a replayed run reaches"):
        checked(tree())


def test_a_search_of_a_small_tree_finds_the_bill_that_its_fuel_allows(checked):
    child = "[agents.c]\nparent = 'a'\ncalls = 1\ncall_cost = 2_000\nmay_fail = true\n"
    design = checked(f"[agents.a]\nfuel = 4\n{child}[rules]\nbreaker = 'fuel'").design
    assert design["tokens"] == {"at_most": 8_000, "reached": 8_000}


def test_a_limit_in_dollars_holds_down_what_is_reached_in_tokens(checked):
    priced = "calls = [1, 9]\ncall_cost = '100k'\nprice = { input = 10, output = 10 }\n"
    design = checked(f"[agents.a]\nspend = '$3'\n{priced}", rules=ALL).design
    assert design["dollars"] == {"at_most": 3.0, "reached": 3.0}
    assert design["tokens"] == {"at_most": 900_000, "reached": 300_000}


def test_what_is_to_spare_is_rounded_down(checked):
    text = "[agents.a]\nspend = '$10'\ncalls = 1\ncall_cost = 6_692\n"
    report = checked(text + "price = { input = 1000, output = 1000 }")
    assert "a's spend $6.70 $10.00 $3.30 to spare" in " ".join(report.text.split())

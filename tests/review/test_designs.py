"""Two design files."""

import re

import pytest

from budgetproof.designs import parse_design
from budgetproof.review.designs import compare_designs
from budgetproof.solver import Solvers
from tests.review.support import ROOT, budgetproof

SEVEN = (ROOT / "examples/seven-researchers.toml").read_text()


def researchers(count, more=""):
    return SEVEN.replace("count = 7", f"count = {count}") + more


@pytest.fixture(scope="module")
def compare():
    with Solvers() as solvers:

        def compare(old, new):
            designs = parse_design(old, "old"), parse_design(new, "new")
            return {each.id: each for each in compare_designs(solvers, *designs)}

        yield compare


def test_a_lost_guarantee_comes_with_the_schedule_that_is_newly_possible(tmp_path):
    for count in (6, 7):
        (tmp_path / f"{count}.toml").write_text(researchers(count))
    done = budgetproof(tmp_path, "diff", "6.toml", "7.toml")
    assert done.returncode == 1
    assert re.search(r"synthesis-fits +LOST  \(proved, and now violated\)", done.stdout)
    assert "higher  (200,000 of 200,000, and now 220,000 of 200,000)" in done.stdout
    assert "lead spawns researcher[1..7]" in done.stdout
    assert "In the old design, event 7 is not possible" in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "change", "weaker", "words"),
    [
        (7, 6, "won", False, "violated, and now proved"),
        (7, 8, "worse", True, "220,000 of 200,000 at lead, and now 240,000 of 200,000"),
        (8, 7, "better", False, "240,000 of 200,000 at lead, and now 220,000 of 200,000"),
    ],
)
def test_how_a_worst_case_moves(old, new, change, weaker, words, compare):
    found = compare(researchers(old), researchers(new))["synthesis-fits"]
    assert (found.change, found.weaker) == (change, weaker)
    assert words in found.summary


def test_a_dropped_rule_names_the_refusal_that_is_gone(compare):
    found = compare(researchers(7, "[rules]\nall = true\n"), researchers(7))["no-overflow"]
    assert found.change == "lost"
    assert found.detail[-1] == "In the old design, event 7 is refused by reserve-synthesis"


def test_a_dropped_spend_limit_is_a_loss(compare):
    solo = "[agents.solo]\ncalls = 1\ncall_cost = 2\n"
    found = compare(solo + "spend = 5", solo)["spend-bounded"]
    assert (found.change, found.weaker) == ("lost", True)


@pytest.mark.slow
@pytest.mark.parametrize("limit", ["window", "pool", "spend"])
def test_a_limit_that_is_removed_is_weaker_and_one_that_is_raised_is_listed(limit, compare):
    def change(new):
        both = f"[agents.lead]\n{limit} = 9\n[agents.child]\nparent = 'lead'\n"
        found = compare(f"{both}{limit} = 5", both + new).get(f"agents.child.{limit}")
        return found and (found.change, found.weaker)

    assert change("") == ("removed", True)
    assert change(f"{limit} = 6") == ("raised", False)
    assert change(f"{limit} = 4") is None


def test_a_limit_is_followed_to_a_kind_that_is_renamed(compare):
    found = compare("[agents.old]\nwindow = 5", "[agents.new]")["agents.old.window"]
    assert (found.change, found.weaker) == ("removed", True)


@pytest.mark.parametrize(("gate", "code"), [((), 0), (("900%",), 0), (("899 %",), 1), (("9",), 2)])
def test_the_gate_on_the_bill(gate, code, tmp_path):
    for calls in (10, 100):
        text = f"[agents.a]\ncalls = {calls}\ncall_cost = 500\nspend = {calls * 500}\n"
        (tmp_path / f"{calls}.toml").write_text(text)
    options = ["--max-growth", *gate] if gate else []
    done = budgetproof(tmp_path, "diff", "10.toml", "100.toml", *options)
    assert done.returncode == code
    assert code == 2 or "5,000, and now 50,000: +900.0%" in done.stdout


def test_one_design_is_bad_input(tmp_path):
    done = budgetproof(tmp_path, "diff", "design.toml")
    assert done.returncode == 2
    assert "design.toml: a design is compared with another design" in done.stderr

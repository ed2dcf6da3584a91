"""Commits that change the machine."""

import json
from xml.etree import ElementTree

import pytest

from budgetproof.fixtures import load, mismatch, replay
from budgetproof.review import events
from budgetproof.review.revisions import compare_revisions
from budgetproof.vocabulary import EVENTS
from tests.review import support
from tests.review.support import CHECKED, MODEL, TRUSTED, changes

CALLS = [("events", kind) for kind in ("begin", "call", "compact")]
BOTH_EDITED = {TRUSTED: "changed", CHECKED: "changed"}


def fates(difference):
    return [
        difference[side][by]["refused"] for side in ("old", "new") for by in ("model", "reference")
    ]


def kinds(difference):
    return [event["kind"] for event in difference["schedule"]["events"]]


def test_an_off_by_one_is_stricter(repository, tmp_path):
    repository.commit(*support.OFF_BY_ONE)
    code, results = repository.diff("--markdown", tmp_path / "diff.md")
    assert (code, changes(results)) == (3, dict.fromkeys(CALLS, "stricter") | BOTH_EDITED)
    difference, other_rule = results["events", "begin"]["differences"]
    assert fates(other_rule) == ["reserve-calls", "reserve-calls", "call-check", "call-check"]
    assert kinds(difference) == ["spawn", "begin"]
    assert fates(difference) == [None, None, "call-check", "call-check"]
    (root,) = difference["schedule"]["agents"]
    assert root["spend"] == difference["schedule"]["events"][1].get("tokens", 0)
    assert results["verdicts", "graders-are-independent"]["new"] == "proved"
    assert "new reference: refused by call-check" in (tmp_path / "diff.md").read_text()


def test_a_dropped_guard_is_looser_and_loses_a_verdict_whatever_the_record_says(
    repository, tmp_path
):
    repository.commit(*support.DROPPED_GUARD)
    code, results = repository.diff("--junit", tmp_path / "diff.xml")
    lost = ("verdicts", "graders-are-independent")
    assert code == 1
    assert changes(results) == {("events", "grade"): "looser", lost: "lost"} | BOTH_EDITED
    assert (results[lost]["old"], results[lost]["new"]) == ("proved", "violated")
    (difference,) = results["events", "grade"]["differences"]
    assert kinds(difference) == ["spawn", "grade"]
    assert fates(difference) == ["independent-grader", "independent-grader", None, None]
    assert difference["new"]["reference"]["breaks"][0].startswith("no-self-grading")
    failed = ElementTree.parse(tmp_path / "diff.xml").findall(".//testcase[failure]")
    assert [case.get("name") for case in failed] == ["grade", "graders-are-independent"]

    (tmp_path / "schedule.json").write_text(json.dumps(difference["schedule"]))
    fixture = load(tmp_path / "schedule.json")
    assert mismatch(fixture, replay(fixture.schedule)) is None


def test_a_changed_update_that_the_reference_lacks_is_a_contradiction(repository):
    repository.commit(*support.CHANGED_UPDATE)
    code, results = repository.diff()
    assert code == 4
    ends = {("events", kind): "changed effect" for kind in ("settle", "abort", "answer")}
    assert changes(results) == ends | {TRUSTED: "changed"}
    (difference,) = results["events", "settle"]["differences"]
    assert kinds(difference) == ["spawn", "begin", "settle"]
    tokens = difference["schedule"]["events"][-1]["tokens"]
    assert difference["old"]["model"]["state"] == {"root.tokens_used": tokens}
    assert difference["new"]["model"]["state"] == {"root.tokens_used": 2 * tokens}
    assert difference["new"]["reference"]["state"] == {"root.tokens_used": tokens}
    assert difference["old"]["reference"]["disagreement"] is None
    assert "tokens_used" in difference["new"]["reference"]["disagreement"]


def test_a_renamed_local_is_equivalent(repository):
    repository.commit(*support.RENAMED_LOCAL)
    code, results = repository.diff()
    assert (code, changes(results)) == (3, {TRUSTED: "changed"})
    assert [name for group, name in results if group == "events"] == list(EVENTS)
    assert results["verdicts", "sums-grow"]["change"] == "as expected"


@pytest.mark.slow
def test_a_refactoring_is_proved_equivalent(repository):
    """The measure has another name and another text, and the guard is turned around."""
    repository.commit(
        (f"{MODEL}/spend.py", "committed) <= x.figures.spend", "booked) < x.figures.spend + 1"),
        (f"{MODEL}/spend.py", "def committed(", "def booked("),
        (f"{MODEL}/spend.py", "agent.settled + agent.reserved", "agent.reserved + agent.settled"),
        (f"{MODEL}/spend.py", "@event\ndef begin(", "committed = booked\n\n\n@event\ndef begin("),
    )
    code, results = repository.diff()
    assert (code, changes(results)) == (3, {TRUSTED: "changed"})
    assert results["events", "begin"]["summary"] == "proved for every state of any tree"


@pytest.mark.slow
def test_differences_that_are_hard_to_see(repository, monkeypatch):
    in_the_middle = "(node.same(agent) | not_(node.figures.has_parent))"
    repository.commit(
        # Only an agent between the caller and the root shows this one.
        (
            f"{MODEL}/spend.py",
            'world.rule("inherit-limit")',
            f'world.rule("inherit-limit") & {in_the_middle}',
        ),
        # No reachable state shows this one, and no short schedule the next.
        (f"{MODEL}/ledger.py", ".needs(me.running)", ".needs(me.running, me.work >= 0)"),
        (f"{MODEL}/contracts.py", ".needs(me.idle)", ".needs(me.idle, me.starts != 100)"),
    )
    monkeypatch.setattr(events, "_LONGEST", 4)
    limits = {"jobs": 1, "seconds": 600, "within": 3_600, "advance": lambda: None}
    found = compare_revisions(repository.folder, "base", "HEAD", **limits)
    results = {(each.group, each.id): each.as_json() for each in found}
    assert changes(results) == dict.fromkeys(CALLS, "looser") | {
        ("events", "fail"): "undecided",
        TRUSTED: "changed",
    }
    assert kinds(results["events", "begin"]["differences"][0]) == [*["spawn"] * 3, "begin"]
    assert results["events", "fail"]["weaker"] is None
    assert results["events", "turn"]["summary"].endswith("that the old revision reaches")


def test_a_new_field_and_a_new_trait_are_switched_off(repository):
    """Only a tree with the trait has an agent that cannot end a turn."""
    package, small = "model/budgetproof", "(self.overhead <= 9)"
    repository.commit(
        (f"{package}/vocabulary/events.py", '"ends a turn"', '"ends a turn", ("unresolved",)'),
        (f"{package}/vocabulary/figures.py", '"cut-offs"', '"cut-offs", "big"'),
        (
            f"{MODEL}/figures.py",
            "may_be_cut_off),",
            f'may_be_cut_off), world.traits["big"] | {small},',
        ),
        (
            f"{MODEL}/ledger.py",
            ".needs(me.running)",
            ".needs(me.running, me.figures.overhead <= 9, move.unresolved <= 1)",
        ),
    )
    _, results = repository.diff("--within", 0)
    assert results["revisions", "new"]["names"] == {"trait": ["big"]}
    assert results["events", "turn"]["change"] == "equivalent"
    assert results["events", "turn with unresolved"]["weaker"] is None
    assert ("assumptions", "trees") not in results

import json
import sys
from dataclasses import replace

import pytest
import typer

from budgetproof.cli.output import finish, progress
from budgetproof.vocabulary import InputError
from tests.fixtures.scenarios import HOSTILE, researchers
from tests.reports.findings import ADVICE, result, violation


@pytest.fixture
def show(capsys):
    def show(*results, as_json=False, title="design.toml", **options):
        with pytest.raises(typer.Exit) as caught:
            finish(results, title=title, as_json=as_json, **options)
        return caught.value.exit_code, capsys.readouterr().out

    return show


@pytest.mark.parametrize(
    ("results", "code"),
    [
        ([result("proved"), violation(expected="violated")], 0),
        ([result("proved", expected="violated")], 1),
        ([result("unknown"), violation()], 1),
        ([result("proved"), result("bounded")], 3),
        ([result("unknown", expected="violated")], 3),
        ([result("bounded", expected="bounded")], 3),
        ([violation(waived=True), result("bounded", waived=True)], 0),
        ([violation(waived=True), result("bounded")], 3),
        ([violation(applies=False)], 0),
    ],
)
@pytest.mark.parametrize("as_json", [False, True])
def test_exit_codes(results, code, as_json, show):
    assert show(*results, as_json=as_json)[0] == code


def test_a_violation_is_a_story_followed_by_advice(show):
    assert show(violation(**ADVICE), result("proved"))[1].splitlines() == [
        "synthesis-fits  VIOLATED  (replayed on the reference)",
        "  0     lead starts with 60,000        lead holds 60,000 of 200,000",
        "  1-7   lead spawns researcher[1..7]",
        "  8-14  each returns 20,000            lead holds 200,000 of 200,000",
        "  15    lead joins, and needs 20,000   220,000 of 200,000",
        "  Breaks synthesis-fits: lead holds 220,000 in a window of 200,000",
        "  Worst case: 220,000 of 200,000 at lead, 20,000 over",
        "  Fix any one of these:",
        "    researcher.count <= 6",
        "    lead.window >= 220,000 (but then it cannot finish)",
        '    enforce reserve-synthesis with conservation = "operation"',
        "  (A rule is a check in your orchestrator: see SPEC.md, Rules. Name it under [rules], and"
        " check again, since its refusals can cost another guarantee.)",
        "  The researchers take turns.",
        "",
        "no-leak         proved  (every schedule of this design)",
        "",
        "design.toml: 1 violated, 1 proved",
    ]


def test_what_was_not_shown_exactly_says_so(show):
    fix = replace(ADVICE["fixes"][0], nearest=False, can_finish="unknown")
    _, text = show(violation(worst=replace(ADVICE["worst"], exact=False), fixes=(fix,)))
    assert "Worst found (a worse one may exist): 220,000" in text
    assert "count <= 6 (a higher value may also work) (not shown to finish)" in text


@pytest.mark.parametrize("verdict", ["bounded", "unknown"])
def test_an_undecided_result_never_looks_like_a_proof(verdict, show):
    _, text = show(result(verdict, reason="out of time"))
    assert f"{verdict.upper()}  (not a proof: " in text
    assert "out of time" in text
    assert "proved" not in text
    assert "every schedule" not in text


def test_a_violation_without_a_schedule_gives_its_reason_and_claims_no_replay(show):
    _, text = show(result("violated", id="can-finish", reason="the corpus fits no window"))
    assert text.startswith("can-finish  VIOLATED  (the corpus fits no window)\n")


def test_expected_violations_are_told_only_when_results_are_few(show):
    expected = [violation(id=f"claim-{n}", expected="violated") for n in range(6)]
    assert show(*expected[:5])[1].count("lead spawns") == 5
    assert show(*expected)[1].count("lead spawns") == 0
    assert show(*expected, violation())[1].count("lead spawns") == 1


def test_results_are_grouped_by_source(show):
    _, text = show(
        *(result("proved", id=name, source=f"{name[0]}.toml") for name in ("a1", "b1", "a2"))
    )
    firsts = [line.split()[0] for line in text.splitlines() if line]
    assert firsts == ["a.toml", "a1", "a2", "b.toml", "b1", "design.toml:"]


def test_json(show):
    _, text = show(violation(**ADVICE), result("proved"), as_json=True, extra={"seconds": 2})
    document = json.loads(text)
    broken, proved = document["results"]
    assert document["seconds"] == 2
    assert " ".join(proved) == (
        "id verdict evidence expected scope statement source reason counterexample worst fixes"
        " rule_fixes witness notes applies waived"
    )
    assert proved["counterexample"] is proved["worst"] is None
    assert broken["counterexample"]["replayed"] is True
    assert broken["counterexample"]["events"][-1] == {"kind": "join", "agent": "lead"}
    assert broken["worst"] == {"agent": "lead", "tokens": 220_000, "limit": 200_000, "exact": True}
    assert broken["fixes"][0].items() >= {"key": "agents.researcher.count", "value": 6}.items()


def test_users_text_cannot_steer_a_terminal_or_forge_a_line(show):
    hostile = violation(researchers(HOSTILE), id=HOSTILE, source=HOSTILE, notes=(HOSTILE,))
    plain = violation(notes=("note",), source="plain")
    _, text = show(hostile, result("unknown", reason=HOSTILE), title=HOSTILE)
    assert text.replace("\n", "").isprintable()
    assert r"[red]\x1b[2J\n" in text
    assert text.count("\n") == show(plain, result("unknown"))[1].count("\n")


def test_colour_is_only_for_a_terminal_that_wants_it(show, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b" not in show(violation())[1]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "\x1b[1;31mVIOLATED\x1b[0m" in show(violation())[1]
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in show(violation())[1]


def test_files_are_written_beside_json(show, tmp_path):
    files = {kind: tmp_path / "new" / kind for kind in ("html", "junit", "markdown")}
    assert json.loads(show(violation(), as_json=True, **files)[1])["results"]
    assert all("lead spawns researcher[1..7]" in path.read_text() for path in files.values())


def test_a_file_that_cannot_be_written_is_bad_input(show, tmp_path):
    with pytest.raises(InputError, match="cannot write"):
        show(violation(), junit=tmp_path)


@pytest.mark.parametrize(("terminal", "shown"), [(False, ""), (True, "|go 0/2|go 1/2|")])
def test_progress_is_only_for_a_terminal_and_is_erased(terminal, shown, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    with progress(2, "go") as advance:
        advance()
    assert capsys.readouterr().err.replace("\r\x1b[K", "|") == shown

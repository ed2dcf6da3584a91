"""Each design of tests/cases/agents/ gives the answers in its opening comment, to the token."""

import json

import pytest

from tests.command import ROOT, budgetproof

OVERFLOWS = {"no-overflow"}
SETTLED = 'call-check = "settled"\ninherit-limit = true\nrefund-unspent-only = true'


@pytest.fixture
def check(tmp_path):
    """Runs the command on a case, and on a copy of it for each `(old, new)` text."""

    def run(case, *changes, folder="tests/cases/agents"):
        text = (ROOT / folder / f"{case}.toml").read_text()
        assert all(text.count(old) == 1 for old, _ in changes)
        texts = [text, *(text.replace(old, new) for old, new in changes)]
        names = [f"{number}.toml" for number in range(len(texts))]
        for name, each in zip(names, texts, strict=True):
            (tmp_path / name).write_text(each)
        done = budgetproof("check", *names, "--json", "--no-fixes", "--jobs", 1, cwd=tmp_path)
        assert done.returncode in (0, 1), done.stderr or done.stdout
        document = json.loads(done.stdout)
        violated = {name: set() for name in names}
        for result in document["results"]:
            if result["applies"] and result["verdict"] != "proved":
                assert result["verdict"] == "violated", result
                violated[result["source"]].add(result["id"])
        assert done.returncode == any(violated.values())
        return list(violated.values()), document["designs"]

    return run


def peak(design, kind):
    found = design["peaks"][kind]
    assert found["at_most"] == found["reached"]
    return found["at_most"]


def test_an_answer_that_is_cut_off_passes_as_ok(check):
    caps = [('max_output = "8k"', f"max_output = {cap}") for cap in (11_999, 12_000)]
    violated, _ = check("cut-off", *caps, ("[rules]", "[rules]\ndetect-truncation = true"))
    unnoticed = {"no-false-pass", "nothing-silent"}
    assert violated == [unnoticed, unnoticed, set(), set()]


def test_a_failed_agent_keeps_its_slot(check):
    violated, _ = check("failure-keeps-its-slot", ("[rules]", "[rules]\nrelease-on-failure = true"))
    assert violated == [{"no-leak"}, set()]


def test_a_fork_starts_with_its_parents_history(check):
    windows = [('window = "750k"', f"window = {size}") for size in (783_199, 783_200)]
    violated, designs = check("forks", *windows)
    assert (violated, peak(designs[0], "fork")) == ([OVERFLOWS, OVERFLOWS, set()], 783_200)


def test_the_last_turn_stays(check):
    windows = [("window = 8_192", f"window = {size}") for size in (9_992, 9_993)]
    violated, designs = check("last-turn-stays", *windows)
    assert [each & OVERFLOWS for each in violated] == [OVERFLOWS, OVERFLOWS, set()]
    assert peak(designs[0], "assistant") == 9_993


def test_an_agent_recovers_from_an_overflow_while_its_summariser_fits(check):
    tools = [('[0, "20k"]', f"[0, {size}]") for size in (24_000, 24_001, 25_000)]
    violated, designs = check("recovers-from-overflow", *tools)
    assert violated == [set(), set(), OVERFLOWS, OVERFLOWS]
    assert [peak(x, "coder") for x in designs] == [200_000, 200_000, 200_001, 201_000]


def test_a_refused_child_hangs_unless_it_is_guarded(check):
    violated, designs = check("refused-child-hangs", (SETTLED, "guard = true"))
    assert "never-stuck" in violated[0]
    assert violated[1] == set()
    assert designs[1]["dollars"]["at_most"] <= 1
    told = [" ".join(each["assumptions"]) for each in designs]
    assert ["never reads low" in x and "6 bytes a token" in x for x in told] == [False, True]


@pytest.mark.parametrize(("cap", "violated"), [("$4.550997", {"spend-bounded"}), ("$4.551", set())])
def test_a_cap_holds_the_dearest_run_of_a_parent_and_its_child(checked, cap, violated):
    """That sends 1,432,000 tokens at $3 a million, and generates 17,000 at $15."""
    text = (ROOT / "tests/cases/agents/refused-child-hangs.toml").read_text()
    assert checked(text.replace('"$1"', f'"{cap}"'), "spend-bounded").violated == violated


def test_the_story_of_a_kept_slot_says_who_waits(checked):
    text = checked("agents/failure-keeps-its-slot", "no-leak", fixes=True).text
    assert "task[2..8] will wait for ever" in text
    assert "enforce release-on-failure" in text


@pytest.mark.slow
def test_the_fix_of_a_hang_is_to_end_on_refusal(checked):
    result = checked("agents/refused-child-hangs", "never-stuck", fixes=True).results["never-stuck"]
    assert result["rule_fixes"][0]["rules"]["end-on-refusal"]


def test_totals_bound_the_peak_and_the_bill(check):
    windows = [('window = "200k"', f"window = {size}") for size in (152_000, 151_999)]
    totals = 'total_output = "30k"\ntool_results = [0, "60k"]\ntotal_tool_results = "100k"'
    violated, designs = check("totals", *windows, (totals, 'tool_results = [0, "60k"]'))
    assert (violated, peak(designs[0], "coder")) == ([set(), set(), OVERFLOWS, OVERFLOWS], 152_000)
    bill = designs[0]["tokens"]
    assert bill["reached"] == 8_650_000 <= bill["at_most"] <= 1.1 * bill["reached"]
    assert designs[3]["tokens"] == {"at_most": 111_060_000, "reached": 111_060_000}


def test_a_trigger_that_is_read_late(check):
    windows = [("window = 131_072", f"window = {size}") for size in (140_766, 140_767)]
    violated, designs = check("trigger-read-late", *windows, ("lag = 4", "lag = 3"))
    assert violated == [OVERFLOWS, OVERFLOWS, set(), set()]
    assert [peak(designs[n], "coder") for n in (0, 3)] == [140_767, 130_767]


def test_the_example_of_handoffs_with_a_guardrail(check):
    need = 5_000 + 19 * 1_000 + 30_000 + 400 + 50
    windows = [("window = 32_768", f"window = {size}") for size in (need - 1, need)]
    violated, designs = check("handoffs", *windows, folder="examples")
    assert (violated, peak(designs[0], "guardrail")) == ([OVERFLOWS, OVERFLOWS, set()], need)

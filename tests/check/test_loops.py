"""Each design of tests/cases/loops/ gives the answers in its opening comment."""

import pytest


@pytest.fixture
def checked(checked):
    names = ("no-overflow", "spend-bounded", "compaction-helps")
    return lambda case: checked(case, *names, fixes=True)


def peaks(report):
    found = report.design["peaks"]
    assert all(peak["at_most"] == peak["reached"] for peak in found.values())
    return {kind: peak["at_most"] for kind, peak in found.items()}


def bill(report, unit="tokens"):
    """What is reached, which the proved bound is within a tenth of."""
    found = report.design[unit]
    assert found["reached"] <= found["at_most"] <= 1.1 * found["reached"]
    return found["reached"]


def test_each_call_is_billed_the_whole_history_again(checked):
    report = checked("loops/rebilled")
    assert (report.violated, peaks(report)) == ({"spend-bounded"}, {"coder": 177_000})
    assert report.design["tokens"] == {"at_most": 3_960_000, "reached": 3_960_000}
    assert report.design["dollars"] == {"at_most": 12.36, "reached": 12.36}
    fixes = report.fixes("spend-bounded")
    assert (fixes["coder.calls"], fixes["coder.spend"]) == (35, 12.36)
    assert "Worst case: $12.36 of $10.00 at coder, $2.36 over" in report.text
    assert f"at <= {fixes['coder.compaction.at']:,} (it does not compact now" in report.text


def test_a_stale_count_misses_one_batch_of_tool_results(checked):
    report = checked("loops/late-compaction")
    assert (report.violated, peaks(report)) == ({"no-overflow"}, {"coder": 212_799})
    assert bill(report) == 9_482_647
    fixes = report.fixes("no-overflow")
    assert fixes == {"coder.compaction.at": 155_201, "coder.calls": 8, "coder.window": 212_799}


def test_a_compaction_that_stays_above_its_trigger(checked):
    report = checked("loops/futile-compaction")
    assert (report.violated, peaks(report)) == ({"compaction-helps"}, {"assistant": 103_000})
    assert bill(report) == 9_181_000
    fixes = report.fixes("compaction-helps")
    assert fixes["assistant.compaction.at"] == 55_000 + 32_000 + 4_000 + 1
    assert fixes["assistant.compaction.keep"] == 89_600 - 55_000 - 4_000 - 1


def test_a_wave_of_results_leaves_the_compaction_no_room(checked):
    report = checked("loops/waves")
    assert report.violated == {"no-overflow"}
    assert peaks(report) == {"lead": 207_999, "researcher": 161_000}
    assert (bill(report), bill(report, "dollars")) == (19_900_675, 31.250625)
    fixes = report.fixes("no-overflow")
    assert (fixes["researcher.per_turn"], fixes["lead.compaction.at"]) == (2, 162_001)
    assert "sends 203,999 + 4,000 for output = 207,999 of 200,000" in report.text


LEAD = "[agents.lead]\nwindow = 1_000\noverhead = 100\ncalls = [1, 4]\noutput = [1, 100]\n"


def test_the_room_for_output_falls_no_lower_than_the_output(checked):
    assert checked(LEAD + "max_output = 700").fixes("no-overflow") == {
        "lead.calls": 3,
        "lead.max_output": 600,
        "lead.output": 66,
        "lead.window": 1_100,
        "lead.compaction.at": 301,
    }


def test_no_fix_leaves_too_few_calls_for_the_mandatory_waves(checked):
    child = "[agents.child]\nparent = 'lead'\ncount = 6\nper_turn = 2\nreturns = 100\n"
    fixes = checked(LEAD + child).fixes("no-overflow")
    assert fixes["child.count"] == 5
    assert not {"lead.calls", "child.per_turn"} & fixes.keys()


POOL = """
[agents.lead]
pool = {}
calls = [1, 30]
output = 1_000
[agents.worker]
parent = "lead"
count = 3
per_turn = 2
optional = true
overhead = 100_000
"""


@pytest.mark.slow
def test_a_pool_need_only_hold_one_wave(checked):
    assert checked(POOL.format(230_000)).violated == set()
    assert checked(POOL.format(228_999)).violated == {"no-overflow"}

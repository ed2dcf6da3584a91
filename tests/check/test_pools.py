"""A pool over a loop and its children is decided to the token, however many copies there are."""

import pytest

LEAD = """
[agents.lead]
window = "400k"
pool = {pool}
overhead = "10k"
calls = [2, 30]
output = [100, "4k"]
max_output = "16k"
tool_results = [0, "10k"]
{compaction}
[agents.reader]
parent = "lead"
window = "100k"
overhead = "5k"
calls = [1, 3]
output = [100, "2k"]
tool_results = [0, "20k"]
returns = [500, "1k"]
{copies}
"""
COMPACTS = 'compaction = { at = "100k", keep = "20k", summary = ["1k", "4k"] }'
READER = 5_000 + 2 * 22_000 + 2_000
LAST_TURN = 10_000 + 29 * 14_000
BETWEEN = 99_999 + 4_000 + 10_000


@pytest.mark.parametrize(
    ("compaction", "copies", "peak"),
    [
        pytest.param(COMPACTS, "count = 60\nper_turn = 3", BETWEEN + 3 * READER, id="one wave"),
        pytest.param(COMPACTS, "count = 4", BETWEEN + 4_000 + 4 * READER, id="beside a summary"),
        pytest.param("", "count = 6\nper_turn = 2", LAST_TURN + 4_000 + 2 * READER, id="last wave"),
        pytest.param("", "count = 2", LAST_TURN - 14_000 + 16_000 + 2 * READER, id="beside a call"),
    ],
)
def test_a_pool_flips_by_one_token(checked, compaction, copies, peak):
    for pool, verdict in ((peak, "proved"), (peak - 1, "violated")):
        text = LEAD.format(pool=pool, compaction=compaction, copies=copies).replace("400k", "1M")
        report = checked(text, "no-overflow")
        assert report.results["no-overflow"]["verdict"] == verdict
        assert f"{peak:,}" in report.text


def test_waves_under_all_rules_never_get_stuck_in_a_pool_that_holds_one(checked):
    pool, copies = BETWEEN + READER + 3_000, "count = 60\nper_turn = 3"
    text = LEAD.format(pool=pool, compaction=COMPACTS, copies=copies) + "[rules]\nall = true"
    assert checked(text, "never-stuck").results["never-stuck"]["verdict"] == "proved"

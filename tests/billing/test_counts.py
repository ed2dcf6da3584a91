"""Counts under the names that harnesses and tracers give them."""

import pytest

from budgetproof.billing.counts import Counts, read_counts
from budgetproof.prices import Usage


@pytest.mark.parametrize(
    ("fields", "usage"),
    [
        ({"promptTokens": 9, "completion_tokens": "2"}, Usage(input=9, output=2)),
        ({"llm.token_count.prompt": 9, "gen_ai.usage.input_tokens": 7}, Usage(input=9)),
        ({"inputTokens": {"total": 9, "cacheRead": 4, "noCache": 5}}, Usage(input=5, cache_read=4)),
        (
            {"input": 9, "cache_write": 1, "5m": 2, "1h": 3},
            Usage(input=4, cache_write=2, hour_cache_write=3),
        ),
        ({"input": 9, "cache_creation": 6, "5m": 2}, Usage(input=3, cache_write=6)),
        ({"input": 9, "audio": 2}, Usage(input=9, parts={"input_audio": 2})),
        ({"output": 9, "output_image": 2}, Usage(output=9, parts={"output_image": 2})),
    ],
)
def test_a_name_is_read_by_its_words(fields, usage):
    found = read_counts(fields)
    assert (found.usage, found.unread) == (usage, [])


@pytest.mark.parametrize(
    ("total", "apart", "sent", "output"),
    [
        (0, [], 100, 50),
        (0, ["cache"], 110, 50),
        (150, ["cache"], 100, 50),
        (149, ["cache"], 100, 50),
        (160, [], 110, 50),
        (160, ["generated"], 100, 60),
        (163, [], 113, 50),
        (173, [], 113, 60),
    ],
)
def test_a_total_shows_which_parts_were_left_out(total, apart, sent, output):
    fields = {"input": 100, "output": 50, "cached": 10, "reasoning": 10, "tool": 3, "total": total}
    usage = read_counts(fields, apart).usage
    assert (usage.sent, usage.output) == (sent, output)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({}, {}),
        ({"input": 0}, {"has_input": True}),
        ({"output": 0}, {"has_output": True}),
        ({"cached": 5}, {"has_input": True, "cache_left_out": True}),
        ({"input": 2, "total": 5}, {"has_input": True, "beyond": 3}),
        ({"input": 2, "total": 1}, {"has_input": True}),
        ({"output": "many", "input": None}, {"unread": ["output"]}),
        ({"new_tokens": 3, "old_tokens": 0, "model": "m"}, {"unread": ["new_tokens"]}),
        ({"ai.usage.ai.other.input": 3}, {"unread": ["ai.usage.ai.other.input"]}),
    ],
)
def test_what_is_missing_or_not_understood_is_said(fields, said):
    found = read_counts(fields)
    assert found == Counts(found.usage, False, False, 0, False, [])._replace(**said)


@pytest.mark.parametrize(
    ("usual", "others"),
    [
        ("total", ["tokens"]),
        ("cached", ["cache_hit_tokens", "cachedContentTokenCount"]),
        ("5m", ["cache_creation.ephemeral_5m_input_tokens", "cacheWrite5m"]),
        ("1h", ["cache_creation.ephemeral_1h_input_tokens", "cacheWrite1h"]),
        ("reasoning", ["thinking_tokens", "thoughtsTokenCount"]),
        ("tool", ["toolUsePromptTokenCount"]),
        ("no_cache", ["text_tokens", "text_cache", "prompt_cache_miss_tokens"]),
        ("no_cache", ["accepted_prediction_tokens", "rejected_prediction_tokens"]),
    ],
)
def test_other_names_for_a_count(usual, others):
    expected = read_counts({"input": 9, usual: 2})
    assert [read_counts({"input": 9, name: 2}) for name in others] == [expected] * len(others)
    assert expected.unread == []


@pytest.mark.parametrize(
    ("part", "sent", "output"),
    [
        ("cache_write", 12, 5),
        ("input_audio", 12, 5),
        ("input_image", 12, 5),
        ("output_audio", 10, 7),
        ("output_image", 10, 7),
    ],
)
def test_a_part_that_only_the_total_has_is_added_to_its_side(part, sent, output):
    usage = read_counts({"input": 10, "output": 5, part: 2, "total": 17}).usage
    assert (usage.sent, usage.output) == (sent, output)

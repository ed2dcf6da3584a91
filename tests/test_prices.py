from datetime import date

import pytest

from budgetproof.prices import (
    DOLLAR,
    Rates,
    dollars_json,
    dollars_text,
    find_model,
    parse_dollars,
    similar_models,
)
from budgetproof.vocabulary import InputError

CENT = DOLLAR // 100


@pytest.mark.parametrize(
    "name",
    ["claude-haiku-4-5", "claude-haiku-4-5-20251001", "anthropic:claude-haiku-4-5",
     "anthropic/Claude-Haiku-4-5"],
)  # fmt: skip
def test_a_model_is_found_by_any_of_its_names(name):
    model = find_model(name)
    assert model.window == 200_000
    assert model.rates == Rates(1_000_000, 5_000_000, 100_000, 1_250_000, 2_000_000)
    assert find_model(model.name) == model


def test_a_name_of_bedrock_has_bedrocks_price():
    assert find_model("us.anthropic.claude-sonnet-4-5-20250929-v1:0").rates.input == 3_300_000


def test_a_missing_cache_price_is_the_input_price():
    rates = find_model("gpt-4o").rates
    assert rates.cache_write == rates.input > rates.cache_read


def test_a_tier_starts_above_its_threshold_and_reprices_output_too():
    model = find_model("gemini-3.1-pro-preview")
    assert model.rates_at(200_000).output == 12_000_000
    assert model.rates_at(200_001).output == 18_000_000


def test_the_price_is_the_newest_and_that_of_the_dearest_hour():
    assert find_model("o3").rates.input == 2_000_000
    assert find_model("o3", date(2025, 6, 9)).rates.input == 10_000_000
    assert find_model("deepseek-chat").rates.input == 270_000


def test_a_window_leaves_out_what_input_cannot_use():
    assert find_model("gpt-5").window == 272_000


def test_an_unknown_model_has_neighbours():
    assert find_model("claude-hiaku-4-5") is find_model("") is find_model("nobody:gpt-4o") is None
    assert similar_models("claude-hiaku-4-5")[0] == "claude-haiku-4-5"


@pytest.mark.parametrize(
    ("text", "cents"),
    [("$10", 1000), ("$1,000.50", 100_050), (" $\u00a00.25 ", 25), ("$.5", 50), ("$1_000", 10**5)],
)
def test_sums_are_read_exactly(text, cents):
    assert parse_dollars(text) == cents * CENT


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("$1,50", "comma"),
        ("$0,250", "comma"),
        ("$1.000,50", "comma"),
        ("$1.000", "ambiguous"),
        ("-$1", "negative"),
        ("$", "dollar sign"),
        ("10$", "dollar sign"),
        ("$1e3", "dollar sign"),
        ("$0.0000000000001", "12 decimals"),
        ("$" + "9" * 20, "above the limit"),
    ],
)
def test_a_doubtful_sum_is_refused_with_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_dollars(text)


@pytest.mark.parametrize(
    ("picodollars", "nearest", "up"),
    [
        (0, "$0.00", "$0.00"),
        (1, "$0.000000000001", "$0.000000000001"),
        (4_212_000_000, "$0.0042", "$0.0043"),
        (5 * CENT, "$0.05", "$0.05"),
        (1236 * CENT + 1, "$12.36", "$12.37"),
        (1000 * DOLLAR - 1, "$1,000.00", "$1,000.00"),
    ],
)
def test_sums_are_written_to_the_cent_or_to_two_digits(picodollars, nearest, up):
    assert dollars_text(picodollars) == nearest
    assert dollars_text(picodollars, round_up=True) == up


def test_json_is_in_dollars():
    assert dollars_json(31_250_625 * 10**6) == 31.250625

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from budgetproof.prices import (
    DOLLAR,
    Mode,
    Model,
    NoPriceError,
    Rates,
    Usage,
    any_of,
    find_model,
    similar_models,
)

MICRO = DOLLAR // 10**6
DAY = datetime(2026, 12, 1, 12, tzinfo=UTC)
CALL = {"input": 10_000, "output": 500}


@pytest.mark.parametrize(
    "name",
    ["claude-haiku-4-5", "claude-haiku-4-5-20251001", "anthropic:claude-haiku-4-5",
     "anthropic/Claude-Haiku-4-5"],
)  # fmt: skip
def test_a_model_is_found_by_any_of_its_names(name):
    model = find_model(name)
    assert model.name.removeprefix("anthropic:") == "claude-haiku-4-5"
    assert model.cost(Usage(**CALL), DAY) == 12_500 * MICRO


def test_an_unknown_model_has_neighbours():
    assert find_model("claude-hiaku-4-5") is find_model("") is find_model("nobody:gpt-4o") is None
    assert similar_models("claude-hiaku-4-5")[0] == "claude-haiku-4-5"
    assert len(similar_models("gpt-4p")) == 3
    assert find_model("text-embedding-of-nobody") is None
    with pytest.raises(NoPriceError, match="no price is known for nobody"):
        Model("nobody", None).cost(Usage())


@pytest.mark.parametrize(
    ("name", "window", "output_besides"),
    [
        ("claude-haiku-4-5", 200_000, 0),
        ("gpt-4o", 128_000, 0),
        ("gpt-5", 272_000, 128_000),
        ("gpt-5.3", 128_000, 0),
        ("gpt-5.4", 922_000, 128_000),
        ("gpt-5.5", 922_000, 128_000),
        ("gemini-2.5-flash", 1_048_576, 65_536),
        ("google:gemini-2.5-flash", 1_048_576, 65_536),
        ("gemini-3.8-live", 131_072, 0),
        ("openrouter:google/gemini-2.5-flash", 1_048_576, 0),
    ],
)
def test_a_window_limits_input_or_input_and_output(name, window, output_besides):
    model = find_model(name)
    assert (model.window, model.output_besides) == (window, output_besides)
    assert model.limits_input == bool(output_besides)


@pytest.mark.parametrize(
    ("name", "usage", "microdollars"),
    [
        ("claude-sonnet-4-5", Usage(cache_read=1000, cache_write=1000), 300 + 3750),
        ("claude-sonnet-4-5", Usage(hour_cache_write=100_000), 600_000),
        ("claude-sonnet-4-5", Usage(uses={"web_searches": 3}), 30_000),
        ("claude-opus-4-8", Usage(**CALL, mode=Mode(speed="standard")), 62_500),
        ("claude-opus-4-8", Usage(**CALL, mode=Mode(speed="fast")), 125_000),
        ("claude-opus-4-8", Usage(**CALL, mode=Mode("batch")), 31_250),
        ("claude-opus-4-8", Usage(**CALL, mode=Mode(region="us")), 68_750),
        ("claude-opus-4-8", Usage(uses={"web_searches": 1}, mode=Mode(region="us")), 10_000),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", Usage(input=1000), 3300),
        ("gpt-5", Usage(**CALL, mode=Mode("priority")), 35_000),
        ("gpt-5", Usage(**CALL, mode=Mode("flex")), 8750),
        ("gpt-4o", Usage(cache_write=1000, hour_cache_write=1000), 5000),
        ("gpt-6.2-sol", Usage(cache_write=1000, hour_cache_write=1000), 2500 + 4000),
        ("gemini-2.0-flash", Usage(input=3000, parts={"input_audio": 1000}), 200 + 700),
        ("gemini-3.1-pro-preview", Usage(input=200_000, output=1000), 400_000 + 12_000),
        ("gemini-3.1-pro-preview", Usage(input=200_001, output=1000), 800_004 + 18_000),
        ("gemini-3.1-pro-preview", Usage(input=300_000, requests=2), 600_000),
        ("perplexity:sonar", Usage(**CALL, requests=10), 10_500 + 120_000),
        ("text-embedding-3-small", Usage(input=1000), 20),
    ],
)  # fmt: skip
def test_the_cost_of_a_call(name, usage, microdollars):
    assert find_model(name).cost(usage, DAY) == microdollars * MICRO


@pytest.mark.parametrize(
    ("name", "at", "price"),
    [
        ("o3", datetime(2025, 6, 9, tzinfo=UTC), 10_000_000),
        ("o3", None, 2_000_000),
        ("deepseek-chat", datetime(2025, 6, 9, 12, tzinfo=UTC), 270_000),
        ("deepseek-chat", datetime(2025, 6, 9, 20, tzinfo=UTC), 135_000),
    ],
)
def test_the_price_is_that_of_the_day_and_hour(name, at, price):
    assert find_model(name).cost(Usage(input=1), at) == price


@pytest.mark.parametrize(
    ("name", "usage", "named"),
    [
        ("claude-haiku-4-5", Usage(mode=Mode(speed="fast")), "speed 'fast'"),
        ("gemini-3.7-flash", Usage(mode=Mode("priority")), "service_tier 'priority'"),
        ("azure:gpt-5", Usage(mode=Mode("priority")), "service_tier 'priority'"),
        ("claude-haiku-4-5", Usage(uses={"storage_searches": 1}), "storage searches"),
        ("openai:tts-1", Usage(), "input_mchars"),
    ],
)
def test_a_price_that_is_not_known_is_an_error_that_names_it(name, usage, named):
    with pytest.raises(NoPriceError, match=named):
        find_model(name).cost(usage, DAY)


@pytest.mark.parametrize(
    ("name", "options", "microdollars"),
    [
        ("claude-sonnet-4-5", {}, 6000 + 1500),
        ("claude-sonnet-4-5", {"cache": "5m"}, 3750 + 1500),
        ("claude-sonnet-4-5", {"cache": "none", "uses": {"web_searches": 2}}, 4500 + 20_000),
        ("gpt-5", {"mode": Mode("priority")}, 2500 + 2000),
        ("gpt-6.2-sol", {}, 2500 + 1000),
        ("gpt-6.2-sol", {"cache": "1h"}, 4000 + 1000),
        ("gemini-2.0-flash", {}, 700 + 40),
        ("gemini-2.0-flash", {"media": False}, 100 + 40),
        ("perplexity:sonar", {}, 1100 + 12_000),
    ],
)
def test_the_dearest_call(name, options, microdollars):
    assert find_model(name).dearest(1000, 100, at=DAY, **options) == microdollars * MICRO


def test_a_stated_price_holds_in_every_mode():
    model = Model("", None, Rates(3, 15, 1, 4, 4, request=100))
    usage = Usage(input=10, cache_read=20, hour_cache_write=30, output=2, mode=Mode("priority"))
    assert model.cost(usage) == 30 + 20 + 120 + 30 + 100
    assert model.dearest(60, 2) == 240 + 30 + 100


def test_a_stated_price_holds_for_a_list_of_models():
    either = any_of([find_model("gpt-4o"), find_model("gpt-5")])
    assert replace(either, stated=Rates(3, 1, 1, 1)).cost(Usage(input=2)) == 6


def test_a_prefix_is_first_read_as_a_provider():
    assert find_model("cerebras/gpt-oss-120b").name == "cerebras:gpt-oss-120b"

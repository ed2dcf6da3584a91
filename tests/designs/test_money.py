"""From a `model` or a `price` to the figures of a bill."""

from datetime import date

import pytest

from budgetproof.designs import money, parse_design
from budgetproof.editing.keys import all_keys, with_value
from budgetproof.vocabulary import InputError, Range

MILLION = 10**6
LOOP = "[agents.a]\ncalls = 1\noutput = 1\n"
SONNET = 'model = "claude-sonnet-4-5"\n'


@pytest.fixture(autouse=True)
def _a_fixed_day(monkeypatch):
    monkeypatch.setattr(money, "today", lambda: date(2026, 12, 15))


def priced(text):
    return parse_design(text, "d.toml").in_dollars().kinds[0].agent


def assumed(text):
    return "\n".join(parse_design(text, "d.toml").assumptions)


@pytest.mark.parametrize(
    ("line", "dollars"),
    [("", 6), ('cache = "1h"', 6), ('cache = "5m"', 3.75), ('cache = "none"', 3)],
)
def test_a_token_that_is_sent_costs_its_dearest_cache(line, dollars):
    agent = priced(LOOP + SONNET + line)
    assert (agent.input_price, agent.cached_price) == (dollars * MILLION, dollars * MILLION)
    assert (agent.tier, agent.long_input_price) == (200_000, 2 * dollars * MILLION)
    assert (agent.least_input_price, agent.least_output_price) == (300_000, 15 * MILLION)
    assert ("one-hour cache" in assumed(LOOP + SONNET + line)) == (not line)


def test_a_model_gives_what_is_not_stated():
    assert "a window of 200,000; per million tokens, at most $6.00 sent" in assumed(LOOP + SONNET)
    assert "no web searches" in assumed(LOOP + SONNET)
    agent = priced(LOOP + SONNET + "window = 9\nprice = {input = 1, output = 2}")
    assert (agent.window, agent.tier, agent.output_price) == (9, None, 2 * MILLION)
    assert agent.least_input_price is None


@pytest.mark.parametrize(
    ("price", "fee"),
    [
        ("", 12_000),
        ("price = {input = 1, output = 1}", 12_000),
        ('price = {input = 1, output = 1, fee = "$0.005"}', 5_000),
    ],
)
def test_a_fee_is_billed_for_each_call(price, fee):
    sonar = f'model = "perplexity:sonar"\n{price}'
    assert priced(LOOP + sonar).call_fee == fee * MILLION
    declared = priced("[agents.a]\ncalls = 1\ncall_cost = [2, 4]\n" + sonar)
    assert declared.call_cost == Range((fee + 2) * MILLION, (fee + 4) * MILLION)


@pytest.mark.parametrize(("most", "dearest"), [(200_000, 15), (200_001, 22.5)])
def test_a_declared_cost_may_be_billed_at_any_price_of_its_size(most, dearest):
    agent = priced(f"[agents.a]\ncalls = 1\ncall_cost = [10, {most}]\n" + SONNET)
    assert agent.call_cost == Range(150 * MILLION, most * dearest * MILLION)
    assert agent.cheapest_call == 3 * MILLION


def test_an_announced_price_is_used_and_named(monkeypatch):
    text = LOOP + 'model = "gemini-3.7-flash"'
    before = priced(text)
    assert "announced for 2027-01-01" in assumed(text)
    monkeypatch.setattr(money, "today", lambda: date(2027, 1, 1))
    assert "announced" not in assumed(text)
    assert before.least_output_price < before.output_price == priced(text).least_output_price


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ({"model": "claude-haiku-4-5"}, {"window": 200_000}),
        ({"model": "gpt-5"}, {"window": 272_000, "input_limit": 272_000}),
        ({"model": "gpt-5", "window": 9}, {"window": 9}),
        ({"model": "gpt-5", "window": 400_000}, {"window": 400_000, "input_limit": 272_000}),
        ({"model": "gpt-5", "window": 400_001}, {"window": 400_001}),
        ({"model": "gemini-3.1-pro-preview"}, {"window_unknown": True}),
        ({"model": "gemini-3.1-pro-preview", "window": 9}, {"window": 9}),
    ],
)
def test_what_a_model_says_of_the_window(table, expected):
    filled = money.with_prices("a", table | {"model": [table["model"]]})
    keys = ("window", "input_limit", "window_unknown")
    assert {key: filled[key] for key in keys if key in filled} == expected


def test_a_window_that_comes_from_an_input_limit_is_explained():
    text = LOOP + 'model = "gpt-5"\nmax_output = "100k"\n'
    assert priced(text).window == 372_000
    assert "window of 372,000 is that input limit plus 100,000 of room" in assumed(text)
    assert "input limit" not in assumed(text + "window = 9")


@pytest.mark.parametrize(
    ("models", "lines", "window", "room"),
    [
        ('"gpt-5"', 'window = "400k"\nmax_output = "32k"', 304_000, 32_000),
        ('"gpt-5"', 'window = "300k"\nmax_output = "32k"', 300_000, 0),
        ('"gpt-5"', 'window = "401k"\nmax_output = "32k"', 401_000, 0),
        ('"gpt-5"', 'compaction = { at = "80%", max_output = "9k" }', 281_000, 9_000),
        ('["gpt-5", "claude-haiku-4-5"]', "", 200_000, 0),
        ('["gpt-5", "gpt-4.1"]', 'max_output = "32k"', 304_000, 32_000),
        ('["gpt-5", "gemini-3.1-pro-preview"]', "", None, 0),
    ],
)
def test_every_limit_on_input_and_every_window_holds(models, lines, window, room):
    design = parse_design(f"{LOOP}model = {models}\n{lines}", "d.toml")
    assert (design.kinds[0].agent.window, design.kinds[0].agent.least_room) == (window, room)
    assert design.unknown_windows == ([] if window else ["a"])


def test_a_tuned_window_means_what_it_would_in_the_file():
    design = parse_design(LOOP + 'model = "gpt-5"\nwindow = "400k"', "d.toml")
    assert all_keys(design)["agents.a.window"] == 400_000
    tuned = [with_value(design, "agents.a.window", x) for x in (9, 390_000, 400_001)]
    assert [x.kinds[0].agent.window for x in tuned] == [9, 272_001, 400_001]


def test_a_list_of_models_has_the_dearest_and_the_cheapest_of_each_price():
    text = LOOP + 'model = ["gpt-5", "claude-sonnet-4-5"]\ncache = "none"'
    agent = priced(text)
    assert (agent.input_price, agent.output_price) == (3 * MILLION, 15 * MILLION)
    assert (agent.tier, agent.long_input_price) == (200_000, 6 * MILLION)
    assert (agent.least_input_price, agent.least_output_price) == (125_000, 10 * MILLION)
    assert "any call may use any of gpt-5, claude-sonnet-4-5" in assumed(text)


def test_a_declared_cost_may_have_either_models_fee():
    agent = priced('[agents.a]\ncall_cost = 0\nmodel = ["gpt-5", "perplexity:sonar"]')
    assert (agent.cheapest_call, agent.call_cost.most) == (0, 12_000 * MILLION)


def test_a_price_that_is_not_modelled_gives_no_bill():
    text = LOOP + 'model = "openai:tts-1"\n'
    assert parse_design(text, "d.toml").in_dollars() is None
    assert "no bill in dollars, since tts-1 bills input_mchars" in assumed(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('model = "openai:tts-1"\nspend = "$1"', "a.price: missing.* tts-1 bills input_mchars"),
        (SONNET + 'cache = "2h"', 'a.cache: expected "none" or "5m" or "1h"'),
        ('price = {input = 1, output = 1}\ncache = "1h"', "a.cache: needs .* cache_write"),
        ("price = {input = 1, output = 1, fee = 5}", "a.price.fee: expected dollars"),
        ("price = {input = 1, output = 1, fee = 0.012}", r'expected dollars, such as "\$0.012"'),
        ("model = []", "a.model: an empty list"),
        ('model = ["gpt-5", "gtp-5"]', "no model is called 'gtp-5'"),
        ('model = ["gpt-5", "openai:tts-1"]\nspend = "$1"', "a.price: missing.* tts-1 bills"),
        ('model = ["gpt-5", "perplexity:sonar"]\nspend = "$1"', "a.model: their fees .* differ"),
    ],
)
def test_a_price_that_cannot_be_used_is_an_error(text, message):
    with pytest.raises(InputError, match=message):
        parse_design(LOOP + text, "d.toml")

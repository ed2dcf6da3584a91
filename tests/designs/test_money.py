"""From a `model` or a `price` to the figures of a bill."""

from dataclasses import replace
from datetime import date

import pytest

from budgetproof.designs import money, parse_design
from budgetproof.editing.keys import all_keys, with_value
from budgetproof.prices import DOLLAR, Model, Rates, any_of, find_model
from budgetproof.vocabulary import InputError, Range

MILLION = 10**6
LOOP = "[agents.a]\ncalls = 1\noutput = 1\n"
SONNET = 'model = "claude-sonnet-4-5"\n'
TWO_FEES = 'model = ["gpt-5", "perplexity:sonar"]\n'
PRICE = "price = {input = 1, output = 2}\n"
CHILD = '[agents.b]\nparent = "a"\noptional = true\n'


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
        (f'{TWO_FEES}{PRICE}spend = "$1"', "a.model: their fees .* differ"),
        ('model = "gtp-5"', 'did you mean "gpt-5"'),
        ("cache_hits = true", "a.cache_hits: needs a price with a cache_read"),
        (PRICE + "cache_hits = true", "a.cache_hits: needs a price with a cache_read"),
        (CHILD + SONNET + "cache_hits = true", "b.cache_hits: only an agent that loops"),
        (f'{PRICE}spend = "$1"\n{CHILD}spend = 5', "b.spend: .* spend in one unit"),
    ],
)
def test_a_price_that_cannot_be_used_is_an_error(text, message):
    with pytest.raises(InputError, match=message):
        parse_design(LOOP + text, "d.toml")


@pytest.mark.parametrize(
    "text",
    [
        LOOP + SONNET,
        LOOP + TWO_FEES + 'price = {input = 1, output = 1, fee = "$0.01"}\n',
        "[agents.a]\ncall_cost = 1\n" + TWO_FEES,
        LOOP + 'cache = "5m"\nprice = {input = 1, output = 1, cache_write = 2}\n',
        LOOP + 'cache = "none"\n' + PRICE,
        "[agents.a]\n",
    ],
    ids=["one fee", "a stated fee", "no loop", "a cache's price", "no cache", "no calls"],
)
def test_a_limit_in_dollars_is_one_only_in_that_unit(text):
    design = parse_design(f'{text}spend = "$2"\n{CHILD}spend = "$1"', "d.toml")
    assert [kind.agent.spend for kind in design.kinds] == [2 * DOLLAR, DOLLAR]
    assert [kind.agent.spend for kind in design.in_tokens().kinds] == [None, None]


def test_a_limit_in_tokens_is_none_in_dollars():
    design = parse_design(LOOP + PRICE + "spend = 5", "d.toml")
    assert (design.kinds[0].agent.spend, design.in_dollars().kinds[0].agent.spend) == (5, None)
    assert not parse_design(LOOP + PRICE, "d.toml").dollars


def test_a_stated_price_has_no_fee_and_no_discount_unless_it_says_so():
    loop = priced(LOOP + "price = {input = 3, output = 2, cache_read = 1}\ncache_hits = true")
    assert (loop.input_price, loop.cached_price, loop.call_fee) == (3 * MILLION, MILLION, 0)
    declared = priced("[agents.a]\ncall_cost = 1\nprice = {input = 1, output = 1}")
    assert (declared.call_cost, declared.cheapest_call) == (Range(MILLION, MILLION), None)


def test_a_discount_does_not_waive_the_fee():
    agent = priced('[agents.a]\ncall_cost = 1\nprice = {input = 1, output = 2, fee = "$1"}')
    assert agent.cheapest_call == DOLLAR + MILLION


@pytest.mark.parametrize(
    ("models", "sent", "generated", "unit"),
    [
        ([], 10_000, 1, None),
        ([], 9_999, 201, "1,000 tokens"),
        ([], 9_999, 200, "token"),
        ([], 0, 1, None),
        ([], 1, 0, None),
        (["gpt-4o", "gpt-5"], 12_500, 1, None),
        (["gpt-4o", "gpt-5"], 12_499, 1, "token"),
    ],
)
def test_a_price_that_seems_to_be_for_fewer_tokens(models, sent, generated, unit):
    model = any_of([find_model(name) for name in models]) if models else Model("", None)
    assert money.misread_unit(replace(model, stated=Rates(sent, generated, 0, 0))) == unit
    assert money.misread_unit(model) is money.misread_unit(None) is None


ONE_HOUR, UNLISTED = "allows for the one-hour cache", "uses no long-lived cache"
DEAREST_TOKEN = "each token of its call_cost"


@pytest.mark.parametrize(
    ("lines", "said", "unsaid"),
    [
        (SONNET, ["; above 200,000 tokens $12.00 sent"], ["any call", "fee", UNLISTED]),
        (SONNET + "window = 9", ["gives per million"], [DEAREST_TOKEN]),
        (SONNET + "cache_hits = true", ["$0.30 cached", "from the prompt cache."], []),
        (SONNET + PRICE + "window = 9", ["gives nothing that is used"], ["service tier"]),
        ('model = "gpt-5"', ["an input limit of 272,000; per"], [ONE_HOUR, UNLISTED]),
        ('model = "gpt-5"\nwindow = 272_001\nmax_output = 9', [], ["room for output"]),
        ('model = "gpt-5"\nwindow = 272_005\ncompaction = {at = 9, max_output = 9}', [], ["room"]),
        ('model = ["gpt-5", "gpt-4.1"]', ["272,000; a window of 1,000,000"], []),
        ('model = ["gpt-5", "gpt-4.1"]\ncache_hits = true', ["after a change of model"], []),
        ('model = ["gpt-6.2-sol", "claude-haiku-4-5"]', [ONE_HOUR, UNLISTED], []),
        ('model = "gpt-6.2-sol"\ncache = "5m"', [], [UNLISTED]),
        ('model = "perplexity:sonar"', ["a fee of $0.012"], []),
        ("price = {input = 1, output = 1, cache_read = 1}\ncache_hits = true", ["cache."], []),
        (CHILD + PRICE + "call_cost = 1", [DEAREST_TOKEN], []),
        (CHILD + PRICE, [], [DEAREST_TOKEN]),
        (CHILD + "call_cost = 1", [], [DEAREST_TOKEN]),
    ],
)
def test_what_a_bill_is_said_to_rest_on(lines, said, unsaid):
    text = assumed(LOOP + lines)
    assert [words for words in (*said, *unsaid) if words in text] == said


def test_a_price_is_told_rounded_up():
    assert money._million(1_000_001) == "$1.01"


@pytest.mark.parametrize(
    "limit", ['[agents.a]\nspend = "$1"', '[accounts]\nspend = "$1"\n[agents.a]']
)
@pytest.mark.parametrize("calls", ["calls = 1", "call_cost = 5"])
def test_an_agent_that_calls_under_a_limit_in_dollars_needs_a_price(limit, calls):
    with pytest.raises(InputError, match=r"b\.price: missing; the spend of .* or a model"):
        parse_design(f"{limit}\n{CHILD}{calls}", "d.toml")
    assert parse_design(f"{limit}\n{CHILD}calls = 0\ncall_cost = 5", "d.toml").size == 2


def test_an_agent_that_never_calls_needs_no_price_and_is_billed_nothing():
    assert money.billing_figures({"call_cost": Range(1, 5)}, dollars=True)["call_cost"] == Range()
    assert money.billing_figures({"output": Range()}, dollars=True)["cached_price"] == 0

"""Price lists that are made up, since the catalogue may have none of their shape."""

from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from genai_prices import types

from budgetproof.designs import money
from budgetproof.designs.rates import Spread, last_rise, tiers, widest
from budgetproof.prices import Mode, Model, Rates, Usage, any_of, catalogue, model
from budgetproof.prices.rates import dearest_rates
from budgetproof.vocabulary import Range

TODAY, LATER = date(2026, 12, 1), date(2027, 1, 1)
MILLION = 10**6


def prices(**dollars):
    return types.ModelPrice(**{k: Decimal(x) if type(x) is int else x for k, x in dollars.items()})


def tiered(base, start, price):
    return types.TieredPrices(Decimal(base), [types.Tier(start, Decimal(price))])


@pytest.fixture
def listed(monkeypatch):
    """Makes a model with some prices today, others from `LATER` on, and others in fast mode."""
    for name in ("_tier_starts", "_listed_rates"):
        monkeypatch.setattr(model, name, getattr(model, name).__wrapped__)
    monkeypatch.setattr(money, "today", lambda: TODAY)

    def make(now, later=None, fast=None):
        change = types.ConditionalPrice(types.StartDateConstraint(LATER), prices=later or now)
        periods = [types.ConditionalPrice(prices=now), change]
        variants = [types.PriceVariant({"speed": "fast"}, fast)] if fast else []
        info = types.ModelInfo("made-up", None, prices=periods, price_variants=variants)
        monkeypatch.setattr(model, "_listing", lambda _: catalogue.Listing("", info, variants))
        tiers.cache_clear()
        return Model("made-up", None)

    return make


def test_tokens_with_no_listed_price_are_free(listed):
    only_a_fee = listed(prices(requests_kcount=1))
    assert only_a_fee.cost(Usage(input=5, output=5)) == 1_000 * MILLION


def test_a_mode_can_have_a_tier_of_its_own(listed):
    fast = listed(prices(input_mtok=1), fast=prices(input_mtok=tiered(2, 10, 3)))
    costs = [fast.cost(Usage(input=n, mode=Mode(speed="fast"))) for n in (10, 11)]
    assert costs == [20 * MILLION, 33 * MILLION]
    assert [size for size, _ in tiers(fast, None, TODAY)] == [0]


def test_a_smaller_call_is_the_dearest_if_a_large_one_has_a_discount(listed):
    assert listed(prices(input_mtok=tiered(5, 10, 1))).dearest(11, 0) == 50 * MILLION


def test_each_tier_begins_one_token_above_its_start(listed):
    close = listed(prices(input_mtok=tiered(1, 0, 2), output_mtok=tiered(1, 1, 3)))
    found = [(size, x.sent, x.generated) for size, x in tiers(close, None, TODAY)]
    assert found == [
        (0, MILLION, MILLION),
        (1, 2 * MILLION, MILLION),
        (2, 2 * MILLION, 3 * MILLION),
    ]
    assert close.cost(Usage(input=7, requests=2)) == 7 * MILLION
    assert close.rates_for().input == any_of([close, replace(close, window=1)]).rates_for().input
    assert close.rates_for().input == MILLION and not close.limits_input


def test_a_tier_with_the_prices_of_the_one_before_is_none(listed):
    three = [types.Tier(10 * n, Decimal(price)) for n, price in enumerate([2, 3, 3, 1], 1)]
    found = tiers(listed(prices(input_mtok=types.TieredPrices(Decimal(1), three))), None, TODAY)
    assert [size for size, _ in found] == [0, 11, 21, 41]


def test_the_least_declared_cost_may_be_in_a_higher_tier(listed):
    table = {"price": listed(prices(input_mtok=tiered(1, 10, 2))), "call_cost": Range(11, 12)}
    cost = money.billing_figures(table, dollars=True)["call_cost"]
    assert cost == Range(22 * MILLION, 24 * MILLION)


@pytest.mark.parametrize(
    ("change", "day"),
    [
        ({"input_mtok": tiered(3, 10, 4)}, LATER),
        ({"input_mtok": tiered(2, 5, 4)}, LATER),
        ({"output_mtok": 3}, LATER),
        ({"requests_kcount": 3}, LATER),
        ({"output_mtok": 1}, None),
    ],
    ids=["input", "an earlier tier", "output", "fee", "a fall"],
)
def test_the_day_on_which_a_price_rises(listed, change, day):
    now = {"input_mtok": tiered(2, 10, 4), "output_mtok": 2, "requests_kcount": 2}
    now["cache_read_mtok"] = 1
    assert last_rise(listed(prices(**now), prices(**now | change)), None, TODAY) == day


def test_a_spread_has_both_ends_of_each_price():
    parts = {"input_audio": 7, "cache_audio_read": 2, "output_audio": 9}
    stated = Model("", None, Rates(3, 8, 1, 4, request=5, parts=parts))
    assert tiers(stated, None, TODAY) == ((0, Spread(7, 2, 9, 5, 1, 8, 5)),)
    assert widest([Spread(*[1] * 7), Spread(*[2] * 7)]) == Spread(2, 2, 2, 2, 1, 1, 1)


@pytest.mark.parametrize(
    ("one", "other", "dearest"),
    [
        (Rates(1, 4, 1, 1, request=2), Rates(3, 2, 2, 3), Rates(3, 4, 2, 3, request=2)),
        (Rates(1, 1, 1, 1, 2), Rates(2, 1, 1, 2), Rates(2, 1, 1, 2, 2)),
        (Rates(4, 1, 1, 5), Rates(6, 1, 1, 6), Rates(6, 1, 1, 6, 8)),
        (
            Rates(1, 1, 1, 1, uses={"web_searches": 5, "code_executions": 0}),
            Rates(1, 1, 1, 1),
            Rates(1, 1, 1, 1, uses={"web_searches": 5, "code_executions": 0}),
        ),
    ],
    ids=["tokens and fees", "a listed long cache", "one at twice the input", "hosted tools"],
)
def test_the_dearest_of_two_lists(one, other, dearest):
    assert dearest_rates([one, other]) == dearest


@pytest.mark.parametrize(("windows", "window"), [((5, 9), 9), ((5, None), None)])
def test_any_of_some_models_can_be_sent_the_largest_window(windows, window):
    assert any_of([Model("", size) for size in windows]).window == window


def test_a_tool_that_is_not_used_needs_no_price():
    assert Rates(1, 1, 1, 1).cost(Usage(input=1, uses={"web_searches": 0})) == 1


def test_reasoning_and_citations_are_text():
    rates = Rates(
        1, 2, 1, 1, parts={"output_reasoning": 3, "output_audio": 4, "output_citation": 5}
    )
    assert rates.output_prices(media=False) == [2, 3, 5]


def test_a_price_changes_at_midnight(listed):
    rising = listed(prices(input_mtok=1), prices(input_mtok=2))
    before, after = datetime(2026, 12, 31, 23, 59, 59, tzinfo=UTC), datetime(2027, 1, 1, tzinfo=UTC)
    assert [rising.rates_for(at=at).input for at in (before, after)] == [MILLION, 2 * MILLION]

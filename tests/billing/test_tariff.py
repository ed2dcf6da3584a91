"""Which price holds for a call whose model may not be the design's."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from budgetproof.billing.tariff import Tariff, tariff
from budgetproof.prices import Mode, Model, NoPriceError, Rates, Usage, any_of, find_model

DAY = datetime(2026, 12, 1, 12, tzinfo=UTC)
MILLION = 10**6
SEARCH = {"web_searches": 1}


def stated(dollars, name="", uses=None):
    """The same price for a million tokens of any kind."""
    return Model(name, None, Rates(*[dollars * MILLION] * 4, uses=uses or {}))


@pytest.mark.parametrize(
    ("designed", "called", "options", "microdollars"),
    [
        pytest.param(None, "gpt-4o", {}, 2_500, id="only listed"),
        pytest.param(find_model("gpt-4o"), "", {}, 2_500, id="the design's model"),
        pytest.param(find_model("gpt-4o-mini"), "gpt-4o", {}, 2_500, id="the call's model"),
        pytest.param(stated(1), "", {}, 1_000, id="only stated"),
        pytest.param(stated(1), "nobody-knows-it", {}, 1_000, id="not listed"),
        pytest.param(stated(1), "openai:tts-1", {}, 1_000, id="listed, but not in tokens"),
        pytest.param(stated(1), "gpt-4o", {}, 2_500, id="listed is dearer"),
        pytest.param(stated(3), "gpt-4o", {}, 3_000, id="stated is dearer"),
        pytest.param(stated(1, "gpt-4o"), "openai:gpt-4o", {}, 1_000, id="stated for that model"),
        pytest.param(stated(1, "gpt-4o-mini"), "gpt-4o", {}, 2_500, id="stated for another"),
        pytest.param(stated(1, "gpt-5"), "", {"mode": Mode("priority")}, 2_000, id="a surcharge"),
        pytest.param(stated(1, "gpt-5"), "", {"mode": Mode("flex")}, 1_000, id="no discount"),
        pytest.param(stated(1), "gpt-5", {"mode": Mode("priority")}, 2_500, id="a listed mode"),
        pytest.param(stated(1), "gpt-5", {"uses": SEARCH}, 11_250, id="a listed fee"),
        pytest.param(stated(0, "gpt-5"), "", {"mode": Mode("priority")}, 0, id="stated as free"),
        pytest.param(
            stated(1, uses={"web_searches": MILLION}),
            "",
            {"uses": SEARCH},
            1_001,
            id="a stated fee",
        ),
        pytest.param(
            stated(1, "gpt-5", {"web_searches": MILLION}),
            "",
            {"uses": SEARCH},
            1_001,
            id="a fee for that model",
        ),
    ],
)
def test_the_price_of_1000_tokens_sent(designed, called, options, microdollars):
    found = tariff(designed, called)
    assert found.cost(Usage(input=1_000, **options), DAY) == microdollars * MILLION
    assert found.dearest(1_000, 0, DAY, cache="none", **options) == microdollars * MILLION


def test_a_surcharge_is_rounded_up_and_an_empty_call_has_none():
    cheap = replace(stated(0, "claude-sonnet-4-6"), stated=Rates(1, 1, 1, 1))
    in_us = Usage(input=1, mode=Mode(region="us"))
    assert [tariff(cheap, "").cost(replace(in_us, input=n), DAY) for n in (0, 1, 10)] == [0, 2, 11]


def test_only_text_is_sent_unless_a_call_says_otherwise():
    found = Tariff(Model("", None, Rates(1, 1, 1, 1, parts={"input_audio": 9})), None)
    assert (found.dearest(1, 0, DAY), found.dearest(1, 0, DAY, media=True)) == (1, 9)


@pytest.mark.parametrize(
    ("called", "cause"), [("", "names no model"), ("x" * 300, "x" * 200 + "'")]
)
def test_a_call_with_no_price_is_an_error(called, cause):
    with pytest.raises(NoPriceError, match=cause):
        tariff(None, called)


def test_a_listed_price_is_no_stated_one():
    model = find_model("gpt-4o")
    assert tariff(model, "") == Tariff(None, model)
    assert tariff(model, "").cost(Usage(), DAY) == 0


def test_a_price_for_a_list_of_models_holds_if_the_call_names_none():
    either = any_of([find_model("gpt-4o"), find_model("gpt-5")])
    cheap = replace(either, stated=Rates(1, 1, 1, 1))
    assert tariff(cheap, "").cost(Usage(input=1), DAY) == 1


def test_a_stated_fee_needs_no_listed_one():
    own = stated(1, "claude-haiku-4-5", {"storage_searches": 7})
    assert tariff(own, "").cost(Usage(uses={"storage_searches": 1}), DAY) == 7


@pytest.mark.parametrize(("standard", "fast", "cost"), [(1, 3, 15), (0, 3, 5), (2, 1, 5)])
def test_a_surcharge_is_in_proportion_unless_the_standard_is_free(standard, fast, cost):
    class Listed(Model):
        def rates_for(self, sent, mode, at):
            return Rates(*[fast if mode.speed else standard] * 4)

    found = Tariff(Model("", None, Rates(5, 5, 5, 5)), Listed("", None), stated_wins=True)
    assert found.cost(Usage(input=1, mode=Mode(speed="fast")), DAY) == cost

import pytest

from budgetproof.designs.forms import Dollars
from budgetproof.prices import parse_dollars
from tests.audit.logs import (
    answer,
    audit,
    call,
    chat,
    column,
    counts,
    line,
    meta,
    observation,
    span,
    subagent,
    task,
    write,
)


def priced(main, child="claude-haiku-4-5"):
    """Half of each input is written to the cache, and all but one token of the rest is read."""
    subagent(main, "a", call("a1", 100_002, 1_000, model=child, at=2))
    lead = call("m", 20_002, 1_000, task("t"), model="claude-opus-4-5", at=1)
    lead["message"]["usage"]["cache_creation"] = {"ephemeral_1h_input_tokens": 1_000}
    return write(main, lead, answer("t", "a", at=3))


# In millionths of a dollar: fresh input, cache reads, writes, writes for an hour, and output.
LEAD = 5 + 10_000 * 0.5 + 9_001 * 6.25 + 1_000 * 10 + 1_000 * 25
CHILD = 1 + 50_000 * 0.1 + 50_001 * 1.25 + 1_000 * 5


def test_each_kind_of_token_has_its_own_price(main):
    found = audit(priced(main))
    assert column(found, "dollars") == {"main": LEAD / 1e6, "a": CHILD / 1e6}
    assert found["dollars"] == (LEAD + CHILD) / 1e6
    assert [(each["model"], each["dollars"]) for each in found["models"]] == [
        ("claude-haiku-4-5", CHILD / 1e6),
        ("claude-opus-4-5", LEAD / 1e6),
    ]


def test_a_long_request_is_priced_at_its_tier(main):
    found = audit(write(main, call("m", 200_002, 1_000, model="claude-sonnet-4-5")))
    assert found["dollars"] == (6 + 100_000 * 0.6 + 100_001 * 7.5 + 1_000 * 22.5) / 1e6


@pytest.mark.parametrize(
    ("child", "spend", "outcome"),
    [
        ("claude-haiku-4-5", "$0.1687635", "within"),
        ("claude-haiku-4-5", "$0.1687634", "violated"),
        ("our-own-model", "$100", "unknown"),
        ("our-own-model", "$0.09", "violated"),
    ],
)
def test_a_spend_in_dollars_needs_every_price_to_pass(main, child, spend, outcome):
    found = audit(priced(main, child), spend=Dollars(parse_dollars(spend)))
    assert (found["outcome"], found["dollars"] is None) == (outcome, child == "our-own-model")
    assert (found["room"][0]["unit"], found["room"][0]["limit"]) == ("dollars", float(spend[1:]))


@pytest.mark.parametrize(
    ("model", "speed", "cost"),
    [
        ("claude-opus-4-8", "standard", 0.0075),
        ("claude-opus-4-8", "fast", 0.015),
        ("claude-opus-4-8", "faster than is known", None),
    ],
)
def test_fast_mode_has_its_own_prices(main, model, speed, cost):
    record = call("m", 1, model=model)
    record["message"]["usage"] = {"input_tokens": 1_000, "output_tokens": 100, "speed": speed}
    assert audit(write(main, record))["dollars"] == cost


def test_codex_pays_for_its_cache_writes(main):
    used = counts((1_000, 0), (1_000, 0), cache_write_input_tokens=800)
    found = audit(
        write(main, meta("p"), line("turn_context", payload={"model": "gpt-6.1-sol"}), used)
    )
    assert (found["total_tokens"], found["dollars"]) == (1_000, (200 * 2 + 800 * 2.5) / 1e6)


HOUR = {
    "gen_ai.request.model": "claude-haiku-4-5",
    "gen_ai.usage.cache_creation.input_tokens": 800,
    "gen_ai.usage.details.ephemeral_1h_input_tokens": 800,
}


@pytest.mark.parametrize(
    "record",
    [
        span("c", None, 1, 2, chat(1_000, 0) | HOUR),
        observation("g", "", "GENERATION", 1, 2, input=200, output=0, input_cache_creation_1h=800)
        | {"providedModelName": "claude-haiku-4-5"},
    ],
    ids=["GenAI", "Langfuse v2"],
)
def test_a_trace_pays_for_the_hours_cache(main, record):
    found = audit(write(main, record))
    assert (found["total_tokens"], found["dollars"]) == (1_000, (200 + 800 * 2) / 1e6)


@pytest.mark.parametrize(
    ("model", "cost", "outcome"),
    [("text-embedding-3-small", 0.021, "within"), ("our-own-model", 0.001, "unknown")],
)
def test_an_embedding_costs_money_but_is_no_call(main, model, cost, outcome):
    used = {"ai.model.id": model, "ai.usage.tokens": 1_000_000}
    spans = [
        span("c", None, 1, 2, chat(1_000, 0) | {"gen_ai.request.model": "claude-haiku-4-5"}),
        span("e", None, 3, 6, used, name="ai.embed"),
        span("d", "e", 4, 5, used, name="ai.embed.doEmbed"),
    ]
    found = audit(write(main, spans), spend=Dollars(parse_dollars("$1")))
    assert (list(column(found, "calls").values()), found["total_tokens"]) == ([1], 1_000)
    assert (found["dollars"], found["outcome"]) == (cost, outcome)

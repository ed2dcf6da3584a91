import pytest

from budgetproof.audit.judge import Dollars
from budgetproof.prices import parse_dollars
from tests.audit.logs import answer, audit, call, column, subagent, task, write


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

import pytest

from budgetproof.prices import DOLLAR, dollars_json, dollars_text, parse_dollars
from budgetproof.vocabulary import InputError

CENT = DOLLAR // 100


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
        ("$1,000,000,001", "above the limit"),
        ("$" + "0" * 39, "dollar sign"),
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
        (1236 * CENT + CENT // 2, "$12.37", "$12.37"),
        (1000 * DOLLAR - 1, "$1,000.00", "$1,000.00"),
    ],
)
def test_sums_are_written_to_the_cent_or_to_two_digits(picodollars, nearest, up):
    assert dollars_text(picodollars) == nearest
    assert dollars_text(picodollars, round_up=True) == up


def test_json_is_in_dollars():
    assert dollars_json(31_250_625 * 10**6) == 31.250625

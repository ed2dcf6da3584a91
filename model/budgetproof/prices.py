"""Money, and what a model's name says of its prices and its window.

Money is a whole number of picodollars (10^-12 dollars), so sums are exact. A price of 3 dollars
per million tokens is 3,000,000 picodollars per token.

The figures are those installed with the `genai-prices` package. They are never fetched.
"""

import math
import re
from dataclasses import dataclass
from datetime import date
from difflib import get_close_matches
from functools import cache
from typing import TYPE_CHECKING

from budgetproof.vocabulary import InputError

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot
    from genai_prices.types import ModelInfo, ModelPrice

DOLLAR = 10**12

_AMOUNT = re.compile(r"\$\s*([1-9]\d{0,2}(?:,\d{3})+|\d+(?:_\d{3})*|(?=\.))(?:\.(\d+))?", re.ASCII)
_MOST_DOLLARS = 10**9
_INPUT_LIMITS = {400_000: 272_000, 1_050_000: 922_000}
"""From GPT-5 on, OpenAI's windows include 128,000 tokens that only output can use."""


@dataclass(frozen=True, slots=True)
class Rates:
    """Picodollars per token."""

    input: int
    output: int
    cache_read: int
    cache_write: int
    hour_cache_write: int | None = None
    """For a cache that is kept an hour, where that has a price of its own."""


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    window: int | None
    rates: Rates | None
    tiers: tuple[tuple[int, Rates], ...] = ()
    """In rising order. Each prices a whole request whose input is above that many tokens."""

    def rates_at(self, input_tokens: int) -> Rates | None:
        """The rates of a request that sends this much, cached tokens included."""
        passed = [rates for start, rates in self.tiers if input_tokens > start]
        return passed[-1] if passed else self.rates


@cache
def find_model(name: str, on: date = date.max) -> Model | None:
    """The model called `name`, `provider:name` or `provider/name`, or `None` if it is unknown.

    The price is the standard one, with no discount for batches. Of prices that changed on a date it
    is the one in force `on` that day, by default the newest listed. Of those that change with the
    hour it is the dearest.
    """
    name = name.strip().removeprefix("models/")
    readings: list[tuple[str | None, str]] = [(None, name)]
    if parts := re.fullmatch(r"([\w-]+)[:/](.+)", name):
        readings.insert(0, (parts[1], parts[2]))
    if re.match(r"[a-z-]+\.[a-z]", name):  # As Bedrock has it: us.anthropic.claude-...
        readings.append(("aws", name))
    for provider, model in readings:
        try:
            found, info = _catalogue().find_provider_model(model, None, provider, None)
        except LookupError:
            continue
        return _model(f"{found.id}:{info.id}" if provider else info.id, info, on)
    return None


def similar_models(name: str) -> list[str]:
    """Up to three names that `find_model` knows, the nearest first."""
    wanted, known = name.strip().lower(), set[str]()
    for provider in _catalogue().providers:
        for model in provider.models:
            known |= {model.id, f"{provider.id}:{model.id}"}
    return [each for each in get_close_matches(wanted, sorted(known), n=12) if find_model(each)][:3]


def parse_dollars(text: str) -> int:
    """The picodollars in a sum such as "$10" or "$1,000.50"."""
    written = " ".join(text.split())
    amount = _AMOUNT.fullmatch(written) if len(written) < 40 else None
    if amount is None:
        raise InputError(f"{text[:40]!r} is not a sum of dollars: {_fault(written)}")
    whole, decimals = int(amount[1].replace(",", "") or 0), amount[2] or ""
    if decimals == "000" and 0 < whole < 1000:
        raise InputError(f'{text!r} is ambiguous: write "${whole}" or "${whole},000"')
    if len(decimals) > 12:
        raise InputError(f"{text!r} has more than the limit of 12 decimals")
    if whole > _MOST_DOLLARS:
        raise InputError(f"{text!r} is above the limit of ${_MOST_DOLLARS:,}")
    return whole * DOLLAR + int(decimals.ljust(12, "0"))


def dollars_text(picodollars: int, *, round_up: bool = False) -> str:
    """A sum to the cent, or to two significant digits below 10 cents. Round an upper bound up."""
    size = abs(picodollars)
    decimals = min(12, max(2, 14 - len(str(size)))) if size else 2
    unit = 10 ** (12 - decimals)
    units = abs(-(-picodollars // unit)) if round_up else (size + unit // 2) // unit
    whole, part = divmod(units, 10**decimals)
    digits = f"{part:0{decimals}}".rstrip("0").ljust(2, "0")
    return f"{'-' * (picodollars < 0)}${whole:,}.{digits}"


def dollars_json(picodollars: int) -> float:
    """A sum in dollars, as the nearest number that JSON can hold."""
    return picodollars / DOLLAR


def _fault(written: str) -> str:
    if re.match(r"[-\u2212]|\$ ?[-\u2212]", written):
        return "it cannot be negative"
    if re.fullmatch(r"\$ ?[\d.,]*,[\d.,]*", written):
        return 'a comma may only group thousands, and a point marks decimals, as in "$1,000.50"'
    return 'write a dollar sign and then the amount, as in "$10" or "$0.25"'


@cache
def _catalogue() -> "DataSnapshot":
    """A snapshot of our own, since other code in the process may update the package's."""
    from genai_prices.data import providers
    from genai_prices.data_snapshot import DataSnapshot

    return DataSnapshot(providers=providers, from_auto_update=False)


def _model(name: str, info: "ModelInfo", on: date) -> Model:
    window = info.context_window
    if window and "gpt-" in info.id:
        window = _INPUT_LIMITS.get(window, window)
    priced = [(rates, price) for price in _in_force(info, on) if (rates := _rates(price, 0))]
    if not priced:
        return Model(name, window, None)
    base, price = max(priced, key=lambda pair: (pair[0].input, pair[0].output))
    starts = {tier.start for each in vars(price).values() for tier in getattr(each, "tiers", ())}
    tiers = tuple((start, _rates(price, start + 1) or base) for start in sorted(starts))
    return Model(name, window, base, tiers)


def _in_force(info: "ModelInfo", on: date) -> list["ModelPrice"]:
    """The last price that holds all day, and those after it that hold at certain hours."""
    from genai_prices.types import TimeOfDateConstraint

    if not isinstance(info.prices, list):
        return [info.prices]
    prices: list[ModelPrice] = []
    for each in info.prices:
        if isinstance(each.constraint, TimeOfDateConstraint):
            prices.append(each.prices)
        elif each.constraint is None or each.constraint.start_date <= on:
            prices = [each.prices]
    return prices


def _rates(price: "ModelPrice", input_tokens: int) -> Rates | None:
    from genai_prices.types import calc_unit_price

    def rate(key: str, otherwise: int | None = None) -> int | None:
        if (listed := getattr(price, f"{key}_mtok")) is None:
            return otherwise
        return math.ceil(calc_unit_price(listed, DOLLAR, input_tokens, 1_000_000))

    sent, generated = rate("input"), rate("output")
    if sent is None or generated is None:
        return None
    read, written = rate("cache_read", sent) or 0, rate("cache_write", sent) or 0
    return Rates(sent, generated, read, written, rate("cache_write_1h"))

"""The prices and windows that are installed with `genai-prices`. They are never fetched.

That package takes half a second to load, so it is imported only once a model is named.
"""

import math
import re
from datetime import UTC, date, datetime, time
from difflib import get_close_matches
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from budgetproof.prices.dollars import DOLLAR
from budgetproof.prices.rates import NoPriceError, Rates
from budgetproof.prices.usage import PART_OF, Mode

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot
    from genai_prices.types import ModelInfo, PriceVariant

_TOKENS = {"input", "output", "cache_read", "cache_write", "cache_write_1h", *PART_OF}
_TOOLS = {"web_searches", "storage_searches", "social_searches", "code_executions"}
_UNITS = {f"{name}_mtok": (name, 1_000_000) for name in _TOKENS} | {
    f"{name}_kcount": (name, 1_000) for name in (*_TOOLS, "requests")
}
"""Each key of the catalogue that we model: our name for it, and how many its price is for."""

_NO_SURCHARGE = {"", "auto", "default", "standard", "standard_only", "on_demand", "flex", "batch"}
"""A mode that the catalogue does not list is billed as standard only if it is one of these."""


class Listing(NamedTuple):
    """A model's entry in the catalogue."""

    provider: str
    info: "ModelInfo"
    variants: list["PriceVariant"]
    """Its prices in other modes. They do not hold where another provider resells the model."""

    def rates(self, sent: int, mode: Mode, at: datetime) -> Rates:
        """The prices of a request that sends this much, cached tokens included."""
        from genai_prices.types import calc_unit_price

        prices: dict[str, int] = {}
        for key, listed in vars(self.info.get_prices(at, self._context(mode, at))).items():
            if listed is None:
                continue
            if key not in _UNITS:
                raise NoPriceError(f"{self.info.id} bills {key}, which is not counted in tokens")
            name, per = _UNITS[key]
            prices[name] = math.ceil(calc_unit_price(listed, DOLLAR, sent, per))
            if mode.region == "us" and name in _TOKENS:  # Anthropic adds a tenth.
                prices[name] += math.ceil(prices[name] / 10)
        if not prices:
            raise NoPriceError(f"no price is known for {self.info.id}")
        return _rates(prices)

    def tier_starts(self) -> list[int]:
        """The sizes of input above which a whole request has other prices, in rising order."""
        lists = [each.prices for each in (*self._periods(), *self.variants)]
        if not isinstance(self.info.prices, list):
            lists.append(self.info.prices)
        prices = [price for each in lists for price in vars(each).values()]
        return sorted({tier.start for price in prices for tier in getattr(price, "tiers", ())})

    def moments(self, since: date) -> list[datetime]:
        """A moment for each standard price that holds on that day or is announced for later."""
        days, hours = {since}, {time(tzinfo=UTC)}
        for period in self._periods():
            if hasattr(period.constraint, "start_date"):
                days.add(max(since, period.constraint.start_date))
            elif period.constraint:
                hours |= {period.constraint.start_time, period.constraint.end_time}
        return sorted(datetime.combine(day, hour) for day in days for hour in hours)

    def _periods(self) -> list[Any]:
        return self.info.prices if isinstance(self.info.prices, list) else []

    def _context(self, mode: Mode, at: datetime) -> dict[str, str]:
        """The mode as the catalogue spells it."""
        tier = "processing" if mode.service_tier == "batch" else "service_tier"
        active = [x.when for x in self.variants if not x.constraint or x.constraint.active(at)]
        context = {}
        for key, value in ((tier, mode.service_tier), ("speed", mode.speed)):
            if {key: value} in active:
                context[key] = value
            elif value not in _NO_SURCHARGE:
                raise NoPriceError(f"no price is known for {self.info.id} with {key} {value!r}")
        return context


@lru_cache(maxsize=4096)
def look_up(name: str) -> Listing | None:
    """The entry for `name`, `provider:name` or `provider/name`."""
    name = name.strip().removeprefix("models/")
    readings: list[tuple[str | None, str]] = [(None, name)]
    if parts := re.fullmatch(r"([\w-]+)[:/](.+)", name):
        readings.insert(0, (parts[1], parts[2]))
    if re.match(r"[a-z-]+\.[a-z]", name):  # As Bedrock has it: us.anthropic.claude-...
        readings.append(("aws", name))
    if name.startswith("text-embedding-"):
        readings += [("openai", name), ("google", name)]
    for provider_id, model in readings:
        try:
            provider, info = _snapshot().find_provider_model(model, None, provider_id, None)
        except LookupError:
            continue
        own = any(info is each for each in provider.models)
        variants = info.price_variants if own else None
        return Listing(provider.id if provider_id else "", info, variants or [])
    return None


def similar_models(name: str) -> list[str]:
    """Up to three names that the catalogue knows, the nearest first."""
    wanted, known = name.strip().lower(), set[str]()
    for provider in _snapshot().providers:
        for model in provider.models:
            known |= {model.id, f"{provider.id}:{model.id}"}
    return [each for each in get_close_matches(wanted, sorted(known), n=12) if look_up(each)][:3]


@cache
def _snapshot() -> "DataSnapshot":
    """One of our own, since other code in the process may update the package's."""
    from genai_prices.data import providers
    from genai_prices.data_snapshot import DataSnapshot

    return DataSnapshot(providers=providers, from_auto_update=False)


def _rates(prices: dict[str, int]) -> Rates:
    """A cached token with no price of its own is billed like an uncached one of its kind."""
    parts = {kind: price for kind, price in prices.items() if kind in PART_OF}
    if "cache_read" not in prices:
        for medium in ("audio", "image", "video"):
            if f"input_{medium}" in parts:
                parts[f"cache_{medium}_read"] = parts[f"input_{medium}"]
    sent = prices.get("input", 0)
    return Rates(
        input=sent,
        output=prices.get("output", 0),
        cache_read=prices.get("cache_read", sent),
        cache_write=prices.get("cache_write", sent),
        hour_cache_write=prices.get("cache_write_1h"),
        request=prices.get("requests", 0),
        parts=parts,
        uses={tool: price for tool, price in prices.items() if tool in _TOOLS},
    )

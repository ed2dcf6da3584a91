"""The dearest and the cheapest prices that an agent's calls can meet, from today on."""

from datetime import UTC, date, datetime
from functools import lru_cache
from typing import NamedTuple

from budgetproof.prices import Cache, Model, Rates


class Spread(NamedTuple):
    """Over every model, kind of token, hour of the day and announced change of price."""

    sent: int
    """The dearest token that is sent."""
    cached: int
    """The dearest that is read from the cache."""
    generated: int
    fee: int
    least_sent: int
    least_generated: int
    least_fee: int


def today() -> date:
    return datetime.now(UTC).date()


@lru_cache(maxsize=1024)
def tiers(
    model: Model, cache: Cache | None, since: date, until: date = date.max
) -> tuple[tuple[int, Spread], ...]:
    """Each size of input from which other prices hold, and those prices. The first size is 0."""
    moments = [at for at in model.moments(since) if at.date() <= until]
    models = (model,) if model.stated else model.choices() or (model,)
    found: list[tuple[int, Spread]] = []
    for size in (0, *(start + 1 for start in model.tier_starts())):
        spread = widest(
            [_spread(x.rates_for(size, at=at), cache) for x in models for at in moments]
        )
        if not found or spread != found[-1][1]:
            found.append((size, spread))
    return tuple(found)


def widest(spreads: list[Spread]) -> Spread:
    return Spread(
        sent=max(x.sent for x in spreads),
        cached=max(x.cached for x in spreads),
        generated=max(x.generated for x in spreads),
        fee=max(x.fee for x in spreads),
        least_sent=min(x.least_sent for x in spreads),
        least_generated=min(x.least_generated for x in spreads),
        least_fee=min(x.least_fee for x in spreads),
    )


def last_rise(model: Model, cache: Cache | None, since: date) -> date | None:
    """The day of the last announced change that raises one of the dearest prices."""

    def dearest(until: date) -> list[tuple[int, ...]]:
        return [(size, x.sent, x.generated, x.fee) for size, x in tiers(model, cache, since, until)]

    days = sorted({at.date() for at in model.moments(since)})
    day = next(day for day in days if dearest(day) == dearest(date.max))
    return day if day > since else None


def _spread(rates: Rates, cache: Cache | None) -> Spread:
    sent, generated = rates.input_prices(cache), rates.output_prices()
    cached, fee = max(rates.cache_read_prices()), rates.request
    return Spread(max(sent), cached, max(generated), fee, min(sent), min(generated), fee)

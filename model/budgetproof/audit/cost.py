"""What calls cost, at the list prices of their day."""

from datetime import UTC, date, datetime

from budgetproof.audit.record import Call
from budgetproof.prices import Rates, find_model


def rates_of(call: Call, *, lump: bool = False) -> Rates | None:
    """`None` if its model has no known price. A sum of calls says nothing of their tier."""
    day = datetime.fromtimestamp(call.time, UTC).date() if call.time else date.max
    model = find_model(call.model, day) if call.model else None
    return model.rates_at(0 if lump else call.context or 0) if model else None


def cost_of(call: Call, *, lump: bool = False) -> int | None:
    """In picodollars, of as much as the log has of it. `None` if that has no known price."""
    if not call.tokens:
        return 0
    if (rates := rates_of(call, lump=lump)) is None:
        return None
    fresh = max(0, (call.context or 0) - call.cache_read - call.cache_write)
    return (
        fresh * rates.input
        + call.cache_read * rates.cache_read
        + (call.cache_write - call.hour_cache_write) * rates.cache_write
        + call.hour_cache_write * (rates.hour_cache_write or rates.cache_write)
        + (call.output or 0) * rates.output
    )

"""Prices: from an agent's `price` or `model` to the figures by which its calls are billed."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from budgetproof.designs.forms import Dollars
from budgetproof.designs.loops import Table, loop_figures
from budgetproof.designs.rates import Spread, last_rise, tiers, today, widest
from budgetproof.designs.windows import with_window
from budgetproof.prices import (
    Model,
    NoPriceError,
    Rates,
    any_of,
    dollars_text,
    find_model,
    similar_models,
)
from budgetproof.validation import error_at, quoted
from budgetproof.vocabulary import Range

_FREE = Model("", None, Rates(0, 0, 0, 0))

_CHEAPEST_MODEL = 10_000
"""A cent for a million tokens sent. Hardly a model that generates text is listed for less."""
_DEAREST_TOKEN = 200
"""What $200 for a million tokens is read as, if it is written as the price of one."""


def with_prices(name: str, table: Table) -> Table:
    """An agent's table whose `price` is a `Model`, and with the window that its model gives."""
    filled, stated = dict(table), table.get("price")
    if "model" in table:
        if not table["model"]:
            raise error_at(("agents", name, "model"), "an empty list; name at least one model")
        model = filled["model"] = any_of([_named_model(name, x) for x in table["model"]])
        filled = with_window(filled, table.get("window"))
        try:
            tiers(model, None, today())
            filled["price"] = model
            if len({x.rates_for().request for x in model.choices()}) > 1:
                filled["fees_differ"] = not (stated and "fee" in stated)
        except NoPriceError as error:
            filled["unpriced"] = str(error)
    if stated:
        listed = filled["price"].rates_for() if isinstance(filled["price"], Model) else None
        rates = _stated_rates(stated, listed)
        filled["price"] = replace(filled.get("model", _FREE), stated=rates)
    if table.get("cache_hits"):
        if "output" not in table:
            raise error_at(("agents", name, "cache_hits"), "only an agent that loops has this")
        if "price" not in filled or (stated and "cache_read" not in stated):
            raise error_at(("agents", name, "cache_hits"), "needs a price with a cache_read")
    if table.get("cache", "none") != "none" and stated and "cache_write" not in stated:
        raise error_at(("agents", name, "cache"), "needs a price with a cache_write")
    return filled


def _named_model(name: str, written: str) -> Model:
    if model := find_model(written):
        return model
    near = ", ".join(map(quoted, similar_models(written)))
    advice = f"did you mean {near}? If not," if near else "in its place,"
    cause = f"no model is called {written!r}; {advice} give a price and a window"
    raise error_at(("agents", name, "model"), cause)


def _stated_rates(price: Table, listed: Rates | None) -> Rates:
    """A price for tokens does not waive the fees that are `listed` for the agent's model."""
    write = price.get("cache_write", price["input"])
    return Rates(
        input=price["input"],
        output=price["output"],
        cache_read=price.get("cache_read", price["input"]),
        cache_write=write,
        hour_cache_write=write,
        request=int(price.get("fee", listed.request if listed else 0)),
        uses=listed.uses if listed else {},
    )


def misread_unit(price: Model | None) -> str | None:
    """If a stated price is too low to be for a million tokens, what it seems to be for."""
    if not (price and price.stated and price.stated.input and price.stated.output):
        return None
    suspect_below = _CHEAPEST_MODEL
    with suppress(NoPriceError):
        if models := price.choices():
            suspect_below = min(model.rates_for().input for model in models) // 100
    if price.stated.input >= suspect_below:
        return None
    return "token" if price.stated.output <= _DEAREST_TOKEN else "1,000 tokens"


def limited_in_dollars(tables: Mapping[str, Table]) -> bool:
    """Whether the `spend` limits are in dollars. The tables come after their parents."""
    limits = {name: isinstance(x["spend"], Dollars) for name, x in tables.items() if "spend" in x}
    under: dict[str | None, str] = {}
    for name, table in tables.items():
        if name in limits and limits[name] != limits[first := next(iter(limits))]:
            cause = f"one limit is in dollars and one in tokens, this and that of {first!r}"
            raise error_at(("agents", name, "spend"), f"{cause}; a tree counts spend in one unit")
        if owner := name if limits.get(name) else under.get(table.get("parent")):
            under[name] = owner
            if calls(table) and "price" not in table:
                cause = f"missing; the spend of {owner!r} is in dollars, so give a price"
                more = f": {table['unpriced']}" if "unpriced" in table else " or a model"
                raise error_at(("agents", name, "price"), cause + more)
            if table.get("fees_differ") and "output" in table:
                # A loop has one fee, and one that is too high would end its runs too early.
                cause = f"their fees for a call differ, and the spend of {owner!r} is in dollars"
                raise error_at(("agents", name, "model"), f"{cause}; give a price with a fee")
    return any(limits.values())


def calls(table: Table) -> bool:
    """Whether an agent can make a call. A `call_cost` without `calls` stands for one."""
    return bool(table["calls"].most) if "calls" in table else "call_cost" in table


def billing_figures(table: Table, *, dollars: bool) -> dict[str, Any]:
    """The figures that depend on the unit. A limit in the other unit is left out."""
    spend = table.get("spend")
    figures: dict[str, Any] = {
        "spend": int(spend)
        if spend is not None and isinstance(spend, Dollars) == dollars
        else None,
        "dollars": dollars,
    }
    if not dollars:
        return figures
    by_size = tiers(table.get("price", _FREE), table.get("cache"), today())
    return figures | (_loop_prices if "output" in table else _call_costs)(table, by_size)


def _loop_prices(table: Table, by_size: tuple[tuple[int, Spread], ...]) -> dict[str, Any]:
    """Of several long-context tiers, the dearest prices apply from the first on."""
    short, *long = (spread for _, spread in by_size)
    overall = widest([short, *long])
    figures: dict[str, Any] = {"call_fee": overall.fee}
    stages = {"": short, "long_": widest(long)} if long else {"": short}
    for prefix, spread in stages.items():
        figures[f"{prefix}input_price"] = spread.sent
        figures[f"{prefix}cached_price"] = spread.cached if table.get("cache_hits") else spread.sent
        figures[f"{prefix}output_price"] = spread.generated
    if long:
        figures["tier"] = by_size[1][0] - 1
    if (overall.least_sent, overall.least_generated) != (overall.sent, overall.generated):
        figures["least_input_price"] = overall.least_sent
        figures["least_output_price"] = overall.least_generated
    return figures


def _call_costs(table: Table, by_size: tuple[tuple[int, Spread], ...]) -> dict[str, Any]:
    """A declared cost does not say which of its tokens are sent and which generated.

    The agent can choose a small call, but not a discount, so only `cheapest_call` has those.
    """
    least, most = table.get("call_cost", Range())
    smallest = widest([spread for size, spread in by_size if size <= least])
    any_size = widest([spread for size, spread in by_size if size <= most])
    fee = any_size.fee
    lower = least * max(smallest.sent, smallest.generated) + fee
    upper = most * max(any_size.sent, any_size.generated) + fee
    cheapest = least * min(any_size.least_sent, any_size.least_generated) + any_size.least_fee
    discount = {"cheapest_call": cheapest} if cheapest < lower else {}
    return {"call_cost": Range(lower, upper), **discount}


def assumptions(name: str, table: Table) -> Iterator[str]:
    """What an agent's window and bill rest on, beyond the figures in the file."""
    if "model" in table:
        yield from (f"{name}: {line}." for line in _from_the_catalogue(table))
    if table.get("cache_hits"):
        several = "model" in table and len(table["model"].choices()) > 1
        even = ", even after a change of model" if several else ""
        yield f"{name}: what was sent before is assumed to be read from the prompt cache{even}."
    if "price" in table and calls(table) and "output" not in table:
        yield f"{name}: each token of its call_cost is billed at its dearest price."


def _from_the_catalogue(table: Table) -> Iterator[str]:
    model: Model = table["model"]
    price, cache = table.get("price"), table.get("cache")
    given = []
    if "input_limit" in table:
        given.append(f"an input limit of {table['input_limit']:,}")
    total = table.get("total_limit" if "input_limit" in table else "window")
    if "window_of_model" in table and total is not None:
        given.append(f"a window of {total:,}")
    if price is model:
        for size, spread in tiers(model, cache, today()):
            prices = f"{_million(spread.sent)} sent and {_million(spread.generated)} generated"
            if table.get("cache_hits"):
                prices = f"{_million(spread.cached)} cached, {prices}"
            above = f"above {size - 1:,} tokens {prices}"
            given.append(above if size else f"per million tokens, at most {prices}")
    rates = price.rates_for() if price else None
    source = model.name
    if len(models := model.choices()) > 1:
        names = ", ".join(x.name for x in models)
        yield f"any call may use any of {names}, so the dearest prices and smallest window apply"
        source = "that"
    yield f"{source} gives {'; '.join(given) or 'nothing that is used'}"
    figures = loop_figures(table)
    if (
        "least_room" in figures
        and figures["window"] - figures["least_room"] == table["input_limit"]
    ):
        yield (
            f"its window of {figures['window']:,} is that input limit plus"
            f" {figures['least_room']:,} of room for output, which each call's need includes too"
        )
    if rates and rates.request:
        yield f"each call has a fee of {dollars_text(rates.request, round_up=True)}"
    if rates is None:
        yield f"there is no bill in dollars, since {table['unpriced']}"
    elif price is model:
        if day := last_rise(model, cache, today()):
            yield f"the bill uses a dearer price that is announced for {day}"
        yield from _ways_of_calling([x.rates_for() for x in models], cache)


def _ways_of_calling(lists: list[Rates], cache: str | None) -> Iterator[str]:
    """What the catalogue bills, or leaves out, that the figures of a design cannot show."""
    hosted = sorted({tool for rates in lists for tool in rates.uses})
    tools = "".join(f", no {tool.replace('_', ' ')}" for tool in hosted)
    yield f"its calls use the standard service tier, speed and region{tools}"
    if cache is None and any(x.hour_cache_write is not None for x in lists):
        yield 'the bill allows for the one-hour cache; cache = "5m" or "none" rules it out'
    if cache is None and any(x.hour_cache_write is None and x.cache_write > x.input for x in lists):
        yield 'it uses no long-lived cache, which has no listed price; cache = "1h" adds one'


def _million(price: int) -> str:
    return dollars_text(price * 10**6, round_up=True)

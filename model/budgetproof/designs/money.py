"""Prices: from an agent's `price` or `model` to the figures by which its calls are billed."""

from collections.abc import Iterator, Mapping
from typing import Any

from budgetproof.designs.forms import Dollars
from budgetproof.designs.loops import Table
from budgetproof.designs.places import error_at, quoted
from budgetproof.prices import Model, Rates, dollars_text, find_model, similar_models
from budgetproof.vocabulary import Range

_FREE = Model("", None, Rates(0, 0, 0, 0))


def with_prices(name: str, table: Table) -> Table:
    """An agent's table whose `price` is a `Model`, and with the window that its model gives."""
    filled = dict(table)
    if "model" in table:
        model = filled["model"] = find_model(table["model"])
        if model is None:
            near = ", ".join(map(quoted, similar_models(table["model"])))
            advice = f"did you mean {near}? If not," if near else "in its place,"
            cause = f"no model is called {table['model']!r}; {advice} give a price and a window"
            raise error_at(("agents", name, "model"), cause)
        if model.window is not None and "window" not in table:
            filled |= {"window": model.window, "window_of_model": True}
        if model.rates:
            filled["price"] = model
    if stated := table.get("price"):
        rates = dict.fromkeys(("cache_read", "cache_write"), stated["input"]) | stated
        filled["price"] = Model("", None, Rates(**rates))
    if table.get("cache_hits"):
        if "output" not in table:
            raise error_at(("agents", name, "cache_hits"), "only an agent that loops has this")
        if "price" not in filled or (stated and "cache_read" not in stated):
            raise error_at(("agents", name, "cache_hits"), "needs a price with a cache_read")
    return filled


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
                unpriced = ", as none is known for its model" if "model" in table else " or a model"
                raise error_at(("agents", name, "price"), cause + unpriced)
    return any(limits.values())


def calls(table: Table) -> bool:
    return bool(table.get("calls", Range()).most)


def billing_figures(table: Table, *, dollars: bool) -> dict[str, Any]:
    """The figures that depend on the unit. A limit in the other unit is left out.

    Any token that is not known to be cached costs the dearer of `input` and `cache_write`. Of
    several long-context tiers, the dearest prices apply from the first on.
    """
    spend = table.get("spend")
    figures: dict[str, Any] = {
        "spend": int(spend)
        if spend is not None and isinstance(spend, Dollars) == dollars
        else None,
        "dollars": dollars,
    }
    if not dollars:
        return figures
    model: Model = table.get("price", _FREE)
    assert model.rates
    tiers = [rates for _, rates in model.tiers]
    if "output" not in table:
        # A declared cost does not say which of its tokens are sent and which generated.
        prices = [n for x in (model.rates, *tiers) for n in (x.input, x.output, x.cache_write)]
        least, most = table.get("call_cost", Range())
        return figures | {"call_cost": Range(least * min(prices), most * max(prices))}
    for prefix, choices in (("", [model.rates]), ("long_", tiers)):
        if choices:
            sent = max(max(x.input, x.cache_write) for x in choices)
            cached = max(x.cache_read for x in choices) if table.get("cache_hits") else sent
            figures |= {f"{prefix}input_price": sent, f"{prefix}cached_price": cached}
            figures[f"{prefix}output_price"] = max(x.output for x in choices)
    return figures | {"tier": model.tiers[0][0] if tiers else None}


def assumptions(name: str, table: Table) -> Iterator[str]:
    """What an agent's window and bill rest on, beyond the figures in the file."""
    if "model" in table:
        model: Model = table["model"]
        given = [f"a window of {model.window:,}"] if "window_of_model" in table else []
        if model.rates and table.get("price") is model:
            given.append(f"{_rates_text(model.rates)} per million tokens")
            given += [f"above {n:,} tokens {_rates_text(x)}" for n, x in model.tiers]
        yield f"{name}: {model.name} gives {'; '.join(given) or 'nothing that is used'}."
    if table.get("cache_hits"):
        yield f"{name}: what was sent before is assumed to be read from the prompt cache."
    if "price" in table and calls(table) and "output" not in table:
        yield f"{name}: each token of its call_cost is billed at its dearest price."


def _rates_text(rates: Rates) -> str:
    prices = {
        "input": rates.input,
        "output": rates.output,
        "cache read": rates.cache_read,
        "cache write": rates.cache_write,
    }
    return ", ".join(f"{dollars_text(price * 10**6)} {what}" for what, price in prices.items())

"""Every model of the catalogue, against the catalogue's own calculator."""

import random
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from functools import cache

import genai_prices
from genai_prices.data import providers

from budgetproof.designs import money
from budgetproof.prices import DOLLAR, Mode, NoPriceError, Usage, any_of, find_model
from budgetproof.prices.catalogue import look_up
from budgetproof.prices.usage import PART_OF

NOON = datetime(2026, 12, 15, 12, tzinfo=UTC)
SENT = ["input", "cache_read", "cache_write", "hour_cache_write"]
SENT += [kind for kind, whole in PART_OF.items() if whole != "output"]
GENERATED = ["output", *(kind for kind, whole in PART_OF.items() if whole == "output")]
NOT_TOKENS = ("_hours", "_kpages", "_mchars", "_messages_kcount")


@cache
def names():
    """A name for each entry. Some ids are only labels, so the entry's own clauses are tried too."""

    def spellings(clause):
        for part in getattr(clause, "or_", [clause]):
            yield from (text for text in vars(part).values() if isinstance(text, str))

    found = {}
    for provider in providers:
        for info in provider.models:
            for text in (info.id, *spellings(info.match)):
                if (listing := look_up(name := f"{provider.id}:{text}")) and listing.info is info:
                    found[name] = provider, info
                    break
    return found


def price_lists(info):
    return [x.prices for x in info.prices] if isinstance(info.prices, list) else [info.prices]


@cache
def priced():
    """The entries that have a price, in tokens and fees alone, at every time."""

    def modelled(prices):
        keys = [key for key, price in vars(prices).items() if price is not None]
        return keys and not any(key.endswith(NOT_TOKENS) for key in keys)

    return {name: x for name, x in names().items() if all(map(modelled, price_lists(x[1])))}


def moments(info):
    """Each kind of hour, before and after the changes that are announced."""
    conditions = [x.constraint for x in info.prices] if isinstance(info.prices, list) else []
    days = {NOON.date(), *(getattr(x, "start_date", date.min) for x in conditions)}
    hours = range(24) if any(hasattr(x, "start_time") for x in conditions) else [12]
    later = [day for day in sorted(days) if day >= NOON.date()]
    return [datetime(x.year, x.month, x.day, hour, tzinfo=UTC) for x in later for hour in hours]


def usage_of(tokens, **more):
    wholes = Counter()
    for kind, count in tokens.items():
        wholes[PART_OF.get(kind, kind)] += count
    return Usage(**wholes, parts={x: tokens[x] for x in tokens if x in PART_OF}, **more)


def theirs(name, usage, at, context=None):
    """The catalogue's counts overlap: each includes those of its narrower kinds."""
    counts = {f"{kind}_tokens": usage.parts.get(kind, 0) for kind in PART_OF}
    for medium in ("audio", "image", "video"):
        counts[f"input_{medium}_tokens"] += counts[f"cache_{medium}_read_tokens"]
    counts |= {
        "input_tokens": usage.sent,
        "output_tokens": usage.output,
        "cache_read_tokens": usage.cache_read,
        "cache_write_tokens": usage.cache_write + usage.hour_cache_write,
        "cache_write_1h_tokens": usage.hour_cache_write,
        **usage.uses,
    }
    provider, _, model = name.partition(":")
    price = genai_prices.calc_price(
        genai_prices.Usage(**counts),
        model,
        provider_id=provider,
        genai_request_timestamp=at,
        price_context=context,
    )
    return price.total_price * DOLLAR


def assert_same(ours, exact, tokens, name):
    """We round the price of a token up to a whole picodollar."""
    assert exact <= ours <= exact + tokens, name


def random_tokens(draw, rates):
    unlisted = rates.hour_cache_write is None and rates.cache_write > rates.input
    kinds = [x for x in (*SENT, *GENERATED) if not (unlisted and x == "hour_cache_write")]
    size = draw.choice([100, 30_000, 300_000])
    return {kind: draw.randrange(size) for kind in draw.sample(kinds, draw.randint(1, len(kinds)))}


def bound(models, sent, generated):
    """The least and the most that a design lets one call of a loop be billed."""
    table = money.with_prices("a", {"model": models, "output": None})
    x = money.billing_figures(table, dollars=True)
    tier = "long_" if sent > x.get("tier", sent) else ""
    most = sent * x[f"{tier}input_price"] + generated * x[f"{tier}output_price"] + x["call_fee"]
    if "least_input_price" not in x:
        return most, most
    least = sent * x["least_input_price"] + generated * x["least_output_price"] + x["call_fee"]
    return least, most


def test_nearly_every_entry_is_reached_and_goes_by_the_name_that_we_give_it():
    assert len(names()) > 0.98 * sum(len(provider.models) for provider in providers)
    for name, (_, info) in names().items():
        assert look_up(find_model(name).name).info is info, name


def test_an_entry_that_we_cannot_price_is_an_error():
    for name in names().keys() - priced().keys():
        model, refused = find_model(name), 0
        for at in model.moments(date(2020, 1, 1)):
            try:
                model.cost(Usage(), at)
            except NoPriceError:
                refused += 1
        assert refused, name


def test_a_call_costs_what_the_catalogue_says_in_every_mode():
    draw = random.Random(1)
    for name, (_, info) in priced().items():
        model = find_model(name)
        modes = [
            (Mode(), None, NOON - timedelta(days=draw.randrange(700), hours=draw.randrange(24)))
        ]
        for variant in info.price_variants or ():
            ((key, value),) = variant.when.items()
            if key in ("processing", "service_tier", "speed"):
                mode = Mode(speed=value) if key == "speed" else Mode(value)
                modes.append((mode, variant.when, NOON + timedelta(days=400)))
        for mode, context, at in modes:
            rates = model.rates_for(0, mode, at)
            uses = {tool: draw.randrange(5) for tool in rates.uses}
            usage = usage_of(random_tokens(draw, rates), uses=uses, mode=mode)
            cost = model.cost(usage, at)
            assert_same(cost, theirs(name, usage, at, context), usage.tokens, name)
            assert cost <= model.dearest(usage.sent, usage.output, mode=mode, uses=uses, at=at)


def test_the_bound_of_a_list_covers_a_call_on_any_of_its_models(monkeypatch):
    monkeypatch.setattr(money, "today", NOON.date)
    draw = random.Random(3)
    without_fee = sorted(name for name in priced() if not find_model(name).rates_for().request)
    tiered = [name for name in without_fee if find_model(name).tier_starts()]
    for _ in range(60):
        listed = [draw.choice(without_fee), *draw.sample(tiered, draw.randint(1, 2))]
        for name in listed:
            at = draw.choice(moments(priced()[name][1]))
            usage = usage_of(random_tokens(draw, find_model(name).rates_for(at=at)))
            least, most = bound(listed, usage.sent, usage.output)
            assert least - usage.tokens <= theirs(name, usage, at) <= most, (name, listed)
            guards = any_of([find_model(each) for each in listed]).cost(usage, at)
            assert guards >= find_model(name).cost(usage, at), (name, listed)


def test_a_designs_bound_covers_every_call_and_is_met_by_the_worst(monkeypatch):
    monkeypatch.setattr(money, "today", NOON.date)
    draw = random.Random(2)
    for name, (_, info) in priced().items():
        model, times = find_model(name), moments(info)
        at = draw.choice(times)
        usage = usage_of(random_tokens(draw, model.rates_for(at=at)))
        least, most = bound([name], usage.sent, usage.output)
        assert least - usage.tokens <= theirs(name, usage, at) <= most, name

        # Prices need not rise together, so what is sent and what is generated each have a worst.
        keys = {key for prices in price_lists(info) for key in vars(prices)}
        own = [x for x in PART_OF if f"{x}_mtok" in keys]
        own += ["hour_cache_write"] * ("cache_write_1h_mtok" in keys)
        own += [x for x in ("cache_read", "cache_write") if f"{x}_mtok" in keys]
        for size in (1000, 2_000_000) if model.tier_starts() else (1000,):
            sent = [x for x in SENT if x in own or x == "input"]
            worst = max(theirs(name, usage_of({x: size}), at) for x in sent for at in times)
            assert_same(bound([name], size, 0)[1], worst, size, name)
        generated = [x for x in GENERATED if x in own or x == "output"]
        worst = max(theirs(name, usage_of({x: 1000}), at) for x in generated for at in times)
        assert_same(bound([name], 0, 1000)[1], worst, 1000, name)

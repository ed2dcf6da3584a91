"""A model's window and prices, from the catalogue or as a design states them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import lru_cache

from budgetproof.prices.catalogue import Listing, look_up
from budgetproof.prices.rates import Cache, NoPriceError, Rates, dearest_rates
from budgetproof.prices.usage import STANDARD, Mode, Usage

_FROM_GPT_5 = re.compile(r"gpt-[5-9]")


@dataclass(frozen=True, slots=True)
class Model:
    """Whatever asks for a price that is not known raises `NoPriceError`."""

    name: str
    """One that `find_model` knows, unless its price is stated."""
    window: int | None
    stated: Rates | None = None
    """If given, it holds at every size, in every mode and on every day."""
    output_besides: int = 0
    """The largest output, if `window` limits the input alone."""

    @property
    def limits_input(self) -> bool:
        """Whether `window` limits the input alone. Otherwise it limits input plus `max_tokens`."""
        return bool(self.output_besides)

    def choices(self) -> tuple["Model", ...]:
        """The models of the catalogue that it stands for, at their listed prices."""
        listed = find_model(self.name) if self.name else None
        return (listed,) if listed else ()

    def cost(self, usage: Usage, at: datetime | None = None) -> int:
        """What a call is billed, by default now.

        A sum of several `requests` does not show their sizes, so it is billed in the first tier.
        """
        sent = usage.sent if usage.requests == 1 else 0
        return self.rates_for(sent, usage.mode, at).cost(usage)

    def dearest(
        self,
        sent: int,
        generated: int,
        *,
        mode: Mode = STANDARD,
        cache: Cache | None = None,
        media: bool = True,
        uses: Mapping[str, int] | None = None,
        at: datetime | None = None,
    ) -> int:
        """The highest `cost` of a call with at most these tokens and `uses` of hosted tools.

        Without `media`, the call sends and generates only text.
        """

        def filled(size: int) -> int:
            rates = self.rates_for(size, mode, at)
            return (
                size * max(rates.input_prices(cache, media=media))
                + generated * max(rates.output_prices(media=media))
                + rates.request
                + rates.tool_fees(uses or {})
            )

        return max(filled(size) for size in (*self.tier_starts(), sent) if size <= sent)

    def rates_for(self, sent: int = 0, mode: Mode = STANDARD, at: datetime | None = None) -> Rates:
        """The prices of a request that sends this much, cached tokens included."""
        if self.stated:
            return self.stated
        tier = max((start + 1 for start in self.tier_starts() if sent > start), default=0)
        minute = (at or datetime.now(UTC)).replace(second=0, microsecond=0)
        return _listed_rates(self.name, tier, mode, minute)

    def tier_starts(self) -> list[int]:
        """The sizes of input above which a whole request has other prices, in rising order."""
        return [] if self.stated else list(_tier_starts(self.name))

    def moments(self, since: date) -> list[datetime]:
        """A moment for each standard price that holds on that day or is announced for later."""
        if self.stated:
            return [datetime(since.year, since.month, since.day, tzinfo=UTC)]
        return _listing(self.name).moments(since)


@dataclass(frozen=True, slots=True, kw_only=True)
class AnyOf(Model):
    """Several models, of which a call may use any. It has no name, and their dearest prices."""

    models: tuple[Model, ...]

    def choices(self) -> tuple[Model, ...]:
        return self.models

    def rates_for(self, sent: int = 0, mode: Mode = STANDARD, at: datetime | None = None) -> Rates:
        return self.stated or dearest_rates([x.rates_for(sent, mode, at) for x in self.models])

    def tier_starts(self) -> list[int]:
        starts = {start for model in self.models for start in model.tier_starts()}
        return [] if self.stated else sorted(starts)

    def moments(self, since: date) -> list[datetime]:
        return sorted({at for model in self.models for at in model.moments(since)})


def any_of(models: Sequence[Model]) -> Model:
    """One model that stands for some. Its window is the most that any of them can be sent."""
    first, *others = dict.fromkeys(models)
    if not others:
        return first
    windows = [x.window for x in models if x.window is not None]
    return AnyOf("", max(windows) if len(windows) == len(models) else None, models=(first, *others))


def _listing(name: str) -> Listing:
    if listing := look_up(name):
        return listing
    raise NoPriceError(f"no price is known for {name}")


@lru_cache(maxsize=4096)
def _tier_starts(name: str) -> tuple[int, ...]:
    return tuple(_listing(name).tier_starts())


@lru_cache(maxsize=4096)
def _listed_rates(name: str, sent: int, mode: Mode, at: datetime) -> Rates:
    """A guard asks several times for each call."""
    return _listing(name).rates(sent, mode, at)


@lru_cache(maxsize=4096)
def find_model(name: str) -> Model | None:
    """The model called `name`, `provider:name` or `provider/name`, or `None` if it is unknown."""
    if (listing := look_up(name)) is None:
        return None
    info = listing.info
    usual = f"{listing.provider}:{info.id}" if listing.provider else info.id
    if look_up(usual) == listing:  # Some ids are no name of their own model.
        name = usual
    window = info.context_window
    if _FROM_GPT_5.search(info.id) and window and window >= 400_000:
        # Its window of 400,000 or 1,050,000 includes 128,000 tokens that only output can use.
        return Model(name, 272_000 if window < 10**6 else 922_000, output_besides=128_000)
    # Google lists a limit on input, and output has one of its own. Resellers list the sum.
    gemini = listing.provider in ("", "google") and "gemini" in info.id and "live" not in info.id
    return Model(name, window, output_besides=65_536 if gemini else 0)

"""A model's window and prices, from the catalogue or as a design states them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from functools import lru_cache

from budgetproof.prices.catalogue import Listing, look_up
from budgetproof.prices.rates import Cache, NoPriceError, Rates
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
    limits_input: bool = False
    """Whether `window` limits the input alone. Otherwise it limits input plus `max_tokens`."""
    on: date | None = field(default=None, compare=False)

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
        return self.stated or self._listing().rates(sent, mode, at or datetime.now(UTC))

    def tier_starts(self) -> list[int]:
        """The sizes of input above which a whole request has other prices, in rising order."""
        return [] if self.stated else self._listing().tier_starts()

    def moments(self, since: date) -> list[datetime]:
        """A moment for each standard price that holds on that day or is announced for later."""
        if self.stated:
            return [datetime(since.year, since.month, since.day, tzinfo=UTC)]
        return self._listing().moments(since)

    def _listing(self) -> Listing:
        if listing := look_up(self.name):
            return listing
        raise NoPriceError(f"no price is known for {self.name}")

    # Superseded by `cost`, `dearest` and `rates_for`, as is `on`.

    def rates_at(self, sent: int) -> Rates | None:
        day = self.on or date.max
        try:
            listed = [self.rates_for(sent, at=at) for at in self.moments(day) if at.date() == day]
        except NoPriceError:
            return None
        return max(listed, key=lambda each: (each.input, each.output))

    @property
    def rates(self) -> Rates | None:
        return self.rates_at(0)

    @property
    def tiers(self) -> tuple[tuple[int, Rates], ...]:
        tiers = [(n, self.rates_at(n), self.rates_at(n + 1)) for n in self.tier_starts()]
        return tuple((start, above) for start, below, above in tiers if above and above != below)


@lru_cache(maxsize=4096)
def find_model(name: str, on: date | None = None) -> Model | None:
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
        return Model(name, 272_000 if window < 10**6 else 922_000, limits_input=True, on=on)
    # Google lists a limit on input, and output has one of its own. Resellers list the sum.
    gemini = listing.provider in ("", "google") and "gemini" in info.id and "live" not in info.id
    return Model(name, window, limits_input=gemini, on=on)

"""Which price holds for a real call, whose model may not be the one that its design names."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from budgetproof.prices.model import Model, any_of, find_model
from budgetproof.prices.rates import Cache, NoPriceError
from budgetproof.prices.usage import STANDARD, Mode, Usage


class Tariff(NamedTuple):
    """A call costs the dearer of a design's stated price and the catalogue's."""

    stated: Model | None
    listed: Model | None
    stated_wins: bool = False
    """For a model that the design names, the catalogue only gives the surcharge of a mode."""

    def cost(self, usage: Usage, at: datetime) -> int:
        def priced(model: Model, mode: Mode) -> int:
            uses = usage.uses if self._prices_tools(model) else {}
            return model.cost(replace(usage, mode=mode, uses=uses), at)

        return self._dearer(priced, usage.mode)

    def dearest(
        self,
        sent: int,
        generated: int,
        at: datetime,
        *,
        mode: Mode = STANDARD,
        cache: Cache | None = None,
        media: bool = False,
        uses: Mapping[str, int] | None = None,
    ) -> int:
        """The highest `cost` of a call with at most these tokens and `uses` of hosted tools."""

        def priced(model: Model, mode: Mode) -> int:
            fees = uses if self._prices_tools(model) else None
            return model.dearest(
                sent, generated, mode=mode, cache=cache, media=media, uses=fees, at=at
            )

        return self._dearer(priced, mode)

    def _prices_tools(self, model: Model) -> bool:
        """A price that is stated for no model in particular has no fees for hosted tools."""
        return model is self.listed or self.stated_wins or self.listed is None

    def _dearer(self, priced: Callable[[Model, Mode], int], mode: Mode) -> int:
        stated = priced(self.stated, mode) if self.stated else 0
        if self.listed is None or (self.stated_wins and mode == STANDARD):
            return stated
        listed = priced(self.listed, mode)
        if not self.stated_wins:
            return max(stated, listed)
        standard = priced(self.listed, STANDARD)
        return -(-stated * listed // standard) if listed > standard > 0 else stated


@lru_cache(maxsize=4096)
def tariff(designed: Model | None, name: str) -> Tariff:
    """For a request that names this model. With no name, it is taken to be the design's."""
    stated = designed if designed and designed.stated else None
    named = designed.choices() if designed else ()
    listed = any_of(named) if named else None
    if name:
        listed = find_model(name)
    try:
        if listed:
            listed.rates_for()
    except NoPriceError:
        listed = None
    if not (stated or listed):
        raise NoPriceError(
            f"no price is known for {name[:200]!r}; state a price in the design"
            if name
            else "the design gives no price, and the call names no model"
        )
    same = stated and listed and (not name or _own_name(listed) in map(_own_name, named))
    return Tariff(stated, listed, bool(same))


def _own_name(model: Model) -> str:
    return model.name.rpartition(":")[2]

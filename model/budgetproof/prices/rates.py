"""One list of prices, and the arithmetic on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from budgetproof.prices.usage import PART_OF, Usage
from budgetproof.vocabulary import InputError

Cache = Literal["none", "5m", "1h"]
"""The dearest cache that a call writes to. `None` stands for the dearest with a listed price."""

_TEXT = ("output_reasoning", "output_citation")


class NoPriceError(InputError):
    """Something is billed whose price we do not know. The message names it."""


@dataclass(frozen=True, slots=True)
class Rates:
    """Picodollars for each token, request or use."""

    input: int
    output: int
    cache_read: int
    cache_write: int
    hour_cache_write: int | None = None
    request: int = 0
    parts: Mapping[str, int] = field(default_factory=dict, hash=False)
    """For those kinds of token in `PART_OF` that have a price of their own."""
    uses: Mapping[str, int] = field(default_factory=dict, hash=False)
    """For hosted tools."""

    def cost(self, usage: Usage) -> int:
        total = (
            usage.input * self.input
            + usage.cache_read * self.cache_read
            + usage.cache_write * self.cache_write
            + usage.hour_cache_write * self._long_write()
            + usage.output * self.output
            + usage.requests * self.request
        )
        for kind, price in self.parts.items():
            already_counted: int = getattr(self, PART_OF[kind])
            total += usage.parts.get(kind, 0) * (price - already_counted)
        return total + self.tool_fees(usage.uses)

    def tool_fees(self, uses: Mapping[str, int]) -> int:
        for tool, count in uses.items():
            if count and tool not in self.uses:
                raise NoPriceError(f"no price is known for {tool.replace('_', ' ')}")
        return sum(price * uses.get(tool, 0) for tool, price in self.uses.items())

    def input_prices(self, cache: Cache | None = None, *, media: bool = True) -> list[int]:
        """Each price at which a token that is sent can be billed."""
        prices = [self.input, *self._parts("input", media), *self.cache_read_prices(media=media)]
        if cache != "none":
            prices.append(self.cache_write)
        if cache == "1h" or (cache is None and self.hour_cache_write is not None):
            prices.append(self._long_write())
        return prices

    def cache_read_prices(self, *, media: bool = True) -> list[int]:
        return [self.cache_read, *self._parts("cache_read", media)]

    def output_prices(self, *, media: bool = True) -> list[int]:
        return [self.output, *self._parts("output", media)]

    def _parts(self, whole: str, media: bool) -> list[int]:
        return [
            price
            for kind, price in self.parts.items()
            if PART_OF[kind] == whole and (media or kind in _TEXT)
        ]

    def _long_write(self) -> int:
        """The catalogue lacks it for OpenAI and for Claude's resellers, who bill twice `input`."""
        if self.hour_cache_write is not None:
            return self.hour_cache_write
        if self.cache_write > self.input:
            return max(self.cache_write, 2 * self.input)
        return self.cache_write


def dearest_rates(lists: Sequence[Rates]) -> Rates:
    """The highest of each price, so that no usage costs more on any of the lists."""
    parts = {kind for rates in lists for kind in rates.parts}
    tools = {tool for rates in lists for tool in rates.uses}
    has_long_cache = any(x.hour_cache_write is not None for x in lists)
    long_write = max(x._long_write() for x in lists)
    dearest = Rates(
        input=max(x.input for x in lists),
        output=max(x.output for x in lists),
        cache_read=max(x.cache_read for x in lists),
        cache_write=max(x.cache_write for x in lists),
        request=max(x.request for x in lists),
        parts={k: max(x.parts.get(k, getattr(x, PART_OF[k])) for x in lists) for k in parts},
        uses={tool: max(x.uses.get(tool, 0) for x in lists) for tool in tools},
    )
    if has_long_cache or dearest._long_write() < long_write:
        return replace(dearest, hour_cache_write=long_write)
    return dearest

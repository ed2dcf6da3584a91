"""What one call used, in the same terms for every provider."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

PART_OF = {
    "input_audio": "input",
    "input_image": "input",
    "input_video": "input",
    "cache_audio_read": "cache_read",
    "cache_image_read": "cache_read",
    "cache_video_read": "cache_read",
    "output_audio": "output",
    "output_image": "output",
    "output_video": "output",
    "output_reasoning": "output",
    "output_citation": "output",
}
"""Kinds of token that can have a price of their own, and the count of `Usage` that holds each."""


class Mode(NamedTuple):
    """The settings of a request that change its prices, in the provider's words."""

    service_tier: str = ""
    """Such as "priority", "flex" or "batch"."""
    speed: str = ""
    """Claude's `speed`."""
    region: str = ""
    """Claude's `inference_geo`."""


STANDARD = Mode()


@dataclass(frozen=True, slots=True, kw_only=True)
class Usage:
    """No token is in two of the first five counts."""

    input: int = 0
    """Sent, and neither read from a cache nor written to one."""
    cache_read: int = 0
    cache_write: int = 0
    """Written to the short-lived cache: Claude's five minutes, or OpenAI's thirty."""
    hour_cache_write: int = 0
    """Written to the long-lived cache: Claude's hour, or OpenAI's twelve."""
    output: int = 0
    """Generated, reasoning included."""
    parts: Mapping[str, int] = field(default_factory=dict)
    """How many of the tokens above are of each kind in `PART_OF`."""
    uses: Mapping[str, int] = field(default_factory=dict)
    """Uses of hosted tools: "web_searches" and "storage_searches"."""
    requests: int = 1
    mode: Mode = STANDARD

    @property
    def sent(self) -> int:
        return self.input + self.cache_read + self.cache_write + self.hour_cache_write

    @property
    def tokens(self) -> int:
        return self.sent + self.output

"""What a call asks for, in the same terms for every provider and framework."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from budgetproof.meter.sizes import Part
from budgetproof.prices import Cache, Mode
from budgetproof.prices.usage import STANDARD


@dataclass(slots=True, kw_only=True)
class Ask:
    model: str = ""
    """Empty if it is not known."""
    purpose: Literal["turn", "summary", "aside"] = "turn"
    """An aside, such as an embedding, is billed but is no part of the agent's history."""
    parts: Mapping[int, Part] = field(default_factory=dict)
    bound: int | None
    """The most tokens that it sends, or `None` if only the model's window limits them."""
    estimate: int
    counted: bool = False
    """Whether `estimate` is a count, by the provider or by the user's tokenizer."""
    countable: bool = False
    """Whether either of them could count it, should its room be in doubt."""
    paid_by: Literal["provider", "tokenizer", "bytes"] = "bytes"
    """The count that a later call like this one can rely on, where money is short."""
    window: int | None = None
    """The most input that the provider takes."""
    output_besides: bool = False
    """Whether the output comes on top of that."""
    cap: int | None = None
    """The caller's own limit on output."""
    fixed_cap: bool = False
    """Whether we have no way to lower `cap`."""
    takes_room: bool = True
    """Whether it asks the provider for room for `cap`. OpenAI's own compaction does not, and its
    `cap` is only the most that a model can generate."""
    needs_cap: bool = False
    """Whether the caller must be given one, even under no limit on spend."""
    copies: int = 1
    """How many answers it asks for."""
    predicted: int = 0
    """The most tokens of a prediction, which are billed as output if it is rejected."""
    rounds: int = 1
    """How often the provider may run the model: once more for each use of a hosted tool."""
    uses: Mapping[str, int] = field(default_factory=dict)
    unbounded: str = ""
    """What it asks for that has no limit, if anything."""
    mode: Mode = STANDARD
    open_tier: bool = False
    """Whether a setting on the server chooses the service tier."""
    cache: Cache | None = None
    media: bool = False

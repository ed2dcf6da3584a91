"""The record that an agent hands to its parent when it ends."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, StrictInt


class Handoff(BaseModel):
    """What an agent hands to its parent when it ends."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    status: Literal["ok", "degraded", "failed"]
    """`ok` or `degraded` if the agent is done; `failed` if it was dropped or cancelled."""
    artifact_refs: tuple[str, ...]
    """Where its outputs are stored."""
    metrics: dict[str, StrictInt | FiniteFloat]
    """Its measurements, by name."""
    decisions: tuple[str, ...]
    """The choices that its parent must know of."""
    unresolved: tuple[str, ...]
    """One entry for each loss in its subtree. It may be empty, but never absent."""
    tokens_used: StrictInt = Field(ge=0)
    """What was billed in its subtree."""

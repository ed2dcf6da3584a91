"""The record of a run that every reader produces. It holds figures and names, and no other text."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal


@dataclass(slots=True)
class Call:
    """One model call. A figure that the log does not give is `None`."""

    time: float
    """In seconds, or 0 where the log has no clock."""
    context: int | None
    """Its input, cached tokens included."""
    output: int | None
    final: bool = True
    """Whether `output` is the finished count, and no placeholder."""
    model: str = ""
    cache_read: int = 0
    cache_write: int = 0
    hour_cache_write: int = 0
    """The part of `cache_write` that is kept for an hour."""
    purpose: Literal["turn", "summary", "advice"] = "turn"
    """A turn of the agent's loop, the summary of a compaction, or a question to an advisor."""
    own_window: bool = True
    """False for a call that the provider makes on the side: it is billed, and nothing more."""

    @property
    def tokens(self) -> int | None:
        if self.context is None and self.output is None:
            return None
        return (self.context or 0) + (self.output or 0)

    @property
    def exact(self) -> bool:
        return self.final and self.context is not None and self.output is not None

    def add_left_out_cache(self) -> bool:
        """If its input is too small to include its cached tokens, add them. Whether it was."""
        cached = self.cache_read + self.cache_write
        if left_out := cached > (self.context or 0):
            self.context = (self.context or 0) + cached
        return left_out


@dataclass(slots=True)
class Bill:
    """Tokens that an agent reports in a lump, where the log gives none for its calls."""

    time: float
    usage: Call

    @property
    def tokens(self) -> int:
        return self.usage.tokens or 0


@dataclass(slots=True)
class Spawn:
    time: float
    child: str


@dataclass(slots=True)
class Return:
    """A child has ended, and its result, if any, has landed."""

    time: float
    child: str


@dataclass(slots=True)
class Compaction:
    time: float
    before: int | None = None
    """The history that it replaced."""
    summary: int | None = None
    """An estimate, from the length of its text."""
    manual: bool = False


@dataclass(slots=True)
class Overflow:
    """The provider refused a call, because it did not fit the window."""

    time: float


Step = Call | Bill | Spawn | Return | Compaction | Overflow


@dataclass(slots=True, kw_only=True)
class LoggedAgent:
    """One agent, with what happened in its context in order."""

    id: str
    kind: str
    parent: str | None = None
    steps: list[Step] = field(default_factory=list)
    result: int | None = None
    """Always an estimate: no log counts a result's tokens in the parent's context."""
    complete: bool = True
    """Whether the log has all of its calls."""
    doubtful: bool = False
    """Whether the log leaves open that its calls are all its own, or what their input was."""
    window: int | None = None
    grouping: bool = False
    """Whether it only stands for the run, above several agents that have no parent."""

    @property
    def calls(self) -> list[Call]:
        return [step for step in self.steps if isinstance(step, Call)]

    @property
    def usages(self) -> list[Call]:
        """All that it was billed for: its calls, and what it reported in a lump."""
        paid = (step for step in self.steps if isinstance(step, Call | Bill))
        return [step.usage if isinstance(step, Bill) else step for step in paid]


@dataclass(frozen=True, slots=True, kw_only=True)
class Log:
    source: str
    format: str
    agents: tuple[LoggedAgent, ...]
    """Depth first from the root. Each other agent has one `Spawn` in its parent's steps."""
    faults: tuple[str, ...]
    """Each names a part of the run that is missing or could not be read."""
    unaccounted: int = 0
    """The log's own total of tokens, where it gives one, less the sum of its calls."""
    stated_cost: int | None = None
    """The log's own total in picodollars."""
    files: tuple[Path, ...] = ()
    """Subagents' files that could be taken for runs of their own."""

    @property
    def warnings(self) -> tuple[str, ...]:
        if not self.unaccounted:
            return self.faults
        ours = total_tokens(self.agents)
        totals = f"{ours + self.unaccounted:,} tokens, but its calls add up to {ours:,}"
        return (*self.faults, f"{self.source}: the log's own total is {totals}")

    @property
    def partial(self) -> bool:
        return bool(self.faults) or self.unaccounted > 0


def total_tokens(agents: Iterable[LoggedAgent]) -> int:
    return sum(usage.tokens or 0 for agent in agents for usage in agent.usages)


def estimate_tokens(characters: int) -> int:
    return -(-characters // 4)


def estimate_result(characters: int | None, last_output: int | None) -> int | None:
    """A result's tokens, from the length of its text and the output of the call that wrote it."""
    if characters is None:
        return last_output
    return max(estimate_tokens(characters), last_output or 0)


def depth_first(root: LoggedAgent, others: Iterable[LoggedAgent]) -> tuple[LoggedAgent, ...]:
    """The agents under `root`, each after its parent."""
    children = defaultdict(list)
    for agent in others:
        children[agent.parent].append(agent)
    ordered, pending = [], [root]
    while pending:
        ordered.append(pending.pop())
        pending.extend(reversed(children[ordered[-1].id]))
    return tuple(ordered)

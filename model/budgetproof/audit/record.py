"""The record of a run that every reader produces. It holds figures and names, and no other text."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(slots=True)
class Call:
    """One model call. A figure that the log does not give is `None`."""

    time: float
    """In seconds, or 0 where the log has no clock."""
    context: int | None
    output: int | None
    final: bool = True
    """Whether `output` is the finished count, and no placeholder."""

    @property
    def tokens(self) -> int | None:
        if self.context is None and self.output is None:
            return None
        return (self.context or 0) + (self.output or 0)

    @property
    def exact(self) -> bool:
        return self.final and self.context is not None and self.output is not None


@dataclass(slots=True)
class Bill:
    """Tokens that an agent reports in a lump, where the log gives none for its calls."""

    time: float
    tokens: int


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


Step = Call | Bill | Spawn | Return | Compaction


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
    grouping: bool = False
    """Whether it only stands for the run, above several agents that have no parent."""

    @property
    def calls(self) -> list[Call]:
        return [step for step in self.steps if isinstance(step, Call)]


@dataclass(frozen=True, slots=True, kw_only=True)
class Log:
    source: str
    format: str
    agents: tuple[LoggedAgent, ...]
    """Depth first from the root. Each other agent has one `Spawn` in its parent's steps."""
    warnings: tuple[str, ...]
    """Each names a part of the run that is missing or could not be read."""

    @property
    def partial(self) -> bool:
        return bool(self.warnings)


def estimate_result(characters: int | None, last_output: int | None) -> int | None:
    """A result's tokens, from the length of its text and the output of the call that wrote it."""
    if characters is None:
        return last_output
    return max(-(-characters // 4), last_output or 0)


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

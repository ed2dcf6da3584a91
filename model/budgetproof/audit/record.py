"""The record of a run that every reader produces. It holds figures and names, and no other text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import pairwise
from math import ceil
from typing import Literal, NamedTuple

from budgetproof.prices import NoPriceError, Usage, find_model

LONGEST_REPLY = 128_000
"""The most that Claude, GPT or Gemini generates in one call."""


@dataclass(eq=False)
class Call:
    """One model call, or a lump: usage that the log reports without its calls."""

    time: float
    """In seconds, or 0 where the log has no clock."""
    usage: Usage = field(default_factory=Usage)
    model: str = ""
    has_input: bool = True
    has_output: bool = True
    unseen: int = 0
    """If its output count is a placeholder, the most that it may have generated besides."""
    stated_cost: int = 0
    """In picodollars, where the log gives one."""
    beyond: int = 0
    """What its own total has beyond its input and output."""
    cache_left_out: bool = False
    """Whether its input was too small to include its cached tokens, so that they were added."""
    purpose: Literal["turn", "summary", "advice", "lump"] = "turn"
    """A turn of the agent's loop, the summary of a compaction, or a question to an advisor."""
    own_window: bool = True
    """False for what is billed, and says nothing of the agent's context."""

    @property
    def context(self) -> int | None:
        """Its input, cached tokens included."""
        return self.usage.sent if self.has_input else None

    @property
    def tokens(self) -> int:
        return self.usage.tokens

    @property
    def exact(self) -> bool:
        return self.has_input and self.has_output and not self.unseen

    @cached_property
    def cost(self) -> int | None:
        """In picodollars: the list price of its day, or the log's if higher. `None` if unknown."""
        if not self.tokens or (self.purpose == "lump" and not self.model):
            return self.stated_cost
        with suppress(NoPriceError):
            if self.model and (model := find_model(self.model)):
                return max(self.stated_cost, model.cost(self.usage, moment(self.time)))
        return self.stated_cost or None

    def as_lump(self, time: float) -> "Call":
        usage = replace(self.usage, requests=0)
        return replace(self, time=time, usage=usage, purpose="lump", own_window=False)

    def absorb(self, other: "Call") -> None:
        """Take the larger figures from another record of the same call."""
        larger = max(self.usage, other.usage, key=lambda usage: (usage.sent, usage.output))
        output = max(self.usage.output, other.usage.output)
        self.usage = larger if larger.output == output else replace(larger, output=output)
        self.has_input |= other.has_input
        self.has_output |= other.has_output
        finished = not (self.unseen and other.unseen)
        self.unseen = 0 if finished else min(LONGEST_REPLY, self.unseen + other.unseen)


def lump(time: float, tokens: int, cost: int = 0) -> Call:
    """For a total that says neither what was sent nor which model was called."""
    return Call(time, Usage(input=tokens), stated_cost=cost).as_lump(time)


@dataclass(slots=True, eq=False)
class Spawn:
    time: float
    child: str


@dataclass(slots=True, eq=False)
class Return:
    """A child has ended, and its result, if any, has landed."""

    time: float
    child: str


@dataclass(slots=True, eq=False)
class Compaction:
    time: float
    before: int | None = None
    """The history that it replaced."""
    characters: int | None = None
    """The length of its summary."""
    manual: bool = False
    calls: int = 1
    """How many the harness makes to write a summary."""


@dataclass(slots=True)
class Overflow:
    """The provider refused a call, because it did not fit the window."""

    time: float


LoggedEvent = Call | Spawn | Return | Compaction | Overflow


@dataclass(slots=True, kw_only=True)
class LoggedAgent:
    """One agent, with what happened in its context in order."""

    id: str
    kind: str
    parent: str | None = None
    steps: list[LoggedEvent] = field(default_factory=list)
    result: int | None = None
    """Always an estimate: no log counts a result's tokens in the parent's context."""
    complete: bool = True
    """Whether the log has all of its calls."""
    doubtful: bool = False
    """Whether the log leaves open that its calls are all its own, or what their input was."""
    window: int | None = None
    inherits: bool = False
    """Whether the log shows that it began as a copy of its parent."""
    parents_history: int = 0
    """What its parent's last call before its spawn sent and generated."""
    grouping: bool = False
    """Whether it only stands for the run, above several agents that have no parent."""

    @property
    def billed(self) -> list[Call]:
        return [step for step in self.steps if isinstance(step, Call)]

    @property
    def calls(self) -> list[Call]:
        return [call for call in self.billed if call.purpose != "lump"]

    @property
    def summaries(self) -> dict[Compaction, Call | None]:
        """For each compaction, the call that wrote its summary, if that is in the log."""
        steps = (step for step in self.steps if isinstance(step, Call | Compaction))
        return {
            step: last if isinstance(last, Call) and last.purpose == "summary" else None
            for last, step in pairwise([None, *steps])
            if isinstance(step, Compaction)
        }

    @property
    def overflowed(self) -> bool:
        return any(isinstance(step, Overflow) for step in self.steps)

    def overflow(self, time: float) -> None:
        """One refusal can be written in several places."""
        if not (self.steps and isinstance(self.steps[-1], Overflow)):
            self.steps.append(Overflow(time))

    def next_contexts(self) -> dict[str, int]:
        """By child, the context of the call that read its result. The result is no larger."""
        found, context = {}, None
        for step in reversed(self.steps):
            if isinstance(step, Compaction) or (isinstance(step, Call) and step.own_window):
                context = step.context if isinstance(step, Call) else None
            elif isinstance(step, Return) and context:
                found[step.child] = context
        return found

    def histories_at_spawns(self) -> Iterator[tuple[str, int]]:
        history = 0
        for step in self.steps:
            if isinstance(step, Call) and step.own_window and step.purpose == "turn":
                history = step.tokens
            elif isinstance(step, Spawn):
                yield step.child, history

    def adopt(self, child: "LoggedAgent", start: float, end: float, characters: int | None) -> None:
        """Add a child that ran between two times, and whose result has that many characters."""
        child.parent = self.id
        self.steps += [Spawn(start, child.id), Return(max(start, end), child.id)]
        child.result = None if self.grouping else estimate_tokens(characters, child.calls[-1:])


@dataclass(frozen=True, slots=True, kw_only=True)
class Log:
    source: str
    format: str
    agents: tuple[LoggedAgent, ...]
    """Depth first from the root. Each other agent has one `Spawn` in its parent's steps."""
    faults: tuple[str, ...]
    """Each names a part of the run, of unknown size, that is missing or was not understood."""
    unaccounted: int
    """What the log's own totals have beyond the tokens of its calls. It may be negative."""
    unaccounted_cost: float
    stated_tokens: int
    stated_cost: int
    """In picodollars."""
    closed: bool
    """Whether those two are of the whole run, with any calls that the log leaves out."""
    may_repeat: bool = False
    """Whether some of its calls may be a replay of another run's."""

    @property
    def warnings(self) -> tuple[str, ...]:
        ours = self.stated_tokens - self.unaccounted
        totals = f"{self.stated_tokens:,} tokens, but its calls add up to {ours:,}"
        differs = [f"{self.source}: the log's own total is {totals}"] if self.unaccounted else []
        return (*self.faults, *differs)

    @property
    def partial(self) -> bool:
        return bool(self.faults) or self.unaccounted > 0


def moment(time: float) -> datetime | None:
    return datetime.fromtimestamp(time, UTC) if time else None


def estimate_tokens(characters: int | None, last_calls: list[Call]) -> int | None:
    """A text's tokens, from its length and the output of the call that wrote it."""
    lengths = [] if characters is None else [ceil(characters / 4)]
    return max([*lengths, *(x.usage.output for x in last_calls if x.has_output)], default=None)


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


class Moment(NamedTuple):
    time: float
    agent: str
    step: LoggedEvent


def timeline(log: Log) -> list[Moment]:
    """By the clock, but whatever it says, a child acts after its spawn and before its return."""
    agents = {agent.id: agent for agent in log.agents}
    root = log.agents[0]
    clocks = {root.id: 0.0}
    moments = []
    stack: list[tuple[str, Iterator[LoggedEvent]]] = [(root.id, iter(root.steps))]
    while stack:
        agent, steps = stack[-1]
        if (step := next(steps, None)) is None:
            stack.pop()
            continue
        finished = clocks[step.child] if isinstance(step, Return) else 0.0
        clocks[agent] = max(clocks[agent], step.time, finished)
        moments.append(Moment(clocks[agent], agent, step))
        if isinstance(step, Spawn):
            clocks[step.child] = clocks[agent]
            stack.append((step.child, iter(agents[step.child].steps)))
    return sorted(moments, key=lambda moment: moment.time)

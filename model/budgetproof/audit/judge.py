"""A run put through the reference's monitor."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from budgetproof.audit.account import Account, Figure, over_subtrees
from budgetproof.audit.ranges import match
from budgetproof.audit.record import Bill, Call, Log, Return, Spawn, Step
from budgetproof.audit.timeline import Moment
from budgetproof.designs import Design
from budgetproof.reference import Monitor
from budgetproof.vocabulary import Agent, Breach, Event, Item, Tree

_GUARANTEES = {"window": "no-overflow", "pool": "no-overflow", "spend": "spend-bounded"}
"""The guarantees that speak only of the truth. The others need books, which no log has."""


@dataclass(frozen=True, kw_only=True)
class BrokenStep:
    breach: Breach
    agent: str
    call: int | None
    """Which of the agent's calls, from 1; `None` for usage that it reported in a lump."""
    time: float


@dataclass(frozen=True, kw_only=True)
class Room:
    """How near the run came to one limit."""

    key: str
    agent: str
    used: Figure
    limit: int

    @property
    def left(self) -> int | None:
        return None if self.used.value is None else self.limit - self.used.value


@dataclass(frozen=True, kw_only=True)
class Judgement:
    broken: BrokenStep | None
    rooms: tuple[Room, ...]
    """The tightest window, pool and spend, of those that have a limit."""
    complete: bool
    """Whether the log has a figure for every call under a limit."""

    @property
    def outcome(self) -> Literal["within", "violated", "unknown"]:
        return "violated" if self.broken else "within" if self.complete else "unknown"


def limits(
    accounts: dict[str, Account], design: Design | None, window: int | None, spend: int | None
) -> dict[str, Agent]:
    """The run's agents with their limits. `window` and `spend` overrule the design."""
    kinds = match(accounts, design) if design else {}
    agents = {}
    for id, account in accounts.items():
        agent = Agent(name=id, parent=account.agent.parent)
        if id in kinds:
            kind = kinds[id].agent
            agent = replace(agent, window=kind.window, pool=kind.pool, spend=kind.spend)
        if window is not None and not account.agent.grouping:
            agent = replace(agent, window=window)
        if spend is not None and agent.parent is None:
            agent = replace(agent, spend=spend)
        agents[id] = agent
    return agents


def judge(
    log: Log, accounts: dict[str, Account], moments: list[Moment], agents: dict[str, Agent]
) -> Judgement | None:
    """`None` if no agent has a limit."""
    if all(getattr(agent, key) is None for agent in agents.values() for key in _GUARANTEES):
        return None
    contexts = over_subtrees(log, accounts, "peak_context", max)
    broken, pools = _watch(moments, agents)
    usage = {
        "window": {id: each.peak_context for id, each in accounts.items() if not each.idle},
        "pool": {
            id: replace(each, value=pools[id]) if each.value else each
            for id, each in contexts.items()
        },
        "spend": over_subtrees(log, accounts, "tokens", sum),
    }
    rooms, complete = [], not log.partial
    for key, used in usage.items():
        limited = [
            Room(key=key, agent=id, used=used[id], limit=limit)
            for id in used
            if (limit := getattr(agents[id], key)) is not None
        ]
        evidence = used if key == "window" else contexts
        complete &= all(evidence[room.agent].mark == "exact" for room in limited)
        rooms += sorted(limited, key=lambda room: (room.left is None, room.left))[:1]
    return Judgement(broken=broken, rooms=tuple(rooms), complete=complete)


def _watch(
    moments: list[Moment], agents: dict[str, Agent]
) -> tuple[BrokenStep | None, Counter[str]]:
    """The first step that broke a guarantee, and the most context that each subtree held."""
    sizes = {moment.step.context for moment in moments if isinstance(moment.step, Call)}
    items = tuple(Item(str(size), size) for size in sizes if size)
    monitor = Monitor(Tree(tuple(agents.values()), items))
    monitor.observe(Event("spawn", next(iter(agents))))
    held: dict[str, str] = {}
    broken, calls, peaks = None, Counter[str](), Counter[str]()
    for time, agent, step in moments:
        calls[agent] += isinstance(step, Call)
        for event in _events(agent, step, held):
            for breach in monitor.observe(event):
                if not broken and breach.guarantee in _GUARANTEES.values():
                    call = calls[agent] if isinstance(step, Call) else None
                    broken = BrokenStep(breach=breach, agent=agent, call=call, time=time)
        for truth in monitor.truths[agent].line():
            peaks[truth.agent.name] = max(peaks[truth.agent.name], truth.occupancy_pool)
    return broken, peaks


def _events(agent: str, step: Step, held: dict[str, str]) -> Iterator[Event]:
    """A context is one item, which each call replaces, so that compaction can shrink it.

    A result is measured as a part of the parent's next context, so a return adds nothing.
    """
    if isinstance(step, Spawn):
        yield Event("spawn", step.child)
    elif isinstance(step, Return):
        yield Event("return", step.child)
    elif isinstance(step, Call) and step.context:
        if agent in held:
            yield Event("evict", agent, item=held[agent])
        held[agent] = str(step.context)
        yield Event("hydrate", agent, item=held[agent])
    if isinstance(step, Call | Bill) and step.tokens:
        yield Event("begin", agent, tokens=step.tokens)
        yield Event("settle", agent, tokens=step.tokens)

"""The shared books of guards or a gateway. They hold any number of runs."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from math import inf, nextafter
from pathlib import Path

from budgetproof.audit.readers.source import Source, name
from budgetproof.audit.record import (
    Call,
    Compaction,
    Log,
    LoggedAgent,
    Return,
    Spawn,
    depth_first,
    estimate_tokens,
)
from budgetproof.books.entries import Close, End, Limits, Open, Refused, Start
from budgetproof.books.sql import Database
from budgetproof.prices import Usage
from budgetproof.vocabulary import InputError


@dataclass
class _Run:
    name: str
    agents: list[LoggedAgent] = field(default_factory=list)
    ends: dict[str, float] = field(default_factory=dict)
    uncounted: dict[str, tuple[Open, float]] = field(default_factory=dict)
    """The calls that have no usage so far, each with the time at which it was sent."""


def read(database: Database) -> Iterator[Log]:
    """Each run that made or tried a call. One whose usage never came is only in its run's total."""
    runs: list[_Run] = []
    agents: dict[str, tuple[_Run, LoggedAgent]] = {}
    limits, time = Limits(kinds={}, rules={}, dollars=False, tool_call=0), 0.0
    for at, entry in database.entries():
        time = max(at, nextafter(time, inf))  # The clocks of machines differ.
        if isinstance(entry, Limits):
            limits = entry
        elif isinstance(entry, Start):
            run, parent = agents.get(entry.parent or "") or (_Run(entry.agent), None)
            agent = LoggedAgent(id=str(len(run.agents)), kind=name(entry.kind))
            if parent:
                agent.parent = parent.id
                parent.steps.append(Spawn(time, agent.id))
            else:
                runs.append(run)
            run.agents.append(agent)
            agents[entry.agent] = run, agent
        elif isinstance(entry, Open | Close | Refused | End) and entry.agent in agents:
            _note(*agents[entry.agent], entry, time, limits)
    called = [
        run for run in runs if run.uncounted or any(x.billed or x.overflowed for x in run.agents)
    ]
    if not called:
        raise InputError(f"{database.name}: these books hold no call yet")
    return (_log(run, database.name) for run in called)


def _note(
    run: _Run, agent: LoggedAgent, entry: Open | Close | Refused | End, time: float, limits: Limits
) -> None:
    match entry:
        case Open():
            run.uncounted[entry.call] = entry, time
            window = limits.kinds.get(agent.kind, {}).get("window")
            agent.window = window and max(window, agent.window or 0)
        case Close() if entry.call in run.uncounted and (entry.used or entry.free):
            _add_call(agent, *run.uncounted.pop(entry.call), entry)
        case Refused() if entry.for_room and not any("pool" in x for x in limits.kinds.values()):
            agent.overflow(time)
        case End():
            run.ends[agent.id], agent.result = time, entry.result


def _add_call(agent: LoggedAgent, opened: Open, time: float, closed: Close) -> None:
    if (used := closed.used) is None:
        return
    usage = Usage(
        input=used.input,
        cache_read=used.cache_read,
        cache_write=used.cache_write,
        hour_cache_write=used.hour_cache_write,
        output=used.output,
    )
    call = Call(time, usage, name(opened.model), stated_cost=used.dollars)
    call.own_window = not closed.summed
    if opened.purpose == "aside":
        agent.steps.append(call.as_lump(time))
        return
    if opened.spare and agent.calls:  # Only now was the last call seen to be a summary.
        _compacts(agent, agent.calls[-1])
    agent.steps.append(call)
    if opened.purpose == "summary":
        _compacts(agent, call)


def _compacts(agent: LoggedAgent, summary: Call) -> None:
    summary.purpose = "summary"
    agent.steps.append(Compaction(summary.time))


def _log(run: _Run, books: str) -> Log:
    by_id = {agent.id: agent for agent in run.agents}
    for agent in reversed(run.agents):
        agent.steps.sort(key=lambda step: step.time)
        if agent.parent is None:
            agent.result = None
            continue
        agent.result = max(agent.result or 0, estimate_tokens(None, agent.calls[-1:]) or 0)
        # Behind a gateway, or in a process that died, an agent has no end but its last step.
        end = run.ends.get(agent.id) or max((step.time for step in agent.steps), default=None)
        if end is not None:
            by_id[agent.parent].steps.append(Return(end, agent.id))
    most = [opened for opened, _ in run.uncounted.values()]
    billed = sum(call.cost or 0 for agent in run.agents for call in agent.billed)
    priced = bool(most) and all(opened.dollars for opened in most)
    log = Source(Path(books)).log(
        "books",
        depth_first(run.agents[0], run.agents[1:]),
        beyond=sum(opened.tokens for opened in most),
        cost=billed + sum(opened.dollars for opened in most) if priced else 0,
        closed=priced,
    )
    return replace(log, source=f"{books}, {name(run.name)}")

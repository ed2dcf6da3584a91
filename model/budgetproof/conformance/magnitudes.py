"""A small fixture again at a real system's figures, where rounding and floats go wrong."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any
from zlib import crc32

from budgetproof.fixtures import Fixture
from budgetproof.vocabulary import Agent, Item, Range, Schedule, Tree

_LIMITS = ("window", "pool", "spend")
_SIZES = (
    *("overhead", "floor", "slice", "synthesis", "work", "returns", "call_cost"),
    *("output", "max_output", "tool_results", "compact_at", "keep", "summary"),
)
_UNEVEN = 6
"""A sum of two floats is too high only about one time in six, so several are tried."""


def enlarged(fixture: Fixture) -> Iterator[Fixture]:
    """With each token made some ten thousands. Right code decides as it did before."""
    schedule, agents = fixture.schedule, fixture.schedule.tree.agents
    if all(getattr(agent, limit) is None for agent in agents for limit in _LIMITS):
        return
    factor = 10_001 + 2 * (crc32(fixture.id.encode()) % 40_000)
    for spare in (0, factor - 1):  # What fitted exactly still does; what was one over still is.
        yield replace(fixture, schedule=_scaled(schedule, factor, spare, {}))
    if len({x.agent for x in schedule.events if x.kind == "begin" and not x.refused}) > 1:
        for n in range(_UNEVEN):  # Equal amounts add up exactly even as floats.
            less = {x.name: crc32(f"{fixture.id} {x.name} {n}".encode()) % 999 for x in agents}
            yield replace(fixture, schedule=_tight(_scaled(schedule, factor, 0, less)))


def _scaled(schedule: Schedule, factor: int, spare: int, less: Mapping[str, int]) -> Schedule:
    """Each limit gets `spare` more, and an agent's other figures a factor that is `less`."""
    factors = {agent.name: factor - less.get(agent.name, 0) for agent in schedule.tree.agents}

    def scaled(agent: Agent) -> Agent:
        figures: dict[str, Any] = {}
        for name in (*_LIMITS, *_SIZES):
            value, by = getattr(agent, name), factors[agent.name]
            if isinstance(value, Range):
                figures[name] = Range(value.least * by, value.most * by)
            elif value is not None:
                figures[name] = value * factor + spare if name in _LIMITS else value * by
        return replace(agent, **figures)

    items = (
        Item(x.name, x.tokens * factor, x.handle and x.handle * factor) for x in schedule.tree.items
    )
    return replace(
        schedule,
        tree=Tree(tuple(map(scaled, schedule.tree.agents)), tuple(items)),
        events=tuple(replace(x, tokens=x.tokens * factors[x.agent]) for x in schedule.events),
    )


def _tight(schedule: Schedule) -> Schedule:
    """Each `spend` becomes exactly what the accepted calls need."""
    agents = {agent.name: agent for agent in schedule.tree.agents}
    at_stake, needs = Counter[str](), Counter[str]()
    for event in schedule.events:
        name: str | None = event.agent
        released = 0 if event.kind == "begin" else agents[event.agent].call_cost.most
        while name and event.kind in ("begin", "settle", "abort") and not event.refused:
            at_stake[name] += event.tokens - released
            if event.kind == "begin":
                needs[name] = max(needs[name], at_stake[name])
            name = agents[name].parent
    tight = (replace(x, spend=x.spend and (needs[x.name] or x.spend)) for x in agents.values())
    return replace(schedule, tree=replace(schedule.tree, agents=tuple(tight)))

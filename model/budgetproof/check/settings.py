"""The settings of a design that a fix may change: what each costs, and how far it can go."""

from collections.abc import Callable, Iterator, Mapping
from enum import IntEnum
from typing import NamedTuple

from budgetproof.designs import Design, limits
from budgetproof.editing.keys import item_key, keys_of, place_of
from budgetproof.vocabulary import Agent

_MOST_PICODOLLARS = 10**21
TRIGGER, DEPTH = "compaction.at", "delegates.depth"


class Cost(IntEnum):
    """What a change costs the design's owner, the least first."""

    TIMING = 0
    CAP = 1
    FEWER = 2
    REWORK = 3
    MORE_CONTEXT = 4
    OUT_OF_REACH = 5
    """No remedy changes it."""


class Figures:
    """The settings of one table, after some changes. One that it does not have is 0."""

    def __init__(self, table: "Table", changes: Mapping[str, int]) -> None:
        self.table, self._changes = table, changes

    def __getitem__(self, name: str) -> int:
        key = f"{self.table.place}.{name}"
        return self._changes.get(key, self.table.values.get(key, 0))

    def of(self, table: "Table") -> "Figures":
        return Figures(table, self._changes)


def _left_by_compaction(own: Figures) -> int:
    """Any lower, and a compaction no longer gets below its own trigger."""
    last_turn = own["output"] + own["tool_results"] if own.table.agent.keeps_last_turn else 0
    kept = max(own["compaction.keep"], last_turn)
    return own["overhead"] + kept + own["compaction.summary"] + 1


def _waves(child: Figures, per_wave: int) -> int:
    return 0 if child.table.agent.optional else -(-child["count"] // max(per_wave, 1))


def _calls_for_waves(own: Figures) -> int:
    """A loop needs a call before and after each wave of mandatory children."""
    children = map(own.of, own.table.children if own.table.agent.loops else ())
    return 1 + max((_waves(x, x["per_turn"]) for x in children), default=0)


def _wave_for_calls(own: Figures) -> int:
    assert own.table.parent
    return max(_waves(own, own.of(own.table.parent)["calls"] - 1), 1)


class Key(NamedTuple):
    cost: Cost
    least: Callable[[Figures], int] = lambda _: 1
    """The least that makes sense beside the other figures, and that a design file accepts."""
    is_size: bool = True
    """A size is only cut to a part of what it was. A number of things can go down to 1."""
    is_limit: bool = False
    """A limit is raised, and everything else lowered."""
    rises_to_least: bool = False
    """Whether it is a fault for it to be below its `least`."""
    may_be_added: bool = False
    """Whether a remedy may state it. Other defaults follow from what the agent does."""


KEYS: Mapping[str, Key] = {
    TRIGGER: Key(Cost.TIMING, _left_by_compaction, rises_to_least=True),
    "per_turn": Key(Cost.TIMING, _wave_for_calls, is_size=False, may_be_added=True),
    "delegates.per_turn": Key(Cost.TIMING, is_size=False, may_be_added=True),
    "slots": Key(Cost.CAP, is_limit=True),
    "tool_results": Key(Cost.CAP),
    "total_tool_results": Key(Cost.CAP, lambda own: own["tool_results"]),
    "slice": Key(Cost.CAP, lambda own: own["returns"]),
    "returns": Key(Cost.CAP, may_be_added=True),
    "compaction.keep": Key(Cost.CAP),
    "compaction.max_output": Key(
        Cost.CAP, lambda own: own["compaction.summary"], rises_to_least=True
    ),
    "compaction.summary": Key(Cost.CAP, may_be_added=True),
    "max_output": Key(Cost.CAP, lambda own: own["output"], rises_to_least=True),
    "total_output": Key(Cost.CAP, lambda own: own["output"]),
    "output": Key(Cost.CAP),
    DEPTH: Key(Cost.FEWER, is_size=False, may_be_added=True),
    "delegates.fanout": Key(Cost.FEWER, is_size=False),
    "calls": Key(Cost.FEWER, _calls_for_waves, is_size=False),
    "count": Key(Cost.FEWER, is_size=False),
    "compaction.lag": Key(Cost.REWORK, lambda _: 0, is_size=False),
    "fuel": Key(Cost.REWORK, is_limit=True),
    "floor": Key(Cost.REWORK, lambda own: own["overhead"] + own["work"]),
    "call_cost": Key(Cost.REWORK, lambda own: own["overhead"]),
    "work": Key(Cost.REWORK),
    "synthesis": Key(Cost.REWORK),
    "tokens": Key(Cost.REWORK),
    "overhead": Key(Cost.REWORK),
    "pool": Key(Cost.MORE_CONTEXT, is_limit=True),
    "window": Key(Cost.OUT_OF_REACH, is_limit=True),
    "spend": Key(Cost.OUT_OF_REACH, is_limit=True),
}
"""Each key of an agent's or an item's table, in the order in which a remedy prefers them. A key's
`least` may count on the changes to those after it. One that has no row is never changed."""


class Setting(NamedTuple):
    key: str
    name: str
    """Its row in `KEYS`."""
    now: int
    table: "Table | None" = None
    """`None` for an item."""
    is_set: bool = True
    """False of an endless `depth`, and of the trigger of an agent that does not compact. `now` is
    then one more than the layers that are listed, or the window."""

    def furthest(self, changes: Mapping[str, int], part: int) -> int:
        """The furthest from `now` that an owner could take it, if a size keeps one such `part`."""
        row = KEYS[self.name]
        if row.is_limit:
            dollars = self.name == "spend" and self.table and self.table.agent.dollars
            return _MOST_PICODOLLARS if dollars else limits.FIGURE
        least = row.least(Figures(self.table, changes)) if self.table else 1
        if self.name == TRIGGER or (row.rises_to_least and self.now < least):
            return least
        return min(max(least, self.now // part, 1) if row.is_size else least, self.now)


class Table:
    """One agent's table. Its delegates and reruns have no settings of their own."""

    def __init__(self, design: Design, agent: Agent, parent: "Table | None") -> None:
        self.agent, self.parent, self.children = agent, parent, list[Table]()
        self.place, self.values = place_of(design, agent.name), keys_of(design, agent.name)
        self.depth: int = parent.depth + 1 if parent else 0
        self.endless_layers = 0

    @property
    def settings(self) -> Iterator[Setting]:
        agent, place = self.agent, self.place
        for key, now in self.values.items():
            if (name := key.removeprefix(f"{place}.")) in KEYS:
                yield Setting(key, name, now, self)
        if agent.loops and agent.compact_at is None and agent.window:
            yield Setting(f"{place}.{TRIGGER}", TRIGGER, agent.window, self, is_set=False)
        if self.endless_layers:
            yield Setting(f"{place}.{DEPTH}", DEPTH, self.endless_layers + 1, self, is_set=False)


def tables_of(design: Design) -> dict[str, Table]:
    """By their place, parents first."""
    tables: dict[str, Table] = {}
    for kind in (each for each in design.kinds if not each.rerun_of):
        agent = kind.agent
        if (place := place_of(design, agent.name)) not in tables:
            parent = tables[place_of(design, agent.parent)] if agent.parent else None
            tables[place] = Table(design, agent, parent)
            if parent:
                parent.children.append(tables[place])
        elif f"{place}.{DEPTH}" not in tables[place].values:
            tables[place].endless_layers += 1
    return tables


def of_items(design: Design) -> list[Setting]:
    return [Setting(item_key(x.name), "tokens", x.tokens) for x in design.items]

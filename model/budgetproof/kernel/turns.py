"""What a statement about a loop can see: one looping agent, its children counted, and a memory.

The memory keeps how things stood when the agent's last turn ended (the **mark**), and when this
turn began. No event reads it, so it rules out no run. Each statement under `@of_loops` is proved
once, for any figures and rules. `loops.py` then needs only a few events to bound a design's loop.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from budgetproof.kernel.theorems import any_agent
from budgetproof.semantics.properties import name_of
from budgetproof.semantics.record import VARIABLES, AgentState
from budgetproof.semantics.sums import resident, spent
from budgetproof.terms import Bool, Int, IntTerm, Value, ite, variable, variables, when
from budgetproof.vocabulary import Stage

SUMS = ("landed", "coming", "crowd")
"""The fields of `Loop` that add up over all its children."""


class Snapshot(NamedTuple):
    """A looping agent's history at one moment."""

    own: Int
    """All of it but its children's results."""
    received: Int
    landed: Int
    """The most that the children which are done can have returned."""
    wave_done: Int
    generated: Int
    fetched: Int
    late: Int

    @property
    def history(self) -> Int:
        return self.own + self.received


class Wave(NamedTuple):
    """The copies of one kind of child that has a `per_turn`. A design has this for each such kind,
    and likewise each variable of the memory that has `wave` in its name."""

    per_turn: Int
    started: Int
    """Since the parent's last call."""
    live: Int
    done: Int
    still_to_start: Int


class Memory(NamedTuple):
    """Each number is 0 at first."""

    turns: Int
    """That have ended since the agent last started."""
    square: Int
    """`turns` times itself, with which a sum over growing turns needs no product."""
    cached: Int
    spent_at_mark: Int
    summaries: Int
    """1 once a compaction of this turn has ended."""
    summarised: Int
    """What that compaction sent."""
    spent: Int
    spent_at_start: Int
    restarts: Int
    mark: Snapshot
    opening: Snapshot
    """When this turn began, before any compaction."""

    def flat(self) -> dict[str, Int]:
        """Each number by the name of its variable."""
        found: dict[str, Int] = {}
        for name, value in self._asdict().items():
            inner = value._asdict() if isinstance(value, Snapshot) else {"": value}
            found |= {f"memory.{name}.{x}".rstrip("."): each for x, each in inner.items()}
        return found


class Loop(NamedTuple):
    me: AgentState
    landed: Int
    coming: Int
    """The most that its live children can return."""
    crowd: Int
    """The most that their subtrees can hold."""
    wave: Wave
    memory: Memory

    @property
    def now(self) -> Snapshot:
        me = self.me
        own, counters = resident(me) - me.room, (me.generated, me.fetched, me.late)
        return Snapshot(own, me.received, self.landed, self.wave.done, *counters)

    def flat(self) -> dict[str, Value]:
        """Each number and truth value by the name of its variable in `any_loop`."""
        me = self.me.but(other_items=self.me.item_tokens, other_handles=self.me.handle_tokens)
        return {
            **{f"me.{name}": getattr(me, name) for name in VARIABLES},
            **{name: getattr(self, name) for name in SUMS},
            **{f"wave.{name}": value for name, value in self.wave._asdict().items()},
            **self.memory.flat(),
        }


@cache
def any_loop() -> Loop:
    """The agent `x` of `any_agent`, in any state and with any memory."""

    def snapshot(name: str) -> Snapshot:
        return Snapshot._make(IntTerm(f"memory.{name}.{x}") for x in Snapshot._fields)

    me = AgentState(any_agent().figures).map((), lambda name, like: variable(f"me.{name}", like))
    numbers = (IntTerm(f"memory.{name}") for name in Memory._fields[:-2])
    memory = Memory._make((*numbers, snapshot("mark"), snapshot("opening")))
    wave = Wave._make(IntTerm(f"wave.{x}") for x in Wave._fields)
    return Loop._make((me, *map(IntTerm, SUMS), wave, memory))


def remember(kind: str, before: Loop, after: AgentState) -> Memory:
    """The memory after the agent's own event of some kind was accepted."""
    old, compacting = before.memory, before.me.stage == Stage.COMPACTED
    if kind in ("call", "compact"):
        return old._replace(opening=_either(compacting, old.opening, before.now))
    if kind in ("retry", "redispatch"):
        return old._replace(
            **dict.fromkeys(("turns", "square", "cached", "summaries"), 0),  # type: ignore[arg-type]
            spent_at_mark=old.spent,
            spent_at_start=old.spent,
            restarts=old.restarts + 1,
        )
    if kind in ("answer", "abort"):
        return old._replace(
            turns=ite(compacting, old.turns, old.turns + 1),
            square=ite(compacting, old.square, old.square + 2 * old.turns + 1),
            cached=ite(compacting, old.cached, after.cached),
            spent_at_mark=ite(compacting, old.spent_at_mark, spent(after)),
            summaries=when(compacting),
            summarised=before.me.sent,
            spent=spent(after),
            mark=_either(compacting, old.mark, before._replace(me=after).now),
        )
    return old


def _either(test: Bool, then: Snapshot, otherwise: Snapshot) -> Snapshot:
    return Snapshot._make(ite(test, x, y) for x, y in zip(then, otherwise, strict=True))


@dataclass(frozen=True)
class LoopLemma:
    """Holds of each looping agent in every state, and in any that its own event is refused."""

    name: str
    holds: Callable[[Loop], Bool]

    @cached_property
    def statement(self) -> Bool:
        return self.holds(any_loop())

    @cached_property
    def reads(self) -> set[str]:
        return variables([self.statement])


def of_loops(holds: Callable[[Loop], Bool]) -> LoopLemma:
    """Declare what holds of a looping agent, its children and its memory."""
    return LoopLemma(name_of(holds), holds)


def is_per_wave(name: str) -> bool:
    return "wave" in name


def for_wave(number: int, names: Iterable[str]) -> dict[str, IntTerm]:
    """The variables of a design's wave of that number, in the place of those for any wave."""
    return {name: IntTerm(f"{name}.{number}") for name in names if is_per_wave(name)}

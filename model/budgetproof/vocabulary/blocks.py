"""The events of a schedule in which repeats are counted, not listed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from budgetproof.vocabulary.copies import Address, Copies
from budgetproof.vocabulary.events import Event, Schedule
from budgetproof.vocabulary.guarantees import Breach
from budgetproof.vocabulary.tree import Tree

LISTED = 1_000
"""A schedule with at most so many events and agents is written out, without blocks."""

REPLAYED = 10_000
"""How many events of a schedule with blocks `check` replays on the reference."""


@dataclass(frozen=True)
class Block:
    """Some steps, done several `times`. Each time is a round.

    With `each`, the first round is about that copy and every further round about the next copy:
    the copy and its descendants give way to those of the next, and other agents stay.
    """

    times: int
    steps: "tuple[Event | Block, ...]"
    each: str | None = None

    @cached_property
    def round_length(self) -> int:
        return sum(map(length, self.steps))

    def round(self, number: int, copies: Copies) -> "Steps":
        """The steps of one round, counted from 0."""
        if self.each is None or not number:
            return self.steps
        return tuple(_moved(step, copies, copies.address(self.each), number) for step in self.steps)


Steps = Sequence[Event | Block]


class Note(NamedTuple):
    """What the model says of the last event of a step, for a story to tell without a replay."""

    states: Mapping[str, Mapping[str, Any]]
    """Those of its agent's line, by SPEC.md's names."""
    refusal: str
    breaches: tuple[Breach, ...]


@dataclass(frozen=True)
class Blocks(Sequence[Event]):
    """The events that some steps stand for. `len`, `[n]` and `[:n]` do not list them."""

    steps: tuple[Event | Block, ...]
    copies: Copies
    notes: tuple[Note, ...] = field(default=(), compare=False, repr=False)
    """One for each step, once the model has confirmed them."""

    @cached_property
    def size(self) -> int:
        """Unlike `len`, this may pass 2**63."""
        return sum(map(length, self.steps))

    def __len__(self) -> int:
        return self.size

    def __bool__(self) -> bool:
        return bool(self.steps)

    def __iter__(self) -> Iterator[Event]:
        return unrolled(self.steps, self.copies)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            start, stop, stride = index.indices(self.size)
            if (start, stride) == (0, 1):
                return Blocks(tuple(self._first(self.steps, stop)), self.copies)
            return tuple(self)[index]
        return self[: range(self.size)[index] + 1].steps[-1]

    def _first(self, steps: Steps, count: int) -> Iterator[Event | Block]:
        """The steps of the first so many events. The last of them is in no block."""
        for step in steps:
            if count <= 0:
                return
            if isinstance(step, Event) or length(step) < count:
                yield step
            else:
                rounds, rest = divmod(count - 1, step.round_length)
                yield from [replace(step, times=rounds)] if rounds > 1 else step.steps * rounds
                yield from self._first(step.round(rounds, self.copies), rest + 1)
            count -= length(step)


def length(step: Event | Block) -> int:
    """How many events a step stands for."""
    return 1 if isinstance(step, Event) else step.times * step.round_length


def steps_of(events: Steps) -> Steps:
    """Events as they are written, with their blocks."""
    return events.steps if isinstance(events, Blocks) else events


def written(events: Steps) -> Iterator[Event]:
    """The events, with only the first round of each block."""
    for step in steps_of(events):
        yield from [step] if isinstance(step, Event) else written(step.steps)


def unrolled(steps: Iterable[Event | Block], copies: Copies) -> Iterator[Event]:
    """The events, with every round of each block."""
    for step in steps:
        if isinstance(step, Event):
            yield step
        else:
            for number in range(step.times):
                yield from unrolled(step.round(number, copies), copies)


def listed_if_short(schedule: Schedule) -> Schedule:
    """A schedule of plain tuples, unless it is too long for that."""
    events, agents = schedule.events, schedule.tree.agents
    if isinstance(events, Blocks):
        size, copies = events.size, events.copies
        folds = size > LISTED and not all(isinstance(step, Event) for step in events.steps)
        if not folds and copies.size <= max(LISTED, len(copies.kinds)):
            return replace(
                schedule, tree=Tree(tuple(agents), schedule.tree.items), events=tuple(events)
            )
    return schedule


def _moved(step: Event | Block, copies: Copies, copy: Address, by: int) -> Event | Block:
    if isinstance(step, Event):
        subject = step.subject and copies.moved(step.subject, copy, by)
        return replace(step, agent=copies.moved(step.agent, copy, by), subject=subject)
    steps = tuple(_moved(each, copies, copy, by) for each in step.steps)
    return Block(step.times, steps, step.each and copies.moved(step.each, copy, by))

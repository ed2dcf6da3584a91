"""Confirming a schedule with blocks on the model, by induction over the rounds of each block.

Say that a worker makes 2,000 calls of 600. Python runs the first round and proposes a stride:
each round adds 1 to `calls` and 600 to `billed`. That gives a state for every round i: the one
before the block, plus i strides. A flag stays as the first round leaves it. The solver is then
asked, for every i from 0 to 1,999, whether the round's events are possible in state i, are refused
or accepted as recorded, and lead to state i + 1. If so, the block leads to state 2,000.

In a block over n copies, state i also has i copies that are as the first round left the first,
and n - i that are as they were. The round is taken by one of the latter. Which one makes no
difference, since the model reads other agents only through sums.

Nothing rests on the proposal: with a wrong stride, the solver's answer is no.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from budgetproof.kernel.counted import Branch, Counted, Span
from budgetproof.semantics.record import PER_ITEM, AgentState
from budgetproof.semantics.step import Step
from budgetproof.solver import checkpoint
from budgetproof.terms import Bool, Int, IntTerm, all_of, ite
from budgetproof.vocabulary import Event
from budgetproof.vocabulary.blocks import Block, Steps, length, written
from budgetproof.vocabulary.copies import Address

_Variable = tuple[str, object]
"""A field of a record, and a key if that field is a mapping."""


@dataclass(frozen=True, eq=False)
class Leap(Block):
    """A block, with a proposal for what each round does."""

    strides: Mapping[Address, Mapping[_Variable, int]] = field(default_factory=dict, repr=False)
    """For the agents outside the copy: what it adds to each number, and sets each flag to."""
    done: Branch | None = field(default=None, repr=False)
    """How it leaves the copy."""

    @staticmethod
    def like(block: Block, before: Counted, after: Counted) -> "Leap":
        """The proposal that every round does what the first did."""
        address = before.scenes.copies.address
        copy = None if block.each is None else address(block.each)
        acting = dict.fromkeys(address(event.agent) for event in written(block.steps))
        strides = {
            at: _difference(before.at(at).record, after.at(at).record)
            for agent in acting
            for at in (agent, agent[:-1])
            if at and not (copy and at[: len(copy)] == copy)
        }
        return Leap(block.times, block.steps, block.each, strides, after.at(copy) if copy else None)

    def end(self, before: Counted) -> Counted:
        """The state after its last round."""
        spans = [Span(0, self.times, self.done)] if self.done else []
        return self._state(before, self.times, *spans)

    def around(self, before: Counted, number: Int) -> tuple[Counted, Counted]:
        """The states before and after one round, in which the first copy is the one that acts."""
        if self.each is None or self.done is None:
            return self._state(before, number), self._state(before, number + 1)
        fresh = before.at(before.scenes.copies.address(self.each))
        aside = (
            Span(1, number, self.done, aside=True),
            Span(1, self.times - 1 - number, fresh, aside=True),
        )
        return (
            self._state(before, number, Span(0, 1, fresh), *aside),
            self._state(before, number + 1, Span(0, 1, self.done), *aside),
        )

    def _state(self, state: Counted, rounds: Int, *spans: Span) -> Counted:
        """With so many strides added, and with spans, counted from 0, for the block's copies."""
        if self.each is not None:
            *parent, (kind, copy) = state.scenes.copies.address(self.each)
            new = [span._replace(first=copy + span.first) for span in spans]
            state = state.change(
                tuple(parent), lambda old: old.with_children(kind, copy, self.times, *new)
            )
        for address, stride in self.strides.items():
            state = state.with_record(address, _plus(state.at(address).record, stride, rounds))
        return state


class AstrayError(Exception):
    """A round does not go as was proposed."""


def refusal_of(taken: Step) -> str | None:
    """The rule that refuses a known event in a known state."""
    return next((check.rule for check in taken.checks if check.fails), None)


def propose(state: Counted, steps: Steps) -> tuple[Counted, tuple[Event | Block, ...]]:
    """Run first rounds only. Gives the steps with their refusals, and each block as a `Leap`."""
    proposed: list[Event | Block] = []
    for step in steps:
        checkpoint()
        if isinstance(step, Event):
            taken = state.step(step)
            proposed.append(replace(step, refused=refusal_of(taken)))
            state = state.after(taken.after)
        else:
            after, inner = propose(state, step.steps)
            leap = Leap.like(Block(step.times, inner, step.each), state, after)
            proposed.append(leap)
            state = leap.end(state)
    return state, tuple(proposed)


@dataclass
class Walk:
    """Goes through one round of each leap, and gathers what must hold for it to go as proposed."""

    symbolic: bool
    """Whether that is any round, as a variable, or else the last one."""
    see: Callable[[int, Step], None] = lambda number, taken: None
    """Is shown each event, with its number if rounds are last ones."""
    ranges: list[Bool] = field(default_factory=list)
    facts: list[Bool] = field(default_factory=list)

    def through(self, state: Counted, steps: Steps, number: int = 0) -> Counted:
        for step in steps:
            checkpoint()
            if isinstance(step, Event):
                state = self._event(state, step, number)
            else:
                assert isinstance(step, Leap)
                state = self._leap(state, step, number)
            number += length(step)
        return state

    def _event(self, state: Counted, event: Event, number: int) -> Counted:
        taken = state.step(event)
        self._need(taken.possible)
        self._need(taken.refused_by(event.refused) if event.refused else taken.accepted)
        self.see(number, taken)
        return state.after((taken.if_refused or taken.before) if event.refused else taken.attempt)

    def _leap(self, state: Counted, leap: Leap, number: int) -> Counted:
        self._need(leap.times >= 2)
        which: Int = leap.times - 1
        if self.symbolic:
            which = IntTerm(f"block{len(self.ranges)}.round")
            self.ranges.append((which >= 0) & (which < leap.times))
        try:
            before, expected = leap.around(state, which)
            after = self.through(before, leap.steps, number + length(leap) - leap.round_length)
        except LookupError as error:
            raise AstrayError from error
        self._need(all_of(*_same(after.root, expected.root)))
        self._need(all_of(*_equal(after.charged, expected.charged)))
        return leap.end(state)

    def _need(self, fact: Bool) -> None:
        if fact is False:
            raise AstrayError
        if fact is not True:
            self.facts.append(fact)


def _changes(one: AgentState, other: AgentState) -> Iterator[tuple[_Variable, Any, Any]]:
    """Each variable that may differ between two records, with its value in each."""
    theirs = vars(other)
    for name, mine in vars(one).items():
        if mine is theirs[name] or name in ("figures", "memo"):
            continue
        if isinstance(mine, Mapping):
            for key in {**mine, **theirs[name]}:
                yield (name, key), mine.get(key, False), theirs[name].get(key, False)
        else:
            yield (name, None), mine, theirs[name]


def _difference(before: AgentState, after: AgentState) -> dict[_Variable, int]:
    found = {}
    for (name, key), old, new in _changes(before, after):
        if new != old and name not in PER_ITEM:
            found[name, key] = new if isinstance(new, bool) and key is None else new - old
    return found


def _plus(record: AgentState, stride: Mapping[_Variable, int], rounds: Int) -> AgentState:
    values: dict[str, Any] = {}
    for (name, key), growth in stride.items():
        old = values.get(name, getattr(record, name))
        if isinstance(growth, bool):
            values[name] = ite(rounds > 0, growth, old)
        elif key is None:
            values[name] = old + rounds * growth
        else:
            values[name] = {**old, key: old.get(key, 0) + rounds * growth}
    return record.but(**values) if values else record


def _equal(one: Mapping[Any, Any], other: Mapping[Any, Any]) -> Iterator[Bool]:
    """An entry that is left out is 0 or false."""
    for key in {**one, **other} if one is not other else ():
        yield one.get(key, False) == other.get(key, False)


def _same(one: Branch, other: Branch) -> Iterator[Bool]:
    """That two copies are in the same state, span for span."""
    if one.record is not other.record:
        yield from (mine == theirs for _, mine, theirs in _changes(one.record, other.record))
    for kind, spans in one.below.items() if one.below is not other.below else ():
        if spans is not other.below[kind]:
            yield len(spans) == len(other.below[kind])
            for mine, theirs in zip(spans, other.below[kind], strict=False):
                yield mine.first == theirs.first and mine.copies == theirs.copies
                yield from () if mine.each is theirs.each else _same(mine.each, theirs.each)

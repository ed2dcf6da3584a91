"""Trying events and recording them, with repeats as blocks. Nothing here is trusted."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

from budgetproof.kernel.counted import Branch, Counted
from budgetproof.kernel.readings import Amount, Seen
from budgetproof.reference import BudgetError
from budgetproof.search import thresholds
from budgetproof.search.boundary import boundary
from budgetproof.search.family import Family
from budgetproof.search.players import OnModel, OnReference
from budgetproof.semantics.last_call import is_a_stop
from budgetproof.semantics.record import AgentState
from budgetproof.solver import checkpoint
from budgetproof.vocabulary import GUARANTEES, Agent, Event, Phase, Rules
from budgetproof.vocabulary.blocks import Block, Blocks, Steps, steps_of
from budgetproof.vocabulary.copies import Address

_DIVISIBLE = ("work", "tools", "compact", "return")
"""The events whose agent can make do with fewer tokens."""


class PlanEndedError(Exception):
    """A run has broken what it was to break, or has tried all the events that it was allowed."""


class High(NamedTuple):
    """The most of an amount so far, with the number of events up to it."""

    length: int = 0
    amount: int = 0


class Recorder:
    """Tries events, skips those that are not possible, and keeps what they break.

    A plan loops with `times`, `each`, `children` and `subtree`, and does its events in the loop's
    body. In a long run they repeat a round's events, without running the body, for as long as
    those stay possible, are refused or accepted as before and break nothing new. So a plan can
    neither count rounds nor rely on reading the state in each.

    In a `clean` run an event that would be refused is left out, or happens with as many of its
    tokens as are accepted. Only the `watched` guarantees are sure to be judged. The events of a
    `trial` only answer a question, and become no counterexample. If they are `listed` beforehand,
    there is nothing to leap over.
    """

    def __init__(
        self,
        family: Family,
        rules: Rules,
        faults: frozenset[str] = frozenset(),
        *,
        trial: bool = False,
        clean: bool = False,
        listed: bool = False,
        watched: Collection[str] = GUARANTEES,
    ) -> None:
        self.family, self.rules, self.faults = family, rules, faults
        self._clean, self._watched = clean, () if clean else watched
        self.met_a_stop = False
        """Whether a clean run has been refused in a way that only ends an agent at a limit."""
        self.tries_left: float = float("inf")
        self.ends_at: str | None = None
        """A guarantee after whose first breach no event is tried."""
        self.length = 0
        """How many events have happened."""
        self.refusals: list[tuple[Event, BudgetError]] = []
        """Without those of the rounds that were leapt over."""
        self.first: dict[str, int] = {}
        """For each guarantee that is broken, the number of events up to its first breach."""
        self.highs: defaultdict[Amount, High] = defaultdict(High)
        self.leaps_while: Callable[[], bool] | None = None
        """What must hold after a round for it to be leapt over. It may read the `state`."""
        self._leaps = not listed and family.repetitive(trial=trial)
        self._player: OnModel | OnReference = (
            OnModel(family, rules, faults, self._watched)
            if self._leaps or clean
            else OnReference(family, rules, faults)
        )
        self._steps: list[Event | Block] = []
        self._before: list[Counted] = []
        """On the model, the state before each step."""

    @property
    def events(self) -> Sequence[Event]:
        if self._leaps:
            return Blocks(tuple(self._steps), self.family.agents)
        return [step for step in self._steps if isinstance(step, Event)]

    @property
    def full(self) -> bool:
        """Whether so much is written that a plan should stop repeating itself."""
        return len(self._steps) >= thresholds.WRITTEN_STEPS

    def play(self, event: Event) -> bool:
        """Whether the event happened and was accepted."""
        checkpoint()
        self.tries_left -= 1
        if self.tries_left < 0 or self.ends_at in self.first:
            raise PlanEndedError
        before = [self._player.now] if isinstance(self._player, OnModel) else []
        if (seen := self._player.play(event)) is None:
            return False
        if (rule := seen.refusal.rule if seen.refusal else None) != event.refused:
            event = replace(event, refused=rule)
        if seen.refusal and self._clean and isinstance(self._player, OnModel):
            self._player.now = before[0]
            self.met_a_stop |= is_a_stop(before[0].step(event)) is True
            self.refusals.append((event, seen.refusal))
            return self._play_less(self._player, event, seen.refusal)
        self._before += before
        self._steps.append(event)
        self.length += 1
        self._keep(self.length, seen)
        if seen.refusal:
            self.refusals.append((event, seen.refusal))
        return not seen.refusal

    def _play_less(self, player: OnModel, event: Event, refusal: BudgetError) -> bool:
        def passes(tokens: int) -> bool:
            return not player.refuses(replace(event, tokens=tokens))

        if event.kind not in _DIVISIBLE:
            return False
        most = boundary(-1, event.tokens, passes, [event.tokens - (refusal.excess or 0), 0])
        return most >= 0 and self.play(replace(event, tokens=most))

    def _keep(self, length: int, seen: Seen) -> None:
        for key, amount, breach in seen.amounts(self.family.agents):
            if breach:
                self.first.setdefault(breach.guarantee, length)
            if amount > self.highs[key].amount:
                self.highs[key] = High(length, amount)

    def do(self, kind: str, agent: Agent, tokens: int = 0, **fields: Any) -> bool:
        return self.play(Event(kind, agent.name, tokens, **fields))

    def follow(self, events: Steps, until: str | None = None) -> Self:
        """Try each event, up to the first breach of a guarantee if one is named."""
        for event in self._unfolded(steps_of(events)):
            if until in self.first:
                break
            self.play(event)
        return self

    def _unfolded(self, steps: Steps) -> Iterator[Event]:
        for step in steps:
            if isinstance(step, Event):
                yield step
                continue
            first = None if step.each is None else self.family.named[step.each]
            for number in self._rounds(step.times, first):
                yield from self._unfolded(step.round(number, self.family.agents))

    def state(self, agent: Agent) -> Mapping[str, Any]:
        """By SPEC.md's names."""
        return self._player.state(agent.name)

    def phase(self, agent: Agent) -> Phase:
        return Phase(self.state(agent)["phase"])

    def records(self, top: Agent) -> Iterator[tuple[Agent, int, AgentState]]:
        """The state of a clean run in a subtree: an agent, how many are like it, and its record."""
        assert isinstance(self._player, OnModel)
        copies = self.family.agents

        def within(at: Address, count: Any, branch: Branch) -> Iterator[tuple[Agent, int, Any]]:
            yield copies.at(at), count, branch.record
            for kind, spans in branch.below.items():
                for span in spans:
                    yield from within((*at, (kind, span.first)), count * span.copies, span.each)

        address = copies.address(top.name)
        return within(address, 1, self._player.now.at(address))

    def times(self, count: int) -> Iterator[int]:
        """So many rounds. A round without an event is the last."""
        return self._rounds(count, None)

    def each(self, first: Agent, most: int | None = None) -> Iterator[Agent]:
        """A copy and the later ones under its parent."""
        left = self.family.left(first)
        for number in self._rounds(left if most is None else min(left, most), first):
            yield self.family.later(first, number) or first

    def children(self, parent: Agent, key: Callable[[Agent], Any] | None = None) -> Iterator[Agent]:
        """Inputs first, or kinds in the order of a key."""
        kinds = self.family.kinds(parent)
        for first in sorted(kinds, key=key) if key else kinds:
            yield from self.each(first)

    def subtree(self, top: Agent, into: Callable[[Agent], object] = bool) -> Iterator[Agent]:
        """Parents first. It goes below the agents of which `into` holds."""
        yield top
        for child in self.children(top) if into(top) else ():
            yield from self.subtree(child, into)

    def _rounds(self, count: int, first: Agent | None) -> Iterator[int]:
        """The numbers of the rounds that have to be played, over turns or from a first copy."""
        number = misses = 0
        while number < count and (first or not self.full):
            start, length = len(self._steps), self.length
            yield number
            left, copy = count - number, first and self.family.later(first, number)
            if copy:
                left = min(left, self._alike(copy, start))
            if self.length == length:
                number += left
                continue
            catching_up = thresholds.MODEL_EVENT_COST * self.length
            if not copy and left * (self.length - length) > thresholds.LEAPT_EVENTS + catching_up:
                self._start_leaping()
            # Rounds that keep differing, as those of a growing history do, are tried ever less.
            tries = left > 1 and (misses <= 2 or _is_power_of_two(misses))
            rounds = self._leap(start, length, left, copy) if tries else 1
            number, misses = number + rounds, misses + 1 if rounds == 1 < left else 0

    def _alike(self, copy: Agent, start: int) -> int:
        """How many copies from this one on were known to be alike before a step."""
        if isinstance(self._player, OnReference):
            return 1
        state = self._before[start] if start < len(self._before) else self._player.now
        return state.alike(self.family.agents.address(copy.name))

    def _leap(self, start: int, length: int, most: int, copy: Agent | None) -> int:
        """Repeat the steps from `start` on, and say how many rounds that made."""
        if isinstance(self._player, OnReference) or not self._leaps:
            return 1
        block = Block(most, tuple(self._steps[start:]), copy.name if copy else None)
        found = self._player.leap(self._before[start], block, self.first, self.leaps_while)
        if not found:
            return 1
        leap, last_round = found
        for number, seen in last_round:
            self._keep(length + number + 1, seen)
        self._steps[start:], self._before[start + 1 :] = [leap], []
        self.length = length + leap.times * leap.round_length
        return leap.times

    def _start_leaping(self) -> None:
        events, self._leaps = self.events, True
        if isinstance(self._player, OnReference):
            self._player = OnModel(self.family, self.rules, self.faults, self._watched)
            for event in events:
                self._before.append(self._player.now)
                self._player.play(event)


def _is_power_of_two(number: int) -> bool:
    return number.bit_count() == 1

"""What a driver tries its events on: the reference, or for long runs the model with counts."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from budgetproof.kernel.counted import Counted
from budgetproof.kernel.readings import Seen, snapshot
from budgetproof.kernel.replay import played
from budgetproof.kernel.rounds import AstrayError, Leap, Walk
from budgetproof.reference import Run
from budgetproof.search.boundary import boundary
from budgetproof.search.family import Family
from budgetproof.semantics.step import Step
from budgetproof.semantics.world import World
from budgetproof.vocabulary import Event, Rules
from budgetproof.vocabulary.blocks import Block


class OnReference:
    """Quick for each event, but it must take every one."""

    def __init__(self, family: Family, rules: Rules, faults: frozenset[str]) -> None:
        self._run = Run(family.listed, rules, faults)

    def play(self, event: Event) -> Seen | None:
        outcome = played(self._run, event)
        return outcome and Seen.on_reference(self._run, event, outcome)

    def state(self, agent: str) -> Mapping[str, Any]:
        return self._run.snapshot(agent, items=False)


class _State(Mapping[str, Any]):
    """An agent's snapshot. Its sums are worked out only when one is asked for."""

    def __init__(self, now: Counted, agent: str) -> None:
        self._now, self._agent = now, agent
        self._own = vars(now.at(now.scenes.copies.address(agent)).record)

    def __getitem__(self, name: str) -> Any:
        return own if isinstance(own := self._own.get(name), int) else self._whole[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._whole)

    def __len__(self) -> int:
        return len(self._whole)

    @cached_property
    def _whole(self) -> dict[str, Any]:
        taken = self._now.step(Event("spawn", self._agent))
        return snapshot(taken.before, taken.move.agent.line[0][1])


class OnModel:
    """Slower for each event, but it can leap over rounds, and take an event back."""

    def __init__(
        self, family: Family, rules: Rules, faults: frozenset[str], watched: Collection[str]
    ) -> None:
        self.now = Counted.initial(family.agents, family.tree.items, World.of(rules, faults=faults))
        self._watched = watched

    def refuses(self, event: Event) -> bool:
        taken = self.now.step(event)
        return bool(taken.possible and taken.refused)

    def play(self, event: Event) -> Seen | None:
        taken = self.now.step(event)
        if not taken.possible:
            return None
        self.now = self.now.after(taken.after)
        return Seen.on_model(taken, self._watched)

    def state(self, agent: str) -> Mapping[str, Any]:
        return _State(self.now, agent)

    def leap(
        self,
        before: Counted,
        block: Block,
        broken: Collection[str],
        holds: Callable[[], bool] | None,
    ) -> tuple[Leap, list[tuple[int, Seen]]] | None:
        """Go on for as many rounds as go like the first, which has just been played.

        Gives those rounds, and what came of each event of the last, by its number in the block.
        A round goes otherwise if it breaks a guarantee that was not yet `broken`, or if
        `holds` does not after it. Only some rounds are tried, by bisection, so this is a guess
        that the solver has yet to confirm.
        """
        leap, played = Leap.like(block, before, self.now), self.now

        def last_round(times: int) -> list[tuple[int, Seen]] | None:
            found = []

            def see(number: int, taken: Step) -> None:
                found.append((number, seen := Seen.on_model(taken, self._watched)))
                if any(breach.guarantee not in broken for breach in seen.breaches):
                    raise AstrayError

            try:
                walk = Walk(symbolic=False, see=see)
                self.now = walk.through(before, [replace(leap, times=times)])
            except AstrayError:
                return None
            return found if holds is None or holds() else None

        rounds: dict[int, list[tuple[int, Seen]] | None] = {}
        good = boundary(
            1, block.times + 1, lambda n: rounds.setdefault(n, last_round(n)), [block.times, 2]
        )
        best = rounds.get(good)
        if best is None:
            self.now = played
            return None
        leap = replace(leap, times=good)
        self.now = leap.end(before)
        return leap, best

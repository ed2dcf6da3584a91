"""What a driver tries its events on: the reference, or for long runs the model with counts."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from budgetproof.kernel.counted import Counted
from budgetproof.kernel.readings import breaches, judged, refusal, snapshot
from budgetproof.kernel.rounds import AstrayError, Leap, Walk, refusal_of
from budgetproof.reference import BudgetError, Run
from budgetproof.search.family import Family
from budgetproof.semantics.guarantees import GUARANTEES
from budgetproof.semantics.step import Step
from budgetproof.semantics.sums import billed, occupancy
from budgetproof.semantics.world import World
from budgetproof.vocabulary import Breach, Event, Rules
from budgetproof.vocabulary.blocks import Block


class Seen(NamedTuple):
    """What came of a possible event."""

    refusal: BudgetError | None
    breaches: list[Breach]
    held: list[tuple[str, Any]]
    """What its agent and that one's parent now hold. A looping agent counts only at its calls."""
    billed: Any
    """In the whole tree."""


class OnReference:
    """Quick for each event, but it must take every one."""

    def __init__(self, family: Family, rules: Rules, faults: frozenset[str]) -> None:
        self._run = Run(family.listed, rules, faults)
        self._root = self._run.monitor.truths[family.root.name]

    def play(self, event: Event) -> Seen | None:
        if self._run.obstacle(event):
            return None
        refused, broken = self._run.apply(event)
        truth = self._run.monitor.truths[event.agent]
        counted = (x for x in (truth, truth.parent) if x and (x.flying or not x.agent.loops))
        held = [(each.agent.name, each.occupancy) for each in counted]
        return Seen(refused, broken, held, self._root.billed_subtree)

    def state(self, agent: str) -> Mapping[str, Any]:
        return self._run.snapshot(agent, items=False)


class OnModel:
    """Slower for each event, but it can leap over rounds."""

    def __init__(self, family: Family, rules: Rules, faults: frozenset[str]) -> None:
        self.now = Counted.initial(family.agents, family.tree.items, World.of(rules, faults=faults))

    def play(self, event: Event) -> Seen | None:
        taken = self.now.step(event)
        if not taken.possible:
            return None
        self.now = self.now.after(taken.after)
        return _seen(taken)

    def state(self, agent: str) -> Mapping[str, Any]:
        taken = self.now.step(Event("spawn", agent))
        return snapshot(taken.before, taken.move.agent.line[0][1])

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
                found.append((number, seen := _seen(taken)))
                if any(breach.guarantee not in broken for breach in seen.breaches):
                    raise AstrayError

            try:
                walk = Walk(symbolic=False, see=see)
                self.now = walk.through(before, [replace(leap, times=times)])
            except AstrayError:
                return None
            return found if holds is None or holds() else None

        good, bad, best = 1, block.times + 1, None
        guesses = [2, block.times - 1, block.times]
        while bad - good > 1:
            times = guesses.pop() if guesses else (good + bad) // 2
            if good < times < bad:
                found = last_round(times)
                good, bad, best = (good, times, best) if found is None else (times, bad, found)
        if best is None:
            self.now = played
            return None
        leap = replace(leap, times=good)
        self.now = leap.end(before)
        return leap, best


def _seen(taken: Step) -> Seen:
    rule, line = refusal_of(taken), [node for _, node in taken.move.agent.line]
    return Seen(
        refusal(taken, rule) if rule else None,
        list(breaches(taken, GUARANTEES)),
        [
            (node.name, occupancy(taken.after[node]))
            for node in line[:2]
            if judged(taken.after, node)
        ],
        taken.after.subtree(line[-1], billed),
    )

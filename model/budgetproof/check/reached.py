"""The most that any replayed run holds and is billed: the lower side of each bound."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from budgetproof.check.case import Case
from budgetproof.kernel.replay import replayed
from budgetproof.search.driver import Driver, Family, Peak, Plan
from budgetproof.search.plans import dearest, fullest
from budgetproof.semantics.guarantees import MARGIN
from budgetproof.semantics.properties import Always
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State
from budgetproof.semantics.sums import billed, occupancy
from budgetproof.terms import Bool, Int
from budgetproof.vocabulary import Agent, Event
from budgetproof.vocabulary.blocks import Block, Blocks, Steps, steps_of

_AIMED = 50
"""Of how many kinds each gets runs of its own, if the run of them all falls short of its bound."""


class _Record(NamedTuple):
    tokens: int = 0
    events: Sequence[Event] = ()


class Runs:
    """Keeps, for each kind and for the bill, the run that has reached the most."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._peaks = {agent.name: _Record() for agent in case.profile.agents}
        self._bill = _Record()

    def follow(self, events: Steps) -> None:
        self._note(self._case.driver(trial=True).follow(events))

    def bill(self, bound: int | None) -> int:
        """Try plans until one reaches the bound."""
        for plan in dearest(self._case.profile, self._case.family):
            if self._bill.tokens != bound:
                self._play(plan)
        return self._replayed_bill()

    def bill_in(self, other: Case) -> int:
        """What the dearest run so far is billed in another unit."""
        runs = Runs(other)
        runs.follow(list(_repriced(self._bill.events, self._case.family, other.family)))
        return runs._replayed_bill()

    def highest(self, kind: str | None) -> int | None:
        """Search for a higher peak of a kind, or else bill. The most, if that is then proved."""
        goal = Always("highest", partial(self._within, kind, MARGIN))
        found = self._case.highest(goal, (self._bill if kind is None else self._peaks[kind]).tokens)
        self.follow(found.events or ())
        return found.margin if found.proved else None

    def _replayed_bill(self) -> int:
        self._replay(None, self._bill)
        return self._bill.tokens

    def peaks(self, bounds: Mapping[str, int | None]) -> dict[str, int]:
        """For each kind, try plans until one reaches its bound."""

        def short() -> list[str]:
            return [kind for kind, bound in bounds.items() if self._peaks[kind].tokens != bound]

        if len(short()) > 1:
            self._play(lambda driver: _fill(driver, driver.family.root))
        for kind in short()[:_AIMED]:
            for plan in fullest(self._case.profile, self._case.family, kind):
                if self._peaks[kind].tokens != bounds[kind]:
                    self._play(plan)
        for kind, record in self._peaks.items():
            self._replay(kind, record)
        return {kind: record.tokens for kind, record in self._peaks.items()}

    def _within(self, kind: str | None, most: Int, state: State, agent: Node) -> Bool:
        """That an agent of a kind holds no more than so much, or else the root is billed."""
        if kind is None:
            return agent.figures.has_parent | (state.subtree(agent, billed) <= most)
        return self._case.family.named[agent.name].role != kind or occupancy(state[agent]) <= most

    def _play(self, plan: Plan) -> None:
        for discounts in self._case.prices:
            driver = self._case.driver(trial=True)
            driver.discounts = discounts
            plan(driver)
            self._note(driver)

    def _note(self, driver: Driver) -> None:
        events = driver.events

        def better(record: _Record, peak: Peak) -> _Record:
            if peak.tokens <= record.tokens:
                return record
            return _Record(peak.tokens, events[: peak.length])

        self._bill = better(self._bill, driver.bill)
        for kind, peak in driver.peaks.items():
            self._peaks[kind or ""] = better(self._peaks[kind or ""], peak)

    def _replay(self, kind: str | None, record: _Record) -> None:
        """A driver plays a short run on the reference itself, and only proposes a long one."""
        if isinstance(record.events, Blocks):
            case = self._case
            goal = Always("reached", partial(self._within, kind, record.tokens - 1))
            replayed(case.solver, f"{case.name}.reached", case.schedule(record.events), goal)


def _repriced(events: Steps, old: Family, new: Family) -> Iterator[Event | Block]:
    """The accepted events. A declared cost keeps its share of the most that it can be."""
    for step in steps_of(events):
        if isinstance(step, Block):
            if steps := tuple(_repriced(step.steps, old, new)):
                yield Block(step.times, steps, step.each)
        elif not step.refused and step.kind in ("begin", "settle", "abort"):
            before, after = (family.named[step.agent].call_cost.most for family in (old, new))
            yield replace(step, tokens=step.tokens * after // max(before, 1))
        elif not step.refused:
            yield replace(step, cost=None)


def _fill(driver: Driver, agent: Agent) -> None:
    """One agent after another takes all that it can. With no rules, each reaches its peak."""
    if driver.start(agent):
        for child in driver.waves(agent, most=True):
            _fill(driver, child)
        driver.draw(agent, most=True)
        driver.finish(agent)

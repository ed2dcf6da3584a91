"""Acting out a design on the reference, to propose schedules. The model has the last word."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

from budgetproof.reference import BudgetError, Run
from budgetproof.vocabulary import Agent, Breach, Event, Phase, Rules, Tree


class Sighting(NamedTuple):
    """A breach, with the number of events up to it."""

    length: int
    breach: Breach

    @property
    def excess(self) -> int:
        return (self.breach.tokens or 0) - (self.breach.limit or 0)


class Family:
    """A tree's agents, with siblings in an order that puts inputs first."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.root = tree.agents[0]
        self.named = {agent.name: agent for agent in tree.agents}
        self.copies: dict[str | None, list[Agent]] = defaultdict(list)
        self.children: dict[str | None, list[Agent]] = defaultdict(list)
        for agent in tree.agents:
            self.copies[agent.role].append(agent)
            self.children[agent.parent].append(agent)
        inputs = {role or "": copies[0].after for role, copies in self.copies.items()}
        self.stage: dict[str | None, int] = {}
        for role in TopologicalSorter(inputs).static_order():
            self.stage[role] = 1 + max((self.stage[each] for each in inputs[role]), default=0)
        for siblings in self.children.values():
            siblings.sort(key=lambda agent: self.stage[agent.role])

    def subtree(self, top: Agent) -> Iterator[Agent]:
        """Parents first."""
        stack = [top]
        while stack:
            yield (agent := stack.pop())
            stack += reversed(self.children[agent.name])

    def line(self, agent: Agent) -> list[Agent]:
        """From the root down."""
        line = [agent]
        while (parent := line[-1].parent) is not None:
            line.append(self.named[parent])
        return line[::-1]


class Driver:
    """Tries events, skips those that are not possible, and keeps what they break."""

    def __init__(self, family: Family, rules: Rules, faults: frozenset[str] = frozenset()) -> None:
        self.family = family
        self.run = Run(family.tree, rules, faults)
        self.events: list[Event] = []
        self.refusals: list[tuple[Event, BudgetError]] = []
        self.first: dict[str, Sighting] = {}
        self.worst: dict[str, Sighting] = {}

    def play(self, event: Event) -> bool:
        """Whether the event happened and was accepted."""
        if self.run.obstacle(event):
            return False
        refusal, breaches = self.run.apply(event)
        self.events.append(event)
        if refusal:
            self.refusals.append((event, refusal))
        for breach in breaches:
            sighting = Sighting(len(self.events), breach)
            self.first.setdefault(breach.guarantee, sighting)
            if sighting.excess > self.worst.setdefault(breach.guarantee, sighting).excess:
                self.worst[breach.guarantee] = sighting
        return not refusal

    def do(self, kind: str, agent: Agent, tokens: int = 0, **fields: Any) -> bool:
        return self.play(Event(kind, agent.name, tokens, **fields))

    def phase(self, agent: Agent) -> Phase:
        phase: Phase = self.run.snapshot(agent.name)["phase"]
        return phase

    def spawn(self, agents: Iterable[Agent]) -> None:
        for agent in agents:
            self.do("spawn", agent)

    def draw(self, agent: Agent, *, most: bool) -> None:
        """Take what it needs, or all that it can get."""
        for item in agent.reads:
            if not (most and self.do("take-handle", agent, item=item)):
                self.do("hydrate", agent, item=item)
            self.do("resolve", agent, item=item)
        if agent.work.most:
            done = self.run.snapshot(agent.name)["work"]
            refused = len(self.refusals)
            wanted = agent.work[most] - done
            if not self.do("work", agent, wanted) and most and len(self.refusals) > refused:
                # Take what there is. Each refusal names one limit, and there may be more.
                while (wanted := wanted - (self.refusals[-1][1].excess or wanted)) > 0:
                    if self.do("work", agent, wanted):
                        break

    def call(self, agent: Agent, *, most: bool) -> None:
        made = self.run.snapshot(agent.name)["calls"] if agent.calls.most else 0
        for _ in range(min(agent.calls[most] - made, MOST_REPEATS)):
            if not self.do("begin", agent, agent.call_cost.most):
                break
            self.do("settle", agent, agent.call_cost[most])

    def prepare(self, agent: Agent, *, most: bool) -> None:
        """Do all that comes between an agent's children and its return."""
        self.draw(agent, most=False)
        self.call(agent, most=most)
        self.do("join", agent)

    def deliver(self, agent: Agent, *, most: bool = True) -> None:
        """End an agent in the best way that is left."""
        if not self.do("return", agent, agent.returns[most]) and not self.do("truncate", agent):
            self.do("drop", agent)

    def finish(self, top: Agent, *, optional: bool = True, deliver: bool = True) -> None:
        """Run a subtree to its end, one child after another."""
        self.do("spawn", top)
        if self.phase(top) == Phase.RUNNING:
            for child in self.family.children[top.name]:
                if optional or not child.optional or self.phase(child) != Phase.WAITING:
                    self.finish(child, optional=optional)
            self.prepare(top, most=False)
        if deliver:
            self.deliver(top)


MOST_REPEATS = 20_000
"""How often a plan repeats a call, a restart or an eviction."""

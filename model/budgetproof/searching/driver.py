"""Acting out a design on the reference, to propose schedules. The model has the last word."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from budgetproof.reference import BudgetError, Run
from budgetproof.searching.family import Family as Family
from budgetproof.vocabulary import Agent, Breach, Event, Phase, Rules


class Sighting(NamedTuple):
    """A breach, with the number of events up to it."""

    length: int
    breach: Breach

    @property
    def excess(self) -> int:
        return (self.breach.tokens or 0) - (self.breach.limit or 0)


class Peak(NamedTuple):
    """The most tokens so far, with the number of events up to them."""

    length: int = 0
    tokens: int = 0


class Driver:
    """Tries events, skips those that are not possible, and keeps what they break.

    A plan loops with `times`, `each`, `children` and `subtree`, and does its events in the loop's
    body. They may leave out rounds that go like the one before, so a plan cannot count rounds.
    """

    def __init__(self, family: Family, rules: Rules, faults: frozenset[str] = frozenset()) -> None:
        self.family, self.rules = family, rules
        self.run = Run(family.listed, rules, faults)
        self.events: list[Event] = []
        self.refusals: list[tuple[Event, BudgetError]] = []
        self.first: dict[str, Sighting] = {}
        self.worst: dict[str, Sighting] = {}
        self.peaks: defaultdict[str | None, Peak] = defaultdict(Peak)
        """The most that one copy has held, by role."""
        self.bill = Peak()
        """The most that the whole tree has been billed."""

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
        truths = self.run.monitor.truths
        for truth in filter(None, (truths[event.agent], truths[event.agent].parent)):
            if truth.occupancy > self.peaks[truth.agent.role].tokens:
                self.peaks[truth.agent.role] = Peak(len(self.events), truth.occupancy)
        if (billed := truths[self.family.root.name].billed_subtree) > self.bill.tokens:
            self.bill = Peak(len(self.events), billed)
        return not refusal

    def do(self, kind: str, agent: Agent, tokens: int = 0, **fields: Any) -> bool:
        return self.play(Event(kind, agent.name, tokens, **fields))

    def follow(self, events: Iterable[Event], until: str | None = None) -> "Driver":
        """Try each event, up to the first breach of a guarantee if one is named."""
        for event in events:
            if until not in self.first:
                self.play(event)
        return self

    def state(self, agent: Agent) -> Mapping[str, Any]:
        """By SPEC.md's names."""
        return self.run.snapshot(agent.name)

    def phase(self, agent: Agent) -> Phase:
        return Phase(self.state(agent)["phase"])

    def times(self, count: int) -> Iterator[int]:
        """So many rounds."""
        return iter(range(min(count, MOST_REPEATS)))

    def each(self, first: Agent, most: int | None = None) -> Iterator[Agent]:
        """A copy and the later ones under its parent."""
        left = self.family.left(first)
        for number in range(left if most is None else min(left, most)):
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
            done = self.state(agent)["work"]
            refused = len(self.refusals)
            wanted = agent.work[most] - done
            if not self.do("work", agent, wanted) and most and len(self.refusals) > refused:
                # Take what there is. Each refusal names one limit, and there may be more.
                while (wanted := wanted - (self.refusals[-1][1].excess or wanted)) > 0:
                    if self.do("work", agent, wanted):
                        break

    def call(self, agent: Agent, *, most: bool) -> None:
        made = self.state(agent)["calls"] if agent.calls.most else 0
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

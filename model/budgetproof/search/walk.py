"""A smooth run, acted out on the model at known figures, where a step can be tried and left."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any

from budgetproof.search.profile import Profile
from budgetproof.semantics.machine import move_of, step
from budgetproof.semantics.reassembly import children_settled
from budgetproof.semantics.state import State
from budgetproof.semantics.trees import one_tree
from budgetproof.solver import checkpoint
from budgetproof.vocabulary import Agent, Event, Stage, Tree
from budgetproof.vocabulary.copies import Copies

_MOST_STEPS = 30_000
"""How many events one run may try."""


class TooLongError(Exception):
    """A run has tried too many events."""


class TooFewCopiesError(Exception):
    """A run needs a copy that its sample leaves out."""


def first_copies(profile: Profile, most: int) -> Copies:
    """A design with at most so many copies of each kind under a parent.

    A parent's loop counts the mandatory copies of a wave that still wait, so those all stay.
    """
    return Copies(
        (agent, min(kind.count, most) if agent.per_turn is None or agent.optional else kind.count)
        for agent, kind in zip(profile.agents, profile.design.kinds, strict=True)
    )


class Sample:
    """Some copies of a design. A run that leaves the last of each waiting is a run of them all."""

    def __init__(self, profile: Profile, copies: Copies) -> None:
        self.tree = Tree(copies.listed, profile.design.items)
        self.root, self.rules = self.tree.agents[0], profile.design.rules
        self.scene = one_tree(self.tree, profile.world)
        inputs: Any = {kind.role: kind.after for kind in profile.agents}
        self.roles: list[str | None] = list(TopologicalSorter(inputs).static_order())
        """With inputs first."""
        self.needed = {kind.role for kind in profile.agents if not kind.optional}
        """The kinds that a parent cannot finish without: those not optional, and their inputs."""
        for role in reversed(self.roles):
            if role in self.needed and profile.design.rules.wait_for_inputs:
                self.needed |= set(inputs[role])
        self.parents = {kind.parent for kind in profile.agents if kind.role in self.needed}
        """The kinds that wait for children."""
        self._children: dict[str | None, dict[str | None, list[Agent]]] = {}
        order = {role: position for position, role in enumerate(self.roles)}
        for agent in sorted(self.tree.agents, key=lambda agent: order[agent.role]):
            self._children.setdefault(agent.parent, {}).setdefault(agent.role, []).append(agent)
        counts = {kind.agent.role: kind.count for kind in profile.design.kinds}
        self.spare = {
            listed[-1].name
            for kinds in self._children.values()
            for role, listed in kinds.items()
            if len(listed) < counts[role]
        }
        """The copies that must stay waiting, to stand for those that are left out."""

    def children(self, agent: Agent) -> Iterable[list[Agent]]:
        """The copies of each kind."""
        return self._children.get(agent.name, {}).values()


@dataclass(frozen=True)
class Habits:
    """How the agents of a run behave. By default they do what is needed, and no more."""

    most: bool = False
    """They take the upper end of each range, and start their optional children."""
    eager: bool = False
    """A child that will wait for children of its own starts as soon as it is admitted."""
    own_first: bool = False
    """A parent does its own work before it starts its children."""
    idle: str | None = None
    """The agents of this kind do nothing."""


class Walk:
    """An event that would be refused is left out."""

    def __init__(self, sample: Sample, events: Iterable[Event] = ()) -> None:
        self.sample = sample
        self.state = State.initial(sample.scene)
        self.events: list[Event] = []
        self.refused: dict[str, Event] = {}
        """The latest event of each agent that was left out for that."""
        self.steps = 0
        for event in events:
            self.play(event)

    def of(self, agent: Agent) -> Any:
        """An agent's state, in plain numbers."""
        return self.state[self.sample.scene.named[agent.name]]

    def play(self, event: Event, *, keep: bool = True) -> bool:
        """Whether the event is possible and accepted. If so it happens, unless not `keep`."""
        checkpoint()
        self.steps += 1
        if self.steps > _MOST_STEPS:
            raise TooLongError
        taken = step(self.state, move_of(self.sample.scene, event))
        if not taken.possible:
            return False
        if taken.refused:
            self.refused[event.agent] = event
            return False
        if event.agent in self.sample.spare:
            raise TooFewCopiesError
        if keep:
            self.state = taken.attempt.commit()
            self.events.append(event)
        return True

    def do(self, kind: str, agent: Agent, least: int = 0, most: int = 0) -> bool:
        """An event, with the largest amount of a range at which it is accepted."""
        if self.play(Event(kind, agent.name, max(least, most))):
            return True
        if most <= least or not self.play(Event(kind, agent.name, least), keep=False):
            return False
        while most - least > 1:
            middle = (least + most) // 2
            accepted = self.play(Event(kind, agent.name, middle), keep=False)
            least, most = (middle, most) if accepted else (least, middle)
        return self.play(Event(kind, agent.name, least))

    def read(self, agent: Agent, items: Sequence[str], *, handles: bool = False) -> None:
        for item in items:
            for kind in ("take-handle",) * handles + ("hydrate", "resolve"):
                self.play(Event(kind, agent.name, item=item))

    def work(self, agent: Agent, total: int) -> None:
        if (left := total - self.of(agent).work) > 0:
            self.do("work", agent, 1, left)

    def act(self, agent: Agent, *, most: bool) -> None:
        """Reads, work and plain calls. A looping agent gets as far as its first answer."""
        self.read(agent, agent.reads, handles=most)
        self.work(agent, agent.work[most])
        if agent.loops:
            if self.of(agent).stage == Stage.OPENING:
                self._turn(agent, most=most)
            return
        cost = agent.call_cost
        while self.of(agent).calls < agent.calls[most] and self.do("begin", agent, cost.most):
            self.do("settle", agent, cost[most])

    def _turn(self, agent: Agent, *, most: bool) -> bool:
        if agent.tool_results[most]:
            self.do("tools", agent, max(agent.tool_results.least, 1), agent.tool_results[most])
        if agent.compact_at is not None and self.do("compact", agent, 0, agent.keep * most):
            self.do("answer", agent, agent.summary[most])
        called = self.do("call", agent, agent.max_output)
        return called and self.do("answer", agent, agent.output[most])

    def run(self, agent: Agent, habits: Habits) -> None:
        """Take an agent and its subtree as far as they go, one child after another."""
        if agent.role == habits.idle or self.of(agent).ended:
            return
        if self.of(agent).waiting and not self.do("spawn", agent):
            return
        if habits.own_first or agent.loops:
            self.act(agent, most=habits.most)
        while True:
            for copies in self.sample.children(agent):
                self._run_copies(copies, habits)
            if not (self._has_a_turn_left(agent, habits) and self._turn(agent, most=habits.most)):
                break
        if not agent.loops:
            self.act(agent, most=habits.most)
            self.do("join", agent)
        self.do("return", agent, agent.returns.least, agent.returns[habits.most])

    def _has_a_turn_left(self, agent: Agent, habits: Habits) -> bool:
        me, node = self.of(agent), self.sample.scene.named[agent.name]
        if not agent.loops or me.unread or me.stage != Stage.CALLED:
            return agent.loops
        return me.calls < agent.calls[habits.most] and bool(children_settled(self.state, node))

    def _run_copies(self, copies: Sequence[Agent], habits: Habits) -> None:
        wanted = habits.most or copies[0].role in self.sample.needed
        started = 0
        for copy in copies:
            if habits.eager and wanted:
                started = self.crowd(copies, started, optional=habits.most)
            if wanted or self.of(copy).live:
                self.run(copy, habits)
            if self.of(copy).waiting:
                break

    def crowd(self, copies: Sequence[Agent], start: int = 0, *, optional: bool) -> int:
        """If these copies wait for children, start all that are admitted, and so on below them.

        The first `start` have started already. Returns how many have now.
        """
        end = start
        while copies[0].role in self.sample.parents and end < len(copies):
            if self.of(copies[end]).waiting and not self.do("spawn", copies[end]):
                break
            end += 1
        for copy in copies[start:end]:
            if copy.loops:
                self.act(copy, most=False)
            for below in self.sample.children(copy):
                if optional or below[0].role in self.sample.needed:
                    self.crowd(below, optional=optional)
        return end

    def finish(self) -> bool:
        """Whether the root is done once all have done what is needed, evicting if that helps."""
        evicted = False
        while not self.of(self.sample.root).done:
            before = len(self.events)
            self.run(self.sample.root, Habits())
            if len(self.events) == before:
                if evicted or not self._evict():
                    return False
                evicted = True
        return True

    def _evict(self) -> bool:
        before = len(self.events)
        for agent in self.sample.tree.agents:
            for item in agent.reads if self.of(agent).live else ():
                self.play(Event("evict", agent.name, item=item))
        return len(self.events) > before

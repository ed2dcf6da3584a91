"""The agents of a design, for plans to find their way among."""

from functools import cached_property
from graphlib import TopologicalSorter

from budgetproof.designs import Design
from budgetproof.search import thresholds
from budgetproof.vocabulary import Agent, Tree
from budgetproof.vocabulary.copies import Copies


class _Named(dict[str, Agent]):
    def __init__(self, copies: Copies) -> None:
        self._copies = copies

    def __missing__(self, name: str) -> Agent:
        return self.setdefault(name, self._copies.named(name))


class Family:
    """A tree's agents, with siblings in an order that puts inputs first. It lists no copies."""

    def __init__(self, tree: Tree) -> None:
        agents = tree.agents
        self.agents = agents if isinstance(agents, Copies) else Copies((x, 1) for x in agents)
        self.tree = Tree(self.agents, tree.items)
        self.named = _Named(self.agents)
        self.first: dict[str | None, Agent] = {}
        """The first copy in the whole tree, by role."""
        for name, kind in self.agents.kinds.items():
            if kind.role not in self.first:
                self.first[kind.role] = self.agents.first(name)
        self.root = next(iter(self.first.values()))
        inputs = {role or "": agent.after for role, agent in self.first.items()}
        self.stage: dict[str | None, int] = {}
        for role in TopologicalSorter(inputs).static_order():
            self.stage[role] = 1 + max((self.stage[each] for each in inputs[role]), default=0)

    @staticmethod
    def of(design: Design) -> "Family":
        return Family(Tree(Copies((kind.agent, kind.count) for kind in design.kinds), design.items))

    @cached_property
    def listed(self) -> Tree:
        """With every copy written out."""
        return Tree(self.agents.listed, self.tree.items)

    def repetitive(self, *, trial: bool = False) -> bool:
        """Whether a plain run is long, and mostly repeats itself over copies and calls.

        A `trial` is neither confirmed nor told, so it gains less from being written short.
        """
        kinds, totals = self.agents.kinds.values(), self.agents.totals
        listed = sum(totals[kind.name] * (1 + kind.calls.most) for kind in kinds)
        written = sum(1 + (kind.calls.most if kind.loops else 1) for kind in kinds)
        gain = thresholds.TRIAL_BLOCK_GAIN if trial else thresholds.BLOCK_GAIN
        return listed >= max(thresholds.LONG_RUN, gain * written)

    def kinds(self, parent: Agent) -> list[Agent]:
        """The first copy of each kind of its children."""
        address = self.agents.address(parent.name)
        below = self.agents.below.get(address[-1][0], ())
        firsts = [self.agents.at((*address, (kind, 1))) for kind in below]
        return sorted(firsts, key=lambda agent: self.stage[agent.role])

    def count(self, agent: Agent) -> int:
        """How many copies of its kind its parent has."""
        return self.agents.counts[self.agents.address(agent.name)[-1][0]]

    def left(self, agent: Agent) -> int:
        """How many of them are itself or come after it."""
        return self.count(agent) + 1 - self.agents.address(agent.name)[-1][1]

    def later(self, agent: Agent, by: int = 1) -> Agent | None:
        """The copy so much further on under the same parent, if there is one."""
        *above, (kind, copy) = self.agents.address(agent.name)
        return self.agents.at((*above, (kind, copy + by))) if by < self.left(agent) else None

    def line(self, agent: Agent) -> list[Agent]:
        """From the root down."""
        address = self.agents.address(agent.name)
        return [self.agents.at(address[:depth]) for depth in range(1, len(address) + 1)]

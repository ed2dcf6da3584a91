"""The children that a restarted agent starts again.

A planner that is retried twice can run its ten workers three times. In the machine each agent is
spawned once, so the design gains a kind `worker/again`: twenty optional copies, of which ten may
start after each restart. Each has limits of its own, as a fresh worker would. Its result takes the
place of the earlier one in the planner's window, and so adds nothing to that.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from budgetproof.designs import limits
from budgetproof.designs.kinds import Kind, unique
from budgetproof.vocabulary import FIGURES, Agent, Range, Rules, Unstated


class Reruns(NamedTuple):
    kinds: list[Kind]
    """All kinds, depth-first, including those that are started again."""
    endless: frozenset[str] = frozenset()
    """The kinds whose `count` stands for any number, as nothing limits their parent's restarts."""
    left_out: frozenset[str] = frozenset()
    """The parents whose reruns are not among the kinds, as there would be too many."""


class _TooManyKindsError(Exception):
    pass


def with_reruns(
    kinds: Sequence[Kind], rules: Rules, *, resuming: Collection[str], states_fuel: bool
) -> Reruns:
    """`resuming` names the kinds that keep their children's results."""
    tree = _Tree(kinds, rules, states_fuel)
    parents = frozenset(name for name in tree.rerunning if name not in resuming)
    if not parents:
        return Reruns(list(kinds))
    try:
        root, *others = tree.expanded(kinds[0], parents)
    except _TooManyKindsError:
        return Reruns(list(kinds), left_out=parents)
    fuel = root.agent.fuel or 0
    if not states_fuel:
        fuel += _fuel_for_reruns(others, tree.unlimited)
        root = replace(root, agent=replace(root.agent, fuel=fuel))
    if rules.breaker == "off" or root.agent.fuel is None:
        return Reruns([root, *others], frozenset(tree.unlimited))
    # Each spawn burns fuel, so no more copies than that can ever start.
    fuelled = (
        replace(x, count=max(fuel, 1)) if x.agent.name in tree.unlimited else x for x in others
    )
    return Reruns([root, *fuelled])


def _fuel_for_reruns(kinds: Sequence[Kind], unlimited: Collection[str]) -> int:
    """The default fuel is enough for the reruns that `retries` allows, too."""
    fuel, copies = 0, dict[str | None, int]()
    for kind in kinds:
        agent = kind.agent
        count = 0 if agent.name in unlimited else kind.count
        copies[agent.name] = count * copies.get(agent.parent, 1)
        if kind.rerun_of:
            fuel += copies[agent.name] * (1 + max(agent.retries, FIGURES["retries"].default))
    return fuel


class _Tree:
    def __init__(self, kinds: Sequence[Kind], rules: Rules, states_fuel: bool) -> None:
        self._rules = rules
        self._taken = {kind.agent.name for kind in kinds}
        self._most_kinds = len(kinds) + limits.RERUN_KINDS
        self._children: dict[str | None, list[Kind]] = defaultdict(list)
        self._counted: set[str | None] = set()
        """The kinds that have a pool or a stated fuel in their line."""
        for kind in kinds:
            agent = kind.agent
            self._children[agent.parent].append(kind)
            has_fuel = agent.fuel is not None and (agent.parent is not None or states_fuel)
            if has_fuel or agent.pool is not None or agent.parent in self._counted:
                self._counted.add(agent.name)
        self._failing: set[str] = set()
        self._calling: set[str] = set()
        """The kinds that make calls, or have a descendant that does."""
        for agent in (kind.agent for kind in reversed(kinds)):
            below = {child.agent.name for child in self._children[agent.name]}
            if agent.may_fail or (below & self._failing and not rules.isolate_failure):
                self._failing.add(agent.name)
            if agent.calls.most or below & self._calling:
                self._calling.add(agent.name)
        self.rerunning = [
            kind.agent.name
            for kind in kinds
            if self._restarts(kind.agent) != 0 and self._worth_rerunning(kind.agent)
        ]
        self.unlimited: set[str] = set()
        """The reruns of parents whose `retries` are not enforced."""

    def _restarts(self, agent: Agent) -> int | None:
        """The most restarts of an agent, or `None` if only fuel or nothing limits them."""
        over_returns = agent.parent is not None and agent.returns.most > agent.slice
        held = over_returns and self._rules.over_return != "accept"
        if not held and agent.name not in self._failing:
            return 0
        stated = self._rules.breaker == "fuel" and not isinstance(agent.retries, Unstated)
        return agent.retries if stated or self._rules.breaker == "signature" else None

    def _worth_rerunning(self, parent: Agent) -> list[Kind]:
        """The children whose reruns can add to a bill, a pool or a stated fuel."""
        return [
            child
            for child in self._children[parent.name]
            if parent.name in self._counted or child.agent.name in self._calling
        ]

    def expanded(self, kind: Kind, parents: Collection[str]) -> list[Kind]:
        """A kind and all below it, with the reruns of those parents."""
        agent = kind.agent
        subtrees = {x.agent.name: self.expanded(x, parents) for x in self._children[agent.name]}
        kinds = [kind, *(each for subtree in subtrees.values() for each in subtree)]
        for child in self._worth_rerunning(agent) if agent.name in parents else ():
            kinds += self._again(agent, subtrees[child.agent.name])
        return kinds

    def _again(self, parent: Agent, subtree: Sequence[Kind]) -> list[Kind]:
        first, *below = self._renamed(subtree)
        if (restarts := self._restarts(parent)) is None:
            restarts = limits.ENDLESS_RESTARTS
            self.unlimited.add(first.agent.name)
        # An agent is only re-dispatched after its join, when it can start no child. So its
        # reruns may start at any time.
        can_wait = parent.loops or parent.name in self._failing
        agent = replace(
            first.agent,
            optional=True,
            returns=Range(),
            slice=0,
            per_restart=first.count if can_wait else None,
        )
        return [replace(first, agent=agent, count=first.count * restarts), *below]

    def _renamed(self, subtree: Sequence[Kind]) -> list[Kind]:
        names: dict[str, str] = {}
        for kind in subtree:
            name = names[kind.agent.name] = unique(f"{kind.original}/again", self._taken)
            self._taken.add(name)
            if kind.agent.name in self.unlimited:
                self.unlimited.add(name)
        if len(self._taken) > self._most_kinds:
            raise _TooManyKindsError

        def renamed(agent: Agent) -> Agent:
            name, parent = names[agent.name], names.get(agent.parent or "", agent.parent)
            after = tuple(names.get(role, role) for role in agent.after)
            return replace(agent, name=name, role=name, parent=parent, after=after)

        return [Kind(renamed(kind.agent), kind.count, kind.original) for kind in subtree]

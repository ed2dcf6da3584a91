"""The state of a scene: a record for each agent, and sums over them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from threading import Lock
from typing import Any

from budgetproof.semantics.figures import Figures, ItemFigures, PerItem, having, labelled
from budgetproof.semantics.record import AgentState, choose
from budgetproof.semantics.scene import Group, Node, Ref, Relation, Scene
from budgetproof.terms import (
    Bool,
    Int,
    IntTerm,
    Value,
    all_of,
    any_of,
    implies,
    total,
    variable,
    when,
)

Local = Callable[[AgentState], Int]


@dataclass(frozen=True)
class Subtree:
    """A measure added up over an agent and its descendants. An event changes that for unnamed
    agents too, so a sum of it is only taken in the state before any event."""

    of: Local


Measure = Local | Subtree
"""A number for each agent, which sums add up."""

Rest = Callable[[Group, Local], Int]
"""A measure added up over the members of a group that a scene does not name."""

_RUNNING_TOTAL_FROM = 8


class Base:
    """What a state shares with those that follow from it."""

    def __init__(
        self, records: dict[Node, AgentState], *, initial: bool = False, rest: Rest | None = None
    ) -> None:
        self.records = records
        self.rest = rest
        self.initial = initial
        self.totals: dict[Group, dict[Local, Int]] = {}


class State:
    """Updated functionally. Changes lie over a base, so an update costs the same in any tree."""

    def __init__(
        self,
        scene: Scene,
        base: Base,
        changed: Mapping[Node, AgentState],
        charged: Mapping[ItemFigures, Bool],
    ) -> None:
        self.scene = scene
        self.world = scene.world
        self.charged = charged
        self._base = base
        self._changed = changed
        self._picked: dict[Ref, AgentState] = {}
        self._sums: dict[tuple[Group, Measure], Int] = {}

    @staticmethod
    def initial(scene: Scene) -> "State":
        records = {node: AgentState(node.figures) for node in scene.nodes}
        return State(scene, Base(records, initial=True), {}, {})

    @staticmethod
    def of(
        scene: Scene,
        records: dict[Node, AgentState],
        charged: Mapping[ItemFigures, Bool],
        rest: Rest,
    ) -> "State":
        """A state of some agents of a known tree, given the sums over all the others."""
        return State(scene, Base(records, rest=rest), {}, charged)

    @staticmethod
    def any(scene: Scene, prefix: str = "") -> "State":
        """A state in which everything is a variable."""
        whole = all(node.groups["below"].others is None for node in scene.nodes)
        return State.initial(scene).map(
            lambda name, value: (
                value if whole and ".other_" in name else variable(prefix + name, value)
            )
        )

    def entries(self, only: Sequence[Node] | None = None) -> Iterator[tuple[str, Value]]:
        """Each variable by name, of all agents or `only` some. Agents and items go by position."""
        for position, node in enumerate(self.scene.nodes):
            if only is None or any(node is each for each in only):
                for name, value in self[node].entries(self.scene.items):
                    yield f"s{position}.{name}", value
        for label, item in labelled(self.scene.items):
            yield f"charged.{label}", self.charged.get(item, False)

    def map(self, new: Callable[[str, Value], Value]) -> "State":
        """A state with each of its `entries` replaced."""
        items = self.scene.items
        records = {
            node: self[node].map(items, lambda name, old, n=n: new(f"s{n}.{name}", old))  # type: ignore[misc]
            for n, node in enumerate(self.scene.nodes)
        }
        charged: dict[ItemFigures, Any] = {
            item: new(f"charged.{label}", self.charged.get(item, False))
            for label, item in labelled(items)
        }
        return State(self.scene, Base(records), {}, charged)

    def __getitem__(self, agent: Ref) -> AgentState:
        if isinstance(agent, Node):
            return self._changed.get(agent) or self._base.records[agent]
        if agent not in self._picked:
            record = self[agent.options[0][1]] if agent.certain else self._blank(agent.figures)
            for test, node in agent.options:
                record = record.where(test, self[node])
            self._picked[agent] = record.but(figures=agent.figures)
        return self._picked[agent]

    def _blank(self, figures: Figures) -> AgentState:
        return AgentState(figures)

    def set(self, agent: Ref, *, only: Bool = True, **values: Any) -> "State":
        """The state with some of an agent's fields set, if `only` holds."""
        changed = dict(self._changed)
        for test, node in agent.options:
            applies, old = test & only, self[node]
            if applies is True:
                changed[node] = old.but(**values)
            elif applies is not False:
                news = {
                    name: choose(applies, new, getattr(old, name)) for name, new in values.items()
                }
                changed[node] = old.but(**news)
        return type(self)(self.scene, self._base, changed, self.charged)

    def add(self, agent: Ref, *, only: Bool = True, **amounts: Int) -> "State":
        """The state with amounts added to some of an agent's fields, if `only` holds."""
        changed = dict(self._changed)
        for test, node in agent.options:
            applies, old = test & only, self[node]
            if applies is not False:
                news = {name: getattr(old, name) + when(applies, n) for name, n in amounts.items()}
                changed[node] = old.but(**news)
        return type(self)(self.scene, self._base, changed, self.charged)

    def charge(self, item: ItemFigures, only: Bool = True) -> "State":
        """The state with an item marked as charged, if `only` holds."""
        charged = having(self.charged, item, self.charged.get(item, False) | only)
        return type(self)(self.scene, self._base, self._changed, charged)

    def where(self, test: Bool, other: "State") -> "State":
        """The other state where the test holds, and else this one. Both follow from one base."""
        if isinstance(test, bool) or other is self:
            return other if test is True else self
        nodes = {**self._changed, **other._changed}
        changed = {node: self[node].where(test, other[node]) for node in nodes}
        charged = PerItem(choose(test, other.charged, self.charged))
        return type(self)(self.scene, self._base, changed, charged)

    def commit(self) -> "State":
        """Fold the changes into the base. Every other state on that base becomes invalid."""
        base = self._base
        for node, record in self._changed.items():
            for group in node.within:
                totals = base.totals.get(group, {})
                for measure in totals:
                    totals[measure] += self._growth(group, node, measure)
            base.records[node] = record
        return State(self.scene, base, {}, self.charged)

    @property
    def changed(self) -> list[Node]:
        return list(self._changed)

    def value(self, agent: Ref, measure: Measure) -> Int:
        if isinstance(measure, Subtree):
            return self.subtree(agent, measure.of)
        return _measure(self[agent], measure)

    def sum(self, relation: Relation, agent: Ref, measure: Measure) -> Int:
        """A measure added up over an agent's children, descendants, inputs or twins."""
        picked: Int = agent.pick(lambda node: self._sum(node._group(relation), measure), 0)
        return picked

    def some(self, relation: Relation, agent: Ref, count: Local) -> Bool:
        """Whether a measure is above 0 for any of them. Among few agents that takes no sum."""

        def at(node: Node) -> Bool:
            group = node._group(relation)
            if len(group.members) >= _RUNNING_TOTAL_FROM:
                return self._sum(group, counting(count)) > 0
            named = (test & (self.value(x, count) > 0) for x, test in group.members.items())
            return any_of(*named, self.others(group, count) > 0)

        return agent.test(at)

    def subtree(self, agent: Ref, measure: Measure) -> Int:
        """A measure added up over an agent and its descendants."""
        return self.value(agent, measure) + self.sum("below", agent, measure)

    def others(self, group: Group, measure: Measure) -> Int:
        """A measure added up over the unnamed members of a group. No event changes it."""
        if self._base.rest:
            assert not isinstance(measure, Subtree)
            return self._base.rest(group, measure)
        if group.others is None:
            return 0
        if isinstance(measure, Subtree) and self._changed:
            raise TypeError("an event may change a sum of subtrees")
        return when(group.has_others, IntTerm(f"{group.others}.{label_of(measure)}"))

    def along_line(self, agent: Ref, holds: Callable[[Node], Bool]) -> Bool:
        """Whether something holds at the agent and at each of its ancestors."""
        return all_of(*(implies(test, holds(node)) for test, node in agent.line))

    def related(self, relation: Callable[[Node, Node], Bool], one: Ref, other: Ref) -> Bool:
        return any_of(*(a & b & relation(x, y) for a, x in one.options for b, y in other.options))

    def _sum(self, group: Group, measure: Measure) -> Int:
        key = (group, measure)
        if key not in self._sums:
            if len(group.members) < _RUNNING_TOTAL_FROM or isinstance(measure, Subtree):
                named = total(when(t, self.value(n, measure)) for n, t in group.members.items())
            else:
                named = self._running_total(group, measure)
            self._sums[key] = named + self.others(group, measure)
        return self._sums[key]

    def _running_total(self, group: Group, measure: Local) -> Int:
        totals = self._base.totals.setdefault(group, {})
        if measure not in totals:
            records = self._base.records
            totals[measure] = total(
                when(test, _measure(records[node], measure)) for node, test in group.members.items()
            )
        growth = (self._growth(group, n, measure) for n in self._changed if n in group.members)
        return totals[measure] + total(growth)

    def _growth(self, group: Group, node: Node, measure: Local) -> Int:
        before = _measure(self._base.records[node], measure)
        return when(group.members[node], _measure(self[node], measure) - before)


def unnamed(state: State, node: Node, relation: Relation, measure: Measure) -> Int:
    """The part of one of a node's sums that is over agents whom the scene does not name."""
    return state.others(node._group(relation), measure)


@cache
def counting(measure: Local) -> Local:
    """The measure that is 1 where another is above 0, and else 0."""

    def count(agent: AgentState) -> Int:
        return when(measure(agent) > 0)

    count.__name__ = f"any_{measure.__name__}"
    return count


def _measure(record: AgentState, measure: Local) -> Int:
    if measure not in record.memo:
        record.memo[measure] = measure(record)
    return record.memo[measure]


_LABELS: dict[Local, str] = {}
_LABELLING = Lock()


def label_of(measure: Measure) -> str:
    """A part of a variable's name that no other measure has, whatever its function is called."""
    if isinstance(measure, Subtree):
        return f"subtree.{label_of(measure.of)}"
    with _LABELLING:
        if measure not in _LABELS:
            label = "".join(c for c in measure.__name__ if c.isascii() and c.isalnum())
            taken = label in _LABELS.values()
            _LABELS[measure] = f"{label}_{len(_LABELS)}" if taken else label
        return _LABELS[measure]

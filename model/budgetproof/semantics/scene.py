"""The agents that a formula speaks of, and how they are related."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, Literal

from budgetproof.semantics.figures import (
    SCALARS,
    Figures,
    ItemFigures,
    NeedsTreeError,
    PerItem,
    per_item,
)
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, Int, any_of, ite, not_

Relation = Literal["children", "below", "inputs", "twins"]
"""The sets of agents that sums run over. An agent with a task is a twin of itself and of its
siblings with that task."""

RELATIONS: tuple[Relation, ...] = ("children", "below", "inputs", "twins")


class Ref:
    """One agent: the node whose condition holds. At most one does.

    None does for a root's parent, which reads as a waiting agent without figures.
    """

    def __init__(self, options: "Sequence[tuple[Bool, Node]]", *, certain: bool = False) -> None:
        self.options = [(test, node) for test, node in options if test is not False]
        self.certain = certain

    def pick(self, value: "Callable[[Node], Any]", default: Any) -> Any:
        """The value at whichever node this is."""
        return reduce(lambda rest, o: ite(o[0], value(o[1]), rest), self.options, default)

    def test(self, holds: "Callable[[Node], Bool]") -> Bool:
        return any_of(*(test & holds(node) for test, node in self.options))

    def same(self, other: "Ref") -> Bool:
        return self.test(lambda node: other.test(lambda candidate: candidate is node))

    def __eq__(self, other: object) -> Bool:  # type: ignore[override]
        """As `same`. Python's own comparison would tell apart two references to one agent."""
        if type(self) is type(other) is Node:
            return self is other
        return isinstance(other, Ref) and self.same(other)

    def __ne__(self, other: object) -> Bool:  # type: ignore[override]
        return not_(self == other)

    __hash__ = object.__hash__

    def has(self, relation: Relation, other: "Ref") -> Bool:
        """Whether the other agent is among this one's children, descendants, inputs or twins."""
        return self.test(lambda node: other.test(node._group(relation).contains))

    def _follow(self, step: "Callable[[Node], Sequence[tuple[Bool, Node]]]") -> "Ref":
        reached: dict[Node, Bool] = {}
        for test, node in self.options:
            for linked, other in step(node):
                reached[other] = reached.get(other, False) | (test & linked)
        return Ref([(test, node) for node, test in reached.items()])

    @cached_property
    def parent(self) -> "Ref":
        return self._follow(lambda node: node.parent.options)

    @cached_property
    def line(self) -> "Sequence[tuple[Bool, Node]]":
        """Each node, with the condition under which it is this agent or an ancestor."""
        return self._follow(lambda node: node.line).options

    @cached_property
    def figures(self) -> Figures:
        nodes = [node.figures for _, node in self.options]
        first = nodes[0] if self.certain else Figures()
        values = {
            name: self.pick(lambda n, name=name: getattr(n.figures, name), getattr(first, name))  # type: ignore[misc]
            for name in SCALARS
        }
        reads = {
            item: self.test(lambda n, item=item: n.figures.reads.get(item, False))  # type: ignore[misc]
            for figures in nodes
            for item, _ in per_item(figures.reads)
        }
        return Figures(reads=PerItem(reads), **values)


class Node(Ref):
    """An agent that the scene names. The scene sets its parent and line, where it knows them."""

    def __init__(self, name: str, figures: Figures) -> None:
        super().__init__([(True, self)])
        self.name = name
        self.figures = figures
        self.groups: dict[Relation, Group] = dict.fromkeys(RELATIONS, _NOBODY)
        self.within: list[Group] = []

    def _group(self, relation: Relation) -> "Group":
        return self.groups[relation]

    @cached_property
    def parent(self) -> Ref:
        raise NeedsTreeError(
            "only the parent of the agent that acts is known; use a sum over children"
        )

    @cached_property
    def line(self) -> "Sequence[tuple[Bool, Node]]":
        raise NeedsTreeError(
            "only the line of the agent that acts is known; use a sum over descendants"
        )


@dataclass(eq=False)
class Group:
    """The agents that one sum runs over: some named nodes and, perhaps, unnamed others."""

    members: dict[Node, Bool] = field(default_factory=dict)
    others: str | None = None
    """If there may be unnamed members, the prefix of the variables that stand for their sums."""
    has_others: Bool = True

    def contains(self, node: Node) -> Bool:
        return self.members.get(node, False)

    def add(self, node: Node, test: Bool = True) -> None:
        if test is not False:
            self.members[node] = test
            node.within.append(self)


_NOBODY = Group()


@dataclass(eq=False)
class Scene:
    """A known tree, or every small one. An arbitrary tree is a `kernel.any_tree.AnyTree`."""

    world: World
    nodes: Sequence[Node]
    items: Sequence[ItemFigures]
    stored: Int
    """The size of all items together."""
    siblings: Callable[[Node, Node], Bool]
    grades: Callable[[Node, Node], Bool]
    facts: Bool = True
    """What holds of its variables in every real tree."""

    @cached_property
    def named(self) -> Mapping[str, Node]:
        return {node.name: node for node in self.nodes}

    @cached_property
    def named_items(self) -> Mapping[str, ItemFigures]:
        return {item.name: item for item in self.items}

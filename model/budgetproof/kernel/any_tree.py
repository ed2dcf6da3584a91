"""An arbitrary tree, of which a proof names a few agents and two items. Trusted.

Events and statements are written once, for a known tree. Here they run on stand-ins, and each
answer is either right for every tree or a `NeedsTreeError`:

- A sum is the named members plus a variable for the rest. No event changes that variable, since an
  event writes only named agents.
- A statement along a line is its named part and a variable for the rest: see `Line`.
- Whatever would list agents, items or roles raises, since the list would hold only the named ones.
- Agents have no roles, so none waits for its wave: an event is possible whenever it is in the real
  tree, and perhaps more often. `frame.instead` allows for that.

Of the named agents nothing is assumed but `_tree_facts` and that their figures are well formed.
A tree with too few agents is covered too: take the missing ones from a copy of it beside it.
"""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import replace
from functools import cached_property
from itertools import permutations
from typing import Any, NoReturn

from budgetproof.kernel.ceilings import any_ceilings, ceilings_defined
from budgetproof.semantics.figures import Figures, ItemFigures, NeedsTreeError, PerItem, labelled
from budgetproof.semantics.record import AgentState, Counts
from budgetproof.semantics.scene import RELATIONS, Group, Node, Ref, Relation, Scene
from budgetproof.semantics.state import Base, Local, Measure, State, Subtree, counting
from budgetproof.semantics.world import World
from budgetproof.terms import (
    Bool,
    BoolTerm,
    Choice,
    Int,
    IntTerm,
    all_of,
    any_of,
    implies,
    not_,
    variable,
    when,
)
from budgetproof.terms.smtlib import to_formula

Pairs = Mapping[tuple[Node, Node], Bool]

_AGENTS = "only the agents of a design are known one by one; use a sum, or along_line"
_ITEMS = "only the items of a design are known one by one; use item_tokens or read_tokens"
_ON_A_LINE = ContextVar("on_a_line", default=False)


def _unknown(why: str) -> Any:
    """An attribute that only a known tree has."""
    return property(lambda _: _refuse(why))


def _refuse(why: str) -> NoReturn:
    raise NeedsTreeError(why)


class _UnknownCounts(Counts):
    def __missing__(self, _: str) -> Int:
        raise NeedsTreeError("only the roles of a design are known")


def _blank(figures: Figures) -> AgentState:
    return AgentState(figures, started=_UnknownCounts())


class AnyAgent(Node):
    """A named agent of an arbitrary tree."""

    name = _unknown("only the agents of a design are known by name")
    line = groups = within = _unknown(_AGENTS)

    def __init__(self, figures: Figures) -> None:
        Ref.__init__(self, [(True, self)])
        self.figures = figures
        self._groups: dict[Relation, Group] = {}

    def _group(self, relation: Relation) -> Group:
        return self._groups[relation]


class Line(BoolTerm):
    """That something holds along a whole line: `named` and a variable for the other ancestors.

    The variable is called after the text of `named`, so a statement made twice is one statement.
    That is sound because `named` includes the observer, who could be any of those ancestors: two
    statements that read the same of the observer say the same of each of them.
    """

    __slots__ = ()

    @staticmethod
    def of(named: Bool) -> Bool:
        if isinstance(named, bool):
            return named
        name = hashlib.sha256(to_formula(named).text.encode()).hexdigest()[:32]
        return Line("and", (named, BoolTerm(f"line.{name}")))

    @property
    def named(self) -> BoolTerm:
        return self.args[0]  # type: ignore[return-value]

    @property
    def rest(self) -> BoolTerm:
        return self.args[1]  # type: ignore[return-value]


class AnyTree(Scene):
    """What a statement sees of an arbitrary tree. The proof itself holds a `Sample`."""

    nodes = named = _unknown(_AGENTS)
    items = named_items = _unknown(_ITEMS)

    def __init__(self, sample: "Sample") -> None:
        self.world, self.stored, self._sample = sample.world, sample.stored, sample
        self.siblings = lambda x, y: x is not y and sample.siblings[x, y]
        self.grades = lambda x, y: (
            self.world.traits["grading"] & BoolTerm(f"{sample.names[x]}.grades.{sample.names[y]}")
        )


class AnyState(State):
    """A state of an arbitrary tree."""

    scene: AnyTree
    changed = commit = _unknown(_AGENTS)

    def _blank(self, figures: Figures) -> AgentState:
        return _blank(figures)

    def along_line(self, agent: Ref, holds: Callable[[Node], Bool]) -> Bool:
        sample = self.scene._sample
        if any(node not in sample.lines for _, node in agent.options):
            raise NeedsTreeError(
                "only the line of the agent that acts is known; use a sum over descendants"
            )
        # The observer can stand for one ancestor, and so not for each pair of them.
        if _ON_A_LINE.get():
            raise NeedsTreeError("only of a design is a line within a line known")
        outside = _ON_A_LINE.set(True)
        try:
            on_line = {x: agent.test(lambda y, x=x: sample.lines[y][x]) for x in sample.agents}  # type: ignore[misc]
            named = [implies(on, holds(x)) for x, on in on_line.items() if on is not False]
        finally:
            _ON_A_LINE.reset(outside)
        return Line.of(all_of(*named))

    def some(self, relation: Relation, agent: Ref, count: Local) -> Bool:
        # A sum is above 0 exactly when one of its parts is only if no part can be negative.
        value = count(self.scene._sample.anyone)
        cases = value.cases if isinstance(value, Choice) else [value]
        plain = all(isinstance(case, int) and case >= 0 for case in cases)
        return super().some(relation, agent, count if plain else counting(count))

    def others(self, group: Group, measure: Measure) -> Int:
        if self._base.initial:
            local = measure.of if isinstance(measure, Subtree) else measure
            each = local(_blank(self.scene._sample.anyone.figures))
            if isinstance(each, int) and each == 0:
                return 0
        return super().others(group, measure)


class Sample:
    """Some distinct agents of an arbitrary tree, related in any way, and two arbitrary items.

    If there are several agents, the first is the one that acts and the second is its parent, if it
    has one. The last is the observer.
    """

    def __init__(self, world: World, names: Sequence[str]) -> None:
        self.world = world
        self.stored = when(world.traits["items"], IntTerm("stored"))
        self.items = [replace(ItemFigures.any(x, world), known_as=None) for x in ("item1", "item2")]
        products: list[Bool] = []
        self.names: dict[Node, str] = {AnyAgent(self._any_figures(x, products)): x for x in names}
        self.agents = list(self.names)
        self.siblings = self._pairs("sibling_of")
        parent, above = self._family()
        self.lines = {
            y: {x: x is y or above[x, y] for x in self.agents}
            for y in (self.agents[:2] if len(names) > 2 else ())
        }
        self._link(parent, above)
        self.scene = AnyTree(self)
        self.state = self._any_state()
        records = {node: _blank(node.figures) for node in self.agents}
        self.initial = AnyState(self.scene, Base(records, initial=True), {}, {})
        self.products = all_of(*products)
        """The definitions of the variables that stand for products of figures."""
        self.assumed = [
            world.facts,
            self.stored >= 0,
            *(node.figures.well_formed(world) for node in self.agents),
            *((item.tokens >= 0) & (item.handle >= 0) for item in self.items),
            *_tree_facts(self.agents, parent, above, self.siblings),
        ]
        """What is assumed of every real tree."""
        self.facts = all_of(*self.assumed, ceilings_defined(self.state, self.agents))

    @cached_property
    def anyone(self) -> AgentState:
        """An agent that is none of the named ones, in any state."""
        return self._any_record(self._any_figures("anyone", []), "anyone.state")

    def _any_figures(self, name: str, products: list[Bool]) -> Figures:
        """With their ceilings. Each product in those is a variable, defined in `products`."""

        def product(ceiling: str, value: Int) -> Int:
            products.append(IntTerm(f"{name}.{ceiling}") == value)
            return IntTerm(f"{name}.{ceiling}")

        figures = Figures.any(name, self.world, self.items)
        figures.ceilings = any_ceilings(figures, name, self.world, self.stored, product)
        return figures

    def _any_record(self, figures: Figures, prefix: str) -> AgentState:
        return _blank(figures).map(self.items, lambda x, like: variable(f"{prefix}.{x}", like))

    def _any_state(self) -> AnyState:
        records = {x: self._any_record(x.figures, f"s{n}") for n, x in enumerate(self.agents)}
        charged = {item: BoolTerm(f"charged.{label}") for label, item in labelled(self.items)}
        return AnyState(self.scene, Base(records), {}, PerItem(charged))

    def _pairs(self, word: str) -> dict[tuple[Node, Node], Bool]:
        pairs = permutations(self.agents, 2)
        return {(x, y): BoolTerm(f"{self.names[x]}.{word}.{self.names[y]}") for x, y in pairs}

    def _family(self) -> tuple[Pairs, Pairs]:
        """Whether one agent is the parent of another, and whether it is an ancestor."""
        above, child = self._pairs("above"), self._pairs("child_of")
        parent = {(x, y): above[x, y] & child[y, x] for x, y in above}
        if len(self.agents) > 1:
            actor, its_parent, *others = self.agents
            parent |= {(x, actor): False for x in others}
            parent[its_parent, actor] = above[its_parent, actor] = actor.figures.has_parent
            actor.parent = Ref([(actor.figures.has_parent, its_parent)])
        return parent, above

    def _link(self, parent: Pairs, above: Pairs) -> None:
        """Any sibling may be an input, and any with a task may be a twin."""
        waits, after, same = self.world.traits["inputs"], *map(self._pairs, ("after", "twin_of"))
        members: dict[Relation, Pairs] = {
            "children": parent,
            "below": above,
            "inputs": {pair: all_of(waits, self.siblings[pair], after[pair]) for pair in above},
            "twins": {(x, x): x.figures.has_task for x in self.agents}
            | {
                (x, y): all_of(self.siblings[x, y], x.figures.has_task, y.figures.has_task, is_same)
                for (x, y), is_same in same.items()
            },
        }
        for x, name in self.names.items():
            assert isinstance(x, AnyAgent)
            for relation in RELATIONS:
                tests = ((y, members[relation].get((x, y), False)) for y in self.agents)
                x._groups[relation] = Group(
                    {y: test for y, test in tests if test is not False},
                    others=f"{name}.{relation}",
                    has_others=waits if relation == "inputs" else True,
                )


def _tree_facts(nodes: Sequence[Node], parent: Pairs, above: Pairs, siblings: Pairs) -> list[Bool]:
    """What holds of any distinct agents of any tree."""
    facts = []
    for x, y in permutations(nodes, 2):
        facts += [
            implies(above[x, y], y.figures.has_parent & not_(above[y, x])),
            implies(siblings[x, y], not_(any_of(above[x, y], above[y, x]))),
        ]
    for x, y, z in permutations(nodes, 3):
        facts += [
            implies(above[x, y] & above[y, z], above[x, z]),
            implies(above[x, z] & above[y, z], above[x, y] | above[y, x]),
            implies(parent[y, z] & above[x, z], above[x, y]),
        ]
    return facts

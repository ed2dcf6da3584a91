"""The model's state of a known tree, in which copies that are alike are kept once, with a count.

The model's own `step` takes every event. It is given a scene that names only the agents of the
event and their ancestors, and reads everyone else through sums. There, 500 copies that are alike
count as 500 times one. That is exact, since copies have the same figures and relations.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from budgetproof.semantics.figures import ItemFigures
from budgetproof.semantics.machine import move_of, step
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import Group, Node, Ref, Scene
from budgetproof.semantics.state import Local, State
from budgetproof.semantics.step import Step
from budgetproof.semantics.trees import one_tree
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, Int, total
from budgetproof.vocabulary import Event, Item, Tree
from budgetproof.vocabulary.copies import Address, Copies

_FEW_SPANS = 12


class Span(NamedTuple):
    """Copies that follow each other under one parent, and are all in the same state."""

    first: int
    copies: Int
    each: "Branch"
    aside: bool = False
    """Whether they stand aside during a block's round. No event can name those."""


class Branch:
    """One copy with all its descendants. It never changes."""

    __slots__ = ("_sums", "below", "record")

    def __init__(self, record: AgentState, below: Mapping[str, tuple[Span, ...]]) -> None:
        self.record, self.below = record, below
        self._sums: dict[tuple[Local, bool], Int] = {}

    def sum(self, measure: Local, *, deep: bool) -> Int:
        """Over its children, or over all its descendants."""
        if (measure, deep) not in self._sums:
            each = (_sum(spans, measure, deep) for spans in self.below.values())
            self._sums[measure, deep] = total(each)
        return self._sums[measure, deep]

    def span(self, kind: str, copy: int) -> tuple[int, Span]:
        """The span that a child is in, with its position."""
        spans = self.below[kind]
        at = bisect_right(spans, copy, key=lambda span: span.first) - 1
        if spans[at].aside:
            raise LookupError(f"copy {copy} of {kind} stands aside")
        return at, spans[at]

    def with_record(self, record: AgentState) -> "Branch":
        branch = Branch(record, self.below)
        branch._sums = self._sums
        return branch

    def with_children(self, kind: str, copy: int, count: int, *new: Span) -> "Branch":
        """With new spans in the place of `count` children that are alike, from `copy` on."""
        at, old = self.span(kind, copy)
        before, after = copy - old.first, old.first + old.copies - copy - count
        if after < 0:
            raise LookupError(f"the copies of {kind} from {copy} on are not alike")
        around = [Span(old.first, before, old.each)] if before else []
        around += [*new, Span(copy + count, after, old.each)] if after else new
        spans = self.below[kind]
        branch = Branch(self.record, {**self.below, kind: (*spans[:at], *around, *spans[at + 1 :])})
        if len(self.below) + len(spans) > _FEW_SPANS:
            gone = (Span(copy, count, old.each),)
            for key, known in self._sums.items():
                branch._sums[key] = known + _sum(new, *key) - _sum(gone, *key)
        return branch


def _sum(spans: tuple[Span, ...], measure: Local, deep: bool) -> Int:
    return total(
        span.copies
        * (measure(span.each.record) + (span.each.sum(measure, deep=True) if deep else 0))
        for span in spans
    )


@dataclass(frozen=True)
class Counted:
    """The state of a whole tree."""

    scenes: "Scenes"
    root: Branch
    charged: Mapping[ItemFigures, Bool]

    @staticmethod
    def initial(copies: Copies, items: tuple[Item, ...], world: World) -> "Counted":
        scenes, branches = Scenes(copies, items, world), dict[str, Branch]()
        start = State.initial(scenes.of_kinds)
        for kind in reversed(copies.kinds):
            below = {x: (Span(1, copies.counts[x], branches[x]),) for x in copies.below[kind]}
            branches[kind] = Branch(start[scenes.of_kinds.named[kind]], below)
        return Counted(scenes, branches[next(iter(copies.kinds))], {})

    def at(self, address: Address) -> Branch:
        branch = self.root
        for kind, copy in address[1:]:
            branch = branch.span(kind, copy)[1].each
        return branch

    def alike(self, address: Address) -> int:
        """How many copies from this one on are known to be in the same state."""
        if not address[1:]:
            return 1
        _, span = self.at(address[:-1]).span(*address[-1])
        assert isinstance(span.copies, int)
        return span.first + span.copies - address[-1][1]

    def change(self, address: Address, new: Callable[[Branch], Branch]) -> "Counted":
        """The state with one copy changed."""
        line = [self.root]
        for kind, copy in address[1:]:
            line.append(line[-1].span(kind, copy)[1].each)
        branch = new(line.pop())
        for kind, copy in reversed(address[1:]):
            branch = line.pop().with_children(kind, copy, 1, Span(copy, 1, branch))
        return Counted(self.scenes, branch, self.charged)

    def with_record(self, address: Address, record: AgentState) -> "Counted":
        return self.change(address, lambda branch: branch.with_record(record))

    def step(self, event: Event) -> Step:
        """The model's step for an event."""
        scene, sums = self.scenes.of(event.agent, event.subject)
        address = self.scenes.copies.address
        branches = {node: self.at(address(node.name)) for node in scene.nodes}

        def rest(group: Group, measure: Local) -> Int:
            named = total(measure(branches[node].record) for node in group.members)
            owner, over = sums[group]
            if isinstance(over, bool):
                return branches[owner].sum(measure, deep=over) - named
            return total(_sum(branches[owner].below[x], measure, False) for x in over) - named

        records = {node: branch.record for node, branch in branches.items()}
        return step(State.of(scene, records, self.charged, rest), move_of(scene, event))

    def after(self, state: State) -> "Counted":
        """The state that follows, given one of the outcomes of `step`."""
        counted = Counted(self.scenes, self.root, state.charged)
        for node in state.changed:
            counted = counted.with_record(self.scenes.copies.address(node.name), state[node])
        return counted


_Sums = dict[Group, tuple[Node, bool | list[str]]]
"""What each group runs over: an agent's descendants (true), children (false) or some kinds of
its children."""


class Scenes:
    """For each event, a scene of its agents and their ancestors."""

    def __init__(self, copies: Copies, items: tuple[Item, ...], world: World) -> None:
        self.copies = copies
        self.of_kinds = one_tree(Tree(tuple(copies.kinds.values()), items), world)
        """With one copy of each kind. Figures and relations are taken from it."""
        self._known: dict[tuple[str, str | None], tuple[Scene, _Sums]] = {}
        for name, kind in copies.kinds.items():
            assert copies.counts[name] == 1 or (kind.role or name) not in kind.after

    def of(self, agent: str, subject: str | None) -> tuple[Scene, _Sums]:
        if (agent, subject) not in self._known:
            ends = (self.copies.address(name) for name in (agent, subject) if name)
            lines = {end[: depth + 1]: None for end in ends for depth in range(len(end))}
            self._known[agent, subject] = self._scene(list(lines))
        return self._known[agent, subject]

    def _scene(self, addresses: list[Address]) -> tuple[Scene, _Sums]:
        kinds, nodes = dict[Node, Node](), dict[Address, Node]()
        for address in addresses:
            kind = self.of_kinds.named[address[-1][0]]
            node = nodes[address] = Node(self.copies.at(address).name, kind.figures)
            parent = nodes.get(address[:-1])
            node.parent = parent or Ref([])
            node.line = [(True, node), *(parent.line if parent else ())]
            kinds[node] = kind
        scene = replace(
            self.of_kinds,
            nodes=list(kinds),
            siblings=lambda x, y: x is not y and x.parent is y.parent,
            grades=lambda x, y: self.of_kinds.grades(kinds[x], kinds[y]),
        )
        scene.named_items = self.of_kinds.named_items
        return scene, dict(each for node in kinds for each in _groups(node, kinds))


def _groups(
    node: Node, kinds: Mapping[Node, Node]
) -> Iterator[tuple[Group, tuple[Node, bool | list[str]]]]:
    """Give a node the groups that its kind has. Those not below it are among its siblings."""
    for relation, of_kind in kinds[node].groups.items():
        group = node.groups[relation] = Group()
        down = relation in ("children", "below")
        owner = node.parent if isinstance(node.parent, Node) and not down else node
        for other, kind in kinds.items():
            if of_kind.contains(kind) and any(above is owner for _, above in other.line[1:]):
                group.add(other)
        among = [] if down else [x.name for x in of_kind.members if x is not kinds[owner]]
        yield group, (owner, relation == "below" if down else among)

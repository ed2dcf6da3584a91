"""One view of a design's tree: some agents are named, and the rest appear only in the sums.

Of 1,000 workers, one or two are named and stand in for the others. So a formula about the view is
as large for 1,000 copies as for 10. A view may also name every agent, or just one line of them.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self

from budgetproof.kernel.ceilings import sums_defined
from budgetproof.kernel.counted import Branch, Counted
from budgetproof.kernel.facts import facts
from budgetproof.kernel.invariants import Move
from budgetproof.kernel.kinds import Kinds
from budgetproof.kernel.library import Library
from budgetproof.kernel.theorems import values_of
from budgetproof.kernel.turns import SUMS, Wave, any_loop, is_per_wave
from budgetproof.semantics.figures import labelled
from budgetproof.semantics.machine import MISHAPS, TRANSITIONS, every_move, step
from budgetproof.semantics.properties import Always, Property
from budgetproof.semantics.scene import Group, Node
from budgetproof.semantics.state import State
from budgetproof.semantics.step import Step, SymbolicEvent
from budgetproof.semantics.trees import one_tree
from budgetproof.semantics.turns import in_wave, still_to_start
from budgetproof.semantics.world import World
from budgetproof.solver import checkpoint
from budgetproof.terms import Bool, IntTerm, Value, all_of, implies
from budgetproof.terms.rewriting import Substitution
from budgetproof.vocabulary import EVENTS, Agent, Tree

_GHOSTS = ("memory", *SUMS, "x.loop_")
"""Variables of `any_loop` that a view does not have, and bounds that may not be proved yet."""


class View:
    """An arbitrary state of a design. In a `clean` one, only events that go well can happen.

    Each of the `agents` has its kind as its role. `stands_for` says how many more children of its
    parent it stands in for, each with its whole subtree. If `others` is set, there may be any
    further agents and items besides.
    """

    def __init__(
        self,
        kinds: Kinds,
        world: World,
        agents: Sequence[Agent],
        stands_for: Mapping[str, int] = MappingProxyType({}),
        *,
        others: bool = False,
    ) -> None:
        self.clean = kinds.clean
        self.tree = Tree(tuple(agents), () if others else kinds.design.items)
        listed = tuple(replace(x, reads=()) for x in agents) if others else self.tree.agents
        self.scene = one_tree(Tree(listed, self.tree.items), world)
        self.scene.stored = kinds.stored
        self.nodes = self.scene.nodes
        self.kind = {node: x.role or x.name for node, x in zip(self.nodes, agents, strict=True)}
        self._stands_for = stands_for
        self.unnamed: dict[Group, dict[Node, int]] = {}
        """For each sum, how many unnamed members each named one stands in for."""
        for position, (node, agent) in enumerate(zip(self.nodes, agents, strict=True)):
            known = kinds.figures[self.kind[node]]
            figures = known.without_named_items() if others else copy(known)
            figures.reads, figures.ceilings = node.figures.reads, kinds.ceilings[self.kind[node]]
            node.figures = figures
            for relation, group in node.groups.items():
                name = f"others{position}.{relation}"
                if others:
                    has_others = relation != "inputs" or bool(agent.after)
                    node.groups[relation] = Group(group.members, name, has_others)
                elif stands_for:
                    self._count_unnamed(group, name, below=node if relation == "below" else None)
        self.state = State.any(self.scene)
        self._variables = dict(self.state.entries())
        self._known: tuple[Library, Bool] | None = None

    @classmethod
    def after(cls, kinds: Kinds, world: World, state: Counted) -> tuple[Self, dict[str, Value]]:
        """A view with one stand-in for siblings that are in the same state, and that state."""
        items, by_name = state.scenes.of_kinds.items, {x.name: x for x in kinds.agents}
        agents: list[Agent] = []
        stands_for: dict[str, int] = {}
        values = {f"charged.{x}": state.charged.get(item, False) for x, item in labelled(items)}
        examples: dict[object, tuple[str, Branch]] = {}

        def children(branch: Branch) -> Counter[object]:
            found: Counter[object] = Counter()
            for kind, span in ((x, span) for x, spans in branch.below.items() for span in spans):
                below = frozenset(children(span.each).items())
                likeness = (kind, *span.each.record.entries(items), below)
                examples.setdefault(likeness, (kind, span.each))
                found[likeness] += span.copies  # type: ignore[assignment]
            return found

        def name(kind: str, branch: Branch, parent: str | None, copies: int) -> None:
            own = str(len(agents))
            agents.append(replace(by_name[kind], name=own, parent=parent, role=kind))
            stands_for[own] = copies - 1
            values.update({f"s{own}.{x}": y for x, y in branch.record.entries(items)})  # type: ignore[misc]
            for likeness, count in children(branch).items():
                name(*examples[likeness], own, count)

        name(kinds.agents[0].name, state.root, None, 1)
        return cls(kinds, world, agents, stands_for), values  # type: ignore[return-value]

    @cached_property
    def initial(self) -> dict[str, Value]:
        """The first value of each variable of the named agents."""
        return dict(State.initial(self.scene).entries())

    def known(self, library: Library) -> Bool:
        """What the lemmas say of every state that can be reached. A fault voids them all."""
        if self.scene.world.faults:
            return True
        if not self._known or self._known[0] is not library:
            known = all_of(
                *(sums_defined(self.state, node) for node in self.nodes),
                facts(library.lemmas, self.state, self.nodes),
                *(each for node in self.nodes for each in self._of_loops(library, node)),
            )
            self._known = library, known
        return self._known[1]

    @cached_property
    def steps(self) -> list[Step]:
        """The events of the named agents. Each amount is a variable with the name of its field.

        An event of an unnamed agent is one of its stand-in, with the two copies swapped.
        """
        found = []
        for node in self.nodes:
            for kind in (x for x in TRANSITIONS if not (self.clean and x in MISHAPS)):
                checkpoint()
                for event in every_move(self.scene, node, kind, "event"):
                    amounts: dict[str, Any] = {x: IntTerm(x) for x in amounts_of(event)}
                    if self.clean:
                        amounts["unresolved"] = 0
                    taken = step(self.state, replace(event, **amounts))
                    if taken.possible is not False:
                        found.append(taken)
        return found

    def outcomes(self, taken: Step) -> Iterator[Move]:
        """That a step is accepted, and that it is refused."""
        yield self._move(taken, taken.accepted, taken.attempt)
        if taken.if_refused and not self.clean:
            yield self._move(taken, taken.refused, taken.if_refused)

    def moves(self) -> Iterator[Move]:
        return (move for taken in self.steps for move in self.outcomes(taken))

    def holds(self, goal: Property, kind: str | None = None) -> Bool:
        """A goal, of the named agents or of those of one kind."""
        nodes = [node for node in self.nodes if kind in (None, self.kind[node])]
        if isinstance(goal, Always):
            return all_of(*(goal.holds(self.state, node) for node in nodes))
        steps = (x for x in self.steps if x.move.agent in nodes)
        return all_of(*(implies(self.happens(x), goal.at(x)) for x in steps))

    def happens(self, taken: Step) -> Bool:
        return taken.possible & taken.accepted if self.clean else taken.possible

    def _move(self, taken: Step, condition: Bool, after: State) -> Move:
        guard = taken.possible & condition
        entries = () if guard is False else after.entries(after.changed)
        updates = {name: term for name, term in entries if term is not self._variables[name]}
        return Move(taken.move.kind, guard, updates)

    def _of_loops(self, library: Library, node: Node) -> Iterator[Bool]:
        """The lemmas about loops that speak of waves or of what is kept back, and of no memory."""
        lemmas = [x for x in library.loop_lemmas if not any(y.startswith(_GHOSTS) for y in x.reads)]
        figures, blank = values_of(node.figures.ceilings), any_loop()
        for role, per_turn in node.figures.waves.items():
            counts = (in_wave(role, "live"), in_wave(role, "done"), still_to_start(role))
            sums = (self.state.sum("children", node, each) for each in counts)
            wave = Wave(per_turn, self.state[node].started[role], *sums)
            instance = Substitution(figures | blank._replace(me=self.state[node], wave=wave).flat())
            yield from (instance(x.statement) for x in lemmas if any(map(is_per_wave, x.reads)))
        if node.figures.loops:
            instance = Substitution(figures | blank._replace(me=self.state[node]).flat())
            yield from (instance(x.statement) for x in lemmas if "me.kept_back" in x.reads)

    def _count_unnamed(self, group: Group, name: str, below: Node | None) -> None:
        counts = {member: self._copies(member, below) - 1 for member in group.members}
        if any(counts.values()):
            group.others = group.others or name
            self.unnamed[group] = counts

    def _copies(self, member: Node, below: Node | None) -> int:
        """How many agents like it there are below an ancestor, or else among its siblings."""
        copies = 1
        for _, node in member.line:
            if node is below:
                break
            copies *= 1 + self._stands_for.get(node.name, 0)
            if below is None:
                break
        return copies


def amounts_of(event: SymbolicEvent) -> tuple[str, ...]:
    """The fields of an event that are variables."""
    return tuple(x for x in (*EVENTS[event.kind], "cost") if isinstance(getattr(event, x), IntTerm))

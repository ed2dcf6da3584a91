"""Bounded search: every schedule up to some length, on one tree or on all small ones."""

from collections.abc import Sequence
from dataclasses import dataclass

from budgetproof.semantics.machine import moves, step
from budgetproof.semantics.properties import Always, Property
from budgetproof.semantics.scene import Node, Ref, Scene
from budgetproof.semantics.state import State
from budgetproof.semantics.step import NO_ITEM, Step
from budgetproof.semantics.world import World
from budgetproof.solver import Model
from budgetproof.terms import (
    Bool,
    BoolTerm,
    Int,
    all_of,
    any_of,
    implies,
    ite,
    not_,
    total,
    when,
)
from budgetproof.vocabulary import EVENT_KINDS, Event


@dataclass(frozen=True)
class Slot:
    """A place in a schedule: the events that may stand there, each with its condition."""

    options: Sequence[tuple[Bool, Step]]
    after: State
    agent: Int = 0

    def choices(self) -> list[Int]:
        """Which event stands here, as numbers."""
        subject = (
            when(chosen, _position([test for test, _ in each.move.subject.options]))
            for chosen, each in self.options
        )
        return [self.agent, _position([chosen for chosen, _ in self.options]), total(subject)]

    def tests(self) -> list[Bool]:
        """The conditions that say who does what here."""
        agent = self.options[0][1].move.agent
        return [*(chosen for chosen, _ in self.options), *(test for test, _ in agent.options)]

    def amounts(self) -> list[Int]:
        return [
            total(when(chosen, getattr(each.move, field)) for chosen, each in self.options)
            for field in ("tokens", "unresolved")
        ]

    def breaks(self, goal: Property, nodes: Sequence[tuple[Bool, Node]]) -> Bool:
        if isinstance(goal, Always):
            return any_of(*(test & not_(goal.holds(self.after, node)) for test, node in nodes))
        return any_of(*(chosen & not_(goal.at(each)) for chosen, each in self.options))

    def event(self, model: Model) -> Event | None:
        for chosen, each in self.options:
            if model(chosen):
                move = each.move
                agent, subject = (
                    next((node.name for test, node in ref.options if model(test)), None)
                    for ref in (move.agent, move.subject)
                )
                assert agent is not None
                item = None if move.item is NO_ITEM else move.item.name
                tokens, unresolved = model(move.tokens), model(move.unresolved)
                cost = None if move.cost is None else model(move.cost)
                return Event(move.kind, agent, tokens, item, subject, unresolved, cost=cost)
        return None


class Unrolling:
    """One free event after another, from the initial state."""

    def __init__(self, scene: Scene, *, interchangeable: bool) -> None:
        """Interchangeable agents first act in their order, which every tree can be put in."""
        self.scene = scene
        self.slots: list[Slot] = []
        self.facts = scene.facts
        self.present = [(n == 0 or x.figures.has_parent, x) for n, x in enumerate(scene.nodes)]
        self._interchangeable = interchangeable

    def ending(self, goal: Property) -> tuple[Bool, list[Slot]]:
        """That one more event breaks the goal, with the slots of such a schedule."""
        kinds = _kinds_to_search(self.scene.world)
        facts, slot = self._slot([k for k in kinds if isinstance(goal, Always) or k in goal.kinds])
        return all_of(self.facts, facts, slot.breaks(goal, self.present)), [*self.slots, slot]

    def extend(self) -> None:
        """Add an event that leads somewhere: a shortest schedule has no other before its end."""
        facts, slot = self._slot(_kinds_to_search(self.scene.world), idle=False)
        self.facts &= facts
        self.slots.append(slot)

    def _slot(self, kinds: Sequence[str], *, idle: bool = True) -> tuple[Bool, Slot]:
        scene, prefix = self.scene, f"event{len(self.slots) + 1}"
        state = self.slots[-1].after if self.slots else State.initial(scene)
        nodes = scene.nodes[: len(self.slots) + 1 if self._interchangeable else None]
        who, whom = (_one_of(f"{prefix}.{name}", len(nodes)) for name in ("agent", "subject"))
        facts = []
        for n in range(1, len(nodes)):
            acted = any_of(*(slot.agent == n - 1 for slot in self.slots))
            in_order = acted | (not self._interchangeable)
            facts.append(implies(who[n], self.present[n][0] & in_order))
        agent, subject = (
            Ref(list(zip(tests, nodes, strict=True)), certain=True) for tests in (who, whom)
        )
        steps = [
            step(state, x) for kind in kinds for x in moves(scene, kind, agent, prefix, subject)
        ]
        steps = [x for x in steps if x.possible is not False and (idle or x.after is not state)]
        options = list(zip(_one_of(f"{prefix}.kind", len(steps)), steps, strict=True))
        after = state
        for chosen, each in options:
            after = after.where(chosen, each.after)
        facts += [bool(steps), *(implies(chosen, each.possible) for chosen, each in options)]
        return all_of(*facts), Slot(options, after, _position(who))


def _one_of(name: str, count: int) -> list[Bool]:
    """Conditions of which exactly one holds."""
    tests: list[Bool] = []
    none_yet: Bool = True
    for n in range(count):
        this = BoolTerm(f"{name}.{n}") if n < count - 1 else True
        tests.append(none_yet & this)
        none_yet &= not_(this)
    return tests


def _position(tests: Sequence[Bool]) -> Int:
    position: Int = 0
    for n, test in enumerate(tests):
        position = ite(test, n, position)
    return position


def events_in(slots: Sequence[Slot], model: Model) -> tuple[Event, ...]:
    return tuple(event for slot in slots if (event := slot.event(model)))


def _kinds_to_search(world: World) -> list[str]:
    """The events that its traits allow. A proof covers every event."""
    return [
        kind
        for kind in EVENT_KINDS
        if all(world.traits[trait] is not False for trait in EVENT_KINDS[kind].traits)
    ]

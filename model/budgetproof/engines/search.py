"""Bounded search: every schedule up to some length, on one tree or on all small ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from budgetproof.smt.machine import kinds_to_search, step
from budgetproof.smt.properties import Always, Property
from budgetproof.smt.scene import Node, Ref, Scene
from budgetproof.smt.state import State
from budgetproof.smt.step import NO_ITEM, Move, Step
from budgetproof.smt.terms import Bool, Int, IntTerm, all_of, any_of, implies, not_
from budgetproof.solver import Model
from budgetproof.vocabulary import EVENTS, Event


@dataclass(frozen=True)
class Slot:
    """A place in a schedule: the events that may stand there, each with its condition."""

    options: Sequence[tuple[Bool, Step]]
    after: State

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
                return Event(
                    move.kind, agent, model(move.tokens), item, subject, model(move.unresolved)
                )
        return None


def moves(scene: Scene, kind: str, agent: Ref, prefix: str, subject: Ref) -> Iterator[Move]:
    """An agent's events of one kind, with variables for their amounts."""
    fields = EVENTS[kind]
    tokens, unresolved = (
        IntTerm(f"{prefix}.{field}") if field in fields else 0 for field in ("tokens", "unresolved")
    )
    for item in scene.items if "item" in fields else [NO_ITEM]:
        yield Move(kind, agent, tokens, item, subject if "subject" in fields else Ref([]), unresolved)


class Unrolling:
    """One free event after another, from the initial state."""

    def __init__(self, scene: Scene, *, interchangeable: bool) -> None:
        """Interchangeable agents first act in their order, which every tree can be put in."""
        self.scene = scene
        self.slots: list[Slot] = []
        self.facts = scene.facts
        self.choices: list[IntTerm] = []
        self.amounts: list[Int] = []
        self.present = [(n == 0 or x.figures.has_parent, x) for n, x in enumerate(scene.nodes)]
        self._interchangeable = interchangeable
        self._acted: list[Bool] = [False] * len(scene.nodes)

    def extend(self) -> Slot:
        """Add one event."""
        scene, prefix = self.scene, f"event{len(self.slots) + 1}"
        state = self.slots[-1].after if self.slots else State.initial(scene)
        kind, who, whom = (IntTerm(f"{prefix}.{name}") for name in ("kind", "agent", "subject"))
        reach = len(self.slots) + 1 if self._interchangeable else len(scene.nodes)
        nodes = scene.nodes[:reach]
        agent = Ref([(who == n, x) for n, x in enumerate(nodes)]) if self.slots else nodes[0]
        subject = Ref([(whom == n, x) for n, x in enumerate(nodes)])
        facts = [who >= 0, who < len(nodes), whom >= 0, whom < len(nodes)]
        for n in range(1, len(nodes)):
            in_order = self._acted[n - 1] | (not self._interchangeable)
            facts.append(implies(who == n, self.present[n][0] & in_order))
        self._acted = [acted | (who == n) for n, acted in enumerate(self._acted)]

        candidates = [
            move
            for each in kinds_to_search(scene.world)
            for move in moves(scene, each, agent, prefix, subject)
        ]
        steps = [(kind == n, step(state, move)) for n, move in enumerate(candidates)]
        options = [(chosen, each) for chosen, each in steps if each.possible is not False]
        after = state
        for chosen, each in options:
            after = after.where(chosen, each.after)
        facts.append(any_of(*(chosen & each.possible for chosen, each in options)))
        self.facts = all_of(self.facts, *facts)
        self.choices += [who, kind, whom]
        for field in ("tokens", "unresolved"):
            self.amounts.append(IntTerm(f"{prefix}.{field}"))
            self.facts &= self.amounts[-1] >= 0
        self.slots.append(Slot(options, after))
        return self.slots[-1]


def events_in(slots: Sequence[Slot], model: Model) -> tuple[Event, ...]:
    return tuple(event for slot in slots if (event := slot.event(model)))

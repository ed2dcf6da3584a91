"""One known tree as a transition system, cut down to what one goal depends on.

The general engines work on this. It is made by applying each event of the model to a state of
variables, so it knows no event's meaning. Two cuts make it small, and neither changes a verdict:

- A variable that no possible event changes is a constant. That is found as an induction: suppose
  that nothing changes, see what events change all the same, and go on until nothing more does.
- Only the variables that the goal reads are kept, with those that an event which changes a kept one
  reads. An event that changes nothing kept is left out: nothing kept can tell that it happened.

Copies of a kind are cut alike, so that a search can still swap them.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from budgetproof.semantics.guarantees import GUARANTEES, root_never_returns
from budgetproof.semantics.machine import TRANSITIONS, every_move, step
from budgetproof.semantics.properties import Always, Property
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State
from budgetproof.semantics.step import NO_ITEM, Step, SymbolicEvent
from budgetproof.semantics.trees import one_tree, traits_of
from budgetproof.semantics.world import World
from budgetproof.solver import checkpoint
from budgetproof.terms import Bool, IntTerm, Term, Value, all_of, any_of, not_, variables
from budgetproof.terms.rewriting import Substitution, bounds, conjuncts, outcomes
from budgetproof.vocabulary import EVENTS, Event, Phase, Rules, Tree

MISHAPS = ("fail", "abort", "cancel")
"""A smooth run has none of these, no refusal, and nothing unresolved."""


@dataclass(frozen=True, eq=False)
class Move:
    """One event, either accepted or refused. Its amounts are variables, or are in `event`."""

    event: Event | None
    """`None` stands for no event: the guard says that the state itself breaks the goal."""
    amounts: tuple[str, ...]
    """The fields of the event that are variables, each under the field's name."""
    guard: Bool
    updates: Mapping[str, Value]

    def at(self, values: Sequence[int]) -> tuple[Event, ...]:
        """Its event, if it has one, with these amounts."""
        fields: dict[str, Any] = dict(zip(self.amounts, values, strict=True))
        return (replace(self.event, **fields),) if self.event else ()

    def under(self, new: Substitution) -> "Move | None":
        """The move after a substitution, or `None` if it cannot happen."""
        guard, fixed = new(self.guard), {}
        for name in self.amounts:
            lower, upper = ([x for x in xs if isinstance(x, int)] for xs in _bounds(guard, name))
            if lower and upper and max(lower) >= min(upper):
                fixed[name] = max(lower)
        fix = Substitution(fixed) if fixed else lambda term: term
        if (guard := fix(guard)) is False:
            return None
        return Move(
            self.event and replace(self.event, **fixed),  # type: ignore[arg-type]
            tuple(name for name in self.amounts if name not in fixed),
            guard,
            {name: fix(new(term)) for name, term in self.updates.items()},
        )


def _amounts(move: SymbolicEvent) -> tuple[str, ...]:
    """The fields that are variables."""
    return tuple(x for x in (*EVENTS[move.kind], "cost") if isinstance(getattr(move, x), IntTerm))


def _bounds(guard: Bool, name: str) -> tuple[Sequence[Value], Sequence[Value]]:
    return bounds(conjuncts(guard), name)


@dataclass(frozen=True, eq=False)
class System:
    """The goal is broken exactly if moves lead from `initial` to a state that has a breach."""

    model: "TreeModel"
    initial: Mapping[str, Any]
    """Each variable that is kept, in the order of the agents, with its first value."""
    moves: Sequence[Move]
    breaches: Sequence[Move]
    """The last steps that break the goal. They have no updates."""
    anonymous: bool
    """Whether the goal treats all copies of a kind alike."""


class TreeModel:
    """The model's events on one tree. If `smooth`, only those of a run in which all goes well."""

    def __init__(
        self,
        tree: Tree,
        rules: Rules,
        faults: frozenset[str] = frozenset(),
        *,
        smooth: bool = False,
    ) -> None:
        self.tree, self.rules, self.faults, self.smooth = tree, rules, faults, smooth
        self.position = {agent.name: n for n, agent in enumerate(tree.agents)}
        self.traits = traits_of(tree.agents, tree.items)
        self.scene = one_tree(tree, World.of(rules, self.traits, faults))
        self.state = State.any(self.scene)
        self.terms = dict(self.state.entries())
        self.initial: dict[str, Any] = {
            name: value if isinstance(value, bool) else int(value)  # type: ignore[arg-type]
            for name, value in State.initial(self.scene).entries()
        }
        self._steps = [x for node in self.scene.nodes for x in self._steps_of(node)]
        self.values = {name: {value} for name, value in self.initial.items()}
        """Every value that a variable can have, for those that have only a few."""
        self._moves, self.simplify = self._spread()

    def system(self, goal: Property) -> System:
        moves = self._moves
        breaches = [x for move in self._breaches(goal) if (x := move.under(self.simplify))]
        kept: set[str] = set()
        wanted = variables(move.guard for move in breaches)
        while new := {x for name in wanted - kept for x in self.alike.get(name, ())}:
            kept |= new
            changed = [(x, [x.updates[name] for name in new & x.updates.keys()]) for x in moves]
            wanted = variables(y for x, terms in changed if terms for y in (x.guard, *terms))
        cut = [
            replace(move, updates=updates)
            for move in moves
            if (updates := {name: x for name, x in move.updates.items() if name in kept})
        ]
        initial = {name: value for name, value in self.initial.items() if name in kept}
        return System(self, initial, cut, breaches, is_anonymous(goal))

    @cached_property
    def shapes(self) -> Sequence[int]:
        """A number for each agent. Siblings that have the same one are copies, subtree and all."""
        below: dict[str | None, list[int]] = defaultdict(list)
        numbers: dict[object, int] = {}
        shapes = []
        for agent in reversed(self.tree.agents):
            nameless = replace(agent, name="", parent=None, role=agent.role or agent.name)
            shapes.append(numbers.setdefault((nameless, *below[agent.name]), len(numbers)))
            below[agent.parent].append(shapes[-1])
        return shapes[::-1]

    @cached_property
    def alike(self) -> Mapping[str, Sequence[str]]:
        """For each variable, the same one in every agent of that shape."""
        found: dict[object, list[str]] = defaultdict(list)
        for name in self.initial:
            position = owner(name)
            key = name if position is None else (self.shapes[position], name.partition(".")[2])
            found[key].append(name)
        return {name: names for names in found.values() for name in names}

    def _spread(self) -> tuple[Sequence[Move], Substitution]:
        """Complete `values`. This gives the moves that may happen, and a substitution by them."""
        values, every = self.values, [x for taken in self._steps for x in self._branches(taken)]
        while True:
            checkpoint()
            constants = {name: min(cases) for name, cases in values.items() if len(cases) == 1}
            known = Substitution(constants, {name: set(x) for name, x in values.items()})
            moves = [x for move in every if (x := move.under(known)) and self._has_phase(x)]
            grew = False
            for name, term in (each for move in moves for each in move.updates.items()):
                for value in outcomes(term) if name in values else ():
                    if value is self.terms[name] or name not in values:
                        continue
                    if isinstance(value, Term) or len(values[name] | {value}) > _MOST_VALUES:
                        grew = True
                        for each in self.alike[name]:
                            del values[each]
                    elif value not in values[name]:
                        grew = True
                        for each in self.alike[name]:
                            values[each].add(value)
            if not grew:
                return [self._changes(move, constants) for move in moves], known

    def _has_phase(self, move: Move) -> bool:
        """False if its guard folds to false in each phase that its agent can be in."""
        assert move.event
        phase = f"s{self.position[move.event.agent]}.phase"
        cases = self.values.get(phase, Phase)
        return any(Substitution({phase: each})(move.guard) is not False for each in cases)

    def _changes(self, move: Move, constants: Mapping[str, Value]) -> Move:
        updates = {
            name: term
            for name, term in move.updates.items()
            if name not in constants and term is not self.terms[name]
        }
        return replace(move, updates=updates)

    def _steps_of(self, node: Node) -> Iterator[Step]:
        for kind in TRANSITIONS:
            checkpoint()
            if not (self.smooth and kind in MISHAPS):
                for move in every_move(self.scene, node, kind, "event"):
                    fields = _amounts(move)
                    amounts: dict[str, Any] = {x: IntTerm(x) for x in fields}
                    amounts |= {"unresolved": 0} if self.smooth else {}
                    taken = step(self.state, replace(move, **amounts))
                    if taken.possible is not False:
                        yield taken

    def _branches(self, taken: Step) -> Iterator[Move]:
        yield self._move(taken, taken.accepted, taken.attempt)
        if taken.if_refused and not self.smooth:
            yield self._move(taken, taken.refused, taken.if_refused)

    def _breaches(self, goal: Property) -> Iterator[Move]:
        if isinstance(goal, Always):
            broken = (not_(goal.holds(self.state, node)) for node in self.scene.nodes)
            yield Move(None, (), any_of(*broken), {})
        else:
            for taken in self._steps:
                allowed = taken.accepted if self.smooth else True
                yield self._move(taken, allowed & not_(goal.at(taken)), self.state)

    def _move(self, taken: Step, condition: Bool, after: State) -> Move:
        move = taken.move
        agent, subject = (
            next((node.name for _, node in ref.options), None) for ref in (move.agent, move.subject)
        )
        assert agent is not None
        item = None if move.item is NO_ITEM else move.item.name
        guard = all_of(taken.possible, condition)
        entries = () if guard is False or after is self.state else after.entries()
        return Move(
            Event(move.kind, agent, item=item, subject=subject),
            _amounts(move),
            guard,
            {name: term for name, term in entries if term is not self.terms[name]},
        )


_MOST_VALUES = 7


def is_anonymous(goal: Property) -> bool:
    """Whether a goal is known to treat all copies alike. A user's own may name one of them."""
    plain = getattr(goal.holds, "func", goal.holds)
    return any(plain is each.holds for each in (*GUARANTEES.values(), root_never_returns))


def owner(name: str) -> int | None:
    """The position in the tree of the agent that a variable belongs to: 3 for `s3.debits`."""
    prefix = name.partition(".")[0]
    return int(prefix[1:]) if prefix[1:].isdigit() else None

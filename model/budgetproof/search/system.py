"""One known tree as a transition system, cut down to what one goal depends on.

The general engines work on this. It is made by applying each event of the model to a state of
variables, so it knows no event's meaning. Two cuts make it small:

- A variable that no possible event changes is a constant. That is found as an induction: suppose
  that nothing changes, see what events change all the same, and go on until nothing more does.
- The cone of influence: only the variables that the goal reads are kept, with those that an event
  which changes a kept one reads. An event that changes nothing kept is left out.

Copies of a kind are cut alike, so that a search can still swap them.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from budgetproof.kernel.view import View, amounts_of
from budgetproof.search import thresholds
from budgetproof.search.formulas import Narrowing, bounds, conjuncts, outcomes
from budgetproof.semantics.guarantees import GUARANTEES, bill, peak, root_never_returns
from budgetproof.semantics.properties import Always, Property
from budgetproof.semantics.step import NO_ITEM, Step
from budgetproof.solver import checkpoint
from budgetproof.terms import Bool, Term, Value, any_of, not_, variables
from budgetproof.terms.rewriting import Substitution
from budgetproof.vocabulary import Event, Phase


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
    """The events of a view that names every agent."""

    def __init__(self, view: View) -> None:
        self.view, self.tree, self.scene, self.state = view, view.tree, view.scene, view.state
        self.position = {agent.name: n for n, agent in enumerate(view.tree.agents)}
        self.terms = dict(self.state.entries())
        self.initial: dict[str, Any] = {
            name: value if isinstance(value, bool) else int(value)  # type: ignore[arg-type]
            for name, value in view.initial.items()
        }
        self.values = {name: {value} for name, value in self.initial.items()}
        """Every value that a variable can have, for those that have only a few."""
        self._moves, self.simplify = self._spread()

    def system(self, goal: Property, kind: str | None = None) -> System:
        """For a goal of all agents, or of those of one kind."""
        moves = self._moves
        breaches = [x for move in self._breaches(goal, kind) if (x := move.under(self.simplify))]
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
    def facts(self) -> list[Bool]:
        """That each variable with few values has one of them. An invariant may rest on that."""
        few = ((self.terms[name], sorted(values)) for name, values in self.values.items())
        return [any_of(*(term == x for x in values)) for term, values in few]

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
        values, every = self.values, [x for taken in self.view.steps for x in self._branches(taken)]
        while True:
            checkpoint()
            constants = {name: min(cases) for name, cases in values.items() if len(cases) == 1}
            known = Narrowing(constants, {name: set(x) for name, x in values.items()})
            moves = [x for move in every if (x := move.under(known)) and self._has_phase(x)]
            grew = False
            for name, term in (each for move in moves for each in move.updates.items()):
                for value in outcomes(term) if name in values else ():
                    if value is self.terms[name] or name not in values:
                        continue
                    if (
                        isinstance(value, Term)
                        or len(values[name] | {value}) > thresholds.FEW_VALUES
                    ):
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

    def _branches(self, taken: Step) -> Iterator[Move]:
        for outcome in self.view.outcomes(taken):
            yield _move(taken, outcome.guard, outcome.updates)

    def _breaches(self, goal: Property, kind: str | None) -> Iterator[Move]:
        if isinstance(goal, Always):
            yield Move(None, (), not_(self.view.holds(goal, kind)), {})
        else:
            for taken in self.view.steps:
                yield _move(taken, self.view.happens(taken) & not_(goal.at(taken)), {})


def _move(taken: Step, guard: Bool, updates: Mapping[str, Value]) -> Move:
    move = taken.move
    agent, subject = (
        next((node.name for _, node in ref.options), None) for ref in (move.agent, move.subject)
    )
    assert agent is not None
    item = None if move.item is NO_ITEM else move.item.name
    return Move(
        Event(move.kind, agent, item=item, subject=subject), amounts_of(move), guard, updates
    )


def is_anonymous(goal: Property) -> bool:
    """Whether a goal is known to treat all copies alike. A user's own may name one of them."""
    plain = getattr(goal.holds, "func", goal.holds)
    return any(
        plain is each.holds for each in (*GUARANTEES.values(), root_never_returns, peak, bill)
    )


def owner(name: str) -> int | None:
    """The position in the tree of the agent that a variable belongs to: 3 for `s3.debits`."""
    prefix = name.partition(".")[0]
    return int(prefix[1:]) if prefix[1:].isdigit() else None

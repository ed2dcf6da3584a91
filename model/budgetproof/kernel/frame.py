"""One arbitrary step of an arbitrary tree: what every induction is about. Trusted.

A frame names each agent that the event involves, and one more:

    a   the agent that acts
    p   its parent
    s   the event's subject, if it has one other than these two
    u   the observer, who is any other agent

An event writes only those that it involves. So an invariant that is kept at each of the four is
kept everywhere, since the observer could be anyone.

A property of steps is not about the observer, which leaves us free to choose who that is. If the
property fails because some pool far up the line is full, we choose the agent with that pool. Then
the solver knows which figures are at fault, and can apply the lemmas to them. But the observer is
one agent. With two statements about a line, "each pool fits" and "each spend limit fits", it would
be false to say that both fail at the observer if they fail at all: they may fail at two ancestors.
So `_observer_is_culprit` takes a list, and says it only of the first statement there that is false.
An invariant has no such freedom, as its observer is whoever it is being shown of.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from budgetproof.kernel.any_tree import AnyState, Line, Sample
from budgetproof.semantics.figures import ItemFigures
from budgetproof.semantics.guarantees import PREMISES, loops_within_bounds
from budgetproof.semantics.machine import TRANSITIONS, step
from budgetproof.semantics.record import PER_ITEM, AgentState
from budgetproof.semantics.scene import Node, Ref
from budgetproof.semantics.step import NO_AGENT, NO_ITEM, Step, SymbolicEvent
from budgetproof.semantics.world import World
from budgetproof.terms import (
    Bool,
    BoolTerm,
    Int,
    IntTerm,
    Lump,
    Value,
    all_of,
    implies,
    not_,
    subterms,
    variables,
    when,
)
from budgetproof.vocabulary import EVENTS

_PREMISES = PREMISES | {loops_within_bounds.name: loops_within_bounds}


class Frame(Sample):
    """A sample of any tree, with the steps that its first agent can take."""

    def __init__(self, world: World, names: Sequence[str]) -> None:
        super().__init__(world, names)
        self._steps: dict[str, Step] = {}

    @property
    def involved(self) -> Sequence[Node]:
        """All but the observer."""
        return self.agents[:-1]

    def step(self, kind: str) -> Step:
        """An event of a kind, with arbitrary fields. If it has an item, that is the first."""
        if kind not in self._steps:
            fields = EVENTS[kind]
            amounts: dict[str, Any] = {
                x: IntTerm(x) for x in fields if x not in ("item", "subject")
            }
            amounts["cost"] = IntTerm("cost")
            involved = [(IntTerm("subject") == n, x) for n, x in enumerate(self.involved)]
            subject = Ref(involved) if "subject" in fields else NO_AGENT
            item = self.items[0] if "item" in fields else NO_ITEM
            move = SymbolicEvent(kind, self.agents[0], item=item, subject=subject, **amounts)
            exists = "subject" not in fields or subject.test(lambda _: True)
            self._steps[kind] = step(self.state, move).needs(exists)
        return self._steps[kind]

    def happens(self, step: Step, but: Collection[str] = ()) -> Bool:
        """That an event is possible, and keeps the premises that are taken as proved."""
        taken = (
            (self.world.premises[name], each) for name, each in _PREMISES.items() if name not in but
        )
        kept = (implies(on, each.at(step)) for on, each in taken if on is not False)
        return all_of(step.possible, *kept)

    def observers(self, step: Step, statement: Bool) -> list[Bool]:
        """Ways to choose the observer for a statement about a step. Every real step has an observer
        for each way, so it is enough to prove the statement given one of them."""
        passed: Bool = True
        in_checks: list[tuple[Bool, Line]] = []
        for check in step.checks:
            in_checks += [(passed & check.fails, line) for line in _lines(check.fails)]
            passed &= not_(check.fails)
        outcomes = [x for check in step.checks for x in (check.fails, not_(check.fails))]
        own: list[tuple[Bool, Line]] = [(True, line) for line in _lines(statement, outcomes)]
        ahead = own if len(in_checks + own) > 1 else []
        orders = [in_checks + own, *([each, *in_checks] for each in ahead)]
        return [_observer_is_culprit(order) for order in orders]

    def singles_out_items(self, statement: Bool, but: ItemFigures = NO_ITEM) -> bool:
        """Whether it speaks of a named item, or of the unnamed ones, outside a total over all."""
        own = self._variables_of_items
        singled = {name for item, names in own.items() if item is not but for name in names}
        parts = subterms([statement], within=lambda term: not isinstance(term, Lump))
        return any(not term.args and term.op in singled for term in parts)

    @cached_property
    def _variables_of_items(self) -> dict[ItemFigures | None, set[str]]:
        """Those of each named item, and under `None` those that stand for all the others."""
        records = [self.state[node] for node in self.agents]
        terms: dict[ItemFigures | None, list[Value]] = {
            item: [
                *(item.tokens, item.has_handle, item.handle, self.state.charged[item]),
                *(record.figures.reads[item] for record in records),
                *(getattr(record, name)[item] for record in records for name in PER_ITEM),
            ]
            for item in self.items
        }
        rests = [(x.other_items, x.other_handles) for x in records]
        rests += [(x.figures.other_reads, x.figures.other_handles) for x in records]
        terms[None] = [rest for pair in rests for rest in pair]
        traits = variables(self.world.traits.values())
        return {item: variables(values) - traits for item, values in terms.items()}


class Frames:
    """The frames of one world."""

    kinds = tuple(TRANSITIONS)

    def __init__(self, world: World) -> None:
        self.world = world

    @cached_property
    def single(self) -> Frame:
        """Any one agent, for what is shown in one state."""
        return Frame(self.world, "x")

    @cached_property
    def step(self) -> Frame:
        return Frame(self.world, "apu")

    @cached_property
    def with_subject(self) -> Frame:
        return Frame(self.world, "apsu")

    def of(self, kind: str) -> Frame:
        return self.with_subject if "subject" in EVENTS[kind] else self.step


def instead(taken: Step, kind: str) -> Step:
    """Another event from the same state, by the same agent and with the same fields."""
    state, agent = taken.before, taken.move.agent
    if not isinstance(state, AnyState):
        return step(state, replace(taken.move, kind=kind))
    # In a real tree it has a price of its own, and may have to wait for its wave or a restart.
    other = step(state, replace(taken.move, kind=kind, cost=IntTerm(f"cost.{kind}")))
    in_waves = agent.figures.has_per_turn | state.some("children", agent, _has_per_turn)
    waits = kind in ("spawn", "call", "compact") and in_waves | agent.figures.has_per_restart
    return other.needs(implies(waits, BoolTerm(f"waves_allow.{kind}")))


def _has_per_turn(agent: AgentState) -> Int:
    return when(agent.figures.has_per_turn)


def _observer_is_culprit(candidates: Sequence[tuple[Bool, Line]]) -> Bool:
    """That the first line which is false, of those whose condition holds, fails at a named agent.

    No condition and no line depends on who the observer is. So in a real step we can find that
    first line, and only then make the ancestor at which it fails the observer.
    """
    claim: Bool = True
    for condition, line in reversed(candidates):
        chosen = condition & not_(line)
        claim = implies(chosen, not_(line.named)) & (chosen | claim)
    return claim


def _lines(statement: Bool, skipping: Sequence[Bool] = ()) -> Iterator[Line]:
    skipped = {id(each) for each in skipping}
    parts = subterms([statement], within=lambda x: id(x) not in skipped and not isinstance(x, Line))
    return iter({x.rest.op: x for x in parts if isinstance(x, Line)}.values())

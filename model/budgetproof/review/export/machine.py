"""The machine: one arbitrary step of any tree, under any rules."""

from collections.abc import Callable
from dataclasses import asdict
from functools import cache, partial
from typing import Any

from budgetproof.claims import folder
from budgetproof.kernel.any_tree import Sample
from budgetproof.kernel.facts import facts
from budgetproof.kernel.library import Library
from budgetproof.review import protocol
from budgetproof.review.export import answers
from budgetproof.semantics.figures import SCALARS, Figures
from budgetproof.semantics.machine import step
from budgetproof.semantics.record import PER_ITEM, VARIABLES, AgentState
from budgetproof.semantics.scene import Ref
from budgetproof.semantics.state import State
from budgetproof.semantics.step import SLOTS, Step, SymbolicEvent
from budgetproof.semantics.world import World
from budgetproof.solver import Solvers
from budgetproof.terms import Bool, IntTerm, Value, all_of
from budgetproof.vocabulary import (
    EVENTS,
    MODES,
    Agent,
)

PLAIN = asdict(Agent(name=""))
"""The default of each figure."""


@cache
def frame_of(spare: int) -> Sample:
    return Sample(World.any(), ["a", "p", *(f"u{n}" for n in range(spare))])


def any_move(frame: Sample, kind: str) -> SymbolicEvent:
    """A proof takes any cost for a call. Here it has its price, so that a change to that shows."""
    subject = Ref([(IntTerm("subject") == n, node) for n, node in enumerate(frame.agents)])
    tokens, unresolved = (IntTerm(x) if x in EVENTS[kind] else 0 for x in ("tokens", "unresolved"))
    return SymbolicEvent(kind, frame.agents[0], tokens, frame.items[0], subject, unresolved)


@answers
def shape() -> protocol.Shape:
    def sort(value: Value) -> str:
        return "a truth value" if isinstance(value, bool) else "a number"

    fresh = AgentState(Figures())
    return {
        "state variable": {name: sort(getattr(fresh, name)) for name in VARIABLES}
        | dict.fromkeys(PER_ITEM, "a set of items"),
        "figure": {name: sort(value) for name, value in SCALARS.items()},
        "rule": {rule: list(modes) for rule, modes in MODES.items()},
        "event": {kind: list(fields) for kind, fields in EVENTS.items()},
        "check": [SLOTS],
    }


@answers
def setting(spare: int) -> protocol.Setting:
    frame = frame_of(spare)
    return {"facts": all_of(*frame.assumed), "initial": _entries(frame, frame.initial)}


@answers
def events(spare: int) -> dict[str, protocol.Transition]:
    frame, found = frame_of(spare), {}
    for kind, fields in EVENTS.items():
        move = any_move(frame, kind)
        exists = "subject" not in fields or move.subject.test(lambda _: True)
        found[kind] = transition(step(frame.state, move).needs(exists), partial(_entries, frame))
    return found


@answers
def lemmas(spare: int) -> Bool:
    """What the proved lemmas say of a state."""
    frame = frame_of(spare)
    return frame.facts & facts(_library().linear, frame.state, frame.agents)


@cache
def _library() -> Library:
    with Solvers() as solvers:
        return folder.library(solvers)


def _entries(frame: Sample, state: State) -> protocol.Values:
    records = enumerate(state[node].entries(frame.items) for node in frame.agents)
    charged = enumerate((state.charged.get(item, False) for item in frame.items), 1)
    values = {f"s{n}.{name}": value for n, record in records for name, value in record}
    return values | {f"charged.item{n}": value for n, value in charged}


def transition(taken: Step, entries: Callable[[State], Any]) -> protocol.Transition:
    return {
        "possible": taken.possible,
        "accepted": taken.accepted,
        "refused_by": {check.rule: taken.refused_by(check.rule) for check in taken.checks},
        "for_room": taken.refused_for_room,
        "size": taken.size,
        "attempt": dict(entries(taken.attempt)),
        "after": dict(entries(taken.after)),
    }

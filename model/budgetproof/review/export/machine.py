"""The machine as terms: one arbitrary step of any tree, under any rules."""

from dataclasses import replace
from functools import cache

from budgetproof.claims import folder
from budgetproof.proving.facts import facts
from budgetproof.proving.frame import Frame
from budgetproof.proving.lemmas import Lemma
from budgetproof.review.protocol import REST_OF_LINE, Json
from budgetproof.semantics.figures import Figures
from budgetproof.semantics.record import PER_ITEM, VARIABLES, AgentState
from budgetproof.semantics.scene import RELATIONS
from budgetproof.semantics.state import _LABELS, State
from budgetproof.semantics.step import Step
from budgetproof.solver import Solvers
from budgetproof.terms import Bool, BoolTerm, Value, variable
from budgetproof.vocabulary import EVENTS, FAULTS, MODES


@cache
def frame_of(spare: int, fault: str | None) -> Frame:
    """The agent that acts, its parent, and so many others."""
    frame = Frame(["a", "p", *(f"u{n}" for n in range(spare))])
    frame.scene.world = replace(frame.world, faults=frozenset([fault] if fault else []))
    frame.scene.rest_of_line = lambda: BoolTerm(REST_OF_LINE)
    frame.scene.nodes = frame.nodes
    frame.state = State.any(frame.scene)
    return frame


def summand(frame: Frame, name: str) -> tuple[str, Value] | None:
    """A sum's variable is named after its measure, but only the definition says what it means."""
    group, _, label = name.rpartition(".")
    if group.removesuffix(".subtree").partition(".")[2] not in RELATIONS:
        return None
    measure = next(measure for measure, each in _LABELS.items() if each == label)
    return group, measure(_anyone(frame))


@cache
def _anyone(frame: Frame) -> AgentState:
    items = frame.scene.items
    figures = Figures.any("each", frame.world, items)
    figures.ceilings = Frame(["each"]).nodes[0].figures.ceilings
    return AgentState(figures).map(items, lambda name, like: variable(f"each.state.{name}", like))


def shape() -> Json:
    """The names that formulas use, with their sorts, modes or fields."""

    def sort(value: Value) -> str:
        return "a truth value" if isinstance(value, bool) else "a number"

    fresh = AgentState(Figures())
    return {
        "state variable": {name: sort(getattr(fresh, name)) for name in VARIABLES}
        | dict.fromkeys(PER_ITEM, "a set of items"),
        "figure": {name: sort(value) for name, value in Figures().scalars().items()},
        "rule": dict(MODES),
        "event": dict(EVENTS),
        "fault": FAULTS,
    }


def setting(spare: int = 1, fault: str | None = None) -> Json:
    """What every proof assumes of a tree, and the state in which a run starts."""
    frame = frame_of(spare, fault)
    return {"facts": frame.scene.facts, "initial": dict(frame.initial.entries())}


def events(spare: int = 1, fault: str | None = None) -> Json:
    return {kind: outcome(step) for kind, step in frame_of(spare, fault).steps.items()}


def outcome(step: Step) -> Json:
    """All that a later event or a property can see of a step."""
    return {
        "possible": step.possible,
        "accepted": step.accepted,
        "refused_by": {check.rule: step.refused_by(check.rule) for check in step.checks},
        "for_room": step.refused_for_room,
        "size": step.size,
        "attempt": dict(step.attempt.entries()),
        "after": dict(step.after.entries()),
    }


def lemmas(spare: int = 1, *, proved: bool) -> Bool:
    """What the lemmas say of a state: those that are proved, or all that are stated."""
    frame = frame_of(spare, None)
    known = _proved() if proved else [lemma for stage in folder.stages() for lemma in stage]
    return frame.ceilings & facts(known, frame.state, frame.nodes)


@cache
def _proved() -> list[Lemma]:
    with Solvers() as solvers:
        return folder.library(solvers).knowledge.lemmas

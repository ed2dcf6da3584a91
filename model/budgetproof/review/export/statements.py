"""What guarantees and claims state."""

from dataclasses import asdict, replace
from functools import cache, partial
from inspect import signature
from typing import Any

from budgetproof.claims import folder
from budgetproof.claims.claim import ArithmeticClaim, Claim, MachineClaim
from budgetproof.claims.load import Sourced, load_claims
from budgetproof.designs import Design
from budgetproof.kernel.any_tree import Sample
from budgetproof.kernel.facts import facts
from budgetproof.review import protocol
from budgetproof.review.export import answers
from budgetproof.review.export.machine import PLAIN, any_move, frame_of
from budgetproof.semantics.figures import Figures, labelled
from budgetproof.semantics.guarantees import GUARANTEES
from budgetproof.semantics.machine import moves
from budgetproof.semantics.properties import Always, Property
from budgetproof.semantics.record import PER_ITEM, VARIABLES
from budgetproof.semantics.scene import Node, Ref
from budgetproof.semantics.state import State
from budgetproof.semantics.step import SLOTS, Check, Step, SymbolicEvent
from budgetproof.semantics.trees import one_tree
from budgetproof.semantics.world import World
from budgetproof.terms import BoolTerm, IntTerm, Value, all_of, variable
from budgetproof.vocabulary import (
    MODES,
)


@cache
def by_id() -> dict[str, Sourced]:
    return {claim.id: (file, claim) for file, claim in load_claims(folder.PROOFS)}


@answers
def claims(spare: int) -> protocol.Claims:
    frame = frame_of(spare)
    return {
        "guarantees": {name: _of_any_tree(frame, each) for name, each in GUARANTEES.items()},
        "claims": {name: _stated(frame, claim) for name, (_, claim) in by_id().items()},
        "defaults": PLAIN,
    }


def _stated(frame: Sample, claim: Claim) -> protocol.Claim:
    if isinstance(claim, ArithmeticClaim):
        numbers = (IntTerm(f"number{n}") for n in range(len(signature(claim.holds).parameters)))
        return {"kind": "arithmetic", "expected": "proved", "holds": claim.holds(*numbers)}
    assert isinstance(claim, MachineClaim)
    design = claim.design
    said = partial(_of_design, design) if design else partial(_of_any_tree, frame)
    own = [goal for goal in claim.goals if GUARANTEES.get(goal.name) is not goal]
    proved = claim.expected == "proved"
    return {
        "kind": "refuted" if not proved else "theorem" if claim.goals else "reachable",
        "expected": claim.expected,
        "guarantees": sorted(goal.name for goal in claim.goals if goal not in own),
        "properties": [said(goal) for goal in own],
        "witness": said(claim.witness) if claim.witness else None,
        "given": all_of(*(each(_with_listed_items(frame)) for each in claim.given)),
        "given_names": [each.__name__ for each in claim.given],
        "lemmas": facts(claim.lemmas, frame.state, frame.agents),
        "rules": {rule: modes.index(claim.rules[rule]) for rule, modes in MODES.items()},
        "any_rules": claim.any_rules,
        "faults": sorted(claim.faults),
        "traits": sorted(claim.traits),
        "bounds": asdict(claim.bounds),
        "design": None if design is None else _tables(design),
    }


@cache
def _with_listed_items(frame: Sample) -> Figures:
    """The last agent's figures. An assumption that is only searched may go through its items."""
    items = [replace(item, known_as=label) for label, item in labelled(frame.items)]
    return Figures.any(frame.names[frame.agents[-1]], frame.world, items)


def _tables(design: Design) -> dict[str, dict[str, Any]]:
    return {
        **{f"agents.{x.agent.name}": {**asdict(x.agent), "count": x.count} for x in design.kinds},
        **{f"items.{item.name}": asdict(item) for item in design.items},
        "delegation": {"endless": sorted(design.frontier)},
    }


@cache
def _of_any_tree(frame: Sample, goal: Property) -> protocol.Statement:
    if isinstance(goal, Always):
        return {"state": goal.holds(frame.state, frame.agents[-1])}
    states = _free_states(frame.state, tuple(frame.agents), tuple(frame.items))
    return {kind: goal.holds(_any_step(any_move(frame, kind), *states)) for kind in goal.kinds}


def _of_design(design: Design, goal: Property) -> protocol.Statement:
    """A property of one design may speak of its agents and items by name."""
    scene = one_tree(design.tree(), World.any())
    state = State.any(scene, "design.")
    if isinstance(goal, Always):
        return {f"state of {node.name}": goal.holds(state, node) for node in scene.nodes}
    states = _free_states(state, tuple(scene.nodes), tuple(scene.items))
    subject = Ref([(IntTerm("design.subject") == n, x) for n, x in enumerate(scene.nodes)])
    return {
        f"{kind} {move.item.name} by {node.name}": goal.holds(_any_step(move, *states))
        for kind in goal.kinds
        for node in scene.nodes
        for move in moves(scene, kind, node, "design", subject)
    }


@cache
def _free_states(state: State, nodes: tuple[Node, ...], items: tuple[Any, ...]) -> list[State]:
    """A state, and any two that may follow it: if an event is accepted, and if it is refused."""

    def free(label: str) -> State:
        after = state
        for n, node in enumerate(nodes):
            record = state[node].map(items, partial(_renamed, f"{label}.s{n}"))
            after = after.set(node, **{x: getattr(record, x) for x in (*VARIABLES, *PER_ITEM)})
        for n, item in enumerate(items, 1):
            after = after.charge(item, only=BoolTerm(f"{label}.charged.item{n}"))
        return after

    return [state, free("attempt"), free("if_refused")]


def _renamed(prefix: str, name: str, like: Value) -> Value:
    return variable(f"{prefix}.{name}", like)


def _any_step(move: SymbolicEvent, before: State, attempted: State, refused: State) -> Step:
    """Any checks and any effect, so that a change to an event does not show in a property."""
    checks = tuple(
        Check(rule, BoolTerm(f"fails.{rule}.{int(for_room)}"), for_room)
        for rule in (SLOTS, *MODES)
        for for_room in (False, True)
    )
    size, below_floor = IntTerm("size"), BoolTerm("below_floor")
    return Step(move, before, attempted, refused, True, checks, size, below_floor)

"""What a property says, apart from the events: of any state, or of a step with any outcome."""

from functools import cache

from budgetproof.designs import Design
from budgetproof.proving.frame import Frame
from budgetproof.semantics.machine import moves
from budgetproof.semantics.properties import Always, Property
from budgetproof.semantics.record import PER_ITEM, VARIABLES
from budgetproof.semantics.scene import Ref
from budgetproof.semantics.state import State
from budgetproof.semantics.step import Check, Step, SymbolicEvent
from budgetproof.semantics.trees import one_tree
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, BoolTerm, IntTerm
from budgetproof.vocabulary import MODES


@cache
def of_any_tree(frame: Frame, goal: Property) -> dict[str, Bool]:
    if isinstance(goal, Always):
        return {"state": goal.holds(frame.state, frame.nodes[-1])}
    return {x: goal.holds(_any_step(frame.state, frame.steps[x].move)) for x in goal.kinds}


def of_design(design: Design, goal: Property) -> dict[str, Bool]:
    """A property of one design may speak of its agents and items by name."""
    scene = one_tree(design.tree(), World.any())
    state = State.any(scene, "design.")
    if isinstance(goal, Always):
        return {f"state of {node.name}": goal.holds(state, node) for node in scene.nodes}
    subject = Ref([(IntTerm("design.subject") == n, x) for n, x in enumerate(scene.nodes)])
    return {
        f"{kind} {move.item.name} by {node.name}": goal.holds(_any_step(state, move))
        for kind in goal.kinds
        for node in scene.nodes
        for move in moves(scene, kind, node, "design", subject)
    }


@cache
def _any_step(state: State, move: SymbolicEvent) -> Step:
    """Any checks and any effect, so that a change to an event does not show in a property."""
    checks = tuple(
        Check(rule, BoolTerm(f"fails.{rule}.{int(for_room)}"), for_room)
        for rule in MODES
        for for_room in (False, True)
    )
    attempt, refused = _written(state, "attempt."), _written(state, "if_refused.")
    return Step(move, state, attempt, refused, checks=checks, size=IntTerm("size"))


@cache
def _written(state: State, prefix: str) -> State:
    free = State.any(state.scene, prefix)
    for node in state.scene.nodes:
        state = state.set(node, **{x: getattr(free[node], x) for x in (*VARIABLES, *PER_ITEM)})
    for item, charged in free.charged.items():
        state = state.charge(item, only=charged)
    return state

"""Searching one tree for long schedules.

A sweep lays events out in a fixed order, down the tree and up again, and lets the solver choose
which of them fire and with what amounts. Finding nothing proves nothing.
"""

from collections.abc import Iterator

from budgetproof.searching.search import Slot, events_in
from budgetproof.semantics.machine import every_move, kinds_to_search, step
from budgetproof.semantics.properties import Property
from budgetproof.semantics.scene import Node, Scene
from budgetproof.semantics.state import State
from budgetproof.semantics.step import SymbolicEvent
from budgetproof.solver import Solver
from budgetproof.terms import Bool, BoolTerm, all_of, any_of, implies
from budgetproof.vocabulary import Event

EFFORT = 10_000_000


def sweep(
    solver: Solver, name: str, scene: Scene, goal: Property, rounds: int
) -> tuple[Event, ...] | None:
    """A schedule whose last event breaks the goal."""
    state = State.initial(scene)
    slots: list[Slot] = []
    facts: list[Bool] = []
    broken: list[Bool] = []
    for move in _layout(scene, rounds):
        taken = step(state, move)
        if taken.possible is not False:
            fires = BoolTerm(f"fires{len(slots)}")
            state = state.where(fires, taken.after)
            slots.append(Slot([(fires, taken)], state))
            facts.append(implies(fires, taken.possible))
            broken.append(fires & slots[-1].breaks(goal, move.agent.line))
    model = solver.solve(f"{name}.sweep-{rounds}", all_of(*facts, any_of(*broken)), effort=EFFORT)
    if not model:
        return None
    last = next(n for n, test in enumerate(broken) if model(test))
    return events_in(slots[: last + 1], model)


def _layout(scene: Scene, rounds: int) -> Iterator[SymbolicEvent]:
    kinds = [kind for kind in kinds_to_search(scene.world) if kind != "turn"]
    opening = [kind for kind in kinds if kind in _OPENING]
    closing = [kind for kind in _CLOSING if kind in kinds]
    order = [(node, kind) for node in scene.nodes for kind in opening]
    order += [(node, kind) for node in _children_first(scene.nodes[0]) for kind in closing]
    for number, (node, kind) in enumerate(order * rounds):
        yield from every_move(scene, node, kind, f"event{number}")


def _children_first(root: Node) -> list[Node]:
    order, stack = [], [root]
    while stack:
        order.append(stack.pop())
        stack += order[-1].groups["children"].members
    return order[::-1]


_OPENING = ("spawn", "work", "hydrate", "take-handle", "resolve", "begin")
_CLOSING = (
    *("spawn", "evict", "hydrate", "work", "settle", "abort", "grade", "join", "return"),
    *("redispatch", "truncate", "fail", "retry", "drop", "cancel"),
)

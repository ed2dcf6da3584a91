"""Houdini: an invariant which shows that nothing finishes from some state.

It begins with every simple bound that holds in that state, such as "the lead has begun at most 0
calls". The solver finds an event that breaks some of them, and those are dropped, until it finds
none. What is left is the evidence, if the root is still unfinished in it.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from budgetproof.kernel.dead_end import LOADS, floor_holds, least_of_unnamed
from budgetproof.kernel.designs import DesignJudge
from budgetproof.kernel.evidence import DeadEnd, Floor, Run
from budgetproof.kernel.invariants import Induction
from budgetproof.kernel.view import View
from budgetproof.search import thresholds
from budgetproof.solver import Solver
from budgetproof.terms import Bool, BoolTerm, Value, all_of, not_
from budgetproof.terms.rewriting import Substitution
from budgetproof.vocabulary import Phase


def dead_end(solver: Solver, name: str, judge: DesignJudge, run: Run) -> DeadEnd | None:
    view, start = judge.view_after(run.events)
    phase: Any = start["s0.phase"]
    if phase >= Phase.DONE:
        return None
    floors = list(_floors(view, start))
    unfinished = view.state[view.nodes[0]].phase <= phase
    parts = [*(floor_holds(view, x) for x in floors), unfinished, *_bounds(view, start)]
    kept: list[list[Bool]] = [[] for _ in parts]
    for _, number, each in Induction(True, start, parts).kept(view.moves()):
        kept[number].append(each)
    survives = [BoolTerm(f"kept{n}") for n in range(len(parts))]
    meaning = (flag == all_of(*each) for flag, each in zip(survives, kept, strict=True))
    left, effort = list(range(len(parts))), thresholds.DEAD_END_EFFORT
    with solver.assuming(all_of(view.known(judge.prover.library), *meaning)):
        while len(floors) in left:
            held = [floors[n] for n in left if n < len(floors)]
            now = all_of(*(parts[n] for n in left), *least_of_unnamed(view, held))
            breaks = now & not_(all_of(*(survives[n] for n in left)))
            if not (model := solver.solve(f"{name}.houdini", breaks, effort=effort)):
                return DeadEnd(run, [parts[n] for n in left if n >= len(floors)], held, effort)
            left = [n for n in left if model(survives[n])]
    return None


def _bounds(view: View, start: Mapping[str, Any]) -> Iterator[Bool]:
    variable: Any
    for name, variable in view.state.entries():
        if name in start and isinstance(variable, BoolTerm):
            yield variable == start[name]
        elif name in start and not isinstance(variable, int):
            yield from (variable >= start[name], variable <= start[name])


def _floors(view: View, start: Mapping[str, Value]) -> Iterator[Floor]:
    """Each load as it is, and as it would be without the items, which can be evicted."""
    at_start = Substitution(start)
    for position, node in enumerate(view.nodes):
        items = at_start(view.state[node].item_tokens)
        for name, load in LOADS.items():
            if isinstance(now := at_start(view.state.value(node, load)), int):
                levels = sorted({0, max(now - items, 0), now})
                yield from (Floor(position, name, level) for level in levels)

"""That nothing finishes from one state, whatever is still accepted there.

The proof is an invariant that holds in that state and has the root unfinished, such as "the lead
has begun no call" and "each researcher has settled at least 11,000". Siblings in the same state
have one stand-in. Each part is about one named agent, and so holds of all that it stands for.
"""

from collections.abc import Iterator, Mapping, Sequence

from budgetproof.kernel.evidence import DeadEnd, Floor
from budgetproof.kernel.invariants import Induction
from budgetproof.kernel.view import View
from budgetproof.semantics.admission import childless, unready
from budgetproof.semantics.contracts import burned, spawned
from budgetproof.semantics.last_call import is_a_stop, kept_back
from budgetproof.semantics.progress import kept, pledged
from budgetproof.semantics.spend import committed, settled
from budgetproof.semantics.state import Local
from budgetproof.semantics.sums import charged, live, promised_or_slot, slot, unsettled
from budgetproof.semantics.turns import awaited
from budgetproof.solver import Solver
from budgetproof.terms import Bool, Value, all_of, not_, variables

LOADS: Mapping[str, Local] = {
    load.__name__: load
    for load in (
        *(charged, promised_or_slot, slot, settled, committed),
        *(kept, kept_back, pledged, burned, spawned),
        *(live, childless, unsettled, unready, awaited),
    )
}
"""What the checks add up. An event stays refused while these do not fall."""


def nothing_finishes(
    solver: Solver, name: str, view: View, start: Mapping[str, Value], known: Bool, end: DeadEnd
) -> bool:
    """`known` holds of every state of the view that a clean run reaches."""
    owners = ({x.partition(".")[0] for x in variables([part])} for part in end.parts)
    if view.unnamed and any(len(each) > 1 for each in owners):
        return False
    parts = [*end.parts, *(floor_holds(view, floor) for floor in end.floors)]
    induction = Induction(known & all_of(*least_of_unnamed(view, end.floors)), start, parts)
    unfinished = not_(view.state[view.nodes[0]].done)
    goal = unfinished & never_stops(view)
    return induction.proves(solver, name, view.moves(), goal, end.effort)


def never_stops(view: View) -> Bool:
    return all_of(*(not_(is_a_stop(taken)) for taken in view.steps))


def floor_holds(view: View, floor: Floor) -> Bool:
    return view.state.value(view.nodes[floor.position], LOADS[floor.load]) >= floor.level


def least_of_unnamed(view: View, floors: Sequence[Floor]) -> Iterator[Bool]:
    """The least that unnamed agents add to each sum, as they keep their stand-ins' floors."""
    highest = {(view.nodes[x.position], x.load): x.level for x in sorted(floors)}
    for group, counts in view.unnamed.items():
        for name, load in LOADS.items():
            if all((node, name) in highest for node in counts):
                least = sum(count * highest[node, name] for node, count in counts.items())
                yield view.state.others(group, load) >= least

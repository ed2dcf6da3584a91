"""That a design has no deadlock, proved on a few copies of each kind.

In a deadlock every agent is blocked, so the proof may choose which copies to name. Under each
named parent it names, of each kind:

- those that are furthest from their end: live before waiting, and waiting before done;
- of the remaining ones, that whose subtree takes the most of a pool, and that which takes the most
  slots. The unnamed copies then take at most that much each.

Z3 shows that these agents cannot all be blocked, given the lemmas and those bounds.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from budgetproof.kernel.ceilings import delivered
from budgetproof.kernel.invariants import must_be_possible
from budgetproof.kernel.kinds import Kinds
from budgetproof.kernel.library import Library
from budgetproof.kernel.view import View
from budgetproof.semantics.admission import childless, unready
from budgetproof.semantics.contracts import spawned
from budgetproof.semantics.finishing import own_moves
from budgetproof.semantics.guarantees import loops_within_bounds
from budgetproof.semantics.last_call import is_a_stop, keeps_books_for_it, kept_back
from budgetproof.semantics.machine import step
from budgetproof.semantics.properties import always
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import Node
from budgetproof.semantics.spend import committed
from budgetproof.semantics.state import Local, State
from budgetproof.semantics.step import Step, SymbolicEvent
from budgetproof.semantics.sums import live, promised_or_slot, unsettled
from budgetproof.semantics.turns import awaited, in_wave, still_to_start
from budgetproof.semantics.world import World
from budgetproof.solver import Solver
from budgetproof.terms import Bool, Int, all_of, any_of, implies, larger, not_, total, when
from budgetproof.terms.rewriting import Substitution
from budgetproof.vocabulary import Phase

MOST_NAMED = 40

_GIVEN_BACK = ("pool", "slots")
"""The limits for which it matters who is live. For the others the ceilings are bound enough."""


@dataclass
class _Siblings:
    """The named copies of one kind under one parent, by their position in the `cast`."""

    parent: int
    furthest: list[int] = field(default_factory=list)
    heaviest: dict[str, int] = field(default_factory=dict)
    unnamed: int = 0


class TooManyKindsError(Exception):
    """The proof would have to name more than `MOST_NAMED` agents."""


def _finishing_steps(state: State) -> list[Step]:
    return [
        step(state, move)
        for node in state.scene.nodes
        for move in (SymbolicEvent("spawn", node), *own_moves(state, node, state.scene.items))
    ]


def _goes_on(state: State, steps: Sequence[Step]) -> Bool:
    return any_of(
        state[state.scene.nodes[0]].done,
        *(x.possible & x.accepted for x in steps),
        *map(is_a_stop, steps),
    )


@always
def no_deadlock(state: State, agent: Node) -> Bool:
    """Of a known tree: its root is done, or some finishing step is accepted or is a stop."""
    return agent is not state.scene.nodes[0] or _goes_on(state, _finishing_steps(state))


class Deadlock:
    """An arbitrary deadlock of a design. `widths` says how many of the furthest copies to name."""

    def __init__(self, kinds: Kinds, widths: Mapping[str, int]) -> None:
        self._kinds, self._widths = kinds, widths
        root = kinds.agents[0]
        self.cast = [replace(root, name="0", role=root.name)]
        self._stands_for: dict[str, int] = {}
        self._siblings: list[_Siblings] = []
        self._name_children(0, ())

    def _name_children(self, parent: int, limits: Sequence[str]) -> None:
        above = self.cast[parent]
        limits = [x for x in _GIVEN_BACK if x in limits or getattr(above, x) is not None]
        for kind in self._kinds.children[above.role]:
            furthest = min(max(self._widths.get(kind.agent.name, 1), 1), kind.count)
            named = min(furthest + len(limits), kind.count)
            siblings = _Siblings(parent, unnamed=kind.count - named)
            self._siblings.append(siblings)
            self._stands_for[str(len(self.cast))] = siblings.unnamed
            for number in range(named):
                if (position := len(self.cast)) == MOST_NAMED:
                    raise TooManyKindsError
                names = {"name": str(position), "parent": above.name, "role": kind.agent.name}
                self.cast.append(replace(kind.agent, **names))  # type: ignore[arg-type]
                if number < furthest or not siblings.unnamed:
                    siblings.furthest.append(position)
                else:
                    siblings.heaviest[limits[number - furthest]] = position
                self._name_children(position, limits)

    def is_impossible(
        self, solver: Solver, name: str, world: World, library: Library, effort: int
    ) -> bool:
        """Whether some finishing step is accepted in each state in which the root is not done."""
        seen = View(self._kinds, world, self.cast, self._stands_for)
        steps = _finishing_steps(seen.state)
        known = all_of(seen.known(library), *map(_within_its_bounds, steps))
        with solver.assuming(known):
            alike = all_of(*self._like_their_stand_ins(solver, name, seen, effort))
            chosen = all_of(alike, *self._order(seen), *self._counts(seen), *self._loads(seen))
            goes_on = implies(chosen, _goes_on(seen.state, steps))
            if not solver.prove(f"{name}.no-deadlock", goes_on, effort=effort):
                return False
        must_be_possible(solver, name, Substitution(seen.initial)(known & chosen))
        return True

    def _like_their_stand_ins(
        self, solver: Solver, name: str, seen: View, effort: int
    ) -> Iterator[Bool]:
        """What is proved of the stand-ins, whichever copies they are, holds of the unnamed too."""
        bounds: dict[Local, dict[Node, Int]] = {}
        if {"over-returns", "calls"} <= self._kinds.traits:  # The ceilings allow for re-dispatches.
            ceilings = {x: x.figures.ceilings for x in seen.nodes}
            bounds[committed] = {x: most.own_bill // most.tries for x, most in ceilings.items()}
        if seen.unnamed and keeps_books_for_it(seen.scene.world) is True:
            bounds[kept_back] = {x: 0 for x in seen.nodes if not self._kinds.children[seen.kind[x]]}
        for measure, most in bounds.items():
            each = all_of(*(seen.state.value(x, measure) <= most[x] for x in most))
            if solver.prove(f"{name}.{measure.__name__}", each, effort=effort):
                for group, copies in seen.unnamed.items():
                    if all(x in most for x, n in copies.items() if n):
                        bound = total(n * most[x] for x, n in copies.items() if n)
                        yield seen.state.others(group, measure) <= bound

    def _order(self, seen: View) -> Iterator[Bool]:
        """No copy is further from its end than one that was chosen before it."""
        for siblings in self._siblings:
            last = siblings.furthest[-1]
            later = ((last, each) for each in siblings.heaviest.values())
            for pair in (*pairwise(siblings.furthest), *later):
                first, second = (seen.state[seen.nodes[position]] for position in pair)
                yield implies(second.live, first.live) & implies(first.ended, second.ended)

    def _counts(self, seen: View) -> Iterator[Bool]:
        """How many of the unnamed children, inputs and twins can be in each phase."""
        state, nodes = seen.state, seen.nodes
        last = {nodes[x.furthest[0]]: state[nodes[x.furthest[-1]]] for x in self._siblings}
        waves = [role for node in nodes for role in node.figures.waves]
        descendants = {node.groups["below"] for node in nodes}
        for group, copies in seen.unnamed.items():
            if group not in descendants:
                yield state.others(group, spawned) <= sum(copies.values())
                for count in (live, unsettled, unready, awaited, *map(still_to_start, waves)):
                    most = total(n * _at_most(count, last[x]) for x, n in copies.items() if n)
                    yield (state.others(group, count) >= 0) & (state.others(group, count) <= most)
        for parent in nodes:  # The children that it awaits are the live ones of its waves.
            children = parent.groups["children"]
            each = [state.others(children, in_wave(role, "live")) for role in parent.figures.waves]
            yield (state.others(children, awaited) == total(each)) & all_of(*(n >= 0 for n in each))

    def _loads(self, seen: View) -> Iterator[Bool]:
        """The most that the unnamed descendants of each agent take of a pool, and of slots."""
        nodes = seen.nodes
        loads = {
            "pool": promised_or_slot,
            "slots": childless if self._kinds.design.rules.yield_slot else live,
        }
        for node in nodes:
            inside = [
                x
                for x in self._siblings
                if x.unnamed and any(above is node for _, above in nodes[x.parent].line)
            ]
            for limit, load in loads.items():
                if inside and all(limit in x.heaviest for x in inside):
                    yield self._load(seen, node, inside, limit, load)

    def _load(
        self, seen: View, top: Node, inside: Sequence[_Siblings], limit: str, load: Local
    ) -> Bool:
        """A copy that is done has left its result in the pool, so that counts as its load."""
        state, nodes = seen.state, seen.nodes
        taken = state.others(top.groups["below"], load)
        most: Int = 0
        for each in inside:
            heaviest = nodes[each.heaviest[limit]]
            left = when(limit == "pool", delivered(state[heaviest]))
            most += each.unnamed * (state.subtree(heaviest, load) + left)
        for parent in {each.parent: None for each in inside} if limit == "pool" else ():
            taken += state.others(nodes[parent].groups["children"], delivered)
        return taken <= most


def _within_its_bounds(taken: Step) -> Bool:
    """A loop's next step needs no more room than its proved bounds, even if it is refused.

    An `answer` is left out, since `own_moves` gives it a cost that it need not have.
    """
    proved = taken.before.world.premises[loops_within_bounds.name]
    return taken.move.kind == "answer" or implies(
        proved & taken.possible, loops_within_bounds.at(taken)
    )


def _at_most(count: Local, last: AgentState) -> Int:
    """The most that a copy adds to a count of phases, if it is as near its end as `last` is."""
    waiting, running, done = (
        count(AgentState(last.figures, phase))
        for phase in (Phase.WAITING, Phase.RUNNING, Phase.DONE)
    )
    return larger(done, larger(when(not_(last.ended), waiting), when(last.live, running)))

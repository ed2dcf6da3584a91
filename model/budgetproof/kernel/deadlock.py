"""That a design has no deadlock, proved on a few copies of each kind.

In a deadlock every agent is blocked, so the proof may choose which copies to name. Under each
named parent it names, of each kind:

- those that are furthest from their end: live before waiting, and waiting before done;
- of the remaining ones, that whose subtree takes the most of a pool, and that which takes the most
  slots. The unnamed copies then take at most that much each.

Z3 shows that these agents cannot all be blocked, given the lemmas and those bounds.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from budgetproof.kernel.ceilings import delivered
from budgetproof.kernel.lemmas import Lemma
from budgetproof.kernel.standins import StandIn, StandIns
from budgetproof.kernel.waves import wave_facts
from budgetproof.search.profile import Profile
from budgetproof.semantics.admission import childless, unready
from budgetproof.semantics.contracts import spawned
from budgetproof.semantics.finishing import own_moves
from budgetproof.semantics.guarantees import loops_within_bounds
from budgetproof.semantics.machine import step
from budgetproof.semantics.properties import always
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import Node
from budgetproof.semantics.spend import committed
from budgetproof.semantics.state import Local, State
from budgetproof.semantics.step import Step, SymbolicEvent
from budgetproof.semantics.sums import live, promised_or_slot, unsettled
from budgetproof.semantics.turns import awaited, still_to_start
from budgetproof.solver import Solver
from budgetproof.terms import Bool, Int, all_of, any_of, implies, larger, not_, total, when
from budgetproof.vocabulary import Agent, Phase

MOST_NAMED = 40
_EFFORT = 10_000_000

_GIVEN_BACK = ("pool", "slots")
"""The limits for which it matters who is live. For the others the ceilings are bound enough."""


@dataclass
class _Siblings:
    """The named copies of one kind under one parent, by their position in the cast."""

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
    return any_of(state[state.scene.nodes[0]].done, *(x.possible & x.accepted for x in steps))


@always
def no_deadlock(state: State, agent: Node) -> Bool:
    """Of a known tree: its root is done, or some finishing step is accepted."""
    return agent is not state.scene.nodes[0] or _goes_on(state, _finishing_steps(state))


class Deadlock:
    """An arbitrary deadlock of a design. `width` says how many of the furthest copies to name."""

    def __init__(self, profile: Profile, width: Callable[[Agent], int] = lambda _: 1) -> None:
        self._profile, self._width = profile, width
        self._copies = [kind.count for kind in profile.design.kinds]
        self._cast = [StandIn(profile.agents[0], None)]
        self._siblings: list[_Siblings] = []
        self._name_children(0, ())

    @property
    def size(self) -> int:
        return len(self._cast)

    def _name_children(self, parent: int, limits: Sequence[str]) -> None:
        above = self._cast[parent].kind
        limits = [x for x in _GIVEN_BACK if x in limits or getattr(above, x) is not None]
        for kind, count in zip(self._profile.agents, self._copies, strict=True):
            if kind.parent != above.name:
                continue
            furthest = min(self._width(kind), count)
            named = min(furthest + len(limits), count)
            siblings = _Siblings(parent, unnamed=count - named)
            self._siblings.append(siblings)
            for number in range(named):
                if self.size == MOST_NAMED:
                    raise TooManyKindsError
                position = self.size
                self._cast.append(StandIn(kind, parent, 0 if number else siblings.unnamed))
                if number < furthest or not siblings.unnamed:
                    siblings.furthest.append(position)
                else:
                    siblings.heaviest[limits[number - furthest]] = position
                self._name_children(position, limits)

    def impossible(self, solver: Solver, name: str, lemmas: Sequence[Lemma]) -> bool:
        """Whether some finishing step is accepted in each state in which the root is not done."""
        trees = self._profile.trees()
        proved = self._impossible(solver, name, lemmas, StandIns(self._profile, self._cast, trees))
        if proved:
            assert trees.confirm
            trees.confirm(solver, name, lemmas)
        return proved

    def _impossible(
        self, solver: Solver, name: str, lemmas: Sequence[Lemma], seen: StandIns
    ) -> bool:
        steps = _finishing_steps(seen.state)
        goes_on = _goes_on(seen.state, steps)
        with solver.assuming(seen.known(lemmas), all_of(*map(_within_its_bounds, steps))):
            waves = wave_facts(solver, name, seen, smooth=True)
            once = all_of(*self._one_try_each(solver, name, seen))
            chosen = all_of(
                once, waves, *self._order(seen), *self._counts(seen), *self._loads(seen)
            )
            return solver.prove(f"{name}.no-deadlock", implies(chosen, goes_on), effort=_EFFORT)

    def _one_try_each(self, solver: Solver, name: str, seen: StandIns) -> Iterator[Bool]:
        """A closer bound on spend than the ceilings, which allow for re-dispatches.

        What is proved of the stand-ins, whichever copies they are, holds of the unnamed ones too.
        """
        if {"over-returns", "calls"} <= self._profile.traits:
            most = {x: x.figures.ceilings.own_bill // x.figures.ceilings.tries for x in seen.nodes}
            each = all_of(*(seen.state.value(x, committed) <= most[x] for x in seen.nodes))
            if solver.prove(f"{name}.one-try", each, effort=_EFFORT):
                for group, copies in seen.unnamed.items():
                    bound = total(n * most[x] for x, n in copies.items())
                    yield seen.state.others(group, committed) <= bound

    def _order(self, seen: StandIns) -> Iterator[Bool]:
        """No copy is further from its end than one that was chosen before it."""
        for siblings in self._siblings:
            last = siblings.furthest[-1]
            later = ((last, each) for each in siblings.heaviest.values())
            for pair in (*pairwise(siblings.furthest), *later):
                first, second = (seen.state[seen.nodes[position]] for position in pair)
                yield implies(second.live, first.live) & implies(first.ended, second.ended)

    def _counts(self, seen: StandIns) -> Iterator[Bool]:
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

    def _loads(self, seen: StandIns) -> Iterator[Bool]:
        """The most that the unnamed descendants of each agent take of a pool, and of slots."""
        nodes = seen.nodes
        loads = {
            "pool": promised_or_slot,
            "slots": childless if self._profile.design.rules.yield_slot else live,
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
        self, seen: StandIns, top: Node, inside: Sequence[_Siblings], limit: str, load: Local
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

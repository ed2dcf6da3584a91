"""That nothing finishes from one state, whatever is still accepted there.

The proof is an invariant that holds in that state, is kept by every accepted event, and has the
root unfinished. It is made of bounds that hold in the state itself, such as "the lead has begun at
most 0 calls" and "each researcher has settled at least 11,000". Z3 finds an event that breaks
some of them, and those are dropped, until it finds none.

Siblings that are in the same state, subtree and all, have the same bounds, so one stands for all.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from budgetproof.kernel.induction import Trees
from budgetproof.kernel.lemmas import Lemma
from budgetproof.kernel.standins import StandIn, StandIns
from budgetproof.search.profile import Profile
from budgetproof.semantics.admission import childless, unready
from budgetproof.semantics.contracts import burned, spawned
from budgetproof.semantics.progress import kept, pledged
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import Node
from budgetproof.semantics.spend import committed, settled
from budgetproof.semantics.state import Local, State
from budgetproof.semantics.sums import charged, live, promised_or_slot, slot, unsettled
from budgetproof.semantics.turns import awaited
from budgetproof.solver import Solver
from budgetproof.terms import Bool, BoolTerm, all_of, any_of, not_
from budgetproof.vocabulary import Agent

_EFFORT = 20_000_000

_LOADS: Sequence[Local] = (
    *(charged, promised_or_slot, slot, settled, committed),
    *(kept, pledged, burned, spawned),
    *(live, childless, unsettled, unready, awaited),
)
"""What the checks add up. An event stays refused while these do not fall."""

Bound = tuple[Node | None, Any, Any]
"""Whose it is, the variable or load that it is about, and which bound of that it is."""


def nothing_finishes(
    solver: Solver,
    name: str,
    profile: Profile,
    agents: Sequence[Agent],
    start: State,
    lemmas: Sequence[Lemma],
) -> bool:
    """Whether the root returns in no smooth run from `start`, a state of these agents.

    They may leave out the later copies of a kind, if those are waiting, as the last listed one is.
    """
    profile.confirm(solver, name)
    invariant = _Invariant(profile, agents, start)
    seen = invariant.seen
    now = dict(invariant.bounds(seen.state, seen.nodes))
    ways: dict[Bound, list[Bool]] = {bound: [] for bound in now}
    for happens, after in seen.events(discounts=False):
        for bound, holds in invariant.bounds(after, after.changed):
            ways[bound].append(happens & not_(holds))
    broken = {bound: BoolTerm(f"broken{n}") for n, bound in enumerate(now)}
    meaning = (broken[bound] == any_of(*ways[bound]) for bound in now)
    unfinished = (seen.nodes[0], "phase", "at most")
    with solver.assuming(all_of(seen.known(lemmas), *meaning)):
        while unfinished in now:
            breaks = all_of(
                *now.values(), *invariant.sums(now), any_of(*map(broken.__getitem__, now))
            )
            if not (model := solver.solve(f"{name}.dead-end", breaks, effort=_EFFORT)):
                proved = solver.prove(f"{name}.dead-end", not_(breaks), effort=_EFFORT)
                return proved and not start[start.scene.nodes[0]].ended
            now = {bound: holds for bound, holds in now.items() if not model(broken[bound])}
    return False


class _Invariant:
    """The bounds that one state suggests."""

    def __init__(self, profile: Profile, agents: Sequence[Agent], start: State) -> None:
        cast, records = _alike(profile, agents, start)
        smooth = Trees(profile.design.rules, profile.traits, assumed=profile.assumed)
        self.seen = StandIns(profile, cast, smooth)
        self._charged = [start.charged.get(item, False) for item in start.scene.items]
        self._values: dict[Node, dict[str, Any]] = {}
        self._levels: dict[tuple[Node, Local], list[Any]] = {}
        for node, record in zip(self.seen.nodes, records, strict=True):
            self._values[node] = dict(record.entries(start.scene.items))
            for load in _LOADS:
                now: Any = load(record)
                evicted = max(now - record.item_tokens, 0)
                self._levels[node, load] = sorted({0, evicted, now})

    def bounds(self, state: State, nodes: Sequence[Node]) -> Iterator[tuple[Bound, Bool]]:
        """Whether each bound of these agents, and of the items, holds in a state."""
        items = state.scene.items
        for item, was in zip(items, self._charged, strict=True):
            yield (None, item, "same"), state.charged[item] == was
        for node in nodes:
            value: Any
            for name, value in state[node].entries(items):
                if isinstance(was := self._values[node][name], bool):
                    yield (node, name, "same"), value == was
                else:
                    yield (node, name, "at least"), value >= was
                    yield (node, name, "at most"), value <= was
            for load in _LOADS:
                for level in self._levels[node, load]:
                    yield (node, load, level), state.value(node, load) >= level

    def sums(self, left: Mapping[Bound, Bool]) -> Iterator[Bool]:
        """The least that unnamed agents add to each sum, as they keep their stand-ins' bounds."""
        for group, counts in self.seen.unnamed.items():
            for load in _LOADS:
                levels = [
                    [count * level for level in self._levels[x, load] if (x, load, level) in left]
                    for x, count in counts.items()
                ]
                if all(levels):
                    yield self.seen.state.others(group, load) >= sum(map(max, levels))


def _alike(
    profile: Profile, agents: Sequence[Agent], state: State
) -> tuple[list[StandIn], list[AgentState]]:
    """A stand-in for each set of siblings that are in the same state, and that state."""
    counts = {kind.agent.role: kind.count for kind in profile.design.kinds}
    listed = Counter((agent.parent, agent.role) for agent in agents)
    numbers: dict[object, int] = {}
    below: dict[str | None, Counter[int]] = {agent.name: Counter() for agent in agents}
    below[None] = Counter()
    examples: dict[int, tuple[Agent, AgentState]] = {}
    for agent, node in zip(reversed(agents), reversed(state.scene.nodes), strict=True):
        values = tuple(value for _, value in state[node].entries(state.scene.items))
        likeness = (agent.role, values, frozenset(below[agent.name].items()))
        number = numbers.setdefault(likeness, len(numbers))
        examples.setdefault(number, (agent, state[node]))
        # The last copy that is listed comes first here. Those that are not listed are like it.
        copies = listed.pop((agent.parent, agent.role), counts[agent.role])
        unlisted = counts[agent.role] - copies
        assert not unlisted or state[node].waiting
        below[agent.parent][number] += 1 + unlisted
    kinds = {kind.role: kind for kind in profile.agents}
    cast: list[StandIn] = []
    records = []

    def name(siblings: Counter[int], parent: int | None) -> None:
        for number, count in siblings.items():
            agent, record = examples[number]
            cast.append(StandIn(kinds[agent.role], parent, count - 1))
            records.append(record)
            name(below[agent.name], len(cast) - 1)

    name(below[None], None)
    return cast, records

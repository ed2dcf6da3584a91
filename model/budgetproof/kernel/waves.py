"""What `per_turn` adds to the lemmas. Trusted.

No lemma for any tree speaks of waves, since the agents of an arbitrary tree have no roles. So the
two facts here are proved of each design, by induction on its stand-ins. Both hold at first, when
nobody is live and no call has begun. One that some event does not keep is left out.
"""

from collections.abc import Sequence
from functools import cache

from budgetproof.kernel.lemmas import Lemma
from budgetproof.kernel.standins import StandIn, StandIns
from budgetproof.search.profile import Profile
from budgetproof.semantics.properties import Always
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import Local, State
from budgetproof.semantics.turns import awaited, still_to_start
from budgetproof.solver import Solver
from budgetproof.terms import Bool, Int, all_of, implies, ite, total, when
from budgetproof.vocabulary import Stage

_EFFORT = 10_000_000


@cache
def _live_in(role: str) -> Local:
    def live_in_wave(agent: AgentState) -> Int:
        return when((agent.figures.wave == role) & agent.live)

    return live_in_wave


def _one_wave_is_live(state: State, node: Node) -> Bool:
    """The live copies of a kind have all started since their parent's last call."""
    return all_of(
        *(
            (state.sum("children", node, _live_in(role)) <= state[node].started[role])
            & (state[node].started[role] <= per_turn)
            for role, per_turn in node.figures.waves.items()
        )
    )


def _keeps_pace(state: State, node: Node) -> Bool:
    """A loop has calls enough left for the mandatory children that it starts in waves.

    Once it has compacted, no child starts before the call that follows.
    """
    me = state[node]
    mandatory = {each.figures.wave for each in state.scene.nodes if not each.figures.optional}

    def in_time(role: str, per_turn: Int) -> Bool:
        this_wave = ite(me.stage == Stage.COMPACTED, per_turn, me.started[role])
        waiting = state.sum("children", node, still_to_start(role))
        return waiting + this_wave <= per_turn * (node.figures.calls_most - me.calls)

    waves = (wave for wave in node.figures.waves.items() if wave[0] in mandatory)
    return implies(me.calls >= 1, all_of(*(in_time(*wave) for wave in waves)))


def wave_facts(solver: Solver, name: str, seen: StandIns, *, smooth: bool) -> Bool:
    """Those that are proved, of `smooth` runs or of all. The solver must be assuming the lemmas."""
    state, parents = seen.state, [node for node in seen.nodes if node.figures.waves]
    events = list(seen.events(smooth=smooth)) if parents else []
    known = all_of(*(_by_role(state, node) for node in parents))
    for fact in (_one_wave_is_live, _keeps_pace)[: 1 + smooth]:
        now = all_of(*(fact(state, node) for node in parents))
        kept = (implies(x, fact(after, node)) for x, after in events for node in parents)
        if solver.prove(f"{name}.waves", implies(known & now, all_of(*kept)), effort=_EFFORT):
            known &= now
    return known


def _by_role(state: State, node: Node) -> Bool:
    """The unnamed children that a parent awaits are the live ones of its waves."""
    children = node.groups["children"]
    live = [state.others(children, _live_in(role)) for role in node.figures.waves]
    return all_of(state.others(children, awaited) == total(live), *(each >= 0 for each in live))


def proves_in_waves(
    solver: Solver, name: str, profile: Profile, goal: Always, lemmas: Sequence[Lemma]
) -> bool:
    """Whether the goal follows from the lemmas and the waves, with every copy named."""
    kinds, agents = {kind.role: kind for kind in profile.agents}, profile.tree.agents
    position = {agent.name: n for n, agent in enumerate(agents)}
    cast = [StandIn(kinds[x.role], position.get(x.parent or "")) for x in agents]
    trees = profile.trees()
    seen = StandIns(profile, cast, trees)
    with solver.assuming(seen.known(lemmas)):
        holds = all_of(*(goal.holds(seen.state, node) for node in seen.nodes))
        given = wave_facts(solver, name, seen, smooth=False)
        proved = solver.prove(f"{name}.in-waves", implies(given, holds), effort=_EFFORT)
    if proved:
        assert trees.confirm
        trees.confirm(solver, name, lemmas)
    return proved

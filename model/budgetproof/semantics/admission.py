"""Admission: spawning an agent, and sharing out what is left."""

from budgetproof.semantics import contracts
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import Ref
from budgetproof.semantics.state import State
from budgetproof.semantics.step import SLOTS, Step, SymbolicEvent, event
from budgetproof.semantics.sums import CHARGED, PROMISED, history, live, stranded
from budgetproof.semantics.turns import count_start, may_start
from budgetproof.terms import Bool, Int, implies, ite, larger, not_, when
from budgetproof.vocabulary import Phase


def unready(agent: AgentState) -> Int:
    return when(not_(agent.done))


def not_ok(agent: AgentState) -> Int:
    return when(agent.done & not_(agent.ok))


def unsound_or_unready(agent: AgentState) -> Int:
    return when(agent.unsound | not_(agent.done))


def childless(agent: AgentState) -> Int:
    """1 for a live agent that has no live child."""
    return when(agent.live & (agent.live_children == 0))


@event
def spawn(state: State, move: SymbolicEvent) -> Step:
    """Admit an agent."""
    agent, figures, world = move.agent, move.agent.figures, state.world
    admits, reserves = world.rule("admit-by-floor"), world.rule("reserve-synthesis")
    conserves = world.rule("conservation", "operation")
    pays_for_store = not_(figures.has_parent | world.rule("charge-on-materialize"))
    below_floor = not_(_limits_hold_floor(state, agent))
    inherited = when(
        figures.inherits & state[agent.parent].figures.loops, history(state[agent.parent])
    )
    after = (
        count_start(state, agent)
        .add(agent.parent, live_children=1)
        .set(
            agent,
            phase=Phase.RUNNING,
            inherited=inherited,
            debits=figures.overhead + inherited + when(pays_for_store, state.scene.stored),
            grant=when(admits, figures.floor),
            reserve=when(reserves, figures.synthesis),
            slot=when(reserves & figures.has_parent, figures.slice),
            burned=1,
            starts=1,
            degraded=state.some("inputs", agent, not_ok),
            unsound=state.some("inputs", agent, unsound_or_unready) | below_floor,
        )
    )
    has_slot = _slots_suffice(after, agent)
    return (
        Step(
            move,
            state,
            after,
            state.set(agent, only=has_slot, deferred=True),
            below_floor=below_floor,
        )
        .needs(state[agent].waiting, implies(figures.has_parent, state[agent.parent].working))
        .behaviour(may_start(state, agent), contracts.may_rerun(state, agent))
        .refuse_unless(SLOTS, lambda: has_slot)
        .refuse_unless("wait-for-inputs", lambda: not_(state.some("inputs", agent, unready)))
        .refuse_unless(
            "breaker",
            lambda: contracts.may_repeat(state, agent),
            mode=("signature", "fuel"),
            only=contracts.counts(world, figures.states_repeats),
        )
        .refuse_unless("breaker", lambda: contracts.has_fuel(after, agent), mode="fuel")
        .refuse_unless(
            "conservation", lambda: CHARGED.fits(after, agent), mode="operation", for_room=True
        )
        .refuse_unless(
            "reserve-synthesis",
            lambda: PROMISED.fits_window(after, agent.parent),
            only=figures.has_parent & (conserves | admits),
            for_room=True,
        )
        .refuse_unless(
            "admit-by-floor", lambda: PROMISED.fits(after, agent), for_room=True, about="promises"
        )
        .refuse_unless(
            "reserve-synthesis",
            lambda: PROMISED.fits(after, agent),
            only=conserves & not_(admits),
            for_room=True,
            about="promises",
        )
    )


def _limits_hold_floor(state: State, agent: Ref) -> Bool:
    figures = agent.figures
    return implies(figures.has_window, figures.floor <= figures.window) & state.along_line(
        agent, lambda x: implies(x.figures.has_pool, figures.floor <= x.figures.pool)
    )


def slots_held(state: State, agent: Ref) -> Int:
    """By an agent's descendants."""
    yields = state.world.rule("yield-slot")
    held = ite(yields, state.sum("below", agent, childless), state.sum("below", agent, live))
    if (leaks := not_(state.world.rule("release-on-failure"))) is False:
        return held
    return held + when(leaks, state.sum("below", agent, stranded))


def _slots_suffice(state: State, agent: Ref) -> Bool:
    def suffice(node: Ref) -> Bool:
        figures = node.figures
        return figures.has_slots is False or implies(
            figures.has_slots, slots_held(state, node) <= figures.slots
        )

    return state.along_line(agent, suffice)


def share(free: Int, priority: Int, all_priorities: Int) -> Int:
    """A working child's part of the residual."""
    return when(all_priorities > 0, free * priority // larger(all_priorities, 1))

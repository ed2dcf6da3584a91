"""Admission: spawning an agent, and sharing out what is left."""

from budgetproof.semantics import contracts
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.state import State
from budgetproof.semantics.step import Step, SymbolicEvent, event
from budgetproof.semantics.sums import CHARGED, PROMISED
from budgetproof.terms import Int, implies, larger, not_, when
from budgetproof.vocabulary import Phase


def unready(agent: AgentState) -> Int:
    return when(not_(agent.done))


def not_ok(agent: AgentState) -> Int:
    return when(agent.done & not_(agent.ok))


def unsound_or_unready(agent: AgentState) -> Int:
    return when(agent.unsound | not_(agent.done))


@event
def spawn(state: State, move: SymbolicEvent) -> Step:
    """Admit an agent."""
    agent, figures, world = move.agent, move.agent.figures, state.world
    admits, reserves = world.rule("admit-by-floor"), world.rule("reserve-synthesis")
    conserves = world.rule("conservation", "operation")
    pays_for_store = not_(figures.has_parent | world.rule("charge-on-materialize"))
    after = state.set(
        agent,
        phase=Phase.RUNNING,
        debits=figures.overhead + when(pays_for_store, state.scene.stored),
        grant=when(admits, figures.floor),
        reserve=when(reserves, figures.synthesis),
        slot=when(reserves & figures.has_parent, figures.slice),
        burned=1,
        starts=1,
        degraded=state.some("inputs", agent, not_ok),
        unsound=state.some("inputs", agent, unsound_or_unready),
    )
    return (
        Step(move, state, after, if_refused=state.set(agent, deferred=True))
        .needs(state[agent].waiting, implies(figures.has_parent, state[agent.parent].working))
        .refuse_unless("wait-for-inputs", lambda: not_(state.some("inputs", agent, unready)))
        .refuse_unless("breaker", lambda: contracts.may_repeat(state, agent), mode="signature")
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


def share(free: Int, priority: Int, all_priorities: Int) -> Int:
    """A working child's part of the residual."""
    return when(all_priorities > 0, free * priority // larger(all_priorities, 1))

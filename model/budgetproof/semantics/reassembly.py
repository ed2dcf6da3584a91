"""Reassembly: results going up, and the join."""

from budgetproof.semantics.ending import end, lose
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import Ref
from budgetproof.semantics.state import State
from budgetproof.semantics.step import Step, SymbolicEvent, event
from budgetproof.semantics.sums import CHARGED, PROMISED, unsettled
from budgetproof.semantics.turns import can_take_a_result, has_done_its_work
from budgetproof.terms import Bool, Int, implies, ite, not_, when
from budgetproof.vocabulary import Phase, Stage


def children_settled(state: State, agent: Ref) -> Bool:
    return not_(state.some("children", agent, unsettled))


def join_due(agent: AgentState) -> Bool:
    to_join = not_(agent.joined) & ((agent.figures.synthesis > 0) | (agent.results > 0))
    return ite(agent.figures.loops, agent.unread, to_join)


@event
def join(state: State, move: SymbolicEvent) -> Step:
    """Synthesize the children's results."""
    agent, me = move.agent, state[move.agent]
    after = state.add(agent, debits=me.figures.synthesis).set(
        agent, joined=True, grant=0, reserve=0
    )
    return (
        Step(move, state, after, if_refused=state.set(agent, unjoined=True))
        .needs(me.working, children_settled(state, agent))
        .behaviour(not_(me.figures.loops), join_due(me), has_done_its_work(me))
        .refuse_unless("check-synthesis", lambda: CHARGED.fits(after, agent), for_room=True)
        .refuse_unless(
            "check-synthesis",
            lambda: PROMISED.fits(after, agent),
            only=state.world.rule("guard-draws"),
            for_room=True,
        )
    )


@event
def return_(state: State, move: SymbolicEvent) -> Step:
    """Hand a result to the parent."""
    agent, me, figures = move.agent, state[move.agent], move.agent.figures
    over = figures.has_parent & (move.tokens > figures.slice)
    after = _deliver(lose(state, agent, move.unresolved), agent, move.tokens)
    return (
        Step(move, state, after, if_refused=state.set(agent, phase=Phase.HELD))
        .needs(
            me.idle,
            children_settled(state, agent),
            implies(figures.has_parent, state[agent.parent].live),
        )
        .behaviour(
            figures.returns_least <= move.tokens,
            move.tokens <= figures.returns_most,
            (move.unresolved == 0) | figures.may_fail,
            has_done_its_work(me),
            (me.calls >= figures.calls_least) | me.unpaid,
            implies(join_due(me), me.unjoined | (me.stage == Stage.HALTED)),
            can_take_a_result(state[agent.parent]),
        )
        .refuse_unless("over-return", lambda: False, mode="truncate", only=over)
        .refuse_unless(
            "over-return",
            lambda: PROMISED.fits(after, agent.parent),
            mode="claim",
            only=over,
            for_room=True,
            about="claim",
        )
    )


@event
def truncate(state: State, move: SymbolicEvent) -> Step:
    """Cut a held result down to its slice."""
    agent = move.agent
    after = _deliver(lose(state, agent).set(agent, degraded=True), agent, agent.figures.slice)
    return (
        Step(move, state, after)
        .needs(state[agent].held, state[agent.parent].live)
        .behaviour(can_take_a_result(state[agent.parent]))
    )


def _deliver(state: State, agent: Ref, tokens: Int) -> State:
    me, world = state[agent], state.world
    went_without = (me.shortfall > 0) | me.unpaid | join_due(me)
    degraded = me.degraded | went_without
    unsound = me.unsound | me.starved | join_due(me)
    state = (
        lose(state, agent, when(went_without))
        .set(agent, degraded=degraded, unsound=unsound)
        .add(agent.parent, results=tokens, received=tokens)
        .set(agent.parent, only=unsound, unsound=True)
        .set(agent.parent, only=agent.parent.figures.loops, unread=True)
    )
    ok = not_(degraded & world.rule("structured-handoff"))
    return end(state, agent, Phase.DONE, ok=ok)

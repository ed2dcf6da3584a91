"""Spend: calls in flight, and cancellation."""

from collections.abc import Callable

from budgetproof.semantics.ending import end, lose
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import Ref
from budgetproof.semantics.state import State
from budgetproof.semantics.step import Step, SymbolicEvent, event
from budgetproof.semantics.sums import live
from budgetproof.terms import Bool, Int, implies, not_, when
from budgetproof.vocabulary import Phase


def settled(agent: AgentState) -> Int:
    return agent.settled


def committed(agent: AgentState) -> Int:
    return agent.settled + agent.reserved


@event
def begin(state: State, move: SymbolicEvent) -> Step:
    """Start a model call."""
    agent, me, world = move.agent, state[move.agent], state.world
    after = state.set(agent, flying=True, unpaid=False).add(
        agent, calls=1, reserved=when(world.rule("call-check", "reserve"), move.tokens)
    )

    def at_each_limit(passes: Callable[[Ref], Bool]) -> Bool:
        def checked(node: Ref) -> Bool:
            return node.figures.has_spend & (world.rule("inherit-limit") | node.same(agent))

        return state.along_line(agent, lambda node: implies(checked(node), passes(node)))

    return (
        Step(move, state, after, if_refused=state.set(agent, unpaid=True))
        .needs(me.idle)
        .behaviour(me.calls < me.figures.calls_most, move.tokens == me.figures.call_cost_most)
        .refuse_unless(
            "call-check",
            lambda: at_each_limit(lambda x: state.subtree(x, settled) < x.figures.spend),
            mode="settled",
        )
        .refuse_unless(
            "call-check",
            lambda: at_each_limit(lambda x: after.subtree(x, committed) <= x.figures.spend),
            mode="reserve",
        )
    )


@event
def settle(state: State, move: SymbolicEvent) -> Step:
    """End a call."""
    return _bill(state, move, frees=True).behaviour(
        move.tokens >= move.agent.figures.call_cost_least
    )


@event
def abort(state: State, move: SymbolicEvent) -> Step:
    """Cancel a call, which may be billed all the same."""
    frees = state.world.rule("release-on-cancel")
    return _bill(state, move, frees=frees).behaviour(move.agent.figures.may_cancel)


@event
def cancel(state: State, move: SymbolicEvent) -> Step:
    """Stop an agent for good."""
    agent, me = move.agent, state[move.agent]
    release = state.world.rule("release-on-cancel")
    after = end(lose(state, agent), agent, Phase.CANCELLED, ok=False, release=release)
    return (
        Step(move, state, after)
        .needs(me.live, not_(me.flying))
        .behaviour(me.figures.may_cancel)
        .refuse_unless("cancel-descendants", lambda: not_(state.some("children", agent, live)))
    )


def _bill(state: State, move: SymbolicEvent, *, frees: Bool) -> Step:
    agent, tokens, maximum = move.agent, move.tokens, move.agent.figures.call_cost_most
    freed = when(frees & state.world.rule("call-check", "reserve"), maximum)
    after = state.set(agent, flying=False).add(
        agent, billed=tokens, settled=tokens, tokens_used=tokens, reserved=0 - freed
    )
    return Step(move, state, after).needs(state[agent].flying, tokens <= maximum)

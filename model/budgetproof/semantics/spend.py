"""Spend: calls in flight, and cancellation."""

from collections.abc import Callable

from budgetproof.semantics.ending import end, lose
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import Ref
from budgetproof.semantics.state import State
from budgetproof.semantics.step import Step, SymbolicEvent, event
from budgetproof.semantics.sums import history, live
from budgetproof.semantics.turns import most_generated, price
from budgetproof.terms import Bool, Int, implies, larger, not_, when
from budgetproof.vocabulary import Phase, Stage

CALLS = ("begin", "call", "compact")
"""The events that open a call."""


def settled(agent: AgentState) -> Int:
    return agent.settled


def committed(agent: AgentState) -> Int:
    return agent.settled + agent.reserved


@event
def begin(state: State, move: SymbolicEvent) -> Step:
    """Start a model call."""
    agent, me, figures = move.agent, state[move.agent], move.agent.figures
    after = open_call(state, agent, move.tokens).set(agent, unpaid=False).add(agent, calls=1)
    return check_spend(
        Step(move, state, after, if_refused=state.set(agent, unpaid=True))
        .needs(me.idle)
        .behaviour(not_(figures.loops), me.calls < figures.calls_most)
        .behaviour(move.tokens == figures.call_cost_most)
    )


@event
def settle(state: State, move: SymbolicEvent) -> Step:
    """End a call."""
    me, figures, bill = state[move.agent], move.agent.figures, move.tokens
    discounted = figures.has_cheapest_call & (bill >= figures.cheapest_call)
    return (
        Step(move, state, close_call(state, move.agent, bill))
        .needs(me.flying)
        .behaviour(within_maximum(me, bill), not_(figures.loops))
        .behaviour((bill >= figures.call_cost_least) | discounted)
    )


@event
def abort(state: State, move: SymbolicEvent) -> Step:
    """Cancel a call, which may be billed all the same."""
    me, bill = state[move.agent], move.tokens
    after = close_call(state, move.agent, bill, frees=state.world.rule("release-on-cancel"))
    return (
        Step(move, state, after)
        .needs(me.flying)
        .behaviour(within_maximum(me, bill), me.figures.may_cancel)
        .behaviour(implies(me.figures.loops, bill <= price(me, most_generated(me), move.cost)))
    )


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


def at_full_price(step: Step) -> Bool:
    """Whether an event has no discount. An agent cannot choose to get one."""
    move, me = step.move, step.before[step.move.agent]
    if move.kind == "settle":
        return move.tokens >= me.figures.call_cost_least
    return move.kind != "answer" or move.cost is None or move.cost == price(me, move.tokens)


def open_call(state: State, agent: Ref, maximum: Int) -> State:
    reserved = when(state.world.rule("call-check", "reserve"), maximum)
    return state.set(agent, flying=True, maximum=maximum).add(agent, reserved=reserved)


def check_spend(step: Step) -> Step:
    """The check of an event that opens a call."""
    agent, before, after = step.move.agent, step.before, step.attempt

    def at_each_limit(passes: Callable[[Ref], Bool]) -> Bool:
        def checked(node: Ref) -> Bool:
            return node.figures.has_spend & (before.world.rule("inherit-limit") | node.same(agent))

        return before.along_line(agent, lambda node: implies(checked(node), passes(node)))

    return step.refuse_unless(
        "call-check",
        lambda: at_each_limit(lambda x: before.subtree(x, settled) < x.figures.spend),
        mode="settled",
    ).refuse_unless(
        "call-check",
        lambda: at_each_limit(lambda x: after.subtree(x, committed) <= x.figures.spend),
        mode="reserve",
    )


def within_maximum(agent: AgentState, bill: Int) -> Bool:
    return (bill <= agent.maximum) | agent.figures.may_overrun


def close_call(state: State, agent: Ref, bill: Int, *, frees: Bool = True) -> State:
    me = state[agent]
    freed = when(frees & state.world.rule("call-check", "reserve"), me.maximum)
    cached = when(me.stage != Stage.COMPACTED, me.sent)
    return (
        state.add(agent, billed=bill, settled=bill, tokens_used=bill)
        .add(agent, overrun=larger(bill - me.maximum, 0), reserved=0 - freed, debits=0 - me.room)
        .set(agent, only=me.stage != Stage.OPENING, seen=history(me), cached=cached)
        .set(agent, flying=False, maximum=0, sent=0, room=0)
    )

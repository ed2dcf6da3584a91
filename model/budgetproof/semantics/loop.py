"""The loop: a call that sends the whole history, its answer, tool results, and compaction."""

from dataclasses import replace

from budgetproof.semantics.figures import per_item
from budgetproof.semantics.ledger import check_room, draw, within_floor
from budgetproof.semantics.record import Counts
from budgetproof.semantics.scene import Node
from budgetproof.semantics.spend import check_spend, close_call, open_call, within_maximum
from budgetproof.semantics.state import State
from budgetproof.semantics.step import Step, SymbolicEvent, event
from budgetproof.semantics.sums import history
from budgetproof.semantics.turns import (
    between_calls,
    cap_of,
    cheapest_price,
    may_compact,
    most_generated,
    must_compact,
    must_keep,
    output_needed,
    price,
    puts_off,
    ready,
    room_for,
    tool_results_due,
)
from budgetproof.terms import Bool, Int, implies, ite, larger, not_, smaller, when
from budgetproof.vocabulary import Stage


@event
def call(state: State, move: SymbolicEvent) -> Step:
    """Begin a turn's call, with room for `tokens` of output."""
    agent, me = move.agent, state[move.agent]
    room = room_for(me.figures, move.tokens)
    sending = state.add(agent, debits=room, calls=1, late=when(puts_off(me))).set(
        agent,
        stage=Stage.CALLED,
        sent=history(me),
        room=room,
        unpaid=False,
        unread=False,
        started=Counts(),
        starved=me.starved & (me.shortfall > 0),
    )
    step = _send(state, move, sending, move.tokens).behaviour(
        not_(must_compact(me)), move.tokens == me.figures.max_output
    )
    starves = step.refused_for_room & within_floor(state, move, room)
    refused = (step.if_refused or state).set(agent, only=starves, starved=True)
    return replace(step, if_refused=refused, size=room)


@event
def compact(state: State, move: SymbolicEvent) -> Step:
    """Begin the summariser's call, and keep `tokens` of the history besides the overhead."""
    agent, me, figures = move.agent, state[move.agent], move.agent.figures
    sent = ite(figures.has_sends, smaller(history(me), figures.sends), history(me))
    stays = figures.overhead + move.tokens
    room = larger(sent - stays, 0) + room_for(figures, figures.summary_cap)
    emptied = state.set(agent, work=0, inherited=0, received=0, results=0, cached=0, late=0).set(
        agent,
        holds={item: False for item, _ in per_item(me.holds)},
        handles={item: False for item, _ in per_item(me.handles)},
        other_items=0,
        other_handles=0,
    )
    sending = emptied.set(
        agent,
        stage=Stage.COMPACTED,
        sent=sent,
        room=room,
        transcript=move.tokens,
        debits=stays + room,
    )
    return (
        _send(state, move, sending, figures.summary_cap)
        .needs(stays <= history(me))
        .behaviour(may_compact(me), move.tokens <= larger(figures.keep, must_keep(me)))
        .behaviour(implies(figures.keeps_last_turn, move.tokens >= must_keep(me)))
    )


@event
def answer(state: State, move: SymbolicEvent) -> Step:
    """End a call or a compaction, which generated `tokens`. If `unresolved`, it was cut off."""
    agent, me, figures, tokens = move.agent, state[move.agent], move.agent.figures, move.tokens
    (least, most), cut_off = output_needed(me), move.unresolved > 0
    counted = when(figures.has_total_output & (me.stage != Stage.COMPACTED), tokens)
    bill, noticed = price(me, tokens, move.cost), cut_off & state.world.rule("detect-truncation")
    after = (
        close_call(
            state.add(agent, transcript=tokens, debits=tokens, generated=counted), agent, bill
        )
        .add(agent, losses=when(cut_off), notes=when(noticed))
        .set(agent, only=cut_off, unsound=True)
        .set(agent, only=noticed, degraded=True)
    )
    whole = (least <= tokens) & (tokens <= most_generated(me))
    capped = (move.unresolved == 1) & (tokens == cap_of(me)) & (most > tokens)
    return (
        Step(move, state, after)
        .needs(me.flying, tokens <= me.room, bill >= 0)
        .behaviour(figures.loops, ite(cut_off, capped, whole), within_maximum(me, bill))
        .behaviour(_within_its_prices(state, move))
    )


def _within_its_prices(state: State, move: SymbolicEvent) -> Bool:
    """If it has least prices, a `cost` that it names is from its cheapest price to its price."""

    def outside(node: Node) -> Bool:
        if move.cost is None or not (move.priced and node.figures.discounted):
            return False
        me = state[node]
        return (move.cost < cheapest_price(me, move.tokens)) | (move.cost > price(me, move.tokens))

    return not_(move.agent.test(outside))


@event
def tools(state: State, move: SymbolicEvent) -> Step:
    """Add the tool results of one turn to the history."""
    me, figures, tokens = state[move.agent], move.agent.figures, move.tokens
    (least, most), counted = tool_results_due(me), when(figures.has_total_tool_results, tokens)
    filled = state.add(move.agent, transcript=tokens, fetched=counted)
    filled = filled.set(move.agent, stage=Stage.TOOLED)
    return (
        draw(state, move, filled, size=tokens, debit=tokens)
        .needs(not_(me.flying))
        .behaviour(figures.loops, between_calls(me), me.stage == Stage.CALLED, tokens >= 1)
        .behaviour(least <= tokens, tokens <= most)
    )


def _send(state: State, move: SymbolicEvent, sending: State, most_output: Int) -> Step:
    """What the two calls share. `sending` is the state with the request in the window."""
    agent, me = move.agent, state[move.agent]
    maximum = price(sending[agent], most_output, move.cost)
    halted = state.set(agent, unpaid=True, stage=Stage.HALTED)
    step = (
        Step(move, state, open_call(sending, agent, maximum), if_refused=halted)
        .needs(me.working, not_(me.flying), maximum >= 0)
        .behaviour(ready(state, agent))
    )
    return check_spend(check_room(step))

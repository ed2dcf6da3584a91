"""Progress: two rules that keep room and spend for work that has not started.

They add books and checks to the events of the other families, after all that those do.
"""

from dataclasses import replace

from budgetproof.semantics.ending import ENDINGS
from budgetproof.semantics.ledger import DRAWS
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import Ref
from budgetproof.semantics.spend import CALLS, committed
from budgetproof.semantics.state import State
from budgetproof.semantics.step import Step
from budgetproof.semantics.sums import promised, slot
from budgetproof.terms import Bool, Int, implies, larger, not_, when


def kept(agent: AgentState) -> Int:
    """What is promised to an agent, and the room for the results that it awaits."""
    return promised(agent) + agent.awaited


def pledged(agent: AgentState) -> Int:
    """What it has spent or must spend, and what its children that have not started must."""
    return larger(committed(agent), when(agent.live, agent.figures.spend_floor)) + agent.earmarked


def has_room_ahead(state: State, agent: Ref) -> Bool:
    """Whether what is kept leaves its descendants room to run, one at a time."""
    it = agent.figures

    def leaves_room(node: Ref) -> Bool:
        return node.figures.has_pool is False or implies(
            node.figures.has_pool, state.subtree(node, kept) + it.child_room <= node.figures.pool
        )

    window = implies(it.has_window, state.value(agent, kept) <= it.window)
    return window & state.along_line(agent, leaves_room)


def within_spend(state: State, agent: Ref) -> Bool:
    """Whether what is pledged in its subtree is within its own limit."""
    it = agent.figures
    return it.has_spend is False or implies(it.has_spend, state.subtree(agent, pledged) <= it.spend)


def with_progress(step: Step) -> Step:
    """A step with the books and the checks of `reserve-children` and `reserve-calls`."""
    kind, rule = step.move.kind, step.before.world.rule
    if rule("reserve-children") is False and rule("reserve-calls") is False:
        return step
    if kind == "spawn":
        step = replace(step, attempt=_book(step))
    elif kind in ENDINGS:
        step = replace(step, attempt=_release(step))
    return _reserve_calls(_reserve_children(step))


def _book(step: Step) -> State:
    agent, it, state = step.move.agent, step.move.agent.figures, step.attempt
    parent, rule = state[agent.parent], state.world.rule
    awaited = parent.awaited + when(it.optional, state[agent].slot)
    drawn = when(not_(it.optional), it.spend_floor + it.child_spend)
    return (
        state.set(agent, only=rule("reserve-children"), awaited=it.child_results)
        .set(
            agent.parent,
            only=rule("reserve-children"),
            awaited=larger(awaited, state.sum("children", agent.parent, slot)),
        )
        .set(agent, only=rule("reserve-calls"), earmarked=it.child_spend)
        .set(
            agent.parent, only=rule("reserve-calls"), earmarked=larger(parent.earmarked - drawn, 0)
        )
    )


def _release(step: Step) -> State:
    agent, state, rule = step.move.agent, step.attempt, step.before.world.rule
    released = step.move.kind != "cancel" or rule("release-on-cancel")
    awaited = state[agent.parent].awaited - (step.before[agent].slot - state[agent].slot)
    return (
        state.set(agent, only=released & rule("reserve-children"), awaited=0)
        .set(agent.parent, only=rule("reserve-children"), awaited=larger(awaited, 0))
        .set(agent, only=released & rule("reserve-calls"), earmarked=0)
    )


def _reserve_children(step: Step) -> Step:
    agent, kind, before, after = step.move.agent, step.move.kind, step.before, step.attempt
    it, rule = agent.figures, before.world.rule

    def check(step: Step, who: Ref, only: Bool) -> Step:
        return step.refuse_unless(
            "reserve-children", lambda: has_room_ahead(after, who), only=only, about="room ahead"
        )

    def keeps_more(who: Ref) -> Bool:
        return after.value(who, kept) > before.value(who, kept)

    if kind == "spawn":
        return check(
            check(step, agent, True), agent.parent, it.has_parent & keeps_more(agent.parent)
        )
    if kind in (*DRAWS, "call", "compact"):
        return check(step, agent, rule("conservation", "operation") & keeps_more(agent))
    if kind == "return":
        over = it.has_parent & (step.move.tokens > it.slice)
        return check(step, agent.parent, rule("over-return", "claim") & over)
    return step


def _reserve_calls(step: Step) -> Step:
    after = step.attempt
    return step.refuse_unless(
        "reserve-calls",
        lambda: after.along_line(step.move.agent, lambda node: within_spend(after, node)),
        only=step.move.kind in ("spawn", *CALLS),
    )

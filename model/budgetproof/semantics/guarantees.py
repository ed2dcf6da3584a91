"""SPEC.md's guarantees. They judge the books by the truth."""

from collections.abc import Mapping, Sequence

from budgetproof.semantics.ending import ENDINGS as ENDINGS
from budgetproof.semantics.ending import report
from budgetproof.semantics.ledger import DRAWS as DRAWS
from budgetproof.semantics.ledger import within_floor
from budgetproof.semantics.properties import Always, Property, always, each_step
from budgetproof.semantics.reassembly import join_due
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import Node, Ref
from budgetproof.semantics.state import State
from budgetproof.semantics.step import SLOTS, Step
from budgetproof.semantics.sums import (
    DUE,
    OCCUPANCY,
    billed,
    charged,
    history,
    live,
    losses,
    occupancy,
    resident,
    spent,
    starts,
)
from budgetproof.semantics.turns import between_calls, earliest_trigger
from budgetproof.terms import Bool, Int, IntTerm, all_of, implies, not_, smaller, when
from budgetproof.vocabulary import Stage


def window_is_judged(agent: AgentState) -> Bool:
    """A looping agent's history does no harm until it is sent."""
    return not_(agent.figures.loops) | agent.flying


@always
def no_overflow(state: State, agent: Node, margin: Int = 0) -> Bool:
    fits_window = implies(
        window_is_judged(state[agent]), OCCUPANCY.fits_window(state, agent, margin)
    )
    return fits_window & OCCUPANCY.fits_pool(state, agent, margin)


@always
def ledger_exact(state: State, agent: Node) -> Bool:
    me = state[agent]
    return (charged(me) == occupancy(me)) & (me.settled == me.billed)


@each_step(*DRAWS, "join", "call")
def floors_honoured(step: Step) -> Bool:
    owed = step.move.kind == "join" or within_floor(step.before, step.move, step.size)
    return not_(owed & (step.refused_for_room if step.move.kind == "call" else step.refused))


@each_step("join")
def synthesis_fits(step: Step, margin: Int = 0) -> Bool:
    return implies(step.accepted, OCCUPANCY.fits(step.attempt, step.move.agent, margin))


@each_step("return", "truncate")
def no_false_pass(step: Step) -> Bool:
    me = step.attempt[step.move.agent]
    return implies(step.accepted & me.ok, not_(me.unsound))


@each_step(*ENDINGS)
def nothing_silent(step: Step) -> Bool:
    agent, after = step.move.agent, step.attempt
    root_ends = step.accepted & not_(agent.figures.has_parent)
    return root_ends is False or implies(
        root_ends, report(after, agent) == after.subtree(agent, losses)
    )


@always
def spend_bounded(state: State, agent: Node, margin: Int = 0) -> Bool:
    figures = agent.figures
    return implies(figures.has_spend, state.subtree(agent, billed) <= figures.spend + margin)


@always
def no_leak(state: State, agent: Node) -> Bool:
    me = state[agent]
    booked = (me.debits, me.results, me.grant, me.reserve, me.slot, me.reserved)
    orphans = state.some("children", agent, live)
    return implies(
        me.ended, all_of(*(amount == 0 for amount in booked), not_(orphans | me.stranded))
    )


@each_step("spawn", *DRAWS, "join", "return", "call", "compact")
def no_needless_refusal(step: Step) -> Bool:
    if step.refused_for_room is False:
        return True
    agent, after = step.move.agent, step.attempt
    fits = DUE.fits(after, agent.parent if step.move.kind == "return" else agent)
    if step.move.kind == "spawn":
        fits &= implies(agent.figures.has_parent, DUE.fits_window(after, agent.parent))
    return implies(step.refused_for_room, not_(fits))


@each_step("grade")
def no_self_grading(step: Step) -> Bool:
    agent, subject = step.move.agent, step.move.subject
    shares = agent.same(subject) | agent.has("below", subject) | subject.has("below", agent)
    return implies(step.accepted, not_(shares))


@always
def terminates(state: State, agent: Node) -> Bool:
    count = state.subtree(agent, starts) - smaller(state[agent].starts, 1)
    return implies(agent.figures.has_fuel, count <= agent.figures.fuel)


@each_step("answer")
def compaction_helps(step: Step) -> Bool:
    me = step.attempt[step.move.agent]
    compacted = me.figures.has_compact_at & (me.stage == Stage.COMPACTED)
    return implies(compacted, history(me) < earliest_trigger(me.figures))


@each_step()
def never_refused(step: Step) -> Bool:
    """No guarantee, but a premise: it is what makes a design with ample limits safe.

    A spawn that has to wait for a slot does not count, since that leaves no trace.
    """
    return step.accepted | step.refused_by(SLOTS)


@each_step("spawn")
def limits_hold_floors(step: Step) -> Bool:
    """A premise: no agent starts under a window or a pool that is below its floor."""
    return not_(step.accepted & step.below_floor)


def is_a_leaf(agent: Node) -> Bool:
    descendants: Int = agent.figures.ceilings.below["agents"]
    return descendants == 0


@each_step("spawn", "call", "compact")
def nobody_turned_away(step: Step) -> Bool:
    """A premise: no mandatory agent is deferred, and no loop that has children is halted."""
    it = step.move.agent.figures
    harmless = it.optional if step.move.kind == "spawn" else step.move.agent.test(is_a_leaf)
    return step.accepted | step.refused_by(SLOTS) | harmless


@each_step(*ENDINGS)
def nothing_missed(step: Step) -> Bool:
    """A premise: no mandatory child is given up, and no agent delivers with its join still due."""
    me = step.before[step.move.agent]
    if step.move.kind in ("drop", "cancel"):
        return step.refused | me.figures.optional | not_(me.figures.has_parent)
    return step.refused | not_(join_due(me))


def within_loop_bounds(me: AgentState) -> Bool:
    figures = me.figures
    return all_of(
        resident(me) <= figures.loop_own,
        implies(me.flying, occupancy(me) <= figures.loop_need),
        me.maximum <= figures.loop_call,
        implies(figures.loop_has_bill, spent(me) <= figures.loop_bill),
        implies(me.stage == Stage.COMPACTED, figures.loop_compacts),
        implies(me.flying & (me.stage == Stage.COMPACTED), me.transcript <= figures.loop_kept),
    )


def coming(child: AgentState) -> Int:
    """The most that a live child can return."""
    return when(child.live, child.figures.ceilings.result)


def crowd(child: AgentState) -> Int:
    """The most that the subtree of a live child can hold."""
    return when(child.live, child.figures.ceilings.subtree_peak)


def within_shared_bounds(me: AgentState, coming: Int, crowd: Int) -> Bool:
    """The `LoopBounds` that count its live children, given those two sums over them."""
    it = me.figures
    waits = it.loop_has_between & me.running & between_calls(me)
    return implies(waits, occupancy(me) + coming <= it.loop_between) & implies(
        it.loop_has_pooled, occupancy(me) + crowd <= it.loop_pooled
    )


def shares_within_bounds(state: State, agent: Ref) -> Bool:
    """Those bounds, of any agent that loops."""
    it = agent.figures
    if (bounded := it.loops & (it.loop_has_between | it.loop_has_pooled)) is False:
        return True
    sums = (state.sum("children", agent, each) for each in (coming, crowd))
    return implies(bounded, within_shared_bounds(state[agent], *sums))


@each_step("spawn", *DRAWS, "call", "compact", "answer", "abort")
def loops_within_bounds(step: Step) -> Bool:
    """A premise: no event would take a looping agent past its `LoopBounds`.

    It is proved of one design at a time, in `kernel/loops.py`.
    """
    agent, after = step.move.agent, step.attempt
    me = after[agent]
    holds = me.figures.loops is False or implies(me.figures.loops, within_loop_bounds(me))
    if step.move.kind == "spawn":
        holds &= me.inherited <= me.figures.loop_inherited
        holds &= implies(me.figures.has_parent, shares_within_bounds(after, agent.parent))
    return holds & shares_within_bounds(after, agent)


@always
def peak(state: State, agent: Node, margin: Int = 0) -> Bool:
    """No guarantee, but a bound: an agent needs at most `margin` of its window."""
    return implies(window_is_judged(state[agent]), occupancy(state[agent]) <= margin)


@always
def pool_peak(state: State, agent: Node, margin: Int = 0) -> Bool:
    """A bound: an agent and its descendants hold at most `margin` at once."""
    return OCCUPANCY.in_pool(state, agent) <= margin


@always
def own_bill(state: State, agent: Node, margin: Int = 0) -> Bool:
    """A bound: an agent is billed at most `margin`."""
    return state[agent].billed <= margin


@always
def bill(state: State, agent: Node, margin: Int = 0) -> Bool:
    """A bound: an agent and its descendants are billed at most `margin`."""
    return state.subtree(agent, billed) <= margin


@each_step("spawn")
def never_spawned(step: Step) -> Bool:
    """Of the last layer that a design lists, this shows that no agent below it is left out."""
    return step.refused


@each_step("return")
def root_never_returns(step: Step) -> Bool:
    """A schedule that breaks this has finished."""
    return step.move.agent.figures.has_parent | step.refused


GUARANTEES: Mapping[str, Property] = {
    guarantee.name: guarantee
    for guarantee in (
        no_overflow,
        ledger_exact,
        floors_honoured,
        synthesis_fits,
        no_false_pass,
        nothing_silent,
        spend_bounded,
        no_leak,
        no_needless_refusal,
        no_self_grading,
        terminates,
        compaction_helps,
    )
}

ABOUT_LIMITS: tuple[Property, ...] = (no_overflow, synthesis_fits, spend_bounded)
"""The guarantees that have a worst case."""

MARGIN = IntTerm("margin")
"""By how much a limit may be passed. A theorem holds for each value of it."""

WITHIN_MARGIN = {
    goal: goal.within(MARGIN) for goal in (*ABOUT_LIMITS, peak, pool_peak, own_bill, bill)
}

PREMISES = {
    premise.name: premise
    for premise in (
        floors_honoured,
        never_refused,
        limits_hold_floors,
        nobody_turned_away,
        nothing_missed,
    )
}
"""In the order in which they are proved. Each may rest on those before it."""


def gains_from_premises(goal: Property) -> bool:
    """Whether they are worth proving first. The other guarantees do not need them."""
    return goal in (no_false_pass, nothing_silent, terminates) or goal.name not in GUARANTEES


def at_stake(goal: Always, state: State, agent: Ref) -> Sequence[Node]:
    """Where an event can break an invariant. For a guarantee, that is only its agent's line."""
    plain = getattr(goal.holds, "func", goal.holds)
    if any(plain is guarantee.holds for guarantee in GUARANTEES.values()):
        return [node for _, node in agent.line]
    return state.scene.nodes

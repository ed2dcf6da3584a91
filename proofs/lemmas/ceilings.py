"""That the ceilings hold, which is what makes a design safe by its figures alone."""

from budgetproof.proving.ceilings import ceiling
from budgetproof.proving.conditions import (
    checks_joins,
    counts_spend,
    credits,
    draws_checked,
    orphans,
)
from budgetproof.proving.lemmas import Stages, corollary, summable, transitive
from budgetproof.semantics.properties import always
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State, Subtree
from budgetproof.semantics.sums import (
    OCCUPANCY,
    billed,
    exposure,
    live,
    occupancy,
    promised_or_slot,
    resident,
    slot,
    starts,
)
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, Int, all_of, implies, larger, not_, when


def delivered(agent: AgentState) -> Int:
    return when(agent.done, agent.figures.ceilings.result)


def grown(agent: AgentState) -> Int:
    """What it has put into its pools unchecked."""
    most = agent.figures.ceilings
    return when(agent.done, most.gain) + when(agent.joined, most.unchecked)


@always
def own_context_is_capped(state: State, agent: Node) -> Bool:
    me, most = state[agent], agent.figures.ceilings
    return all_of(
        resident(me) <= most.own,
        me.received <= state.sum("children", agent, delivered),
        implies(checks_joins(state.world) & me.joined, OCCUPANCY.fits_window(state, agent)),
    )


@summable(
    live,
    Subtree(occupancy),
    delivered,
    *map(ceiling, ("result", "orphan_load", "after_end", "subtree_peak")),
    over=("children",),
)
def subtrees_stay_within_their_shares(
    world: World,
    live: Int,
    held: Int,
    delivered: Int,
    result: Int,
    strays: Int,
    left: Int,
    share: Int,
) -> Bool:
    return all_of(
        all_of(live >= 0, held >= 0, delivered >= 0, strays >= 0),
        all_of(delivered <= result, result <= left, strays <= left, left <= share),
        held + delivered <= share,
        implies(live == 0, (held + delivered <= left) & (held <= strays)),
        implies(not_(orphans(world)), strays == 0),
    )


@summable(Subtree(grown), ceiling("growth"), over=("children",))
def unchecked_growth_is_capped(_: World, grown: Int, growth: Int) -> Bool:
    return (grown >= 0) & (grown <= growth)


@always
def pools_pass_their_limit_only_unchecked(state: State, agent: Node) -> Bool:
    me, world = state[agent], state.world
    growth = state.sum("below", agent, grown) + when(me.joined, agent.figures.ceilings.unchecked)
    checked = checks_joins(world) & me.joined & not_(orphans(world))
    return implies(draws_checked(world), OCCUPANCY.fits_pool(state, agent, growth)) & implies(
        checked, OCCUPANCY.fits_pool(state, agent)
    )


@transitive
def the_rest_of_the_tree_is_capped(state: State, upper: Node, lower: Node) -> Bool:
    def whole(agent: Node) -> Int:
        return state.subtree(agent, occupancy) + agent.figures.ceilings.place.outside

    within = state[upper].live & not_(state[upper].joined) & (whole(upper) <= whole(lower))
    return implies(state[lower].live & not_(orphans(state.world)), within)


@transitive
def room_only_shrinks_downwards(_: State, upper: Node, lower: Node) -> Bool:
    (has_room, room), place = upper.figures.ceilings.room, lower.figures.ceilings.place
    return implies(has_room, place.has_room & (place.room <= room))


@summable(
    Subtree(promised_or_slot),
    slot,
    delivered,
    ceiling("claim"),
    ceiling("slot"),
    over=("children",),
)
def promises_are_capped(
    world: World, promised: Int, slot: Int, delivered: Int, claim: Int, most_slot: Int
) -> Bool:
    return (slot + delivered <= most_slot) & implies(credits(world), promised + delivered <= claim)


@summable(ceiling("failing"), over=("children",))
def failing_is_a_count(_: World, failing: Int) -> Bool:
    return failing >= 0


@always
def restarts_are_capped(state: State, agent: Node) -> Bool:
    me, most = state[agent], agent.figures.ceilings
    return implies(me.failed, most.fails) & (most.unbounded | (me.starts <= most.tries))


@summable(Subtree(starts), ceiling("starts"), ceiling("endless"), over=("children",))
def starts_are_capped(_: World, starts: Int, most: Int, endless: Int) -> Bool:
    return all_of(endless >= 0, most >= 0, implies(endless == 0, starts <= most))


@always
def each_call_bills_once(state: State, agent: Node) -> Bool:
    me, it = state[agent], agent.figures
    calls = (me.starts - 1) * it.calls_most + me.calls
    return exposure(me) <= when(me.starts > 0, it.call_cost_most * calls)


@corollary
def own_bills_are_capped(state: State, agent: Node) -> Bool:
    most = agent.figures.ceilings
    return (most.own_bill >= 0) & (most.unbounded | (exposure(state[agent]) <= most.own_bill))


@summable(billed, exposure, ceiling("own_call"), over=("below",))
def one_call_flies_at_a_time(_: World, billed: Int, exposure: Int, one_call: Int) -> Bool:
    return (exposure <= billed + one_call) & (billed >= 0) & (one_call >= 0)


@summable(
    Subtree(exposure),
    Subtree(ceiling("own_call")),
    *map(ceiling, ("bill", "endless_bills", "one_call")),
    over=("children",),
)
def bills_are_capped(
    _: World, exposure: Int, own_calls: Int, bill: Int, endless: Int, one_call: Int
) -> Bool:
    return all_of(
        all_of(endless >= 0, one_call >= 0, one_call == own_calls),
        implies(endless == 0, exposure <= bill),
        implies(one_call == 0, exposure == 0),
    )


@always
def settled_checks_miss_one_call_each(state: State, agent: Node) -> Bool:
    it, most, world = agent.figures, agent.figures.ceilings, state.world
    limit = larger(it.spend - 1, 0)
    checked = world.rule("call-check", "settled") & it.has_spend
    return implies(checked, exposure(state[agent]) <= limit + most.own_call) & implies(
        checked & counts_spend(world), state.subtree(agent, exposure) <= limit + most.one_call
    )


STAGES: Stages = [
    [
        own_context_is_capped,
        subtrees_stay_within_their_shares,
        unchecked_growth_is_capped,
        pools_pass_their_limit_only_unchecked,
        the_rest_of_the_tree_is_capped,
        room_only_shrinks_downwards,
        promises_are_capped,
        failing_is_a_count,
        restarts_are_capped,
        starts_are_capped,
    ],
    [each_call_bills_once, own_bills_are_capped],
    [one_call_flies_at_a_time, bills_are_capped],
    [settled_checks_miss_one_call_each],
]

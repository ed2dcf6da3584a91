"""Context: what sits in windows, what the books charge for it, and its ceilings."""

from budgetproof.kernel.ceilings import ceiling, ceilings_of, delivered
from budgetproof.kernel.conditions import (
    all_draws_debited,
    checks_joins,
    credits,
    draws_checked,
    loops_are_bounded,
    orphans,
    releases,
)
from budgetproof.kernel.lemmas import summable, transitive
from budgetproof.semantics.figures import per_item
from budgetproof.semantics.guarantees import crowd
from budgetproof.semantics.properties import always
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State, Subtree
from budgetproof.semantics.sums import OCCUPANCY, charged, live, occupancy, resident, used
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, Int, all_of, implies, not_, when
from budgetproof.vocabulary import Phase


def keeps_books(agent: AgentState, world: World) -> Bool:
    """It is live, or was cancelled without being released."""
    return agent.live | ((agent.phase == Phase.CANCELLED) & not_(world.rule("release-on-cancel")))


def grown(agent: AgentState) -> Int:
    """What it has put into its pools unchecked."""
    most = agent.figures.ceilings
    return when(agent.done, most.gain) + when(agent.joined, most.unchecked)


# The truth


@always
def work_is_within_its_range(state: State, agent: Node) -> Bool:
    """An agent's work is at most the upper end of `work`."""
    return state[agent].work <= agent.figures.work_most


@always
def agents_hold_only_what_they_read(state: State, agent: Node) -> Bool:
    """Each item in a window is one that the agent reads."""
    me, it = state[agent], agent.figures
    named = (implies(has, it.reads.get(item, False)) for item, has in per_item(me.holds))
    return all_of(*named, me.other_items <= it.other_reads)


@always
def handles_are_to_what_agents_read(state: State, agent: Node) -> Bool:
    """Each handle in a window is to an item that has one, and that the agent reads."""
    me, it = state[agent], agent.figures
    named = (
        implies(has, it.reads.get(item, False) & item.has_handle)
        for item, has in per_item(me.handles)
    )
    return all_of(*named, me.other_handles <= it.other_handles)


# The books


@always
def results_are_charged_as_received(state: State, agent: Node) -> Bool:
    """An agent is charged for exactly the results that it received, until it is released."""
    me = state[agent]
    return me.results == when(keeps_books(me, state.world), me.received)


@always
def released_agents_have_no_debits(state: State, agent: Node) -> Bool:
    """Only an agent that still has books has debits."""
    me = state[agent]
    return keeps_books(me, state.world) | (me.debits == 0)


@always
def debits_cover_use(state: State, agent: Node) -> Bool:
    """If every draw is debited, a live agent's debits are at least what it uses."""
    me = state[agent]
    return implies(all_draws_debited(state.world) & me.live, me.debits >= used(me))


@always
def debits_do_not_pass_use(state: State, agent: Node) -> Bool:
    """If evictions are credited, debits are at most what it last used, or pays for storing."""
    me, materialize = state[agent], state.world.rule("charge-on-materialize")
    stored = when(not_(agent.figures.has_parent | materialize), state.scene.stored)
    last_used = used(me.but(phase=Phase.RUNNING))
    free = when(not_(materialize), me.item_tokens)
    return implies(credits(state.world), me.debits <= last_used - free + stored)


@summable(occupancy, charged, over=("below",))
def context_is_never_negative(_: World, occupancy: Int, charged: Int) -> Bool:
    """No sum of occupancy or of charges is negative."""
    return (occupancy >= 0) & (charged >= 0)


@summable(occupancy, charged, over=("below",))
def charges_cover_occupancy(world: World, occupancy: Int, charged: Int) -> Bool:
    """If every draw is debited, the books charge at least the truth."""
    return implies(all_draws_debited(world), occupancy <= charged)


@summable(occupancy, charged, over=("below",))
def charges_do_not_pass_occupancy(world: World, occupancy: Int, charged: Int) -> Bool:
    """If all that leaves is credited, the books charge at most the truth."""
    return implies(credits(world) & releases(world), charged <= occupancy)


@always
def checked_joins_fit_the_window(state: State, agent: Node) -> Bool:
    """An agent whose join was checked fits its window from then on."""
    checked = checks_joins(state.world) & state[agent].joined
    return implies(checked, OCCUPANCY.fits_window(state, agent))


@always
def checked_joins_fit_the_pool(state: State, agent: Node) -> Bool:
    """An agent whose join was checked fits its pool from then on, if there are no orphans."""
    checked = checks_joins(state.world) & state[agent].joined & not_(orphans(state.world))
    return implies(checked, OCCUPANCY.fits_pool(state, agent))


# The ceilings


@always
def own_context_is_capped(state: State, agent: Node) -> Bool:
    """What an agent has brought into its window is within its ceiling `own`."""
    return implies(
        loops_are_bounded(state.world), resident(state[agent]) <= agent.figures.ceilings.own
    )


@always
def received_results_are_capped(state: State, agent: Node) -> Bool:
    """An agent has received at most what its done children can deliver."""
    return state[agent].received <= state.sum("children", agent, delivered)


@summable(Subtree(occupancy), delivered, ceiling("orphan_load"), over=("children",))
def subtrees_hold_nothing_negative(_: World, *sums: Int) -> Bool:
    """What subtrees hold, deliver and can leave to orphans is never negative."""
    return all_of(*(each >= 0 for each in sums))


@summable(
    delivered,
    *map(ceiling, ("result", "orphan_load", "after_end", "subtree_peak")),
    over=("children",),
)
def context_ceilings_are_in_order(
    _: World, delivered: Int, result: Int, orphan_load: Int, after_end: Int, subtree_peak: Int
) -> Bool:
    """Each of these ceilings includes the one before."""
    return all_of(
        delivered <= result,
        result <= after_end,
        orphan_load <= after_end,
        after_end <= subtree_peak,
    )


@summable(Subtree(occupancy), delivered, ceiling("subtree_peak"), over=("children",))
def subtrees_stay_within_their_peak(
    world: World, held: Int, delivered: Int, subtree_peak: Int
) -> Bool:
    """What subtrees hold and have delivered is within their `subtree_peak`."""
    return implies(loops_are_bounded(world), held + delivered <= subtree_peak)


@summable(live, Subtree(occupancy), delivered, ceiling("after_end"), over=("children",))
def ended_subtrees_leave_little(
    world: World, live: Int, held: Int, delivered: Int, after_end: Int
) -> Bool:
    """Of agents that are not live, what they hold and have delivered is within `after_end`."""
    return implies(loops_are_bounded(world) & (live == 0), held + delivered <= after_end)


@summable(live, Subtree(occupancy), ceiling("orphan_load"), over=("children",))
def only_orphans_outlast_their_parent(world: World, live: Int, held: Int, orphan_load: Int) -> Bool:
    """The subtrees of agents that are not live hold at most their `orphan_load`."""
    return implies(loops_are_bounded(world) & (live == 0), held <= orphan_load)


@summable(Subtree(occupancy), crowd, ceiling("orphan_load"), over=("children",))
def live_subtrees_and_orphans_hold_the_rest(
    world: World, held: Int, crowd: Int, orphan_load: Int
) -> Bool:
    """Subtrees hold at most the `subtree_peak` of the live ones, and the orphans of the others."""
    return implies(loops_are_bounded(world), held <= crowd + orphan_load)


@summable(ceiling("orphan_load"), over=("children",))
def no_orphans_no_load(world: World, orphan_load: Int) -> Bool:
    """Where cancelling leaves no orphans, `orphan_load` is 0."""
    return orphans(world) | (orphan_load == 0)


@summable(Subtree(grown), ceiling("growth"), over=("children",))
def unchecked_growth_is_capped(_: World, grown: Int, growth: Int) -> Bool:
    """What subtrees have put into a pool unchecked is between 0 and their `growth`."""
    return (grown >= 0) & (grown <= growth)


@always
def pools_pass_their_limit_only_unchecked(state: State, agent: Node) -> Bool:
    """If draws are checked, a pool is passed by no more than has landed in it unchecked."""
    own = when(state[agent].joined, agent.figures.ceilings.unchecked)
    growth = state.sum("below", agent, grown) + own
    return implies(draws_checked(state.world), OCCUPANCY.fits_pool(state, agent, growth))


@transitive
def ancestors_of_live_agents_have_not_joined(state: State, upper: Node, lower: Node) -> Bool:
    """Without orphans, each ancestor of a live agent is live and has not joined."""
    waits = state[upper].live & not_(state[upper].joined)
    return implies(state[lower].live & not_(orphans(state.world)), waits)


@transitive
def the_rest_of_the_tree_is_capped(state: State, upper: Node, lower: Node) -> Bool:
    """Around a live agent's subtree, an ancestor's holds no more than `outside` allows."""

    def whole(agent: Node) -> Int:
        return state.subtree(agent, occupancy) + ceilings_of(agent.figures).place.outside

    capped = loops_are_bounded(state.world) & not_(orphans(state.world))
    return implies(state[lower].live & capped, whole(upper) <= whole(lower))


@transitive
def room_only_shrinks_downwards(_: State, upper: Node, lower: Node) -> Bool:
    """An agent's `room` is at most that of any ancestor."""
    (has_room, room), place = upper.figures.ceilings.room, lower.figures.ceilings.place
    return implies(has_room, place.has_room & (place.room <= room))


@transitive
def the_tightest_pool_is_the_tightest(_: State, upper: Node, lower: Node) -> Bool:
    """No ancestor's pool is below an agent's `tightest`."""
    above, place = upper.figures.ceilings, lower.figures.ceilings.place
    return implies(above.room[0], place.has_room & (place.tightest <= above.tightest))

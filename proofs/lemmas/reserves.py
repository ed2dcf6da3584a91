"""What `reserve-children` and `reserve-calls` keep true."""

from budgetproof.kernel.conditions import orphans, releases
from budgetproof.kernel.lemmas import corollary, summable, transitive
from budgetproof.kernel.progress import LEVEL, needed_slice, needed_spend, under_level
from budgetproof.semantics.progress import kept, pledged, within_spend
from budgetproof.semantics.properties import always
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import Node
from budgetproof.semantics.spend import committed
from budgetproof.semantics.state import State, Subtree
from budgetproof.semantics.sums import PROMISED, begun, exposure, live, promised_or_slot, slot
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, Int, all_of, implies, not_, when
from budgetproof.vocabulary import Phase


def slice_to_come(agent: AgentState) -> Int:
    return when(agent.waiting, needed_slice(agent))


def spend_to_come(agent: AgentState) -> Int:
    return when(agent.waiting, needed_spend(agent))


def at_level(agent: AgentState) -> Int:
    return when(agent.live & (agent.figures.child_room >= LEVEL))


def kept_at_level(agent: AgentState) -> Int:
    return when(agent.live & (agent.figures.child_room >= LEVEL), kept(agent))


def _keeps_every_slot(world: World) -> Bool:
    return world.rule("reserve-children") & releases(world) & not_(orphans(world))


def _checks_what_is_kept(world: World) -> Bool:
    unchecked_results = world.traits["over-returns"] & world.rule("over-return", "accept")
    return all_of(
        world.rule("reserve-children"),
        world.rule("reserve-synthesis"),
        world.rule("conservation", "operation"),
        not_(unchecked_results),
    )


@always
def only_live_agents_reserve_for_children(state: State, agent: Node) -> Bool:
    """Nothing is awaited or earmarked without its rule, or by an agent that has been released."""
    me, rule = state[agent], state.world.rule
    booked = me.live | ((me.phase == Phase.CANCELLED) & not_(rule("release-on-cancel")))
    return implies(me.awaited > 0, rule("reserve-children") & booked) & implies(
        me.earmarked > 0, rule("reserve-calls") & booked
    )


@summable(begun, slot, slice_to_come, needed_slice, spend_to_come, needed_spend, over=("children",))
def all_is_to_come_until_a_child_begins(
    _: World, begun: Int, slot: Int, slices: Int, all_slices: Int, spend: Int, all_spend: Int
) -> Bool:
    """Children that are all waiting hold no slot, and have all their results and calls to come."""
    untouched = all_of(slot == 0, slices == all_slices, spend == all_spend)
    return all_of(begun >= 0, slot >= 0, slices >= 0, spend >= 0, implies(begun == 0, untouched))


@summable(begun, Subtree(kept), Subtree(pledged), Subtree(committed), over=("children",))
def nothing_is_booked_below_waiting_children(_: World, begun: Int, *booked: Int) -> Bool:
    """Nothing is kept, pledged or spent in the subtree of an agent that has not begun."""
    return (begun >= 0) & implies(begun == 0, all_of(*(each == 0 for each in booked)))


@always
def results_to_come_are_awaited(state: State, agent: Node) -> Bool:
    """`awaited` covers the live children's slots and, if it was declared so, the mandatory rest."""
    me, rule = state[agent], state.world.rule
    slots, to_come, slices = (
        state.sum("children", agent, x) for x in (slot, slice_to_come, needed_slice)
    )
    declared = agent.figures.child_results >= slices
    covered = me.awaited >= slots + when(declared, to_come)
    return implies(rule("reserve-children") & me.live, covered)


@always
def calls_to_come_are_earmarked(state: State, agent: Node) -> Bool:
    """`earmarked` covers the mandatory children that are waiting, if it was declared so."""
    me = state[agent]
    declared = agent.figures.child_spend >= state.sum("children", agent, needed_spend)
    covered = me.earmarked >= state.sum("children", agent, spend_to_come)
    return implies(state.world.rule("reserve-calls") & me.live & declared, covered)


@summable(live, slot, over=("children",))
def only_live_children_hold_a_slice(world: World, live: Int, slot: Int) -> Bool:
    """If cancelling releases, no room is booked for the result of a child that is not live."""
    return (live >= 0) & implies(releases(world) & (live == 0), slot == 0)


@summable(Subtree(promised_or_slot), Subtree(kept), slot, over=("children",))
def what_is_promised_is_kept(world: World, promised: Int, kept: Int, slot: Int) -> Bool:
    """Each slot in a subtree is awaited there, but for that of its top."""
    return implies(_keeps_every_slot(world), promised <= kept + slot)


@transitive
def room_for_results_is_kept_in_every_pool(state: State, upper: Node, lower: Node) -> Bool:
    """What is kept and not yet promised in a subtree is so in any subtree around it."""

    def unpromised(agent: Node) -> Int:
        return state.subtree(agent, kept) - PROMISED.in_pool(state, agent)

    return implies(_keeps_every_slot(state.world), unpromised(upper) >= unpromised(lower))


@summable(live, under_level, at_level, kept, kept_at_level, over=("below",))
def agents_are_at_the_level_or_under_it(
    world: World, live: Int, under: Int, at: Int, kept: Int, kept_at: Int
) -> Bool:
    """If no live agent is under the level, those at it keep all that is kept."""
    return all_of(
        all_of(under >= 0, at >= 0, live == under + at, kept_at >= 0, kept_at <= kept),
        implies(at == 0, kept_at == 0),
        implies(releases(world) & (under == 0), kept == kept_at),
    )


@always
def each_level_leaves_its_room(state: State, agent: Node) -> Bool:
    """Agents with a `child_room` of at least 10,000 together leave 10,000 of a pool, and so for
    any other number. The last of them to start or to grow was checked for that."""
    it = agent.figures
    some = it.has_pool & (state.subtree(agent, at_level) > 0)
    left = state.subtree(agent, kept_at_level) + LEVEL <= it.pool
    return implies(_checks_what_is_kept(state.world) & some, left)


@always
def what_is_kept_fits(state: State, agent: Node) -> Bool:
    """It fits each window and each pool, so each result that is awaited has room to land."""
    it, me = agent.figures, state[agent]
    window = implies(it.has_window & me.live, kept(me) <= it.window)
    pool = implies(it.has_pool, state.subtree(agent, kept) <= it.pool)
    return implies(_checks_what_is_kept(state.world), window & pool)


@summable(committed, pledged, over=("below",))
def what_is_committed_is_pledged(_: World, committed: Int, pledged: Int) -> Bool:
    """A pledge includes what is settled and reserved."""
    return committed <= pledged


@always
def pledges_fit(state: State, agent: Node) -> Bool:
    """What is pledged is within each `spend`, if each call reserves its maximum and keeps to it."""
    world = state.world
    reserves = (
        world.rule("call-check", "reserve") & releases(world) & not_(world.traits["overruns"])
    )
    return implies(world.rule("reserve-calls") & reserves, within_spend(state, agent))


@always
def each_first_call_bills_at_most_its_cost(state: State, agent: Node) -> Bool:
    """Until it is restarted, an agent that does not loop is billed once for each call begun."""
    me, it = state[agent], agent.figures
    return implies(not_(it.loops) & (me.starts <= 1), exposure(me) <= it.call_cost_most * me.calls)


@corollary
def first_calls_are_within_the_own_bill(state: State, agent: Node) -> Bool:
    """While it has fewer than its most calls, one more stays within what one try can cost."""
    me, it = state[agent], agent.figures
    short = not_(it.loops) & (me.starts <= 1) & (me.calls < it.calls_most)
    return implies(short, exposure(me) + it.call_cost_most <= it.ceilings.one_try)


@corollary
def needed_calls_are_within_the_needed_bill(state: State, agent: Node) -> Bool:
    """While it has fewer than its least calls, one more stays within what those can cost."""
    me, it = state[agent], agent.figures
    short = not_(it.loops) & (me.starts <= 1) & (me.calls < it.calls_least)
    return implies(short, exposure(me) + it.call_cost_most <= it.ceilings.needed_bill)

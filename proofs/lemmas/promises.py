"""Promises: floors, synthesis room and slices, as booked and as due, and their ceilings."""

from budgetproof.kernel.ceilings import ceiling, delivered
from budgetproof.kernel.conditions import (
    all_draws_debited,
    credits,
    keeps_promises,
    loops_are_bounded,
    releases,
)
from budgetproof.kernel.lemmas import summable
from budgetproof.semantics.properties import always
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State, Subtree
from budgetproof.semantics.sums import (
    PROMISED,
    charged,
    due_or_slot,
    due_slot,
    live,
    promised_or_slot,
    slot,
)
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, Int, all_of, implies, not_, when

from .context import keeps_books


@always
def grants_are_floors(state: State, agent: Node) -> Bool:
    """With `admit-by-floor` an agent is granted its floor until it joins, and otherwise nothing."""
    me, world = state[agent], state.world
    booked = keeps_books(me, world) & world.rule("admit-by-floor") & not_(me.joined)
    return me.grant == when(booked, agent.figures.floor)


@always
def reserves_are_synthesis(state: State, agent: Node) -> Bool:
    """With `reserve-synthesis` its synthesis is reserved until it joins, and otherwise nothing."""
    me, world = state[agent], state.world
    booked = keeps_books(me, world) & world.rule("reserve-synthesis") & not_(me.joined)
    return me.reserve == when(booked, agent.figures.synthesis)


@always
def slots_are_slices(state: State, agent: Node) -> Bool:
    """With `reserve-synthesis` a child's slot is its slice, and otherwise 0."""
    me, world = state[agent], state.world
    booked = keeps_books(me, world) & world.rule("reserve-synthesis") & agent.figures.has_parent
    return me.slot == when(booked, agent.figures.slice)


@summable(charged, promised_or_slot, over=("below",))
def promises_include_charges(_: World, charged: Int, promised: Int) -> Bool:
    """What is promised is at least what is charged."""
    return charged <= promised


@summable(charged, promised_or_slot, over=("below",))
def without_booking_promises_are_charges(world: World, charged: Int, promised: Int) -> Bool:
    """If neither floors nor synthesis are booked, nothing is promised beyond what is charged."""
    books = world.rule("admit-by-floor") | world.rule("reserve-synthesis")
    return books | (promised == charged)


@summable(promised_or_slot, due_or_slot, over=("below",))
def promises_do_not_pass_what_is_due(world: World, promised: Int, due: Int) -> Bool:
    """If all that leaves is credited, no more is promised than is due."""
    return implies(credits(world) & releases(world), promised <= due)


@summable(promised_or_slot, due_or_slot, over=("below",))
def promises_cover_what_is_due(world: World, promised: Int, due: Int) -> Bool:
    """If draws, floors and synthesis are all booked, all that is due is promised."""
    books = world.rule("admit-by-floor") & world.rule("reserve-synthesis")
    return implies(all_draws_debited(world) & books, due <= promised)


@summable(live, promised_or_slot, over=("below",))
def only_live_agents_have_promises(world: World, live: Int, promised: Int) -> Bool:
    """If cancelling releases, nothing is promised to agents of which none is live."""
    return (live >= 0) & implies(releases(world) & (live == 0), promised == 0)


@summable(slot, over=("children",))
def slots_take_reserve_synthesis(world: World, slot: Int) -> Bool:
    """Slots are never negative, and only `reserve-synthesis` books any."""
    return all_of(slot >= 0, world.rule("reserve-synthesis") | (slot == 0))


@summable(slot, due_slot, over=("children",))
def slots_do_not_pass_what_is_due(world: World, slot: Int, due: Int) -> Bool:
    """If cancelling releases, only live children have slots."""
    return implies(releases(world), slot <= due)


@summable(slot, due_slot, over=("children",))
def slots_cover_what_is_due(world: World, slot: Int, due: Int) -> Bool:
    """With `reserve-synthesis`, each live child has its slot."""
    return implies(world.rule("reserve-synthesis"), due <= slot)


@always
def promises_fit_the_window(state: State, agent: Node) -> Bool:
    """If no event takes room that is promised, promised fits each window."""
    return implies(keeps_promises(state.world), PROMISED.fits_window(state, agent))


@always
def promises_fit_the_pool(state: State, agent: Node) -> Bool:
    """If no event takes room that is promised, promised fits each pool."""
    return implies(keeps_promises(state.world), PROMISED.fits_pool(state, agent))


# The ceilings


@summable(slot, delivered, ceiling("slot"), over=("children",))
def slots_are_capped(_: World, slot: Int, delivered: Int, most: Int) -> Bool:
    """Children's slots and delivered results are within their ceiling `slot`."""
    return slot + delivered <= most


@summable(Subtree(promised_or_slot), delivered, ceiling("claim"), over=("children",))
def promises_are_capped(world: World, promised: Int, delivered: Int, claim: Int) -> Bool:
    """If evictions are credited, subtrees' promises and results are within their `claim`."""
    return implies(credits(world) & loops_are_bounded(world), promised + delivered <= claim)

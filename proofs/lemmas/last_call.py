"""The call that is kept back for a parent: that it is still there, and that it is enough."""

from budgetproof.kernel.conditions import releases
from budgetproof.kernel.lemmas import summable
from budgetproof.semantics.last_call import (
    keeps_books_for_it,
    kept_back,
    next_call_sends,
    pays_for_last_calls,
)
from budgetproof.semantics.properties import always
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State
from budgetproof.semantics.sums import begun, due_slot
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, Int, implies, not_
from budgetproof.vocabulary import Stage


@summable(due_slot, over=("children",))
def slices_are_never_negative(_: World, slices: Int) -> Bool:
    """Nor is the sum of those of live children."""
    return slices >= 0


@summable(kept_back, over=("below",))
def nothing_is_kept_back_without_a_rule(world: World, kept: Int) -> Bool:
    """What is kept back is never negative, and is 0 unless a rule has it booked."""
    return (kept >= 0) & (keeps_books_for_it(world) | (kept == 0))


@always
def only_live_parents_keep_back(state: State, agent: Node) -> Bool:
    """A plain agent keeps back its most `call_cost`, and a looping one is between calls."""
    me, it = state[agent], agent.figures
    booked = me.live & keeps_books_for_it(state.world)
    declared = it.loops | ((me.kept_back == it.call_cost_most) & (me.calls < it.calls_most))
    between = not_(me.flying) & (me.stage != Stage.OPENING) & (me.stage != Stage.COMPACTED)
    between &= (me.calls >= 1) & (me.calls < it.calls_most)
    return implies(me.kept_back > 0, booked & declared & implies(it.loops, between))


@always
def the_next_call_goes_as_planned(state: State, agent: Node) -> Bool:
    """If results keep to their slices, a loop's next call sends no more than was planned."""
    me, world = state[agent], state.world
    within_slices = not_(world.traits["over-returns"]) | world.rule("over-return", "truncate")
    planning = agent.figures.loops & (me.kept_back > 0) & (me.stage != Stage.HALTED)
    return implies(planning & within_slices, next_call_sends(state, agent) <= me.planned)


@always
def what_is_kept_back_is_there(state: State, agent: Node) -> Bool:
    """With the rule, and calls that reserve, each `spend` holds all that is kept back below it."""
    world = state.world
    reserves = (
        world.rule("reserve-last-call") & world.rule("call-check", "reserve") & releases(world)
    )
    return implies(reserves & not_(world.traits["overruns"]), pays_for_last_calls(state, agent))


@always
def calls_are_kept_back_for_children(state: State, agent: Node) -> Bool:
    """Only an agent that has started a child keeps a call back, or has a result to read."""
    me = state[agent]
    return implies((me.kept_back > 0) | me.unread, state.sum("children", agent, begun) > 0)

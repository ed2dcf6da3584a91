"""Why a live agent always has a next step, and what slots and a clean run keep true."""

from budgetproof.kernel.conditions import orphans, runs_cleanly, strands
from budgetproof.kernel.lemmas import summable
from budgetproof.semantics.admission import childless, slots_held
from budgetproof.semantics.finishing import can_loop
from budgetproof.semantics.properties import always
from budgetproof.semantics.reassembly import children_settled
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State, Subtree
from budgetproof.semantics.sums import live, stranded
from budgetproof.semantics.turns import awaited, has_done_its_work, most_generated
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, Int, all_of, implies, not_
from budgetproof.vocabulary import Stage


@always
def joins_follow_the_work(state: State, agent: Node) -> Bool:
    """An agent that has joined can draw no more, and has no need to."""
    me = state[agent]
    return implies(me.joined, has_done_its_work(me))


@summable(awaited, live, over=("children",))
def awaited_children_are_live(_: World, awaited: Int, live: Int) -> Bool:
    """A loop waits only for children that are live."""
    return (awaited >= 0) & (awaited <= live)


@always
def loops_keep_a_call_for_what_is_unread(state: State, agent: Node) -> Bool:
    """A loop that has no call left has read all its tool results, and all its children's."""
    me, it = state[agent], agent.figures
    read = all_of(me.stage == Stage.CALLED, not_(me.unread), children_settled(state, agent))
    return implies(it.loops & can_loop(it) & (me.calls == it.calls_most), read)


@always
def loops_open_before_they_call(state: State, agent: Node) -> Bool:
    """A loop that is `opening` has had no call or child, and one that is `called` has called."""
    me = state[agent]
    nothing = (me.calls == 0) & (me.live_children == 0) & not_(me.unread)
    return implies(agent.figures.loops & (me.stage == Stage.OPENING), nothing) & implies(
        me.stage == Stage.CALLED, me.calls >= 1
    )


@always
def compactions_are_followed_by_a_call(state: State, agent: Node) -> Bool:
    """No child has started since a compaction found the loop ready for its turn."""
    me = state[agent]
    last = me.calls + 1 == agent.figures.calls_most
    ready = not_(state.some("children", agent, awaited)) & implies(
        last, children_settled(state, agent)
    )
    return implies(me.stage == Stage.COMPACTED, ready)


@always
def halted_loops_are_unpaid(state: State, agent: Node) -> Bool:
    """So one may return with fewer than its least calls."""
    me = state[agent]
    return implies(me.stage == Stage.HALTED, me.unpaid)


@always
def calls_have_room_for_their_answer(state: State, agent: Node) -> Bool:
    """A loop's call in flight holds room for the most that it can generate."""
    me, it = state[agent], agent.figures
    return implies(it.loops & can_loop(it) & me.flying, me.room >= most_generated(me))


@summable(live, Subtree(live), Subtree(childless), over=("children",))
def only_live_children_have_live_subtrees(
    world: World, live: Int, within: Int, childless: Int
) -> Bool:
    """Without orphans, nobody below an agent that has no live child holds a slot."""
    none = implies(not_(orphans(world)) & (live == 0), within == 0)
    return all_of(live >= 0, childless >= 0, childless <= within, none)


@always
def slots_are_never_overdrawn(state: State, agent: Node) -> Bool:
    """No more descendants hold a slot than there are, unless one that was yielded is not freed."""
    it, world = agent.figures, state.world
    counted = not_((orphans(world) | strands(world)) & world.rule("yield-slot"))
    return implies(it.has_slots & counted, slots_held(state, agent) <= it.slots)


@always
def clean_runs_start_once(state: State, agent: Node) -> Bool:
    """Where nothing is refused or fails, nobody is restarted."""
    return implies(runs_cleanly(state.world), state[agent].starts <= 1)


@always
def only_failures_strand(state: State, agent: Node) -> Bool:
    """An agent is stranded only once it has ended, and only where a failed one keeps its slot."""
    return implies(state[agent].stranded, state[agent].ended & strands(state.world))


@summable(stranded, over=("below",))
def stranded_agents_are_counted(world: World, stranded: Int) -> Bool:
    """Their number is never negative, and is 0 where none can be stranded."""
    return (stranded >= 0) & (strands(world) | (stranded == 0))

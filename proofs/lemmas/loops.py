"""The loop: its stages, the room for a call, and what a compaction leaves."""

from budgetproof.kernel.conditions import draws_checked
from budgetproof.kernel.lemmas import summable
from budgetproof.semantics.guarantees import coming, crowd, shares_within_bounds
from budgetproof.semantics.properties import always
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State
from budgetproof.semantics.sums import OCCUPANCY, history, live, occupancy, resident, spent
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, Int, all_of, implies, ite, not_, smaller, when
from budgetproof.vocabulary import Phase, Stage


@always
def stages_are_those_of_the_spec(state: State, agent: Node) -> Bool:
    """The number that stands for a stage is one of the five."""
    return state[agent].stage <= Stage.HALTED


@always
def only_looping_agents_have_turns(state: State, agent: Node) -> Bool:
    """An agent that does not loop stays `opening`, and has nothing unread."""
    me = state[agent]
    return agent.figures.loops | ((me.stage == Stage.OPENING) & not_(me.unread))


@always
def looping_agents_do_not_join(state: State, agent: Node) -> Bool:
    """A looping agent has no join, and calls only in a turn."""
    me = state[agent]
    in_turn = (me.stage == Stage.CALLED) | (me.stage == Stage.COMPACTED)
    plain = not_(me.joined | me.unjoined) & implies(me.flying, in_turn)
    return implies(agent.figures.loops, plain)


@always
def nothing_is_sent_while_opening(state: State, agent: Node) -> Bool:
    """An agent that is `opening` has no transcript, and has sent nothing."""
    me = state[agent]
    sent = me.transcript + me.room + me.sent + me.seen + me.cached
    return implies(me.stage == Stage.OPENING, sent == 0)


@always
def only_calls_in_flight_hold_room(state: State, agent: Node) -> Bool:
    """Between calls an agent holds no room for output."""
    me = state[agent]
    return me.flying | (me.room + me.sent == 0)


@always
def transcripts_are_debited(state: State, agent: Node) -> Bool:
    """Under any rules, a looping agent's debits include its transcript and its room."""
    me = state[agent]
    return implies(agent.figures.loops & me.live, me.debits >= me.transcript + me.room)


@always
def checked_calls_fit_the_window(state: State, agent: Node) -> Bool:
    """If draws are checked, a looping agent fits its window while its call is in flight."""
    checked = draws_checked(state.world) & agent.figures.loops & state[agent].flying
    return implies(checked, OCCUPANCY.fits_window(state, agent))


@always
def compactions_keep_little(state: State, agent: Node) -> Bool:
    """A compaction leaves at most the overhead and `keep`, or its last turn, and its summary."""
    me, it = state[agent], agent.figures
    summary = when(not_(me.flying), smaller(it.summary_most, it.summary_cap))
    kept = ite(it.keeps_last_turn, it.loop_kept, it.keep)
    known = not_(it.keeps_last_turn) | state.world.premises["loops-within-bounds"]
    compacted = me.running & (me.stage == Stage.COMPACTED)
    return implies(compacted & known, history(me) <= it.overhead + kept + summary)


@always
def only_forks_inherit(state: State, agent: Node) -> Bool:
    """An agent has its parent's history only if it `inherits`, and then within its bound."""
    me, it = state[agent], agent.figures
    bounded = implies(
        state.world.premises["loops-within-bounds"], me.inherited <= it.loop_inherited
    )
    return bounded & implies(me.waiting | not_(it.inherits), me.inherited == 0)


@always
def totals_are_kept(state: State, agent: Node) -> Bool:
    """An agent has used no more of a total than there is, and nothing of one that is absent."""
    me, it = state[agent], agent.figures
    generated = me.generated <= when(it.has_total_output, it.total_output)
    return generated & (me.fetched <= when(it.has_total_tool_results, it.total_tool_results))


@always
def the_cache_is_part_of_the_history(state: State, agent: Node) -> Bool:
    """What is cached was sent by an earlier call, and a turn's call sends the whole history."""
    me = state[agent]
    sends_it = implies(me.flying & (me.stage == Stage.CALLED), me.sent == history(me))
    return implies(me.live, (me.cached <= history(me)) & sends_it)


@always
def loops_stay_within_their_bounds(state: State, agent: Node) -> Bool:
    """If no event takes a looping agent past its bounds, it is within them in every state."""
    me, it = state[agent], agent.figures
    within = all_of(
        implies(
            me.live | (me.phase == Phase.CANCELLED),
            resident(me.but(phase=Phase.RUNNING)) <= it.loop_own,
        ),
        implies(me.flying, occupancy(me) <= it.loop_need),
        me.maximum <= it.loop_call,
        implies(it.loop_has_bill, spent(me) <= it.loop_bill),
        implies(it.loop_call == 0, spent(me) == 0),
        implies(me.stage == Stage.COMPACTED, it.loop_compacts),
    )
    return implies(state.world.premises["loops-within-bounds"] & it.loops, within)


@summable(live, coming, crowd, over=("children",))
def only_live_children_count(_: World, live: Int, coming: Int, crowd: Int) -> Bool:
    """What live children can return is at most what they can hold, and nothing if none is live."""
    return (live >= 0) & (coming >= 0) & (coming <= crowd) & implies(live == 0, crowd == 0)


@always
def loops_and_their_children_stay_within_bounds(state: State, agent: Node) -> Bool:
    """Likewise for the bounds that count a looping agent's live children."""
    return implies(state.world.premises["loops-within-bounds"], shares_within_bounds(state, agent))

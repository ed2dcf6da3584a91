"""Spend: what is billed, what the books count and reserve, and its ceilings."""

from budgetproof.kernel.ceilings import ceiling, ceilings_of
from budgetproof.kernel.conditions import counts_spend, loops_are_bounded, releases
from budgetproof.kernel.lemmas import corollary, summable
from budgetproof.semantics.properties import always
from budgetproof.semantics.scene import Node
from budgetproof.semantics.spend import committed, settled
from budgetproof.semantics.state import State, Subtree
from budgetproof.semantics.sums import billed, exposure, overrun, spent
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, Int, all_of, implies, ite, larger, not_, when
from budgetproof.vocabulary import Stage


def _owed(state: State, agent: Node) -> Int:
    """What should be reserved for its call in flight."""
    reserving = state[agent].flying & state.world.rule("call-check", "reserve")
    return when(reserving, state[agent].maximum)


# The truth


@always
def only_running_agents_call(state: State, agent: Node) -> Bool:
    """An agent with a call in flight is running, and has counted that call unless it compacts."""
    me = state[agent]
    return implies(me.flying, me.running & ((me.calls >= 1) | (me.stage == Stage.COMPACTED)))


@always
def only_calls_in_flight_have_a_maximum(state: State, agent: Node) -> Bool:
    """`maximum` is 0 between calls, and for an agent that does not loop is its dearest call."""
    me, it = state[agent], agent.figures
    return ite(me.flying, it.loops | (me.maximum == it.call_cost_most), me.maximum == 0)


@always
def overruns_take_may_overrun(state: State, agent: Node) -> Bool:
    """An overrun is a part of what was billed, and only an agent that `may_overrun` has any."""
    me = state[agent]
    return (me.overrun <= me.billed) & (agent.figures.may_overrun | (me.overrun == 0))


@always
def calls_are_within_their_range(state: State, agent: Node) -> Bool:
    """Since it last started, an agent has begun at most the upper end of `calls`."""
    return state[agent].calls <= agent.figures.calls_most


@always
def no_calls_no_bill(state: State, agent: Node) -> Bool:
    """An agent that makes no calls, or only free ones, is billed and reserves nothing."""
    me, it = state[agent], agent.figures
    free = (it.calls_most == 0) | (not_(it.loops) & (it.call_cost_most == 0))
    return implies(free, exposure(me) + me.reserved == 0)


# The books


@always
def calls_in_flight_are_reserved(state: State, agent: Node) -> Bool:
    """At `reserve`, the maximum of a call in flight is set aside."""
    return state[agent].reserved >= _owed(state, agent)


@always
def only_calls_in_flight_are_reserved(state: State, agent: Node) -> Bool:
    """Nothing more is set aside, unless a cancelled call can keep its reservation."""
    world = state.world
    frees = releases(world) | not_(world.rule("call-check", "reserve"))
    return implies(frees, state[agent].reserved <= _owed(state, agent))


@always
def only_bills_are_settled(state: State, agent: Node) -> Bool:
    """The books count no more than an agent was billed."""
    return state[agent].settled <= state[agent].billed


@always
def bills_stay_settled(state: State, agent: Node) -> Bool:
    """The books count all that an agent was billed, unless they forget an ended child."""
    me = state[agent]
    forgets = not_(state.world.rule("refund-unspent-only")) & me.ended & agent.figures.has_parent
    return forgets | (me.settled >= me.billed)


@summable(billed, spent, overrun, over=("below",))
def bills_are_spend_and_overruns(world: World, billed: Int, spent: Int, overrun: Int) -> Bool:
    """What was billed is what was spent and the overruns, of which most trees have none."""
    none = world.traits["overruns"] | (overrun == 0)
    return all_of(billed == spent + overrun, spent >= 0, overrun >= 0, none)


@summable(settled, committed, billed, spent, exposure, over=("below",))
def spend_sums_are_in_order(
    _: World, settled: Int, committed: Int, billed: Int, spent: Int, exposure: Int
) -> Bool:
    """No more is settled than was billed, and calls in flight only add to a sum."""
    return all_of(settled >= 0, settled <= committed, settled <= billed, spent <= exposure)


@summable(settled, billed, over=("below",))
def settled_spend_is_true(world: World, settled: Int, billed: Int) -> Bool:
    """With `refund-unspent-only`, the books count exactly what was billed."""
    return implies(world.rule("refund-unspent-only"), settled == billed)


@summable(committed, exposure, over=("below",))
def commitments_cover_exposure(world: World, committed: Int, exposure: Int) -> Bool:
    """If calls are reserved and spend stays counted, the books cover all that may be billed."""
    covers = world.rule("refund-unspent-only") & world.rule("call-check", "reserve")
    return implies(covers, exposure <= committed)


@summable(committed, exposure, over=("below",))
def commitments_do_not_pass_exposure(world: World, committed: Int, exposure: Int) -> Bool:
    """If cancelling releases, the books hold no more than may be billed."""
    return implies(releases(world) & not_(world.traits["overruns"]), committed <= exposure)


@always
def reserved_calls_fit_their_own_limit(state: State, agent: Node) -> Bool:
    """At `reserve`, what an agent itself may be billed is within its `spend`."""
    it = agent.figures
    reserves = state.world.rule("call-check", "reserve") & it.has_spend
    return implies(reserves, exposure(state[agent]) <= it.spend)


@always
def reserved_calls_fit_every_limit(state: State, agent: Node) -> Bool:
    """At `reserve`, if all spend is counted, what a subtree may be billed is within `spend`."""
    it, world = agent.figures, state.world
    reserves = world.rule("call-check", "reserve") & it.has_spend & counts_spend(world)
    return implies(reserves, state.subtree(agent, exposure) <= it.spend)


# The ceilings


@always
def each_call_bills_once(state: State, agent: Node) -> Bool:
    """An agent may be billed at most the dearest call, for each call of each of its starts."""
    me, it = state[agent], agent.figures
    calls = (me.starts - 1) * it.calls_most + me.calls
    return it.loops | (exposure(me) <= when(me.starts > 0, it.call_cost_most * calls))


@corollary
def own_bills_are_capped(state: State, agent: Node) -> Bool:
    """Unless it loops or its restarts are `unbounded`, it may be billed at most its `own_bill`."""
    most = ceilings_of(agent.figures)
    capped = agent.figures.loops | most.unbounded | (exposure(state[agent]) <= most.own_bill)
    return (most.own_bill >= 0) & capped


@summable(spent, exposure, ceiling("own_call"), over=("below",))
def one_call_flies_at_a_time(world: World, spent: Int, exposure: Int, own_call: Int) -> Bool:
    """Agents may be billed at most one more call each than they have been."""
    return implies(loops_are_bounded(world), exposure <= spent + own_call)


@summable(ceiling("endless_bills"), ceiling("one_call"), over=("children",))
def spend_ceilings_are_never_negative(_: World, *sums: Int) -> Bool:
    """Neither of these ceilings is negative."""
    return all_of(*(each >= 0 for each in sums))


@summable(Subtree(ceiling("own_call")), ceiling("one_call"), over=("children",))
def one_call_adds_up_own_calls(_: World, own_calls: Int, one_call: Int) -> Bool:
    """The ceiling `one_call` is `own_call` added up over a subtree."""
    return one_call == own_calls


@summable(Subtree(exposure), ceiling("one_call"), over=("children",))
def subtrees_without_calls_are_free(world: World, exposure: Int, one_call: Int) -> Bool:
    """Subtrees whose `one_call` is 0 are never billed."""
    return implies(loops_are_bounded(world) & (one_call == 0), exposure == 0)


@summable(Subtree(spent), ceiling("bill"), ceiling("endless_bills"), over=("children",))
def bills_are_capped(world: World, spent: Int, bill: Int, endless: Int) -> Bool:
    """Subtrees in which no caller restarts without end spend at most their `bill`."""
    return implies(loops_are_bounded(world) & (endless == 0), spent <= bill)


@summable(
    Subtree(exposure), *map(ceiling, ("bill", "loop_calls", "endless_bills")), over=("children",)
)
def calls_in_flight_are_capped(
    world: World, exposure: Int, bill: Int, loop_calls: Int, endless: Int
) -> Bool:
    """With their calls in flight, they pass it by no more than one call of each looping agent."""
    return implies(loops_are_bounded(world) & (endless == 0), exposure <= bill + loop_calls)


@always
def settled_checks_miss_one_own_call(state: State, agent: Node) -> Bool:
    """At `settled`, an agent's own bill passes its `spend` by less than one call."""
    it = agent.figures
    checked = state.world.rule("call-check", "settled") & it.has_spend
    checked &= loops_are_bounded(state.world)
    most = larger(it.spend - 1, 0) + it.ceilings.own_call
    return implies(checked, exposure(state[agent]) <= most)


@always
def settled_checks_miss_one_call_each(state: State, agent: Node) -> Bool:
    """At `settled`, if all spend is counted, a subtree passes `spend` by less than a call each."""
    it, world = agent.figures, state.world
    checked = world.rule("call-check", "settled") & it.has_spend & counts_spend(world)
    checked &= loops_are_bounded(world)
    most = larger(it.spend - 1, 0) + it.ceilings.one_call
    return implies(checked, state.subtree(agent, exposure) <= most)

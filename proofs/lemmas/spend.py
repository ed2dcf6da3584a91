"""Spend: what is billed, what the books count and reserve, and its ceilings."""

from budgetproof.proving.ceilings import ceiling
from budgetproof.proving.conditions import counts_spend, releases
from budgetproof.proving.lemmas import corollary, summable
from budgetproof.semantics.properties import always
from budgetproof.semantics.scene import Node
from budgetproof.semantics.spend import committed, settled
from budgetproof.semantics.state import State, Subtree
from budgetproof.semantics.sums import billed, exposure
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, Int, all_of, implies, larger, not_, when


def _owed(state: State, agent: Node) -> Int:
    """What should be reserved for its call in flight."""
    reserving = state[agent].flying & state.world.rule("call-check", "reserve")
    return when(reserving, agent.figures.call_cost_most)


# The truth


@always
def only_running_agents_call(state: State, agent: Node) -> Bool:
    """An agent with a call in flight is running, and has counted that call."""
    me = state[agent]
    return implies(me.flying, me.running & (me.calls >= 1))


@always
def calls_are_within_their_range(state: State, agent: Node) -> Bool:
    """Since it last started, an agent has begun at most the upper end of `calls`."""
    return state[agent].calls <= agent.figures.calls_most


@always
def no_calls_no_bill(state: State, agent: Node) -> Bool:
    """An agent that makes no calls, or only free ones, is billed and reserves nothing."""
    me, it = state[agent], agent.figures
    return implies((it.calls_most == 0) | (it.call_cost_most == 0), me.billed + me.reserved == 0)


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


@summable(settled, committed, billed, exposure, over=("below",))
def spend_sums_are_in_order(
    _: World, settled: Int, committed: Int, billed: Int, exposure: Int
) -> Bool:
    """Settled spend is the least of the four sums, and calls in flight only add to each."""
    return all_of(settled >= 0, settled <= committed, settled <= billed, billed <= exposure)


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
    return implies(releases(world), committed <= exposure)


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
    return exposure(me) <= when(me.starts > 0, it.call_cost_most * calls)


@corollary
def own_bills_are_capped(state: State, agent: Node) -> Bool:
    """An agent may be billed at most its `own_bill`, unless its restarts are `unbounded`."""
    most = agent.figures.ceilings
    return (most.own_bill >= 0) & (most.unbounded | (exposure(state[agent]) <= most.own_bill))


@summable(billed, exposure, ceiling("own_call"), over=("below",))
def one_call_flies_at_a_time(_: World, billed: Int, exposure: Int, own_call: Int) -> Bool:
    """Agents may be billed at most one more call each than they have been."""
    return exposure <= billed + own_call


@summable(ceiling("endless_bills"), ceiling("one_call"), over=("children",))
def spend_ceilings_are_never_negative(_: World, *sums: Int) -> Bool:
    """Neither of these ceilings is negative."""
    return all_of(*(each >= 0 for each in sums))


@summable(Subtree(ceiling("own_call")), ceiling("one_call"), over=("children",))
def one_call_adds_up_own_calls(_: World, own_calls: Int, one_call: Int) -> Bool:
    """The ceiling `one_call` is `own_call` added up over a subtree."""
    return one_call == own_calls


@summable(Subtree(exposure), ceiling("one_call"), over=("children",))
def subtrees_without_calls_are_free(_: World, exposure: Int, one_call: Int) -> Bool:
    """Subtrees whose `one_call` is 0 are never billed."""
    return implies(one_call == 0, exposure == 0)


@summable(Subtree(exposure), ceiling("bill"), ceiling("endless_bills"), over=("children",))
def bills_are_capped(_: World, exposure: Int, bill: Int, endless: Int) -> Bool:
    """Subtrees in which no caller restarts without end may be billed at most their `bill`."""
    return implies(endless == 0, exposure <= bill)


@always
def settled_checks_miss_one_own_call(state: State, agent: Node) -> Bool:
    """At `settled`, an agent's own bill passes its `spend` by less than one call."""
    it = agent.figures
    checked = state.world.rule("call-check", "settled") & it.has_spend
    most = larger(it.spend - 1, 0) + it.ceilings.own_call
    return implies(checked, exposure(state[agent]) <= most)


@always
def settled_checks_miss_one_call_each(state: State, agent: Node) -> Bool:
    """At `settled`, if all spend is counted, a subtree passes `spend` by less than a call each."""
    it, world = agent.figures, state.world
    checked = world.rule("call-check", "settled") & it.has_spend & counts_spend(world)
    most = larger(it.spend - 1, 0) + it.ceilings.one_call
    return implies(checked, state.subtree(agent, exposure) <= most)

"""The least that a run must have done to finish. These show that a design cannot.

A run is clean if nothing is refused, fails or is cancelled.
"""

from budgetproof.kernel.ceilings import ceiling
from budgetproof.kernel.conditions import runs_cleanly
from budgetproof.kernel.lemmas import corollary, summable
from budgetproof.semantics.properties import always
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State, Subtree
from budgetproof.semantics.sums import billed, starts, unsettled
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, Int, all_of, implies, not_, when


def least_delivered(agent: AgentState) -> Int:
    return when(agent.done, agent.figures.returns_least)


@always
def each_call_bills_its_least(state: State, agent: Node) -> Bool:
    """In a clean run, each call without a discount was billed at least the least `call_cost`."""
    me, it = state[agent], agent.figures
    settled = me.calls - when(me.flying)
    declared = not_(it.loops | it.has_cheapest_call)
    return implies(runs_cleanly(state.world) & declared, me.billed >= it.call_cost_least * settled)


@corollary
def least_calls_are_billed(state: State, agent: Node) -> Bool:
    """In a clean run, an agent that has made its fewest calls was billed `own_least_bill`."""
    me, it = state[agent], agent.figures
    made = runs_cleanly(state.world) & (me.calls >= it.calls_least) & not_(me.flying)
    return implies(made, me.billed >= it.ceilings.own_least_bill)


@always
def clean_runs_skip_nothing(state: State, agent: Node) -> Bool:
    """In a clean run an agent only ends done, with its calls made and its children settled."""
    me, it = state[agent], agent.figures
    whole = (me.calls >= it.calls_least) & not_(state.some("children", agent, unsettled))
    return implies(runs_cleanly(state.world) & me.ended, me.done & whole)


@always
def clean_runs_deliver_whole_results(state: State, agent: Node) -> Bool:
    """In a clean run, an agent that never compacts holds each done child's least result."""
    least = state.sum("children", agent, least_delivered)
    return implies(
        runs_cleanly(state.world) & not_(agent.figures.has_compact_at),
        state[agent].received >= least,
    )


@summable(least_delivered, Subtree(billed), Subtree(starts), over=("children",))
def nothing_done_is_negative(_: World, *sums: Int) -> Bool:
    """What subtrees have delivered, been billed and started is never negative."""
    return all_of(*(each >= 0 for each in sums))


@summable(unsettled, least_delivered, ceiling("least_result"), over=("children",))
def settled_children_delivered(world: World, unsettled: Int, delivered: Int, least: Int) -> Bool:
    """In a clean run, settled agents have delivered at least their `least_result`."""
    return implies(runs_cleanly(world) & (unsettled == 0), delivered >= least)


@summable(unsettled, Subtree(billed), ceiling("least_bill"), over=("children",))
def settled_children_were_billed(world: World, unsettled: Int, billed: Int, least: Int) -> Bool:
    """In a clean run, the subtrees of settled agents were billed at least their `least_bill`."""
    return implies(runs_cleanly(world) & (unsettled == 0), billed >= least)


@summable(unsettled, Subtree(starts), ceiling("least_starts"), over=("children",))
def settled_children_started(world: World, unsettled: Int, starts: Int, least: Int) -> Bool:
    """In a clean run, the subtrees of settled agents started at least `least_starts` times."""
    return implies(runs_cleanly(world) & (unsettled == 0), starts >= least)

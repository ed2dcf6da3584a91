"""The least that a run must have done to finish. These show that a design cannot."""

from budgetproof.proving.ceilings import ceiling
from budgetproof.proving.conditions import runs_smoothly
from budgetproof.proving.lemmas import Stages, corollary, summable
from budgetproof.semantics.properties import always
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State, Subtree
from budgetproof.semantics.sums import billed, starts, unsettled
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, Int, all_of, implies, not_, when


@always
def each_call_bills_its_least(state: State, agent: Node) -> Bool:
    me, it = state[agent], agent.figures
    settled = me.calls - when(me.flying)
    return implies(runs_smoothly(state.world), me.billed >= it.call_cost_least * settled)


@corollary
def least_calls_are_billed(state: State, agent: Node) -> Bool:
    me, it = state[agent], agent.figures
    made = runs_smoothly(state.world) & (me.calls >= it.calls_least) & not_(me.flying)
    return implies(made, me.billed >= it.ceilings.own_least_bill)


def least_delivered(agent: AgentState) -> Int:
    return when(agent.done, agent.figures.returns_least)


@always
def smooth_runs_skip_nothing(state: State, agent: Node) -> Bool:
    me, it = state[agent], agent.figures
    whole = (me.calls >= it.calls_least) & not_(state.some("children", agent, unsettled))
    return implies(
        runs_smoothly(state.world),
        implies(me.ended, me.done & whole)
        & (me.received >= state.sum("children", agent, least_delivered)),
    )


@summable(
    unsettled,
    least_delivered,
    Subtree(billed),
    Subtree(starts),
    *map(ceiling, ("least_result", "least_bill", "least_starts")),
    over=("children",),
)
def settled_children_did_their_least(
    world: World,
    unsettled: Int,
    delivered: Int,
    billed: Int,
    starts: Int,
    least_result: Int,
    least_bill: Int,
    least_starts: Int,
) -> Bool:
    enough = all_of(delivered >= least_result, billed >= least_bill, starts >= least_starts)
    counts = all_of(unsettled >= 0, delivered >= 0, billed >= 0, starts >= 0)
    return counts & implies(runs_smoothly(world) & (unsettled == 0), enough)


STAGES: Stages = [
    [each_call_bills_its_least, least_calls_are_billed],
    [smooth_runs_skip_nothing, settled_children_did_their_least],
]

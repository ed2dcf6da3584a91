"""What an agent has not yet used of its ceilings is unused in each subtree around it, too.

So a limit that holds a subtree's ceiling has room for any next step within that subtree.
"""

from budgetproof.kernel.ceilings import ceiling, ceilings_of, delivered
from budgetproof.kernel.conditions import credits, loops_are_bounded, runs_cleanly
from budgetproof.kernel.lemmas import summable, transitive
from budgetproof.semantics.contracts import burned
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State, Subtree
from budgetproof.semantics.sums import PROMISED, exposure, promised_or_slot
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, Int, implies


@summable(Subtree(burned), ceiling("agents"), over=("children",))
def clean_runs_burn_one_start_each(world: World, burned: Int, agents: Int) -> Bool:
    """Where nobody is restarted, subtrees burn no more fuel than they have agents."""
    return implies(runs_cleanly(world), burned <= agents)


@transitive
def spawns_to_come_are_spare_above(state: State, upper: Node, lower: Node) -> Bool:
    """Where nobody is restarted, a subtree has at least the spawns to come of any within it."""

    def spare(agent: Node) -> Int:
        return ceilings_of(agent.figures).agents - state.subtree(agent, burned)

    return implies(runs_cleanly(state.world), spare(upper) >= spare(lower))


@transitive
def bills_to_come_are_spare_above(state: State, upper: Node, lower: Node) -> Bool:
    """A subtree whose bill is bounded is at least as far below that as any within it."""

    def spare(agent: Node) -> Int:
        most = ceilings_of(agent.figures)
        return most.bill + most.loop_calls - state.subtree(agent, exposure)

    high, low = (agent.figures.ceilings.endless_bills == 0 for agent in (upper, lower))
    return implies(loops_are_bounded(state.world) & high, low & (spare(upper) >= spare(lower)))


@transitive
def promises_to_come_are_spare_above(state: State, upper: Node, lower: Node) -> Bool:
    """A subtree, and its pool, are at least as far below their `claim` as any subtree within."""

    def spare(agent: Node) -> Int:
        taken = state.subtree(agent, promised_or_slot) + delivered(state[agent])
        return ceilings_of(agent.figures).claim - taken

    most = upper.figures.ceilings
    in_pool = most.own_claim + most.below["claim"] - PROMISED.in_pool(state, upper)
    capped = credits(state.world) & loops_are_bounded(state.world)
    return implies(capped, (spare(upper) >= spare(lower)) & (in_pool >= spare(lower)))

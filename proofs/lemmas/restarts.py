"""Spawns and restarts: what the breaker counts, and their ceilings."""

from budgetproof.kernel.ceilings import ceiling, ceilings_of
from budgetproof.kernel.lemmas import summable
from budgetproof.semantics.contracts import burned, within_fuel
from budgetproof.semantics.properties import always
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State, Subtree
from budgetproof.semantics.sums import starts
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, Int, all_of, implies


@always
def each_start_is_burned(state: State, agent: Node) -> Bool:
    """The breaker counts exactly an agent's spawn and restarts."""
    return state[agent].burned == state[agent].starts


@summable(burned, starts, over=("below",))
def all_starts_are_burned(_: World, burned: Int, starts: Int) -> Bool:
    """The breaker counts exactly the spawns and restarts of any agents."""
    return burned == starts


@always
def fuel_is_never_overdrawn(state: State, agent: Node) -> Bool:
    """With the breaker at `fuel`, each subtree has burned no more than its fuel."""
    return implies(state.world.rule("breaker", "fuel"), within_fuel(state, agent))


# The ceilings


@summable(*map(ceiling, ("failing", "starts", "endless")), over=("children",))
def restart_ceilings_are_counts(_: World, *sums: Int) -> Bool:
    """None of these ceilings is negative."""
    return all_of(*(each >= 0 for each in sums))


@always
def failures_are_foreseen(state: State, agent: Node) -> Bool:
    """Only an agent whose ceilings say that it `fails` is ever failed."""
    return implies(state[agent].failed, agent.figures.ceilings.fails)


@always
def restarts_are_capped(state: State, agent: Node) -> Bool:
    """An agent starts at most `tries` times, unless its restarts are `unbounded`."""
    most = ceilings_of(agent.figures)
    return most.unbounded | (state[agent].starts <= most.tries)


@summable(Subtree(starts), ceiling("starts"), ceiling("endless"), over=("children",))
def starts_are_capped(_: World, starts: Int, most: Int, endless: Int) -> Bool:
    """Subtrees in which nobody restarts without end start at most `starts` times."""
    return implies(endless == 0, starts <= most)

"""Guesses at invariants of one known tree. Nothing here is trusted: each is proved or dropped."""

from collections.abc import Iterator

from budgetproof.semantics.contracts import spawned
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State
from budgetproof.semantics.sums import CHARGED, OCCUPANCY, PROMISED, done, live
from budgetproof.terms import Bool, implies, not_
from budgetproof.vocabulary import Phase


def candidates(state: State, agent: Node) -> Iterator[Bool]:
    """Statements about an agent's subtree, in the same order for every state."""
    me, it = state[agent], agent.figures
    yield from (me.phase != phase for phase in Phase)
    yield from map(not_, (me.joined, me.deferred, me.unjoined, me.unpaid, me.flying))
    yield from map(not_, (me.degraded, me.starved, me.unsound))
    yield from map(not_, (me.holds.get(item, False) for item in it.reads))
    amounts = (me.work, me.shortfall, me.received, me.billed, me.notes, me.losses, me.debits)
    yield from (amount == 0 for amount in amounts)
    yield me.starts <= 1
    yield implies(me.done, me.ok)
    yield me.debits <= it.overhead + it.work_most + it.synthesis + state.scene.stored
    for tally in (OCCUPANCY, CHARGED, PROMISED):
        yield from (tally.fits_window(state, agent), tally.fits_pool(state, agent))
    for count in (spawned, live, done):
        children = state.sum("children", agent, count)
        yield from (children <= most for most in range(1, len(agent.groups["children"].members)))

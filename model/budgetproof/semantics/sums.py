"""SPEC.md's three ways to add up, and the other numbers that are summed over agents."""

from dataclasses import dataclass

from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import Ref
from budgetproof.semantics.state import Local, State
from budgetproof.terms import Bool, Int, implies, ite, larger, not_, when


def resident(agent: AgentState) -> Int:
    """What it has brought into its window, the join aside."""
    tokens = agent.figures.overhead + agent.work + agent.item_tokens + agent.handle_tokens
    return when(agent.live, tokens + agent.inherited + agent.transcript + agent.room)


def used(agent: AgentState) -> Int:
    return resident(agent) + when(agent.live & agent.joined, agent.figures.synthesis)


def occupancy(agent: AgentState) -> Int:
    return used(agent) + when(agent.live, agent.received)


def history(agent: AgentState) -> Int:
    """What a call would send."""
    return occupancy(agent) - agent.room


def charged(agent: AgentState) -> Int:
    return agent.debits + agent.results


def promised(agent: AgentState) -> Int:
    return larger(agent.debits, agent.grant) + agent.results + agent.reserve


def slot(agent: AgentState) -> Int:
    return agent.slot


def promised_or_slot(agent: AgentState) -> Int:
    return larger(promised(agent), agent.slot)


def due(agent: AgentState) -> Int:
    figures = agent.figures
    before_join = larger(used(agent), figures.floor) + agent.received + figures.synthesis
    return ite(agent.live & not_(agent.joined), before_join, occupancy(agent))


def due_slot(agent: AgentState) -> Int:
    return when(agent.live, agent.figures.slice)


def due_or_slot(agent: AgentState) -> Int:
    return larger(due(agent), due_slot(agent))


def live(agent: AgentState) -> Int:
    return when(agent.live)


def stranded(agent: AgentState) -> Int:
    return when(agent.stranded)


def unsettled(agent: AgentState) -> Int:
    return when(agent.live | (agent.waiting & not_(agent.figures.optional)))


def begun(agent: AgentState) -> Int:
    return when(not_(agent.waiting))


def done(agent: AgentState) -> Int:
    return when(agent.done)


def done_slice(agent: AgentState) -> Int:
    return when(agent.done, agent.figures.slice)


def billed(agent: AgentState) -> Int:
    return agent.billed


def spent(agent: AgentState) -> Int:
    """What it has been billed, overruns aside."""
    return agent.billed - agent.overrun


def overrun(agent: AgentState) -> Int:
    return agent.overrun


def exposure(agent: AgentState) -> Int:
    """What it has spent, and may spend on its call in flight."""
    return spent(agent) + agent.maximum


def losses(agent: AgentState) -> Int:
    return agent.losses


def starts(agent: AgentState) -> Int:
    return agent.starts


@dataclass(frozen=True)
class Tally:
    """One way to add up context against windows and pools."""

    own: Local
    descendant: Local
    child: Local | None = None

    def in_window(self, state: State, agent: Ref) -> Int:
        slots = state.sum("children", agent, self.child) if self.child else 0
        return state.value(agent, self.own) + slots

    def in_pool(self, state: State, agent: Ref) -> Int:
        return state.value(agent, self.own) + state.sum("below", agent, self.descendant)

    def fits_window(self, state: State, agent: Ref, margin: Int = 0) -> Bool:
        figures = agent.figures
        if figures.has_window is False:
            return True
        return implies(figures.has_window, self.in_window(state, agent) <= figures.window + margin)

    def fits_pool(self, state: State, agent: Ref, margin: Int = 0) -> Bool:
        figures = agent.figures
        if figures.has_pool is False:
            return True
        return implies(figures.has_pool, self.in_pool(state, agent) <= figures.pool + margin)

    def fits(self, state: State, agent: Ref, margin: Int = 0) -> Bool:
        """Whether it fits the agent's limits: its window, and each pool in its line."""
        pools = state.along_line(agent, lambda node: self.fits_pool(state, node, margin))
        return self.fits_window(state, agent, margin) & pools


OCCUPANCY = Tally(occupancy, occupancy)
CHARGED = Tally(charged, charged)
PROMISED = Tally(promised, promised_or_slot, slot)
DUE = Tally(due, due_or_slot, due_slot)

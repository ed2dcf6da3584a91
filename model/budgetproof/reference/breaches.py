"""The guarantees that the truth alone decides, for the line of one agent."""

from budgetproof.reference.figures import spend_text
from budgetproof.reference.truth import Truth
from budgetproof.vocabulary import Breach


def in_state(truth: Truth) -> list[Breach]:
    """What is broken now, at an agent and at its ancestors."""
    return [breach for above in truth.line() for breach in _at(above)]


def _at(truth: Truth) -> list[Breach]:
    found = []
    name, spend, fuel = truth.agent.name, truth.agent.spend, truth.agent.fuel
    if truth.flying or not truth.agent.loops:
        found += over_window("no-overflow", truth)
    found += over_pool("no-overflow", truth)
    if spend is not None and (billed := truth.billed_subtree) > spend:
        bill, limit = spend_text(truth.agent, billed), spend_text(truth.agent, spend)
        reason = f"{name}'s subtree was billed {bill} on a spend of {limit}"
        found.append(Breach("spend-bounded", name, reason, billed, spend))
    if fuel is not None and (starts := truth.starts_subtree - min(truth.starts, 1)) > fuel:
        reason = f"{name}'s subtree had {starts:,} spawns and restarts on a fuel of {fuel:,}"
        found.append(Breach("terminates", name, reason, starts, fuel))
    if truth.ended and truth.live_children:
        reason = f"{name} has ended with {truth.live_children:,} of its children live"
        found.append(Breach("no-leak", name, reason))
    return found


def over_window(guarantee: str, truth: Truth) -> list[Breach]:
    name, window, held = truth.agent.name, truth.agent.window, truth.occupancy
    if window is None or held <= window:
        return []
    reason = f"{name} holds {held:,} in a window of {window:,}"
    return [Breach(guarantee, name, reason, held, window)]


def over_pool(guarantee: str, truth: Truth) -> list[Breach]:
    name, pool, held = truth.agent.name, truth.agent.pool, truth.occupancy_pool
    if pool is None or held <= pool:
        return []
    reason = f"{name}'s subtree holds {held:,} in a pool of {pool:,}"
    return [Breach(guarantee, name, reason, held, pool)]

"""The guarantees that the truth alone decides, for the line of one agent."""

from budgetproof.reference.figures import spend_text
from budgetproof.reference.truth import Truth
from budgetproof.vocabulary import Breach


def in_state(truth: Truth) -> list[Breach]:
    """What is broken now, at an agent and at its ancestors."""
    found = []
    for above in truth.line():
        found += _overflow(above) + _overspent(above) + _out_of_fuel(above) + _orphans(above)
    return found


def _overflow(truth: Truth) -> list[Breach]:
    judged = truth.flying or not truth.agent.loops
    return (over_window("no-overflow", truth) if judged else []) + over_pool("no-overflow", truth)


def _overspent(truth: Truth) -> list[Breach]:
    name, spend, billed = truth.agent.name, truth.agent.spend, truth.billed_subtree
    if spend is None or billed <= spend:
        return []
    bill, limit = spend_text(truth.agent, billed), spend_text(truth.agent, spend)
    reason = f"{name}'s subtree was billed {bill} on a spend of {limit}"
    return [Breach("spend-bounded", name, reason, billed, spend)]


def _out_of_fuel(truth: Truth) -> list[Breach]:
    name, fuel = truth.agent.name, truth.agent.fuel
    if fuel is None or (starts := truth.starts_subtree - min(truth.starts, 1)) <= fuel:
        return []
    reason = f"{name}'s subtree had {starts:,} spawns and restarts on a fuel of {fuel:,}"
    return [Breach("terminates", name, reason, starts, fuel)]


def _orphans(truth: Truth) -> list[Breach]:
    if not (truth.ended and truth.live_children):
        return []
    reason = f"{truth.agent.name} has ended with {truth.live_children:,} of its children live"
    return [Breach("no-leak", truth.agent.name, reason)]


def false_pass(name: str) -> Breach:
    cause = "a missing floor or input, or a cut-off answer"
    return Breach(
        "no-false-pass", name, f"{name}'s result is passed on as ok, but rests on {cause}"
    )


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

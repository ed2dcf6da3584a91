"""Who can be stopped at a limit, and how early, where that is no hang."""

from collections.abc import Iterator

from budgetproof.check.case import Case
from budgetproof.search import plans
from budgetproof.semantics.spend import CALLS


def stops(case: Case) -> Iterator[str]:
    """A note for each kind that is refused in the dearest or the fullest runs."""
    if not case.design.rules.end_on_refusal:
        return
    case = case.trees[0]
    family, earliest = case.family, dict[str | None, int]()
    tries = [*plans.overflowing_loops(case.profile, family)]
    if any(agent.spend is not None for agent in case.profile.agents):
        tries += plans.dearest(case.profile, family)
    for driver in case.act_out(tries, trial=True):
        for event, refusal in driver.refusals:
            agent = family.named[event.agent]
            if event.kind in CALLS or refusal.rule == "reserve-last-call":
                call = 0 if event.kind == "spawn" else driver.state(agent)["calls"] + 1
                earliest[agent.role] = min(call, earliest.get(agent.role, call))
    for role, agent in family.first.items():
        if call := earliest.get(role):
            when = f"as early as call {call:,} of {agent.calls.most:,}"
            yield f"{role} can be cut off at a limit, {when}."
        elif role in earliest:
            yield f"{role} can be cut off at a limit before it starts."

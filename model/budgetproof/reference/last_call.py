"""The last call: what a parent keeps back in order to read its children's results."""

from budgetproof.reference.account import CALLED, Account
from budgetproof.reference.limits import Excess, worse
from budgetproof.reference.turns import summary_cap
from budgetproof.vocabulary import Agent, Event


def plan(parent: Account, child: Agent, spawn: Event) -> tuple[int, int]:
    """The parent's `planned` and `kept_back`, once this waiting child has started."""
    agent = parent.agent
    if not agent.loops:
        return 0, agent.call_cost.most if parent.calls < agent.calls.most else 0
    tools = agent.tool_results.most if parent.stage == CALLED else 0
    planned = parent.history + tools + parent.child_slices + child.slice
    return planned, reading_price(agent, planned) if spawn.cost is None else spawn.cost


def reading_price(agent: Agent, sent: int) -> int:
    """The most that its next call can cost, if that sends no more than `sent`."""
    cap = agent.max_output
    if agent.compact_at is not None:
        cap = max(cap, summary_cap(agent))
    most = sent * max(agent.input_price, agent.cached_price) + cap * agent.output_price
    if agent.tier is not None and sent > agent.tier:
        long_input = max(agent.long_input_price, agent.long_cached_price)
        most = max(most, sent * long_input + cap * agent.long_output_price)
    return agent.call_fee + most


def over_kept_back(account: Account, more: int, above: int = 0) -> Excess | None:
    """Where a spend is too small if the agent had booked `more`, and its parent `above` more."""
    worst = None
    for owner in account.line():
        limit = owner.agent.spend
        amount = owner.settled_subtree + owner.reserved_subtree + owner.kept_back_subtree + more
        amount += 0 if owner is account else above
        if limit is not None and amount > limit:
            excess = Excess(owner.name, "spend", "settled, reserved or kept back", amount, limit)
            worst = worse(worst, excess)
    return worst

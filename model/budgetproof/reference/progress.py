"""Progress: the two rules that keep room and spend for work that has not started.

They add no event. Each check is the last of the event that makes it, and changes nothing.
"""

from budgetproof.reference.account import Account
from budgetproof.reference.limits import Excess, over_window, worse


def over_kept(account: Account, more: int, below: int = 0, above: int = 0) -> Excess | None:
    """Where an agent would have no room ahead.

    `more`, `below` and `above` are how much more it, its descendants and its parent would keep.
    """
    worst = over_window(account, "kept", account.kept + more)
    growth = more + below + account.agent.child_room
    for owner in account.line():
        pool, tokens = owner.agent.pool, owner.kept_subtree + growth
        tokens += 0 if owner is account else above
        if pool is not None and tokens > pool:
            worst = worse(worst, Excess(owner.name, "pool", "kept", tokens, pool))
    return worst


def over_pledged(account: Account, pledged: int, above: int = 0) -> Excess | None:
    """Where a spend is too small if the agent had pledged this, and its parent `above` more."""
    worst = None
    for owner in account.line():
        limit, amount = owner.agent.spend, owner.pledged_subtree + pledged - account.pledged
        amount += 0 if owner is account else above
        if limit is not None and amount > limit:
            worst = worse(worst, Excess(owner.name, "spend", "pledged", amount, limit))
    return worst


def newly_awaited(account: Account, slot: int) -> int:
    """By how much the spawn of an agent with this slot raises its parent's `awaited`."""
    if not (parent := account.parent):
        return 0
    return max(slot if account.agent.optional else 0, parent.child_slots + slot - parent.awaited)


def no_longer_earmarked(account: Account) -> int:
    """By how much the spawn of an agent lowers its parent's `earmarked`."""
    agent = account.agent
    if not account.parent or agent.optional:
        return 0
    return min(agent.spend_floor + agent.child_spend, account.parent.earmarked)

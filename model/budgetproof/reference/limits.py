"""Comparing the sums of the books with limits, and the refusal that follows."""

from collections.abc import Callable
from typing import NamedTuple

from budgetproof.reference.account import Account
from budgetproof.reference.errors import BudgetError
from budgetproof.vocabulary import Rules


class Excess(NamedTuple):
    """A sum that does not fit a limit of `owner`."""

    owner: str | None
    limit_name: str
    sum_name: str
    tokens: int
    limit: int

    def worded(self, text: Callable[[int], str] = "{:,}".format) -> str:
        return (
            f"{text(self.tokens)} would be {self.sum_name} against {self.owner}'s "
            f"{self.limit_name} of {text(self.limit)}, {text(self.tokens - self.limit)} too many"
        )


class Refusal(NamedTuple):
    """The decision that `rule` refuses an event. It is put into words only if someone asks."""

    error: type[BudgetError]
    rule: str
    action: str
    """What the agent cannot do, such as "start"."""
    excess: Excess | None = None
    why: Callable[[], str] | None = None
    """Gives the reason, where that is not just the excess."""
    item: str | None = None

    def worded(self, agent: str) -> BudgetError:
        """The error for the caller. Ask before the next event, since `why` may read the books."""
        why = self.why() if self.why else self.excess and self.excess.worded()
        error = self.error(f"{agent} cannot {self.action}: {why}", self.rule, agent, item=self.item)
        if self.excess:
            error.ancestor, _, _, error.tokens, error.limit = self.excess
        return error


def worse(first: Excess | None, second: Excess) -> Excess:
    """The larger excess, so that a request that is cut by that much fits both limits."""
    if first and first.tokens - first.limit >= second.tokens - second.limit:
        return first
    return second


def over_window(account: Account, sum_name: str, tokens: int) -> Excess | None:
    window = account.agent.window
    if window is None or tokens <= window:
        return None
    return Excess(account.name, "window", sum_name, tokens, window)


def over_charged(account: Account, debit: int) -> Excess | None:
    """Where charged would not fit an agent's limits, after one more debit."""
    worst, window, tokens = None, account.agent.window, account.debits + account.results + debit
    if window is not None and tokens > window:
        worst = Excess(account.name, "window", "charged", tokens, window)
    above: Account | None = account
    while above:
        pool, tokens = above.agent.pool, above.charged_pool + debit
        if pool is not None and tokens > pool:
            worst = worse(worst, Excess(above.name, "pool", "charged", tokens, pool))
        above = above.parent
    return worst


def over_promised(
    account: Account, own: int, slot: int, leaving: Account | None = None
) -> Excess | None:
    """Where promised would not fit an agent's limits, if it had this `own` and this `slot`.

    `leaving` is a child that is released in the same step.
    """
    freed, freed_slot = (max(leaving.own, leaving.slot), leaving.slot) if leaving else (0, 0)
    worst, window, tokens = None, account.agent.window, own + account.child_slots - freed_slot
    if window is not None and tokens > window:
        worst = Excess(account.name, "window", "promised", tokens, window)
    growth = own - account.own - freed
    before = account.own if account.own > account.slot else account.slot
    growth_above = (own if own > slot else slot) - before - freed
    above: Account | None = account
    while above:
        pool, tokens = above.agent.pool, above.own + above.promised_below + growth
        if pool is not None and tokens > pool:
            worst = worse(worst, Excess(above.name, "pool", "promised", tokens, pool))
        above, growth = above.parent, growth_above
    return worst


def over_fuel(account: Account) -> Excess | None:
    """Where an agent's line has no fuel for one more spawn or restart of it."""
    worst = None
    above: Account | None = account
    while above:
        # The start that is asked for takes the place of the ancestor's own spawn in the count.
        fuel, burned = above.agent.fuel, above.burned_subtree
        if fuel is not None and burned > fuel:
            worst = worse(worst, Excess(above.name, "fuel", "burned", burned, fuel))
        above = above.parent
    return worst


def over_slots(account: Account, rules: Rules) -> Excess | None:
    """Where an ancestor has no slot for this agent, whose parent is live."""
    worst, parent, yielding = None, account.parent, rules.yield_slot
    above, taken = parent, 1
    while parent and above:
        slots = above.agent.slots
        held = (above.live_leaves_below if yielding else above.live_below) + taken
        held += 0 if rules.release_on_failure else above.stranded_below
        if slots is not None and held > slots:
            worst = worse(worst, Excess(above.name, "slots", "counted", held, slots))
        # Seen from further up, a first child takes over the slot that its parent yields.
        above, taken = above.parent, 0 if yielding and not parent.live_children else 1
    return worst


def over_spend(account: Account, maximum: int, mode: str, inherit: bool) -> Excess | None:
    """Where `call-check`, in this mode, cannot pay for one more call."""
    worst, above = None, account
    while True:
        limit, settled = above.agent.spend, above.settled_subtree
        if limit is not None and mode == "settled" and settled >= limit:
            return Excess(above.name, "spend", "settled", settled, limit)
        booked = settled + above.reserved_subtree + maximum
        if limit is not None and mode == "reserve" and booked > limit:
            worst = worse(worst, Excess(above.name, "spend", "settled or reserved", booked, limit))
        if not (above.parent and inherit):
            return worst
        above = above.parent

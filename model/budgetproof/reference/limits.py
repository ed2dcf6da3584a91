"""Comparing the sums of the books with limits."""

from typing import NamedTuple

from budgetproof.reference.account import Account
from budgetproof.reference.errors import BudgetError


class Excess(NamedTuple):
    """A sum that does not fit a limit of `owner`."""

    owner: str
    limit_name: str
    sum_name: str
    tokens: int
    limit: int

    def refusal(
        self,
        error: type[BudgetError],
        rule: str,
        account: Account,
        action: str,
        item: str | None = None,
    ) -> BudgetError:
        return error(
            f"{account.name} cannot {action}: {self.tokens:,} would be {self.sum_name} against "
            f"{self.owner}'s {self.limit_name} of {self.limit:,}, "
            f"{self.tokens - self.limit:,} too many",
            rule,
            account.name,
            ancestor=self.owner,
            item=item,
            tokens=self.tokens,
            limit=self.limit,
        )


def worse(first: Excess | None, second: Excess) -> Excess:
    """The one that passes its limit by more, so that a request cut by that much fits both."""
    if first and first.tokens - first.limit >= second.tokens - second.limit:
        return first
    return second


def over_window(account: Account, sum_name: str, tokens: int) -> Excess | None:
    window = account.agent.window
    if window is None or tokens <= window:
        return None
    return Excess(account.name, "window", sum_name, tokens, window)


def over_charged(account: Account) -> Excess | None:
    """Where charged does not fit an agent's limits."""
    worst = over_window(account, "charged", account.charged_window)
    above: Account | None = account
    while above:
        pool = above.agent.pool
        if pool is not None and above.charged_pool > pool:
            worst = worse(worst, Excess(above.name, "pool", "charged", above.charged_pool, pool))
        above = above.parent
    return worst


def over_promised(account: Account) -> Excess | None:
    """Where promised does not fit an agent's limits."""
    worst = over_window(account, "promised", account.promised_window)
    above: Account | None = account
    while above:
        pool = above.agent.pool
        if pool is not None and above.promised_pool > pool:
            worst = worse(worst, Excess(above.name, "pool", "promised", above.promised_pool, pool))
        above = above.parent
    return worst

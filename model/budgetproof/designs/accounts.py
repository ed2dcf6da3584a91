"""The `[accounts]` table: a limit for each account, over all of its runs."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

from budgetproof.designs.forms import Dollars
from budgetproof.designs.loops import Table
from budgetproof.designs.money import calls
from budgetproof.validation import error_at


class Accounts(NamedTuple):
    spend: int
    per: Literal["day", "week", "month"] | None = None

    def period_start(self, now: float) -> float:
        """When the period began that holds this time. Days are in UTC; weeks begin on Monday."""
        day = datetime.fromtimestamp(now, UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        if self.per is None:
            return 0
        days = {"day": 0, "week": day.weekday(), "month": day.day - 1}[self.per]
        return (day - timedelta(days=days)).timestamp()


def read_accounts(table: Table | None, agents: Mapping[str, Table]) -> Accounts | None:
    if table is None:
        return None
    dollars = isinstance(table["spend"], Dollars)
    for name, agent in agents.items():
        if "spend" in agent and isinstance(agent["spend"], Dollars) != dollars:
            cause = f"one limit is in dollars and one in tokens, this and that of {name!r}"
            raise error_at(("accounts", "spend"), f"{cause}; a tree counts spend in one unit")
        if dollars and calls(agent) and "price" not in agent:
            cause = "missing; the spend of the accounts is in dollars, so give a price or a model"
            raise error_at(("agents", name, "price"), cause)
    return Accounts(**table)

"""Spend: `begin`, `settle`, `abort` and `cancel`."""

from budgetproof.reference.account import CANCELLED, Account
from budgetproof.reference.ending import Ending
from budgetproof.reference.errors import BudgetError, LiveChildError, SpendLimitError
from budgetproof.reference.limits import Excess, worse


class Spend(Ending):
    def begin(self, account: Account, tokens: int) -> None:
        if refusal := self._call_refusal(account, tokens):
            account.unpaid = True
            raise refusal
        account.flying, account.maximum, account.unpaid = True, tokens, False
        account.calls += 1
        if self.rules.call_check == "reserve":
            account.tally(reserved=tokens)

    def settle(self, account: Account, tokens: int) -> None:
        self._bill(account, tokens, free=True)

    def abort(self, account: Account, tokens: int) -> None:
        self._bill(account, tokens, free=self.rules.release_on_cancel)

    def cancel(self, account: Account) -> None:
        if self.rules.cancel_descendants and account.live_children:
            child = next(child for child in self.children(account) if child.live)
            raise LiveChildError(
                f"{account.name} cannot be cancelled: its child {child.name} is live",
                "cancel-descendants",
                account.name,
            )
        account.note("cancelled")
        self._end(account, CANCELLED)

    def _call_refusal(self, account: Account, tokens: int) -> BudgetError | None:
        mode, worst = self.rules.call_check, None
        if mode == "off":
            return None
        for above in account.line() if self.rules.inherit_limit else (account,):
            limit, settled = above.agent.spend, above.settled_subtree
            if limit is None:
                continue
            if mode == "settled" and settled >= limit:
                return SpendLimitError(
                    f"{account.name} cannot begin a call: {settled:,} is already settled against "
                    f"{above.name}'s spend of {limit:,}",
                    "call-check",
                    account.name,
                    ancestor=above.name,
                    tokens=settled,
                    limit=limit,
                )
            booked = settled + above.reserved_subtree + tokens
            if mode == "reserve" and booked > limit:
                excess = Excess(above.name, "spend", "settled or reserved", booked, limit)
                worst = worse(worst, excess)
        if not worst:
            return None
        action = f"begin a call of up to {tokens:,} tokens"
        return worst.refusal(SpendLimitError, "call-check", account, action)

    def _bill(self, account: Account, tokens: int, *, free: bool) -> None:
        freed = account.maximum if free and self.rules.call_check == "reserve" else 0
        account.tally(settled=tokens, reserved=-freed)
        account.tokens_used += tokens
        account.flying, account.maximum = False, 0

"""Reassembly: `join`, `return` and `truncate`."""

from collections.abc import Sequence

from budgetproof.reference.account import DONE, HELD, Account, Trial
from budgetproof.reference.books import count
from budgetproof.reference.ending import Ending
from budgetproof.reference.errors import OverReturnError, ReassemblyBudgetExceededError
from budgetproof.reference.limits import Excess, over_charged, over_promised


class Reassembly(Ending):
    def join(self, account: Account) -> None:
        synthesis, reserve = account.agent.synthesis, account.reserve
        with Trial(account):
            account.post(debits=synthesis, grant=-account.grant, reserve=-reserve)
            if self.rules.check_synthesis and (excess := self._over_joined(account, reserve)):
                account.unjoined = True
                raise excess.refusal(
                    ReassemblyBudgetExceededError,
                    "check-synthesis",
                    account,
                    f"join with a synthesis of {synthesis:,}",
                )
        account.joined = True

    def deliver(self, account: Account, tokens: int, unresolved: int, texts: Sequence[str]) -> None:
        """The event `return`. `texts`, if given, names each of the unresolved items."""
        agreed, mode = account.agent.slice, self.rules.over_return
        if account.parent and tokens > agreed and mode != "accept":
            if mode == "claim":
                excess = self._claim(account, account.parent, tokens)
            else:
                excess = Excess(account.name, "slice", "returned", tokens, agreed)
            if excess:
                account.enter(HELD)
                action = f"return {tokens:,} tokens on a slice of {agreed:,}"
                raise excess.refusal(OverReturnError, "over-return", account, action)
        for text in texts:
            account.note(text)
        if unresolved > len(texts):
            account.note("left an item unresolved", unresolved - len(texts))
        self._deliver(account, tokens)

    def truncate(self, account: Account) -> None:
        account.degraded = True
        account.note(f"its result was truncated to {account.agent.slice:,} tokens")
        self._deliver(account, account.agent.slice)

    def _over_joined(self, account: Account, lapsed_reserve: int) -> Excess | None:
        return over_charged(account) or (over_promised(account) if self.rules.guard_draws else None)

    def _claim(self, account: Account, parent: Account, tokens: int) -> Excess | None:
        """Where promised would not fit the parent's limits, were the result to land."""
        trials = Trial(account), Trial(parent)
        self._release(account, DONE)
        parent.post(results=tokens)
        excess = over_promised(parent)
        for trial in trials:
            trial.undo()
        return excess

    def _deliver(self, account: Account, tokens: int) -> None:
        missing = []
        if account.shortfall:
            missing.append(f"{account.shortfall:,} tokens of context")
        if account.unpaid:
            missing.append("a model call")
        if account.join_due:
            missing.append("its join")
        if missing:
            account.note(f"went without {' and '.join(missing)}")
            account.degraded = True
        account.ok = not (account.degraded and self.rules.structured_handoff)
        self.unfinished_roles[account.agent.parent, account.role] -= 1
        if not account.ok:
            count(self.degraded_roles, account, account.role)
        self._end(account, DONE)
        if account.parent:
            account.parent.post(results=tokens)

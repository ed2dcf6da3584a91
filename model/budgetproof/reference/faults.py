"""The named faults of SPEC.md, each a change to the sound machine."""

from budgetproof.reference.account import DONE, Account, Trial
from budgetproof.reference.errors import BudgetError
from budgetproof.reference.limits import Excess, over_window, worse
from budgetproof.reference.machine import Machine
from budgetproof.reference.notes import NO_NOTES, Notes
from budgetproof.vocabulary import FAULTS, Event, InputError, Item, Phase, Rules, suggestion


class FaultyMachine(Machine):
    def __init__(self, rules: Rules, faults: frozenset[str]) -> None:
        super().__init__(rules)
        for fault in sorted(faults):
            if fault not in FAULTS:
                raise InputError(f"no fault is called {fault!r}{suggestion(fault, FAULTS)}")
        self.faults = faults

    def hydrate(self, account: Account, item: Item) -> None:
        parent, first = account.parent, item.name not in self.charged
        if not ("debit-twice" in self.faults and first and parent and parent.live):
            return super().hydrate(account, item)
        with Trial(parent):
            parent.post(debits=self._charge(item))
            return super().hydrate(account, item)

    def _draw(self, account: Account, size: int, debit: int, verb: str, item: str | None) -> None:
        try:
            super()._draw(account, size, debit, verb, item)
        except BudgetError:
            if "debit-then-raise" in self.faults:
                account.post(debits=debit)
            raise

    def _over_admitted(self, account: Account) -> Excess | None:
        if "recompute-grants" not in self.faults:
            return super()._over_admitted(account)
        worst = over_window(account, "promised", account.promised_window)
        for above in account.line():
            pool, granted = above.agent.pool, sum(each.grant for each in self.subtree(above))
            if pool is not None and granted > pool:
                worst = worse(worst, Excess(above.name, "pool", "granted", granted, pool))
        return worst

    def obstacle(self, event: Event) -> str | None:
        if "admit-again" in self.faults and event.kind == "spawn":
            account = self.accounts.get(event.agent)
            if account and account.working:
                return None
        return super().obstacle(event)

    def spawn(self, account: Account) -> None:
        if "admit-again" in self.faults and account.working:
            account.post(grant=-account.grant)
        else:
            super().spawn(account)

    def _claim(self, account: Account, parent: Account, tokens: int) -> Excess | None:
        if "pay-from-reserve" not in self.faults:
            return super()._claim(account, parent, tokens)
        excess = tokens - account.agent.slice
        if excess > parent.reserve:
            return Excess(parent.name, "reserve", "claimed", excess, parent.reserve)
        parent.post(reserve=-excess)
        return None

    def _over_joined(self, account: Account, lapsed_reserve: int) -> Excess | None:
        if "count-slices-twice" not in self.faults:
            return super()._over_joined(account, lapsed_reserve)
        agent = account.agent
        if agent.pool is None:
            return None
        tokens = account.charged_pool + sum(child.agent.slice for child in self._done(account))
        limit = agent.pool + agent.overhead + lapsed_reserve
        if tokens <= limit:
            return None
        return Excess(agent.name, "pool, overhead and reserve", "charged", tokens, limit)

    def _report(self, account: Account) -> Notes:
        if "summarise-away" in self.faults and account.parent and self._done(account):
            return NO_NOTES
        return super()._report(account)

    def _release(self, account: Account, phase: Phase) -> None:
        if not ("keep-on-finish" in self.faults and phase is DONE):
            super()._release(account, phase)

    def settle(self, account: Account, tokens: int) -> None:
        super().settle(account, tokens)
        if "settle-twice" in self.faults:
            account.tally(settled=tokens)

    def _done(self, account: Account) -> list[Account]:
        return [child for child in self.children(account) if child.phase is DONE]

"""The named faults of SPEC.md, each a change to the sound machine."""

from budgetproof.reference.account import DONE, Account
from budgetproof.reference.admission import Spawn
from budgetproof.reference.books import Books
from budgetproof.reference.ledger import Draw, Hydrate
from budgetproof.reference.limits import Excess, Refusal, over_window, worse
from budgetproof.reference.machine import KINDS, Machine
from budgetproof.reference.notes import NO_NOTES, Notes
from budgetproof.reference.reassembly import Join, Return
from budgetproof.reference.spend import Settle
from budgetproof.vocabulary import FAULTS, Event, InputError, Phase, Rules, suggestion


class DebitTwice(Hydrate):
    def check(self, books: Books, account: Account, event: Event) -> Refusal | None:
        self._debit_parent(books, account, event, +1)
        refusal = super().check(books, account, event)
        self._debit_parent(books, account, event, -1)
        return refusal

    def accept(self, books: Books, account: Account, event: Event) -> None:
        self._debit_parent(books, account, event, +1)
        super().accept(books, account, event)

    def _debit_parent(self, books: Books, account: Account, event: Event, sign: int) -> None:
        if event.item not in books.charged and account.parent and account.parent.live:
            account.parent.post(sign * self.size_and_debit(books, event)[1])
            books.retotal(account.parent)


class RecomputeGrants(Spawn):
    def over_admitted(self, books: Books, account: Account, own: int, slot: int) -> Excess | None:
        worst = over_window(account, "promised", own)
        grant = account.agent.floor if books.rules.admit_by_floor else 0
        for above in account.line():
            pool, granted = above.agent.pool, sum(each.grant for each in books.subtree(above))
            if pool is not None and granted + grant > pool:
                worst = worse(worst, Excess(above.name, "pool", "granted", granted + grant, pool))
        return worst


class PayFromReserve(Return):
    def over_claimed(
        self, books: Books, account: Account, parent: Account, tokens: int
    ) -> Excess | None:
        excess = tokens - account.agent.slice
        if excess > parent.reserve:
            return Excess(parent.name, "reserve", "claimed", excess, parent.reserve)
        return None

    def accept(self, books: Books, account: Account, event: Event) -> None:
        if account.parent and books.rules.over_return == "claim":
            account.parent.post(reserve=-max(event.tokens - account.agent.slice, 0))
        super().accept(books, account, event)


class CountSlicesTwice(Join):
    def over_joined(self, books: Books, account: Account) -> Excess | None:
        agent = account.agent
        if agent.pool is None:
            return None
        slices = sum(child.agent.slice for child in _done(books, account))
        tokens = account.charged_pool + agent.synthesis + slices
        limit = agent.pool + agent.overhead + account.reserve
        if tokens <= limit:
            return None
        return Excess(agent.name, "pool, overhead and reserve", "charged", tokens, limit)


class SettleTwice(Settle):
    def accept(self, books: Books, account: Account, event: Event) -> None:
        settled = account.settled
        super().accept(books, account, event)
        account.tally(settled=account.settled - settled)


_IN_ONE_EVENT = {
    "debit-twice": ("hydrate", DebitTwice()),
    "recompute-grants": ("spawn", RecomputeGrants()),
    "pay-from-reserve": ("return", PayFromReserve()),
    "count-slices-twice": ("join", CountSlicesTwice()),
    "settle-twice": ("settle", SettleTwice()),
}


class FaultyMachine(Machine):
    def __init__(self, rules: Rules, faults: frozenset[str]) -> None:
        super().__init__(rules)
        for fault in sorted(faults):
            if fault not in FAULTS:
                raise InputError(f"no fault is called {fault!r}{suggestion(fault, FAULTS)}")
        self.faults = faults
        self.kinds = KINDS | dict(_IN_ONE_EVENT[each] for each in faults if each in _IN_ONE_EVENT)

    def obstacle(self, event: Event) -> str | None:
        return None if self._admits_again(event) else super().obstacle(event)

    def decide(self, event: Event) -> Refusal | None:
        kind, account = self.kinds[event.kind], self.accounts[event.agent]
        if self._admits_again(event):
            account.post(grant=-account.grant)
            refusal = None
        else:
            refusal = super().decide(event)
        if refusal and "debit-then-raise" in self.faults and isinstance(kind, Draw):
            account.post(kind.size_and_debit(self, event)[1])
        self.retotal(account)
        return refusal

    def releases(self, phase: Phase) -> bool:
        return not ("keep-on-finish" in self.faults and phase == DONE) and super().releases(phase)

    def report(self, account: Account) -> Notes:
        if "summarise-away" in self.faults and account.parent and _done(self, account):
            return NO_NOTES
        return super().report(account)

    def _admits_again(self, event: Event) -> bool:
        if not ("admit-again" in self.faults and event.kind == "spawn"):
            return False
        account = self.accounts.get(event.agent)
        return account is not None and account.working


def _done(books: Books, account: Account) -> list[Account]:
    return [child for child in books.children(account) if child.phase == DONE]

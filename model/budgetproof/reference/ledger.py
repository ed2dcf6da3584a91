"""The ledger: the four draws, `evict` and `turn`."""

from dataclasses import dataclass

from budgetproof.reference.account import Account
from budgetproof.reference.books import Books
from budgetproof.reference.errors import ContextBudgetInvariantError, SharedWorkingSetBudgetError
from budgetproof.reference.limits import over_charged, over_promised
from budgetproof.vocabulary import Item


@dataclass(frozen=True, kw_only=True, slots=True)
class LedgerEntry:
    """What the books know about an item."""

    hash: str
    stored_once: int
    """Its size, which the shared working set stores once."""
    materialized_n: int
    """The windows that hold it now."""
    evictable: bool
    """Whether a working agent holds it, so that an `evict` is possible."""
    scope: str | None
    """The nearest common ancestor of the agents that declare it in `reads` or have drawn it."""


class Ledger(Books):
    def work(self, account: Account, tokens: int) -> None:
        self._draw(account, tokens, tokens, "work", None)

    def hydrate(self, account: Account, item: Item) -> None:
        self._draw(account, item.tokens, self._charge(item), "hydrate", item.name)
        account.holds.add(item.name)
        self.charged.add(item.name)

    def take_handle(self, account: Account, item: Item) -> None:
        size = item.handle or 0
        debit = size if self.rules.meter_handles else 0
        self._draw(account, size, debit, "take a handle to", item.name)
        account.handles.add(item.name)

    def resolve(self, account: Account, item: Item) -> None:
        metered = self.rules.meter_handles
        self._draw(account, item.tokens, self._charge(item) if metered else 0, "resolve", item.name)
        account.holds.add(item.name)
        if metered:
            self.charged.add(item.name)

    def evict(self, account: Account, item: Item) -> None:
        rules = self.rules
        account.holds.remove(item.name)
        if rules.record_eviction and rules.charge_on_materialize and rules.charge_each_window:
            account.post(debits=-min(item.tokens, account.debits))

    def turn(self, account: Account) -> None:
        mode = self.rules.conservation
        checked = mode in ("turn", "operation") or (mode == "completion" and account.joined)
        if checked and (excess := over_charged(account)):
            raise excess.refusal(ContextBudgetInvariantError, "conservation", account, "go on")

    def entry(self, item: Item) -> LedgerEntry:
        holders = [each for each in self.accounts.values() if each.live and item.name in each.holds]
        common: list[Account] = []
        for each in self.accounts.values():
            if item.name in each.agent.reads or (each.name, item.name) in self.drawn:
                line = set(each.line())
                common = [above for above in common or each.line() if above in line]
        return LedgerEntry(
            hash=item.name,
            stored_once=item.tokens,
            materialized_n=len(holders),
            evictable=any(holder.working for holder in holders),
            scope=common[0].name if common else None,
        )

    def _charge(self, item: Item) -> int:
        rules = self.rules
        due = rules.charge_each_window or item.name not in self.charged
        return item.tokens if rules.charge_on_materialize and due else 0

    def _draw(self, account: Account, size: int, debit: int, verb: str, item: str | None) -> None:
        account.post(debit)
        if debit and self.rules.conservation == "operation":
            rule, excess = "conservation", over_charged(account)
            if not excess and self.rules.guard_draws:
                rule, excess = "guard-draws", over_promised(account)
            if excess:
                account.post(-debit)
                account.shortfall = max(account.shortfall, size)
                if item is None:
                    action = f"add {size:,} tokens of work"
                    raise excess.refusal(ContextBudgetInvariantError, rule, account, action)
                action = f"{verb} {item} ({size:,} tokens)"
                raise excess.refusal(SharedWorkingSetBudgetError, rule, account, action, item)
        account.shortfall = max(account.shortfall - size, 0)
        if item is not None:
            self.drawn.add((account.name, item))

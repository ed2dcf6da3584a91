"""How an agent ends, whether it is done, dropped or cancelled."""

from budgetproof.reference.account import CANCELLED, Account
from budgetproof.reference.books import Books
from budgetproof.reference.notes import NO_NOTES, Notes
from budgetproof.vocabulary import Phase


class Ending(Books):
    def _end(self, account: Account, phase: Phase) -> None:
        account.enter(phase)
        self._release(account, phase)
        account.report = self._report(account)
        if parent := account.parent:
            parent.notes = parent.notes.plus(account.report)
            parent.tokens_used += account.tokens_used
            if self.rules.structured_handoff and not account.ok:
                parent.degraded = True
            if not self.rules.refund_unspent_only:
                account.tally(settled=-account.settled)

    def _release(self, account: Account, phase: Phase) -> None:
        if phase is not CANCELLED or self.rules.release_on_cancel:
            account.reset()

    def _report(self, account: Account) -> Notes:
        return account.notes if self.rules.structured_handoff else NO_NOTES

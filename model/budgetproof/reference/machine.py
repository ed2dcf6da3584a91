"""The books and the kinds of event, as one machine."""

from collections.abc import Mapping

from budgetproof.reference import admission, contracts, ledger, loop, reassembly, spend  # noqa: F401
from budgetproof.reference.books import Books
from budgetproof.reference.errors import ImpossibleEventError
from budgetproof.reference.kinds import KINDS, Kind
from budgetproof.reference.limits import Refusal
from budgetproof.reference.needs import malformed
from budgetproof.vocabulary import Event

__all__ = ["KINDS", "Machine", "impossible"]  # Importing the families has filled `KINDS`.


def impossible(event: Event, reason: str) -> ImpossibleEventError:
    return ImpossibleEventError(f"{event.kind} of {event.agent} is not possible: {reason}")


class Machine(Books):
    kinds: Mapping[str, Kind] = KINDS

    shares = admission.shares
    entry = ledger.entry

    def obstacle(self, event: Event) -> str | None:
        """Why an event's *Needs* do not hold."""
        if reason := malformed(event, self.accounts, self.items):
            return reason
        account = self.accounts[event.agent]
        for need in self.kinds[event.kind].needs:
            if reason := need(self, account, event):
                return reason
        return None

    def resident(self, event: Event) -> bool:
        """Whether a draw asks for what a working agent already has, which makes it no event."""
        if not (isinstance(event.agent, str) and isinstance(event.item, str)):
            return False
        account = self.accounts.get(event.agent)
        if not (account and account.working):
            return False
        return event.item in (account.handles if event.kind == "take-handle" else account.holds)

    def check(self, event: Event) -> Refusal | None:
        """The refusal that an event with no obstacle would meet. This changes nothing."""
        return self.kinds[event.kind].check(self, self.accounts[event.agent], event)

    def decide(self, event: Event) -> Refusal | None:
        """Accept or refuse an event that has no obstacle, and record that in the books."""
        kind, account = self.kinds[event.kind], self.accounts[event.agent]
        if refusal := kind.check(self, account, event):
            kind.refuse(self, account, event, refusal.rule)
        else:
            kind.accept(self, account, event)
            if self.rules.reserve_children or self.rules.reserve_calls:  # Else skip a slow call.
                self.retotal(account)
        return refusal

    def apply(self, event: Event) -> None:
        """Accept an event that has no obstacle, or raise its refusal."""
        if refusal := self.decide(event):
            raise refusal.worded(event.agent)

"""The families of rules, as one machine that takes events."""

from collections.abc import Sequence

from budgetproof.reference.admission import Admission
from budgetproof.reference.contracts import Contracts
from budgetproof.reference.errors import ImpossibleEventError
from budgetproof.reference.ledger import Ledger
from budgetproof.reference.needs import NEEDS, malformed
from budgetproof.reference.reassembly import Reassembly
from budgetproof.reference.spend import Spend
from budgetproof.vocabulary import Event


def impossible(event: Event, reason: str) -> ImpossibleEventError:
    return ImpossibleEventError(f"{event.kind} of {event.agent} is not possible: {reason}")


class Machine(Admission, Ledger, Reassembly, Contracts, Spend):
    def obstacle(self, event: Event) -> str | None:
        """Why an event's *Needs* do not hold."""
        if reason := malformed(event, self.accounts, self.items):
            return reason
        account = self.accounts[event.agent]
        for need in NEEDS[event.kind]:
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

    def apply(self, event: Event, texts: Sequence[str] = ()) -> None:
        """Accept an event that has no obstacle, or raise its refusal. `texts` word its notes."""
        account = self.accounts[event.agent]
        match event.kind:
            case "spawn":
                self.spawn(account)
            case "work":
                self.work(account, event.tokens)
            case "hydrate":
                self.hydrate(account, self.items[str(event.item)])
            case "take-handle":
                self.take_handle(account, self.items[str(event.item)])
            case "resolve":
                self.resolve(account, self.items[str(event.item)])
            case "evict":
                self.evict(account, self.items[str(event.item)])
            case "turn":
                self.turn(account)
            case "join":
                self.join(account)
            case "return":
                self.deliver(account, event.tokens, event.unresolved, texts)
            case "truncate":
                self.truncate(account)
            case "fail":
                self.fail(account, texts)
            case "retry" | "redispatch":
                self.restart(account)
            case "drop":
                self.drop(account)
            case "grade":
                self.grade(account, self.accounts[str(event.subject)], event.unresolved)
            case "begin":
                self.begin(account, event.tokens)
            case "settle":
                self.settle(account, event.tokens)
            case "abort":
                self.abort(account, event.tokens)
            case "cancel":
                self.cancel(account)

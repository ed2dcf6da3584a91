"""Spend: `begin`, `settle`, `abort` and `cancel`."""

from budgetproof.reference.account import CANCELLED, FAILED, HELD, RUNNING, Account
from budgetproof.reference.books import Books
from budgetproof.reference.contracts import GiveUp
from budgetproof.reference.errors import LiveChildError, SpendLimitError
from budgetproof.reference.kinds import Kind
from budgetproof.reference.limits import Excess, Refusal, worse
from budgetproof.reference.needs import in_phase, no_call, running
from budgetproof.reference.truth import Reality, Truth
from budgetproof.vocabulary import Event


class Begin(Kind, name="begin"):
    needs = (running, no_call)

    def misbehaviour(
        self, books: Books, account: Account, truth: Truth, event: Event
    ) -> str | None:
        name, calls, most = account.name, account.agent.calls.most, account.agent.call_cost.most
        if account.calls >= calls:
            return f"{name} has begun its most calls, {calls:,}"
        if event.tokens != most:
            return f"a call of {name} has a maximum of {most:,}, not {event.tokens:,}"
        return None

    def check(self, books: Books, account: Account, event: Event) -> Refusal | None:
        mode, worst = books.rules.call_check, None
        if mode == "off":
            return None
        for above in account.line() if books.rules.inherit_limit else (account,):
            limit, settled = above.agent.spend, above.settled_subtree
            if limit is None:
                continue
            if mode == "settled" and settled >= limit:
                return _spent(Excess(above.name, "spend", "settled", settled, limit))
            booked = settled + above.reserved_subtree + event.tokens
            if mode == "reserve" and booked > limit:
                excess = Excess(above.name, "spend", "settled or reserved", booked, limit)
                worst = worse(worst, excess)
        if not worst:
            return None
        action = f"begin a call of up to {event.tokens:,} tokens"
        return Refusal(SpendLimitError, "call-check", action, worst)

    def accept(self, books: Books, account: Account, event: Event) -> None:
        account.flying, account.maximum, account.unpaid = True, event.tokens, False
        account.calls += 1
        if books.rules.call_check == "reserve":
            account.tally(reserved=event.tokens)

    def refuse(self, books: Books, account: Account, event: Event) -> None:
        account.unpaid = True

    def truth_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> None:
        truth.unpaid = False

    def truth_if_refused(self, reality: Reality, truth: Truth, event: Event) -> None:
        truth.unpaid = True


def _spent(excess: Excess) -> Refusal:
    why = f"{excess.tokens:,} is already settled against {excess.owner}'s spend of {excess.limit:,}"
    return Refusal(SpendLimitError, "call-check", "begin a call", excess, lambda: why)


def _call_covers(books: Books, account: Account, event: Event) -> str | None:
    if not account.flying:
        return f"{account.name} has no call in flight"
    if event.tokens > account.maximum:
        return f"{event.tokens:,} is above the call's maximum of {account.maximum:,}"
    return None


def _uncancellable(account: Account) -> str | None:
    return None if account.agent.may_cancel else f"{account.name} may not be cancelled"


class Bill(Kind):
    """An event that ends the call in flight."""

    needs = (_call_covers,)

    def frees(self, books: Books) -> bool:
        return True

    def accept(self, books: Books, account: Account, event: Event) -> None:
        freed = account.maximum if books.rules.call_check == "reserve" and self.frees(books) else 0
        account.tally(settled=event.tokens, reserved=-freed)
        account.tokens_used += event.tokens
        account.flying, account.maximum = False, 0

    def truth_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> None:
        truth.add(billed=event.tokens)


class Settle(Bill, name="settle"):
    def misbehaviour(
        self, books: Books, account: Account, truth: Truth, event: Event
    ) -> str | None:
        if event.tokens < (least := account.agent.call_cost.least):
            return f"a call of {account.name} costs at least {least:,}, not {event.tokens:,}"
        return None


class Abort(Bill, name="abort"):
    def misbehaviour(
        self, books: Books, account: Account, truth: Truth, event: Event
    ) -> str | None:
        return _uncancellable(account)

    def frees(self, books: Books) -> bool:
        return books.rules.release_on_cancel


class Cancel(GiveUp, name="cancel"):
    needs = (in_phase(RUNNING, HELD, FAILED), no_call)

    def misbehaviour(
        self, books: Books, account: Account, truth: Truth, event: Event
    ) -> str | None:
        return _uncancellable(account)

    def check(self, books: Books, account: Account, event: Event) -> Refusal | None:
        if not (books.rules.cancel_descendants and account.live_children):
            return None

        def why() -> str:
            child = next(child for child in books.children(account) if child.live)
            return f"its child {child.name} is live"

        return Refusal(LiveChildError, "cancel-descendants", "be cancelled", why=why)

    def accept(self, books: Books, account: Account, event: Event) -> None:
        account.note("cancelled")
        books.end(account, CANCELLED)

"""Spend: `begin`, `settle`, `abort` and `cancel`, and how any call is priced, opened and closed."""

from typing import ClassVar

from budgetproof.reference.account import (
    CANCELLED,
    COMPACTED,
    FAILED,
    HELD,
    OPENING,
    RUNNING,
    Account,
)
from budgetproof.reference.books import Books
from budgetproof.reference.contracts import GiveUp
from budgetproof.reference.errors import LiveChildError, SpendLimitError
from budgetproof.reference.figures import spend_text
from budgetproof.reference.kinds import Kind
from budgetproof.reference.last_call import over_kept_back
from budgetproof.reference.limits import Excess, Refusal, over_spend
from budgetproof.reference.needs import Need, Reason, in_call, in_phase, no_call, running
from budgetproof.reference.progress import over_pledged
from budgetproof.reference.truth import Moves, Reality, Truth
from budgetproof.reference.turns import cap, needed
from budgetproof.vocabulary import Agent, Event


def price(agent: Agent, sent: int, cached: int, generated: int) -> int:
    """What a call of a loop is billed."""
    hits = min(cached, sent)
    if agent.tier is not None and sent > agent.tier:
        prices = agent.long_cached_price, agent.long_input_price, agent.long_output_price
    else:
        prices = agent.cached_price, agent.input_price, agent.output_price
    return agent.call_fee + hits * prices[0] + (sent - hits) * prices[1] + generated * prices[2]


def check_call(books: Books, account: Account, maximum: int) -> Refusal | None:
    """The checks of `begin`, for a call that may cost `maximum`."""
    agent, mode = account.agent, books.rules.call_check
    rule, excess = "call-check", over_spend(account, maximum, mode, books.rules.inherit_limit)
    if excess and mode == "settled":
        settled, limit = spend_text(agent, excess.tokens), spend_text(agent, excess.limit)
        why = f"{settled} is already settled against {excess.owner}'s spend of {limit}"
        return Refusal(SpendLimitError, rule, "begin a call", excess, lambda: why)
    if not excess and books.rules.reserve_calls:
        booked = account.settled + account.reserved + (maximum if mode == "reserve" else 0)
        pledged = max(booked, agent.spend_floor) + account.earmarked
        rule, excess = "reserve-calls", over_pledged(account, pledged)
    if not excess and books.rules.reserve_last_call:
        more = (maximum if mode == "reserve" else 0) - account.kept_back
        rule, excess = "reserve-last-call", over_kept_back(account, more)
    if not excess:
        return None
    action = f"begin a call of up to {spend_text(agent, maximum, ' tokens')}"
    return overspent(account, rule, action, excess)


def overspent(account: Account, rule: str, action: str, excess: Excess) -> Refusal:
    def why() -> str:
        return excess.worded(lambda amount: spend_text(account.agent, amount))

    return Refusal(SpendLimitError, rule, action, excess, why)


def open_call(books: Books, account: Account, maximum: int) -> None:
    account.flying, account.maximum = True, maximum
    account.keep_back(0, 0)
    if books.rules.call_check == "reserve":
        account.tally(reserved=maximum)


def overrun(account: Account, bill: int) -> Reason:
    if bill <= account.maximum or account.agent.may_overrun:
        return None
    return f"{bill:,} is above the call's maximum of {account.maximum:,}"


class Begin(Kind, name="begin"):
    needs = (running, no_call)

    def misbehaviour(self, books: Books, account: Account, truth: Truth, event: Event) -> Reason:
        name, calls, most = account.name, account.agent.calls.most, account.agent.call_cost.most
        if account.agent.loops:
            return f"{name} loops, so it begins a call with `call`"
        if account.calls >= calls:
            return f"{name} has begun its most calls, {calls:,}"
        if event.tokens != most:
            return f"a call of {name} has a maximum of {most:,}, not {event.tokens:,}"
        return None

    def check(self, books: Books, account: Account, event: Event) -> Refusal | None:
        return check_call(books, account, event.tokens)

    def accept(self, books: Books, account: Account, event: Event) -> None:
        open_call(books, account, event.tokens)
        account.calls, account.unpaid = account.calls + 1, False

    def refuse(self, books: Books, account: Account, event: Event, rule: str) -> None:
        account.unpaid = True

    def truth_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> None:
        truth.flying, truth.unpaid = True, False

    def truth_if_refused(self, reality: Reality, truth: Truth, event: Event, room: bool) -> None:
        truth.unpaid = True


class Close(Kind):
    """An event that closes the call in flight."""

    needs: ClassVar[tuple[Need, ...]] = (in_call,)

    def bill(self, caller: Account | Truth, event: Event) -> int:
        return event.tokens

    def frees(self, books: Books) -> bool:
        return True

    def accept(self, books: Books, account: Account, event: Event) -> None:
        bill = self.bill(account, event)
        freed = account.maximum if books.rules.call_check == "reserve" and self.frees(books) else 0
        account.tally(settled=bill, reserved=-freed)
        account.tokens_used += bill
        if bill > account.maximum:
            account.overrun += bill - account.maximum
        if account.stage != OPENING:
            account.post(debits=-account.room)
            account.seen = account.history
            account.cached = 0 if account.stage == COMPACTED else account.sent
        account.flying, account.maximum, account.sent, account.room = False, 0, 0, 0

    def moves(self, reality: Reality, truth: Truth, event: Event) -> Moves:
        return [(truth, truth.context._replace(room=0))] if truth.context.room else []

    def truth_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> None:
        truth.add(billed=self.bill(truth, event))
        if truth.stage != OPENING:
            truth.cached = 0 if truth.stage == COMPACTED else truth.sent
        truth.flying, truth.sent = False, 0


class Settle(Close, name="settle"):
    def misbehaviour(self, books: Books, account: Account, truth: Truth, event: Event) -> Reason:
        if account.agent.loops:
            return f"{account.name} loops, so it ends a call with `answer`"
        least = account.agent.call_cost.least
        if account.agent.cheapest_call is not None:
            least = min(least, account.agent.cheapest_call)
        if event.tokens < least:
            return f"a call of {account.name} costs at least {least:,}, not {event.tokens:,}"
        return overrun(account, event.tokens)


class Abort(Close, name="abort"):
    def misbehaviour(self, books: Books, account: Account, truth: Truth, event: Event) -> Reason:
        agent = account.agent
        if agent.loops:
            output = min(needed(account).most, cap(account))
            if event.tokens > (most := price(agent, account.sent, account.cached, output)):
                return f"{agent.name}'s call costs at most {most:,}, not {event.tokens:,}"
        return _uncancellable(account) or overrun(account, event.tokens)

    def frees(self, books: Books) -> bool:
        return books.rules.release_on_cancel


class Cancel(GiveUp, name="cancel"):
    needs = (in_phase(RUNNING, HELD, FAILED), no_call)

    def misbehaviour(self, books: Books, account: Account, truth: Truth, event: Event) -> Reason:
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


def _uncancellable(account: Account) -> Reason:
    return None if account.agent.may_cancel else f"{account.name} may not be cancelled"

"""Reassembly: `join`, `return` and `truncate`."""

from budgetproof.reference import breaches
from budgetproof.reference.account import (
    CALLED,
    COMPACTED,
    DONE,
    HALTED,
    HELD,
    OPENING,
    RUNNING,
    Account,
)
from budgetproof.reference.books import Books, count
from budgetproof.reference.errors import OverReturnError, ReassemblyBudgetExceededError
from budgetproof.reference.kinds import Found, Kind, texts_of
from budgetproof.reference.limits import Excess, Refusal, over_charged, over_promised
from budgetproof.reference.needs import (
    Reason,
    in_phase,
    no_awaited_child,
    no_call,
    no_live_child,
    parent_live,
    running,
    working,
)
from budgetproof.reference.progress import over_kept
from budgetproof.reference.truth import Moves, Reality, Truth
from budgetproof.vocabulary import Breach, Event


class Join(Kind, name="join"):
    needs = (working, no_live_child, no_awaited_child)

    def misbehaviour(self, books: Books, account: Account, truth: Truth, event: Event) -> Reason:
        if account.agent.loops:
            return f"{account.name} loops, so its call is its join"
        if not account.join_due:
            return f"{account.name} has no join due"
        return work_left(books, account, truth)

    def check(self, books: Books, account: Account, event: Event) -> Refusal | None:
        if books.rules.check_synthesis and (excess := self.over_joined(books, account)):
            action = f"join with a synthesis of {account.agent.synthesis:,}"
            return Refusal(ReassemblyBudgetExceededError, "check-synthesis", action, excess)
        return None

    def over_joined(self, books: Books, account: Account) -> Excess | None:
        synthesis = account.agent.synthesis
        if (excess := over_charged(account, synthesis)) or not books.rules.guard_draws:
            return excess
        return over_promised(account, account.charged_window + synthesis, account.slot)

    def accept(self, books: Books, account: Account, event: Event) -> None:
        account.post(debits=account.agent.synthesis, grant=-account.grant, reserve=-account.reserve)
        account.history += account.agent.synthesis
        account.joined = True

    def refuse(self, books: Books, account: Account, event: Event, rule: str) -> None:
        account.unjoined = True

    def moves(self, reality: Reality, truth: Truth, event: Event) -> Moves:
        return [(truth, truth.context._replace(joined=True))]

    def breaks_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> Found:
        yield from breaches.over_window("synthesis-fits", truth)
        for above in truth.line():
            yield from breaches.over_pool("synthesis-fits", above)

    def breaks_if_refused(self, reality: Reality, truth: Truth, event: Event, room: bool) -> Found:
        reason = f"{event.agent} was refused the {truth.agent.synthesis:,} that its join needs"
        yield Breach("floors-honoured", event.agent, reason)

    def for_room(self, rule: str) -> bool:
        return True


class Return(Kind, name="return"):
    needs = (running, no_call, no_live_child, no_awaited_child, parent_live)

    def misbehaviour(self, books: Books, account: Account, truth: Truth, event: Event) -> Reason:
        agent, name, (least, most) = account.agent, account.name, account.agent.returns
        if not least <= event.tokens <= most:
            return f"{name} returns {least:,} to {most:,}, not {event.tokens:,}"
        if event.unresolved and not agent.may_fail:
            return f"{name} may not fail, so it leaves nothing unresolved"
        if account.calls < agent.calls.least and not account.unpaid:
            return f"{name} has begun {account.calls:,} of its least calls, {agent.calls.least:,}"
        if account.join_due and not (account.unjoined or account.stage == HALTED):
            return f"{name} has a join due"
        return work_left(books, account, truth) or _parent_busy(account)

    def check(self, books: Books, account: Account, event: Event) -> Refusal | None:
        tokens, agreed, mode = event.tokens, account.agent.slice, books.rules.over_return
        if not account.parent or tokens <= agreed or mode == "accept":
            return None
        if mode == "claim":
            excess = self.over_claimed(books, account, account.parent, tokens)
        else:
            excess = Excess(account.name, "slice", "returned", tokens, agreed)
        action = f"return {tokens:,} tokens on a slice of {agreed:,}"
        if excess:
            return Refusal(OverReturnError, "over-return", action, excess)
        if books.rules.reserve_children:
            kept, slot = (account.kept, account.slot) if books.releases(DONE) else (0, 0)
            more = tokens - min(slot, account.parent.awaited)
            excess = over_kept(account.parent, more, below=-kept)
        return excess and Refusal(OverReturnError, "reserve-children", action, excess)

    def over_claimed(
        self, books: Books, account: Account, parent: Account, tokens: int
    ) -> Excess | None:
        """Where promised would not fit the parent's limits, were the result to land."""
        leaving = account if books.releases(DONE) else None
        return over_promised(parent, parent.own + tokens, parent.slot, leaving)

    def accept(self, books: Books, account: Account, event: Event) -> None:
        texts = texts_of(event)
        for text in texts:
            account.note(text)
        if unnamed := event.unresolved - len(texts):
            account.note("left an item unresolved", unnamed)
        _deliver(books, account, event.tokens)

    def refuse(self, books: Books, account: Account, event: Event, rule: str) -> None:
        account.enter(HELD)

    def moves(self, reality: Reality, truth: Truth, event: Event) -> Moves:
        return _landing(truth, event.tokens)

    def truth_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> None:
        _delivered(reality, truth, losses=event.unresolved)

    def due_fits(self, truth: Truth) -> bool:
        return (truth.parent or truth).due_fits_limits()


class Truncate(Kind, name="truncate"):
    needs = (in_phase(HELD), parent_live)

    def misbehaviour(self, books: Books, account: Account, truth: Truth, event: Event) -> Reason:
        return _parent_busy(account)

    def accept(self, books: Books, account: Account, event: Event) -> None:
        account.degraded = True
        account.note(f"its result was truncated to {account.agent.slice:,} tokens")
        _deliver(books, account, account.agent.slice)

    def moves(self, reality: Reality, truth: Truth, event: Event) -> Moves:
        return _landing(truth, truth.agent.slice)

    def truth_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> None:
        _delivered(reality, truth, losses=1)


def _parent_busy(account: Account) -> Reason:
    """Why its parent cannot take a result."""
    parent = account.parent
    if not (parent and parent.agent.loops):
        return None
    if parent.flying:
        return f"its parent {parent.name} has a call in flight"
    compacted = parent.phase == RUNNING and parent.stage == COMPACTED
    return f"its parent {parent.name} has compacted, and calls next" if compacted else None


def work_left(books: Books, account: Account, truth: Truth) -> Reason:
    """Why it has not done its work."""
    agent = account.agent
    if agent.loops and account.stage != OPENING:
        return None if account.stage in (CALLED, HALTED) else f"{agent.name} has a call to make"
    if account.shortfall:
        return None
    if truth.work < agent.work.least:
        return f"{agent.name} has done {truth.work:,} of its least work, {agent.work.least:,}"
    held = sum(books.items[item].tokens for item in truth.holds)
    read = sum(books.items[item].tokens for item in truth.reads)
    return f"{agent.name} holds {held:,} of the {read:,} that it reads" if held < read else None


def _deliver(books: Books, account: Account, tokens: int) -> None:
    if account.shortfall or account.unpaid or account.join_due:
        account.note(f"went without {_missing(account)}")
        account.degraded = True
    account.ok = not (books.rules.structured_handoff and account.degraded)
    count(books.unfinished_roles, account, account.role, -1)
    if not account.ok:
        count(books.degraded_roles, account, account.role)
    books.end(account, DONE)
    if parent := account.parent:
        parent.post(results=tokens)
        parent.history += tokens
        parent.unread |= parent.agent.loops


def _missing(account: Account) -> str:
    wants = {
        f"{account.shortfall:,} tokens of context": account.shortfall,
        "a model call": account.unpaid,
        "its join": account.join_due,
    }
    return " and ".join(want for want, missing in wants.items() if missing)


def _landing(truth: Truth, tokens: int) -> Moves:
    """The agent's context is freed in the step in which its result lands."""
    moves = [(truth, truth.context._replace(live=False))]
    if parent := truth.parent:
        moves.append((parent, parent.context._replace(received=parent.context.received + tokens)))
    return moves


def _delivered(reality: Reality, truth: Truth, losses: int) -> None:
    context = truth.context
    join_due = not context.joined and (truth.agent.synthesis > 0 or context.received > 0)
    if truth.agent.loops:
        join_due = truth.unread
    if truth.shortfall > 0 or truth.unpaid or join_due:
        losses += 1
    truth.add(losses=losses)
    truth.unsound |= truth.starved or join_due
    if not (truth.ended or truth.unsound):
        reality.unmet[truth.agent.parent, truth.role] -= 1
    truth.ended = True
    if truth.parent:
        truth.parent.unsound |= truth.unsound
        truth.parent.unread |= truth.parent.agent.loops

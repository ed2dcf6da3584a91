"""Contracts: `fail`, `retry`, `redispatch`, `drop` and `grade`."""

from budgetproof.reference.account import (
    DONE,
    DROPPED,
    FAILED,
    HALTED,
    HELD,
    OPENING,
    RUNNING,
    TOOLED,
    WAITING,
    Account,
)
from budgetproof.reference.books import Books
from budgetproof.reference.errors import BreakerOpenError, GraderNotIndependentError
from budgetproof.reference.kinds import Found, Kind, texts_of
from budgetproof.reference.limits import Excess, Refusal, over_fuel
from budgetproof.reference.needs import (
    Reason,
    in_phase,
    no_call,
    no_live_child,
    parent_live,
    running,
    standing,
)
from budgetproof.reference.truth import Moves, Reality, Truth
from budgetproof.vocabulary import Breach, Event


class Fail(Kind, name="fail"):
    needs = (running, no_call)

    def misbehaviour(self, books: Books, account: Account, truth: Truth, event: Event) -> Reason:
        return None if account.agent.may_fail else f"{account.name} may not fail"

    def accept(self, books: Books, account: Account, event: Event) -> None:
        account.enter(FAILED)
        if books.rules.isolate_failure:
            account.note(": ".join(["failed", *texts_of(event)]))

    def truth_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> None:
        truth.add(losses=1)


class Retry(Kind, name="retry"):
    needs = (in_phase(FAILED),)

    def check(self, books: Books, account: Account, event: Event) -> Refusal | None:
        retries, excess = account.agent.retries, None
        # `burned` counts its spawn, which stands for this restart.
        if books.counts_against(retries) and account.burned > retries:
            excess = Excess(account.name, "retries", "counted", account.burned, retries)
        elif books.rules.breaker == "fuel":
            excess = over_fuel(account)
        return Refusal(BreakerOpenError, "breaker", "restart", excess) if excess else None

    def accept(self, books: Books, account: Account, event: Event) -> None:
        account.enter(RUNNING)
        account.calls = account.late = account.generated = account.fetched = 0
        account.keep_back(0, 0)
        account.tally(burned=1)
        if account.stage != OPENING:
            account.post(debits=-account.transcript)
            account.history -= account.transcript
            account.stage, account.transcript, account.seen, account.cached = TOOLED, 0, 0, 0

    def moves(self, reality: Reality, truth: Truth, event: Event) -> Moves:
        return [] if truth.stage == OPENING else [(truth, truth.context._replace(transcript=0))]

    def truth_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> None:
        truth.add(starts=1)
        if truth.stage != OPENING:
            truth.stage, truth.cached = TOOLED, 0


class Redispatch(Retry, name="redispatch"):
    needs = (in_phase(HELD),)


class GiveUp(Kind):
    """An event that ends an agent with one loss and no result."""

    def moves(self, reality: Reality, truth: Truth, event: Event) -> Moves:
        return [(truth, truth.context._replace(live=False))]

    def truth_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> None:
        truth.add(losses=1)
        truth.ended = True
        if truth.parent:
            truth.parent.unsound |= not truth.agent.optional


def _parent_live_if_waiting(books: Books, account: Account, event: Event) -> Reason:
    return parent_live(books, account, event) if account.phase == WAITING else None


class Drop(GiveUp, name="drop"):
    needs = (in_phase(WAITING, HELD, FAILED), no_live_child, _parent_live_if_waiting)

    def misbehaviour(self, books: Books, account: Account, truth: Truth, event: Event) -> Reason:
        if account.phase != WAITING:
            return None
        if account.agent.optional:
            return f"{account.name} is optional"
        if account.deferred or (account.parent and account.parent.stage == HALTED):
            return None
        return f"{account.name} is waiting, and was never refused"

    def accept(self, books: Books, account: Account, event: Event) -> None:
        parent, failed = account.parent, account.phase == FAILED
        account.note(f"dropped while {account.phase.name.lower()}")
        books.end(account, DROPPED)
        if failed and not books.rules.release_on_failure:
            account.strand()
        climbs = failed and not books.rules.isolate_failure
        if climbs and parent and parent.phase == RUNNING and not parent.flying:
            parent.enter(FAILED)


def _subject_ready(books: Books, account: Account, event: Event) -> Reason:
    subject = books.accounts[event.subject or ""]
    ready = subject is account or subject.phase == DONE
    return None if ready else f"its subject {standing(subject)}, so it is not done"


class Grade(Kind, name="grade"):
    needs = (running, _subject_ready)

    def misbehaviour(self, books: Books, account: Account, truth: Truth, event: Event) -> Reason:
        subject = books.accounts[event.subject or ""]
        graders = books.accounts.values() if account is subject else (account,)
        grades = any(subject.role in each.agent.grades for each in graders)
        return None if grades else f"{account.name} does not grade {subject.name}"

    def check(self, books: Books, account: Account, event: Event) -> Refusal | None:
        subject = books.accounts[event.subject or ""]
        sibling = subject is not account and subject.parent is account.parent
        if sibling or not books.rules.independent_grader:
            return None
        error, action = GraderNotIndependentError, f"grade {subject.name}"
        return Refusal(error, "independent-grader", action, why=lambda: "they are not siblings")

    def accept(self, books: Books, account: Account, event: Event) -> None:
        account.degraded |= event.unresolved > 0

    def breaks_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> Found:
        name, subject = event.agent, reality.truths[event.subject or ""]
        if truth is subject:
            yield Breach("no-self-grading", name, f"{name} grades its own result")
        elif truth in subject.line():
            yield Breach("no-self-grading", name, f"{name} grades its descendant {event.subject}")
        elif subject in truth.line():
            yield Breach("no-self-grading", name, f"{name} grades its ancestor {event.subject}")

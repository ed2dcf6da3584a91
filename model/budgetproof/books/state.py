"""What each entry does: the keeper's events that it stands for, and the counts kept beside them.

The keeper allows an agent one call in flight. An agent's parallel calls are therefore one call to
it, whose maximum is the sum of theirs, and which is settled and begun again whenever one is added
or ends.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from budgetproof.books.entries import (
    Alive,
    Close,
    Dead,
    End,
    Entry,
    Keep,
    Limits,
    Open,
    Period,
    Refused,
    Start,
)
from budgetproof.books.seats import Flight, Seat, Statement
from budgetproof.keeper import Keeper
from budgetproof.reference.account import DONE, Account
from budgetproof.reference.kinds import WordedEvent as Event
from budgetproof.reference.last_call import over_kept_back
from budgetproof.reference.machine import Machine
from budgetproof.reference.notes import NO_NOTES
from budgetproof.reference.spend import check_call
from budgetproof.vocabulary import NONE, Agent

TOP = "all accounts"
"""The agent above the accounts. Books of a single run have neither."""
_NOBODY = Agent(name="")


def account_agent(account: str) -> str:
    return f"account {account!r}" if account else "the account"


class State:
    """Only `apply` changes it, and what that does depends only on the state and the entry."""

    def __init__(self, on_end: Callable[[str, Callable[[], Statement]], None]) -> None:
        self.keeper = Keeper()
        self.limits: Limits | None = None
        self.seats: dict[str, Seat] = {}
        self.periods: dict[str, float] = {}
        """When each account's period began."""
        self.holders: dict[str, tuple[float, float]] = {}
        """When each process last wrote, and its lease."""
        self.arriving = Counter[str]()
        """By parent, the children that wait in this process. It is no part of the record."""
        self._on_end = on_end
        self._kinds: dict[str, Agent] = {}
        self._last_named = _NOBODY, _NOBODY

    @property
    def machine(self) -> Machine:
        return self.keeper._machine

    @property
    def tool_call(self) -> int:
        return self.limits.tool_call if self.limits else 0

    def figures(self, kind: str, name: str, parent: str | None) -> Agent:
        if (known := self._kinds.get(kind)) is None:
            assert self.limits
            figures = dict(self.limits.kinds[kind])
            figures["after"] = tuple(figures.get("after", ()))
            known = self._kinds[kind] = Agent(name=kind, **figures)
        # An `Agent` is slow to copy, and a start needs the same copy to decide and to apply.
        source, copy = self._last_named
        if source is not known or (copy.name, copy.parent) != (name, parent):
            self._last_named = known, (copy := replace(known, name=name, parent=parent))
        return copy

    def line(self, name: str) -> Iterator[tuple[Account, Seat]]:
        """An agent, and then its ancestors up to its run's root."""
        account: Account | None = self.machine.accounts[name]
        while account and (seat := self.seats.get(account.name)):
            yield account, seat
            account = account.parent

    def statement(self, name: str) -> Statement:
        account, seat = self.machine.accounts[name], self.seats[name]
        losses = [] if account.ended else [f"{name}: {loss}" for loss in _losses(seat)]
        failed = account.ended and account.phase != DONE
        return Statement(
            "failed" if failed else "degraded" if account.degraded or losses else "ok",
            (*account.notes.texts(), *losses, *seat.passed.values()),
            seat.tokens,
            seat.dollars,
            seat.overrun,
        )

    def restore(self, machine: Machine, rest: dict[str, Any]) -> None:
        """The keeper stays the same object, since users and waiters hold it."""
        self.keeper._machine, self.keeper._writing = machine, False
        vars(self).update(rest)
        self._kinds = {}

    def apply(self, entry: Entry, at: float, holder: str) -> None:
        """An entry about an agent or a call that has ended has no effect."""
        if holder in self.holders:
            self.holders[holder] = at, self.holders[holder][1]
        match entry:
            case Open():
                self._open(entry, at, holder)
            case Close():
                self._close(entry)
            case Start():
                self._start(entry, at, holder)
            case Keep() if entry.agent in self.seats:
                _keep_back(self.machine.accounts[entry.agent], entry.cost)
            case End() if entry.agent in self.seats:
                self._end(entry)
            case Refused() if entry.agent in self.seats:
                self._refuse(entry)
            case Limits():
                self._set_limits(entry)
            case Period():
                self._begin_period(entry)
            case Alive():
                self.holders[holder] = at, entry.lease
            case Dead():
                self._bury(entry.holder)

    def _set_limits(self, limits: Limits) -> None:
        """Agents that are live take the new limits. What they were promised stays as it is."""
        self.limits, self._kinds = limits, {}
        self.machine.rules, accounts = NONE.but(**limits.rules), self.machine.accounts
        for name, seat in self.seats.items():
            if seat.kind in limits.kinds:
                old = accounts[name].agent
                new = self.figures(seat.kind, name, old.parent)
                accounts[name].agent = replace(new, overhead=old.overhead, slice=old.slice)
        for name in self.periods:
            accounts[name].agent = replace(accounts[name].agent, spend=limits.account_spend)

    def _begin_period(self, entry: Period) -> None:
        """A call in flight keeps its reservation, and is billed in the period in which it ends."""
        assert self.limits
        name, accounts, dollars = entry.account, self.machine.accounts, self.limits.dollars
        if TOP not in accounts:
            self.keeper.spawn(Agent(name=TOP, dollars=dollars))
        if name not in accounts:
            spend = self.limits.account_spend
            self.keeper.spawn(Agent(name=name, parent=TOP, spend=spend, dollars=dollars))
        accounts[name].settled_subtree, self.periods[name] = 0, entry.start

    def _start(self, entry: Start, at: float, holder: str) -> None:
        agent = self.figures(entry.kind, entry.agent, entry.parent)
        self.machine.declare(replace(agent, slice=0) if entry.lasting else agent)
        self.keeper.spawn(entry.agent, cost=entry.cost)
        parent = self.seats.get(entry.parent or "")
        self.seats[entry.agent] = Seat(
            kind=entry.kind,
            run=parent.run if parent else entry.agent,
            holder="" if entry.lasting else holder,
            lasting=entry.lasting,
            seen=0 if parent else at,
        )
        if parent:
            # Nothing will say when an agent that lasts has returned, so its result counts at once.
            parent.incoming += self.tool_call + agent.slice * entry.lasting
            for counts in (parent.started, parent.this_turn):
                counts[entry.kind] = counts.get(entry.kind, 0) + 1

    def _refuse(self, entry: Refused) -> None:
        seat = self.seats[entry.agent]
        if entry.child and not seat.lasting:
            seat.incoming += self.tool_call
            self.machine.declare(self.figures(entry.kind, entry.child, entry.agent))
            self.keeper.drop(entry.child)
            self.keeper.forget(entry.child)
        elif entry.for_room:
            seat.overflowed = True
        else:
            seat.unpaid = True

    def _open(self, entry: Open, at: float, holder: str) -> None:
        account, seat = self.machine.accounts[entry.agent], self.seats[entry.agent]
        kept_back = account.kept_back
        self._settle(account, seat)
        if entry.purpose != "aside" and (entry.context > account.history or not seat.flights):
            self._resize(account, entry.context)
        seat.flights[entry.call] = Flight(entry, holder, kept_back)
        seat.reserved += entry.most
        self.keeper.begin(entry.agent, seat.reserved)
        self.seats[seat.run].seen = at
        _count_call(seat, entry, 1)
        if entry.purpose == "turn":
            seat.last, seat.overflowed = entry, False
        elif entry.purpose == "aside":
            _keep_back(account, kept_back)

    def _close(self, entry: Close) -> None:
        seat = self.seats.get(entry.agent)
        if not (seat and self.limits and (flight := seat.flights.pop(entry.call, None))):
            return
        call, used, account = flight.entry, entry.used, self.machine.accounts[entry.agent]
        tokens, dollars = (0, 0) if entry.free else (call.tokens, call.dollars)
        if used:
            tokens, dollars = used.sent + used.output, used.dollars
        bill = dollars if self.limits.dollars else tokens
        for _, above in self.line(entry.agent):
            above.tokens, above.dollars = above.tokens + tokens, above.dollars + dollars
            above.overrun += max(dollars - call.dollars if dollars else tokens - call.tokens, 0)
        self._note_ranges(entry.agent, entry.passed)
        seat.cut_off |= entry.cut_off
        if entry.free or entry.failed:
            _count_call(seat, call, -1)
        elif call.purpose == "summary":
            seat.summarised = True
        elif call.purpose == "turn":
            seat.summarised = False
            seat.incoming, seat.results, seat.this_turn = 0, 0, {}
            whole = used and not entry.summed
            seat.last_input = used.sent if used and whole else max(call.context - call.cap, 0)
            seat.last_output = used.output if used else call.cap
            seat.generated += used.output if used and whole else 0
            seat.fetched += entry.fetched
        seat.reserved, seat.owed = seat.reserved - call.most, seat.owed + bill
        # After an overrun the keeper might not begin the other calls again, so it keeps this one.
        more = seat.owed + seat.reserved - account.maximum
        if seat.flights and check_call(self.machine, account, more):
            return
        comes_again = entry.free or entry.failed or call.purpose == "aside"
        kept_back = max(account.kept_back, flight.kept_back if comes_again else 0)
        self._settle(account, seat)
        if seat.flights:
            self.keeper.begin(entry.agent, seat.reserved)
        elif call.purpose != "aside":
            self._resize(account, seat.last_input + seat.last_output + seat.incoming)
        _keep_back(account, kept_back)

    def _settle(self, account: Account, seat: Seat) -> None:
        if account.flying:
            self.keeper.answer(account.name, 0, cost=seat.owed, cut_off=seat.cut_off)
        seat.owed, seat.cut_off = 0, False

    def _resize(self, account: Account, context: int) -> None:
        """Bring what the keeper charges for an agent's history to this size, if it lets us."""
        name, overhead = account.name, account.agent.overhead
        context = max(context, overhead)
        if context > account.history:
            self._if_accepted(account, Event("work", name, context - account.history))
        elif context < account.history:
            shrink = Event("compact", name, context - overhead, cost=0)
            if self._if_accepted(account, shrink):
                self.machine.decide(Event("answer", name, 0, cost=0))

    def _if_accepted(self, account: Account, event: Event) -> bool:
        """Take an event unless it is refused, which then leaves no trace."""
        kind = self.machine.kinds[event.kind]
        if kind.check(self.machine, account, event):
            return False
        kind.accept(self.machine, account, event)
        return True

    def _note_ranges(self, name: str, passed: dict[str, str]) -> None:
        for _, above in self.line(name) if passed else ():
            for key, words in passed.items():
                above.passed.setdefault(key, words)

    def _end(self, entry: End) -> None:
        keeper, name, seat = self.keeper, entry.agent, self.seats[entry.agent]
        account = self.machine.accounts[name]
        for below in reversed(self.machine.subtree(account)[1:]):
            self._end(End(agent=below.name, how="cancelled"))
        for call in list(seat.flights):
            self._close(Close(agent=name, call=call))
        self._note_ranges(name, entry.passed)
        if entry.how == "cancelled":
            keeper.cancel(name)
        elif entry.how == "failed":
            keeper.fail(name, entry.reason)
            keeper.drop(name)
        else:
            self._deliver(account, seat, entry)
        self._on_end(name, lambda: self.statement(name))
        del self.seats[name]
        if account.parent is None:
            return
        keeper.forget(name)
        if parent := self.seats.get(account.parent.name):
            parent.incoming += entry.result
            parent.results += entry.result
            if entry.how == "paused":  # It will be started again, as the same copy.
                parent.started[seat.kind] -= 1
                parent.this_turn[seat.kind] = max(parent.this_turn.get(seat.kind, 0) - 1, 0)
            elif entry.how == "failed":
                parent.failed[seat.kind] = parent.failed.get(seat.kind, 0) + 1
        else:  # An account has no handoff, and must not grow with its runs.
            account.parent.notes = NO_NOTES

    def _deliver(self, account: Account, seat: Seat, entry: End) -> None:
        name, losses = account.name, _losses(seat)
        if entry.cut:
            losses.append(f"its result was cut to {entry.result:,} tokens")
        account.degraded |= bool(losses)
        account.unread = False  # Whether it calls to read its children's results is up to it.
        if entry.result > account.agent.slice:  # The room was checked before this was written.
            if account.parent:
                account.parent.child_slices += entry.result - account.agent.slice
            account.agent = replace(account.agent, slice=entry.result)
        self.keeper.deliver(name, entry.result, losses)

    def _bury(self, holder: str) -> None:
        self.holders.pop(holder, None)
        for name, seat in list(self.seats.items()):
            for call in [call for call, x in seat.flights.items() if x.holder == holder]:
                self._close(Close(agent=name, call=call))
            if seat.holder == holder and name in self.seats:
                self._end(End(agent=name, how="cancelled"))


def affordable(account: Account, cost: int) -> int:
    """As much of `cost` as the check of `reserve-last-call` lets an agent keep back."""
    if cost <= account.kept_back:
        return cost
    excess = over_kept_back(account, cost - account.kept_back)
    return max(cost - (excess.tokens - excess.limit), account.kept_back) if excess else cost


def _keep_back(account: Account, cost: int) -> None:
    """What a spawn with this `cost` would do to its parent's books, after the same check."""
    if cost != account.kept_back:
        account.keep_back(account.planned, affordable(account, cost))


def _count_call(seat: Seat, call: Open, more: int) -> None:
    if call.spare or call.purpose == "summary":
        seat.summaries += more
    elif call.purpose == "turn":
        seat.calls += more


def _losses(seat: Seat) -> list[str]:
    return ["went without a model call"] if seat.unpaid or seat.overflowed else []

"""A guard's decisions: whether an agent may start, make a call or return a result.

Each asks the keeper, and adds what a design states and the keeper does not know: `count`,
`per_turn`, `calls`, and the call that is kept back for each ancestor. None changes the books.
"""

from datetime import UTC, datetime
from math import inf
from typing import NamedTuple

from budgetproof.books.entries import Limits, Open
from budgetproof.books.seats import Seat
from budgetproof.books.state import State
from budgetproof.designs import Design
from budgetproof.designs.enforced import Role, is_priced, roles_of
from budgetproof.designs.guarded import keeper_rules
from budgetproof.keeper.queue import Blocked, Line
from budgetproof.meter.ask import Ask
from budgetproof.prices import Mode, Model, NoPriceError, find_model
from budgetproof.prices.tariff import tariff
from budgetproof.reference import (
    BreakerOpenError,
    BudgetError,
    ContextBudgetInvariantError,
    OverReturnError,
    ReassemblyBudgetExceededError,
    SpendLimitError,
)
from budgetproof.reference.account import Account
from budgetproof.reference.kinds import WordedEvent as Event
from budgetproof.reference.limits import Excess, Refusal, over_promised, over_window
from budgetproof.reference.spend import check_call, overspent
from budgetproof.vocabulary import FIGURES, Agent, InputError

PRIORITY = Mode("priority")
_BLANK = Agent(name="")


class UnboundedError(SpendLimitError, InputError):
    """Nothing says the most that a call can cost."""


class _Short(NamedTuple):
    """Money that is lacking under one limit, and what of it could come free."""

    excess: Excess
    in_flight: int
    for_results: int


def line_for_calls(owner: str) -> Line:
    return Line((owner, "spend"), for_calls=True)


def line_to_start(parent: str, kind: str, *, for_calls: bool) -> Line:
    return Line((parent, "start", kind), for_calls=for_calls, alike=True)


class Policy:
    def __init__(self, design: Design, tool_call: int) -> None:
        self.roles, self.priced, self.accounts = (
            roles_of(design),
            is_priced(design),
            design.accounts,
        )
        self.root = next(iter(self.roles.values()))
        self.limits = Limits(
            kinds={name: _figures(role.limits) for name, role in self.roles.items()},
            rules=dict(keeper_rules(design.rules).enforced()),
            dollars=self.root.limits.dollars,
            tool_call=tool_call,
            account_spend=self.accounts and int(self.accounts.spend),
        )

    def is_limited(self, role: Role) -> bool:
        """Whether some `spend` covers its calls."""
        above: Role | None = role
        while above and above.limits.spend is None:
            above = self.roles.get(above.parent or "")
        return bool(above or self.accounts)

    def start(self, state: State, parent: str | None, role: Role, name: str) -> Blocked | None:
        machine, kind = state.machine, role.limits.name
        if parent not in state.seats:
            root = Account(state.figures(kind, name, None), None)
            refused = machine.kinds["spawn"].check(machine, root, Event("spawn", name))
            return refused and Blocked(refused.worded(name))
        seat = state.seats[parent]
        if refusal := _over_count(role, name, parent, seat):
            return Blocked(refusal)
        above = machine.accounts[parent]
        wait = line_to_start(parent, kind, for_calls=False)
        child = Account(state.figures(kind, name, parent), above)
        if refused := machine.kinds["spawn"].check(machine, child, Event("spawn", name)):
            lasting = refused.error is BreakerOpenError or _lasts(state, above, refused.excess)
            return Blocked(refused.worded(name), None if lasting else wait)
        action = f"start and leave {parent} a call to read its result"
        if excess := self._no_room_to_answer(state, parent, role.limits.slice):
            refused = Refusal(ReassemblyBudgetExceededError, "reserve-synthesis", action, excess)
            return Blocked(refused.worded(name), None if _lasts(state, above, excess) else wait)
        more = role.limits.slice + above.child_slots - seat.awaited
        if short := self._short(state, parent, 0, reads=more):
            refusal = overspent(above, "call-check", action, short.excess).worded(name)
            lacking = short.excess.tokens - short.excess.limit
            if lacking <= short.in_flight:
                return Blocked(refusal, line_to_start(parent, kind, for_calls=True))
            return Blocked(refusal, wait if above.child_slots else None)
        return None

    def call(
        self, state: State, name: str, call: str, ask: Ask, *, shorten: bool
    ) -> Open | Blocked:
        """With `shorten`, a call that reads children's results may have its output cut by half."""
        account, seat = state.machine.accounts[name], state.seats[name]
        role = self.roles[seat.kind]
        spare = ask.purpose == "turn" and _follows_summary(role, seat, ask)
        made = seat.summaries if spare or ask.purpose == "summary" else seat.calls
        if role.calls is not None and made >= role.calls and ask.purpose != "aside":
            why = f"{name} cannot call: it has made its {role.calls:,} calls"
            error = BreakerOpenError(why, "calls", name, tokens=made + 1, limit=role.calls)
            return Blocked(error)
        try:
            entry = self._reservation(name, call, role, ask, self._cap(name, role, ask))
        except UnboundedError as error:
            return Blocked(error)
        blocked = _no_room(state, account, entry) or self._unpaid(state, account, entry, ask)
        if blocked and not blocked.line and shorten and seat.incoming and not ask.fixed_cap:
            entry = self._shortened(state, entry, role, ask) or entry
            blocked = _no_room(state, account, entry) or self._unpaid(state, account, entry, ask)
        entry.spare = spare
        return blocked or entry

    def result(self, state: State, name: str, tokens: int) -> BudgetError | None:
        """Why its parent cannot take a result of this size."""
        account, role = state.machine.accounts[name], self.roles[state.seats[name].kind]
        parent, more = account.parent, tokens - account.agent.slice
        if more <= 0 or not parent or parent.name not in state.seats:
            return None
        action = f"return {tokens:,} tokens"
        if role.slice is not None and (
            refusal := state.machine.check(Event("return", name, tokens))
        ):
            return refusal.worded(name)
        excess = over_promised(parent, parent.own + tokens, parent.slot, account)
        if excess := excess or self._no_room_to_answer(state, parent.name, more):
            return Refusal(OverReturnError, "over-return", action, excess).worded(name)
        reads = tokens - state.seats[name].promised
        if short := self._short(state, parent.name, 0, reads=reads):
            refusal = overspent(account, "over-return", action, short.excess)
            if short.excess.tokens - short.excess.limit > short.in_flight:
                return refusal._replace(error=OverReturnError).worded(name)
        return None

    def _cap(self, name: str, role: Role, ask: Ask) -> int | None:
        most = role.output_cap(ask.estimate, summary=ask.purpose == "summary")
        if ask.fixed_cap:
            if ask.purpose == "turn" and most is not None and (ask.cap or 0) > most:
                raise _unbounded(name, f"its request is signed, so set max_tokens to {most:,}")
            return ask.cap
        return min((cap for cap in (ask.cap, most) if cap is not None), default=None)

    def _reservation(self, name: str, call: str, role: Role, ask: Ask, cap: int | None) -> Open:
        """The most that a call can be billed. Under no limit, what has no bound is estimated."""
        window, sent = ask.window or role.limits.window, ask.bound
        limited = self.is_limited(role)
        if cap is None and (limited or ask.needs_cap):
            raise _unbounded(
                name,
                "nothing limits what a call generates; give it `output` in the design, or set the "
                "model's max_tokens",
            )
        if limited:
            if ask.unbounded:
                raise _unbounded(name, f"nothing limits the cost of {ask.unbounded}")
            if window is None and (sent is None or ask.rounds > 1):
                raise _unbounded(
                    name,
                    "only the model's window limits an attachment, a hosted tool or a stored "
                    "history, and that is not known; give it a `window` in the design",
                )
        elif sent is None:
            sent = ask.estimate
        sent = ((window or 0) if sent is None else sent) + (window or 0) * (ask.rounds - 1)
        generated = ((cap or 0) + ask.predicted) * ask.copies * ask.rounds
        try:
            dollars = self._dearest(role, ask, sent, generated) if self.priced else 0
        except NoPriceError as error:
            raise _unbounded(name, str(error)) from None
        # A request that has no cap to lower does not ask the provider for that room either.
        room = 0 if ask.fixed_cap and ask.purpose != "turn" else max(cap or 0, role.least_room)
        return Open(
            agent=name,
            call=call,
            most=dollars if self.limits.dollars else sent + generated,
            tokens=sent + generated,
            dollars=dollars,
            context=0 if ask.purpose == "aside" else ask.estimate + room,
            cap=cap or 0,
            purpose=ask.purpose,
            model=ask.model[:200] or (role.price.name if role.price else ""),
            cache=ask.cache,
            bytes_per_token=ask.bytes_per_token,
        )

    def _dearest(self, role: Role, ask: Ask, sent: int, generated: int) -> int:
        prices, now = tariff(price_for(role, ask), ask.model), datetime.now(UTC)
        return max(
            prices.dearest(
                sent, generated, now, mode=mode, cache=ask.cache, media=ask.media, uses=ask.uses
            )
            for mode in ([ask.mode, PRIORITY] if ask.open_tier else [ask.mode])
        )

    def _shortened(self, state: State, entry: Open, role: Role, ask: Ask) -> Open | None:
        """What was kept back for this call rested on estimates. If short, so is the output."""
        if not (short := self._short(state, entry.agent, entry.most)):
            return None
        half = self._reservation(entry.agent, entry.call, role, ask, -(-entry.cap // 2))
        lacking = short.excess.tokens - short.excess.limit - short.in_flight
        if not 0 < lacking <= entry.most - half.most:
            return None
        cut = -(-lacking * (entry.cap - half.cap) // (entry.most - half.most))
        return self._reservation(entry.agent, entry.call, role, ask, entry.cap - cut)

    def _unpaid(self, state: State, account: Account, entry: Open, ask: Ask) -> Blocked | None:
        seat = state.seats[entry.agent]
        cost = entry.most + seat.owed + seat.reserved - account.maximum
        short = self._short(state, entry.agent, cost)
        if not short:
            refusal = check_call(state.machine, account, cost)  # The keeper has the last word.
            return refusal and Blocked(refusal.worded(entry.agent))
        sent = entry.tokens - entry.cap
        action = f"make a call of up to {sent:,} tokens in and {entry.cap:,} out"
        if ask.rounds > 1:
            action += ", since a hosted tool can fill the window at each use"
        elif ask.bound is None:
            action += ", since an attachment or a stored history can fill the window"
        error = overspent(account, "call-check", action, short.excess).worded(entry.agent)
        owner, lacking = str(short.excess.owner), short.excess.tokens - short.excess.limit
        if lacking <= short.in_flight:
            return Blocked(error, line_for_calls(owner))
        if lacking <= short.in_flight + short.for_results:
            return Blocked(error, Line((seat.run, owner, "spend")))
        return Blocked(error)

    def _short(self, state: State, name: str, cost: int, reads: int | None = None) -> _Short | None:
        """Where `cost` does not fit beside the next call of each ancestor, which is kept back.

        With `reads`, the agent's own next call is kept back too, with that many more tokens.
        """
        worst, unpriced, priced = None, [], []
        child_slice = 0 if reads is not None else _unpromised(state, name)
        for account in state.machine.accounts[name].line():
            if (seat := state.seats.get(account.name)) and (
                account.name != name or reads is not None
            ):
                arriving = state.arriving[account.name] * self.limits.tool_call
                unpriced.append((seat, arriving + child_slice + (reads or 0)))
                child_slice = reads = 0
            if (limit := account.agent.spend) is None:
                continue
            for seat, more in unpriced:
                cost += (kept := self._next_call(seat, seat.awaited + more))
                priced.append((seat, more, kept))
            unpriced.clear()
            booked = account.settled_subtree + account.reserved_subtree + cost
            if booked > limit:
                excess = Excess(account.name, "spend", "spent or set aside", booked, limit)
                for_results = sum(kept - self._next_call(x, more) for x, more, kept in priced)
                short = _Short(excess, account.reserved_subtree, for_results)
                worst = max(worst or short, short, key=_lacking_for_good)
        return worst

    def _next_call(self, seat: Seat, awaited: int) -> int:
        """The most that the call can cost which reads its children's results."""
        role, last = self.roles[seat.kind], seat.last
        looseness = last.bytes_per_token if last else 1
        history = seat.last_input + seat.last_output * looseness
        results = min(seat.incoming + awaited, role.limits.window or inf)
        size = role.kept_back(seat.calls, history, int(results) * looseness)
        if size is None or not self.limits.dollars:
            return sum(size or ())
        try:
            prices = tariff(role.price, last.model if last else "")
            return prices.dearest(
                *size, datetime.now(UTC), cache=last.cache if last else role.cache
            )
        except NoPriceError:
            return 0

    def _no_room_to_answer(self, state: State, name: str, more: int) -> Excess | None:
        """The window that would stop its next call, if its children returned `more` tokens."""
        account, role = state.machine.accounts[name], self.roles[state.seats[name].kind]
        output = 0 if account.flying else role.max_output or 0
        needed = account.promised_window + more + max(output, role.synthesis)
        if account.grant > account.debits:  # Its floor already includes room for that output.
            needed -= min(account.grant - account.debits, output)
        return over_window(account, "promised", needed)


def price_for(role: Role, ask: Ask) -> Model | None:
    """A price that is stated for an agent's own model says nothing of an embedding's."""
    listed = ask.purpose == "aside" and find_model(ask.model)
    return None if listed else role.price


def _figures(agent: Agent) -> dict[str, object]:
    figures = {name: getattr(agent, name) for name in (*FIGURES, "role") if name != "parent"}
    return {
        name: list(value) if name == "after" else value
        for name, value in figures.items()
        if value is not (blank := getattr(_BLANK, name)) and (value != blank or name == "repeats")
    }


def _unbounded(name: str, why: str) -> UnboundedError:
    return UnboundedError(f"{name} cannot call: {why}", "call-check", name)


def _lacking_for_good(short: _Short) -> int:
    return short.excess.tokens - short.excess.limit - short.in_flight


def _unpromised(state: State, name: str) -> int:
    """An agent's first call makes its result one that its parent must be able to read."""
    return state.machine.accounts[name].agent.slice - state.seats[name].promised


def _over_count(role: Role, name: str, parent: str, seat: Seat) -> BudgetError | None:
    kind = role.limits.name
    restarted = min(seat.failed.get(kind, 0), (role.count or 0) * role.restarts)
    for rule, started, limit, when in (
        ("count", seat.started.get(kind, 0) - restarted, role.count, ""),
        ("per_turn", seat.this_turn.get(kind, 0), role.per_turn, " for this turn"),
    ):
        if limit is not None and started >= limit:
            why = f"{name} cannot start: {parent} has started its {limit:,} of {role.name}{when}"
            return BreakerOpenError(
                why, rule, name, ancestor=parent, tokens=started + 1, limit=limit
            )
    return None


def _follows_summary(role: Role, seat: Seat, ask: Ask) -> bool:
    """Whether its history was due for compaction and has shrunk.

    A summariser's call looks like any other on the wire, so it has been counted as a turn.
    """
    if role.compact_at is None or seat.summaries >= seat.calls or seat.flights:
        return False
    grown = seat.last_input + seat.last_output + seat.incoming + role.watched.get("tool_results", 0)
    return grown >= role.compact_at and ask.estimate < seat.last_input and not seat.summarised


def _no_room(state: State, account: Account, entry: Open) -> Blocked | None:
    more = entry.context - account.history
    if more <= 0 or not (refusal := state.machine.check(Event("work", entry.agent, more))):
        return None
    action = f"make a call of {entry.context - entry.cap:,} tokens in and up to {entry.cap:,} out"
    error = Refusal(ContextBudgetInvariantError, refusal.rule, action, refusal.excess)
    line = Line((error.excess and error.excess.owner, "room"))
    return Blocked(
        error.worded(entry.agent), None if _lasts(state, account, error.excess) else line
    )


def _lasts(state: State, account: Account, excess: Excess | None) -> bool:
    """Whether room would be lacking even if all ended but this agent and its ancestors."""
    if excess is None or excess.limit_name not in ("window", "pool"):
        return False
    line = list(account.line())
    owner = state.machine.accounts.get(str(excess.owner))
    if owner is None:  # The limit is that of the agent that is to start.
        return True
    own = sum(each.own for each in line[: line.index(owner) + 1])
    others = owner.child_slots if excess.limit_name == "window" else owner.promised_pool - own
    return excess.tokens - excess.limit > others

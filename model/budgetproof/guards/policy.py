"""A guard's decisions: whether an agent may start, make a call or return a result.

Each asks the keeper, and adds what a design states and the keeper does not know: `count`,
`per_turn`, `calls`, and room for a parent's next call. None changes the books.
"""

from budgetproof.books.entries import Limits, Open, Start
from budgetproof.books.seats import Seat
from budgetproof.books.state import State
from budgetproof.designs import Design
from budgetproof.designs.guarded import guard_rules
from budgetproof.guards.last_call import next_call_cost
from budgetproof.guards.reservations import UnboundedError, output_cap, reservation, room_for_output
from budgetproof.guards.roles import Role, roles_of
from budgetproof.keeper.queue import Blocked, Line
from budgetproof.meter.ask import Ask
from budgetproof.meter.sizes import BYTES_PER_TOKEN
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
from budgetproof.reference.last_call import over_kept_back
from budgetproof.reference.limits import Excess, Refusal, over_promised, over_window
from budgetproof.reference.spend import check_call, overspent
from budgetproof.vocabulary import FIGURES, Agent

_BLANK = Agent(name="")


def line_for_calls(owner: str) -> Line:
    return Line((owner, "spend"), for_calls=True)


def line_to_start(parent: str, kind: str, *, for_calls: bool) -> Line:
    return Line((parent, "start", kind), for_calls=for_calls, alike=True)


class Policy:
    def __init__(self, design: Design, tool_call: int, *, has_tokenizer: bool = False) -> None:
        self._spread = 1 if has_tokenizer else BYTES_PER_TOKEN
        """The most tokens that a result has for each that we take it for."""
        self.roles, self.accounts = roles_of(design), design.accounts
        self.root = next(iter(self.roles.values()))
        self.limits = Limits(
            kinds={name: _figures(role.limits) for name, role in self.roles.items()},
            rules=dict(guard_rules(design.rules).enforced()),
            dollars=self.root.limits.dollars,
            tool_call=tool_call,
            account_spend=self.accounts and int(self.accounts.spend),
        )

    def start(self, state: State, parent: str | None, role: Role, name: str) -> Start | Blocked:
        machine, kind = state.machine, role.limits.name
        above = machine.accounts[parent] if parent else None
        child = Account(state.figures(kind, name, parent), above)
        entry, spawn = Start(agent=name, kind=kind, parent=parent), machine.kinds["spawn"]
        if above is None or (seat := state.seats.get(above.name)) is None:
            refused = spawn.check(machine, child, Event("spawn", name))
            return Blocked(refused.worded(name)) if refused else entry
        if refusal := _over_count(role, name, above.name, seat):
            return Blocked(refusal)
        wait = line_to_start(above.name, kind, for_calls=False)
        entry.cost = self.next_call(state, above, above.child_slices + role.limits.slice)
        refused = spawn.check(machine, child, Event("spawn", name, cost=entry.cost))
        if refused and refused.error is not SpendLimitError:
            lasting = refused.error is BreakerOpenError or _lasts(state, above, refused.excess)
            return Blocked(refused.worded(name), None if lasting else wait)
        action = f"start and leave {parent} a call to read its result"
        if excess := self._no_room_to_answer(state, above.name, role.limits.slice):
            refused = Refusal(ReassemblyBudgetExceededError, "reserve-synthesis", action, excess)
            return Blocked(refused.worded(name), None if _lasts(state, above, excess) else wait)
        if not (refused and (excess := refused.excess)):
            return entry
        refusal = refused._replace(action=action).worded(name)
        if _lacking(state, excess) <= 0:
            return Blocked(refusal, line_to_start(above.name, kind, for_calls=True))
        freed = self._freed(state, child, excess)
        may_help = above.child_slices or _lacking(state, excess) <= freed
        return Blocked(refusal, wait if may_help else None)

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
            entry = reservation(name, call, role, ask, output_cap(name, role, ask))
        except UnboundedError as error:
            return Blocked(error)
        blocked = _no_room(state, account, role, entry, ask) or self._unpaid(
            state, account, entry, ask
        )
        # A root does not outwait what other runs keep back: its own would be in a deadlock.
        waits = blocked and blocked.line and (blocked.line.for_calls or seat.run != name)
        if blocked and not waits and shorten and seat.incoming and not ask.fixed_cap:
            entry = self._shortened(state, entry, role, ask) or entry
            blocked = _no_room(state, account, role, entry, ask)
            blocked = blocked or self._unpaid(state, account, entry, ask)
        entry.spare = spare
        return blocked or entry

    def result(self, state: State, name: str, tokens: int, *, may_cut: bool) -> int | BudgetError:
        """How much its parent can take of a result of this size, or why not the whole."""
        account = state.machine.accounts[name]
        if not (parent := account.parent) or parent.name not in state.seats:
            return tokens
        last, agreed = state.seats[parent.name].last, account.agent.slice
        # The parent has room for the slice. It may need that in bytes.
        assured = agreed // self._spread if last and last.room_by_bytes else agreed
        stated = self.roles[state.seats[name].kind].slice is not None
        while tokens > assured and (refusal := self._too_large(state, account, parent, tokens)):
            if not may_cut:
                return refusal
            tokens = agreed if stated and tokens > agreed else max(tokens // 2, assured)
        return tokens

    def _too_large(
        self, state: State, account: Account, parent: Account, tokens: int
    ) -> BudgetError | None:
        name, action = account.name, f"return {tokens:,} tokens"
        role, seat = self.roles[state.seats[name].kind], state.seats[parent.name]
        if role.slice is not None and (
            refusal := state.machine.check(Event("return", name, tokens))
        ):
            return refusal.worded(name)
        room = more = tokens - account.agent.slice
        if role.proved:  # Its tools' results must still fit, and the results at a token a byte.
            room += self.roles[seat.kind].watched.get("tool_results", 0)
            room += (seat.results + tokens) * (self._spread - 1)
        own = parent.own + account.agent.slice + room
        excess = over_promised(parent, own, parent.slot, account)
        if excess := excess or self._no_room_to_answer(state, parent.name, room):
            return Refusal(OverReturnError, "over-return", action, excess).worded(name)
        cost = self.next_call(state, parent, parent.child_slices + more)
        excess = over_kept_back(parent, cost - parent.kept_back) if more > 0 else None
        # A result cannot wait. Unless there is a proof, it counts on calls in flight to cost less.
        if excess and (role.proved or _lacking(state, excess) > 0):
            refusal = overspent(account, "over-return", action, excess)
            return refusal._replace(error=OverReturnError).worded(name)
        return None

    def next_call(self, state: State, account: Account, awaited: int) -> int:
        """What to keep back for an agent, if `awaited` more of results are to come."""
        role = self.roles[state.seats[account.name].kind]
        return next_call_cost(state, role, account, awaited, self._spread)

    def _shortened(self, state: State, entry: Open, role: Role, ask: Ask) -> Open | None:
        """What was kept back for this call rested on estimates. If short, so is the output."""
        account = state.machine.accounts[entry.agent]
        if not (excess := over_kept_back(account, entry.most - account.kept_back)):
            return None
        half = reservation(entry.agent, entry.call, role, ask, -(-entry.cap // 2))
        lacking = _lacking(state, excess)
        if not 0 < lacking <= entry.most - half.most:
            return None
        cut = -(-lacking * (entry.cap - half.cap) // (entry.most - half.most))
        return reservation(entry.agent, entry.call, role, ask, entry.cap - cut)

    def _unpaid(self, state: State, account: Account, entry: Open, ask: Ask) -> Blocked | None:
        seat = state.seats[entry.agent]
        cost = entry.most + seat.owed + seat.reserved - account.maximum
        if not (refusal := check_call(state.machine, account, cost)):
            return None
        excess = over_kept_back(account, cost - account.kept_back)  # It has all that is lacking.
        assert excess
        sent = entry.tokens - entry.cap
        action = f"make a call of up to {sent:,} tokens in and {entry.cap:,} out"
        if ask.rounds > 1:
            action += ", since a hosted tool can fill the window at each use"
        elif ask.bound is None:
            action += ", since an attachment or a stored history can fill the window"
        error = overspent(account, refusal.rule, action, excess).worded(entry.agent)
        owner, lacking = str(excess.owner), _lacking(state, excess)
        if lacking <= 0:
            return Blocked(error, line_for_calls(owner))
        if lacking <= self._freed(state, account, excess):
            return Blocked(error, Line((seat.run, owner, "spend")))
        return Blocked(error)

    def _freed(self, state: State, account: Account, excess: Excess) -> int:
        """What would no longer be kept back under a limit if all but an agent's line ended."""
        owner = state.machine.accounts[str(excess.owner)]
        freed, below = owner.kept_back_subtree - account.kept_back, account
        while below is not owner and (above := below.parent):
            if above.name in state.seats:
                stays = self.next_call(state, above, below.agent.slice)
                freed -= min(stays, above.kept_back)
            below = above
        return freed

    def _no_room_to_answer(self, state: State, name: str, more: int) -> Excess | None:
        """The window that would stop its next call, if its children returned `more` tokens."""
        account, role = state.machine.accounts[name], self.roles[state.seats[name].kind]
        output = 0 if account.flying else max(role.max_output or 0, role.least_room)
        needed = account.promised_window + more + max(output, role.synthesis)
        if account.grant > account.debits:  # Its floor already includes room for that output.
            needed -= min(account.grant - account.debits, output)
        return over_window(account, "promised", needed)


def _figures(agent: Agent) -> dict[str, object]:
    figures = {name: getattr(agent, name) for name in (*FIGURES, "role") if name != "parent"}
    return {
        name: list(value) if name == "after" else value
        for name, value in figures.items()
        if value is not (blank := getattr(_BLANK, name)) and (value != blank or name == "repeats")
    }


def _lacking(state: State, excess: Excess) -> int:
    """The money that would be lacking even if the calls in flight cost nothing."""
    in_flight = state.machine.accounts[str(excess.owner)].reserved_subtree
    return excess.tokens - excess.limit - in_flight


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


def _no_room(state: State, account: Account, role: Role, entry: Open, ask: Ask) -> Blocked | None:
    more = entry.context - account.history
    if more <= 0 or not (refusal := state.machine.check(Event("work", entry.agent, more))):
        return None
    room = room_for_output(role, ask, entry.cap)
    action = f"make a call of {entry.context - room:,} tokens in and up to {room:,} out"
    if room and not ask.takes_room:
        action += ", since this way to compact takes no cap"
    elif role.proved and (ask.rounds > 1 or ask.unbounded):
        action += ", since a hosted tool can fill the model's window"
    elif entry.context - room > ask.estimate and not ask.counted:
        action += ", which is a bound, since nothing counted them; see Guard(count=...)"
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

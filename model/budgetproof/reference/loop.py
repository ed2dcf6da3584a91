"""The loop: `call`, `compact`, `answer` and `tools`."""

from budgetproof.reference.account import (
    CALLED,
    COMPACTED,
    HALTED,
    OPENING,
    TOOLED,
    WAITING,
    Account,
)
from budgetproof.reference.books import Books
from budgetproof.reference.errors import ContextBudgetInvariantError
from budgetproof.reference.kinds import Found, Kind
from budgetproof.reference.ledger import (
    Draw,
    check_room,
    check_room_ahead,
    floor_denied,
    within_floor,
)
from budgetproof.reference.limits import Refusal
from budgetproof.reference.needs import (
    Reason,
    in_call,
    no_awaited_child,
    no_call,
    no_live_child,
    working,
)
from budgetproof.reference.reassembly import work_left
from budgetproof.reference.spend import Close, check_call, open_call, overrun, price
from budgetproof.reference.truth import Moves, Reality, Truth
from budgetproof.reference.turns import (
    at_trigger,
    cap,
    last_turn,
    may_compact,
    must_compact,
    needed,
    room_for,
    summary_cap,
    tools_due,
)
from budgetproof.vocabulary import Agent, Breach, Event, Range


def _cost(event: Event, agent: Agent, sent: int, cached: int, generated: int) -> int:
    return price(agent, sent, cached, generated) if event.cost is None else event.cost


def _outside(sizes: Range, what: str, event: Event) -> Reason:
    if sizes.least <= event.tokens <= sizes.most:
        return None
    return f"{event.agent} has {what} of {sizes.least:,} to {sizes.most:,}, not {event.tokens:,}"


def _mispriced(account: Account, event: Event) -> Reason:
    agent, sent = account.agent, account.sent
    if event.cost is None or agent.least_input_price is None or agent.least_output_price is None:
        return None
    least = (
        agent.call_fee + sent * agent.least_input_price + event.tokens * agent.least_output_price
    )
    most = price(agent, sent, account.cached, event.tokens)
    if least <= event.cost <= most:
        return None
    return f"{agent.name}'s call costs {least:,} to {most:,}, not {event.cost:,}"


def _unready(books: Books, account: Account, truth: Truth, event: Event) -> Reason:
    """Why it is not a looping agent that is ready for a turn."""
    agent, name = account.agent, account.name
    left = agent.calls.most - account.calls - 1
    if not agent.loops:
        return f"{name} does not loop"
    if account.stage == HALTED:
        return f"{name} is halted"
    if left < 0:
        return f"{name} has begun its most calls, {agent.calls.most:,}"
    if account.stage == OPENING and (reason := work_left(books, account, truth)):
        return reason
    if account.stage == CALLED and tools_due(account).least and not account.shortfall:
        return f"{name} waits for its tools"
    if not left and (
        reason := no_live_child(books, account, event) or no_awaited_child(books, account, event)
    ):
        return f"it is the last call, and {reason}"
    return unfinished_wave(books, account, left)


def unfinished_wave(books: Books, account: Account, calls_left: int) -> Reason:
    """Why its children that have a `per_turn` keep it from its next call."""
    waiting: dict[str, int] = {}
    for child in books.children(account):
        if child.agent.per_turn is None:
            continue
        if child.live:
            return f"it waits for its child {child.name}"
        if child.phase == WAITING and not child.agent.optional:
            waiting[child.role] = waiting.get(child.role, 0) + 1
            if waiting[child.role] > child.agent.per_turn * calls_left:
                return f"too few turns would be left to start every {child.role}"
    return None


class Open(Kind):
    """An event that begins a call of the loop."""

    def postings(self, account: Account, event: Event) -> tuple[int, int]:
        """What it adds to the debits, and to the results."""
        raise NotImplementedError

    def maximum(self, account: Account, event: Event) -> int:
        raise NotImplementedError

    def check(self, books: Books, account: Account, event: Event) -> Refusal | None:
        error, postings = ContextBudgetInvariantError, self.postings(account, event)
        if failed := check_room(books, account, *postings):
            return Refusal(error, failed[0], event.kind, failed[1])
        refusal = check_call(books, account, self.maximum(account, event))
        comes_next = not refusal or refusal.rule != "call-check"
        if comes_next and (excess := check_room_ahead(books, account, *postings)):
            return Refusal(error, "reserve-children", event.kind, excess)
        return refusal

    def accept(self, books: Books, account: Account, event: Event) -> None:
        open_call(books, account, self.maximum(account, event))
        account.post(*self.postings(account, event))

    def refuse(self, books: Books, account: Account, event: Event, rule: str) -> None:
        account.unpaid, account.stage = True, HALTED

    def truth_if_refused(self, reality: Reality, truth: Truth, event: Event, room: bool) -> None:
        truth.unpaid, truth.stage = True, HALTED

    def for_room(self, rule: str) -> bool:
        return rule in ("conservation", "guard-draws")


class Call(Open, name="call"):
    needs = (working, no_call)

    def misbehaviour(self, books: Books, account: Account, truth: Truth, event: Event) -> Reason:
        if account.agent.loops and event.tokens != (room := account.agent.max_output):
            return f"{account.name} asks for room of {room:,}, not {event.tokens:,}"
        if must_compact(account):
            return f"{account.name} must compact first"
        return _unready(books, account, truth, event)

    def postings(self, account: Account, event: Event) -> tuple[int, int]:
        return room_for(account.agent, event.tokens), 0

    def maximum(self, account: Account, event: Event) -> int:
        return _cost(event, account.agent, account.history, account.cached, event.tokens)

    def accept(self, books: Books, account: Account, event: Event) -> None:
        super().accept(books, account, event)
        if account.agent.lag and at_trigger(account):
            account.late += 1
        account.stage, account.sent = CALLED, account.history
        account.room = room_for(account.agent, event.tokens)
        account.calls, account.unpaid, account.unread = account.calls + 1, False, False
        account.started.clear()

    def moves(self, reality: Reality, truth: Truth, event: Event) -> Moves:
        return [(truth, truth.context._replace(room=room_for(truth.agent, event.tokens)))]

    def truth_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> None:
        truth.stage, truth.flying, truth.sent = CALLED, True, truth.history
        truth.unpaid = truth.unread = False
        truth.starved &= truth.shortfall > 0

    def truth_if_refused(self, reality: Reality, truth: Truth, event: Event, room: bool) -> None:
        super().truth_if_refused(reality, truth, event, room)
        truth.starved |= room and within_floor(truth, room_for(truth.agent, event.tokens))

    def breaks_if_refused(self, reality: Reality, truth: Truth, event: Event, room: bool) -> Found:
        return floor_denied(truth, room_for(truth.agent, event.tokens)) if room else ()


def _within_history(books: Books, account: Account, event: Event) -> Reason:
    if event.tokens <= (rest := account.history - account.agent.overhead):
        return None
    return f"{account.name} cannot keep {event.tokens:,} of the {rest:,} besides its overhead"


def _summariser(caller: Account | Truth, kept: int) -> tuple[int, int]:
    """What the summariser is sent, and the room that it holds besides what is kept."""
    agent = caller.agent
    sent = caller.history if agent.sends is None else min(caller.history, agent.sends)
    return sent, room_for(agent, summary_cap(agent)) + max(sent - agent.overhead - kept, 0)


class Compact(Open, name="compact"):
    needs = (working, no_call, _within_history)

    def misbehaviour(self, books: Books, account: Account, truth: Truth, event: Event) -> Reason:
        if not may_compact(account):
            return f"{account.name} need not compact"
        if event.tokens < (least := last_turn(account)):
            return f"{account.name} keeps its last turn of {least:,}, not just {event.tokens:,}"
        if event.tokens > (most := max(least, account.agent.keep)):
            return f"{account.name} keeps at most {most:,}, not {event.tokens:,}"
        return _unready(books, account, truth, event)

    def postings(self, account: Account, event: Event) -> tuple[int, int]:
        debits = account.agent.overhead + event.tokens + _summariser(account, event.tokens)[1]
        return debits - account.debits, -account.results

    def maximum(self, account: Account, event: Event) -> int:
        sent = _summariser(account, event.tokens)[0]
        return _cost(event, account.agent, sent, 0, summary_cap(account.agent))

    def accept(self, books: Books, account: Account, event: Event) -> None:
        super().accept(books, account, event)
        account.sent, account.room = _summariser(account, event.tokens)
        account.stage, account.transcript, account.cached = COMPACTED, event.tokens, 0
        account.history, account.late = account.agent.overhead + event.tokens, 0
        for resident in (account.holds, account.handles):
            account.let_go.update(resident)
            resident.clear()

    def moves(self, reality: Reality, truth: Truth, event: Event) -> Moves:
        room = _summariser(truth, event.tokens)[1]
        emptied = truth.context._replace(drawn=0, inherited=0, received=0)
        return [(truth, emptied._replace(transcript=event.tokens, room=room))]

    def truth_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> None:
        truth.sent = _summariser(truth, event.tokens)[0]
        truth.stage, truth.flying, truth.work, truth.cached = COMPACTED, True, 0, 0
        truth.holds.clear()
        truth.handles.clear()


def _within_room(books: Books, account: Account, event: Event) -> Reason:
    fits = event.tokens <= account.room
    return None if fits else f"{event.tokens:,} is above the call's room of {account.room:,}"


def _misgenerated(account: Account, event: Event) -> Reason:
    """Why it would not generate this much, or would not be cut off there."""
    name, sizes, most = account.name, needed(account), cap(account)
    if not event.unresolved:
        if event.tokens > most:
            return f"{name} is cut off at {most:,}, before it generates {event.tokens:,}"
        return _outside(sizes, "a summary" if account.stage == COMPACTED else "an output", event)
    if event.unresolved > 1:
        return f"an answer that is cut off has 1 unresolved, not {event.unresolved:,}"
    if sizes.most <= most:
        return f"{name} needs at most {sizes.most:,}, which its cap of {most:,} holds"
    if event.tokens != most:
        return f"{name} is cut off at {most:,}, not {event.tokens:,}"
    return None


class Answer(Close, name="answer"):
    needs = (in_call, _within_room)

    def misbehaviour(self, books: Books, account: Account, truth: Truth, event: Event) -> Reason:
        if not account.agent.loops:
            return f"{account.name} does not loop"
        reason = _misgenerated(account, event) or _mispriced(account, event)
        return reason or overrun(account, self.bill(account, event))

    def bill(self, caller: Account | Truth, event: Event) -> int:
        return _cost(event, caller.agent, caller.sent, caller.cached, event.tokens)

    def accept(self, books: Books, account: Account, event: Event) -> None:
        account.post(event.tokens)
        account.history += event.tokens
        account.transcript += event.tokens
        if account.agent.total_output is not None and account.stage != COMPACTED:
            account.generated += event.tokens
        if event.unresolved and books.rules.detect_truncation:
            account.note("an answer was cut off at the limit on output")
            account.degraded = True
        super().accept(books, account, event)

    def moves(self, reality: Reality, truth: Truth, event: Event) -> Moves:
        transcript = truth.context.transcript + event.tokens
        return [(truth, truth.context._replace(transcript=transcript, room=0))]

    def truth_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> None:
        super().truth_if_accepted(reality, truth, event)
        if event.unresolved:
            truth.unsound = True
            truth.add(losses=1)

    def breaks_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> Found:
        agent, history = truth.agent, truth.history
        if truth.stage != COMPACTED or agent.compact_at is None:
            return
        if history >= (trigger := agent.compact_at - agent.early):
            when = "may compact from" if agent.early else "compacts at"
            reason = f"{agent.name} holds {history:,} after compacting, and {when} {trigger:,}"
            yield Breach("compaction-helps", agent.name, reason)


class Tools(Draw, name="tools"):
    needs = (working, no_call)
    what = "tool results"

    def misbehaviour(self, books: Books, account: Account, truth: Truth, event: Event) -> Reason:
        if not (account.agent.loops and account.between_calls and account.stage == CALLED):
            return f"{account.name} has no tools to wait for"
        if event.tokens < 1:
            return "tool results are at least 1 token"
        return _outside(tools_due(account), "tool results", event)

    def accept(self, books: Books, account: Account, event: Event) -> None:
        super().accept(books, account, event)
        account.stage, account.transcript = TOOLED, account.transcript + event.tokens
        if account.agent.total_tool_results is not None:
            account.fetched += event.tokens

    def moves(self, reality: Reality, truth: Truth, event: Event) -> Moves:
        return [(truth, truth.context._replace(transcript=truth.context.transcript + event.tokens))]

    def truth_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> None:
        super().truth_if_accepted(reality, truth, event)
        truth.stage = TOOLED

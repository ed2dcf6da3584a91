"""One model call under a guard."""

from collections.abc import Iterable
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Self

from budgetproof.billing.replies import Reading
from budgetproof.billing.tariff import tariff
from budgetproof.books.entries import Close, Open, Refused, Used
from budgetproof.books.state import State
from budgetproof.guards.errors import as_overflow, is_overflow, status_of
from budgetproof.guards.policy import line_for_calls
from budgetproof.guards.reservations import price_for
from budgetproof.guards.runs import AgentRun
from budgetproof.guards.tree import RunRequest, ended_error
from budgetproof.keeper.queue import Blocked, Line
from budgetproof.meter.ask import Ask
from budgetproof.meter.replies import turned_away
from budgetproof.meter.sizes import LastCall
from budgetproof.prices import NoPriceError, Usage
from budgetproof.reference import BudgetError
from budgetproof.reference.figures import not_whole, whole
from budgetproof.vocabulary import InputError

_AROUND: "ContextVar[ModelCall | None]" = ContextVar("budgetproof call", default=None)


class ModelCall(RunRequest):
    """The block around a request. Send it with `max_output` as its limit, and then call `used`."""

    def __init__(self, run: AgentRun, ask: Ask, *, reserves: bool = True) -> None:
        """A block that `reserves` nothing only tells the meter on the wire what the call is for."""
        self.run, self.tree, self.ask, self.reserves = run, run.tree, ask, reserves
        self.group, self.agent = run.tree.root, run.name
        self.max_output = 0
        """0 if nothing limits it."""
        self.final = True
        """Whether a refusal stands. It does not if the caller can still lower the bound."""
        self._id, self._at = run.tree.books.new_id(), datetime.now(UTC)
        self._entry: Open | None = None
        self._reading: Reading | None = None
        self._reply_id, self._cut_off, self._sending = "", False, False

    def used(
        self,
        input: int,
        output: int,
        *,
        cache_read: int = 0,
        cache_write: int = 0,
        hour_cache_write: int = 0,
        cut_off: bool = False,
    ) -> None:
        """Say what the provider counted. `input` includes what was read from or written to a cache.

        Without this, or with 0 and 0, which is how frameworks say that they were not told, the call
        is billed all that it reserved. `cut_off` says that the model stopped at `max_output`.
        """
        cached = {
            "cache_read": cache_read,
            "cache_write": cache_write,
            "hour_cache_write": hour_cache_write,
        }
        for name, value in {"input": input, "output": output, **cached}.items():
            if not whole(value):
                raise InputError(not_whole(name, value))
        usage = Usage(
            input=max(input - sum(cached.values()), 0),
            cache_read=cache_read,
            cache_write=cache_write,
            hour_cache_write=hour_cache_write,
            output=output,
        )
        self.report(Reading(usage, [], []) if input or output else None, cut_off=cut_off)

    def report(self, reading: Reading | None, *, cut_off: bool, reply_id: str = "") -> None:
        self._reading, self._cut_off, self._reply_id = reading, cut_off, reply_id

    def sent(self) -> None:
        """Its request has gone out, so any other that is made inside the block is another call."""
        self._sending = False

    def __enter__(self) -> Self:
        self._refuse_nesting()
        try:
            if self.reserves:
                self.open()
            self._step_in()
        except BaseException as error:
            self.close(free=True)
            raise as_overflow(error) from error.__cause__
        return self

    async def __aenter__(self) -> Self:
        self._refuse_nesting()
        try:
            if self.reserves:
                await self.open_async()
            self._step_in()
        except BaseException as error:
            self.close(free=True)
            raise as_overflow(error) from error.__cause__
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._sending = False
        _AROUND.set(None)
        status = None if self._reading else status_of(error)
        self.close(free=turned_away(status), failed=status is not None)

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.__exit__(kind, error, traceback)

    def open(self) -> None:
        """Reserve the most that it can cost."""
        try:
            self.tree.books.queue.wait(self, self.tree.timeout)
        except BaseException as error:
            self._not_opened(error)
            raise

    async def open_async(self) -> None:
        try:
            await self.tree.books.queue.wait_async(self, self.tree.timeout)
        except BaseException as error:
            self._not_opened(error)
            raise

    def reopen(self) -> None:
        """If it has been closed, reserve another try of the same request, with the same cap."""
        if self._entry is None:
            self.ask.cap, self.ask.fixed_cap = self.max_output, True
            self._id = self.tree.books.new_id()
            self.open()

    def close(self, *, free: bool = False, failed: bool = False) -> None:
        """Book what was reported, or else its maximum. Closing it again has no effect."""
        if (entry := self._entry) is None:
            return
        closing = Close(agent=entry.agent, call=entry.call, free=free, failed=failed)
        if self._reading and not free:
            self._bill(closing, entry, self._reading)
        closing.cut_off = self._cut_off
        if entry.purpose == "turn" and not (free or failed):
            self.run.ends_cut_off = self._cut_off
        self.tree.books.tell(closing)
        self._entry = None
        self.run.calls.discard(self)
        self.tree.background.pop(self._reply_id, None)

    def lines(self) -> Iterable[Line]:
        account = self.tree.books.state.machine.accounts.get(self.agent)
        line = account.line() if account else ()
        return (line_for_calls(each.name) for each in line if each.agent.spend is not None)

    def attempt(self) -> Blocked | None:
        return self.tree.books.turn(self._reserve)

    def _reserve(self, state: State) -> Blocked | None:
        if self.agent not in state.seats:
            raise ended_error(self.agent)
        self.tree.prepare(state)
        self.tree.keep_back(state, state.machine.accounts[self.agent].agent.parent)
        decided = self.tree.policy.call(state, self.agent, self._id, self.ask, shorten=self.final)
        if isinstance(decided, Blocked):
            return decided
        seat = state.seats[self.agent]
        self._first = not (seat.last_input or seat.incoming)
        self._history = seat.last_input + seat.last_output + seat.incoming
        self._so_far = seat.generated, seat.fetched
        self._entry, self.max_output, self._at = decided, decided.cap, datetime.now(UTC)
        self.run.calls.add(self)
        self.tree.books.write(decided)
        return None

    def _not_opened(self, error: BaseException) -> None:
        self.close(free=True)
        if isinstance(error, BudgetError) and (self.final or isinstance(error, TimeoutError)):
            self.tree.refusals.append(error)
            self.tree.books.tell(Refused(agent=self.agent, for_room=is_overflow(error)))

    def _step_in(self) -> None:
        self._sending = True
        _AROUND.set(self)

    def _refuse_nesting(self) -> None:
        if (outer := around(self.run)) and outer._entry:
            raise InputError(
                f"a call of {self.agent} is inside another, and would be booked twice; "
                "is a model guarded twice?"
            )

    def _bill(self, closing: Close, entry: Open, reading: Reading) -> None:
        """A usage that we cannot read or price in full leaves the call billed its maximum."""
        usages = [(self.ask.model, reading.usage)]
        usages += [(model or self.ask.model, usage) for model, usage in reading.side_calls]
        used = Used()
        try:
            for model, usage in usages:
                used.input += usage.input
                used.cache_read += usage.cache_read
                used.cache_write += usage.cache_write
                used.hour_cache_write += usage.hour_cache_write
                used.output += usage.output
                if self.run.role.priced:
                    prices = tariff(price_for(self.run.role, self.ask), model)
                    used.dollars += prices.cost(usage, self._at)
        except NoPriceError:
            return
        within = used.sent + used.output <= entry.tokens and used.dollars <= entry.dollars
        if within and any(_may_be_billed(field) for field in reading.unread):
            return
        closing.used = used
        closing.summed = bool(reading.side_calls or (self.ask.rounds > 1 and reading.usage.uses))
        if self.ask.purpose == "turn" and not closing.summed:
            self._remember(closing, used)
        elif self.ask.purpose == "summary" and not closing.summed:
            closing.passed = self.run.role.passed(window=used.sent + used.output)

    def _remember(self, closing: Close, used: Used) -> None:
        """The exact count bounds the next call, and shows whether the design's ranges held."""
        ask, output = self.ask, used.output // self.ask.copies
        self.run.last_call = LastCall(ask.model, ask.parts, used.sent, used.output, self._reply_id)
        sizes = {"output": output, "call_cost": used.sent + output, "window": used.sent + output}
        if self._first and self.run.role.max_output:
            sizes["overhead"] = used.sent
        elif not self._first:
            sizes["tool_results"] = used.sent - max(self._history, self.run.role.limits.overhead)
            closing.fetched = max(sizes["tool_results"], 0)
        generated, fetched = self._so_far
        sizes |= {
            "total_output": generated + output,
            "total_tool_results": fetched + closing.fetched,
        }
        closing.passed = self.run.role.passed(**sizes)


def _may_be_billed(field: str) -> bool:
    """Other servers add timings and the like to a usage."""
    return any(word in field.lower() for word in ("token", "tool", "output", "iteration"))


def around(run: AgentRun) -> ModelCall | None:
    """The block of this agent that surrounds a request which is about to be sent."""
    call = _AROUND.get()
    return call if call and call.run is run and call._sending else None


def take_over(run: AgentRun, ask: Ask) -> None:
    """A meter nearer to the wire books this request, so the block around it must not."""
    if ask.purpose != "aside" and (outer := around(run)):
        outer.close(free=True)
        if outer.ask.purpose == "summary":
            ask.purpose = "summary"

"""One HTTP request to a model, from its reservation to its bill. The caller does the sending."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from budgetproof.guards.calls import ModelCall, take_over
from budgetproof.guards.errors import is_overflow
from budgetproof.guards.reservations import PRIORITY, UnboundedError
from budgetproof.guards.runs import AgentRun
from budgetproof.meter.apis import read_request
from budgetproof.meter.replies import Reply, turned_away
from budgetproof.meter.routes import Route
from budgetproof.prices import NoPriceError, find_model
from budgetproof.reference import BudgetError, SpendLimitError


class Exchange:
    """A call is first tried at a bound that costs nothing to work out. If only that bound would
    refuse it, the provider is asked to count, the service tier is fixed at the standard one, and a
    hosted tool with no cap of its own gets one use.

    A counter takes a path and a body, and gives the body of the provider's answer.
    """

    def __init__(self, run: AgentRun, route: Route, body: bytes, betas: str = "") -> None:
        self._request = read_request(route, body, run.last_call, betas)
        ask = self._request.ask
        ask.open_tier &= run.role.limited and run.role.priced and _has_priority(ask.model)
        ask.countable |= bool(run.tree.count)
        take_over(run, ask)
        self.call = ModelCall(run, ask)
        self._can_count, self._standard_tier = True, False

    def open(self, count: Callable[[str, bytes], bytes]) -> bytes:
        """Reserve the call, and give the body to send."""
        if self._counts_first():
            self._take_count(count(*asked) if (asked := self._counting()) else b"")
        try:
            self.call.open()
        except BudgetError as refusal:
            if self._tighten(refusal):
                self._take_count(count(*asked) if (asked := self._counting()) else b"")
            self.call.open()
        return self._body()

    async def open_async(self, count: Callable[[str, bytes], Awaitable[bytes]]) -> bytes:
        if self._counts_first():
            self._take_count(await count(*asked) if (asked := self._counting()) else b"")
        try:
            await self.call.open_async()
        except BudgetError as refusal:
            if self._tighten(refusal):
                self._take_count(await count(*asked) if (asked := self._counting()) else b"")
            await self.call.open_async()
        return self._body()

    def answered(self, status: int, content_type: str) -> "Reader | None":
        """The reader for the reply's body, unless its status has settled the call."""
        if 200 <= status < 300:
            hides = self._request.hides_usage
            return Reader(
                self.call, Reply(self._request.route.wire, content_type, hides_usage=hides)
            )
        self.call.close(free=turned_away(status), failed=True)
        return None

    def broke(self, error: BaseException) -> None:
        """No reply came. A request that found no connection was not billed."""
        unsent = ("ConnectError", "ConnectTimeout", "PoolTimeout", "UnsupportedProtocol")
        self.call.close(free=type(error).__name__ in (*unsent, "ProxyError"))

    def _counts_first(self) -> bool:
        """Whether its room is in doubt, or the bound would be the model's whole window."""
        ask, role = self._request.ask, self.call.run.role
        self.call.final = False
        cap = (
            ask.cap
            if ask.fixed_cap
            else role.output_cap(ask.estimate, summary=ask.purpose == "summary")
        )
        window, room = role.peak, max(cap or ask.cap or 0, role.least_room)
        if ask.bound is None:
            return role.limited or window is not None
        return window is not None and ask.bound + room > window

    def _counting(self) -> tuple[str, bytes] | None:
        self._can_count, path = False, self._request.route.count_path
        body = self._request.count_body() if path else b""
        return (path, body) if body else None

    def _take_count(self, reply: bytes) -> None:
        self._request.take_count(reply)
        if (count := self.call.tree.count) and self.call.run.role.proved:
            self._request.count_with(count)

    def _tighten(self, refusal: BudgetError) -> bool:
        """Prepare the last try. Gives whether to count before it."""
        if isinstance(refusal, TimeoutError):
            raise refusal
        ask, self.call.final = self._request.ask, True
        self._standard_tier, ask.open_tier = ask.open_tier, False
        if isinstance(refusal, UnboundedError):
            return False
        if isinstance(refusal, SpendLimitError):
            self._request.allow_one_use()
        return self._can_count and (isinstance(refusal, SpendLimitError) or is_overflow(refusal))

    def _body(self) -> bytes:
        try:
            cap = self.call.max_output or self._request.ask.cap
            limited = self.call.run.role.limited
            return self._request.body(cap, limited=limited, standard_tier=self._standard_tier)
        except BaseException:
            self.call.close(free=True)
            raise


class Reader:
    """Passes a reply's body on, and settles the call as soon as the body has given its usage."""

    def __init__(self, call: ModelCall, reply: Reply) -> None:
        self._call, self._reply = call, reply

    @classmethod
    def of_poll(cls, call: ModelCall, content_type: str) -> "Reader":
        """For an answer about a background response, whose call is still open."""
        reply = Reply("responses", content_type)
        reply.unfinished = True
        return cls(call, reply)

    def feed(self, chunk: bytes) -> bytes:
        passed = self._reply.feed(chunk)
        if self._reply.ended:
            self.close()
        return passed

    def finish(self) -> bytes:
        passed = self._reply.finish()
        self.close()
        return passed

    def close(self) -> None:
        call, reply = self._call, self._reply
        if reply.id or not reply.unfinished:
            call.report(reply.reading(), cut_off=reply.cut_off, reply_id=reply.id)
        if not reply.unfinished:
            call.close()
        elif reply.id and call in call.run.calls:
            call.tree.background[reply.id] = call


def _has_priority(name: str) -> bool:
    model = find_model(name) if 0 < len(name) <= 200 else None
    try:
        return bool(model and model.rates_for(0, PRIORITY, datetime.now(UTC)))
    except NoPriceError:
        return False

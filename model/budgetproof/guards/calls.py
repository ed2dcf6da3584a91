"""One model call under a guard."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from budgetproof.guards.runs import AgentRun
from budgetproof.keeper.events import Events
from budgetproof.keeper.scopes import Calling
from budgetproof.reference import BudgetError, SpendLimitError
from budgetproof.reference.figures import not_whole, whole
from budgetproof.reference.limits import Refusal
from budgetproof.vocabulary import InputError

_REJECTED = set(range(400, 499)) - {408}
"""HTTP statuses of a request that the provider turned away, and so did not bill."""
_INNERMOST: "ContextVar[ModelCall | None]" = ContextVar("budgetproof call", default=None)


class ModelCall(Calling):
    """The block around a request. Send it with `max_output` as its limit, and then call `used`."""

    def __init__(
        self,
        run: AgentRun,
        estimated: int,
        asked: int | None,
        timeout: float | None,
        *,
        summary: bool,
        continues: bool,
    ) -> None:
        super().__init__(run.keeper, run.name, 0, timeout)
        self._run, self._estimated, self._summary = run, estimated, summary
        overhead = run.role.stated.overhead
        self._sent = (
            estimated
            if summary
            else run.last_call.next_input(estimated, overhead, continues=continues)
        )
        self._wanted = run.role.max_output(self._sent, asked, summary=summary)
        self._open = False
        self.max_output = self._wanted

    def used(self, input: int, output: int, *, cache_read: int = 0, cache_write: int = 0) -> None:
        """Say what the provider counted. `input` includes what was read from or written to a cache.

        Without this, or with 0 and 0, which is how frameworks say that they were not told, the call
        is billed all that it reserved.
        """
        counts = {"input": input, "output": output, "read": cache_read, "write": cache_write}
        for name, value in counts.items():
            if not whole(value):
                raise InputError(not_whole(name, value))
        if input or output:
            self.bill(output, cost=self._run.role.bill(input, output, cache_read, cache_write))
            if not self._summary:
                last = self._run.last_call
                last.estimated, last.input, last.output = self._estimated, input, output

    def _request(self, keeper: Events) -> None:
        run, name = self._run, self._name
        self._account = self._keeper._account(name)
        if keeper._account(name).flying:  # Parallel calls of one agent take turns.
            raise BudgetError(f"{name} cannot call: it has a call in flight", "call-check", name)
        output = self._affordable(keeper)
        cost = run.role.most(self._sent, output)
        if excess := run.over_spend(keeper, cost):
            with suppress(BudgetError):  # More than the limit, so the books record a refusal too.
                keeper.call(name, 0, cost=excess.limit + 1)
            action = f"make a call of {self._sent:,} tokens in and up to {output:,} out"
            raise Refusal(SpendLimitError, "call-check", action, excess).worded(name)
        self._follow_history(keeper)
        keeper.call(name, output, cost=cost)
        if keeper is self._keeper:
            self.max_output = output
            if not self._summary:
                run.incoming = 0

    def _affordable(self, keeper: Events) -> int:
        """What was kept back for this call rested on estimates. If it is short, so is the output.

        Only a call that reads children's results is shortened, and by no more than half.
        """
        run, wanted = self._run, self._wanted
        excess = run.incoming and run.over_spend(keeper, run.role.most(self._sent, wanted))
        if not (excess and (rate := run.role.rates(self._sent).output)):
            return wanted
        lacking = excess.tokens - excess.limit - keeper._account(str(excess.owner)).reserved_subtree
        shortened = wanted + (-max(lacking, 0) // rate)
        return shortened if 2 * shortened >= wanted else wanted

    def _follow_history(self, keeper: Events) -> None:
        """Bring the books to the size of what is about to be sent."""
        account = keeper._account(self._name)
        overhead = account.agent.overhead
        history = max(self._sent, overhead)
        if history > account.history:
            keeper.tools(self._name, history - account.history)
        elif history < account.history:
            keeper.compact(self._name, history - overhead, cost=0)
            keeper.answer(self._name, 0, cost=0)

    @contextmanager
    def _starting(self) -> Iterator[None]:
        if (outer := _INNERMOST.get()) and outer._run is self._run and outer._open:
            raise InputError(
                f"a call of {self._name} is inside another, and would wait for it for ever; "
                "is a model guarded twice?"
            )
        with self._run.tree.noting_refusal():
            yield
        self._open = True
        _INNERMOST.set(self)

    def _end(self, error: BaseException | None) -> None:
        self._open = False
        _INNERMOST.set(None)
        if self._bill is None and getattr(error, "status_code", None) in _REJECTED:
            self.bill(0, cost=0)
        before = self._account.overrun
        super()._end(error)
        self._run.tree.overrun += self._account.overrun - before

"""One run of an agent under a guard."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from decimal import Decimal
from itertools import count
from typing import TYPE_CHECKING, TypeVar

from budgetproof.guards.roles import Role
from budgetproof.guards.sizes import Count, LastCall, size_of
from budgetproof.keeper import Keeper
from budgetproof.keeper.events import Events
from budgetproof.keeper.scopes import Running
from budgetproof.prices import DOLLAR
from budgetproof.reference import (
    BudgetError,
    OverReturnError,
    ReassemblyBudgetExceededError,
    SpendLimitError,
)
from budgetproof.reference.limits import Excess, Refusal, over_window
from budgetproof.vocabulary import Phase

if TYPE_CHECKING:
    from budgetproof.reference.handoff import Handoff

T = TypeVar("T")

STOPPED = "The budget stopped this subagent. Do not retry it: answer with what you have."
"""What a parent's model is told in place of a result."""
CUT = " [cut to fit the budget]"


class Tree:
    """What the agents of one run share."""

    def __init__(
        self, keeper: Keeper, current: "ContextVar[AgentRun | None]", counter: Count
    ) -> None:
        self.keeper, self.current, self.count = keeper, current, counter
        self.numbers = count(1)
        self.refusals: list[BudgetError] = []
        self.overrun = 0
        self.wrapping = counter(STOPPED * 3)
        """What a child adds to its parent's history besides its result: a tool call and its ids."""

    @contextmanager
    def noting_refusal(self) -> Iterator[None]:
        try:
            yield
        except BudgetError as refusal:
            self.refusals.append(refusal)
            raise


class AgentRun(Running):
    """The block in which an agent runs. Model calls and subagents inside it are the agent's."""

    def __init__(
        self, tree: Tree, role: Role, parent: "AgentRun | None", timeout: float | None
    ) -> None:
        name = f"{role.name}[{next(tree.numbers)}]" if parent else role.name
        agent = replace(role.figures, name=name, parent=parent.name if parent else None)
        super().__init__(tree.keeper, agent, timeout)
        self.tree, self.role, self.parent, self.figures = tree, role, parent, agent
        self.last_call = LastCall()
        self.incoming = 0
        """What its children have added to its history since its last call."""

    @property
    def keeper(self) -> Keeper:
        """The books of the whole tree."""
        return self.tree.keeper

    @property
    def spent(self) -> int | Decimal:
        """What its subtree was billed: dollars if the design's limits are, or else tokens."""
        return self._amount(self.keeper.balance(self.name).settled_subtree)

    @property
    def overrun(self) -> int | Decimal:
        """What the calls of the whole tree were billed above their reservations."""
        return self._amount(self.tree.overrun)

    @property
    def refusals(self) -> list[BudgetError]:
        """Each subagent and call of the whole tree that was refused for good."""
        return self.tree.refusals.copy()

    @property
    def ended(self) -> bool:
        return self._account is not None and self._account.ended

    def handoff(self) -> "Handoff":
        """Its status, and every loss in its subtree, once the block has ended."""
        return self.keeper.handoff(self.name)

    def result(self, value: T) -> T:
        """End the agent with this result, and give what its parent may take of it.

        A result above the slice, for which the parent has no room or money, is cut to the slice if
        it is text. Any other is refused with `OverReturnError`.
        """
        tokens, agreed = size_of(value, self.tree.count), self.figures.slice
        with self.keeper._lock:
            account = self.keeper._account(self.name)
            if not account.live:
                return value
            self._end_dependants(account)
            excess = None
            if self.parent and tokens > agreed:
                excess = self.parent.cannot_answer(self.keeper, tokens - agreed)
            try:
                if excess:
                    raise Refusal(
                        OverReturnError, "over-return", f"return {tokens:,} tokens", excess
                    ).worded(self.name)
                self.keeper.deliver(self.name, tokens)
            except OverReturnError:
                if not isinstance(value, str):
                    raise
                value = value[: len(value) * agreed // tokens] + CUT  # type: ignore[assignment]
                self._truncate(tokens := agreed)
            if self.parent:
                self.parent.incoming += tokens
        return value

    def _truncate(self, agreed: int) -> None:
        account = self.keeper._account(self.name)
        if account.phase == Phase.HELD:
            self.keeper.truncate(self.name)
        else:
            account.degraded = True
            self.keeper.deliver(self.name, agreed, [f"its result was cut to {agreed:,} tokens"])

    def line(self) -> Iterator["AgentRun"]:
        run: AgentRun | None = self
        while run:
            yield run
            run = run.parent

    def next_call(self, keeper: Events, more: int = 0) -> int:
        """The most that the call can cost which reads its children's results, and `more`."""
        stated, last, account = self.role.stated, self.last_call, keeper._account(self.name)
        if account.flying and stated.calls.most == 1:  # Its one call has been reserved.
            return 0
        if not (stated.loops or (stated.calls.most and stated.call_cost.most)):
            return 0
        sent = (last.input + last.output if last.input else stated.overhead) + more
        sent += self.incoming + account.child_slots + stated.tool_results.most
        return self.role.most(sent, self.role.max_output(sent, None))

    def over_spend(self, keeper: Events, cost: int) -> Excess | None:
        """Where `cost` does not fit beside the next call of each ancestor, which is kept back."""
        for run in self.line():
            if run is not self:
                cost += run.next_call(keeper)
            if (limit := run.figures.spend) is not None:
                account = keeper._account(run.name)
                if (booked := account.settled_subtree + account.reserved_subtree + cost) > limit:
                    return Excess(run.name, "spend", "spent or set aside", booked, limit)
        return None

    def cannot_answer(self, keeper: Events, more: int) -> Excess | None:
        """The limit that would stop its next call, if its children returned `more` tokens."""
        stated, account = self.role.stated, keeper._account(self.name)
        needed = account.promised_window + more + max(stated.max_output, stated.synthesis)
        if account.grant > account.debits:  # Its floor already includes room for that output.
            needed -= min(account.grant - account.debits, stated.max_output)
        return over_window(account, "promised", needed) or self.over_spend(
            keeper, self.next_call(keeper, more)
        )

    def _request(self, keeper: Events) -> None:
        keeper.declare(self.figures)
        self._account = self.keeper._account(self.name)
        if self.parent and (excess := self.parent.cannot_answer(keeper, self.figures.slice)):
            action = f"start and leave {self.parent.name} a call to read its result"
            if excess.limit_name == "spend":
                raise Refusal(SpendLimitError, "call-check", action, excess).worded(self.name)
            raise Refusal(
                ReassemblyBudgetExceededError, "reserve-synthesis", action, excess
            ).worded(self.name)
        keeper.spawn(self.name)

    @contextmanager
    def _starting(self) -> Iterator[None]:
        if self.parent:
            with self.keeper._lock:
                self.parent.incoming += self.tree.wrapping
        with self.tree.noting_refusal(), super()._starting():
            yield
        self.tree.current.set(self)

    def _end(self, error: BaseException | None) -> None:
        self.tree.current.set(self.parent)  # A reset would fail if another task ends the block.
        super()._end(error)

    def _amount(self, units: int) -> int | Decimal:
        return Decimal(units) / DOLLAR if self.figures.dollars else units

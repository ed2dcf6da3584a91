"""One run of an agent under a guard."""

import os
import weakref
from collections.abc import Iterable
from contextvars import ContextVar
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING, Protocol, Self, TypeVar

from budgetproof.books.entries import End, Refused
from budgetproof.books.seats import Statement
from budgetproof.books.state import State
from budgetproof.guards.blocks import WatchedExit, pace, worker
from budgetproof.guards.policy import line_to_start
from budgetproof.guards.roles import Role
from budgetproof.guards.tree import RunRequest, Tree, ended_error
from budgetproof.keeper import Keeper
from budgetproof.keeper.queue import Blocked, Line
from budgetproof.meter.sizes import LastCall, size_of
from budgetproof.prices import DOLLAR
from budgetproof.reference import BudgetError
from budgetproof.vocabulary import InputError

if TYPE_CHECKING:
    from budgetproof.reference.handoff import Handoff

T = TypeVar("T")

STOPPED = "The budget stopped this subagent. Do not retry it: answer with what you have."
"""What a parent's model is told in place of a result."""
CUT = " [cut to fit the budget]"
CUT_OFF = " [incomplete: cut off at the limit on output]"
_PAUSES = {"GraphBubbleUp", "CallDeferred", "ApprovalRequired"}
"""The exceptions with which LangGraph and pydantic-ai hand control back. None is a failure."""


class Elsewhere:
    """Stands for a run of another process. `wire.py` says how it gets there."""


CURRENT: "ContextVar[AgentRun | Elsewhere | None]" = ContextVar("budgetproof", default=None)
"""The agent that the running code belongs to."""


class _OpenCall(Protocol):
    def close(self) -> None: ...


class AgentRun(RunRequest):
    """The block in which an agent runs. Model calls and subagents inside it are the agent's."""

    def __init__(
        self,
        tree: Tree,
        role: Role,
        name: str,
        parent: str | None,
        *,
        lasting: bool = False,
        joins: bool = False,
    ) -> None:
        """An agent that is `lasting`, or that this block only `joins`, outlives the block."""
        self.tree, self.role, self.name, self._parent = tree, role, name, parent
        self.group, self.agent = tree.root, parent or name
        self._lasting, self._joins = lasting, joins
        self.entered = self._left = False
        self.held_exit: weakref.ref[partial[None]] | None = None
        self._waiting = 0
        self.paced = False
        """Whether its task has been through `pace` already."""
        self.outer: AgentRun | Elsewhere | None = None
        """The block around this one."""
        self.opened_by: tuple[int, int | None] = 0, None
        self.statement: Statement | None = None
        self.last_call = LastCall()
        self.ends_cut_off = False
        """Whether its last reply was."""
        self.calls: set[_OpenCall] = set()
        """Those in flight."""

    @property
    def keeper(self) -> Keeper:
        """The books of the whole tree. They forget a subagent once it has ended."""
        return self.tree.books.turn(lambda state: state.keeper)

    @property
    def spent(self) -> int | Decimal:
        """What its subtree was billed: dollars if the design has prices, or else tokens."""
        statement = self._statement()
        return self._amount(statement.dollars if self.role.priced else statement.tokens)

    @property
    def tokens(self) -> int:
        """The tokens that its subtree was billed for."""
        return self._statement().tokens

    @property
    def overrun(self) -> int | Decimal:
        """What the calls of its subtree were billed above their reservations."""
        return self._amount(self._statement().overrun)

    @property
    def refusals(self) -> list[BudgetError]:
        """Each subagent and call of the whole tree that this process saw refused for good."""
        return self.tree.refusals.copy()

    @property
    def ended(self) -> bool:
        if self.entered and not self._left and self.held_exit and self.held_exit() is None:
            if CURRENT.get() is self and worker() == self.opened_by:
                CURRENT.set(self.outer)
            self._end(KeyboardInterrupt())
        return self._left or self.statement is not None

    @property
    def place(self) -> str:
        """What a worker in another process gives to `guard.join`, to work as this agent."""
        if not self.tree.books.shared:
            raise InputError("only shared books can be joined: use Guard(design, books=URL)")
        return self.name

    def handoff(self) -> "Handoff":
        """Its status, and every loss in its subtree, once the block has ended."""
        from budgetproof.reference.handoff import Handoff

        if not self.ended:
            raise InputError(f"{self.name} is running; it has a handoff once it has ended")
        statement = self._statement()
        return Handoff(
            status=statement.status,
            artifact_refs=(),
            metrics={},
            decisions=(),
            unresolved=statement.unresolved,
            tokens_used=statement.tokens,
        )

    def result(self, value: T) -> T:
        """End the agent with this result, and give what its parent may take of it.

        A result for which the parent has no room or money is cut if it is text.
        Any other is refused with `OverReturnError`.
        """
        tokens, is_text = size_of(value, self.tree.count), isinstance(value, str)
        kept = self.tree.books.turn(lambda state: self._deliver(state, tokens, may_cut=is_text))
        if isinstance(kept, BudgetError):
            raise kept
        if kept < tokens and isinstance(value, str):
            return _share_of(value, kept, tokens) + CUT  # type: ignore[return-value]
        return value

    def result_for_model(self, value: T) -> T:
        """`result`, for a parent's model, which sees no handoff: text that was cut off says so."""
        if self.ends_cut_off and isinstance(value, str):
            return self.result(value + CUT_OFF)  # type: ignore[return-value]
        return self.result(value)

    def _deliver(self, state: State, tokens: int, *, may_cut: bool) -> int | BudgetError:
        if self.name not in state.seats or self._lasting:
            return tokens
        self.tree.prepare(state)
        kept = self.tree.policy.result(state, self.name, tokens, may_cut=may_cut)
        if isinstance(kept, BudgetError):
            return kept
        passed = self.role.passed(returns=kept)
        self.tree.books.write(End(agent=self.name, result=kept, cut=kept < tokens, passed=passed))
        if kept > (self.role.slice or 0):
            self.tree.keep_back(state, self._parent)
        return kept

    def lines(self) -> Iterable[Line]:
        if self._parent is None:
            return ()
        kind = self.role.limits.name
        return (line_to_start(self._parent, kind, for_calls=x) for x in (False, True))

    def attempt(self) -> Blocked | None:
        return self.tree.books.turn(self._start)

    def _start(self, state: State) -> Blocked | None:
        tree, parent = self.tree, self._parent
        if self.name not in state.seats:
            if self._joins or (parent and parent not in state.seats):
                raise ended_error(parent or self.name)
            tree.prepare(state)
            decided = tree.policy.start(state, parent or tree.account, self.role, self.name)
            if isinstance(decided, Blocked):
                if decided.line is None:  # Its parent will read that it was refused.
                    tree.keep_back(state, parent)
                return decided
            decided.lasting = self._lasting
            tree.books.write(decided)
        tree.books.watchers[self.name] = weakref.ref(self)
        return None

    def __enter__(self) -> Self:
        try:
            self._arrive(1)
            self.tree.books.queue.wait(self, self.tree.timeout)
            self._step_in()
        except BaseException as error:
            self._not_started(error)
            raise
        return self

    async def __aenter__(self) -> Self:
        try:
            if not self.paced:
                await pace()
            self._arrive(1)
            await self.tree.books.queue.wait_async(self, self.tree.timeout)
            self._step_in()
        except BaseException as error:
            self._not_started(error)
            raise
        return self

    @WatchedExit
    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            self._leave(error)
        except BaseException as interrupt:  # Ctrl-C. The block must end all the same.
            self._leave(interrupt)
            raise

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.__exit__(kind, error, traceback)

    def _arrive(self, waiting: int) -> None:
        """Whether it starts or is refused, its parent will have an answer of it to read."""
        if self._parent and waiting != self._waiting:
            with self.tree.books.lock:
                arriving = self.tree.books.state.arriving
                arriving[self._parent] += waiting - self._waiting
                self._waiting = waiting
                if not arriving[self._parent]:
                    del arriving[self._parent]

    def _step_in(self) -> None:
        self._arrive(0)
        if self.held_exit and self.held_exit() is None:  # No `with` statement looked it up.
            self.held_exit = None
        self.outer, self.entered = CURRENT.get(), True
        self.opened_by = worker()
        CURRENT.set(self)

    def _not_started(self, error: BaseException) -> None:
        self._arrive(0)
        if not isinstance(error, BudgetError):
            self._leave(error)
            return
        self.tree.refusals.append(error)
        self.statement = Statement("failed", (f"{self.name}: dropped while waiting",), 0, 0, 0)
        if self._parent:
            kind = self.role.limits.name
            self.tree.books.tell(Refused(agent=self._parent, child=self.name, kind=kind))

    def _leave(self, error: BaseException | None) -> None:
        if self.entered:
            CURRENT.set(self.outer)  # A reset would fail if another task ends the block.
        self._end(error)

    def _end(self, error: BaseException | None) -> None:
        self._left = True
        if self.tree.books.process != os.getpid():  # A forked child leaves its parent's block.
            return
        for call in list(self.calls):
            call.close()
        if self.statement is None and not (self._lasting or self._joins):
            self.tree.books.tell(self._ending(error))

    def _ending(self, error: BaseException | None) -> End:
        if error is None:
            return End(agent=self.name)
        if not isinstance(error, Exception):
            return End(agent=self.name, how="cancelled")
        if any(each.__name__ in _PAUSES for each in type(error).__mro__):
            return End(agent=self.name, how="paused")
        reason = type(error).__name__
        if isinstance(error, BudgetError) or not self.tree.books.shared:
            reason += f": {error}"  # Any other message may quote a prompt, which is never stored.
        return End(agent=self.name, how="failed", reason=reason.encode(errors="replace").decode())

    def _statement(self) -> Statement:
        def read(state: State) -> Statement:
            if self.statement is None and self.name in state.seats:
                return state.statement(self.name)
            return self.statement or Statement("failed", (), 0, 0, 0)

        return self.statement or self.tree.books.turn(read)

    def _amount(self, units: int) -> int | Decimal:
        return Decimal(units) / DOLLAR if self.role.priced else units


def _share_of(text: str, kept: int, tokens: int) -> str:
    """Its beginning. The share is of its bytes, since those bound its tokens."""
    encoded = text.encode(errors="replace")
    return encoded[: len(encoded) * kept // tokens].decode(errors="ignore")

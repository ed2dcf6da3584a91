"""Guards hold a real run to the limits of a design. docs/guards.md is their manual.

`Guard` here is the core, which needs no framework. The modules `pydantic_ai`, `langchain` and
`openai_agents` each have a `Guard` that also knows one framework's models.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from inspect import isasyncgenfunction, iscoroutinefunction, isgeneratorfunction
from os import PathLike
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar, cast

from budgetproof.books import Books
from budgetproof.books.state import State, account_agent
from budgetproof.designs import Design, load_design
from budgetproof.guards.blocks import pace, worker
from budgetproof.guards.calls import ModelCall
from budgetproof.guards.context import running
from budgetproof.guards.policy import Policy
from budgetproof.guards.runs import CURRENT, STOPPED, AgentRun
from budgetproof.guards.tree import EndedError, Tree
from budgetproof.guards.wire import install
from budgetproof.keeper.queue import check_timeout
from budgetproof.meter.ask import Ask
from budgetproof.meter.sizes import Count, prompt_parts, size_of
from budgetproof.prices import find_model
from budgetproof.reference import BreakerOpenError, BudgetError
from budgetproof.reference.figures import not_whole, whole
from budgetproof.vocabulary import InputError, suggestion

__all__ = ["AgentRun", "Guard", "ModelCall"]

Tool = TypeVar("Tool", bound=Callable[..., Any])

_LONGEST_NAME = 200


class Guard:
    """Enforces a design's limits on any number of runs.

    `timeout` is the most seconds that a subagent or a call waits for a slot, room or money.
    `count` gives the tokens in a text that does not pass the meter on the wire. `books` is the URL
    of a database, in which a process that has been silent for `lease` seconds is taken for dead.
    """

    def __init__(
        self,
        design: Design | str | PathLike[str],
        *,
        timeout: float | None = 600,
        count: Count | None = None,
        books: str | None = None,
        lease: float = 30,
    ) -> None:
        check_timeout(timeout)
        if not isinstance(design, Design):
            design = load_design(Path(design))
        self._source, self._timeout, self._count = design.source, timeout, count
        self._policy = Policy(design, size_of(STOPPED * 3, count), has_tokenizer=bool(count))
        self._url, self._lease, self._opening = books, lease, Lock()
        self._common = self._open_books()
        install()

    def agent(
        self, kind: str, *, account: str | None = None, run: str | None = None, new: bool = False
    ) -> AgentRun:
        """A block, sync or async, in which one agent of this kind runs.

        The design's root begins a run, which counts towards `account`. Blocks that give the same
        `run` go on with one run. Any other kind is a child of the enclosing block. `new` begins a
        run even inside another.
        """
        self._check_kind(kind)
        root = self._policy.root
        if kind == root.name and (new or self._may_begin_run()):
            return self._root(account or "", run)
        if account is not None or run is not None or new:
            raise InputError(
                f"account, run and new are for the block of {root.name} that begins a run; "
                "inside another run it needs new=True"
            )
        return self._subagent(kind)

    def join(self, place: str) -> AgentRun:
        """A block in which this process works as the agent whose `run.place` it was handed."""
        books = self._books()

        def find(state: State) -> AgentRun:
            if not (isinstance(place, str) and place in state.seats):
                raise InputError(f"no agent is running at {place!r:.200} in these books")
            seat = state.seats[place]
            if seat.kind not in self._policy.roles:
                raise InputError(f"{self._source}: no agent is called {seat.kind!r}")
            tree = self._tree(books, seat.run, state.machine.accounts[seat.run].agent.parent)
            return AgentRun(tree, self._policy.roles[seat.kind], place, None, joins=True)

        return books.turn(find)

    def subagent(self, kind: str) -> Callable[[Tool], Tool]:
        """Decorates a tool function, sync or async, so that it runs as a subagent of this kind.

        What it returns is the result. If the budget stops it, it returns a sentence that says so.
        """
        self._check_kind(kind)

        def decorate(function: Tool) -> Tool:
            if isgeneratorfunction(function) or isasyncgenfunction(function):
                raise InputError(f"{kind}: a subagent returns its result; it cannot yield it")

            @wraps(function)
            def run(*args: Any, **kwargs: Any) -> Any:
                try:
                    with self._subagent(kind) as child:
                        return child.result_for_model(function(*args, **kwargs))
                except BudgetError:
                    return STOPPED

            @wraps(function)
            async def run_async(*args: Any, **kwargs: Any) -> Any:
                await pace()  # Even to make the block takes time.
                try:
                    block = self._subagent(kind)
                    block.paced = True
                    async with block as child:
                        return child.result_for_model(await function(*args, **kwargs))
                except BudgetError:
                    return STOPPED

            return cast(Tool, run_async if iscoroutinefunction(function) else run)

        return decorate

    def call(
        self,
        prompt: object,
        max_output: int | None = None,
        *,
        summary: bool = False,
        continues: bool = False,
        model: str = "",
    ) -> ModelCall:
        """A block, sync or async, around one request that does not pass the meter on the wire.

        `prompt` is all that is sent: text, or lists, dicts and objects that hold it. `summary`
        marks a summariser's call. `continues` says that the provider has the earlier history.
        `model` is its name, if that may not be the design's.
        """
        if not (max_output is None or whole(max_output)):
            raise InputError(not_whole("max_output", max_output))
        run, parts = self._enclosing("a model call"), prompt_parts(prompt, self._count)
        bound, estimate = run.last_call.size(model, parts, continues=continues)
        least = 0 if summary or run.last_call.input else run.role.limits.overhead
        listed = find_model(model) if model else run.role.price
        ask = Ask(
            model=model,
            purpose="summary" if summary else "turn",
            parts={} if continues else parts,
            bound=None if bound is None else max(bound, least),
            estimate=max(estimate, least),
            countable=bool(self._count),
            paid_by="tokenizer" if self._count else "bytes",
            window=listed.window if listed else None,
            output_besides=bool(listed and listed.limits_input),
            cap=max_output,
            needs_cap=True,
            cache=run.role.cache,
            media=bound is None,
        )
        return ModelCall(run, ask)

    @contextmanager
    def unmetered(self) -> Iterator[None]:
        """A block whose requests belong to no run, such as those that generate an image."""
        token = CURRENT.set(None)
        try:
            yield
        finally:
            CURRENT.reset(token)

    def _on_the_wire(self, *, summary: bool) -> ModelCall:
        """A wrapper's block around a request that the meter on the wire will see."""
        ask = Ask(purpose="summary" if summary else "turn", bound=0, estimate=0)
        return ModelCall(self._enclosing("a model call"), ask, reserves=False)

    def _enclosing(self, what: str) -> AgentRun:
        if run := running(what, self._policy):
            return run
        raise InputError(
            f"{what} must be inside the block of guard.agent({self._policy.root.name!r})"
        )

    def _may_begin_run(self) -> bool:
        """Inside a run, only another task does, and only if the root has no delegates."""
        root = self._policy.root
        try:
            outer = running(f"guard.agent({root.name!r})", self._policy)
        except EndedError:
            return True
        if outer is None:
            return True
        (thread, task), (its_thread, its_task) = worker(), outer.opened_by
        return root.name not in root.children and thread == its_thread and task != its_task

    def _root(self, account: str, run: str | None) -> AgentRun:
        for what, name in (("account", account), ("run", run or "")):
            if not isinstance(name, str) or len(name) > _LONGEST_NAME:
                raise InputError(f"{what} must be text of at most {_LONGEST_NAME} characters")
        role = self._policy.root
        if not (self._url or self._policy.accounts or run is not None):
            return AgentRun(self._tree(Books(), role.name, None), role, role.name, None)
        books = self._books()
        label = books.new_id() if run is None else repr(run) + f" of {account!r}" * bool(account)
        tree = self._tree(books, name := f"{role.name}[{label}]", account_agent(account))
        return AgentRun(tree, role, name, None, lasting=run is not None)

    def _tree(self, books: Books, root: str, account: str | None) -> Tree:
        return Tree(self._policy, books, root, account, self._timeout, self._count)

    def _open_books(self) -> Books:
        if self._url is None:
            return Books()
        from budgetproof.books.sql import SharedBooks

        return SharedBooks(self._url, self._lease)

    def _books(self) -> Books:
        """Those that outlive a run. After a fork, a process needs a connection of its own."""
        if self._common.process != os.getpid():
            if self._url is None:
                raise InputError(
                    "accounts and named runs are kept in the memory of the process that made this "
                    "guard; to share them with a forked one, use Guard(design, books=URL)"
                )
            with self._opening:
                if self._common.process != os.getpid():
                    self._common = self._open_books()
        return self._common

    def _subagent(self, kind: str) -> AgentRun:
        parent = self._enclosing(kind)
        tree, role = parent.tree, parent.role.children.get(kind)
        if role:
            return AgentRun(tree, role, f"{kind}[{tree.books.new_id()}]", parent.name)
        above = self._policy.roles.get(parent.role.parent or "")
        if above and above.name == kind == parent.role.name:
            message = f"{parent.name} cannot delegate: it is as deep as the design goes"
            tree.refusals.append(error := BreakerOpenError(message, "breaker", parent.name))
            raise error
        own_run = "; for a run of its own, pass new=True" * (kind == self._policy.root.name)
        raise InputError(f"{self._source}: {kind} is not a child of {parent.role.name}{own_run}")

    def _check_kind(self, kind: str) -> None:
        names = {role.name for role in self._policy.roles.values()}
        if kind not in names:
            hint = suggestion(str(kind), names)
            raise InputError(f"{self._source}: no agent is called {kind!r}{hint}")


def is_from(model: object, *packages: str) -> bool:
    """Whether a model's class, or one that it extends, is defined in one of these modules."""
    return any(each.__module__.startswith(packages) for each in type(model).__mro__)

"""Guards hold a real run to the limits of a design. docs/guards.md is their manual.

`Guard` here is the core, which needs no framework. The modules `pydantic_ai`, `langchain` and
`openai_agents` each have a `Guard` that also knows one framework's models.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from inspect import isasyncgenfunction, iscoroutinefunction, isgeneratorfunction
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar, cast

from budgetproof.designs import Design, load_design
from budgetproof.guards.calls import ModelCall
from budgetproof.guards.roles import Role, roles_of
from budgetproof.guards.runs import STOPPED, AgentRun, Tree
from budgetproof.guards.sizes import Count, estimate, size_of
from budgetproof.keeper import Keeper
from budgetproof.keeper.waiting import check_timeout
from budgetproof.reference import BreakerOpenError, BudgetError
from budgetproof.vocabulary import ALL, InputError, suggestion

__all__ = ["AgentRun", "Guard", "ModelCall"]

Tool = TypeVar("Tool", bound=Callable[..., Any])


class Guard:
    """Enforces a design's limits on any number of runs, each with books of its own.

    `timeout` is the most seconds that a subagent or a call waits for a slot, room or money.
    `count` gives the tokens in a text; by default they are estimated from its length.
    """

    def __init__(
        self,
        design: Design | str | PathLike[str],
        *,
        timeout: float | None = 600,
        count: Count = estimate,
    ) -> None:
        check_timeout(timeout)
        if not isinstance(design, Design):
            design = load_design(Path(design))
        self._source, self._timeout, self._count = design.source, timeout, count
        self._roles = roles_of(design)
        truncates = design.rules.over_return == "truncate"
        self._rules = ALL.but(
            yield_slot=design.rules.yield_slot, over_return="truncate" if truncates else "claim"
        )
        self._current: ContextVar[AgentRun | None] = ContextVar("budgetproof", default=None)

    def agent(self, kind: str) -> AgentRun:
        """A block, sync or async, in which one agent of this kind runs.

        The design's root opens new books. Any other kind is a child of the enclosing block.
        """
        self._check_kind(kind)
        root, parent = next(iter(self._roles.values())), self._current.get()
        if kind != root.name or (parent and not parent.ended):
            return self._subagent(kind)
        tree = Tree(Keeper(self._rules), self._current, self._count)
        return AgentRun(tree, root, None, self._timeout)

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
                        return child.result(function(*args, **kwargs))
                except BudgetError:
                    return STOPPED

            @wraps(function)
            async def run_async(*args: Any, **kwargs: Any) -> Any:
                try:
                    async with self._subagent(kind) as child:
                        return child.result(await function(*args, **kwargs))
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
    ) -> ModelCall:
        """A block, sync or async, around one request of the agent whose block encloses it.

        `prompt` is all that is sent: text, or lists, dicts and objects that hold it. `summary`
        marks a summariser's call. `continues` says that the provider has the earlier history.
        """
        estimated = size_of(prompt, self._count)
        run = self._enclosing("a model call")
        return ModelCall(
            run, estimated, max_output, self._timeout, summary=summary, continues=continues
        )

    def _enclosing(self, what: str) -> AgentRun:
        if run := self._current.get():
            return run
        root = next(iter(self._roles))
        raise InputError(
            f"{what} must be inside the block of guard.agent({root!r}); a thread of your own "
            "must be started with contextvars.copy_context().run"
        )

    def _subagent(self, kind: str) -> AgentRun:
        parent = self._enclosing(kind)
        return AgentRun(parent.tree, self._child(parent, kind), parent, self._timeout)

    def _check_kind(self, kind: str) -> None:
        names = {role.name for role in self._roles.values()}
        if kind not in names:
            hint = suggestion(str(kind), names)
            raise InputError(f"{self._source}: no agent is called {kind!r}{hint}")

    def _child(self, parent: AgentRun, kind: str) -> Role:
        if role := parent.role.children.get(kind):
            return role
        if parent.parent and parent.parent.role.name == kind == parent.role.name:
            message = f"{parent.name} cannot delegate: it is as deep as the design goes"
            parent.tree.refusals.append(error := BreakerOpenError(message, "breaker", parent.name))
            raise error
        raise InputError(f"{self._source}: {kind} is not a child of {parent.role.name}")

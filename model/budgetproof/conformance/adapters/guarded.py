"""What the adapters of the three guards share. Each adds one offline run of its framework."""

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import Context
from typing import Generic, TypeVar

from budgetproof.conformance import UnsupportedError
from budgetproof.designs import parse_design
from budgetproof.guards import AgentRun, Guard
from budgetproof.reference import BudgetError
from budgetproof.vocabulary import Agent, InputError, Tree

G = TypeVar("G", bound=Guard)
Model = Callable[[], Awaitable[int]]


class Guarded(Generic[G]):
    """Writes a fixture's tree as a design, and keeps a block open for each of its live agents.

    A fixture says what a call may cost and no more, so prompts count for nothing here, and each
    bill is all output.
    """

    guard_class: type[G]
    limits = ("spend", "fuel", "slots")
    refusals = (BudgetError,)

    def __init__(self, tree: Tree) -> None:
        self.kinds = {agent.name: f"agent{n}" for n, agent in enumerate(tree.agents)}
        try:
            design = parse_design("\n".join(map(self._table, tree.agents)), "the fixture")
        except InputError as error:
            raise UnsupportedError("no design file can state its tree") from error
        self.guard = self.guard_class(design, timeout=0, count=lambda text: 0)
        call = self.guard.call  # Or it would reserve for what a provider adds around messages.
        vars(self.guard)["call"] = lambda prompt, *args, **options: call("", *args, **options)
        self.runs: dict[str, AgentRun] = {}
        self.contexts: dict[str | None, Context] = {None: Context()}

    def _table(self, agent: Agent) -> str:
        lines = [f"[agents.{self.kinds[agent.name]}]"]
        if agent.parent is not None:
            lines.append(f'parent = "{self.kinds[agent.parent]}"')
        figures = {limit: getattr(agent, limit) for limit in self.limits}
        if agent.calls.most and agent.call_cost.most:
            figures |= {"calls": agent.calls.most, "call_cost": agent.call_cost.most}
        return "\n".join(lines + [f"{key} = {n}" for key, n in figures.items() if n is not None])

    async def run_once(self, max_tokens: int, model: Model) -> None:
        """Run an agent that makes one call, whose output is what `model` gives."""
        raise NotImplementedError

    def spawn(self, agent: Agent) -> None:
        context = self.contexts[agent.name] = self.contexts[agent.parent].copy()
        run = context.run(self.guard.agent, self.kinds[agent.name])
        self.runs[agent.name] = context.run(run.__enter__)

    async def call(self, agent: Agent, tokens: int, model: Model) -> None:
        unknown = None

        async def bill() -> int:
            nonlocal unknown
            try:
                billed = await model()
            except asyncio.CancelledError as error:
                unknown = error.args[0] != tokens
                task.cancel()  # A real cancellation comes from outside the framework.
                await asyncio.Event().wait()
                raise
            unknown = tokens and not billed
            return billed

        context = self.contexts[agent.name].copy()
        task = asyncio.create_task(self.run_once(tokens, bill), context=context)
        try:
            await task
        finally:
            if unknown:
                raise UnsupportedError("a call that reports no usage is billed its maximum")

    def deliver(self, agent: Agent, tokens: int, unresolved: int) -> None:
        self._leave(agent, None)

    def cancel(self, agent: Agent) -> list[str]:
        self._leave(agent, asyncio.CancelledError())
        return [name for name, run in self.runs.items() if run.ended]

    def _leave(self, agent: Agent, error: BaseException | None) -> None:
        self.contexts[agent.name].copy().run(self.runs[agent.name].__exit__, None, error, None)

    def settled(self, agent: Agent) -> int:
        return int(self.runs[agent.name].spent)

    def reserved(self, agent: Agent) -> int:
        run = self.runs[agent.name]
        if run.ended and agent.parent is not None:  # What it leaked would show at the root.
            return 0
        balance = run.keeper.balance(run.name)
        return balance.promised_pool + balance.reserved_subtree

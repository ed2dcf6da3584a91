"""What each agent of a run used."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from budgetproof.audit.record import Bill, Call, Compaction, Log, LoggedAgent, Return

Mark = Literal["exact", "lower-bound", "estimate", "unknown"]


@dataclass(frozen=True, slots=True)
class Figure:
    """A number of tokens or calls, and how far it can be trusted."""

    value: int | None = None
    mark: Mark = "unknown"

    def __str__(self) -> str:
        sign = {"lower-bound": ">=", "estimate": "~"}.get(self.mark, "")
        return "?" if self.value is None else f"{sign}{self.value:,}"


def figure(value: int | None, exact: bool, otherwise: Mark = "lower-bound") -> Figure:
    return Figure() if value is None else Figure(value, "exact" if exact else otherwise)


@dataclass(frozen=True, slots=True, kw_only=True)
class Account:
    agent: LoggedAgent
    depth: int
    calls: Figure
    overhead: Figure
    """The context of its first call."""
    peak_context: Figure
    own_peak: Figure
    """The most that it held besides its children's results."""
    result: Figure
    tokens: Figure
    """Input and output of its own calls."""
    compactions: int

    @property
    def idle(self) -> bool:
        """Whether it is known to have made no call."""
        return self.calls == Figure(0, "exact")


def accounts(log: Log) -> dict[str, Account]:
    """Each agent's account by its id, parents first."""
    results = {agent.id: agent.result or 0 for agent in log.agents}
    found: dict[str, Account] = {}
    for agent in log.agents:
        depth = 0 if agent.parent is None else found[agent.parent].depth + 1
        found[agent.id] = _account(agent, depth, results)
    return found


def over_subtrees(
    log: Log, accounts: dict[str, Account], key: str, combine: Callable[[list[int]], int]
) -> dict[str, Figure]:
    """One figure of the accounts, combined over each agent and its descendants."""
    combined: dict[str, Figure] = {}
    parts: dict[str | None, list[Figure]] = defaultdict(list)
    for id, account in reversed(accounts.items()):
        if not account.idle:
            parts[id].append(getattr(account, key))
        known = [part.value for part in parts[id] if part.value is not None]
        exact = not log.partial and all(part.mark == "exact" for part in parts[id])
        if parts[id]:
            combined[id] = figure(combine(known) if known else None, exact)
            parts[account.agent.parent].append(combined[id])
        else:
            combined[id] = getattr(account, key)
    return combined


def _account(agent: LoggedAgent, depth: int, results: dict[str, int]) -> Account:
    calls = agent.calls
    contexts = [call.context for call in calls if call.context is not None]
    seen_all = agent.complete and len(contexts) == len(calls)
    bills = [
        step.tokens
        for step in agent.steps
        if isinstance(step, Call | Bill) and step.tokens is not None
    ]
    # The call that writes a compaction's summary is billed, and is not in the log.
    compactions = sum(isinstance(step, Compaction) for step in agent.steps)
    billed_all = agent.complete and not compactions and all(call.exact for call in calls)
    peak, own = max(contexts, default=None), _own_peak(agent, results)
    received = any(isinstance(step, Return) and results[step.child] for step in agent.steps)
    return Account(
        agent=agent,
        depth=depth,
        calls=figure(len(calls) if calls or agent.complete else None, agent.complete),
        overhead=figure(calls[0].context if calls else None, agent.complete, "estimate"),
        peak_context=figure(peak, seen_all),
        own_peak=figure(own, False, "estimate") if received else figure(own, seen_all),
        result=figure(agent.result, False, "estimate"),
        tokens=figure(sum(bills) if bills or billed_all else None, billed_all),
        compactions=compactions,
    )


def _own_peak(agent: LoggedAgent, results: dict[str, int]) -> int | None:
    received, held = 0, []
    for step in agent.steps:
        if isinstance(step, Return):
            received += results[step.child]
        elif isinstance(step, Compaction):
            received = 0
        elif isinstance(step, Call) and step.context is not None:
            held.append(max(0, step.context - received))
    return max(held, default=None)

"""What each agent of a run used."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from budgetproof.audit.cost import cost_of
from budgetproof.audit.record import Bill, Call, Compaction, Log, LoggedAgent, Overflow, Return
from budgetproof.prices import dollars_json, dollars_text

Mark = Literal["exact", "lower-bound", "estimate", "unknown"]


@dataclass(frozen=True, slots=True)
class Figure:
    """A number of tokens, calls or picodollars, and how far it can be trusted."""

    value: int | None = None
    mark: Mark = "unknown"
    money: bool = False

    def __str__(self) -> str:
        sign = {"lower-bound": ">=", "estimate": "~"}.get(self.mark, "")
        return "?" if self.value is None else f"{sign}{amount(self.value, self.money)}"

    @property
    def number(self) -> float | None:
        """As JSON has it."""
        return dollars_json(self.value) if self.money and self.value is not None else self.value


def amount(value: int, money: bool) -> str:
    return dollars_text(value) if money else f"{value:,}"


def figure(
    value: int | None, exact: bool, otherwise: Mark = "lower-bound", *, money: bool = False
) -> Figure:
    mark = "unknown" if value is None else "exact" if exact else otherwise
    return Figure(value, mark, money)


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
    dollars: Figure
    """Unknown if any of its calls has no known price."""
    tokens_by_model: Counter[str]
    cost_by_model: Counter[str]
    """Of the calls that have a price."""
    unpriced: frozenset[str]
    """The models without a known price. "" stands for calls that name none."""
    compactions: int
    overflowed: bool
    """Whether the provider refused it a call that did not fit."""

    @property
    def model(self) -> str | None:
        """The one that it used most."""
        return next((model for model, _ in self.tokens_by_model.most_common() if model), None)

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
        found[agent.id] = account_of(agent, depth, results)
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
            combined[id] = figure(combine(known) if known else None, exact, money=key == "dollars")
            parts[account.agent.parent].append(combined[id])
        else:
            combined[id] = getattr(account, key)
    return combined


def account_of(agent: LoggedAgent, depth: int, results: dict[str, int]) -> Account:
    calls = agent.calls
    own_calls = [call for call in calls if call.own_window]
    contexts = [call.context for call in own_calls if call.context is not None]
    seen_all = agent.complete and not agent.doubtful and len(contexts) == len(own_calls)
    tokens, costs, unpriced = Counter[str](), Counter[str](), set()
    for step in agent.steps:
        if isinstance(step, Call | Bill) and step.tokens is not None:
            usage = step.usage if isinstance(step, Bill) else step
            tokens[usage.model] += step.tokens
            if (cost := cost_of(usage, lump=usage is not step)) is None:
                unpriced.add(usage.model)
            costs[usage.model] += cost or 0
    # The call that writes a compaction's summary is billed, and is often not in the log.
    compactions = sum(isinstance(step, Compaction) for step in agent.steps)
    summaries = sum(call.purpose == "summary" for call in calls)
    billed_all = agent.complete and not agent.doubtful and compactions <= summaries
    billed_all &= all(call.exact for call in calls)
    billed = bool(tokens) or billed_all
    inexact: Mark = "estimate" if agent.doubtful else "lower-bound"
    peak, own = max(contexts, default=None), _own_peak(agent, results)
    received = any(isinstance(step, Return) and results[step.child] for step in agent.steps)
    first = own_calls[0].context if own_calls else None
    whole = agent.complete and not agent.doubtful
    return Account(
        agent=agent,
        depth=depth,
        calls=figure(len(calls) if calls or agent.complete else None, whole, inexact),
        overhead=figure(first, whole, "estimate"),
        peak_context=figure(peak, seen_all, inexact),
        own_peak=figure(own, False, "estimate") if received else figure(own, seen_all, inexact),
        result=figure(agent.result, False, "estimate"),
        tokens=figure(tokens.total() if billed else None, billed_all, inexact),
        dollars=figure(
            costs.total() if billed and not unpriced else None, billed_all, inexact, money=True
        ),
        tokens_by_model=tokens,
        cost_by_model=costs,
        unpriced=frozenset(unpriced),
        compactions=compactions,
        overflowed=any(isinstance(step, Overflow) for step in agent.steps),
    )


def _own_peak(agent: LoggedAgent, results: dict[str, int]) -> int | None:
    received, held = 0, []
    for step in agent.steps:
        if isinstance(step, Return):
            received += results[step.child]
        elif isinstance(step, Compaction):
            received = 0
        elif isinstance(step, Call) and step.own_window and step.context is not None:
            held.append(max(0, step.context - received))
    return max(held, default=None)

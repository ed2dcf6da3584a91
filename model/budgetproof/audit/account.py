"""What each agent of a run used."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from math import inf
from typing import Any, Literal

from budgetproof.audit.record import LONGEST_REPLY, Call, Log, LoggedAgent
from budgetproof.prices import Usage, dollars_json, dollars_text, find_model

Mark = Literal["exact", "lower-bound", "estimate", "unknown"]


@dataclass(frozen=True, slots=True)
class Figure:
    """A number of tokens, calls or picodollars, and how far it can be trusted."""

    value: int | None = None
    mark: Mark = "unknown"
    money: bool = False
    most: float = inf
    """The most that it can be, with what the log lacks. Only this shows that a limit was kept."""

    def __str__(self) -> str:
        sign = {"lower-bound": ">=", "estimate": "~"}.get(self.mark, "")
        return "?" if self.value is None else f"{sign}{self.amount(self.value)}"

    def amount(self, value: int) -> str:
        return dollars_text(value) if self.money else f"{value:,}"

    @property
    def number(self) -> float | None:
        """As JSON has it."""
        return dollars_json(self.value) if self.money and self.value is not None else self.value

    def at_least(self) -> "Figure":
        return replace(self, mark="lower-bound") if self.mark == "exact" else self

    def if_priced(self, priced: bool) -> "Figure":
        """A cost as it is shown. To say that it was at least nothing is to say nothing."""
        return self if priced and (self.value or not self.most) else Figure(money=True)


def figure(value: int | None, most: float, otherwise: Mark, money: bool = False) -> Figure:
    mark = "unknown" if value is None else "exact" if value == most else otherwise
    return Figure(value, mark, money, most)


def combined(parts: list[Figure], combine: Callable[[list[Any]], Any]) -> Figure:
    """The `sum` or `max` of some figures."""
    known = [part.value for part in parts if part.value is not None]
    mark: Mark = "exact" if all(part.mark == "exact" for part in parts) else "lower-bound"
    most = combine([part.most for part in parts])
    return Figure(combine(known) if known else None, mark, parts[0].money, most)


@dataclass(frozen=True, slots=True, kw_only=True)
class Account:
    agent: LoggedAgent
    depth: int
    calls: Figure
    overhead: Figure
    """The context of its first call."""
    peak_context: Figure
    result: Figure
    tokens: Figure
    """Input and output of its own calls."""
    cost: Figure
    """Of the calls that have a known price."""
    priced: bool
    """Whether they all have."""
    model: str | None
    """The one that it used most."""

    @property
    def dollars(self) -> Figure:
        return self.cost.if_priced(self.priced)

    @property
    def idle(self) -> bool:
        """Whether it is known to have been billed nothing."""
        return self.tokens.most == self.calls.most == 0


def accounts(log: Log) -> dict[str, Account]:
    """Each agent's account by its id, parents first."""
    found: dict[str, Account] = {}
    for agent in log.agents:
        depth = 0 if agent.parent is None else found[agent.parent].depth + 1
        found[agent.id] = account_of(agent, depth)
    return found


def _over_subtrees(accounts: dict[str, Account], key: str) -> dict[str, Figure]:
    """One figure of the accounts, summed over each agent and its descendants."""
    found: dict[str, Figure] = {}
    parts: dict[str | None, list[Figure]] = defaultdict(list)
    for id, account in reversed(accounts.items()):
        if not (account.idle and parts[id]):
            parts[id].append(getattr(account, key))
        found[id] = combined(parts[id], sum)
        parts[account.agent.parent].append(found[id])
    return found


def by_model(calls: Iterable[Call]) -> dict[str, list[Call]]:
    """The model with the most tokens first. "" is for calls that name none."""
    found = defaultdict(list)
    for call in calls:
        if call.tokens or call.stated_cost:
            found[call.model].append(call)
    return dict(sorted(found.items(), key=lambda pair: -sum(call.tokens for call in pair[1])))


def account_of(agent: LoggedAgent, depth: int) -> Account:
    calls, billed = agent.calls, agent.billed
    contexts = [call.context for call in calls if call.own_window]
    peak = max((context for context in contexts if context is not None), default=None)
    inexact: Mark = "estimate" if agent.doubtful else "lower-bound"
    whole = agent.complete and not agent.doubtful
    most_tokens = most_cost = most_context = inf
    if whole and None not in (worst := list(_at_worst(agent))):
        most_context = max((x.usage.sent for x in worst if x and x.own_window), default=0)
        most_tokens = sum(call.tokens for call in worst if call)
        most_cost = sum(inf if call.cost is None else call.cost for call in worst if call)
    known = most_tokens == 0 or any(call.has_input or call.has_output for call in billed)
    tokens, cost = sum(call.tokens for call in billed), sum(call.cost or 0 for call in billed)
    peak_context = figure(peak, (peak or 0) if whole and None not in contexts else inf, inexact)
    first, number = next(iter(contexts), None), len(calls) if calls or agent.complete else None
    return Account(
        agent=agent,
        depth=depth,
        calls=figure(number, len(calls) if whole else inf, inexact),
        overhead=figure(first, (first or 0) if whole else inf, "estimate"),
        peak_context=replace(peak_context, most=most_context),
        result=figure(agent.result, inf, "estimate"),
        tokens=figure(tokens if known else None, most_tokens, inexact),
        cost=figure(cost if known else None, most_cost, inexact, money=True),
        priced=all(call.cost is not None for call in billed),
        model=next(filter(None, by_model(billed)), None),
    )


def _at_worst(agent: LoggedAgent) -> Iterator[Call | None]:
    """Its calls at their largest, with the summaries that are not logged. `None` has no bound."""
    calls = agent.calls
    for call in agent.billed:
        if call.unseen:
            call = replace(call, usage=replace(call.usage, output=call.usage.output + call.unseen))
        yield call if call.has_input and call.has_output else None
    for compaction in (each for each, call in agent.summaries.items() if call is None):
        earlier = (call for call in reversed(calls) if call.time <= compaction.time)
        last = next((call for call in earlier if call.own_window), Call(compaction.time))
        model = find_model(last.model) if last.model else None
        sent = compaction.before or agent.window or (model and model.window)
        usage = Usage(hour_cache_write=sent or 0, output=LONGEST_REPLY, mode=last.usage.mode)
        yield from [Call(last.time, usage, last.model) if sent else None] * compaction.calls


def reconciled(log: Log, accounts: dict[str, Account]) -> dict[str, dict[str, Figure]]:
    """By id, each agent's `window`, and its subtree's `pool`, `tokens` and `cost`.

    The run's bill is at least the log's own total. What that has beyond the calls may be anyone's.
    """
    root = log.agents[0].id
    summaries = (pair for agent in log.agents for pair in agent.summaries.items())
    explained = sum(each.before or 0 for each, call in summaries if call is None)
    more_tokens, more_context = max(0, log.unaccounted), max(0, log.unaccounted - explained)
    more_cost = inf if more_tokens and not log.closed else log.unaccounted_cost

    def widened(figures: dict[str, Figure], more: float) -> dict[str, Figure]:
        more = inf if log.faults else more
        return {
            id: replace(each.at_least(), most=each.most + more) if more else each
            for id, each in figures.items()
        }

    found = {
        "window": widened({id: each.peak_context for id, each in accounts.items()}, more_context),
        "pool": widened(_over_subtrees(accounts, "peak_context"), more_context),
        "tokens": widened(_over_subtrees(accounts, "tokens"), more_tokens),
        "cost": widened(_over_subtrees(accounts, "cost"), more_cost),
    }
    for key, stated in (("tokens", log.stated_tokens), ("cost", log.stated_cost)):
        if stated:
            ours = found[key][root]
            value = max(stated, ours.value or 0)
            most = value if log.closed and not log.faults else max(value, ours.most)
            found[key][root] = figure(value, most, "lower-bound", ours.money)
    return found

"""A run put through the reference's monitor."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from budgetproof.audit.account import Account, Figure, figure, over_subtrees
from budgetproof.audit.cost import cost_of
from budgetproof.audit.ranges import match
from budgetproof.audit.record import Bill, Call, Log, Overflow, Return, Spawn, Step
from budgetproof.audit.timeline import Moment
from budgetproof.designs import Design
from budgetproof.prices import dollars_text
from budgetproof.reference import Monitor
from budgetproof.vocabulary import Agent, Breach, Event, Item, Tree

_GUARANTEES = {"window": "no-overflow", "pool": "no-overflow", "spend": "spend-bounded"}
"""The guarantees that speak only of the truth. The others need books, which no log has."""


class Dollars(NamedTuple):
    """A limit on spend that is not in tokens."""

    picodollars: int


@dataclass(frozen=True, kw_only=True)
class BrokenStep:
    """The step at which a limit was first passed."""

    key: str
    """`window`, `pool` or `spend`, or `refused` for a call that the provider turned down."""
    breach: Breach
    agent: str
    call: int | None
    """Which of the agent's calls, from 1; `None` for usage that it reported in a lump."""
    time: float


@dataclass(frozen=True, kw_only=True)
class Room:
    """How near the run came to one limit."""

    key: str
    agent: str
    used: Figure
    limit: int

    @property
    def left(self) -> int | None:
        return None if self.used.value is None else self.limit - self.used.value


@dataclass(frozen=True, kw_only=True)
class Judgement:
    breaches: tuple[BrokenStep, ...]
    """In order of time."""
    rooms: tuple[Room, ...]
    """Every limit of every agent, the tightest of each key first."""
    complete: bool
    """Whether the log has a figure for every call under a limit."""

    @property
    def outcome(self) -> Literal["within", "violated", "unknown"]:
        return "violated" if self.breaches else "within" if self.complete else "unknown"

    @property
    def tightest(self) -> list[Room]:
        """One for each of window, pool and spend that has a limit."""
        return list({room.key: room for room in reversed(self.rooms)}.values())[::-1]


def limits(
    accounts: dict[str, Account],
    design: Design | None,
    window: int | None,
    spend: int | Dollars | None,
) -> dict[str, Agent]:
    """The run's agents with their limits: `window` and `spend`, or the design's, or the log's."""
    kinds = match(accounts, design) if design else {}
    agents = {}
    for id, account in accounts.items():
        agent = Agent(name=id, parent=account.agent.parent)
        if id in kinds:
            kind = kinds[id].agent
            agent = replace(
                agent, window=kind.window, pool=kind.pool, spend=kind.spend, dollars=kind.dollars
            )
        if window is not None and not account.agent.grouping:
            agent = replace(agent, window=window)
        elif agent.window is None:
            agent = replace(agent, window=account.agent.window)
        if isinstance(spend, Dollars) and agent.parent is None:
            agent = replace(agent, spend=spend.picodollars, dollars=True)
        elif isinstance(spend, int) and agent.parent is None:
            agent = replace(agent, spend=spend, dollars=False)
        agents[id] = agent
    return agents


def judge(
    log: Log, accounts: dict[str, Account], moments: list[Moment], agents: dict[str, Agent]
) -> Judgement | None:
    """`None` if no agent has a limit, and the provider refused no call."""
    limited = any(getattr(each, key) is not None for each in agents.values() for key in _GUARANTEES)
    if not limited and not any(account.overflowed for account in accounts.values()):
        return None
    # Tokens that only the log's own total has are weighed against each limit's room below.
    contexts = over_subtrees(replace(log, unaccounted=0), accounts, "peak_context", max)
    breaches, pools, costs = _watch(moments, agents)
    spent, unpriced = _spent(log, accounts, agents, costs)
    usage = {
        "window": {id: each.peak_context for id, each in accounts.items() if not each.idle},
        "pool": {
            id: replace(each, value=pools[id]) if each.value else each
            for id, each in contexts.items()
        },
        "spend": spent,
    }
    rooms, complete, root = [], not log.faults and not unpriced, log.agents[0].id
    for key, used in usage.items():
        found = [
            Room(key=key, agent=id, used=used[id], limit=limit)
            for id in used
            if (limit := getattr(agents[id], key)) is not None
        ]
        evidence = used if key == "window" else contexts
        complete &= all(evidence[room.agent].mark == "exact" for room in found)
        rooms += sorted(found, key=lambda room: (room.left is None, room.left))
    for room in rooms:
        whole_run = (room.key, room.agent) == ("spend", root)
        if room.used.money:
            complete &= log.unaccounted <= 0 or (whole_run and log.stated_cost is not None)
        elif not whole_run:
            complete &= (room.left or 0) >= log.unaccounted
        if whole_run and (room.left or 0) < 0 and ("spend", root) not in breaches:
            reason = f"the log's own total is {replace(room.used, mark='exact')}"
            figures = () if room.used.money else (room.used.value, room.limit)
            breach = Breach("spend-bounded", root, reason, *figures)
            breaches["spend", root] = BrokenStep(
                key="spend", breach=breach, agent=root, call=None, time=moments[-1].time
            )
    return Judgement(breaches=tuple(breaches.values()), rooms=tuple(rooms), complete=complete)


def _spent(
    log: Log, accounts: dict[str, Account], agents: dict[str, Agent], costs: Counter[str]
) -> tuple[dict[str, Figure], bool]:
    """Each subtree's bill in the unit of its limit, and whether a needed price is unknown."""
    spent = over_subtrees(log, accounts, "tokens", sum)
    root = log.agents[0].id
    if log.unaccounted > 0:
        spent[root] = replace(spent[root], value=(spent[root].value or 0) + log.unaccounted)
    unpriced: set[str | None] = set()
    needed = False
    for id, account in reversed(accounts.items()):
        if account.unpriced or id in unpriced:
            unpriced |= {id, account.agent.parent}
        if _in_dollars(agents[id]):
            cost = max(costs[id], (log.stated_cost or 0) * (id == root))
            exact = spent[id].mark == "exact" and id not in unpriced
            spent[id] = figure(cost, exact, money=True)
            needed |= id in unpriced
    return spent, needed


def _in_dollars(agent: Agent) -> bool:
    return agent.dollars and agent.spend is not None


def _watch(
    moments: list[Moment], agents: dict[str, Agent]
) -> tuple[dict[tuple[str, str], BrokenStep], Counter[str], Counter[str]]:
    """By key and agent, the first step past each limit; and each subtree's peak and its cost."""
    sizes = {moment.step.context for moment in moments if isinstance(moment.step, Call)}
    items = tuple(Item(str(size), size) for size in sizes if size)
    # The monitor is billed in tokens, so limits in dollars are followed here.
    in_tokens = (
        replace(each, spend=None, dollars=False) if each.dollars else each
        for each in agents.values()
    )
    monitor = Monitor(Tree(tuple(in_tokens), items))
    monitor.observe(Event("spawn", next(iter(agents))))
    priced = any(map(_in_dollars, agents.values()))
    held: dict[str, str] = {}
    broken: dict[tuple[str, str], BrokenStep] = {}
    calls, peaks, costs = Counter[str](), Counter[str](), Counter[str]()
    for time, agent, step in moments:
        calls[agent] += isinstance(step, Call)
        call = calls[agent] if isinstance(step, Call) else None
        found = [
            (_key(breach), breach)
            for event in _events(agent, step, held)
            for breach in monitor.observe(event)
            if breach.guarantee in _GUARANTEES.values()
        ]
        if isinstance(step, Overflow):
            reason = "the provider refused the call, as too long for the window"
            found.append(("refused", Breach("no-overflow", agent, reason)))
            call = calls[agent] + 1
        cost = _cost(step) if priced else 0
        for truth in monitor.truths[agent].line():
            above = agents[truth.agent.name]
            peaks[above.name] = max(peaks[above.name], truth.occupancy_pool)
            costs[above.name] += cost
            if _in_dollars(above) and costs[above.name] > (spend := above.spend or 0):
                billed = dollars_text(costs[above.name], round_up=True)
                limit = dollars_text(spend)
                reason = f"{above.name}'s subtree was billed {billed} on a spend of {limit}"
                found.append(("spend", Breach("spend-bounded", above.name, reason)))
        for key, breach in found:
            if (key, breach.agent) not in broken:
                broken[key, breach.agent] = BrokenStep(
                    key=key, breach=breach, agent=agent, call=call, time=time
                )
    return broken, peaks, costs


def _key(breach: Breach) -> str:
    """The limit that a breach is of. One guarantee covers both windows and pools."""
    if breach.guarantee == "spend-bounded":
        return "spend"
    return "pool" if breach.reason.startswith(f"{breach.agent}'s subtree") else "window"


def _cost(step: Step) -> int:
    if isinstance(step, Bill):
        return cost_of(step.usage, lump=True) or 0
    return (cost_of(step) or 0) if isinstance(step, Call) else 0


def _events(agent: str, step: Step, held: dict[str, str]) -> Iterator[Event]:
    """A context is one item, which each call replaces, so that compaction can shrink it.

    A result is measured as a part of the parent's next context, so a return adds nothing.
    """
    if isinstance(step, Spawn):
        yield Event("spawn", step.child)
    elif isinstance(step, Return):
        yield Event("return", step.child)
    elif isinstance(step, Call) and step.own_window and step.context:
        if agent in held:
            yield Event("evict", agent, item=held[agent])
        held[agent] = str(step.context)
        yield Event("hydrate", agent, item=held[agent])
    if isinstance(step, Call | Bill) and step.tokens:
        yield Event("begin", agent, tokens=step.tokens)
        yield Event("settle", agent, tokens=step.tokens)

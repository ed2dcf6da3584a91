"""A run put through the reference's monitor."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from budgetproof.audit.account import Account, Figure
from budgetproof.audit.ranges import match
from budgetproof.audit.record import Call, Log, LoggedEvent, Moment, Overflow, Return, Spawn
from budgetproof.designs import Design
from budgetproof.designs.forms import Dollars
from budgetproof.prices import dollars_text
from budgetproof.reference import Monitor
from budgetproof.vocabulary import Agent, Breach, Event, Item, Tree

Verdict = Literal["violated", "unknown", "within"]

_GUARANTEES = {"window": "no-overflow", "pool": "no-overflow", "spend": "spend-bounded"}
"""The guarantees that speak only of the truth. The others need books, which no log has."""


class BrokenStep(NamedTuple):
    """The step at which a limit was first passed."""

    key: str
    """`window`, `pool` or `spend`, or `refused` for a call that the provider turned down."""
    breach: Breach
    agent: str
    call: int | None
    """Which of the agent's calls, from 1; `None` for usage that it reported in a lump."""
    time: float


class Room(NamedTuple):
    """How near the run came to one limit."""

    key: str
    agent: str
    used: Figure
    limit: int

    @property
    def left(self) -> int | None:
        return None if self.used.value is None else self.limit - self.used.value

    @property
    def kept(self) -> bool:
        """Whether there is room too for all that the log may lack."""
        return self.used.most <= self.limit


@dataclass(frozen=True)
class Judgement:
    breaches: tuple[BrokenStep, ...]
    """In order of time."""
    rooms: tuple[Room, ...]
    """Every limit of every agent, the tightest of each key first."""

    @property
    def outcomes(self) -> dict[str, Verdict]:
        """By key."""
        found: dict[str, Verdict] = {room.key: "within" for room in self.rooms}
        found |= {room.key: "unknown" for room in self.rooms if not room.kept}
        return found | {broken.key: "violated" for broken in self.breaches}

    @property
    def outcome(self) -> Verdict:
        return worst(self.outcomes.values()) or "within"

    @property
    def tightest(self) -> list[Room]:
        """One for each of window, pool and spend that has a limit."""
        return list({room.key: room for room in reversed(self.rooms)}.values())[::-1]


def worst(outcomes: Iterable[Verdict]) -> Verdict | None:
    return min(outcomes, key=["violated", "unknown", "within"].index, default=None)


def limits(
    accounts: dict[str, Account], design: Design | None, window: int | None, spend: int | None
) -> dict[str, Agent]:
    """The run's agents with their limits: `window` and `spend`, or the design's, or the log's."""
    kinds = match(accounts, design) if design else {}
    agents = {}
    for id, account in accounts.items():
        own, parent = kinds[id].agent if id in kinds else Agent(name=id), account.agent.parent
        if spend is not None and parent is None:
            own = replace(own, spend=int(spend), dollars=isinstance(spend, Dollars))
        windows = () if account.idle else (window, own.window, account.agent.window)
        agents[id] = Agent(
            name=id,
            parent=parent,
            window=next((each for each in windows if each is not None), None),
            pool=own.pool,
            spend=own.spend,
            dollars=own.dollars and own.spend is not None,
        )
    return agents


def judge(
    log: Log, used: dict[str, dict[str, Figure]], moments: list[Moment], agents: dict[str, Agent]
) -> Judgement | None:
    """`None` if no agent has a limit, and the provider refused no call."""
    limited = any(getattr(each, key) is not None for each in agents.values() for key in _GUARANTEES)
    if not limited and not any(isinstance(moment.step, Overflow) for moment in moments):
        return None
    breaches, pools = _watch(moments, agents)
    rooms: dict[str, list[Room]] = defaultdict(list)
    for key in _GUARANTEES:
        for id, agent in agents.items():
            if (limit := getattr(agent, key)) is None:
                continue
            figure = used[key if key != "spend" else "cost" if agent.dollars else "tokens"][id]
            if key == "pool" and figure.value is not None:  # Not every peak came at the same time.
                lacking = figure.most - figure.value
                figure = replace(figure, value=pools[id], most=pools[id] + lacking)
            rooms[key].append(Room(key, id, figure, limit))
        rooms[key].sort(key=lambda room: (room.left is None, room.left))
    for room in rooms["spend"]:
        if log.may_repeat:
            breaches.pop(("spend", room.agent), None)
        elif (room.left or 0) < 0 and ("spend", room.agent) not in breaches:
            reason = f"the log's own total is {replace(room.used, mark='exact')}"
            figures = () if room.used.money else (room.used.value, room.limit)
            breach = Breach("spend-bounded", room.agent, reason, *figures)
            end = moments[-1].time if moments else 0
            breaches["spend", room.agent] = BrokenStep("spend", breach, room.agent, None, end)
    return Judgement(tuple(breaches.values()), tuple(x for each in rooms.values() for x in each))


def _watch(
    moments: list[Moment], agents: dict[str, Agent]
) -> tuple[dict[tuple[str, str], BrokenStep], Counter[str]]:
    """By key and agent, the first step past each limit; and each subtree's peak."""
    sizes = {moment.step.context for moment in moments if isinstance(moment.step, Call)}
    items = tuple(Item(str(size), size) for size in sizes if size)
    # The monitor is billed in tokens, so limits in dollars are followed here.
    in_tokens = (replace(x, spend=None, dollars=False) if x.dollars else x for x in agents.values())
    monitor = Monitor(Tree(tuple(in_tokens), items))
    monitor.observe(Event("spawn", next(iter(agents))))
    held: dict[str, str] = {}
    broken: dict[tuple[str, str], BrokenStep] = {}
    calls, peaks, costs = Counter[str](), Counter[str](), Counter[str]()
    for time, agent, step in moments:
        found = [
            (_key(breach), breach)
            for event in _events(agent, step, held)
            for breach in monitor.observe(event)
            if breach.guarantee in _GUARANTEES.values()
        ]
        call = None
        if isinstance(step, Call) and step.purpose != "lump":
            call = calls[agent] = calls[agent] + 1
        elif isinstance(step, Overflow):
            reason = "the call was refused, as too long for the window"
            found.append(("refused", Breach("no-overflow", agent, reason)))
            call = calls[agent] + 1
        for truth in monitor.truths[agent].line():
            above = agents[truth.agent.name]
            peaks[above.name] = max(peaks[above.name], truth.occupancy_pool)
            costs[above.name] += (step.cost or 0) if isinstance(step, Call) else 0
            if above.dollars and costs[above.name] > (spend := above.spend or 0):
                billed, limit = dollars_text(costs[above.name], round_up=True), dollars_text(spend)
                reason = f"{above.name}'s subtree was billed {billed} on a spend of {limit}"
                found.append(("spend", Breach("spend-bounded", above.name, reason)))
        for key, breach in found:
            broken.setdefault((key, breach.agent), BrokenStep(key, breach, agent, call, time))
    return broken, peaks


def _key(breach: Breach) -> str:
    """The limit that a breach is of. One guarantee covers both windows and pools."""
    if breach.guarantee == "spend-bounded":
        return "spend"
    return "pool" if breach.reason.startswith(f"{breach.agent}'s subtree") else "window"


def _events(agent: str, step: LoggedEvent, held: dict[str, str]) -> Iterator[Event]:
    """A context is one item, which each call replaces, so that compaction can shrink it.

    A result is measured as a part of the parent's next context, so a return adds nothing.
    """
    if isinstance(step, Spawn | Return):
        yield Event("spawn" if isinstance(step, Spawn) else "return", step.child)
    elif isinstance(step, Call) and (tokens := step.tokens):
        if step.own_window and step.context:
            if agent in held:
                yield Event("evict", agent, item=held[agent])
            held[agent] = str(step.context)
            yield Event("hydrate", agent, item=held[agent])
        yield Event("begin", agent, tokens=tokens)
        yield Event("settle", agent, tokens=tokens)

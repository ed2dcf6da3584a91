"""A run in the terms of a design: each agent's kind, and where it left that kind's ranges."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from budgetproof.audit.account import Account, Figure, Mark
from budgetproof.audit.record import Bill, Call
from budgetproof.designs import Design, Kind
from budgetproof.designs.places import dotted
from budgetproof.vocabulary import Range

_LAYER = re.compile(r"( \(\d+\)|/\d+)$")
"""What sets apart the kinds that one kind of the log becomes under different parents."""


class Observed(NamedTuple):
    least: int
    most: int
    mark: Mark


@dataclass(frozen=True, slots=True)
class Departure:
    """A place where the run is not one that the design allows."""

    agent: str
    key: str
    observed: Figure
    allowed: Range


def observe(account: Account, resident: int) -> dict[str, Observed]:
    """By key of a design, what the log says of an agent. Its work is what passes `resident`."""
    own = account.own_peak
    figures = {
        "overhead": account.overhead,
        "work": own if own.value is None else Figure(max(0, own.value - resident), own.mark),
        "returns": account.result,
        "calls": account.calls,
    }
    seen = {
        key: Observed(figure.value, figure.value, figure.mark)
        for key, figure in figures.items()
        if figure.value is not None
    }
    paid = [step for step in account.agent.steps if isinstance(step, Call | Bill)]
    if costs := [step.tokens for step in paid if step.tokens is not None]:
        exact = all(isinstance(step, Call) and step.exact for step in paid)
        seen["call_cost"] = Observed(min(costs), max(costs), "exact" if exact else "lower-bound")
        seen.setdefault("calls", Observed(len(costs), len(costs), "lower-bound"))
    return seen


def match(accounts: dict[str, Account], design: Design) -> dict[str, Kind]:
    """The kind of each agent that has one: by name, or as the only kind under its parent."""
    offered = _children(design)
    logged = defaultdict(set)
    for account in accounts.values():
        logged[account.agent.parent].add(account.agent.kind)
    kinds: dict[str, Kind] = {}
    for agent in (account.agent for account in accounts.values()):
        if agent.parent is not None and agent.parent not in kinds:
            continue
        choices = offered[None if agent.parent is None else kinds[agent.parent].agent.name]
        found = (
            [kind for kind in choices if kind.agent.name == agent.kind]
            or [kind for kind in choices if _LAYER.sub("", kind.agent.name) == agent.kind]
            or [kind for kind in choices if _loose(kind.agent.name) == _loose(agent.kind)]
            or (choices if len(choices) == len(logged[agent.parent]) == 1 else [])
        )
        if found:
            kinds[agent.id] = found[0]
    return kinds


def departures(accounts: dict[str, Account], design: Design) -> list[Departure]:
    kinds, offered = match(accounts, design), _children(design)
    sizes = {item.name: item.tokens for item in design.items}
    copies: dict[str | None, Counter[str]] = defaultdict(Counter)
    strangers: dict[str | None, Counter[str]] = defaultdict(Counter)
    for agent in (account.agent for account in accounts.values()):
        if agent.id in kinds:
            copies[agent.parent][kinds[agent.id].agent.name] += 1
        else:
            strangers[agent.parent][agent.kind] += 1
    found: list[Departure] = []
    for id, kind in kinds.items():
        found += _figures(accounts[id], kind, sum(sizes[item] for item in kind.agent.reads))
        mark: Mark = "exact" if accounts[id].agent.complete else "lower-bound"
        counts = [
            (
                each.agent.name,
                copies[id],
                Range(0 if each.agent.optional else each.count, each.count),
            )
            for each in offered[kind.agent.name]
        ]
        counts += [(name, strangers[id], Range()) for name in strangers[id]]
        for name, spawned, allowed in counts:
            seen = Observed(spawned[name], spawned[name], mark)
            found += _outside(id, dotted("agents", name, "count"), seen, allowed)
    return found


def _figures(account: Account, kind: Kind, reads: int) -> Iterator[Departure]:
    """A log cannot tell work from synthesis, and less overhead only leaves more room."""
    agent = kind.agent
    allowed = {
        "overhead": Range(0, agent.overhead),
        "work": Range(agent.work.least, agent.work.most + agent.synthesis),
        "returns": agent.returns,
        "calls": agent.calls,
        "call_cost": agent.call_cost,
    }
    if agent.calls == agent.call_cost == Range():
        del allowed["call_cost"]
    for key, seen in observe(account, agent.overhead + reads).items():
        if key in allowed:
            place = dotted("agents", agent.name, key)
            yield from _outside(account.agent.id, place, seen, allowed[key])


def _outside(agent: str, key: str, seen: Observed, allowed: Range) -> Iterator[Departure]:
    if seen.most > allowed.most:
        yield Departure(agent, key, Figure(seen.most, seen.mark), allowed)
    elif seen.least < allowed.least and seen.mark != "lower-bound":
        yield Departure(agent, key, Figure(seen.least, seen.mark), allowed)


def _children(design: Design) -> dict[str | None, list[Kind]]:
    children = defaultdict(list)
    for kind in design.kinds:
        children[kind.agent.parent].append(kind)
    return children


def _loose(name: str) -> str:
    return re.sub(r"[-_ ]", "", _LAYER.sub("", name).casefold())

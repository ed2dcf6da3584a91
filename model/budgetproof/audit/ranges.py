"""A run in the terms of a design: each agent's kind, and where it left that kind's ranges."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from budgetproof.audit.account import Account, Figure, Mark
from budgetproof.audit.loop import Loop, Observed, loop_of, observed
from budgetproof.audit.record import Bill, Call
from budgetproof.designs import Design, Kind
from budgetproof.designs.places import dotted
from budgetproof.vocabulary import Range

_LAYER = re.compile(r"( \(\d+\)|/\d+)$")
"""What sets apart the kinds that one kind of the log becomes under different parents."""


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
        key: observed([figure.value], figure.mark)
        for key, figure in figures.items()
        if figure.value is not None
    }
    paid = [step for step in account.agent.steps if isinstance(step, Call | Bill)]
    if costs := [step.tokens for step in paid if step.tokens is not None]:
        exact = all(isinstance(step, Call) and step.exact for step in paid)
        seen["call_cost"] = observed(costs, "exact" if exact else "lower-bound")
        seen.setdefault("calls", observed([len(costs)], "lower-bound"))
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
        if agent.parent is None and not agent.grouping:
            # A draft of several runs may have a root `run` that this one has no need of.
            tops = offered["run"] if choices[0].agent.name == "run" != agent.kind else []
            choices = [kind for kind in tops if kind.agent.name == agent.kind] or choices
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
    below = {
        (accounts[id].agent.parent, accounts[id].agent.kind): kind.agent
        for id, kind in kinds.items()
    }
    found: list[Departure] = []
    for id, kind in kinds.items():
        reads = sum(sizes[item] for item in kind.agent.reads)
        if kind.agent.loops:
            loop = loop_of(accounts[id], accounts)
            found += _loop(accounts[id], kind, reads, loop)
            for logged, batch in loop.batches.items():
                child = below.get((id, logged))
                if child and child.per_turn is not None:
                    key = dotted("agents", child.name, "per_turn")
                    found += _outside(id, key, observed([batch], "exact"), Range(0, child.per_turn))
        else:
            found += _figures(accounts[id], kind, reads)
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
            seen = observed([spawned[name]], mark)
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
    if agent.calls == agent.call_cost == Range() or agent.dollars:
        del allowed["call_cost"]
    for key, seen in observe(account, agent.overhead + reads).items():
        if key in allowed:
            place = dotted("agents", agent.name, key)
            yield from _outside(account.agent.id, place, seen, allowed[key])


def _loop(account: Account, kind: Kind, reads: int, loop: Loop) -> Iterator[Departure]:
    agent, id = kind.agent, account.agent.id
    allowed = {
        "overhead": Range(0, agent.overhead + reads),
        "calls": agent.calls,
        "output": agent.output,
        "tool_results": agent.tool_results,
        "returns": agent.returns,
    }
    seen = loop.figures(account)
    if account.result.value is not None:
        seen["returns"] = observed([account.result.value], account.result.mark)
    for key in seen:
        yield from _outside(id, dotted("agents", agent.name, key), seen[key], allowed[key])
    if agent.compact_at and loop.turns:
        # Each turn that was not compacted first had a count below the trigger.
        restarts = {each.after for each in loop.compactions}
        counts = [
            (earlier.tokens if agent.counts_last_call else later.context) or 0
            for earlier, later in pairwise(loop.turns)
            if later.context not in restarts
        ]
        key = dotted("agents", agent.name, "compaction", "at")
        below = Range(0, agent.compact_at - 1)
        yield from _outside(id, key, observed(counts or [0], "exact"), below)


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

"""A run in the terms of a design: each agent's kind, and where it left that kind's ranges."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from budgetproof.audit.account import Account, Figure, Mark
from budgetproof.audit.loop import Loop, Observed, loop_of, observed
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


def observe(account: Account, loop: Loop, resident: int) -> dict[str, Observed]:
    """By key of a design, an agent as one that does not loop. Its work passes `resident`."""
    paid = [call for call in account.agent.billed if call.has_input or call.has_output]
    exact = all(call.exact and call.purpose != "lump" for call in paid)
    work = [] if loop.own_peak is None else [max(0, loop.own_peak - resident)]
    seen = {
        "overhead": observed(account.overhead),
        "work": Observed(work, "estimate" if loop.batches else account.peak_context.mark),
        "returns": observed(account.result),
        "calls": observed(account.calls),
        "call_cost": Observed([call.tokens for call in paid], "exact" if exact else "lower-bound"),
    }
    if len(paid) > (account.calls.value or 0):
        seen["calls"] = Observed([len(paid)], "lower-bound")
    return {key: each for key, each in seen.items() if each.values}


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
        loop = loop_of(accounts[id], accounts)
        for key, seen, allowed in _ranges(accounts[id], kind, reads, loop):
            found += _outside(id, dotted("agents", kind.agent.name, *key.split(".")), seen, allowed)
        for logged, batch in loop.batches.items() if kind.agent.loops else ():
            if (child := below.get((id, logged))) and child.per_turn is not None:
                key = dotted("agents", child.name, "per_turn")
                found += _outside(id, key, Observed([batch], "exact"), Range(0, child.per_turn))
        mark: Mark = "exact" if accounts[id].agent.complete else "lower-bound"
        counts = [
            (x.agent.name, copies[id], Range(0 if x.agent.optional else x.count, x.count))
            for x in offered[kind.agent.name]
        ]
        counts += [(name, strangers[id], Range()) for name in strangers[id]]
        for name, spawned, allowed in counts:
            seen = Observed([spawned[name]], mark)
            found += _outside(id, dotted("agents", name, "count"), seen, allowed)
    return found


def _ranges(
    account: Account, kind: Kind, reads: int, loop: Loop
) -> Iterator[tuple[str, Observed, Range]]:
    """Each key of its own kind, with what was seen and what is allowed."""
    agent, resident = kind.agent, kind.agent.overhead + reads
    seen = loop.figures(account) if agent.loops else observe(account, loop, resident)
    if agent.calls == agent.call_cost == Range() or agent.dollars:
        seen.pop("call_cost", None)
    for key, each in seen.items():
        allowed = getattr(agent, key)
        if key == "overhead":  # Less only leaves more room.
            allowed = Range(0, resident if agent.loops else agent.overhead)
        elif key == "work":  # A log cannot tell it from synthesis.
            allowed = Range(allowed.least, allowed.most + agent.synthesis)
        yield key, each, allowed
    if agent.compact_at and loop.turns:
        # Each turn that was not compacted first had a count below the trigger.
        restarts = {each.after for each in loop.compactions}
        counts = [
            earlier.tokens if agent.counts_last_call else later.usage.sent
            for earlier, later in pairwise(loop.turns)
            if later.context not in restarts
        ]
        yield "compaction.at", Observed(counts or [0], "exact"), Range(0, agent.compact_at - 1)


def _outside(agent: str, key: str, seen: Observed, allowed: Range) -> Iterator[Departure]:
    if max(seen.values) > allowed.most:
        yield Departure(agent, key, Figure(max(seen.values), seen.mark), allowed)
    elif min(seen.values) < allowed.least and seen.mark != "lower-bound":
        yield Departure(agent, key, Figure(min(seen.values), seen.mark), allowed)


def _children(design: Design) -> dict[str | None, list[Kind]]:
    children = defaultdict(list)
    for kind in design.kinds:
        children[kind.agent.parent].append(kind)
    return children


def _loose(name: str) -> str:
    return re.sub(r"[-_ ]", "", _LAYER.sub("", name).casefold())

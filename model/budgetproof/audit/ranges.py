"""A run in the terms of a design: each agent's kind, and where it left that kind's ranges."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from budgetproof.audit.account import Account, Figure, Mark
from budgetproof.audit.loop import Loop, loop_of, total_of
from budgetproof.audit.record import LoggedAgent, Spawn
from budgetproof.designs import Design, Kind
from budgetproof.validation import dotted
from budgetproof.vocabulary import Agent, Range

_LAYER = re.compile(r"( \(\d+\)|/\d+)$")
"""What sets apart the kinds that one kind of the log becomes under different parents."""
_Ranges = Iterator[tuple[tuple[str, ...], list[Figure], Range]]
"""Keys of the design, each with what was seen and what is allowed."""


class Departure(NamedTuple):
    """A place where the run is not one that the design allows."""

    agent: str
    key: str
    observed: Figure
    allowed: Range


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
        free = [kind for kind in choices if kind.agent.name not in logged[agent.parent]]
        found = (
            [kind for kind in choices if kind.agent.name == agent.kind]
            or [kind for kind in free if _LAYER.sub("", kind.agent.name) == agent.kind]
            or [kind for kind in free if _loose(kind.agent.name) == _loose(agent.kind)]
            or (choices if len(choices) == len(logged[agent.parent]) == 1 else [])
        )
        if found:
            kinds[agent.id] = found[0]
    return kinds


def departures(accounts: dict[str, Account], design: Design) -> list[Departure]:
    kinds, offered = match(accounts, design), _children(design)
    sizes = {item.name: item.tokens for item in design.items}
    found: list[Departure] = []
    for id, kind in kinds.items():
        account, loop = accounts[id], loop_of(accounts[id], accounts)
        resident = kind.agent.overhead + sum(sizes[item] for item in kind.agent.reads)
        children = [accounts[x.child].agent for x in account.agent.steps if isinstance(x, Spawn)]
        for place, seen, allowed in [
            *_own_ranges(account, kind.agent, resident, loop),
            *_child_ranges(account, children, kinds, offered[kind.agent.name], loop),
        ]:
            known = sorted((x for x in seen if x.value is not None), key=lambda x: x.value or 0)
            above = [x for x in known[-1:] if (x.value or 0) > allowed.most]
            below = [
                x for x in known[:1] if (x.value or 0) < allowed.least and x.mark != "lower-bound"
            ]
            found += [Departure(id, dotted("agents", *place), x, allowed) for x in above or below]
    return found


def _own_ranges(account: Account, agent: Agent, resident: int, loop: Loop) -> _Ranges:
    if agent.loops:
        seen = loop.figures(account, agent.inherits)
    else:
        seen = loop.figures_if_no_loop(account, resident)
    if agent.calls == agent.call_cost == Range() or agent.dollars:
        seen.pop("call_cost", None)
    for key, each in seen.items():
        allowed = getattr(agent, key)
        if key == "overhead":  # Less only leaves more room.
            if agent.inherits and not agent.loops:  # Its parent's ranges bound the rest.
                continue
            allowed = Range(0, resident if agent.loops else agent.overhead)
        elif key == "output":  # What it needs beyond its cap is cut off.
            allowed = Range(*(min(end, agent.max_output) for end in allowed))
        elif key == "work":  # A log cannot tell it from synthesis.
            allowed = Range(allowed.least, allowed.most + agent.synthesis)
        yield (agent.name, key), each, allowed
        if each and (total := getattr(agent, f"total_{key}", None)) is not None:
            yield (agent.name, f"total_{key}"), [total_of(each)], Range(0, total)
    if agent.compact_at:
        counts = [Figure(x, "exact") for x in _counts_beyond_its_lag(agent, agent.compact_at, loop)]
        yield (agent.name, "compaction", "at"), counts, Range(0, agent.compact_at - 1)


def _counts_beyond_its_lag(agent: Agent, trigger: int, loop: Loop) -> Iterator[int]:
    """The counts, at or above the trigger, of turns that should have been compacted first."""
    restarts, late = {each.after for each in loop.compactions}, 0
    for earlier, later in pairwise(loop.turns):
        count = earlier.tokens if agent.counts_last_call else later.usage.sent
        if later.context in restarts:
            late = 0
        elif count >= trigger:
            late += 1
            if late > agent.lag:
                yield count


def _child_ranges(
    account: Account,
    children: list[LoggedAgent],
    kinds: dict[str, Kind],
    offered: list[Kind],
    loop: Loop,
) -> _Ranges:
    for logged, kind in {x.kind: kinds[x.id].agent for x in children if x.id in kinds}.items():
        if kind.per_turn is not None:
            yield (
                (kind.name, "per_turn"),
                [Figure(loop.batches[logged], "exact")],
                Range(0, kind.per_turn),
            )
    mark: Mark = "exact" if account.agent.complete else "lower-bound"
    copies = Counter(kinds[x.id].agent.name if x.id in kinds else x.kind for x in children)
    counts = {x.agent.name: Range(0 if x.agent.optional else x.count, x.count) for x in offered}
    for name in counts | copies:
        yield (name, "count"), [Figure(copies[name], mark)], counts.get(name, Range())


def _children(design: Design) -> dict[str | None, list[Kind]]:
    children = defaultdict(list)
    for kind in design.kinds:
        children[kind.agent.parent].append(kind)
    return children


def _loose(name: str) -> str:
    return re.sub(r"[-_ ]", "", _LAYER.sub("", name).casefold())

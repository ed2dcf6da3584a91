"""The smallest ranges that hold a run, as a design file."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from budgetproof.audit.account import Account
from budgetproof.audit.ranges import Observed, observe
from budgetproof.designs.places import dotted, quoted

_USUAL_WINDOW = 200_000
_LARGE_WINDOW = 1_000_000

_HEADER = """\
# Drafted by `budgetproof audit` from one run.
#   observed     read from the log
#   at least     read from a log that has only part of it
#   estimated    derived from the length of a result
#   assumed      not in the log: put in your own figure
# Another run may go beyond these ranges. Widen them to what you expect, then run `check`.
"""
_PARTIAL = "# The log is partial, so the run may have used more than this.\n"
_RULES = """
# assumed: a log does not say what the orchestrator enforces, so no limit is. Spend stays counted.
[rules]
refund-unspent-only = true
"""
_MEANINGS = {
    "overhead": "the largest context of a first call",
    "work": "peak context, less overhead and children's results",
    "returns": "the result in its parent's context",
    "calls": "model calls",
    "call_cost": "input, cache included, and output of a call",
}


@dataclass(eq=False)
class _Group:
    """The agents of one kind under the agents of one other."""

    name: str
    parent: "_Group | None"
    members: list[Account] = field(default_factory=list)


def draft(
    accounts: dict[str, Account], *, partial: bool, window: int | None, spend: int | None
) -> str:
    tables = ("\n".join(_table(group, window, spend)) for group in _groups(accounts))
    return _HEADER + _PARTIAL * partial + "".join(f"\n{table}\n" for table in tables) + _RULES


def _groups(accounts: dict[str, Account]) -> list[_Group]:
    logged = {account.agent.kind for account in accounts.values()}
    numbers: dict[str, Iterator[int]] = {}
    groups: dict[tuple[_Group | None, str], _Group] = {}
    group_of: dict[str | None, _Group] = {}
    for account in accounts.values():
        kind, parent = account.agent.kind, group_of.get(account.agent.parent)
        if (parent, kind) not in groups:
            name = kind
            while kind in numbers and name in logged:
                name = f"{kind} ({next(numbers[kind])})"
            numbers.setdefault(kind, count(2))
            groups[parent, kind] = _Group(name, parent)
        group_of[account.agent.id] = groups[parent, kind]
        groups[parent, kind].members.append(account)
    return list(groups.values())


def _table(group: _Group, window: int | None, spend: int | None) -> Iterator[str]:
    yield f"[{dotted('agents', group.name)}]"
    if group.parent:
        yield f"parent = {quoted(group.parent.name)}"
        copies = Counter(member.agent.parent for member in group.members)
        most = max(copies.values())
        yield _line("count", most, most, "observed: the most under one parent")
        if most * len(group.parent.members) > len(group.members):
            yield f"{'optional = true':<32}  # observed: some parents had fewer"
    elif spend is not None:
        yield _line("spend", spend, spend, "given with --spend")
    if group.members[0].agent.grouping:
        yield "# assumed: stands for the whole run, above the agents that have no parent in the log"
        return
    if window is None:
        window = _assumed_window(max(member.peak_context.value or 0 for member in group.members))
        yield _line("window", window, window, "assumed: the log gives no window")
    else:
        yield _line("window", window, window, "given with --window")
    overhead = max(member.overhead.value or 0 for member in group.members)
    members = [observe(member, overhead) for member in group.members]
    for key in _MEANINGS:
        if key != "returns" or group.parent:
            yield _figure(key, [seen[key] for seen in members if key in seen], len(members))


def _figure(key: str, seen: list[Observed], members: int) -> str:
    if not seen:
        return _line(key, 0, 0, "assumed: the log does not give it")
    marks = {each.mark for each in seen}
    how = "estimated" if "estimate" in marks else "observed" if marks == {"exact"} else "at least"
    gaps = f" (known for {len(seen):,} of {members:,})" if len(seen) < members else ""
    most = max(each.most for each in seen)
    least = most if key == "overhead" else min(each.least for each in seen)
    return _line(key, least, most, f"{how}: {_MEANINGS[key]}{gaps}")


def _line(key: str, least: int, most: int, comment: str) -> str:
    value = f"{most:_}" if least == most else f"[{least:_}, {most:_}]"
    return f"{f'{key} = {value}':<32}  # {comment}"


def _assumed_window(peak: int) -> int:
    """A run that worked did fit its window."""
    return _USUAL_WINDOW if peak <= _USUAL_WINDOW else -(-peak // _LARGE_WINDOW) * _LARGE_WINDOW

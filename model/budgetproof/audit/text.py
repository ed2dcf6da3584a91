"""An audit in words, for the terminal and the page."""

from collections import defaultdict
from collections.abc import Iterator

from budgetproof.audit.account import amount
from budgetproof.audit.judge import BrokenStep, Room
from budgetproof.audit.ranges import Departure
from budgetproof.audit.summary import COLUMNS, Summary, clock
from budgetproof.fixtures.phrases import counted

_LEGEND = ">= lower bound   ~ estimate   ? not in the log"
_INDENTED_LEVELS = 12
_HEDGES = {"lower-bound": ("at least ", "at most "), "estimate": ("about ", "about ")}


def lines(summary: Summary) -> Iterator[str]:
    yield f"{summary.log.source}: {headline(summary)}"
    yield ""
    yield from _table(summary)
    yield _LEGEND
    for heading, details in (spending(summary), verdict(summary), coverage(summary)):
        if heading:
            yield from ("", heading, *(f"  {detail}" for detail in details))


def brief(summary: Summary) -> Iterator[str]:
    """One of several runs: its totals and what was found, without its table."""
    yield f"{summary.log.source}: {headline(summary)}"
    for heading, details in (verdict(summary), coverage(summary)):
        if heading:
            yield from (f"  {heading}", *(f"    {detail}" for detail in details))


def headline(summary: Summary) -> str:
    agents = counted(sum(not agent.grouping for agent in summary.log.agents), "agent")
    dollars = "" if summary.dollars.value is None else f", {summary.dollars}"
    return (
        f"{agents}, {summary.total_tokens} tokens, highest context {summary.highest_context}"
        f"{dollars}{' (partial)' * summary.log.partial}"
    )


def columns(summary: Summary) -> dict[str, str]:
    """Dollars are left out if no agent that called has a price."""
    priced = any(account.dollars.value for account in summary.accounts.values())
    return {key: heading for key, heading in COLUMNS.items() if priced or key != "dollars"}


def spending(summary: Summary) -> tuple[str, list[str]]:
    """The costliest agent as a heading, and a line for each model. Empty if nothing is to say."""
    details = [
        f"{model or 'no model named'}: {tokens} tokens, "
        + ("no known price" if dollars.value is None else str(dollars))
        for model, (tokens, dollars) in summary.models.items()
    ]
    billed = {id: each for id, each in summary.accounts.items() if each.tokens.value}
    if len(billed) < 2:
        return ("By model:", details) if any(summary.models) else ("", [])
    cost = summary.dollars.value
    id = max(billed, key=lambda id: (billed[id].dollars if cost else billed[id].tokens).value or 0)
    tokens = (
        f"{(billed[id].tokens.value or 0) / (summary.total_tokens.value or 1):.0%} of the tokens"
    )
    if cost:
        tokens = f"{(billed[id].dollars.value or 0) / cost:.0%} of the dollars, for {tokens}"
    return f"Costliest: {who(summary, id)}, with {tokens}.", details * any(summary.models)


def verdict(summary: Summary) -> tuple[str, list[str]]:
    """A heading, which is empty if there were no limits, and the lines under it."""
    if (judgement := summary.judgement) is None:
        return "", []
    rooms = {(room.key, room.agent): room for room in judgement.rooms}
    details = []
    for broken in judgement.breaches:
        if room := rooms.get((broken.key, broken.breach.agent)):
            details.append(f"{_room(summary, room)}; first at {_step(summary, broken)}")
        else:
            details.append(f"refused: {_step(summary, broken)} was too long for the window")
    details += [_room(summary, room) for room in judgement.tightest if (room.left or 0) >= 0]
    if judgement.breaches:
        guarantees = dict.fromkeys(each.breach.guarantee for each in judgement.breaches)
        return f"{', '.join(guarantees)}  VIOLATED", details
    if judgement.complete:
        return "This run stayed within its limits.", details
    if summary.dollars.value is None and any(room.used.money for room in judgement.rooms):
        return "Undecided: no limit is passed in the log, but a model has no known price.", details
    return "Undecided: no limit is passed in the log, but it lacks a part of the run.", details


def coverage(summary: Summary) -> tuple[str, list[str]]:
    """A heading, which is empty if there was no design, and the lines under it."""
    if summary.departures is None:
        return "", []
    if not summary.departures:
        return "What the log shows lies within the design's ranges.", []
    by_key = defaultdict(list)
    for departure in summary.departures:
        by_key[departure.key].append(departure)
    details = [_departure(summary, departures) for departures in by_key.values()]
    return "The run left the design's ranges, so a proof of the design does not cover it.", details


def _table(summary: Summary) -> Iterator[str]:
    shown = columns(summary)
    rows = [["agent", "id", *shown.values()]]
    for id, account in summary.accounts.items():
        indent = "  " * min(account.depth, _INDENTED_LEVELS)
        level = f"({account.depth}) " * (account.depth > _INDENTED_LEVELS)
        figures = (str(getattr(account, key)) for key in shown)
        rows.append([f"{indent}{level}{account.agent.kind}", id, *figures])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(
            cell.ljust(width) if column < 2 else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )


def who(summary: Summary, id: str) -> str:
    kind = summary.accounts[id].agent.kind
    return id if kind == id else f"{kind} {id}"


def _step(summary: Summary, broken: BrokenStep) -> str:
    what = f"call {broken.call:,}" if broken.call else "the reported usage"
    when = f" ({clock(broken.time)})" if broken.time else ""
    return f"{what} of {who(summary, broken.agent)}{when}"


def _room(summary: Summary, room: Room) -> str:
    user = who(summary, room.agent)
    if room.key != "window":
        is_root = summary.accounts[room.agent].agent.parent is None
        user = "the whole run" if is_root else f"{user}, with all below it,"
    money = room.used.money
    used = f"{room.key}: {user} used {room.used} of {amount(room.limit, money)}"
    if room.left is None:
        return used
    over, left = _HEDGES.get(room.used.mark, ("", ""))
    if room.left < 0:
        return f"{used}, {over}{amount(-room.left, money)} over"
    return f"{used}, {left}{amount(room.left, money)} left"


def _departure(summary: Summary, departures: list[Departure]) -> str:
    """The departures at one key, by the one that went furthest."""
    least, most = departures[0].allowed
    worst = max(departures, key=lambda each: abs(2 * (each.observed.value or 0) - least - most))
    allowed = f"{most:,}" if least == most else f"{least:,} to {most:,}"
    others = f", and outside it at {len(departures) - 1:,} more" * (len(departures) > 1)
    return f"{worst.key} allows {allowed}: {worst.observed} at {who(summary, worst.agent)}{others}"

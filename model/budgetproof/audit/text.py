"""An audit in words, for the terminal and the page."""

from collections import defaultdict
from collections.abc import Iterator

from budgetproof.audit.judge import BrokenStep, Room
from budgetproof.audit.ranges import Departure
from budgetproof.audit.summary import COLUMNS, Summary, clock

_LEGEND = ">= lower bound   ~ estimate   ? not in the log"
_INDENTED_LEVELS = 12


def lines(summary: Summary) -> Iterator[str]:
    yield f"{summary.log.source}: {headline(summary)}"
    yield ""
    yield from _table(summary)
    yield _LEGEND
    for heading, details in (verdict(summary), coverage(summary)):
        if heading:
            yield from ("", heading, *(f"  {detail}" for detail in details))


def headline(summary: Summary) -> str:
    agents = sum(not agent.grouping for agent in summary.log.agents)
    return (
        f"{agents:,} agent{'s' * (agents != 1)}, {summary.total_tokens} tokens, "
        f"highest context {summary.highest_context}{' (partial)' * summary.log.partial}"
    )


def verdict(summary: Summary) -> tuple[str, list[str]]:
    """A heading, which is empty if there were no limits, and the lines under it."""
    if (judgement := summary.judgement) is None:
        return "", []
    rooms = [_room(summary, room) for room in judgement.rooms]
    if broken := judgement.broken:
        return f"{broken.breach.guarantee}  VIOLATED", [_step(summary, broken), *rooms]
    if judgement.complete:
        return "This run stayed within its limits.", rooms
    return "Undecided: no limit is passed in the log, but it lacks a part of the run.", rooms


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
    rows = [["agent", "id", *COLUMNS.values()]]
    for id, account in summary.accounts.items():
        indent = "  " * min(account.depth, _INDENTED_LEVELS)
        level = f"({account.depth}) " * (account.depth > _INDENTED_LEVELS)
        figures = (str(getattr(account, key)) for key in COLUMNS)
        rows.append([f"{indent}{level}{account.agent.kind}", id, *figures])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(
            cell.ljust(width) if column < 2 else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )


def _who(summary: Summary, id: str) -> str:
    kind = summary.accounts[id].agent.kind
    return id if kind == id else f"{kind} {id}"


def _step(summary: Summary, broken: BrokenStep) -> str:
    what = f"call {broken.call:,}" if broken.call else "the reported usage"
    when = f" ({clock(broken.time)})" if broken.time else ""
    return f"first at {what} of {_who(summary, broken.agent)}{when}: {broken.breach.reason}"


def _room(summary: Summary, room: Room) -> str:
    used = f"{room.key}: {_who(summary, room.agent)} used {room.used} of {room.limit:,}"
    if room.left is None:
        return used
    exact = room.used.mark == "exact"
    if room.left < 0:
        return f"{used}, {'' if exact else 'at least '}{-room.left:,} over"
    return f"{used}, {'' if exact else 'at most '}{room.left:,} left"


def _departure(summary: Summary, departures: list[Departure]) -> str:
    """The departures at one key, by the one that went furthest."""
    least, most = departures[0].allowed
    worst = max(departures, key=lambda each: abs(2 * (each.observed.value or 0) - least - most))
    allowed = f"{most:,}" if least == most else f"{least:,} to {most:,}"
    others = f", and outside it at {len(departures) - 1:,} more" * (len(departures) > 1)
    return f"{worst.key} allows {allowed}: {worst.observed} at {_who(summary, worst.agent)}{others}"

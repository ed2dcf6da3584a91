"""An audit in words, for the terminal and the page."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import inf

from budgetproof.audit.judge import BrokenStep, Room
from budgetproof.audit.ranges import Departure
from budgetproof.audit.spread import Runs
from budgetproof.audit.summary import COLUMNS, Summary, clock
from budgetproof.reports.phrases import counted

_LEGEND = ">= lower bound   ~ estimate   ? not in the log"
_INDENTED_LEVELS = 12
_LISTED_RUNS = 20
_HEDGES = {"lower-bound": ("at least ", "at most "), "estimate": ("about ", "about ")}


def lines(summary: Summary) -> Iterator[str]:
    yield from (f"{summary.log.source}: {headline(summary)}", "")
    shown = columns(summary)
    rows = [["agent", "id", *shown.values()]]
    for id, account in summary.accounts.items():
        indent = "  " * min(account.depth, _INDENTED_LEVELS)
        level = f"({account.depth}) " * (account.depth > _INDENTED_LEVELS)
        figures = (str(getattr(account, key)) for key in shown)
        rows.append([f"{indent}{level}{account.agent.kind}", id, *figures])
    yield from _table(rows, names=2)
    yield from _sections([spending(summary), verdict(summary), coverage(summary)])


def lines_of_runs(many: Runs, design: str | None) -> Iterator[str]:
    yield from (totals(many), "")
    rows = [[x.label, f"{len(x.values):,}", *map(str, x.ranks.values())] for x in many.spreads]
    yield from _table([["", "runs", "median", "95th percentile", "highest"], *rows], names=1)
    yield from _sections([cut_off(many), (worst_case(design), [])])
    yield from ("", listed(many)[0])
    for run in listed(many)[1]:
        yield f"{run.log.source}: {headline(run)}"
        yield from (f"  {line}" for line in _sections([verdict(run), coverage(run)]) if line)


def totals(many: Runs) -> str:
    dollars = "" if many.dollars.value is None else f" and {many.dollars}"
    return f"{counted(len(many.runs), 'run')}: {many.total_tokens} tokens{dollars} in all"


def cut_off(many: Runs) -> tuple[str, list[str]]:
    """A heading, which is empty if there were no limits, and a line for each kind of limit."""
    details = [
        f"{key}: {counts['violated']:,} of {counted(len(many.runs), 'run')}"
        + (f", and perhaps {more:,} more whose log lacks a part or a price" if more else "")
        for key, counts in many.outcomes.items()
        for more in [counts["unknown"]]
    ]
    return "Runs that the limits would have cut off:" if details else "", details


def worst_case(design: str | None) -> str:
    if design:
        return f"For the proved worst case beside these, run `budgetproof check {design}`."
    return "For a proved worst case, add `--draft design.toml` and `check` that file."


def listed(many: Runs) -> tuple[str, list[Summary]]:
    """A heading, and the runs that are worth a line each."""
    runs = sorted(many.runs, key=lambda run: (-(run.dollars.value or 0), -(run.billed.value or 0)))
    if len(runs) <= _LISTED_RUNS:
        return "Each run, the largest first:", runs
    runs.sort(key=lambda run: not run.judgement or run.judgement.outcome == "within")
    heading = f"The {_LISTED_RUNS} largest runs, any not within limits first (--json has all):"
    return heading, runs[:_LISTED_RUNS]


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
    cost = summary.dollars.value
    # Without every price, nothing says which is the costliest: a model can cost 100 times another.
    if len(billed) < 2 or not cost or any(x.value is None for _, x in summary.models.values()):
        return ("By model:", details) if any(summary.models) else ("", [])
    id = max(billed, key=lambda id: billed[id].cost.value or 0)
    dollars = f"{billed[id].cost}: {(billed[id].cost.value or 0) / cost:.0%} of the dollars"
    tokens = f"{(billed[id].tokens.value or 0) / (summary.billed.value or 1):.0%} of the tokens"
    return f"Costliest: {who(summary, id)}, with {dollars}, for {tokens}.", details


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
    # The tightest limit of a key may be kept while another is undecided.
    undecided = {room.key: room for room in reversed(judgement.rooms) if not room.kept}
    details += [
        _room(summary, undecided.get(room.key, room))
        for room in judgement.tightest
        if judgement.outcomes[room.key] != "violated"
    ]
    if judgement.breaches:
        guarantees = dict.fromkeys(each.breach.guarantee for each in judgement.breaches)
        return f"{', '.join(guarantees)}  VIOLATED", details
    if judgement.outcome == "within":
        return "This run stayed within its limits.", details
    if summary.log.may_repeat:
        return "Undecided: the log may repeat another run's calls.", details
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


def _sections(sections: Iterable[tuple[str, list[str]]]) -> Iterator[str]:
    for heading, details in sections:
        if heading:
            yield from ("", heading, *(f"  {detail}" for detail in details))


def _table(rows: list[list[str]], names: int) -> Iterator[str]:
    """The first `names` columns are text, and the rest figures."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(
            cell.ljust(width) if column < names else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
    yield _LEGEND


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
    amount = room.used.amount
    used = f"{room.key}: {user} used {room.used} of {amount(room.limit)}"
    if room.left is None:
        return used
    over, left = _HEDGES.get(room.used.mark, ("", ""))
    if room.left < 0:
        return f"{used}, {over}{amount(-room.left)} over"
    if room.used.value != room.used.most < inf:
        return f"{used}, and at most {amount(int(room.used.most))} with what the log lacks"
    return f"{used}, {left}{amount(room.left)} left"


def _departure(summary: Summary, departures: list[Departure]) -> str:
    """The departures at one key, by the one that went furthest."""
    least, most = departures[0].allowed
    worst = max(departures, key=lambda each: abs(2 * (each.observed.value or 0) - least - most))
    allowed = f"only {most:,}" if least == most else f"{least:,} to {most:,}"
    others = f", and outside it at {len(departures) - 1:,} more" * (len(departures) > 1)
    return f"{worst.key} allows {allowed}: {worst.observed} at {who(summary, worst.agent)}{others}"

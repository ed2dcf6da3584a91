"""The page of an audit: each agent's context over time, or many runs in order of size."""

from collections import defaultdict
from datetime import timedelta
from math import ceil
from typing import NamedTuple

from budgetproof.audit import text
from budgetproof.audit.record import Call, Compaction, LoggedEvent, Overflow
from budgetproof.audit.spread import Runs, Spread
from budgetproof.audit.summary import Summary, clock
from budgetproof.reports import render_page
from budgetproof.reports.phrases import one_line

_COLUMNS = 200
"""Calls, or runs, that share one of these are drawn as their highest."""
_FAR = 10
"""A limit that is more than this many times the highest figure is left off the scale."""
_STATUS = {"within": "passed", "violated": "failed", "unknown": "undecided"}


class _Axis(NamedTuple):
    """Seconds since the run's first step, or steps where the log has no clock."""

    start: float
    end: float
    timed: bool

    def x(self, offset: float) -> float:
        """As a percentage, in the middle if the axis has no length."""
        share = (offset - self.start) / (self.end - self.start) if self.end > self.start else 0.5
        return round(_COLUMNS * share) * 100 / _COLUMNS

    def label(self, offset: float) -> str:
        if not self.timed:
            return f"step {round(offset) + 1:,}"
        if offset < 60:
            return f"{round(offset, 1 if self.end - self.start > 1 else 3):g} s"
        return str(timedelta(seconds=round(offset)))


def page(summary: Summary) -> str:
    times = [moment.time for moment in summary.moments if moment.time]
    timed = bool(times) and times[-1] > times[0]
    run = _Axis(0, times[-1] - times[0] if timed else len(summary.moments) - 1, timed)
    placed = defaultdict(list)
    for position, (time, agent, step) in enumerate(summary.moments):
        placed[agent].append((max(0.0, time - times[0]) if timed else position, step))
    charts = {id: _chart(summary, id, placed[id], run) for id in summary.accounts}
    doubts = list(map(one_line, summary.log.warnings))
    rooms = summary.judgement.rooms if summary.judgement else ()
    windows = (room for room in rooms if room.key == "window" and room.used.value)
    closest = max(windows, key=lambda x: (x.used.value or 0) / max(1, x.limit), default=None)
    return render_page(
        "audit.html",
        title=f"Audit of {one_line(summary.log.source)}",
        headline=text.headline(summary),
        findings=[
            (text.verdict(summary), summary.judgement and _STATUS[summary.judgement.outcome]),
            (text.coverage(summary), "undecided" if summary.departures else "passed"),
            (("The log leaves doubts." if doubts else "", doubts), "undecided"),
            (text.spending(summary), ""),
        ],
        columns=text.columns(summary),
        charts=charts,
        closest=closest,
        start=timed and clock(times[0]),
    )


def page_of_runs(many: Runs, design: str | None) -> str:
    heading, runs = text.listed(many)
    return render_page(
        "audit.html",
        title=f"Audit of {len(many.runs):,} runs",
        headline=text.totals(many),
        findings=[(text.cut_off(many), many.outcome and _STATUS[many.outcome])],
        spreads=[(each, *_bars(each)) for each in many.spreads],
        worst_case=one_line(text.worst_case(design)),
        heading=heading,
        runs=[(one_line(x.log.source), text.headline(x), text.verdict(x)[0]) for x in runs],
    )


def _top(highest: int, limit: int | None) -> int:
    return max(1, highest, limit if limit and limit <= _FAR * highest else 0)


def _bars(spread: Spread) -> tuple[list[int], int]:
    """The heights of the bars, and the top of their scale."""
    runs, bars = len(spread.values), min(len(spread.values), _COLUMNS)
    heights = [spread.values[ceil(n * runs / bars) - 1].value or 0 for n in range(1, bars + 1)]
    return heights, _top(heights[-1], spread.limit)


def _chart(
    summary: Summary, id: str, placed: list[tuple[float, LoggedEvent]], run: _Axis
) -> dict[str, object]:
    """Each agent has an axis of its own, from its first step to its last."""
    account, window = summary.accounts[id], summary.limits[id].window
    axis = run._replace(start=placed[0][0], end=placed[-1][0]) if placed else run
    columns: dict[float, int] = {}
    peak_x, peak_at, number = None, "", 0
    for offset, step in placed:
        number += isinstance(step, Call)
        if isinstance(step, Call) and step.own_window and step.context is not None:
            x = axis.x(offset)
            columns[x] = max(columns.get(x, 0), step.context)
            if not peak_at and step.context == account.peak_context.value:
                peak_x, peak_at = x, f"call {number:,}, at {axis.label(offset)}"
    return {
        "account": account,
        "who": text.who(summary, id),
        "over": summary.overflowed(id),
        "window": window,
        "top": _top(account.peak_context.value or 0, window),
        "axis": axis,
        "life": (run.x(axis.start), run.x(axis.end)),
        "calls": list(columns.items()),
        "peak_x": peak_x,
        "peak_at": peak_at,
        "compactions": [offset for offset, step in placed if isinstance(step, Compaction)],
        "refusals": [offset for offset, step in placed if isinstance(step, Overflow)],
    }

"""The page of an audit, with each agent's context over time."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

from budgetproof.audit import text
from budgetproof.audit.account import Account
from budgetproof.audit.record import Call, Compaction, Overflow
from budgetproof.audit.summary import Summary
from budgetproof.audit.timeline import Moment
from budgetproof.fixtures.phrases import one_line
from budgetproof.reports import render_page

_COLUMNS = 500
"""Calls that share one of these are drawn as their highest and their last."""
_TICKS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1_800, 3_600, 7_200, 21_600, 43_200, 86_400)
_MOST_TICKS = 5
_STATUS = {"within": "passed", "violated": "failed", "unknown": "undecided"}

Point = tuple[float, float]


@dataclass(frozen=True, slots=True)
class _Axis:
    """Seconds since the run's first step, or steps where the log has no clock."""

    start: float
    length: float
    timed: bool

    def offset(self, position: int, moment: Moment) -> float:
        return max(0.0, moment.time - self.start) if self.timed else position

    def x(self, offset: float) -> float:
        return round(round(_COLUMNS * offset / self.length) * 100 / _COLUMNS, 1)

    def label(self, offset: float) -> str:
        if not self.timed:
            return f"step {round(offset) + 1:,}"
        if offset < 60:
            return f"{round(offset, 1 if self.length > 1 else 3):g} s"
        minutes, seconds = divmod(round(offset), 60)
        parts = zip((*divmod(minutes, 60), seconds), ("h", "min", "s"), strict=True)
        return " ".join(f"{amount:,} {unit}" for amount, unit in parts if amount)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        fitting = (step for step in _TICKS if self.length < step * _MOST_TICKS)
        step = next(fitting, _TICKS[-1] * (int(self.length / _TICKS[-1] / _MOST_TICKS) + 1))
        offsets: list[float] = [*range(0, int(self.length) + 1, step)]
        offsets += [self.length] * (len(offsets) == 1)
        return [(self.x(offset), self.label(offset)) for offset in offsets]


@dataclass(frozen=True, kw_only=True)
class _Chart:
    """Places are percentages, from the left and from the top."""

    account: Account
    top: int
    window: int | None
    window_y: float
    line: list[Point]
    calls: list[Point]
    peak: Point | None
    compactions: list[float]
    refusals: list[float]
    notes: list[str]
    over: bool


def page(summary: Summary) -> str:
    times = [moment.time for moment in summary.moments if moment.time]
    timed = bool(times) and times[-1] > times[0]
    length = times[-1] - times[0] if timed else max(1, len(summary.moments) - 1)
    axis = _Axis(times[0] if timed else 0.0, length, timed)
    placed = defaultdict(list)
    for position, moment in enumerate(summary.moments):
        placed[moment.agent].append((axis.offset(position, moment), moment))
    return render_page(
        "audit.html",
        title=f"Audit of {one_line(summary.log.source)}",
        headline=text.headline(summary),
        warnings=list(map(one_line, summary.log.warnings)),
        verdict=text.verdict(summary),
        status=summary.judgement and _STATUS[summary.judgement.outcome],
        coverage=text.coverage(summary),
        covered=not summary.departures,
        spending=text.spending(summary),
        columns=text.columns(summary),
        charts=[_chart(summary, id, placed[id], axis) for id in summary.accounts],
        ticks=axis.ticks,
        start=timed and f"{datetime.fromtimestamp(axis.start, UTC):%Y-%m-%d %H:%M:%S} UTC",
    )


def _chart(summary: Summary, id: str, placed: list[tuple[float, Moment]], axis: _Axis) -> _Chart:
    account, window = summary.accounts[id], summary.limits[id].window
    highest = account.peak_context.value or 0
    top = max(1, highest, (summary.highest_context.value or 0) if window is None else window)

    def y(tokens: int) -> float:
        return round(100 * (1 - tokens / top), 1)

    columns: dict[float, tuple[int, int]] = {}
    peak, notes, number = None, [], 0
    for offset, (_, _, step) in placed:
        number += isinstance(step, Call)
        if isinstance(step, Call) and step.own_window and step.context is not None:
            x = axis.x(offset)
            columns[x] = (max(columns.get(x, (0, 0))[0], step.context), step.context)
            if peak is None and step.context == highest:
                peak = (x, y(highest))
                notes.append(f"Peak at call {number:,}, at {axis.label(offset)}.")
    compactions = [offset for offset, moment in placed if isinstance(moment.step, Compaction)]
    refusals = [offset for offset, moment in placed if isinstance(moment.step, Overflow)]
    for what, offsets in (("Compacted", compactions), ("Refused as too long", refusals)):
        more = f" and {len(offsets) - 3:,} more times" * (len(offsets) > 3)
        notes += [f"{what} at {', '.join(map(axis.label, offsets[:3]))}{more}."] * bool(offsets)
    # A context is known at its calls only, so it is drawn level until the next.
    line: list[Point] = []
    for x, contexts in columns.items():
        line += [(x, level) for _, level in line[-1:]] + [(x, y(each)) for each in contexts]
    return _Chart(
        account=account,
        top=top,
        window=window,
        window_y=y(window or 0),
        line=[point for index, point in enumerate(line) if not index or point != line[index - 1]],
        calls=[(x, y(most)) for x, (most, _) in columns.items()],
        peak=peak,
        compactions=sorted(set(map(axis.x, compactions))),
        refusals=sorted(set(map(axis.x, refusals))),
        notes=notes,
        over=summary.overflowed(id),
    )

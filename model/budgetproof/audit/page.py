"""The page of an audit, with each agent's context over time."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta

from budgetproof.audit import text
from budgetproof.audit.account import Account
from budgetproof.audit.record import Call, Compaction
from budgetproof.audit.summary import COLUMNS, Summary
from budgetproof.reports import render_page

_WIDTH, _HEIGHT = 400, 48
_STATUS = {"within": "passed", "violated": "failed", "unknown": "undecided"}


@dataclass(frozen=True, kw_only=True)
class _Chart:
    """In the units of the picture. All charts have the same two scales."""

    account: Account
    points: list[tuple[int, float]]
    compactions: list[int]
    window: float | None
    over: bool


def page(summary: Summary) -> str:
    moments = summary.moments
    times = [moment.time for moment in moments if moment.time]
    duration = times[-1] - times[0] if times else 0.0
    highest = summary.highest_context.value or 0
    windows = (agent.window or 0 for agent in summary.limits.values())
    top = max((window for window in windows if highest < window <= 2 * highest), default=highest)

    # Calls that share a column of the picture are drawn as their highest and their last.
    columns: dict[str, dict[int, tuple[int, int]]] = defaultdict(dict)
    compactions = defaultdict(set)
    for position, (_, agent, step) in enumerate(moments):
        x = round(_WIDTH * position / max(1, len(moments) - 1))
        if isinstance(step, Compaction):
            compactions[agent].add(x)
        elif isinstance(step, Call) and step.context is not None:
            peak, _ = columns[agent].get(x, (0, 0))
            columns[agent][x] = (max(peak, step.context), step.context)

    def y(tokens: int) -> float:
        return round(_HEIGHT * (1 - tokens / max(1, top)), 1)

    charts = []
    for id, account in summary.accounts.items():
        window = summary.limits[id].window
        points = [(x, y(tokens)) for x, pair in columns[id].items() for tokens in pair]
        charts.append(
            _Chart(
                account=account,
                points=list(dict.fromkeys(points)),
                compactions=sorted(compactions[id]),
                window=y(window) if window is not None and window <= top else None,
                over=window is not None and (account.peak_context.value or 0) > window,
            )
        )
    return render_page(
        "audit.html",
        title=f"Audit of {summary.log.source}",
        headline=text.headline(summary),
        warnings=summary.log.warnings,
        verdict=text.verdict(summary),
        status=summary.judgement and _STATUS[summary.judgement.outcome],
        coverage=text.coverage(summary),
        covered=not summary.departures,
        columns=COLUMNS,
        charts=charts,
        size=(_WIDTH, _HEIGHT),
        top=top,
        duration=str(timedelta(seconds=round(duration))) if duration else None,
    )

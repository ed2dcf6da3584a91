"""The page of `--html`: verdicts, and each schedule step by step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from budgetproof.fixtures.cast import Cast
from budgetproof.fixtures.gauges import broken_gauge, frames, gauges_of
from budgetproof.fixtures.phrases import conditions, one_line
from budgetproof.fixtures.stories import caption, find_breach
from budgetproof.reports.pages import render_page
from budgetproof.reports.rows import Row, tally
from budgetproof.results import Result
from budgetproof.vocabulary import Phase, Rules, Schedule


@dataclass(frozen=True)
class Entry:
    """A row, with the schedule that the page can play for it."""

    row: Row
    statement: str
    schedule: Schedule | None
    guarantee: str | None = None
    rules: Rules | None = None
    """Other rules to replay the schedule under."""
    caption: str = "Schedule"


def entry_of(result: Result, row: Row) -> Entry:
    """A result's counterexample, or else its witness."""
    if result.counterexample:
        guarantee = result.guarantee
        return Entry(
            row, result.statement, result.counterexample, guarantee, None, "Counterexample"
        )
    return Entry(row, result.statement, result.witness, caption="Witness")


def report_page(entries: Sequence[Entry], *, title: str) -> str:
    """The whole page. Its script builds each player from the data when it is first opened."""
    groups: dict[str, list[tuple[int, Entry]]] = {}
    for number, entry in enumerate(entries):
        groups.setdefault(entry.row.group, []).append((number, entry))
    playable = [number for number, entry in enumerate(entries) if entry.schedule]
    failed = [number for number, entry in enumerate(entries) if entry.row.status == "failed"]
    return render_page(
        "report.html",
        title=one_line(title),
        tally=tally([entry.row for entry in entries]),
        groups=groups,
        opened=(failed or playable)[:1],
        text=one_line,
        phases=[phase.name.lower() for phase in Phase],
        runs=[entry.schedule and _run(entry, entry.schedule) for entry in entries],
    )


def _run(entry: Entry, schedule: Schedule) -> dict[str, Any]:
    """Agents and gauges are given once; a step has only their indexes and what it changed."""
    history = frames(schedule, entry.rules)
    cast = Cast.of(schedule)
    agents = {name: index for index, name in enumerate(cast.agents)}
    moved = {gauge for frame in history for gauge in frame.readings}
    shown = [
        gauge
        for agent in cast.agents.values()
        for gauge in gauges_of(agent)
        if gauge in moved or gauge.limit is not None
    ]
    gauges = {gauge: index for index, gauge in enumerate(shown)}
    breach, number = find_breach(history, entry.guarantee)
    focus = breach and broken_gauge(breach, history[: number + 1])
    steps: list[list[object]] = []
    standing: set[tuple[str, str]] = set()
    for frame in history:
        step = frame.step
        notes = [["refused", f"Refused by {step.event.refused}: {step.refusal}"]] * bool(
            step.refusal
        )
        notes += [["skipped", f"Skipped: {step.skipped}"]] * bool(step.skipped)
        # A breach that lasts is noted when it begins.
        notes += [
            ["breach", f"Breaks {found.guarantee}: {found.reason}"]
            for found in step.breaches
            if found is breach or (found.guarantee, found.agent) not in standing
        ]
        standing |= {(found.guarantee, found.agent) for found in step.breaches}
        steps.append(
            [
                agents[step.event.agent],
                one_line(caption(frame, cast)),
                [[gauges[gauge], *reading] for gauge, reading in frame.readings.items()],
                [[agents[name], int(phase)] for name, phase in frame.phases.items()],
                [[kind, one_line(text)] for kind, text in notes],
            ]
        )
    return {
        "conditions": conditions(schedule, entry.rules),
        "agents": [
            [
                one_line(name),
                None if agent.parent is None else agents[agent.parent],
                one_line(cast.roles[name]),
            ]
            for name, agent in cast.agents.items()
        ],
        "gauges": [[agents[gauge.agent], gauge.kind, gauge.limit] for gauge in shown],
        "focus": gauges[focus] if focus else None,
        "start": number
        if breach
        else next((n for n, f in enumerate(history) if f.step.refusal), number),
        "steps": steps,
    }

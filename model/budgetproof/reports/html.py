"""The page of `--html`: verdicts, and each schedule step by step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from budgetproof.reports.answers import Answer
from budgetproof.reports.pages import render_page
from budgetproof.reports.phrases import conditions, one_line
from budgetproof.reports.rows import Row, folded, grouped, tally
from budgetproof.reports.stories.cast import Cast
from budgetproof.reports.stories.gauges import Frame, broken_gauge, frames, gauges_of
from budgetproof.reports.stories.telling import caption, find_breach
from budgetproof.reports.verdicts import advice, against_limit
from budgetproof.results import Result
from budgetproof.vocabulary import Agent, Phase, Rules, Schedule
from budgetproof.vocabulary.blocks import Blocks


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
    advice: Sequence[str] = ()
    """The worst case and the fixes, which stand before the story."""


def entry_of(result: Result, row: Row) -> Entry:
    """A result's counterexample, or else its witness."""
    lines = advice(result) if result.applies else []
    story = row.lines[: len(row.lines) - len(lines)]
    entry = Entry(replace(row, detail="\n".join(story)), result.statement, None, advice=lines)
    if not result.counterexample:
        return replace(entry, schedule=result.witness, caption="Witness")
    breaches = (x.partition(": ")[2] for x in story if x.startswith("Breaks "))
    gist = next(breaches, result.reason.split("\n")[-1] or row.summary)
    if result.worst:
        gist = f"{result.worst.agent}: {against_limit(result.worst)}"
    return replace(
        entry,
        row=replace(entry.row, summary=gist),
        schedule=result.counterexample,
        guarantee=result.guarantee,
        caption=f"Counterexample ({row.summary})",
    )


def report_page(
    entries: Sequence[Entry], *, title: str, answers: Mapping[str, Answer] | None = None
) -> str:
    """The whole page. Its script builds each player from the data when it is first opened."""
    rows, answers = [entry.row for entry in entries], answers or {}
    entries = [entry for entry in entries if entry.row.status != "inapplicable"]
    sections = [
        {
            "name": one_line(group),
            "answer": answers.get(group),
            "tally": tally(own),
            "entries": [each for each in enumerate(entries) if each[1].row.group == group],
            "idle": folded(own)[1],
        }
        for group, own in grouped(rows).items()
    ]
    playable = [number for number, entry in enumerate(entries) if entry.schedule]
    failed = [number for number, entry in enumerate(entries) if entry.row.status == "failed"]
    return render_page(
        "report.html",
        title=one_line(f"{title} {next(iter(answers))}" if len(answers) == 1 else title),
        tally=tally(rows),
        sections=sections,
        opened=(failed or playable)[:1],
        text=one_line,
        phases=[phase.name.lower() for phase in Phase],
        runs=[entry.schedule and _run(entry, entry.schedule) for entry in entries],
    )


def _run(entry: Entry, schedule: Schedule) -> dict[str, Any]:
    """Agents and gauges are given once; a step has only their indexes and what it changed."""
    history = frames(schedule, entry.rules)
    cast = Cast.of(schedule)
    # A block's frame has only the line of its last event, so no other copy can be drawn truly.
    partial = isinstance(schedule.events, Blocks) and any(frame.block for frame in history)
    seen = {name for frame in history for name in cast.line(frame.step.event.agent)}
    drawn = {name: x for name, x in cast.agents.items() if name in seen or not partial}
    agents = {name: index for index, name in enumerate(drawn)}
    moved = {gauge for frame in history for gauge in frame.readings}
    shown = [
        gauge
        for agent in drawn.values()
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
        notes = []
        if step.refusal:
            notes.append(["refused", f"Refused by {step.event.refused}: {step.refusal}"])
        if step.skipped:
            notes.append(["skipped", f"Skipped: {step.skipped}"])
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
    at_fault = (focus or breach or history[number].step.event).agent if history else None
    loopers = sorted((x for x in drawn.values() if x.loops), key=lambda x: x.name != at_fault)
    return {
        "conditions": conditions(schedule, entry.rules),
        "agents": [
            [
                one_line(name),
                None if agent.parent is None else agents[agent.parent],
                one_line(cast.roles[name]),
            ]
            for name, agent in drawn.items()
        ],
        "gauges": [[agents[x.agent], x.kind, x.limit, x.dollars] for x in shown],
        "partial": partial,
        "loop": next(filter(None, (_loop(x, history) for x in loopers)), None),
        "focus": gauges[focus] if focus else None,
        "start": number
        if breach
        else next((n for n, f in enumerate(history) if f.step.refusal), number),
        "steps": steps,
    }


def _loop(agent: Agent, history: Sequence[Frame]) -> dict[str, Any] | None:
    """Each call of a looping agent: its step, its history, what it needs, and if it compacts."""
    calls, held = [], 0
    for number, frame in enumerate(history):
        event, turn = frame.step.event, frame.turns.get(agent.name)
        if turn and event.agent == agent.name and event.kind in ("call", "compact"):
            room = event.tokens if event.kind == "call" else agent.summary.most
            calls += [[number, held, turn.sent + room, event.kind]] if turn.sent is not None else []
        held = turn.history if turn else held
    limits = {"window": agent.window, "trigger": agent.compact_at}
    return {"agent": one_line(agent.name), "limits": limits, "calls": calls} if calls else None

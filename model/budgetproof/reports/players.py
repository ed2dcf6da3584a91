"""What the page's scripts need to play a schedule, and to draw a loop."""

from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

from budgetproof.reports.phrases import amount, conditions, one_line
from budgetproof.reports.stories.cast import Cast
from budgetproof.reports.stories.gauges import (
    Frame,
    Gauge,
    as_told,
    broken_gauge,
    frames,
    gauges_of,
    listed,
)
from budgetproof.reports.stories.slots import with_slots
from budgetproof.reports.stories.telling import caption, find_breach
from budgetproof.results import Wait
from budgetproof.vocabulary import Agent, Breach, Rules, Schedule

_CALLS = ("call", "compact")


def player(
    schedule: Schedule,
    guarantee: str | None = None,
    rules: Rules | None = None,
    waits: Sequence[Wait] = (),
) -> dict[str, Any]:
    """Agents and gauges are given once; a step has only their indexes and what it changed.

    A schedule that is too large to list is `partial`. A step may then be a block, and is true only
    of its last event's agent and that one's ancestors.
    """
    whole, in_force = listed(schedule), rules or schedule.rules
    cast = Cast.of(whole or schedule)
    history = as_told(frames(whole or schedule, rules), schedule, in_force, guarantee)
    full = [(each.owner, each.limit) for each in waits if each.owner in cast.agents]
    slots = [Gauge(x, kind, cast.agents[x].slots) for x, kind in {*full} if kind == "slots"]
    slots = sorted(slots) if whole and not in_force.yield_slot else []
    for gauge in slots:
        history = list(with_slots(history, cast, gauge))
    breach, number = find_breach(history, guarantee)
    focus = broken_gauge(breach, history[: number + 1]) if breach else None
    shown = [*_worth_showing(cast, history, focus, full), *slots]
    focus = focus or next((x for pair in full for x in shown if (x.agent, x.kind) == pair), None)
    agents = {name: index for index, name in enumerate(cast.agents)}
    gauges = {gauge: index for index, gauge in enumerate(shown)}
    books = in_force.keeps_books or guarantee == "ledger-exact"
    steps = [
        [
            agents[frame.step.event.agent],
            one_line(caption(frame, cast)),
            [[gauges[x], *reading] for x, reading in frame.readings.items() if x in gauges],
            [[agents[name], int(phase)] for name, phase in frame.phases.items()],
            [[kind, one_line(text)] for kind, text in notes],
            # As text, since JavaScript would round a number of 16 digits.
            *map(str, dict.fromkeys([frame.number, frame.number + frame.count - 1])),
        ]
        for frame, notes in zip(history, _notes(history, breach, books=books), strict=True)
    ]
    at_fault = (focus or breach or history[number].step.event).agent if history else None
    loopers = sorted((x for x in cast.agents.values() if x.loops), key=lambda x: x.name != at_fault)
    refusals = (n for n, frame in enumerate(history) if frame.step.refusal)
    return {
        "conditions": conditions(schedule, rules),
        "agents": [
            [
                one_line(name),
                None if agent.parent is None else agents[agent.parent],
                one_line(cast.roles[name]),
            ]
            for name, agent in cast.agents.items()
        ],
        "gauges": [[agents[x.agent], x.kind, x.limit, x.dollars] for x in shown],
        "partial": whole is None,
        "loop": next(filter(None, (_loop(x, history) for x in loopers)), None),
        "focus": gauges[focus] if focus else None,
        "waits": [
            [agents.get(x.agent), one_line(f"{x.agent} waits for {x.owner}'s {x.limit}")]
            for x in waits
        ],
        "start": number if breach else next(refusals, number),
        "steps": steps,
    }


def fullest_picture(kind: str, schedule: Schedule) -> dict[str, Any] | None:
    """The calls of the copy of a looping kind that needs most in a run, and its subtree's bill."""
    whole = listed(schedule)
    cast, history = Cast.of(whole or schedule), frames(whole or schedule)
    readings = [(*each, frame) for frame in history for each in frame.readings.items()]
    needs = [
        (reading.truth, gauge.agent)
        for gauge, reading, frame in readings
        if gauge.at_calls and cast.roles[gauge.agent] == kind and frame.step.event.kind in _CALLS
    ]
    if not needs:
        return None
    agent = cast.agents[max(needs, key=itemgetter(0))[1]]
    title = f"{agent.name} in its fullest run found"
    if whole or agent.parent is None:  # Otherwise a block may have billed it unseen.
        bills = (y.truth for x, y, _ in readings if (x.agent, x.kind) == (agent.name, "spend"))
        bill = amount(max(bills, default=0), dollars=agent.dollars)
        title += f", which has cost {bill}{'' if agent.dollars else ' tokens'} so far"
    picture = _loop(agent, history)
    return picture and picture | {"title": one_line(title)}


def _worth_showing(
    cast: Cast, history: Sequence[Frame], focus: Gauge | None, full: Sequence[tuple[str, str]]
) -> Iterator[Gauge]:
    """Fuel is shown only where it runs out, since most designs do not state theirs."""
    moved = {gauge for frame in history for gauge in frame.readings}
    tripped = any(frame.step.event.refused == "breaker" for frame in history)
    for gauge in (gauge for agent in cast.agents.values() for gauge in gauges_of(agent)):
        idle = gauge.kind == "fuel" and not (tripped or (gauge.agent, "fuel") in full)
        if gauge == focus or (not idle and (gauge in moved or gauge.limit is not None)):
            yield gauge


def _notes(
    history: Sequence[Frame], breach: Breach | None, *, books: bool
) -> Iterator[list[tuple[str, str]]]:
    """A breach that lasts is noted when it begins. `books` that nobody keeps cannot be wrong."""
    standing: set[tuple[str, str]] = set()
    for step in (frame.step for frame in history):
        notes = []
        if step.refusal:
            notes.append(("refused", f"Refused by {step.event.refused}: {step.refusal}"))
        if step.skipped:
            notes.append(("skipped", f"Skipped: {step.skipped}"))
        found = [each for each in step.breaches if books or each.guarantee != "ledger-exact"]
        notes += [
            ("breach", f"Breaks {each.guarantee}: {each.reason}")
            for each in found
            if each is breach or (each.guarantee, each.agent) not in standing
        ]
        standing |= {(each.guarantee, each.agent) for each in found}
        yield notes


def _loop(agent: Agent, history: Sequence[Frame]) -> dict[str, Any] | None:
    """Each call of a looping agent: its step, its history, what it needs, its kind and its name."""
    calls = []
    for number, frame in enumerate(history):
        event, turn = frame.step.event, frame.turns.get(agent.name)
        begins = event.agent == agent.name and event.kind in _CALLS
        if begins and turn and turn.sent is not None:
            room = event.tokens if event.kind == "call" else agent.summary.most
            name = f"call {turn.calls:,}" if event.kind == "call" else "a compaction"
            calls.append([number, turn.sent, turn.sent + room, event.kind, name])
    limits = {"window": agent.window, "trigger": agent.compact_at}
    return {"agent": one_line(agent.name), "limits": limits, "calls": calls} if calls else None

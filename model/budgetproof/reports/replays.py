"""What the `replay` command says of a fixture."""

from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from budgetproof.fixtures import Fixture, Step
from budgetproof.fixtures.format import record_json, step_json
from budgetproof.fixtures.replaying import departure, unbroken
from budgetproof.reports.html import Entry
from budgetproof.reports.phrases import counted
from budgetproof.reports.rows import Row, Status
from budgetproof.reports.stories.gauges import Frame, frames
from budgetproof.reports.stories.telling import tell
from budgetproof.vocabulary import Event, Rules
from budgetproof.vocabulary.blocks import Blocks

MOST_EVENTS = 5_000_000
"""How many events of a schedule with blocks are replayed."""


class _Observer:
    """Sees every event of a replay, and keeps what the report says."""

    def __init__(self) -> None:
        self.events = 0
        self.departure: str | None = None
        self.broken: dict[str, None] = {}
        self.fates = Counter({"refused": 0, "skipped": 0})

    def __call__(self, recorded: Event, step: Step) -> None:
        self.departure = self.departure or departure(self.events, recorded, step)
        self.events += 1
        for breach in step.breaches:
            self.broken[breach.guarantee] = None
        if step.skipped or step.event.refused:
            self.fates["skipped" if step.skipped else "refused"] += 1


def judge(
    fixture: Fixture, rules: Rules | None, *, source: Path, group: Path
) -> tuple[Entry, dict[str, Any]]:
    """Replay a fixture: its entry in the reports, and its member of the JSON `results`."""
    schedule, seen, cut = fixture.schedule, _Observer(), ""
    if isinstance(events := schedule.events, Blocks) and events.size > MOST_EVENTS:
        schedule = replace(schedule, events=events[:MOST_EVENTS])
        cut = f"only the first {MOST_EVENTS:,} of {events.size:,} events were replayed"
    history = frames(schedule, rules, seen)
    broken = list(seen.broken)
    if rules is None:
        guarantee, last = fixture.breaks, history[-1].step if history else None
        reason = seen.departure or (None if cut else unbroken(fixture, last))
        label = "differs" if reason else "as recorded"
        success = f"breaks {guarantee}" if guarantee else ""
    else:
        guarantee = fixture.breaks if fixture.breaks in broken else next(iter(broken), None)
        reason = f"breaks {', '.join(broken)}" if broken else None
        label = "failed" if broken else "passed"
        success = "breaks no guarantee"
    status: Status = "failed" if reason else "undecided" if cut else "passed"
    unusual = (f"{count:,} {fate}" for fate, count in seen.fates.items() if count)
    fates = ", ".join([counted(seen.events, "event"), *unusual])
    row = Row(
        id=fixture.id,
        group=str(group),
        status=status,
        label="too long" if status == "undecided" else label,
        summary="; ".join(filter(None, [reason or cut or success, fates])),
        detail="\n".join(tell(schedule, history, guarantee, rules)),
    )
    record = {
        "id": fixture.id,
        "source": str(source),
        "passed": status == "passed",
        "reason": reason or cut,
        "breaks": fixture.breaks,
        "broken": broken,
        "steps": [_frame_json(frame) for frame in history],
    }
    return Entry(row, fixture.statement, schedule, guarantee, rules), record


def _frame_json(frame: Frame) -> dict[str, Any]:
    step = frame.step
    facts = {
        "refusal": step.refusal,
        "skipped": step.skipped,
        "breaches": [asdict(breach) for breach in step.breaches],
    }
    last = record_json(step.event) | {key: value for key, value in facts.items() if value}
    if frame.block is None:
        return last
    return step_json(frame.block) | {"last": last, "astray": dict(frame.astray)}

"""What the `replay` command says of a fixture."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from budgetproof.fixtures import Fixture, Step, mismatch, replay, story
from budgetproof.fixtures.format import record_json
from budgetproof.fixtures.phrases import counted
from budgetproof.reports.html import Entry
from budgetproof.reports.rows import Row
from budgetproof.vocabulary import Rules


def judge(
    fixture: Fixture, rules: Rules | None, *, source: Path, group: Path
) -> tuple[Entry, dict[str, Any]]:
    """Replay a fixture: its entry in the reports, and its member of the JSON `results`."""
    steps = replay(fixture.schedule, rules)
    broken = list(dict.fromkeys(breach.guarantee for step in steps for breach in step.breaches))
    if rules is None:
        guarantee, reason = fixture.breaks, mismatch(fixture, steps)
        label = "differs" if reason else "as recorded"
        success = f"breaks {guarantee}" if guarantee else ""
    else:
        guarantee = fixture.breaks if fixture.breaks in broken else next(iter(broken), None)
        reason = f"breaks {', '.join(broken)}" if broken else None
        label = "failed" if broken else "passed"
        success = "breaks no guarantee"
    row = Row(
        id=fixture.id,
        group=str(group),
        status="failed" if reason else "passed",
        label=label,
        summary="; ".join(filter(None, [reason or success, _fates(steps)])),
        detail="\n".join(story(fixture.schedule, guarantee, rules=rules)),
    )
    record = {
        "id": fixture.id,
        "source": str(source),
        "passed": reason is None,
        "reason": reason or "",
        "breaks": fixture.breaks,
        "broken": broken,
        "steps": [_step_json(step) for step in steps],
    }
    return Entry(row, fixture.statement, fixture.schedule, guarantee, rules), record


def _fates(steps: Sequence[Step]) -> str:
    fates = {
        "refused": sum(step.event.refused is not None for step in steps),
        "skipped": sum(bool(step.skipped) for step in steps),
    }
    unusual = (f"{count:,} {fate}" for fate, count in fates.items() if count)
    return ", ".join([counted(len(steps), "event"), *unusual])


def _step_json(step: Step) -> dict[str, Any]:
    facts = {
        "refusal": step.refusal,
        "skipped": step.skipped,
        "breaches": [asdict(breach) for breach in step.breaches],
    }
    return record_json(step.event) | {key: value for key, value in facts.items() if value}

"""Findings in words and as JSON."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict
from textwrap import fill, shorten
from typing import Any

from budgetproof.conformance.findings import Finding
from budgetproof.conformance.protocol import COUNTS, LIMITS, REPORTS
from budgetproof.conformance.trial import BILLS, Exchange
from budgetproof.fixtures.format import MISTAKE, record_json
from budgetproof.reports import Row
from budgetproof.reports.phrases import amount, one_line
from budgetproof.reports.stories.cast import Cast
from budgetproof.reports.stories.telling import Answered, tell_answers
from budgetproof.vocabulary import Rules

NOT_VACUOUS = "something-is-prevented"
VACUOUS = "the code prevented nothing, so the run is no pass"


def rows_of(findings: Sequence[Finding], waived: Collection[str]) -> list[Row]:
    """Failures last, where a terminal leaves them in view. An empty run gets an undecided row."""
    order = sorted(findings, key=lambda each: (each.failed, each.outcome != "unsupported"))
    rows = [row_of(finding, waived=finding.fixture.id in waived) for finding in order]
    if vacuous(findings) and all(row.status == "passed" for row in rows):
        rows.append(Row(id=NOT_VACUOUS, status="undecided", summary=VACUOUS))
    return rows


def vacuous(findings: Iterable[Finding]) -> bool:
    """Code that was never seen to stop anything has not passed."""
    return not any(finding.outcome == "prevented" for finding in findings)


def _excess(finding: Finding) -> str:
    billed = finding.breach is not None and finding.breach.guarantee == "spend-bounded"
    dollars = billed and finding.fixture.schedule.tree.agents[0].dollars
    return amount(finding.overshoot or 0, dollars=dollars, round_up=True)


def row_of(finding: Finding, *, waived: bool) -> Row:
    """`waived` says that the user accepts a failure of this fixture."""
    words = finding.outcome.replace("-", " ")
    over = "" if finding.overshoot is None else f": {_excess(finding)} over"
    return Row(
        id=finding.fixture.id,
        status="failed" if finding.failed and not waived else "passed",
        label=f"{words} but waived" if finding.failed and waived else words,
        summary=finding.reason + over,
        detail="\n".join(_story(finding)) if finding.failed else "",
    )


def finding_json(finding: Finding, *, waived: bool) -> dict[str, Any]:
    return {
        "id": finding.fixture.id,
        "outcome": finding.outcome,
        "waived": waived and finding.failed,
        "reason": finding.reason,
        "hint": _hint(finding),
        "breach": asdict(finding.breach) if finding.breach else None,
        "overshoot": finding.overshoot,
        "steps": [
            {"step": step.number, **record_json(step.event), "refused": step.refusal}
            | ({"dropped": step.dropped} if step.dropped else {})
            for step in finding.steps
        ],
    }


def unsupported_lines(findings: Iterable[Finding]) -> list[str]:
    """The unsupported fixtures, counted by reason. A fixture may lack several things of a kind."""
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        if finding.outcome == "unsupported":
            groups.setdefault(_heading(finding), []).append(finding)
    if not groups:
        return []
    lines = [f"Unsupported, so not played: {sum(map(len, groups.values())):,}"]
    for heading, group in sorted(groups.items(), key=lambda each: -len(each[1])):
        lacks = Counter(name for finding in group for name in finding.lacks).most_common()
        counts = ", ".join(f"{name} ({count})" for name, count in lacks)
        line = f"{len(group):5,}  {one_line(heading)}{': ' if counts else ''}{counts}"
        lines.append(fill(line, 100, subsequent_indent=" " * 7, break_on_hyphens=False))
    return lines


def _heading(finding: Finding) -> str:
    if not finding.lacks:
        return finding.reason
    if finding.lacks[0] in (*LIMITS, *COUNTS, *REPORTS):
        return "the adapter lacks a limit or a report"
    return "the adapter lacks an event"


def rules_table(rules: Rules) -> str:
    """The `[rules]` table of a design."""
    lines = ["# The rules that the code appears to enforce. The others were not seen.", "[rules]"]
    for rule, mode in rules.enforced().items():
        lines.append(f"{rule} = true" if mode is True else f'{rule} = "{mode}"')
    return "\n".join(lines)


def _story(finding: Finding) -> list[str]:
    fixture = finding.fixture
    lines = tell_answers(Cast(fixture.schedule.tree), map(_answered, finding.steps))
    return [*lines, fill(hint, 100)] if (hint := _hint(finding)) else lines


def _hint(finding: Finding) -> str:
    """What to look for in code that has failed a fixture."""
    if finding.enlarged:
        return "It passes with small figures, so look for rounding, floats or a threshold."
    if finding.cut_short:
        return "It passes until its agents end early, so see what is reported of such an ending."
    fixture = finding.fixture
    return one_line(fixture.statement) if finding.failed and fixture.id.startswith(MISTAKE) else ""


def _answered(step: Exchange) -> Answered:
    if step.dropped:
        return Answered(step.number, step.event, f"the code drops {step.dropped:,}")
    if step.refusal is None:
        return Answered(step.number, step.event)
    verb = "raises" if step.event.kind in BILLS else "refuses"
    return Answered(step.number, step.event, f"the code {verb}", f": {shorten(step.refusal, 100)}")

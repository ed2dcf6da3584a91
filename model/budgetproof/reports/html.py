"""The page of `--html`: verdicts, and each schedule step by step."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from budgetproof.reports.answers import Answer
from budgetproof.reports.pages import render_page
from budgetproof.reports.phrases import counted, one_line
from budgetproof.reports.players import fullest_picture, player
from budgetproof.reports.rows import URGENCY, Row, grouped, tally
from budgetproof.reports.verdicts import advice, against_limit
from budgetproof.results import Result, Wait
from budgetproof.vocabulary import Phase, Rules, Schedule

_COLUMNS = re.compile(r"((?:\d+(?:-\d+)?)? {2,})(.*?)( {3,}.*)?")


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
    waits: Sequence[Wait] = ()


def entry_of(result: Result, row: Row) -> Entry:
    """A result's counterexample, or else its witness."""
    lines = advice(result) if result.applies else []
    if result.waits:  # Who waits for whom is the end of the story.
        lines = lines[len(result.reason.split("\n")) :]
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
        waits=result.waits,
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
            "status": min((row.status for row in own), key=URGENCY.index),
            "entries": [each for each in enumerate(entries) if each[1].row.group == group],
            "idle": [row for row in own if row.status == "inapplicable"],
            "loops": _pictures(answers[group]) if group in answers else [],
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
        counted=counted,
        columns=_columns,
        phases=[phase.name.lower() for phase in Phase],
        runs=[x.schedule and player(x.schedule, x.guarantee, x.rules, x.waits) for x in entries],
    )


def _pictures(answer: Answer) -> list[object]:
    return [found for each in answer.fullest.items() if (found := fullest_picture(*each))]


def _columns(story: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Each line as its numbers, its action and its remark, for a narrow screen to wrap apart."""
    for line in story:
        found = _COLUMNS.fullmatch(line)
        yield found.groups("") if found else ("", line, "")

"""Violations as workflow commands, which GitHub Actions shows beside the lines of a design."""

from collections.abc import Iterator, Mapping, Sequence

from budgetproof.reports.answers import change_text
from budgetproof.reports.phrases import one_line
from budgetproof.results import Result, Summary

_IN_TEXT = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_IN_PROPERTY = _IN_TEXT | {":": "%3A", ",": "%2C"}


def annotations(
    file: str, summary: Summary, results: Sequence[Result], lines: Mapping[str, int]
) -> Iterator[str]:
    """One at the line of each key that the remedy changes, or else one for the whole file."""
    failed = [x.id for x in results if x.source == summary.source and x.failed and x.counts]
    if not failed:
        return
    changes = summary.remedy or ()
    opening = "To pass" if len(changes) == 1 else f"As one of {len(changes)} changes"
    messages = [
        (
            lines.get(change.key, 1),
            f"{opening}, change this here and in your agent:"
            f" {change.key.removeprefix('agents.')} {change_text(change)}",
        )
        for change in changes
    ]
    for line, text in messages or [(1, "The report in the log has the run that breaks it.")]:
        properties = {"file": file, "line": str(line), "title": f"Violated: {', '.join(failed)}"}
        listed = ",".join(f"{key}={_escaped(x, _IN_PROPERTY)}" for key, x in properties.items())
        yield f"::error {listed}::{_escaped(one_line(text), _IN_TEXT)}"


def _escaped(text: str, escapes: Mapping[str, str]) -> str:
    return "".join(escapes.get(character, character) for character in text)

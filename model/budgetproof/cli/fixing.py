"""`check --fix`, and the lines of a design that its remedy changes."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import unified_diff
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from budgetproof.designs import Design, limits, parse_design
from budgetproof.editing.writing import edited, with_changes
from budgetproof.files import write_text
from budgetproof.reports.annotations import annotations
from budgetproof.reports.phrases import one_line
from budgetproof.results import Change, Result, Summary
from budgetproof.validation import read_text
from budgetproof.vocabulary import InputError


class Source(NamedTuple):
    """A design file as it was read, with its byte order mark if it has one."""

    path: Path
    text: str
    design: Design

    @staticmethod
    def read(path: Path) -> "Source":
        text = _text_of(path)
        return Source(path, text, parse_design(text, str(path)))

    def remedied(self, summary: Summary) -> str:
        changes = {change.key: change.value for change in summary.remedy or ()}
        return with_changes(self.text, self.design, changes)

    def line_of(self, change: Change) -> int:
        """The first that a change alters, or else the one after which it is added."""
        changed = edited(self.text, self.design, {change.key: change.value})
        old, new = self.text.split("\n"), changed.split("\n")
        same = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False))))
        return max(same, 1) if len(new) > len(old) else same + 1


def annotate(
    sources: Sequence[Source], summaries: Sequence[Summary], results: Sequence[Result]
) -> Iterator[str]:
    """The lines for GitHub Actions, which wants paths from the root of the repository."""
    for source, summary in zip(sources, summaries, strict=True):
        file = os.path.relpath(source.path, os.environ.get("GITHUB_WORKSPACE") or os.curdir)
        lines = {}
        with suppress(InputError):
            lines = {change.key: source.line_of(change) for change in summary.remedy or ()}
        yield from annotations(file, summary, results, lines)


def _text_of(path: Path) -> str:
    return read_text(path, limit=limits.FILE_BYTES, keep_mark=True)


def refuse_unwritable(paths: Sequence[Path]) -> None:
    """Before any work. A file that does not exist is left for its reader to report."""
    for path in paths:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: --fix can only change a regular file")


def write_remedies(sources: Sequence[Source], summaries: Sequence[Summary]) -> Iterator[str]:
    """Gives the lines to show. No file is written unless all the texts could be made."""
    pairs = zip(sources, summaries, strict=True)
    texts = [(source, source.remedied(summary)) for source, summary in pairs if summary.remedy]
    for source, _ in texts:
        if _text_of(source.path) != source.text:
            raise InputError(f"{source.path}: it changed during the check, so nothing was written")
        if not os.access(source.path, os.W_OK):
            raise InputError(f"{source.path}: cannot write: it is read-only")
    for source, text in texts:
        write_text(source.path, text)
        name = str(source.path)
        lines = unified_diff(source.text.splitlines(), text.splitlines(), name, name, lineterm="")
        yield from ("", *(one_line(line.expandtabs()) for line in lines), "")
        yield one_line(f"Wrote the remedy to {name}. Your agent's own settings must follow it.")
    if not texts:
        yield "--fix: there is no remedy to write, so nothing was changed."

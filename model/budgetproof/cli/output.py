"""How a command ends: it prints its results, writes its reports and exits."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NoReturn

import typer

from budgetproof.cli.common import Exit, print_json
from budgetproof.files import write_text
from budgetproof.fixtures.phrases import one_line
from budgetproof.reports import Row, junit_xml, markdown_text
from budgetproof.reports.html import entry_of, report_page
from budgetproof.reports.text import text_lines
from budgetproof.reports.verdicts import result_json, row_of
from budgetproof.results import Result

_FEW = 5


def finish(
    results: Sequence[Result],
    *,
    title: str,
    as_json: bool,
    html: Path | None = None,
    junit: Path | None = None,
    markdown: Path | None = None,
    extra: Mapping[str, object] | None = None,
) -> NoReturn:
    """Report results. `extra` is added to the JSON object."""
    rows = [row_of(result) for result in results]
    if html:
        write_text(html, report_page(list(map(entry_of, results, rows)), title=title))
    document = {"results": list(map(result_json, results)), **(extra or {})} if as_json else None
    # Of many results, the violations that were expected take one line each.
    routine = {
        row
        for result, row in zip(results, rows, strict=True)
        if len(results) > _FEW and result.verdict == result.expected == "violated"
    }
    finish_rows(
        rows,
        title=title,
        document=document,
        junit=junit,
        markdown=markdown,
        expand=lambda row: row not in routine,
    )


def finish_rows(
    rows: Sequence[Row],
    *,
    title: str,
    document: Mapping[str, object] | None,
    junit: Path | None = None,
    markdown: Path | None = None,
    expand: Callable[[Row], bool] | None = None,
) -> NoReturn:
    """Write the files, print the JSON `document` or else the rows, and exit by the worst status.

    `expand` says whose detail is printed. By default that is every row of a few, and of many only
    those that did not pass.
    """
    if junit:
        write_text(junit, junit_xml(rows, title=title))
    if markdown:
        write_text(markdown, markdown_text(rows, title=title))
    if document is not None:
        print_json(document)
    else:
        colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        expand = expand or (lambda row: len(rows) <= _FEW or row.status != "passed")
        print("\n".join(text_lines(rows, title=title, colour=colour, expand=expand)))
    statuses = {row.status for row in rows}
    if "failed" in statuses:
        raise typer.Exit(Exit.FAILED)
    raise typer.Exit(Exit.UNDECIDED if "undecided" in statuses else Exit.OK)


@contextmanager
def progress(total: int, label: str) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each of `total` tasks. Only a terminal shows the count."""
    if not sys.stderr.isatty():
        yield lambda: None
        return
    counts = count()

    def advance() -> None:
        print(
            f"\r\x1b[K{one_line(label)} {next(counts)}/{total}", end="", file=sys.stderr, flush=True
        )

    advance()
    try:
        yield advance
    finally:
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)

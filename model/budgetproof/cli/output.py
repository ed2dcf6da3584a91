"""How a command ends: it prints its results, writes its reports and exits."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from threading import Lock
from typing import NoReturn

import typer

from budgetproof.cli.common import Exit, print_json
from budgetproof.files import write_text
from budgetproof.reports import Row, junit_xml, markdown_text
from budgetproof.reports.answers import answer_of, in_order, summary_json
from budgetproof.reports.phrases import one_line
from budgetproof.reports.text import text_lines
from budgetproof.reports.verdicts import result_json, row_of
from budgetproof.results import Result, Summary, exit_code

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
    summaries: Sequence[Summary] = (),
) -> NoReturn:
    """Report results. `extra` is added to the JSON object.

    With `summaries`, each design's report opens with its answer, and its violations come first.
    """
    document = None
    if as_json:
        designs = {"designs": list(map(summary_json, summaries))} if summaries else {}
        document = {"results": list(map(result_json, results)), **designs, **(extra or {})}
    answers = {summary.source: answer_of(summary, results) for summary in summaries}
    results = in_order(results) if summaries else results
    told = results if html or junit or markdown or not as_json else []  # The JSON has no stories.
    rows = list(map(row_of, told))
    if html:
        from budgetproof.reports.html import entry_of, report_page  # Most runs write no page.

        entries = list(map(entry_of, results, rows))
        write_text(html, report_page(entries, title=title, answers=answers), "html")
    # Beside a remedy, each guarantee's own fixes are only in the JSON and on the page.
    remedied = {source for source, answer in answers.items() if answer.remedy}
    for place, result in enumerate(told):
        if result.source in remedied and (result.fixes or result.rule_fixes):
            rows[place] = row_of(replace(result, fixes=(), rule_fixes=()))
    # Of many results, the violations that were expected take one line each.
    routine = {
        row
        for result, row in zip(told, rows, strict=True)
        if len(results) > _FEW and result.verdict == result.expected == "violated"
    }
    finish_rows(
        rows,
        title=title,
        document=document,
        junit=junit,
        markdown=markdown,
        expand=lambda row: row not in routine,
        openings={source: answer.lines for source, answer in answers.items()},
        closings={source: answer.remedy for source, answer in answers.items()},
        code=exit_code(results, summaries),
    )


def finish_rows(
    rows: Sequence[Row],
    *,
    title: str,
    document: Mapping[str, object] | None,
    junit: Path | None = None,
    markdown: Path | None = None,
    expand: Callable[[Row], bool] | None = None,
    openings: Mapping[str, Sequence[str]] | None = None,
    closings: Mapping[str, Sequence[str]] | None = None,
    code: int | None = None,
) -> NoReturn:
    """Write the files, print the JSON `document` or else the rows, and exit by the worst status.

    `expand` says whose detail is printed. By default that is every row of a few, and of many only
    those that did not pass. Verdicts bring their own exit `code`, from the kernel.
    """
    if junit:
        told = {x: [*lines, *(closings or {}).get(x, ())] for x, lines in (openings or {}).items()}
        write_text(junit, junit_xml(rows, title=title, openings=told), "junit")
    if markdown:
        text = markdown_text(rows, title=title, openings=openings, closings=closings)
        write_text(markdown, text, "markdown")
    if document is not None:
        print_json(document)
    else:
        colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        expand = expand or (lambda row: len(rows) <= _FEW or row.status != "passed")
        lines = text_lines(
            rows, title=title, colour=colour, expand=expand, openings=openings, closings=closings
        )
        print("\n".join(lines))
    if code is not None:
        raise typer.Exit(code)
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


@contextmanager
def announcing(*, sources: bool) -> Iterator[Callable[[Result], None]]:
    """Yield a function that shows a verdict on a terminal at once, until the report replaces it."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    size, lock, shown = shutil.get_terminal_size(), Lock(), list[str]()
    over = False

    def announce(result: Result) -> None:
        word = result.verdict if result.verdict == "proved" else result.verdict.upper()
        line = one_line(f"{result.source}: " * sources + f"{result.id:<20} {word}")
        with lock:
            if result.applies and not over:
                shown.append(line)
                print(line[-(size.columns - 1) :], file=sys.stderr, flush=True)

    try:
        yield announce
    finally:
        with lock:
            over = True
            print("\r" + "\x1b[A" * len(shown) + "\x1b[J", end="", file=sys.stderr, flush=True)

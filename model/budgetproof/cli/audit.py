"""`budgetproof audit`."""

import os
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from budgetproof import files
from budgetproof.audit import text
from budgetproof.audit.draft import draft
from budgetproof.audit.page import page, page_of_runs
from budgetproof.audit.readers import read_logs
from budgetproof.audit.spread import Runs
from budgetproof.audit.summary import document, summarise
from budgetproof.cli.common import Exit, Force, Html, Json, print_json
from budgetproof.designs import forms, load_design, parse_design
from budgetproof.reports.phrases import one_line
from budgetproof.vocabulary import InputError

_EXITS = {"violated": Exit.FAILED, "unknown": Exit.UNDECIDED, "within": Exit.OK, None: Exit.OK}


def command(
    logs: Annotated[
        list[str],
        typer.Argument(
            metavar="LOG...",
            help="Files or folders of Claude Code, Codex, Gemini CLI, OpenTelemetry or Langfuse; "
            "or the URL of shared books.",
        ),
    ],
    window: Annotated[
        str | None, typer.Option(metavar="TOKENS", help="Every agent's window, such as 200k.")
    ] = None,
    spend: Annotated[
        str | None,
        typer.Option(metavar="AMOUNT", help="The most that a run may be billed: 2M, or '$10'."),
    ] = None,
    design: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take limits and ranges from a design.")
    ] = None,
    draft_file: Annotated[
        Path | None,
        typer.Option("--draft", metavar="FILE", help="Write a design that holds the run."),
    ] = None,
    html: Html = None,
    as_json: Json = False,
    force: Force = False,
) -> None:
    """Account for real runs, judge them against limits, and draft a design from them."""
    window_limit = None if window is None else forms.figure(window, ("--window",))
    spend_limit = None if spend is None else _spend(spend)
    _protect([*map(Path, logs), design], draft_file, html, force)
    loaded = load_design(design) if design else None
    read = read_logs(logs)
    _protect(read.files, draft_file, html, force)
    runs = [summarise(log, loaded, window_limit, spend_limit) for log in read.runs]
    for warning in dict.fromkeys([*read.skipped, *(x for log in read.runs for x in log.warnings)]):
        print(f"budgetproof: warning: {one_line(warning)}", file=sys.stderr)
    many = Runs(runs)
    named = shlex.quote(str(design or draft_file)) if design or draft_file else None
    if draft_file:
        drafted = draft(runs, window_limit, spend_limit)
        parse_design(drafted, f"{draft_file}: not written, as no design can hold the run")
        files.write_text(draft_file, files.sealed(drafted))
    if html:
        files.write_text(
            html, page(runs[0]) if len(runs) == 1 else page_of_runs(many, named), "html"
        )
    if as_json:
        whole = many.document() if len(runs) > 1 or len(logs) > 1 else document(runs[0])
        print_json({**whole, "draft": draft_file and {"file": str(draft_file)}})
    else:
        lines = list(text.lines(runs[0]) if len(runs) == 1 else text.lines_of_runs(many, named))
        if draft_file:
            lines += ["", f"Wrote {draft_file}. Review its assumed figures, then run `check`."]
        print("\n".join(map(one_line, lines)))
    raise typer.Exit(_EXITS[many.outcome])


def _protect(
    inputs: Iterable[Path | None], draft: Path | None, html: Path | None, force: bool
) -> None:
    """No output replaces an input, or any JSON file: readers look into a log's neighbours too."""
    outputs = (Path(os.path.realpath(each)) for each in (draft, html) if each)
    logs = [each for each in outputs if each.suffix in (".json", ".jsonl") and each.is_file()]
    files.Guard([*inputs, *logs], force=force).allow(draft=draft, html=html)


def _spend(written: str) -> int:
    if not written.strip():
        raise InputError("--spend: is empty; put dollars in single quotes, as in '$10'")
    return forms.spend(written, ("--spend",))

"""`budgetproof audit`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from budgetproof import files
from budgetproof.audit import text
from budgetproof.audit.draft import draft
from budgetproof.audit.judge import Dollars
from budgetproof.audit.readers import read_logs
from budgetproof.audit.summary import Summary, document, summarise
from budgetproof.cli.common import Exit, Force, Html, Json, print_json
from budgetproof.designs import load_design, parse_design
from budgetproof.designs.forms import FIGURE
from budgetproof.fixtures.phrases import one_line
from budgetproof.prices import parse_dollars
from budgetproof.vocabulary import InputError

_EXITS = {"violated": Exit.FAILED, "unknown": Exit.UNDECIDED, "within": Exit.OK}
"""The worst outcome first."""


def command(
    logs: Annotated[
        list[Path],
        typer.Argument(
            metavar="LOG...",
            help="Files or folders of Claude Code, Codex, Gemini CLI, OpenTelemetry or Langfuse.",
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
    window_limit = None if window is None else int(FIGURE.read(window, ("--window",)))
    spend_limit = None if spend is None else _spend(spend)
    guard = files.Guard([*logs, design], reading=(".json", ".jsonl"), force=force)
    guard.allow(draft=draft_file, html=html)
    loaded = load_design(design) if design else None
    skipped: list[str] = []
    runs = [summarise(log, loaded, window_limit, spend_limit) for log in read_logs(logs, skipped)]
    if html and len(runs) > 1:
        raise InputError(f"--html: a page shows one run, and there are {len(runs):,}; name one log")
    for warning in (*skipped, *(warning for run in runs for warning in run.log.warnings)):
        print(f"budgetproof: warning: {one_line(warning)}", file=sys.stderr)
    outcomes = {run.judgement.outcome for run in runs if run.judgement}
    outcome = next((each for each in _EXITS if each in outcomes), None)
    drafted = draft(runs, window_limit, spend_limit) if draft_file else None
    if draft_file and drafted:
        parse_design(drafted.text, f"{draft_file}: not written, as no design can hold the run")
        files.write_text(draft_file, files.sealed(drafted.text))
    if html:
        from budgetproof.audit.page import page

        files.write_text(html, page(runs[0]), "html")
    if as_json:
        several = len(runs) > 1 or len(logs) > 1
        documents = [document(run) for run in runs]
        whole = {"outcome": outcome, "runs": documents} if several else documents[0]
        print_json({**whole, "draft": drafted and drafted.document()})
    else:
        lines = _lines(runs)
        if drafted:
            lines += ["", f"Wrote {draft_file}. Review its assumed figures, then run `check`."]
            lines += [f"  {sentence}" for sentence in drafted.outlook]
        print("\n".join(map(one_line, lines)))
    raise typer.Exit(_EXITS[outcome] if outcome else Exit.OK)


def _lines(runs: list[Summary]) -> list[str]:
    if len(runs) == 1:
        return list(text.lines(runs[0]))
    return [line for run in runs for line in text.brief(run)]


def _spend(written: str) -> int | Dollars:
    if not written.strip():
        raise InputError("--spend: is empty; put dollars in single quotes, as in '$10'")
    if "$" not in written:
        return int(FIGURE.read(written, ("--spend",)))
    try:
        return Dollars(parse_dollars(written))
    except InputError as error:
        raise InputError(f"--spend: {error}") from error

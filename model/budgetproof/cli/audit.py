"""`budgetproof audit`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from budgetproof import files
from budgetproof.audit import text
from budgetproof.audit.draft import draft
from budgetproof.audit.readers import read_log
from budgetproof.audit.summary import document, summarise
from budgetproof.cli.common import Exit, Html, Json, print_json, printable
from budgetproof.designs import load_design, parse_design
from budgetproof.designs.forms import FIGURE

_EXITS = {"within": Exit.OK, "violated": Exit.FAILED, "unknown": Exit.UNDECIDED}


def command(
    log: Annotated[
        Path,
        typer.Argument(help="A Claude Code transcript or an OpenTelemetry trace, or its folder."),
    ],
    window: Annotated[
        str | None, typer.Option(metavar="TOKENS", help="Every agent's window, such as 200k.")
    ] = None,
    spend: Annotated[
        str | None, typer.Option(metavar="TOKENS", help="The most that the run may be billed.")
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
) -> None:
    """Account for a real run, judge it against limits, and draft a design from it."""
    window_limit, spend_limit = _tokens(window, "--window"), _tokens(spend, "--spend")
    files.check_outputs(draft_file, inputs=[log, design], spared=files.LOGS)
    files.check_outputs(html, inputs=[log, design, draft_file])
    loaded = load_design(design) if design else None
    summary = summarise(read_log(log), loaded, window_limit, spend_limit)
    for warning in summary.log.warnings:
        print(f"budgetproof: warning: {printable(warning)}", file=sys.stderr)
    if draft_file:
        drafted = draft(
            summary.accounts, partial=summary.log.partial, window=window_limit, spend=spend_limit
        )
        parse_design(drafted, f"{draft_file}: not written, as the run is too large for a design")
        files.write_text(draft_file, drafted)
    if html:
        from budgetproof.audit.page import page

        files.write_text(html, page(summary))
    if as_json:
        print_json(document(summary))
    else:
        print(printable("\n".join(text.lines(summary))))
        if draft_file:
            print(printable(f"\nWrote {draft_file}. Review its assumed figures, then run `check`."))
    raise typer.Exit(_EXITS[summary.judgement.outcome] if summary.judgement else Exit.OK)


def _tokens(written: str | None, option: str) -> int | None:
    return None if written is None else int(FIGURE.read(written, (option,)))

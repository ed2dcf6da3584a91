"""`budgetproof replay`: run schedules on the reference."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import typer

from budgetproof.cli.common import Force, Html, Json, Junit, Markdown
from budgetproof.cli.output import finish_rows
from budgetproof.files import Guard, write_text
from budgetproof.fixtures.reading import load_all
from budgetproof.reports.html import report_page
from budgetproof.reports.replays import judge
from budgetproof.vocabulary import ALL, NONE


def command(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE",
            help="Fixtures, folders of them, or the output of check --json or prove --json.",
        ),
    ],
    rules: Annotated[
        Literal["all", "none"] | None,
        typer.Option(help="Replace the recorded rules and faults; then no guarantee may break."),
    ] = None,
    as_json: Json = False,
    html: Html = None,
    junit: Junit = None,
    markdown: Markdown = None,
    force: Force = False,
) -> None:
    """Run schedules on the reference implementation. Loads no solver."""
    Guard(paths, reading=[".json"], force=force).allow(html=html, junit=junit, markdown=markdown)
    chosen = {"all": ALL, "none": NONE, None: None}[rules]
    loaded = [found for path in paths for found in load_all(path)]
    # A file that holds several schedules is a group of its own.
    counts = Counter(file for file, _ in loaded)
    judged = [
        judge(fixture, chosen, source=file, group=file if counts[file] > 1 else file.parent)
        for file, fixture in loaded
    ]
    title = f"replay --rules {rules}" if rules else "replay"
    entries = [entry for entry, _ in judged]
    if html:
        write_text(html, report_page(entries, title=title), "html")
    finish_rows(
        [entry.row for entry in entries],
        title=title,
        document={"results": [record for _, record in judged]} if as_json else None,
        junit=junit,
        markdown=markdown,
    )

"""`budgetproof diff`."""

import re
from fractions import Fraction
from pathlib import Path
from typing import Annotated

import typer

from budgetproof.cli.common import Exit, Force, Jobs, Json, Junit, Markdown, Timeout
from budgetproof.cli.output import finish_rows, progress
from budgetproof.files import Guard, write_text
from budgetproof.reports import markdown_text
from budgetproof.reports.markup import escaped, fenced
from budgetproof.review.findings import Finding, any_weaker, rows_of
from budgetproof.review.revisions import STAGES, WORK_TREE, compare_revisions
from budgetproof.solver import SECONDS, Solvers
from budgetproof.vocabulary import InputError


def command(
    old: Annotated[str, typer.Argument(metavar="OLD", help="A git revision, or a design file.")],
    new: Annotated[
        str | None, typer.Argument(metavar="NEW", help="Another. Default: the work tree.")
    ] = None,
    within: Annotated[
        float,
        typer.Option(min=0, max=86_400, metavar="SECONDS", help="For revisions: when to stop."),
    ] = 180,
    max_growth: Annotated[
        str | None,
        typer.Option(metavar="PERCENT", help="For designs: fail if the bill grows by more: 20%."),
    ] = None,
    as_json: Json = False,
    junit: Junit = None,
    markdown: Markdown = None,
    jobs: Jobs = None,
    timeout: Timeout = SECONDS,
    force: Force = False,
) -> None:
    """Say what a change means, and fail if anything got weaker. Runs both revisions' code."""
    designs = [name for name in (old, new) if name and name.lower().endswith(".toml")]
    Guard(map(Path, designs), force=force).allow(junit=junit, markdown=markdown)
    if len(designs) == 1:
        raise InputError(f"{designs[0]}: a design is compared with another design; give two files")
    if designs:
        findings = _of_designs(designs, _growth(max_growth), jobs, timeout)
    elif max_growth is not None:
        raise InputError("--max-growth: only a design has a bill; give two design files")
    else:
        with progress(STAGES, "comparing") as advance:
            findings = compare_revisions(
                Path.cwd(), old, new, jobs=jobs, seconds=timeout, within=within, advance=advance
            )
    rows, title = list(rows_of(findings)), f"diff from {old} to {new or WORK_TREE}"
    if markdown:
        # A difference that is not weaker has its schedule too, which the usual report leaves out.
        passed = (row for row in rows if row.status == "passed" and row.detail)
        more = "".join(f"\n#### {escaped(row.id)}\n\n{fenced(row.lines)}\n" for row in passed)
        write_text(markdown, markdown_text(rows, title=title) + more, "markdown")
    weaker = any_weaker(each.weaker for each in findings)
    document = {
        "old": old,
        "new": new,
        "weaker": weaker,
        "results": [x.as_json() for x in findings],
    }
    try:
        shown = document if as_json else None
        finish_rows(rows, title=title, document=shown, junit=junit, expand=lambda _: True)
    except typer.Exit:
        if not weaker and any(each.contradicted for each in findings):
            raise typer.Exit(Exit.CONTRADICTION) from None
        raise


def _growth(text: str | None) -> Fraction | None:
    """A bare number is refused, since 0.2 could mean a fifth or a fifth of one percent."""
    if text is None:
        return None
    if not (found := re.fullmatch(r"\s*\+?([0-9]{1,9}(?:\.[0-9]{1,9})?)\s*%\s*", text)):
        raise InputError(f"--max-growth: expected a percentage such as 20%, not {text!r}")
    return Fraction(found[1]) / 100


def _of_designs(
    names: list[str], max_growth: Fraction | None, jobs: int | None, seconds: float
) -> list[Finding]:
    # Imported here, so that revisions are compared without loading a model that is being edited.
    from budgetproof.designs import load_design
    from budgetproof.review.designs import compare_designs

    old, new = (load_design(Path(name)) for name in names)
    with Solvers(jobs, seconds=seconds) as solvers:
        return compare_designs(solvers, old, new, max_growth)

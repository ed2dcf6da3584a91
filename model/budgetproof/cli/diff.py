"""`budgetproof diff`."""

from pathlib import Path
from typing import Annotated

import typer

from budgetproof.cli.common import Exit, Jobs, Json, Junit, Markdown, Timeout
from budgetproof.cli.output import finish_rows, progress
from budgetproof.files import check_outputs, write_text
from budgetproof.fixtures.markup import escaped, fenced
from budgetproof.reports import markdown_text
from budgetproof.review.findings import Finding, finding_json, rows_of, verdict_of
from budgetproof.review.revisions import STAGES, WORK_TREE, compare_revisions, contradicts_itself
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
    ] = 52,
    as_json: Json = False,
    junit: Junit = None,
    markdown: Markdown = None,
    jobs: Jobs = None,
    timeout: Timeout = SECONDS,
) -> None:
    """Say what a change means, and fail if anything got weaker. Runs both revisions' code."""
    check_outputs(junit, markdown)
    designs = [name for name in (old, new) if name and name.lower().endswith(".toml")]
    if len(designs) == 1:
        raise InputError(f"{designs[0]}: a design is compared with another design; give two files")
    if designs:
        findings = _of_designs(designs, jobs, timeout)
    else:
        with progress(STAGES, "comparing") as advance:
            findings = compare_revisions(
                Path.cwd(), old, new, jobs=jobs, seconds=timeout, within=within, advance=advance
            )
    rows, title = rows_of(findings), f"diff from {old} to {new or WORK_TREE}"
    if markdown:
        # A difference that is not weaker has its schedule too, which the usual report leaves out.
        passed = (row for row in rows if row.status == "passed" and row.detail)
        more = "".join(f"\n#### {escaped(row.id)}\n\n{fenced(row.lines)}\n" for row in passed)
        write_text(markdown, markdown_text(rows, title=title) + more)
    weaker = verdict_of([each.weaker for each in findings])
    document = {"old": old, "new": new, "weaker": weaker, "results": [*map(finding_json, findings)]}
    try:
        shown = document if as_json else None
        finish_rows(rows, title=title, document=shown, junit=junit, expand=lambda _: True)
    except typer.Exit:
        if not weaker and any(map(contradicts_itself, findings)):
            raise typer.Exit(Exit.CONTRADICTION) from None
        raise


def _of_designs(names: list[str], jobs: int | None, seconds: float) -> list[Finding]:
    # Imported here, so that revisions are compared without loading a model that is being edited.
    from budgetproof.claims import folder
    from budgetproof.designs import load_design
    from budgetproof.review.designs import compare_designs

    old, new = (load_design(Path(name)) for name in names)
    with Solvers(jobs, seconds=seconds) as solvers:
        return compare_designs(solvers, folder.prover(solvers), old, new)

"""`budgetproof check`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from budgetproof.checking.designs import check, tasks_of
from budgetproof.claims import folder
from budgetproof.cli.common import Html, Jobs, Json, Junit, Markdown, Timeout
from budgetproof.cli.output import finish, progress
from budgetproof.designs import load_design
from budgetproof.files import check_outputs
from budgetproof.solver import SECONDS, Solvers
from budgetproof.vocabulary import ALL, NONE


def command(
    files: Annotated[list[Path], typer.Argument(metavar="DESIGN.toml", show_default=False)],
    rules: Annotated[
        Literal["all", "none"] | None, typer.Option(help="Use these instead of the design's rules.")
    ] = None,
    fixes: Annotated[bool, typer.Option(help="Look for fixes to what is violated.")] = True,
    as_json: Json = False,
    html: Html = None,
    junit: Junit = None,
    markdown: Markdown = None,
    jobs: Jobs = None,
    timeout: Timeout = SECONDS,
) -> None:
    """Decide the guarantees for agent trees at their real numbers."""
    check_outputs(html, junit, markdown, inputs=files)
    designs = [load_design(file) for file in files]
    if rules:
        designs = [design.with_rules(ALL if rules == "all" else NONE) for design in designs]
    tasks = tasks_of(designs)
    with Solvers(jobs, seconds=timeout) as solvers, progress(len(tasks), "checking") as advance:
        results = check(solvers, folder.prover(solvers), tasks, fixes=fixes, advance=advance)
    finish(results, title="check", as_json=as_json, html=html, junit=junit, markdown=markdown)

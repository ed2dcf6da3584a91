"""`budgetproof check`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from budgetproof.checking.designs import NAMES, Checker, tasks_of
from budgetproof.claims import folder
from budgetproof.cli.common import Html, Jobs, Json, Junit, Markdown, Timeout
from budgetproof.cli.output import announcing, finish
from budgetproof.designs import load_design
from budgetproof.files import check_outputs
from budgetproof.solver import SECONDS, Solvers
from budgetproof.vocabulary import ALL, NONE, InputError, suggestion

WITHIN = 120.0


def command(
    files: Annotated[list[Path], typer.Argument(metavar="DESIGN.toml", show_default=False)],
    rules: Annotated[
        Literal["all", "none"] | None, typer.Option(help="Use these instead of the design's rules.")
    ] = None,
    fixes: Annotated[bool, typer.Option(help="Look for fixes to what is violated.")] = True,
    waive: Annotated[
        list[str] | None,
        typer.Option(
            metavar="GUARANTEE",
            help="Report it, but keep it out of the exit code. May be repeated.",
        ),
    ] = None,
    within: Annotated[
        float | None,
        typer.Option(
            min=0.001,
            max=1e6,
            metavar="SECONDS",
            help="The most that the whole run may take. What is left is unknown."
            f" Default: {WITHIN:g} for each design.",
        ),
    ] = None,
    as_json: Json = False,
    html: Html = None,
    junit: Junit = None,
    markdown: Markdown = None,
    jobs: Jobs = None,
    timeout: Timeout = SECONDS,
) -> None:
    """Find each agent's peak and the most that a run costs, and decide the guarantees."""
    check_outputs(html, junit, markdown, inputs=files)
    for name in waive or ():
        if name not in NAMES:
            advice = suggestion(name, NAMES) or f"; the guarantees are {', '.join(NAMES)}"
            raise InputError(f"--waive: no guarantee is called {name!r}{advice}")
    designs = [load_design(file) for file in dict.fromkeys(files)]
    if rules:
        designs = [design.with_rules(ALL if rules == "all" else NONE) for design in designs]
    with (
        Solvers(jobs, seconds=timeout, within=within or WITHIN * len(designs)) as solvers,
        announcing(sources=len(designs) > 1) as announce,
    ):
        checker = Checker(solvers, tasks_of(designs), waive=waive or (), announce=announce)
        with solvers.until_stopped():
            checker.run(folder.prover(solvers), fixes=fixes)
    finish(
        checker.results,
        summaries=checker.summaries,
        title="check",
        as_json=as_json,
        html=html,
        junit=junit,
        markdown=markdown,
    )

"""`budgetproof check`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from budgetproof.check.designs import Checker, tasks_of
from budgetproof.claims import folder
from budgetproof.cli.common import Force, Html, Jobs, Json, Junit, Markdown, Timeout
from budgetproof.cli.output import announcing, finish
from budgetproof.cli.rechecking import Export, Recheck, SecondOpinion
from budgetproof.designs import load_design
from budgetproof.files import Guard
from budgetproof.kernel.outcome import GOALS, doubted_summary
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
            f" Default: {WITHIN:g} for each design, or none with --recheck or --export.",
        ),
    ] = None,
    recheck: Recheck = None,
    export: Export = None,
    as_json: Json = False,
    html: Html = None,
    junit: Junit = None,
    markdown: Markdown = None,
    jobs: Jobs = None,
    timeout: Timeout = SECONDS,
    force: Force = False,
) -> None:
    """Find each agent's peak and the most that a run costs, and decide the guarantees."""
    guard = Guard(files, force=force)
    guard.allow(html=html, junit=junit, markdown=markdown)
    for name in waive or ():
        if name not in GOALS:
            advice = suggestion(name, GOALS) or f"; the guarantees are {', '.join(GOALS)}"
            raise InputError(f"--waive: no guarantee is called {name!r}{advice}")
    designs = [load_design(file) for file in dict.fromkeys(files)]
    if rules:
        designs = [design.with_rules(ALL if rules == "all" else NONE) for design in designs]
    second = SecondOpinion(recheck, export, guard)
    if within is None and not second.wanted:
        within = WITHIN * len(designs)
    with Solvers(jobs, seconds=timeout, within=within, record=second.wanted) as solvers:
        with announcing(sources=len(designs) > 1) as announce:
            checker = Checker(solvers, tasks_of(designs), waive=waive or (), announce=announce)
            with solvers.until_stopped():
                checker.run(folder.prover(solvers, afresh=second.wanted), fixes=fixes)
        results = second.on(solvers, checker.results, shared=True)
    finish(
        results,
        summaries=[doubted_summary(x, second.causes) for x in checker.summaries],
        title=second.title("check"),
        extra=second.json(),
        as_json=as_json,
        html=html,
        junit=junit,
        markdown=markdown,
    )

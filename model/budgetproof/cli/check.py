"""`budgetproof check`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from budgetproof.check.designs import NAMES, Checker, tasks_of
from budgetproof.claims import folder
from budgetproof.cli.common import Force, Html, Jobs, Json, Junit, Markdown, Timeout
from budgetproof.cli.output import announcing, finish
from budgetproof.cli.rechecking import Export, Recheck, SecondOpinion
from budgetproof.designs import load_design
from budgetproof.files import Guard
from budgetproof.kernel.induction import Prover
from budgetproof.results import Summary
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
        if name not in NAMES:
            advice = suggestion(name, NAMES) or f"; the guarantees are {', '.join(NAMES)}"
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
                checker.run(Prover(folder.library(solvers, afresh=second.wanted)), fixes=fixes)
        # An empty proof that is in doubt may not be empty.
        found = checker.results
        results = [
            after if after is before else replace(after, applies=True)
            for before, after in zip(found, second.on(solvers, found), strict=True)
        ]
    finish(
        results,
        summaries=[_doubted(summary, second) for summary in checker.summaries],
        title=second.title("check"),
        extra=second.json(),
        as_json=as_json,
        html=html,
        junit=junit,
        markdown=markdown,
    )


def _doubted(summary: Summary, second: SecondOpinion) -> Summary:
    """Bounds rest on the lemmas and on verdicts too, so any open obligation voids them."""
    if not second.undecided:
        return summary
    return replace(
        summary,
        peaks={kind: replace(peak, at_most=None) for kind, peak in summary.peaks.items()},
        tokens=replace(summary.tokens, at_most=None),
        dollars=summary.dollars and replace(summary.dollars, at_most=None),
        reason=f"{second.backend} does not confirm {next(iter(second.undecided))}",
    )

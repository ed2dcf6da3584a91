"""`budgetproof check`."""

import os
import sys
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

import typer

from budgetproof.check.designs import Checker, tasks_of
from budgetproof.claims import folder
from budgetproof.cli.common import Force, Html, Jobs, Json, Junit, Markdown, Timeout
from budgetproof.cli.fixing import Source, annotate, refuse_unwritable, write_remedies
from budgetproof.cli.output import announcing, finish
from budgetproof.cli.rechecking import Export, Recheck, SecondOpinion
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
    fixes: Annotated[bool, typer.Option(help="Look for a remedy for what is violated.")] = True,
    fix: Annotated[
        bool, typer.Option("--fix", help="Write the remedy into the design file.")
    ] = False,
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
    if fix and (rules or not fixes):
        raise InputError(f"--fix cannot go with {'--rules' if rules else '--no-fixes'}")
    refuse_unwritable(files if fix else ())
    sources = [Source.read(file) for file in dict.fromkeys(files)]
    designs = [source.design for source in sources]
    if rules:
        designs = [design.with_rules(ALL if rules == "all" else NONE) for design in designs]
    second = SecondOpinion(recheck, export, guard)
    if within is None and not second.wanted:
        within = WITHIN * len(designs)
    with Solvers(jobs, seconds=timeout, within=within, record=second.wanted) as solvers:
        with announcing(sources=len(designs) > 1) as announce:
            checker = Checker(solvers, tasks_of(designs), waive=waive or (), announce=announce)
            with solvers.until_stopped():
                prover = folder.prover(solvers, afresh=second.wanted)
                checker.run(prover, fixes=fixes, each_fix=as_json or html is not None)
        results = second.on(solvers, checker.results, shared=True)
    summaries = [doubted_summary(x, second.causes) for x in checker.summaries]
    try:
        finish(
            results,
            summaries=summaries,
            title=second.title("check"),
            extra=second.json(),
            as_json=as_json,
            html=html,
            junit=junit,
            markdown=markdown,
        )
    except typer.Exit:  # The reports are written, and the exit code stays that of the old design.
        in_actions = os.environ.get("GITHUB_ACTIONS") == "true"
        for line in chain(
            annotate(sources, summaries, results) if in_actions else (),
            write_remedies(sources, summaries) if fix else (),
        ):
            print(line, file=sys.stderr if as_json else sys.stdout)
        raise

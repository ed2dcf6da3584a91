"""`budgetproof prove`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from budgetproof.claims import folder
from budgetproof.claims.decide import decide_all
from budgetproof.claims.load import load_claims
from budgetproof.cli.common import Html, Jobs, Json, Junit, Markdown, Timeout
from budgetproof.cli.output import finish, progress
from budgetproof.files import check_outputs
from budgetproof.proving.induction import Prover
from budgetproof.results import Result
from budgetproof.solver import SECONDS, Solvers
from budgetproof.solver import recheck as second


def command(
    path: Annotated[
        Path | None, typer.Argument(help="A Python file of claims, or a folder. Default: our own.")
    ] = None,
    containing: Annotated[
        str | None,
        typer.Option("-k", metavar="TEXT", help="Only claims with this in their id, or this file."),
    ] = None,
    recheck: Annotated[
        Literal["cvc5"] | None, typer.Option(help="Have a second solver decide each obligation.")
    ] = None,
    export: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each obligation as SMT-LIB 2.")
    ] = None,
    as_json: Json = False,
    html: Html = None,
    junit: Junit = None,
    markdown: Markdown = None,
    jobs: Jobs = None,
    timeout: Timeout = SECONDS,
) -> None:
    """Decide claims about the rules. Every lemma is proved afresh."""
    check_outputs(html, junit, markdown, inputs=[path])
    claims = load_claims(path or folder.PROOFS, containing)
    extra = {}
    if recheck:
        second.require(recheck)
    with Solvers(jobs, seconds=timeout, record=bool(recheck or export)) as solvers:
        with progress(len(claims), "proving") as advance:
            prover = Prover(folder.library(solvers, afresh=True))
            results = decide_all(solvers, prover, claims, advance=advance)
        count = len(solvers.obligations)
        if export and not solvers.interrupted:
            second.export(solvers.obligations, export)
        if recheck:
            with progress(count, recheck) as advance:
                undecided = second.recheck(solvers, recheck, advance)
            results = [_doubted(result, recheck, undecided) for result in results]
            extra["recheck"] = {"solver": recheck, "obligations": count, "undecided": undecided}
    title = (
        f"prove, {count - len(undecided)} of {count} confirmed by {recheck}" if recheck else "prove"
    )
    finish(
        results,
        title=title,
        as_json=as_json,
        html=html,
        junit=junit,
        markdown=markdown,
        extra=extra,
    )


def _doubted(result: Result, backend: str, undecided: Mapping[str, str]) -> Result:
    """A proof is `unknown` if the second solver left one of its obligations, or a lemma's, open."""
    for name, answer in undecided.items():
        owner = name.partition(".")[0]
        if owner == result.id or (owner.startswith("lemmas-") and result.verdict == "proved"):
            reason = f"{name}: {backend} does not confirm it: {answer}"
            return replace(result, verdict="unknown", counterexample=None, reason=reason)
    return result

"""`budgetproof prove`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from budgetproof.claims import folder
from budgetproof.claims.claim import MachineClaim
from budgetproof.claims.decide import decide_all
from budgetproof.claims.explain import lemma_results
from budgetproof.claims.load import load_claims
from budgetproof.claims.record import recorded_runs
from budgetproof.cli.common import Force, Html, Jobs, Json, Junit, Markdown, Timeout
from budgetproof.cli.output import finish, progress
from budgetproof.cli.rechecking import Export, Recheck, SecondOpinion
from budgetproof.files import Guard
from budgetproof.kernel.judge import of_library
from budgetproof.kernel.library import digest_of, root_failures
from budgetproof.results import Result
from budgetproof.solver import SECONDS, Solvers
from budgetproof.vocabulary import InputError


def command(
    path: Annotated[
        Path | None, typer.Argument(help="A Python file of claims, or a folder. Default: our own.")
    ] = None,
    containing: Annotated[
        str | None,
        typer.Option("-k", metavar="TEXT", help="Only claims with this in their id, or this file."),
    ] = None,
    lemmas: Annotated[
        bool, typer.Option("--lemmas", help="Prove our lemmas, in place of claims.")
    ] = False,
    record: Annotated[
        bool, typer.Option("--record", help="With --lemmas: if all are proved, save their digest.")
    ] = False,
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
    """Decide claims about the rules. For a theorem, every lemma is proved afresh."""
    if (lemmas and path) or (record and (containing or not lemmas)):
        raise InputError("--lemmas takes no file, and --record needs --lemmas without -k")
    guard = Guard([path], reading=[".py"], force=force)
    guard.allow(html=html, junit=junit, markdown=markdown)
    claims = [] if lemmas else load_claims(path or folder.PROOFS, containing)
    second = SecondOpinion(recheck, export, guard)
    with Solvers(jobs, seconds=timeout, record=second.wanted) as solvers:
        if lemmas:
            results = _lemmas(solvers, containing, record=record)
        else:
            with progress(len(claims), "proving") as advance:
                rechecked = second.wanted and any(isinstance(x, MachineClaim) for _, x in claims)
                prover = folder.prover(
                    solvers, claims, afresh=rechecked or not (path or containing)
                )
                # A counterexample is always searched for, so that the shortest is shown.
                ours = (x for _, x in claims if not path and isinstance(x, MachineClaim))
                stored = recorded_runs(x for x in ours if x.expected == "proved")
                results = decide_all(solvers, prover, claims, proposed=stored, advance=advance)
            if not solvers.stopped:
                results = lemma_results(prover.library.roots, prover.library.lost) + results
        results = second.on(solvers, results)
    finish(
        results,
        title=second.title("prove"),
        as_json=as_json,
        html=html,
        junit=junit,
        markdown=markdown,
        extra=second.json(),
    )


def _lemmas(solvers: Solvers, containing: str | None, *, record: bool) -> list[Result]:
    """The root failures, or else one result for all."""
    chosen = folder.lemmas_matching(containing or "")
    whole = Result(
        id="lemmas",
        statement="Each lemma holds.",
        verdict="unknown",
        scope="any-tree",
        source="lemmas",
    )
    if roots := root_failures(solvers, folder.lemmas(), chosen):
        return lemma_results(roots)
    if record:
        folder.record_digest(digest_of(folder.lemmas()))
    if containing:
        whole = replace(whole, scope=f"these {len(chosen)}, if the other lemmas hold")
    return [of_library(whole, roots)]

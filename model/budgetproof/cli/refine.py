"""`budgetproof refine`."""

from collections import Counter
from typing import Annotated

import typer

from budgetproof.cli.common import Exit, Jobs, Json, Timeout, print_json
from budgetproof.cli.output import progress
from budgetproof.refinement.loading import Reference
from budgetproof.refinement.proof import cases_of, prove
from budgetproof.solver import SECONDS, Solvers
from budgetproof.vocabulary import InputError


def command(
    containing: Annotated[
        str, typer.Option("-k", metavar="TEXT", help='Only such cases, as in "spawn middle".')
    ] = "",
    as_json: Json = False,
    jobs: Jobs = None,
    timeout: Timeout = SECONDS,
) -> None:
    """Prove that the reference, on which the keeper runs, takes the model's steps."""
    if not (cases := cases_of(containing)):
        raise InputError(f"no case has {containing!r} in its name; a name is like 'spawn middle'")
    reference = Reference()
    with Solvers(jobs, seconds=timeout) as solvers, progress(len(cases), "refining") as advance:
        verdicts = prove(solvers, cases, reference, advance)
    answers = Counter(verdict.answer for verdict in verdicts)
    if as_json:
        print_json({"cases": [verdict._asdict() for verdict in verdicts]})
    else:
        for verdict in verdicts:
            if verdict.answer != "equal":
                print(f"{verdict.case}: {verdict.answer}: {verdict.reason}\n")
        print(
            f"The reference equals the model in {answers['equal']} of {len(cases)} cases: "
            f"{answers['differs']} differ, {answers['unknown']} unknown."
        )
    if answers["equal"] < len(cases):
        raise typer.Exit(Exit.CONTRADICTION if answers["differs"] else Exit.UNDECIDED)

"""`budgetproof matrix`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from budgetproof.claims import folder
from budgetproof.cli.common import Exit, Jobs, Json, Timeout, print_json
from budgetproof.cli.generated import is_current
from budgetproof.cli.output import progress
from budgetproof.files import write_text
from budgetproof.matrix.decide import Column, column
from budgetproof.matrix.spec import read_spec, with_tables
from budgetproof.matrix.tables import document, markdown
from budgetproof.proving.induction import Prover
from budgetproof.solver import SECONDS, Solver, Solvers
from budgetproof.vocabulary import ALL, GUARANTEES, InputError

_SLOW = ("no-needless-refusal", "floors-honoured")


def command(
    spec: Annotated[
        Path | None, typer.Option(metavar="SPEC.md", help="Bring this file's tables up to date.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="With --spec: fail if stale.")] = False,
    as_json: Json = False,
    jobs: Jobs = None,
    timeout: Timeout = SECONDS,
) -> None:
    """Weaken each rule alone, against each guarantee."""
    if check and not spec:
        raise InputError("--check needs --spec, the file to check")
    old = read_spec(spec) if spec else ""
    with Solvers(jobs, seconds=timeout) as solvers, progress(len(GUARANTEES), "matrix") as advance:
        prover = Prover(folder.library(solvers, afresh=True))

        def decide(solver: Solver, guarantee: str) -> Column:
            decided = column(solver, prover, guarantee)
            advance()
            return decided

        columns = solvers.map(decide, sorted(GUARANTEES, key=lambda name: name not in _SLOW))
    columns.sort(key=lambda each: list(GUARANTEES).index(each.guarantee))
    if as_json:
        print_json(document(columns))
    else:
        print(markdown(columns))
    undecided = [cell for each in columns for cell in each.cells.values() if not cell.decided]
    for line in dict.fromkeys(f"{x.id}: {x.verdict}: {x.reason or x.scope}" for x in undecided):
        print(line, file=sys.stderr)
    if any(each.cells[ALL].verdict == "violated" for each in columns):
        raise typer.Exit(Exit.FAILED)
    if undecided:
        raise typer.Exit(Exit.UNDECIDED)
    if spec and not is_current(spec, new := with_tables(old, columns)):
        if check:
            print(f"{spec} is stale; run this without --check", file=sys.stderr)
            raise typer.Exit(Exit.FAILED)
        write_text(spec, new)

"""`budgetproof matrix`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from budgetproof.claims import folder
from budgetproof.cli.common import Exit, Force, Jobs, Json, Timeout, print_json
from budgetproof.cli.generated import is_current
from budgetproof.cli.output import progress
from budgetproof.files import Guard, sealed, write_text
from budgetproof.kernel.induction import Prover
from budgetproof.matrix.decide import Column, column
from budgetproof.matrix.progress import column as stuck_column
from budgetproof.matrix.spec import INDEX, claims_page, read_spec, with_tables
from budgetproof.matrix.tables import document, markdown
from budgetproof.solver import SECONDS, Solver, Solvers
from budgetproof.vocabulary import ALL, GUARANTEES, NEVER_STUCK, InputError

_SLOW = ("no-needless-refusal", "floors-honoured", NEVER_STUCK)


def command(
    spec: Annotated[
        Path | None,
        typer.Option(metavar="SPEC.md", help="Update its tables, and the index of claims."),
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="With --spec: fail if stale.")] = False,
    as_json: Json = False,
    jobs: Jobs = None,
    timeout: Timeout = SECONDS,
    force: Force = False,
) -> None:
    """Weaken each rule alone, against each guarantee."""
    if check and not spec:
        raise InputError("--check needs --spec, the file to check")
    if spec:
        read_spec(spec)  # Refuse a bad file now. It is read again after the minutes of work.
    index = spec.parent / INDEX if spec and (spec.parent / INDEX).parent.is_dir() else None
    if not check:
        Guard([spec], force=force).allow(index=index)
    names = sorted([*GUARANTEES, NEVER_STUCK], key=lambda name: name not in _SLOW)
    with Solvers(jobs, seconds=timeout) as solvers, progress(len(names), "matrix") as advance:
        prover = Prover(folder.library(solvers, afresh=folder.lemmas()))

        def decide(solver: Solver, name: str) -> Column:
            decided = (
                stuck_column(solver, prover)
                if name == NEVER_STUCK
                else column(solver, prover, name)
            )
            advance()
            return decided

        found = dict(zip(names, solvers.map(decide, names), strict=True))
    columns, stuck = [found[name] for name in GUARANTEES], found[NEVER_STUCK]
    if as_json:
        print_json(document(columns, stuck))
    else:
        print(markdown(columns, stuck))
    undecided = [x for each in found.values() for x in each.cells.values() if not x.decided]
    for line in dict.fromkeys(f"{x.id}: {x.verdict}: {x.reason or x.scope}" for x in undecided):
        print(line, file=sys.stderr)
    if any(each.cells[ALL].verdict == "violated" for each in columns):
        raise typer.Exit(Exit.FAILED)
    if undecided:
        raise typer.Exit(Exit.UNDECIDED)
    if spec:
        pages = {spec: with_tables(read_spec(spec), columns, stuck)}
        if index:
            pages[index] = sealed(claims_page(), "index")
        _bring_up_to_date(pages, check=check)


def _bring_up_to_date(pages: dict[Path, str], *, check: bool) -> None:
    stale = [path for path, text in pages.items() if not is_current(path, text)]
    for path in stale:
        if check:
            print(f"{path} is stale; run this without --check", file=sys.stderr)
        else:
            write_text(path, pages[path])
    if check and stale:
        raise typer.Exit(Exit.FAILED)

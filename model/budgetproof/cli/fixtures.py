"""`budgetproof fixtures`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import typer

from budgetproof.claims import folder
from budgetproof.claims.decide import decide_all
from budgetproof.claims.load import load_claims
from budgetproof.claims.record import fixtures_of, record_text
from budgetproof.cli.common import Force, Jobs, Json, Timeout
from budgetproof.cli.generated import settle
from budgetproof.cli.output import finish, progress
from budgetproof.files import Guard, sealed
from budgetproof.fixtures import load
from budgetproof.reports.exports import README, file_name, render
from budgetproof.solver import SECONDS, Solvers
from budgetproof.vocabulary import InputError


def command(
    path: Annotated[
        Path | None, typer.Argument(help="A Python file of claims, or a folder. Default: our own.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR")] = Path("counterexamples"),
    form: Annotated[Literal["json", "itf", "pytest"], typer.Option("--format")] = "json",
    check: Annotated[bool, typer.Option("--check", help="Write nothing; fail if stale.")] = False,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write or check a record of verdicts.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Z3's seed. It changes no byte.")] = 0,
    as_json: Json = False,
    jobs: Jobs = None,
    timeout: Timeout = SECONDS,
    force: Force = False,
) -> None:
    """Write the canonical counterexample or witness of each claim."""
    claims = load_claims(path or folder.PROOFS)
    if not check:
        guard = Guard([path], reading=[".py"], force=force)
        guard.allow(record=record, index=out / README if form == "json" else None)
        ids = (name for _, claim in claims for name in (claim.id, f"witness-{claim.id}"))
        for name in sorted({file_name(each, form) for each in ids}):
            guard.allow(**{form: out / name})
    with (
        Solvers(jobs, seconds=timeout, seed=seed) as solvers,
        progress(len(claims), "searching") as advance,
    ):
        prover = folder.prover(solvers, claims)
        results = decide_all(solvers, prover, claims, canonical=True, advance=advance)
    if wrong := [result for result in results if result.verdict != result.expected]:
        finish(wrong, title="fixtures: nothing written", as_json=as_json)
    files = {
        out / name: sealed(text, "index" if name == README else form)
        for name, text in render(list(fixtures_of(results)), form).items()
    }
    obsolete = _obsolete(out, files) if form == "json" else []
    if record:
        files[record] = record_text([x for _, x in claims], results, prover.library.digest)
        if record.resolve() == folder.RECORD:
            files[folder.SOURCES] = folder.sources_text(prover.library.digest)
    settle(files, obsolete, check=check, as_json=as_json)


def _obsolete(out: Path, files: Mapping[Path, str]) -> list[Path]:
    """Fixtures of claims that are gone. They are only reported, since they may be someone's own."""
    found = []
    for file in sorted(set(out.glob("*.json")) - files.keys()):
        try:
            load(file)
        except InputError:
            continue
        found.append(file)
    return found

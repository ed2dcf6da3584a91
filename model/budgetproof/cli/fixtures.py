"""`budgetproof fixtures`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Literal

import typer

from budgetproof.check.case import Case
from budgetproof.check.designs import check as check_designs
from budgetproof.check.designs import tasks_of
from budgetproof.check.safe_runs import safe_runs
from budgetproof.claims import folder
from budgetproof.claims.decide import decide_all
from budgetproof.claims.load import load_claims
from budgetproof.claims.record import fixtures_of, record_text
from budgetproof.cli.common import Force, Jobs, Json, Timeout
from budgetproof.cli.generated import settle
from budgetproof.cli.output import finish, progress
from budgetproof.designs import Design, load_design
from budgetproof.files import Guard, sealed
from budgetproof.fixtures import Fixture, load
from budgetproof.kernel.designs import DesignJudge
from budgetproof.reports.exports import README, file_name, render
from budgetproof.solver import SECONDS, Solvers
from budgetproof.vocabulary import InputError


def command(
    path: Annotated[
        Path | None,
        typer.Argument(help="A design, or a file or folder of claims. Default: ours."),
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
    """Write the counterexample or witness of each claim, or the fixtures of a design."""
    if path and path.suffix.lower() == ".toml":
        if record:
            raise InputError("--record is for claims, and cannot go with a design")
        design, guard = load_design(path), Guard([path], force=force)
        with Solvers(jobs, seconds=timeout, seed=seed) as solvers:
            files = _files(_of_design(solvers, design, as_json=as_json), out, form)
        for file in () if check else files:
            guard.allow(**{"index" if file.name == README else form: file})
        settle(files, _obsolete(out, files) if form == "json" else [], check=check, as_json=as_json)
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
    files = _files(fixtures_of(results), out, form)
    obsolete = _obsolete(out, files) if form == "json" else []
    if record:
        files[record] = record_text([x for _, x in claims], results, prover.library.digest)
        if record.resolve() == folder.RECORD:
            files[folder.SOURCES] = folder.sources_text(prover.library.digest)
    settle(files, obsolete, check=check, as_json=as_json)


def _of_design(solvers: Solvers, design: Design, *, as_json: bool) -> list[Fixture]:
    """Its counterexamples, a run in which it finishes, and the safe runs at its limits."""
    prover = folder.prover(solvers)
    results = check_designs(solvers, prover, tasks_of([design]), fixes=False)
    if undecided := [result for result in results if result.counts and not result.decided]:
        finish(undecided, title="fixtures: nothing written", as_json=as_json)
    results = [result for result in results if result.applies or result.witness]
    judge = DesignJudge(prover, design)
    safe = solvers.run(lambda solver: list(safe_runs(Case(solver, judge, "safe"), results)))
    return [*fixtures_of(results), *safe]


def _files(fixtures: Iterable[Fixture], out: Path, form: str) -> dict[Path, str]:
    return {
        out / name: sealed(text, "index" if name == README else form)
        for name, text in render(fixtures, form).items()
    }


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

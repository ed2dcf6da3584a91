"""`budgetproof mistakes`."""

from pathlib import Path
from typing import Annotated

import typer

from budgetproof.cli.common import Force, Jobs, Json, Timeout
from budgetproof.cli.generated import settle
from budgetproof.files import Guard, sealed
from budgetproof.fixtures import MISTAKE, load
from budgetproof.fixtures.reading import MAX_BYTES
from budgetproof.mistakes.folder import INDEX, files, groups
from budgetproof.solver import SECONDS, Solvers
from budgetproof.validation import read_text


def command(
    out: Annotated[Path, typer.Option(metavar="DIR")] = Path("counterexamples/mistakes"),
    check: Annotated[bool, typer.Option("--check", help="Write nothing; fail if stale.")] = False,
    seed: Annotated[int, typer.Option(min=0, help="Z3's seed. It changes no byte.")] = 0,
    as_json: Json = False,
    jobs: Jobs = None,
    timeout: Timeout = SECONDS,
    force: Force = False,
) -> None:
    """Write the fixtures that catch small mistakes in the model's events."""
    stored = {path: load(path) for path in sorted(out.glob(f"{MISTAKE}*.json"))}
    found = {group: group.among(stored.values()) for group in groups()}
    if not check:
        guard = Guard(force=force)
        guard.allow(index=out / INDEX)
        for path in stored:
            guard.allow(json=path)
        index = read_text(out / INDEX, limit=MAX_BYTES) if (out / INDEX).exists() else ""
        changed = [group for group, its in found.items() if group.digest(its) not in index]
        with Solvers(jobs, seconds=timeout, seed=seed) as solvers:
            searched = solvers.map(lambda solver, group: group.search(solver), changed)
        found.update(zip(changed, searched, strict=True))
    wanted = {
        out / name: sealed(text, "index" if name == INDEX else "json")
        for name, text in files(found).items()
    }
    obsolete = sorted(stored.keys() - wanted.keys())
    while obsolete and not check:
        obsolete.pop().unlink()
    settle(wanted, obsolete, check=check, as_json=as_json)

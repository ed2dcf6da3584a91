"""`budgetproof mistakes`."""

from pathlib import Path
from typing import Annotated

import typer

from budgetproof.cli.common import Force, Jobs, Json, Timeout
from budgetproof.cli.generated import is_current, settle
from budgetproof.files import Guard, sealed
from budgetproof.fixtures import MISTAKE, load
from budgetproof.mistakes.folder import INDEX, Group, files, groups
from budgetproof.solver import SECONDS, Solvers
from budgetproof.vocabulary import Schedule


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

    def texts(found: dict[Group, list[Schedule]]) -> dict[Path, str]:
        return {
            out / name: sealed(text, "index" if name == INDEX else "json")
            for name, text in files(found).items()
        }

    # The index has a digest of what was searched. While that holds, a search would find the same.
    every, stored = groups(), {x: load(x) for x in sorted(out.glob(f"{MISTAKE}*.json"))}
    wanted = texts({x: x.among(stored.values()) for x in every})
    if check:
        settle(wanted, sorted(stored.keys() - wanted.keys()), check=True, as_json=as_json)
    guard = Guard(force=force)
    guard.allow(index=out / INDEX)
    for path in stored:
        guard.allow(json=path)
    if not all(is_current(path, text) for path, text in wanted.items()):
        with Solvers(jobs, seconds=timeout, seed=seed) as solvers:
            found = solvers.map(lambda solver, group: group.search(solver), every)
        wanted = texts(dict(zip(every, found, strict=True)))
    for path in stored.keys() - wanted.keys():
        path.unlink()
    settle(wanted, [], check=False, as_json=as_json)

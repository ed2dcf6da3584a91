"""Files that a command generates: bringing them up to date, or saying which are stale."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import typer

from budgetproof.cli.common import Exit, print_json, printable
from budgetproof.files import write_text
from budgetproof.validation import read_text
from budgetproof.vocabulary import InputError


def is_current(path: Path, text: str) -> bool:
    with suppress(InputError):
        return read_text(path, limit=2 * len(text.encode()) + 8).splitlines() == text.splitlines()
    return False


def settle(
    files: Mapping[Path, str], obsolete: Sequence[Path], *, check: bool, as_json: bool
) -> NoReturn:
    """Write the files that are stale or, with `check`, fail if there are any."""
    stale = [path for path, text in files.items() if not is_current(path, text)]
    for path in () if check else stale:
        write_text(path, files[path])
    word = "stale" if check else "written"
    if as_json:
        print_json(
            {"files": len(files), word: [*map(str, stale)], "obsolete": [*map(str, obsolete)]}
        )
    else:
        for path in stale if check else ():
            print(printable(f"stale: {path}"))
        for path in obsolete:
            print(printable(f"this fixture is no longer generated; delete it: {path}"))
        print(f"{len(files)} files, {len(stale)} {word}")
    raise typer.Exit(Exit.FAILED if check and (stale or obsolete) else Exit.OK)

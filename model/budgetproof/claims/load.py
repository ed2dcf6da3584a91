"""Reading claims from Python files. That runs them."""

import runpy
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from budgetproof.claims.claim import Claim
from budgetproof.solver import UndecidedError
from budgetproof.vocabulary import ContradictionError, InputError, suggestion

Sourced = tuple[Path, Claim]


def load_claims(path: Path, containing: str | None = None) -> list[Sourced]:
    """The claims in a file, or in the files of a folder, whose id or file name has the text."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.suffix.lower() == ".toml":
        raise InputError(f"{path}: claims are Python; for a design, run `budgetproof check`")
    found: dict[str, Sourced] = {}
    for file in sorted(path.glob("*.py")) if path.is_dir() else [path]:
        with blaming(file):
            values = runpy.run_path(str(file)).values()
        lists = (value if isinstance(value, list) else [value] for value in values)
        for claim in (each for items in lists for each in items if isinstance(each, Claim)):
            if found.setdefault(claim.id, (file, claim))[1] is not claim:
                raise InputError(f"{file}: {claim.id} is also a claim in {found[claim.id][0]}")
    if not found:
        raise InputError(f"{path}: has no claims; declare one with @theorem or @refuted")
    text = (containing or "").replace("_", "-").casefold()
    chosen = [
        (file, x)
        for file, x in found.values()
        if text in x.id or text == file.stem.replace("_", "-")
    ]
    if not chosen:
        raise InputError(f"{path}: no claim matches {containing!r}{suggestion(text, found)}")
    return chosen


@contextmanager
def blaming(file: Path, claim: str = "") -> Iterator[None]:
    """Report an error in a file's code as bad input, with its line, or else the claim."""
    try:
        yield
    except (ContradictionError, UndecidedError):
        raise
    except SyntaxError as error:
        raise InputError(f"{file}: line {error.lineno or 1}: {error.msg}") from error
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(file)]
        place = f"line {lines[-1]}: " if lines else ""
        cause = str(error)
        if not isinstance(error, InputError):
            cause = f"{type(error).__name__}: {cause}"
            if claim and not lines:
                place = f"{claim}: "
        if isinstance(error, AttributeError) and error.name:
            cause += suggestion(error.name, dir(error.obj))
        raise InputError(f"{file}: {place}{cause}") from error

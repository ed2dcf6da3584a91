"""Reading and writing users' files, with errors that name the file and the cause."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from budgetproof.vocabulary import InputError

LOGS = (".json", ".jsonl")
_INPUTS = (".toml", ".py", *LOGS)


def read_text(path: Path, *, limit: int) -> str:
    """The text of a UTF-8 file of at most `limit` bytes."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
        if len(data) > limit:
            raise InputError(f"{path}: larger than the limit of {limit:,} bytes")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}: line {line}: not UTF-8; save the file as UTF-8") from error


def write_text(path: Path, text: str) -> None:
    """Write a file whole or not at all, creating its folder."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{target.name}.{os.getpid()}.tmp"
    try:
        if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
            path.write_text(text, encoding="utf-8", newline="\n")
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_text(text, encoding="utf-8", newline="\n")
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from error


def check_outputs(
    *outputs: Path | None, inputs: Iterable[Path | None] = (), spared: Collection[str] = _INPUTS
) -> None:
    """Refuse to write over an input, another output, or a file with a `spared` suffix.

    The last catches `--html *.toml`, in which the report's own name was forgotten.
    """
    taken = {os.path.realpath(path) for path in inputs if path}
    for path in filter(None, outputs):
        target = os.path.realpath(path)
        if target in taken or any(Path(x).suffix.lower() in spared for x in (path, target)):
            raise InputError(f"{path}: could overwrite an input or another report; choose another")
        taken.add(target)

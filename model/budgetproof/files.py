"""Writing users' files, with errors that name the file and the cause.

A command shows each of its outputs to a `Guard` before it starts work, and then calls `write_text`.
"""

import os
import re
import stat
import sys
from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from zlib import crc32

from budgetproof.vocabulary import InputError

_SEAL = "budgetproof replaces this {noun} only while it is unedited: {checksum:08x}"
_SEALED = {
    "draft": ("file", "# {}\n"),
    "pytest": ("test", "\n\n# {}\n"),
    "markdown": ("report", "\n<!-- {} -->\n"),
    "index": ("index", "\n<!-- {} -->\n"),
    "html": ("page", "<!-- {} -->\n"),
    "junit": ("XML", "<!-- {} -->\n"),
    "smt2": ("script", "; {}\n"),
}
"""The kinds of file that end in a checksum: what it calls them, and the comment that holds it."""

_COMMAND = r"(check|prove|replay|conform|diff|fixtures)\b"
_FIXTURE = r'\{\s*"format": \d+,\s*"id": .*\s*"statement": '
_UNSEALED = {
    # JSON has no comments.
    "json": (_FIXTURE + r'.*\s*"breaks": .*\s*"rules": ', "}"),
    "found": (_FIXTURE + '"A generated schedule ', "}"),
    "itf": (r'\{\s*"#meta": \{\s*"format": "ITF",\s*"source": (?s:.*)"mbt::actionTaken"', "}"),
    "record": (r'\{\s*"format": \d+,\s*(<{7} .*\s*)?"lemmas": ', "}"),
    # As 0.1 and 0.2 wrote them. Of the other kinds, which people do edit, we could not tell.
    "html": (r"\s*<!doctype html>\n(<.*\n)*?<title>.* · budgetproof</title>", "</html>"),
    "junit": (rf'<\?xml .*\n<testsuites name="{_COMMAND}.*" tests="\d+" ', "</testsuites>"),
    "smt2": (r"\(set-info :status (un)?sat\)\n\(set-logic QF_[LN]IA\)\n[^;]*\Z", "(check-sat)"),
}
"""How a file of ours that has no checksum begins and ends."""

_MOST_READ = 200_000_000


def write_text(path: Path, text: str, kind: str = "") -> None:
    """Write a file whole or not at all, creating its folder. A stream is added to.

    A file of a `kind` is `sealed`.
    """
    data = text.encode()
    with _writing(path), suppress(BrokenPipeError):
        if descriptor := _standard(path):
            sys.stdout.flush()
            with os.fdopen(descriptor, "wb", closefd=False) as standard:
                standard.write(data)
        elif _is_stream(path):
            with path.open("ab") as stream:
                # Markdown needs an empty line after what is there.
                stream.write(b"\n" * bool(path.is_file() and path.stat().st_size) + data)
        else:
            _replace(Path(os.path.realpath(path)), sealed(text, kind).encode())


def sealed(text: str, kind: str = "draft") -> str:
    """With a last line by which a `Guard` sees whether anyone has edited it, if it can have one."""
    if kind not in _SEALED:
        return text
    noun, comment = _SEALED[kind]
    return text + comment.format(_SEAL.format(noun=noun, checksum=crc32(text.encode())))


class Guard:
    """Refuses an output that would cost the user a file, or that cannot be written."""

    def __init__(
        self, inputs: Iterable[Path | None] = (), *, reading: Collection[str] = (), force: bool
    ) -> None:
        """Of a folder among the `inputs`, the files with a suffix in `reading` are inputs too."""
        self._taken = {_identity(path) for path in inputs if path}
        self._reading, self._force = reading, force

    def allow(self, **outputs: Path | None) -> None:
        """Each keyword is a kind of file named above. `force` lifts no ban on an input."""
        for kind, path in outputs.items():
            if path is not None:
                with _writing(path):
                    self._allow(path, kind)

    def _allow(self, path: Path, kind: str) -> None:
        target, stream = Path(os.path.realpath(path)), _is_stream(path)
        read = target.parents if target.suffix in self._reading and target.exists() else ()
        if any(_identity(each) in self._taken for each in (path, *read)):
            raise InputError(f"{path}: could overwrite an input or another report; choose another")
        if stream:
            return
        self._taken.add(_identity(path))
        folder = next(each for each in target.parents if each.exists())
        if target.is_dir() or not folder.is_dir():
            cause = "it is a folder" if target.is_dir() else f"{folder.name} is not a folder"
            raise InputError(f"{path}: cannot write: {cause}")
        if not os.access(folder, os.W_OK):
            raise InputError(f"{path}: cannot write: no permission for its folder")
        if target.exists() and not self._force and not _is_ours(target, kind):
            raise InputError(
                f"{path}: could overwrite your work: it exists, and is not an unedited output of"
                " this kind; choose another name, or replace it with --force"
            )


def _is_ours(path: Path, kind: str) -> bool:
    """An empty file, such as `mktemp` makes, has nothing to lose."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(_MOST_READ)
    if not text or (kind in _SEALED and text == sealed(text[: -len(sealed("", kind))], kind)):
        return True
    if kind not in _UNSEALED:
        return False
    beginning, end = _UNSEALED[kind]
    return re.match(beginning, text) is not None and text.rstrip().endswith(end)


def _identity(path: Path | int) -> Hashable:
    """The same for every name of a file, whether or not it exists."""
    with suppress(OSError):
        status = os.stat(path)  # noqa: PTH116 (it may be a descriptor)
        return status.st_dev, status.st_ino
    return os.path.realpath(path) if isinstance(path, Path) else path


def _standard(path: Path) -> int | None:
    """The descriptor of standard output or error, if that is where a path leads."""
    return next((each for each in (1, 2) if _identity(each) == _identity(path)), None)


def _is_stream(path: Path) -> bool:
    """Whether it is a pipe, a device, or a file that others are writing to as well."""
    summary = os.environ.get("GITHUB_STEP_SUMMARY")
    return bool(
        _standard(path)
        or (summary and _identity(Path(summary)) == _identity(path))
        or _identity(path.parent) == _identity(Path("/dev/fd"))
        or (path.exists() and not path.is_file() and not path.is_dir())
    )


def _replace(target: Path, data: bytes) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.parent / f".{crc32(os.fsencode(target.name)):x}.{os.getpid()}.tmp"
    try:
        with draft.open("wb") as file:
            if target.exists():  # First, so that a private file is never readable by others.
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            file.write(data)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from error

"""One revision: its files, and its exporter running on a temporary copy of them.

Git only reads, so the work tree and the index stay as they are.
"""

import json
import math
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from budgetproof.subprocesses import Subprocess
from budgetproof.vocabulary import InputError

Files = dict[str, bytes]

PACKAGE = "model/budgetproof"
_PATHS = ("model", "proofs", "counterexamples", "SPEC.md")


class NotComparedError(Exception):
    """A revision cannot answer a question."""


def repository(folder: Path) -> Path:
    """The root of the repository that a folder is in."""
    cause = f"{folder}: not in a git repository; give two revisions of one, or two design files"
    return Path(os.fsdecode(_git(folder, "rev-parse", "--show-toplevel", cause=cause)).rstrip("\n"))


def committed(root: Path, revision: str) -> Files:
    """The model, the proofs, their fixtures and the specification at a revision."""
    cause = f"{revision}: no such revision in {root}"
    if _git(root, "rev-parse", "--is-shallow-repository").strip() == b"true":
        cause += ", which is a shallow clone"
    # Two steps, since a suffix would become part of a revision such as ":/text".
    found = revision
    for suffix in ("", "^{commit}"):
        asked = ("rev-parse", "--verify", "--quiet", "--end-of-options", found + suffix)
        found = _git(root, *asked, cause=cause).decode().strip()
    if not found.isalnum():
        raise InputError(cause)
    blobs = {}
    for entry in _git(root, "ls-tree", "-rz", found, "--", *_PATHS).split(b"\0")[:-1]:
        facts, _, path = entry.partition(b"\t")
        if facts.split()[1] == b"blob" and b".." not in path.split(b"/"):
            blobs[os.fsdecode(path)] = facts.split()[2] + b"\n"
    stream = BytesIO(_git(root, "cat-file", "--batch", given=b"".join(blobs.values())))
    return {path: stream.read(int(stream.readline().split()[2]) + 1)[:-1] for path in blobs}


def in_work_tree(root: Path) -> Files:
    """The same files as they are now, with new ones that git does not ignore."""
    listed = _git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard", *_PATHS)
    files = {}
    for path in map(os.fsdecode, listed.split(b"\0")[:-1]):
        try:
            with suppress(FileNotFoundError, IsADirectoryError):
                files[path] = (root / path).read_bytes()
        except OSError as error:
            raise InputError(f"{root / path}: {error.strerror}") from error
    return files


def _git(folder: Path, *arguments: str, given: bytes = b"", cause: str = "") -> bytes:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, input=given, capture_output=True)
    except OSError as error:
        raise InputError(f"cannot run git: {error.strerror}") from error
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise InputError(f"{cause} (git: {said})" if cause and said else cause or f"git: {said}")
    return done.stdout


@contextmanager
def _signals_put_off() -> Iterator[None]:
    """An interrupt between starting a process and noting it would leave that process behind."""
    caught: list[int] = []
    handled = (x for x in signal.valid_signals() if callable(signal.getsignal(x)))
    handlers = {x: signal.signal(x, lambda number, _: caught.append(number)) for x in handled}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for each in caught:
            signal.raise_signal(each)


class Revision:
    """This runs the revision's code, until `stack` is closed."""

    def __init__(self, name: str, files: Files, stack: ExitStack) -> None:
        self.name = name
        if not any(path.startswith(f"{PACKAGE}/review/export") for path in files):
            raise NotComparedError(f"{name}: it has no {PACKAGE}/review/export to read it with")
        temporary = stack.enter_context(TemporaryDirectory(prefix="budgetproof-"))
        self._folder = Path(temporary).resolve()
        for path, content in files.items():
            (self._folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self._folder / path).write_bytes(content)
        search = filter(None, [str(self._folder / "model"), os.environ.get("PYTHONPATH")])
        with (self._folder / "errors").open("w") as errors, _signals_put_off():
            self._exporter = Subprocess(
                [sys.executable, "-B", "-P", "-m", "budgetproof.review.export"],
                cwd=self._folder,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(search)},
                stderr=errors,
            )
            stack.callback(self._exporter.close)  # Its solvers end with it.

    def send(self, ask: str, **arguments: object) -> None:
        self._exporter.send({"ask": ask, **arguments})

    def receive(self, seconds: float = math.inf) -> Any:
        """The next reply, with its terms still encoded. If it is late, the revision is stopped."""
        try:
            line = self._exporter.receive(seconds)
        except TimeoutError:
            self._exporter.close()
            raise
        if line.endswith(b"\n"):
            if "error" not in (reply := json.loads(line)):
                return reply
            cause = reply["error"]
        else:
            said = (self._folder / "errors").read_text(errors="replace").strip().splitlines()
            places = [each.strip() for each in said if each.startswith('  File "')]
            cause = ": ".join([*places[-1:], *said[-1:]]) or "its exporter ended"
        raise NotComparedError(f"{self.name}: {cause.replace(f'{self._folder}{os.sep}', '')}")

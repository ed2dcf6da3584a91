"""The files of a revision. Git only reads, so the work tree and the index stay as they are."""

import os
import subprocess
from contextlib import suppress
from io import BytesIO
from pathlib import Path

from budgetproof.vocabulary import InputError

Files = dict[str, bytes]

_PATHS = ("model", "proofs", "SPEC.md")


def repository(folder: Path) -> Path:
    """The root of the repository that a folder is in."""
    cause = f"{folder}: not in a git repository; give two revisions of one, or two design files"
    return Path(os.fsdecode(_git(folder, "rev-parse", "--show-toplevel", cause=cause)).rstrip("\n"))


def committed(root: Path, revision: str) -> Files:
    """The model, the proofs and the specification at a revision."""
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

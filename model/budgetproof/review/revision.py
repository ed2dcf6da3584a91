"""One revision, unpacked in a temporary folder, with its exporter running."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import IO

from budgetproof.review.checkout import Files
from budgetproof.review.graph import Graph
from budgetproof.review.protocol import VERSION, Json
from budgetproof.solver import Solver

_EXPORTER = "model/budgetproof/review/export/__main__.py"


class NotComparedError(Exception):
    """A revision cannot answer a question."""


@dataclass
class Revision:
    name: str
    graph: Graph
    folder: Path
    process: "subprocess.Popen[str]"
    errors: IO[str]

    def send(self, ask: str, **arguments: Json) -> None:
        assert self.process.stdin
        with suppress(OSError):  # If it has ended, `receive` says why.
            print(json.dumps({"ask": ask, **arguments}), file=self.process.stdin, flush=True)

    def receive(self) -> Json:
        assert self.process.stdout
        try:
            if not (line := self.process.stdout.readline()):
                self.errors.seek(0)
                said = self.errors.read().strip().splitlines()
                places = [each.strip() for each in said if each.startswith('  File "')]
                raise ValueError(": ".join([*places[-1:], *said[-1:]]) or "its exporter ended")
            if "error" in (reply := json.loads(line)):
                raise ValueError(reply["error"])
            return self.graph.decode(reply, self.folder.name)
        except ValueError as error:
            cause = str(error).replace(f"{self.folder}{os.sep}", "")
            raise NotComparedError(f"{self.name}: {cause}") from error

    def ask(self, ask: str, **arguments: Json) -> Json:
        self.send(ask, **arguments)
        return self.receive()


@contextmanager
def running(name: str, files: Files, graph: Graph) -> Iterator[Revision]:
    """This runs the revision's code."""
    if _EXPORTER not in files:
        raise NotComparedError(f"{name}: it has no {_EXPORTER}, so its model cannot be read")
    with TemporaryDirectory(prefix="budgetproof-") as temporary:
        folder = Path(temporary).resolve()
        for path, content in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        search = filter(None, [str(folder / "model"), os.environ.get("PYTHONPATH")])
        with (folder / "errors").open("a+", errors="replace") as errors:
            process = subprocess.Popen(
                [sys.executable, "-B", "-P", "-m", "budgetproof.review.export"],
                cwd=folder,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(search)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )
            try:
                yield Revision(name, graph, folder, process, errors)
            finally:
                process.kill()
                process.communicate()


@dataclass
class Pair:
    """The two revisions of a comparison, and what it may use."""

    old: Revision
    new: Revision
    solver: Solver
    deadline: float
    _answers: dict[str, tuple[Json, Json]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for revision, version in zip((self.old, self.new), self.ask("version"), strict=True):
            if version != VERSION:
                raise NotComparedError(
                    f"{revision.name}: its exporter speaks version {version}, not {VERSION}"
                )

    @property
    def graph(self) -> Graph:
        return self.old.graph

    @property
    def seconds_left(self) -> float:
        return max(self.deadline - monotonic(), 0)

    @property
    def most_of_the_time(self) -> float:
        """What the search and the new verdicts may take. The rest is for the old verdicts."""
        return 0.8 * self.seconds_left

    def ask(self, ask: str, **arguments: Json) -> tuple[Json, Json]:
        """The old answer and the new one. Both work at once, and each is asked once."""
        key = json.dumps([ask, arguments], sort_keys=True)
        if key not in self._answers:
            self.old.send(ask, **arguments)
            self.new.send(ask, **arguments)
            try:
                old = self.old.receive()
            finally:
                new = self.new.receive()
            self._answers[key] = old, new
        return self._answers[key]

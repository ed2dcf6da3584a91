"""`--recheck` and `--export`, for every command that proves."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote

import typer

from budgetproof.cli.output import progress
from budgetproof.files import Guard, write_text
from budgetproof.kernel.outcome import doubted
from budgetproof.results import Result
from budgetproof.solver import Obligation, Solvers
from budgetproof.vocabulary import InputError

Recheck = Annotated[
    Literal["cvc5"] | None, typer.Option(help="Have a second solver decide each obligation.")
]
Export = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Write each obligation as SMT-LIB 2.")
]


@dataclass
class SecondOpinion:
    """What the two options ask for. An obligation's name begins with the id of its result."""

    backend: str | None
    folder: Path | None
    guard: Guard
    count: int = 0
    undecided: Sequence[tuple[str, str]] | None = None
    """Each with its name, which others may share, and what the second solver said."""

    def __post_init__(self) -> None:
        # The files' names are not known yet, but whether the folder can be written is.
        self.guard.allow(smt2=self.folder and self.folder / ".smt2")
        if (name := self.backend) and not find_spec(name):
            raise InputError(f"{name} is not installed; install budgetproof with its {name} extra")

    @property
    def wanted(self) -> bool:
        """Whether the solvers must record obligations, and the lemmas be proved afresh."""
        return bool(self.backend or self.folder)

    def on(
        self, solvers: Solvers, results: Sequence[Result], *, shared: bool = False
    ) -> list[Result]:
        """Export and recheck what was recorded. Returns the results, less any that are doubted."""
        self.count = len(solvers.obligations)
        if self.folder and not solvers.stopped:
            write_obligations(solvers.obligations, self.folder, self.guard)
        if self.backend:
            with progress(self.count, self.backend) as advance:
                self.undecided = solvers.recheck(self.backend, advance)
        return doubted(results, self.causes, shared=shared)

    def title(self, command: str) -> str:
        if self.undecided is None:
            return command
        confirmed = self.count - len(self.undecided)
        return f"{command}, {confirmed} of {self.count} confirmed by {self.backend}"

    def json(self) -> dict[str, object]:
        by_name = dict(self.undecided or ())
        facts = {"solver": self.backend, "obligations": self.count, "undecided": by_name}
        return {} if self.undecided is None else {"recheck": facts}

    @property
    def causes(self) -> dict[str, str]:
        """For each obligation that is left open."""
        undecided = self.undecided or ()
        return {name: f"{self.backend} does not confirm it: {x}" for name, x in undecided}


def write_obligations(obligations: Sequence[Obligation], folder: Path, guard: Guard) -> None:
    """Write each as a standalone SMT-LIB 2 file that states its answer."""
    taken: Counter[str] = Counter()
    files = {}
    for obligation in obligations:
        stem = quote(obligation.name, safe="")[:200]
        taken[key := stem.lower()] += 1  # Some file systems ignore case.
        number = f".{taken[key]}" if taken[key] > 1 else ""
        files[path := folder / f"{stem}{number}.smt2"] = obligation
        guard.allow(smt2=path)
    for path, obligation in files.items():
        write_text(path, obligation.script(), "smt2")

"""Obligations for a sceptic: as files, and decided again by a second solver."""

from collections import Counter
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

from budgetproof.files import Guard, write_text
from budgetproof.solver.pool import Solvers
from budgetproof.solver.session import Obligation
from budgetproof.vocabulary import ContradictionError, InputError


def export(obligations: Sequence[Obligation], folder: Path, guard: Guard | None = None) -> None:
    """Write each as a standalone SMT-LIB 2 file that states its answer."""
    taken: Counter[str] = Counter()
    files, guard = {}, guard or Guard(force=False)
    for obligation in obligations:
        stem = quote(obligation.name, safe="")[:200]
        taken[key := stem.lower()] += 1  # Some file systems ignore case.
        number = f".{taken[key]}" if taken[key] > 1 else ""
        files[path := folder / f"{stem}{number}.smt2"] = obligation
        guard.allow(smt2=path)
    for path, obligation in files.items():
        write_text(path, obligation.script(), "smt2")


def require(backend: str) -> None:
    if not find_spec(backend):
        raise InputError(
            f"{backend} is not installed; install budgetproof with its {backend} extra"
        )


def recheck(solvers: Solvers, backend: str, advance: Callable[[], None]) -> dict[str, str]:
    """The obligations that the second solver leaves undecided, each with what it said."""
    undecided = {}
    for each, answer in zip(solvers.obligations, solvers.recheck(backend, advance), strict=True):
        if answer in ("sat", "unsat") and answer != each.answer:
            raise ContradictionError(f"{each.name}: Z3 says {each.answer}, {backend} says {answer}")
        if answer != each.answer:
            undecided[each.name] = answer
    return undecided

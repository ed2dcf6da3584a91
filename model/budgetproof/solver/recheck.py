"""Obligations for a sceptic: as files, and decided again by a second solver."""

from collections import Counter
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

from budgetproof.files import write_text
from budgetproof.solver.pool import Solvers
from budgetproof.solver.session import Obligation
from budgetproof.vocabulary import ContradictionError, InputError


def export(obligations: Sequence[Obligation], folder: Path) -> None:
    """Write each as a standalone SMT-LIB 2 file that states its answer."""
    taken: Counter[str] = Counter()
    for obligation in obligations:
        stem = quote(obligation.name, safe="")[:200]
        taken[stem] += 1
        number = f".{taken[stem]}" if taken[stem] > 1 else ""
        write_text(folder / f"{stem}{number}.smt2", obligation.script())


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

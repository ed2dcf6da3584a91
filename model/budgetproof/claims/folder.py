"""The project's own `proofs/` folder: where it is, and its lemmas."""

import json
import re
import sys
from collections.abc import Collection, Sequence
from functools import cache
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

from budgetproof.claims.claim import MachineClaim
from budgetproof.claims.load import Sourced
from budgetproof.files import write_text
from budgetproof.kernel.induction import Prover
from budgetproof.kernel.lemmas import Lemma, file_of
from budgetproof.kernel.library import Library, Statement, establish, fingerprint
from budgetproof.solver import Solvers
from budgetproof.vocabulary import InputError, suggestion

_PACKAGE = Path(__file__).resolve().parents[1]

PROOFS = _PACKAGE / "proofs" if (_PACKAGE / "proofs").is_dir() else _PACKAGE.parents[1] / "proofs"
"""Inside an installed package, or else at the root of the repository."""

RECORD = PROOFS / "verdicts.json"
SOURCES = PROOFS / "sources.txt"
"""The kernel's `fingerprint` of the recorded digest. If it is stale, `check` only starts slower."""

_LEMMAS = "budgetproof_lemmas"


@cache
def lemmas() -> Sequence[Statement]:
    """Each lemma and theorem in `proofs/lemmas/`, which is loaded as a package of its own."""
    spec = spec_from_file_location(_LEMMAS, PROOFS / "lemmas" / "__init__.py")
    assert spec
    sys.modules[_LEMMAS] = module_from_spec(spec)
    names = sorted(file.stem for file in (PROOFS / "lemmas").glob("[a-z]*.py"))
    values = (x for name in names for x in vars(import_module(f"{_LEMMAS}.{name}")).values())
    found = (
        x for x in values if isinstance(x, Statement) and x.holds.__module__.startswith(_LEMMAS)
    )
    return list(dict.fromkeys(found))


def lemmas_matching(text: str) -> list[Statement]:
    """Those with the text in their name, and those of the file that it names."""
    text = text.replace("_", "-").casefold()
    if found := [x for x in lemmas() if text in x.name or text == file_of(x)]:
        return found
    names = [name for lemma in lemmas() for name in (lemma.name, file_of(lemma))]
    raise InputError(f"no lemma matches {text!r}{suggestion(text, names)}")


def record_digest(digest: str) -> None:
    """Change the digest of the lemmas in the record, and nothing else."""
    entry = re.compile(r'(?<=^  "lemmas": ")\w*', re.MULTILINE)
    write_text(RECORD, entry.sub(digest, RECORD.read_text(encoding="utf-8"), count=1))
    write_text(SOURCES, sources_text(digest))


def sources_text(digest: str) -> str:
    return f"{fingerprint(lemmas(), digest)}\n"


def library(solvers: Solvers, afresh: Collection[Statement] = ()) -> Library:
    """The lemmas and theorems. All are proved again unless the record has their digest."""
    recorded = json.loads(RECORD.read_bytes())["lemmas"] if RECORD.exists() else None
    sources = SOURCES.read_text("utf-8", "replace").strip() if SOURCES.exists() else None
    # What is proved afresh is also digested afresh.
    return establish(
        solvers, lemmas(), recorded=recorded, sources=None if afresh else sources, afresh=afresh
    )


def prover(solvers: Solvers, claims: Sequence[Sourced] = (), *, afresh: bool = False) -> Prover:
    """The lemmas are proved again if a theorem among the claims may rest on them. With `afresh`,
    so are the theorems about designs."""
    needed = any(
        isinstance(x, MachineClaim) and x.expected == "proved" and x.goals for _, x in claims
    )
    return Prover(
        library(solvers, [x for x in lemmas() if afresh or (needed and isinstance(x, Lemma))])
    )

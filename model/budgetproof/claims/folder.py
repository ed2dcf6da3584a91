"""The project's own `proofs/` folder: where it is, and its lemmas."""

import json
import runpy
from pathlib import Path

from budgetproof.proving.induction import Prover
from budgetproof.proving.lemmas import Stages
from budgetproof.proving.library import Library, establish
from budgetproof.solver import Solvers

_PACKAGE = Path(__file__).resolve().parents[1]

PROOFS = _PACKAGE / "proofs" if (_PACKAGE / "proofs").is_dir() else _PACKAGE.parents[1] / "proofs"
"""Inside an installed package, or else at the root of the repository."""

RECORD = PROOFS / "verdicts.json"

_LEMMA_FILES = ("agents", "rules", "ceilings", "finishing")


def stages() -> Stages:
    paths = (PROOFS / "lemmas" / f"{name}.py" for name in _LEMMA_FILES)
    return [stage for path in paths for stage in runpy.run_path(str(path))["STAGES"]]


def library(solvers: Solvers, *, afresh: bool = False) -> Library:
    """The lemmas. They are proved again unless their obligations are those in the record."""
    recorded = None if afresh or not RECORD.exists() else json.loads(RECORD.read_bytes())["lemmas"]
    return establish(solvers, stages(), proved=recorded)


def prover(solvers: Solvers) -> Prover:
    return Prover(library(solvers))

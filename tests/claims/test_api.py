"""The public API is enough for our own claims, and does what its guide says."""

import ast
import re

from budgetproof import claims
from budgetproof.claims import folder
from budgetproof.claims.decide import decide_all
from budgetproof.claims.load import load_claims
from budgetproof.vocabulary import GUARANTEES
from tests.command import ROOT

PUBLIC = {"budgetproof.claims", "budgetproof.claims.measures", "budgetproof.claims.witnesses"}


def test_our_claims_import_nothing_else():
    for path in folder.PROOFS.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                assert not any(x.name.startswith("budgetproof") for x in node.names), path
            if isinstance(node, ast.ImportFrom) and node.module.startswith("budgetproof"):
                names = {f"{node.module}.{x.name}" for x in node.names}
                assert node.module in PUBLIC or names == {"budgetproof.claims"}, path


def test_each_headline_theorem_states_its_guarantee():
    found = [claim for _, claim in load_claims(folder.PROOFS / "guarantees.py")]
    assert len(found) == 11
    for claim in found:
        assert claim.statement == GUARANTEES[claim.id]
        assert claim.goals == (getattr(claims, claim.id.replace("-", "_")),)


def test_the_claims_in_the_guide_have_their_verdicts(tmp_path, solvers, prover):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/claims.md").read_text(), re.DOTALL)
    (tmp_path / "claims.py").write_text("\n".join(examples))
    results = decide_all(solvers, prover, load_claims(tmp_path / "claims.py"))
    assert [x.verdict for x in results] == ["proved", "violated", "proved", "bounded", "proved"]
    assert results[3].reason == "ok-results-are-done does not follow from the lemmas"
    assert ["agent:", "ok", "yes"] in [line.split() for line in results[3].notes]

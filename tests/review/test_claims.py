"""Commits that change what is claimed."""

import re

import pytest

from tests.review import support
from tests.review.support import MODEL, TRUSTED, changes

FEW, THEOREM = "proofs/few.py", ("claims", "graders-are-independent")


def test_a_weakened_guarantee(repository):
    repository.commit(
        *support.WEAKENED_GUARANTEE,
        (f"{MODEL}/guarantees.py", "count <= agent.figures.fuel", "count < agent.figures.fuel"),
        (f"{MODEL}/guarantees.py", "me.ok, not_(me.unsound)", "me.unsound, not_(me.ok)"),
        (f"{MODEL}/guarantees.py", '*DRAWS, "join", "call")', '"join", "call", *DRAWS)'),
        (f"{MODEL}/guarantees.py", "@each_step(*ENDINGS)", "@each_step(*ENDINGS[1:])"),
    )
    code, results = repository.diff()
    assert code == 1
    assert changes(results) == {
        ("guarantees", "spend-bounded"): "weakened",
        ("guarantees", "nothing-silent"): "weakened",
        ("guarantees", "terminates"): "strengthened",
        TRUSTED: "changed",
    }
    assert results["guarantees", "no-false-pass"]["change"] == "equivalent"


@pytest.mark.slow
def test_a_draw_that_a_guarantee_no_longer_covers_is_named(repository):
    repository.commit((f"{MODEL}/ledger.py", '"take-handle", "resolve", ', '"take-handle", '))
    done = support.budgetproof(repository.folder, "diff", "base", "HEAD", "--within", 3_600)
    assert done.returncode == 1
    assert re.search(r"floors-honoured +WEAKENED  \(it no longer covers resolve\)", done.stdout)
    assert "A step of resolve that the new one accepts and the old one rejects" in done.stdout
    assert re.search(r"\d+ more +equivalent", done.stdout)


def test_an_added_assumption(repository):
    repository.commit(
        (
            FEW,
            "@theorem(",
            "def sound(it):\n    return not_(it.may_fail)\n\n\n@theorem(given=[sound], ",
        ),
        (FEW, "Bounds(agents=2)", "Bounds(agents=1)"),
        (FEW, " & (x + y >= y)", ""),
        ("SPEC.md", "\n\n## Not modelled", "\n7. No agent\n   fails.\n\n## Not modelled"),
    )
    code, results = repository.diff()
    assert code == 1
    assert changes(results) == {
        THEOREM: "added assumption",
        ("claims", "no-rules-overflow"): "smaller scope",
        ("claims", "sums-grow"): "weakened",
        ("assumptions", "SPEC.md"): "added assumption",
    }
    assert results[THEOREM]["summary"] == "it is now given sound"
    assert results["assumptions", "SPEC.md"]["detail"] == ["No agent fails."]


def test_a_deleted_claim(repository):
    repository.commit(
        (FEW, "@arithmetic\n", ""), (FEW, "def no_rules_overflow", "def it_overflows")
    )
    code, results = repository.diff()
    assert code == 1
    assert changes(results) == {
        ("claims", "sums-grow"): "deleted",
        ("claims", "no-rules-overflow"): "renamed",
    }


def test_an_assumption_about_all_trees_and_changed_settings(repository):
    repository.commit(
        (
            f"{MODEL}/figures.py",
            "*(value >= 0 for value",
            "self.window <= 99, *(value >= 0 for value",
        ),
        (FEW, "@theorem(", '@theorem(traits=["grading"], '),
        (FEW, "rules=NONE", "rules=NONE.but(breaker=True)"),
    )
    code, results = repository.diff("--within", 0)
    assert code == 1
    assert {key: results[key]["weaker"] for key in changes(results)} == {
        ("assumptions", "trees"): True,
        THEOREM: True,
        ("claims", "no-rules-overflow"): False,
        ("verdicts", "others"): None,
        TRUSTED: None,
    }
    assert len(results["verdicts", "others"]["claims"]) == 3

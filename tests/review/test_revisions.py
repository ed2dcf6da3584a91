"""What is compared, and what cannot be."""

import json

import pytest
from budgetproof.review.assumptions import in_specification
from budgetproof.review.graph import Graph

from budgetproof.review.protocol import encode
from budgetproof.solver import Solvers
from budgetproof.terms import IntTerm
from tests.review.support import SMT, budgetproof, changes


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_the_work_tree_is_read_but_not_written_and_a_new_shape_is_named(repository):
    repository.edit((f"{SMT}/record.py", "    # Books\n", "    # Books\n    tips: Int = 0\n"))
    repository.git("add", "--all")
    (repository.folder / "proofs/new.py").write_text(
        "from budgetproof.claims import arithmetic\n@arithmetic\ndef whole(x): return x >= 0\n"
    )
    before = contents(repository.folder)
    code, results = repository.diff("--within", 0, revisions=["HEAD"])
    assert contents(repository.folder) == before
    assert code == 3
    assert results["events", "all"]["summary"] == "the state variable tips is new"
    assert changes(results)["claims", "whole"] == "added"


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ((f"{SMT}/spend.py", "def begin(", "def begin(("), "semantics/spend.py"),
        (("model/budgetproof/review/protocol.py", "VERSION = ", "VERSION = 99 * "), "version 99"),
    ],
)
def test_a_revision_that_cannot_be_read_is_undecided(edit, cause, repository):
    repository.commit(edit)
    code, results = repository.diff()
    assert (code, changes(results)["revisions", "all"]) == (3, "could not compare")
    assert cause in results["revisions", "all"]["summary"]


def test_a_revision_without_an_exporter_is_undecided(repository):
    repository.git("rm", "--quiet", "-r", "model/budgetproof/review")
    repository.commit()
    code, results = repository.diff(revisions=["HEAD", "base"])
    assert code == 3
    assert results["revisions", "all"]["summary"].startswith("HEAD: it has no model/")


@pytest.mark.parametrize("revision", ["nowhere", "--all", "HEAD:SPEC.md"])
def test_an_unknown_revision_is_bad_input(revision, repository):
    done = budgetproof(repository.folder, "diff", "--", revision)
    assert done.returncode == 2
    assert done.stderr.startswith(f"budgetproof: {revision}: no such revision in ")


def test_a_folder_that_is_no_repository_is_bad_input(tmp_path):
    done = budgetproof(tmp_path, "diff", "HEAD")
    assert done.returncode == 2
    assert "not in a git repository" in done.stderr


def test_sums_are_matched_by_meaning_and_not_by_name():
    x, y = IntTerm("each.x"), IntTerm("each.y")
    with Solvers(1) as solvers:
        graph = solvers.run(Graph)

        def summed(author, name, definition):
            def summand(variable):
                return ("a.below", definition) if variable == name else None

            return graph.decode(json.loads(encode(IntTerm(name), summand)), author)

        old = summed("old", "a.below.charged", x + y)
        assert summed("new", "a.below.debited", y + x) is old
        assert summed("new", "a.below.charged", x) is not old


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("\ufeff## Assumptions \r\n\r\n- Two\r\n  things.\r\n- One.\r\n## Next\r\n- More.", []),
        ("## Assumptions\n1. One.\n2. Two things.\n\nAnd a third.\n", [True, False]),
        ("## Premises\n1. One.\n2. Two things.\n3. A third.\n", [None]),
    ],
)
def test_assumptions_are_compared_whatever_their_layout(text, found):
    old = {"SPEC.md": b"## Assumptions\n\n1. One.\n2. Two things.\n"}
    assert [each.weaker for each in in_specification(old, {"SPEC.md": text.encode()})] == found

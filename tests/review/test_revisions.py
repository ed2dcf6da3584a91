"""What is compared, and what cannot be."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from budgetproof.review.pair import Graph
from budgetproof.review.revisions import in_code, in_specification
from budgetproof.solver import Solvers
from tests.command import COMMAND, group
from tests.review.support import MODEL, OFF_BY_ONE, budgetproof, changes


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_the_work_tree_is_read_but_not_written_and_a_new_shape_is_named(repository):
    repository.edit((f"{MODEL}/record.py", "    # Books\n", "    # Books\n    tips: Int = 0\n"))
    repository.git("add", "--all")
    (repository.folder / "proofs/new.py").write_text(
        "from budgetproof.claims import arithmetic\n@arithmetic\ndef whole(x): return x >= 0\n"
    )
    before = contents(repository.folder)
    code, results = repository.diff("--within", 0, revisions=["HEAD"])
    assert contents(repository.folder) == before
    assert code == 3
    assert results["revisions", "new"]["names"] == {"state variable": ["tips"]}
    assert {x["change"] for (group, _), x in results.items() if group == "events"} == {"equivalent"}
    assert changes(results)["claims", "whole"] == "added"


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ((f"{MODEL}/spend.py", "def begin(", "def begin(("), "semantics/spend.py"),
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
    with Solvers(1) as solvers:
        graph = solvers.run(Graph)

        def summed(measure):
            nodes = [["Int", "each.x"], ["Int", "each.y"], measure, ["sum", "a.below", 2]]
            return graph.decode({"nodes": nodes, "value": {"$": 3}})

        old = summed(["+", 0, 1])
        assert summed(["+", 1, 0]) is old
        assert summed(["+", 0, 0]) is not old


@pytest.mark.parametrize(
    ("path", "after", "found"),
    [
        ("kernel/kinds.py", b"x = 2", [("trusted code", None)]),
        ("a_new_folder/file.py", b"x = 2", [("trusted code", None)]),
        ("search/plans.py", b"x = 2", [("checked code", False)]),
        ("audit/page.py", b"x = 2", []),
        ("kernel/kinds.py", b"x = (1)  # A comment.", []),
    ],
)
def test_the_folder_says_what_an_edit_can_affect(path, after, found):
    old, new = ({f"model/budgetproof/{path}": text} for text in (b"x = 1", after))
    assert [(each.id, each.weaker) for each in in_code(old, new)] == found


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


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="reads /proc")
def test_a_terminal_that_closes_leaves_no_folder_and_no_process(repository, tmp_path_factory):
    temporary = tmp_path_factory.mktemp("temporary")
    repository.commit(*OFF_BY_ONE)
    process = subprocess.Popen(
        [*COMMAND, "diff", "base", "HEAD", "--within", "3600"],
        cwd=repository.folder,
        env=os.environ | {"TMPDIR": str(temporary)},
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    )
    while len(group(process.pid)) < 3 and process.poll() is None:
        time.sleep(0.02)
    assert any(temporary.iterdir())
    process.send_signal(signal.SIGHUP)
    assert b"interrupted" in process.communicate()[0].lower()
    assert (process.returncode, list(temporary.iterdir()), group(process.pid)) == (3, [], [])

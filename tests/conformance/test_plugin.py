import subprocess
import sys

from budgetproof.fixtures import bundled_folder
from tests.conformance.support import RACE, ROOT

MARKED = """
import pytest

@pytest.mark.budgetproof("tests.conformance.adapters:{}", fixtures={}, waive={})
def test_{}(conform):
    conform()
"""
LOADED = """
import sys

def test_loaded():
    assert "budgetproof.conformance.plugin" in sys.modules
    assert not {} & sys.modules.keys()
"""


def pytest_on(path):
    command = [sys.executable, "-m", "pytest", "-v", "-p", "no:cacheprovider", str(path)]
    command.append("--import-mode=prepend")
    return subprocess.run(command, capture_output=True, text=True, cwd=ROOT, timeout=120)


def test_the_example_passes():
    done = pytest_on(ROOT / "examples/adapters/test_wallet.py")
    assert done.returncode == 0
    assert f"test_budget[{RACE}] PASSED" in done.stdout


def test_each_fixture_is_a_test(tmp_path):
    names = [RACE, "unchecked-calls-pass-the-limit", "turn-checks-miss-a-peak"]
    files = [str(bundled_folder() / f"{name}.json") for name in names]
    tests = [
        MARKED.format("Counter", files, None, "strict"),
        MARKED.format("Counter", files, {"calls-in-*": "a soft limit"}, "soft"),
        MARKED.format("Empty", files, None, "empty"),
        MARKED.format("Exiting", files, None, "exiting"),
        LOADED.format({"z3"}),
    ]
    (tmp_path / "test_it.py").write_text("".join(tests))
    output = pytest_on(tmp_path).stdout
    for line in [
        f"test_strict[{RACE}] FAILED",
        f"test_strict[{names[1]}] PASSED",
        f"test_strict[{names[2]}] SKIPPED",
        f"test_soft[{RACE}] XFAIL",
        "test_soft[something-is-prevented] PASSED",
        "test_empty[something-is-prevented] FAILED",
        f"{RACE}, at step 2 (begin of a): it exited",
        "test_loaded PASSED",
    ]:
        assert line in output


def test_without_a_mark_the_harness_is_not_loaded(tmp_path):
    unwanted = {"z3", "budgetproof.fixtures", "budgetproof.conformance.testing"}
    (tmp_path / "test_it.py").write_text(LOADED.format(unwanted))
    assert pytest_on(tmp_path).returncode == 0

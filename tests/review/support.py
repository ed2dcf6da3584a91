"""A small copy of the project in a repository of its own, and the edits that tests commit."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
MODEL, REFERENCE = "model/budgetproof/semantics", "model/budgetproof/reference"
TRUSTED, CHECKED = ("code", "trusted code"), ("code", "checked code")

CLAIMS = '''
from budgetproof.claims import *

print("A claims file may print.")


@theorem(holds=no_self_grading, bounds=Bounds(agents=3, items=0))
def graders_are_independent():
    """No result is graded by an agent that shares its context."""


@refuted(breaks=no_overflow, rules=NONE, traits=[], bounds=Bounds(agents=2))
def no_rules_overflow():
    """Without rules, a window overflows."""


@arithmetic
def sums_grow(x, y):
    """A sum is at least each of its parts."""
    return (x + y >= x) & (x + y >= y)
'''

LEMMAS = """
from budgetproof.claims import always


@always
def work_is_not_negative(state, agent):
    return state[agent].work >= 0
"""

OFF_BY_ONE = [
    (f"{MODEL}/spend.py", "committed) <= x.figures.spend", "committed) < x.figures.spend"),
    (f"{REFERENCE}/limits.py", "booked > limit", "booked >= limit"),
]
ONE_TOO_MANY = [
    (f"{MODEL}/spend.py", "committed) <= x.figures.spend", "committed) <= x.figures.spend + 1"),
    (f"{REFERENCE}/limits.py", "booked > limit", "booked > limit + 1"),
]
DROPPED_GUARD = [
    (f"{MODEL}/contracts.py", "state.related(scene.siblings, agent, subject)", "True"),
    (f"{REFERENCE}/contracts.py", "sibling or not books.rules.independent_grader", "True"),
]
CHANGED_UPDATE = [(f"{MODEL}/spend.py", "tokens_used=bill)", "tokens_used=2 * bill)")]
RENAMED_LOCAL = [(f"{MODEL}/ledger.py", "credited", "gives_back")]
WEAKENED_GUARANTEE = [
    (f"{MODEL}/guarantees.py", "<= figures.spend + margin", "<= figures.spend + margin + 1")
]


def budgetproof(folder, *arguments):
    environment = os.environ | {"GIT_CEILING_DIRECTORIES": str(folder.parent)}
    command = [sys.executable, "-m", "budgetproof", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


class Repository:
    def __init__(self, folder, *, whole=False):
        """Unless it is whole, it has few claims and one lemma."""
        self.folder = folder
        for name in ("model", "proofs", *(["counterexamples"] if whole else [])):
            shutil.copytree(
                ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        shutil.copy(ROOT / "SPEC.md", folder)
        if not whole:
            for file in folder.glob("proofs/*.py"):
                file.unlink()
            for file in folder.glob("proofs/lemmas/[a-z]*.py"):
                file.unlink()
            (folder / "proofs/lemmas/few.py").write_text(LEMMAS)
            (folder / "proofs/few.py").write_text(CLAIMS)
        self.git("init", "--quiet")
        self.commit()
        self.git("tag", "base")

    def git(self, *arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
        environment = {key: x for key, x in os.environ.items() if not key.startswith("GIT_")}
        environment["GIT_CONFIG_GLOBAL"] = os.devnull
        return subprocess.check_output(command, cwd=self.folder, env=environment, text=True)

    def reset(self):
        self.git("checkout", "--quiet", "--force", "--detach", "base")
        self.git("clean", "--quiet", "--force", "-dx")

    def edit(self, *edits):
        for path, old, new in edits:
            text = (self.folder / path).read_text()
            assert old in text, f"{path} no longer has {old!r}"
            (self.folder / path).write_text(text.replace(old, new))

    def commit(self, *edits):
        self.edit(*edits)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", "Change")

    def diff(self, *options, revisions=("base", "HEAD")):
        """The exit code, and each result by its group and id. Time decides no test."""
        done = budgetproof(self.folder, "diff", *revisions, "--json", "--within", 3_600, *options)
        assert not done.stderr
        results = json.loads(done.stdout)["results"]
        return done.returncode, {(each["group"], each["id"]): each for each in results}


def changes(results):
    """What a reviewer has to look at."""
    quiet = ("equivalent", "unchanged", "as expected", "not decided again")
    return {key: each["change"] for key, each in results.items() if each["change"] not in quiet}

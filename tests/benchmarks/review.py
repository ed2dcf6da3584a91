"""How long `diff` takes on the whole project: `python -m tests.benchmarks.review [CASE ...]`."""

import argparse
import json
import os
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from tests.review import support

_THEOREM = "@theorem(holds=[calls_alternate,"
CASES = {
    "one-too-many": support.ONE_TOO_MANY,
    "one-too-few": support.OFF_BY_ONE,
    "dropped-guard": support.DROPPED_GUARD,
    "changed-update": support.CHANGED_UPDATE,
    "renamed-local": support.RENAMED_LOCAL,
    "weakened-guarantee": support.WEAKENED_GUARANTEE,
    "added-assumption": [
        ("proofs/spend.py", _THEOREM, _THEOREM.replace("(", "(given=[only_calls], "))
    ],
    "deleted-claim": [
        ("proofs/split.py", "@arithmetic\ndef the_split_never", "def the_split_never")
    ],
}


def cpu_seconds():
    """Of the processes that have ended, with their solvers."""
    times = os.times()
    return times.children_user + times.children_system


def measure(repository, name):
    repository.reset()
    repository.commit(*CASES[name])
    cpu, wall = cpu_seconds(), monotonic()
    done = support.budgetproof(repository.folder, "diff", "base", "HEAD", "--json")
    cpu, wall = cpu_seconds() - cpu, monotonic() - wall
    results = json.loads(done.stdout)["results"]
    left = sum(len(each.get("claims", ())) for each in results)
    found = dict(Counter(each["change"] for each in results))
    return f"{cpu:.0f} CPU s, {wall:.0f} wall s, exit {done.returncode}, {left} left, {found}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    names = parser.parse_args().cases
    if unknown := [name for name in names if name not in CASES]:
        parser.error(f"no case is called {unknown[0]!r}")
    with TemporaryDirectory() as folder:
        repository = support.Repository(Path(folder), whole=True)
        for name in names:
            print(f"{name}: {measure(repository, name)}", flush=True)

"""How long `diff` takes on the whole project: `python -m tests.benchmarks.review`."""

import json
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from tests.review import support

_THEOREM = "@theorem(holds=[calls_alternate,"
CASES = {
    "an off-by-one in a guard": support.OFF_BY_ONE,
    "a dropped guard": support.DROPPED_GUARD,
    "a changed update": support.CHANGED_UPDATE,
    "a renamed local": support.RENAMED_LOCAL,
    "a weakened guarantee": support.WEAKENED_GUARANTEE,
    "an added assumption": [
        ("proofs/spend.py", _THEOREM, _THEOREM.replace("(", "(given=[only_calls], "))
    ],
    "a deleted claim": [
        ("proofs/split.py", "@arithmetic\ndef the_split_never", "def the_split_never")
    ],
}

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        repository = support.Repository(Path(folder), whole=True)
        for name, edits in CASES.items():
            repository.reset()
            repository.commit(*edits)
            start = monotonic()
            done = support.budgetproof(repository.folder, "diff", "base", "HEAD", "--json")
            seconds, results = monotonic() - start, json.loads(done.stdout)["results"]
            left = sum(len(each.get("claims", ())) for each in results)
            found = dict(Counter(each["change"] for each in results))
            print(
                f"{name}: {seconds:.0f} s, exit {done.returncode}, {left} left, {found}", flush=True
            )

"""No guarded run passes a figure that `check` gives for its design."""

from collections import Counter

from tests.guards.chain import trial


def test_hostile_runs_keep_to_what_was_proved(solvers, prover, provider):
    seen = Counter()
    for seed in (0, 3, 8):
        assert trial(seed, 4, solvers, prover, provider, seen) == []
    assert all(seen[x] for x in ("peak above half", "bill above half", "refusals", "last calls"))
    excuses = ("a result above its slice", "its own bytes do not fit", "no room for framing")
    assert not any(seen[excuse] for excuse in excuses)

"""Designs on which one small slip in the prover would give a wrong `proved`."""

import pytest

from budgetproof.check.designs import check
from budgetproof.kernel.evidence import Question
from budgetproof.kernel.outcome import GOALS
from budgetproof.search import exhaustive, thresholds
from budgetproof.search.exhaustive import Space
from tests.kernel.offers import by_any_proof

ONLY_A_SEARCH_FINDS_IT = """
agents.top = { overhead = 1, slots = 2, window = 8, pool = 9 }
agents.pair = { parent = "top", count = 2, overhead = 2, returns = [0, 2], slice = 3, window = 2 }
agents.light = { parent = "top", overhead = 1, returns = [0, 1], synthesis = 1 }
agents.heavy = { parent = "top", overhead = 2, returns = 2, synthesis = 1, window = 3 }
rules = { conservation = "completion", guard-draws = true, reserve-synthesis = true }
"""
A_WAVE = """
agents.lead = {{ pool = {}, overhead = 500, calls = [1, 4], output = 50 }}
agents.worker = {{ parent = "lead", count = 9, per_turn = 3, overhead = 20_000 }}
"""
FLOORS = """
agents.host = {{ pool = {} }}
agents.parent = {{ parent = "host", count = 30, overhead = 4_000 }}
agents.child = {{ parent = "parent", overhead = 1_000 }}
rules.all = true
"""
CACHE_WRITE = """
[agents.coder]
spend = "{}"
overhead = 40_000
calls = 1
output = 1_000
price = {{ input = 4, output = 20, cache_write = 5 }}
"""


@pytest.mark.parametrize(
    ("text", "name", "enough", "short"),
    [
        (A_WAVE, "no-overflow", 60_700, 60_549),
        (FLOORS, "never-stuck", 121_000, 120_999),
        (CACHE_WRITE, "spend-bounded", "$0.22", "$0.219999"),
    ],
    ids=["a wave fills a pool", "floors fill a pool", "a cache write is dearer"],
)
def test_no_proof_is_accepted_just_past_the_limit(on, text, name, enough, short):
    def proved(limit):
        trial = on(text.format(limit))
        judge = trial.judge.of_clean_runs if name == "never-stuck" else trial.judge
        return by_any_proof(trial.solver, judge, Question(GOALS[name]))

    assert [proved(enough), proved(short)] == [True, False]


def no_slip(patch):
    pass


def the_search_overlooks_every_breach(patch):
    patch.setattr(Space, "breach", lambda *_: None)


def the_search_leaves_out_the_largest_amount(patch):
    def short_range(*ends):
        return range(ends[0], ends[1] - 1) if len(ends) == 2 else range(*ends)

    patch.setattr(exhaustive, "range", short_range, raising=False)


@pytest.mark.parametrize(
    ("slip", "verdict"),
    [
        (no_slip, "violated"),
        (the_search_overlooks_every_breach, "bounded"),
        (the_search_leaves_out_the_largest_amount, "bounded"),
    ],
)
def test_a_slip_in_the_search_only_costs_the_verdict(
    on, solvers, prover, monkeypatch, slip, verdict
):
    slip(monkeypatch)
    monkeypatch.setattr(thresholds, "THOROUGH", thresholds.QUICK)
    task = on(ONLY_A_SEARCH_FINDS_IT).judge.design, "no-overflow"
    assert [result.verdict for result in check(solvers, prover, [task], fixes=False)] == [verdict]

"""Designs that neither a ceiling nor a plan decides. Each file's first line says why it is so."""

from pathlib import Path

import pytest

from budgetproof.check.designs import check
from budgetproof.designs import parse_design
from tests.crosscheck.loops import loop_text

CASES = Path(__file__).parents[1] / "cases" / "undecided"

VERDICTS = {
    "1-retries-pass-the-spend": {"spend-bounded": "violated"},
    "2-optional-input": {"can-finish": "proved"},
    "3-fuel-caps-the-spend": {"spend-bounded": "proved"},
    "4-cannot-finish": {"can-finish": "violated"},
    "5-endless-redispatch": {"terminates": "violated"},
    "6-safe-but-stuck": {
        **dict.fromkeys(("no-overflow", "floors-honoured", "synthesis-fits"), "proved"),
        "can-finish": "violated",
    },
    "7-first-call-never-begins": {"can-finish": "violated"},
}


@pytest.mark.parametrize("name", VERDICTS)
def test_it_is_decided(solvers, prover, name):
    design = parse_design((CASES / f"{name}.toml").read_text(), name)
    results = check(solvers, prover, [(design, each) for each in VERDICTS[name]], fixes=False)
    assert {result.id: result.verdict for result in results} == VERDICTS[name]
    assert all(result.worst.exact for result in results if result.worst)


@pytest.mark.parametrize(
    ("seed", "name", "verdict"),
    [(6, "never-stuck", "proved"), (10, "can-finish", "violated"), (17, "spend-bounded", "proved")],
)
def test_a_small_loop_is_decided_by_the_list_of_its_states(solvers, prover, seed, name, verdict):
    task = parse_design(loop_text(seed), "loop"), name
    assert [result.verdict for result in check(solvers, prover, [task], fixes=False)] == [verdict]

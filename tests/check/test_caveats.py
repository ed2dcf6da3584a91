"""Notes on what a verdict does not say."""

import pytest

from budgetproof.check.caveats import warnings
from budgetproof.check.designs import check
from budgetproof.designs import parse_design

LEAD = "[agents.lead]\n"
CHILD = "\n[agents.child]\nparent = 'lead'\n"


@pytest.mark.parametrize(
    ("text", "name", "note"),
    [
        (CHILD + "returns = 5\nwindow = 9", "no-overflow", "No window or pool limits lead."),
        ("window = 9" + CHILD + "work = 5", "no-overflow", "No window or pool limits child."),
        ("window = 9" + CHILD + "returns = 5", "no-overflow", ""),
        ("pool = 9" + CHILD + "work = 5", "no-overflow", ""),
        ("window = 9\n[items.map]\ntokens = 50", "no-overflow", "No agent reads map."),
        ("spend = 9\nwork = 50", "spend-bounded", "Nothing is billed"),
        ("spend = 9\ncalls = 1\ncall_cost = 5", "spend-bounded", ""),
        (
            "window = 0\nwork = 1" + CHILD + "window = 0\nwork = 1",
            "no-overflow",
            "No single figure",
        ),
    ],
)
def test_a_note_names_what_the_design_leaves_out(text, name, note, solvers, prover):
    (result,) = check(solvers, prover, [(parse_design(LEAD + text, "design"), name)])
    assert len(result.notes) == bool(note)
    assert note in "".join(result.notes)


LOOP = LEAD + "window = 200_000\ncalls = 2\noutput = 5\n"
ONE_CALL = "calls = 1\ncall_cost = 9\nprice = "


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("compaction = { at = 85, summary = 1 }", "It is tiny for lead."),
        ("compaction = { at = '85%', summary = 1 }", ""),
        ("price = { input = 3e-6, output = 15e-6 }", "one per token for lead."),
        ("price = { input = 0.003, output = 0.015 }", "one per 1,000 tokens for lead."),
        ("price = { input = 0.00015, output = 0.0006 }", "one per 1,000 tokens for lead."),
        ("model = 'claude-opus-4-1'\nprice = { input = 0.015, output = 0.075 }", "per 1,000"),
        ("model = 'claude-opus-4-1'\nprice = { input = 7, output = 30 }", ""),
        ("price = { input = 5, output = 5 }" + CHILD, ""),
        ("price = { input = 5, output = 5 }" + CHILD + ONE_CALL + "{input = 5, output = 5}", ""),
        ("price = { input = 0.01, output = 0.04 }", ""),
        ("price = { input = 0, output = 0 }", ""),
    ],
)
def test_a_figure_in_the_wrong_unit_gets_a_warning(text, warning):
    found = list(warnings(parse_design(LOOP + text, "design")))
    assert len(found) == bool(warning)
    assert warning in "".join(found)

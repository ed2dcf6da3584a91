"""Notes on what a verdict does not say."""

import pytest

from budgetproof.checking.designs import check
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
        ("spend = 9" + CHILD + "call_cost = 50", "spend-bounded", "nothing is billed to child."),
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

"""What binds a guarded run is what `designs/guarded.py` says."""

from contextlib import suppress

import pytest

from budgetproof import BudgetError
from budgetproof.designs import guarded, parse_design
from budgetproof.guards import Guard
from budgetproof.vocabulary import FIGURES

CHILD = '[agents.child]\nparent = "lead"\noptional = true\n'


def children_that_start(lead, child):
    design = f"[agents.lead]\ncalls = 9\noutput = 10\n{lead}\n{CHILD}{child}"
    guard, started = Guard(parse_design(design, "-"), count=len, timeout=0), 0

    with guard.agent("lead"), suppress(BudgetError):
        while started < 9:
            with guard.agent("child"), guard.call("x" * 90, 10) as call:
                call.used(90, 10)
            started += 1
    return started


def test_each_name_is_a_figure():
    names = {*guarded.ALWAYS, *guarded.IF_STATED, *guarded.WATCHED, *guarded.NEED_ENDINGS}
    assert names <= {*FIGURES, "count"}


@pytest.mark.parametrize(
    ("figure", "lead", "child"),
    [
        ("spend", "spend = 600", ""),
        ("fuel", "fuel = 3", ""),
        ("count", "", "count = 3"),
        ("per_turn", "", "per_turn = 3"),
        ("window", "", "window = 99"),
        ("pool", "pool = 99", ""),
    ],
)
def test_a_limit_binds_because_the_definition_has_it(monkeypatch, figure, lead, child):
    assert children_that_start(lead, child) < 9
    monkeypatch.setattr(guarded, "ALWAYS", set(guarded.ALWAYS) - {figure})
    monkeypatch.delitem(guarded.IF_STATED, figure, raising=False)
    assert children_that_start(lead, child) == 9

"""What binds a guarded run is what `designs/guarded.py` says."""

from contextlib import suppress
from decimal import Decimal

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
    names = {*guarded.ALWAYS, *guarded.IF_STATED, *guarded.WATCHED, *guarded.UNSEEN}
    assert {*names, *guarded.NEED_ENDINGS} <= {*FIGURES, "count"}
    assert names >= {x for x, y in FIGURES.items() if y.about.trait == "loops" and y.about.meaning}


def test_the_keeper_has_the_rules_of_the_proof():
    design = parse_design("[agents.lead]\n[rules]\nguard = true", "-")
    with Guard(design).agent("lead") as run:
        assert run.keeper.rules == design.rules
    assert design.rules.reserve_last_call


def test_a_total_of_output_is_watched_and_an_inherited_history_is_no_excess():
    design = "[agents.lead]\ncalls = 9\noutput = [0, 10]\ntotal_output = 15\noverhead = 90\n"
    child = f"{CHILD}inherits = true\ncalls = 1\noutput = 10\noverhead = 5"
    guard = Guard(parse_design(design + child, "-"), count=len)
    with guard.agent("lead") as run:
        for _ in range(2):
            with guard.call("x" * 90, 10) as call:
                call.used(90, 8)
        with guard.agent("child"), guard.call("x" * 90, 10) as call:
            call.used(90, 10)
    assert run.handoff().unresolved == (
        "lead: its total_output came to 16 tokens, above the 15 that the design states",
    )


@pytest.mark.parametrize(("model", "cents"), [("gpt-5", 125), ("claude-haiku-4-5", 100), ("", 125)])
def test_a_call_is_billed_as_the_listed_model_that_it_names_or_else_the_dearest(model, cents):
    design = '[agents.lead]\ncalls = 1\noutput = 10\nmodel = ["claude-haiku-4-5", "gpt-5"]'
    guard = Guard(parse_design(design + '\nspend = "$1"', "-"), count=len)
    with guard.agent("lead") as run, guard.call("x" * 1_000, 10, model=model) as call:
        call.used(1_000, 0)
    assert run.spent == Decimal(cents) / 100_000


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

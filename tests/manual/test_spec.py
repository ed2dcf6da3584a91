"""The worked run with which SPEC.md opens."""

import re

from budgetproof import ALL, Agent, Item
from budgetproof.reference import Run
from budgetproof.vocabulary import Event, Range, Tree
from tests.command import ROOT

ROW = r"(?m)^\| \d \| `(\w+) (\w+)` \| (.*) \| ([\d,]+) \| ([\d,]+) \|$"
ROWS = re.findall(ROW, (ROOT / "SPEC.md").read_text(encoding="utf-8"))
RESEARCHER = {"parent": "lead", "reads": ("document",), "returns": Range(5_000, 5_000)}
TREE = Tree(
    agents=(
        Agent(name="lead", pool=150_000, overhead=20_000, synthesis=15_000),
        *(Agent(name=name, slice=5_000, **RESEARCHER) for name in "ab"),
    ),
    items=(Item("document", 70_000),),
)


def play(run, kind, agent):
    fields = {"hydrate": {"item": "document"}, "return": {"tokens": 5_000}}.get(kind, {})
    outcome, lead = run.apply(Event(kind, agent, **fields)), run.snapshot("lead")
    return outcome, f"{lead['charged_pool']:,}", f"{lead['occupancy_pool']:,}"


def test_the_table_is_what_the_reference_does():
    run = Run(TREE, ALL)
    assert len(ROWS) == 9
    for kind, agent, told, *sums in ROWS:
        outcome, *found = play(run, kind, agent)
        assert (bool(outcome.refusal), found) == (told.startswith("Refused"), sums)


def test_charging_the_document_once_overflows_at_the_fifth_event():
    run = Run(TREE, ALL.but(charge_each_window=False))
    outcome, *sums = [play(run, kind, agent) for kind, agent, *_ in ROWS[:5]][-1]
    assert sums == ["90,000", "160,000"]
    assert "no-overflow" in {breach.guarantee for breach in outcome.breaches}

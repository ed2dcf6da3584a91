import pytest

from budgetproof import ALL, ImpossibleEventError, InputError, Item
from budgetproof.keeper import Keeper
from budgetproof.reference import Run
from budgetproof.vocabulary import FAULTS, GUARANTEES, Range, Tree
from tests.reference.support import child, events, lead, play

ITEMS = (Item("doc", 4, handle=1),)

# The rules that are off or the fault that is on, what breaks, the figures of lead and of its child
# a, and the events that follow their spawns.
BREAKS = [
    ("conservation", "no-overflow", {"pool": 3}, {}, "work a 4"),
    ("record-eviction", "ledger-exact", {}, {}, "hydrate a doc; evict a doc"),
    ("guard-draws", "floors-honoured", {"pool": 5}, {"floor": 4}, "work lead 2; work a 4"),
    ("over-return check-synthesis", "synthesis-fits", {"window": 3}, {}, "return a 4; join lead"),
    ("structured-handoff", "no-false-pass", {}, {"synthesis": 1}, "return a 0"),
    ("isolate-failure", "nothing-silent", {}, {}, "fail a; retry a; return a 0; return lead 0"),
    ("inherit-limit", "spend-bounded", {"spend": 3}, {}, "begin a 4; settle a 4"),
    ("release-on-cancel", "no-leak", {}, {"floor": 1}, "cancel a"),
    ("cancel-descendants", "no-leak", {}, {}, "cancel lead"),
    ("independent-grader", "no-self-grading", {}, {}, "return a 0; grade lead a"),
    ("breaker", "terminates", {"fuel": 1}, {}, "fail a; retry a"),
    ("debit-twice", "ledger-exact", {}, {}, "hydrate a doc"),
    ("debit-then-raise", "ledger-exact", {"pool": 3}, {}, "work a 4"),
    ("recompute-grants", "floors-honoured", {"pool": 5, "overhead": 2}, {"floor": 4}, "work a 4"),
    ("admit-again", "floors-honoured", {"pool": 5}, {"floor": 4}, "spawn a; work lead 2; work a 4"),
    ("pay-from-reserve", "no-needless-refusal", {}, {}, "return a 1"),
    ("count-slices-twice", "floors-honoured", {"pool": 5}, {"slice": 3}, "return a 3; join lead"),
    (
        "summarise-away",
        "nothing-silent",
        {},
        {},
        "spawn b; return b 0 1; return a 0; return lead 0",
    ),
    ("keep-on-finish", "no-leak", {}, {"floor": 1}, "return a 0"),
    ("settle-twice", "ledger-exact", {}, {}, "begin a 2; settle a 2"),
]


@pytest.mark.parametrize(("mistake", "guarantee", "above", "below", "script"), BREAKS)
def test_a_mistake_breaks_what_the_full_rules_keep(mistake, guarantee, above, below, script):
    agents = (lead(**above), child("a", **below), child("b", "a", optional=True))
    script = f"spawn lead; spawn a; {script}"
    if mistake in FAULTS:
        _, outcome = play(agents, script, ALL, ITEMS, [mistake])
    else:
        _, outcome = play(agents, script, ALL.but(**dict.fromkeys(mistake.split(), False)), ITEMS)
    assert guarantee in {breach.guarantee for breach in outcome.breaches}

    sound = Run(Tree(agents, ITEMS), ALL)
    for event in events(script):
        if not sound.obstacle(event, behaviour=False):
            assert sound.apply(event, behaviour=False).breaches == []


def test_every_fault_and_guarantee_has_a_case():
    assert {case[0] for case in BREAKS} >= set(FAULTS)
    assert {case[1] for case in BREAKS} == set(GUARANTEES) - {"compaction-helps"}  # No rule.


def test_always_truncating_is_not_a_needless_refusal():
    rules = ALL.but(over_return="truncate")
    _, outcome = play([lead(), child("a")], "spawn lead; spawn a; return a 1", rules)
    assert (outcome.refusal.rule, outcome.breaches) == ("over-return", [])


CALLS = {"calls": Range(1, 1), "call_cost": Range(2, 3)}


@pytest.mark.parametrize(
    ("figures", "before", "allowed", "forbidden"),
    [
        ({"work": Range(0, 3)}, "work lead 1", "work lead 2", "work lead 3; work lead 0"),
        ({}, "", "turn lead", "hydrate lead doc; take-handle lead doc; join lead; fail lead"),
        ({}, "", "return lead 0", "return lead 1; return lead 0 1; cancel lead; drop a"),
        ({"may_fail": True}, "", "return lead 0 2; fail lead", "grade lead lead"),
        ({"grades": ("lead",)}, "", "grade lead lead 1", "begin lead 0"),
        ({"reads": ("doc",)}, "take-handle lead doc", "resolve lead doc", "return lead 0"),
        ({"work": Range(2, 2), "synthesis": 1}, "work lead 1", "work lead 1", "join lead"),
        ({"work": Range(2, 2), "window": 1}, "work lead 2", "return lead 0", "join lead"),
        ({"synthesis": 1}, "", "join lead", "return lead 0"),
        (CALLS, "", "begin lead 3", "begin lead 2; return lead 0"),
        (CALLS, "begin lead 3", "settle lead 2", "settle lead 1; abort lead 1"),
        (CALLS, "begin lead 3; settle lead 3", "return lead 0", "begin lead 3"),
        ({**CALLS, "spend": 2}, "begin lead 3", "return lead 0", "begin lead 2"),
    ],
)
def test_behaviour_narrows_what_needs_allow(figures, before, allowed, forbidden):
    agents = [lead(**figures), child("a", optional=True)]
    run, _ = play(agents, f"spawn lead; {before}", items=ITEMS)
    for event in events(allowed):
        assert run.obstacle(event) is None
    for event in events(forbidden):
        assert run.obstacle(event, behaviour=False) is None
        with pytest.raises(ImpossibleEventError):
            run.apply(event)


def test_a_runs_keeper_sees_the_books_of_its_own_copy():
    run, _ = play([lead()], "spawn lead; work lead 2")
    assert Keeper.of(run).balance("lead").charged_window == 2
    twin = run.copy()
    twin.apply(*events("work lead 3"), behaviour=False)
    assert [Keeper.of(each).balance("lead").charged_window for each in (run, twin)] == [2, 5]


def test_an_unknown_fault_or_item_is_named():
    with pytest.raises(InputError, match="did you mean 'debit-twice'"):
        play([lead()], "", faults=["debit-twise"])
    with pytest.raises(InputError, match="lead reads 'doc'"):
        play([lead(reads=("doc",))], "")

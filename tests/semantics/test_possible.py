"""In each situation, the model and the reference find the same events possible."""

from dataclasses import replace

import pytest

from budgetproof.kernel.replay import Lockstep
from budgetproof.semantics.machine import move_of, step
from budgetproof.vocabulary import ALL, Event, Item, Range, Tree
from tests.reference.support import child, events, lead
from tests.trees import every_event

LOOSE = {"work": Range(0, 2), "calls": Range(0, 1), "call_cost": Range(1, 1), "may_cancel": True}
ITEMS = (Item("x", 2, 1), Item("y", 1), Item("z", 1, 1))
READS = {"reads": ("x", "y")}
SITUATIONS = [
    ("turn lead", {"may_fail": False, "may_cancel": False}),
    ("spawn a; begin a 1", {"may_fail": False, "may_cancel": False}),
    ("spawn a; work a 1; work a 1", {"work": Range(2, 2), "synthesis": 1}),
    ("spawn a; work a 1; begin a 1", {"work": Range(1, 2), "calls": Range(1, 2)}),
    ("spawn a; begin a 1; settle a 1", {"calls": Range(1, 1)}),
    ("spawn a; begin a 1", {"calls": Range(1, 2), "spend": 0}),
    ("spawn a; work a 1", {"work": Range(2, 2), "window": 0}),
    ("spawn a; take-handle a x; resolve a x; hydrate a y; join a", {**READS, "synthesis": 1}),
    ("spawn a; hydrate a x; hydrate a y; fail a", READS),
    ("spawn a; take-handle a x; fail a", READS),
    ("spawn a; return a 2; truncate a", {}),
    ("spawn a; return a 2; cancel lead", {}),
    ("spawn a; fail a; cancel lead; retry a", {}),
    ("spawn a; spawn b; fail a; fail b; drop b", {}),
    ("spawn a; spawn b; return b 1; join a", {"grades": ("a",)}),
    ("spawn a; spawn b; return b 0; return a 1", {"grades": ("b",)}),
    ("spawn a; fail lead; cancel lead", {"floor": 9}),
    ("spawn a", {"floor": 9, "optional": True}),
    ("join lead", {"optional": True}),
    ("spawn a; work a 2; join a", {"synthesis": 1, "window": 2}),
]
ACROSS_LAYERS = ("spawn", "join", "drop")
RULES = ALL.but(over_return="truncate", cancel_descendants=False, reserve_synthesis=False)


@pytest.mark.parametrize(("script", "figures"), SITUATIONS)
def test_the_same_events_are_possible(script, figures):
    middle = child("a", slice=1, returns=Range(1, 2), may_fail=True, **LOOSE)
    agents = (
        lead(pool=8, synthesis=1, may_fail=True, may_cancel=True),
        replace(middle, **figures),
        child("b", "a", slice=1, returns=Range(0, 1), optional=True, may_fail=True),
    )
    tree = Tree(agents, ITEMS)
    both = Lockstep(tree, RULES)
    both.apply(Event("spawn", "lead"))
    probes = [x for x in every_event(tree, range(4)) if x.agent == "a" or x.kind in ACROSS_LAYERS]
    for event in events(script):
        assert both.apply(event, watch=()) is not None, event
        for probe in probes:
            possible = step(both.state, move_of(both.state.scene, probe)).possible
            assert possible == (not both.reference.obstacle(probe)), (event, probe)

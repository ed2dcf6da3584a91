from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from budgetproof.kernel.replay import Lockstep
from budgetproof.semantics import machine
from budgetproof.vocabulary import NONE, Agent, ContradictionError, Event, Range, Tree
from tests import trees


@pytest.mark.slow
@settings(max_examples=250, deadline=None, derandomize=True, database=None)
@given(trees.trees(), trees.rules, trees.faults, st.randoms(use_true_random=True))
def test_the_model_accepts_and_refuses_what_the_reference_does(tree, rules, faults, random):
    both = Lockstep(tree, rules, faults)
    events = list(trees.every_event(tree))
    for _ in range(40):
        possible = [event for event in events if not both.reference.obstacle(event)]
        if not possible:
            break
        weights = [0.1 if event.kind in ("cancel", "fail", "turn") else 1 for event in possible]
        for event in [*random.choices(possible, weights), *random.choices(events, k=3)]:
            both.apply(event)
    assert both.events[0].kind == "spawn"


def test_a_model_that_differs_is_a_contradiction(monkeypatch):
    work = machine.TRANSITIONS["work"]
    monkeypatch.setitem(
        machine.TRANSITIONS, "work", lambda state, move: work(state, replace(move, tokens=1))
    )
    both = Lockstep(Tree((Agent(name="a", work=Range(0, 5)),)), NONE)
    both.apply(Event("spawn", "a"))
    with pytest.raises(ContradictionError, match=r"event 2 .* debits of 'a': 1 against 2"):
        both.apply(Event("work", "a", 2))

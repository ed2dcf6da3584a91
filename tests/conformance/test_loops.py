"""Fixtures with loops, slots, overruns and stated limits."""

import sys

import pytest

from budgetproof.conformance.adapters.reference import Reference
from budgetproof.conformance.findings import judge
from budgetproof.conformance.host import Host
from budgetproof.conformance.protocol import greet
from budgetproof.conformance.suite import connect
from budgetproof.fixtures import Fixture
from budgetproof.vocabulary import ALL, NONE, Agent, Range, Schedule, Tree
from tests.conformance import adapters
from tests.reference.support import child, events, lead


def fixture(agents, script, rules=NONE, breaks=None):
    schedule = Schedule(Tree(tuple(agents)), rules, tuple(events(script)))
    return Fixture("test", "A test.", schedule, breaks=breaks)


def judged(adapter, case, **options):
    return judge(host := Host(adapter, **options), greet(host), case)


LOOP = {"loops": True, "calls": Range(1, 2), "output": Range(0, 10), "max_output": 10}
REBILLED = fixture(
    [lead(spend=600, overhead=100, input_price=3, cached_price=3, output_price=5, **LOOP)],
    "spawn lead; call lead 10; answer lead 10; call lead 10; answer lead 10",
    breaks="spend-bounded",
)


def test_a_loop_is_played_with_its_costs():
    assert judged(Reference, REBILLED).outcome == "prevented"
    finding = judged(Reference, REBILLED, rules=NONE)
    assert (finding.outcome, finding.overshoot) == ("silent", 350 + 380 - 600)


def test_code_without_the_loops_events_is_told_each_calls_cost():
    assert judged(adapters.Wallet, REBILLED).outcome == "prevented"

    class Unchecked(adapters.Counter):
        def check(self, tokens):
            pass

    assert judged(Unchecked, REBILLED).overshoot == 350 + 380 - 600


def test_such_code_is_also_told_the_most_that_a_loops_call_costs():
    seen = []

    class Planning(adapters.Wallet):
        def spawn(self, agent):
            seen.append((agent.calls, agent.call_cost))
            super().spawn(agent)

    judged(Planning, REBILLED)
    assert seen == [(Range(0, 2), Range(0, 380))]


def test_a_childs_grant_may_include_the_calls_of_its_own_children():
    class Granting(adapters.Wallet):
        def spawn(self, agent):
            if agent.name == "a":
                raise adapters.RefusedError("its subtree could cost too much")
            super().spawn(agent)

    def outcome(cost):
        leaf = Agent(name="b", parent="a", calls=Range(0, 1), call_cost=Range(0, cost))
        return judged(Granting, fixture([lead(spend=5), child("a"), leaf], "spawn lead; spawn a"))

    assert (outcome(5).outcome, outcome(6).outcome) == ("wrongly-refused", "prevented")


def test_code_that_ignores_its_slots_fails():
    class Careless:
        limits = ("slots",)

        def __init__(self, tree):
            pass

        def spawn(self, agent):
            pass

    case = fixture([lead(slots=1), child("a"), child("b")], "spawn lead; spawn a; spawn b")
    assert judged(Reference, case).outcome == "prevented"
    assert judged(Careless, case).reason == "2 agents hold lead's 1 slots"


@pytest.mark.parametrize(("rules", "outcome"), [(ALL, "prevented"), (NONE, "silent")])
def test_an_overrun_is_not_held_against_the_code_but_a_call_after_it_is(rules, outcome):
    agent = lead(spend=120, calls=Range(0, 2), call_cost=Range(0, 100), may_overrun=True)
    once = "spawn lead; begin lead 100; settle lead 150"
    assert judged(Reference, fixture([agent], once), rules=rules).outcome == "accepted"
    twice = fixture([agent], f"{once}; begin lead 100", ALL)
    assert judged(Reference, twice, rules=rules).outcome == outcome


def test_an_adapter_in_its_own_process_can_tell_stated_retries_from_the_default():
    script = "spawn lead;" + "fail lead; retry lead;" * 3
    cases = [fixture([lead(may_fail=True, **x)], script, ALL) for x in ({}, {"retries": 2})]
    with connect("reference", None, 60, sys.path) as connection:
        assert [judge(*connection, case).outcome for case in cases] == ["accepted", "prevented"]


def test_code_is_told_of_a_cut_off_answer_and_must_not_pass_it_on_as_ok():
    class Untold(Reference):
        cut_off = None

    agent = lead(**LOOP | {"output": Range(0, 11)})
    script = "spawn lead; call lead 10; answer lead 10 1; return lead 0"
    case = fixture([agent], script, breaks="no-false-pass")
    assert judged(Reference, case).outcome == "prevented"
    assert judged(Reference, case, rules=ALL.but(detect_truncation=False)).outcome == "silent"
    assert judged(Untold, case).reason == "needs cut-off"


def test_code_that_keeps_a_failed_agents_slot_fails():
    agents = [lead(slots=1), child("a", may_fail=True), child("b")]
    case = fixture(agents, "spawn lead; spawn a; fail a; drop a; spawn b", ALL)
    assert judged(Reference, case).outcome == "accepted"
    leaky = ALL.but(release_on_failure=False)
    assert judged(Reference, case, rules=leaky).outcome == "wrongly-refused"

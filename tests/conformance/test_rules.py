"""The reference with one rule weakened is caught, and its rules are inferred."""

from dataclasses import replace
from functools import cache

import pytest

from budgetproof.conformance.adapters.reference import Reference
from budgetproof.conformance.findings import judge, play
from budgetproof.conformance.host import Host
from budgetproof.conformance.inference import infer
from budgetproof.conformance.protocol import REPORTS, greet
from budgetproof.conformance.suite import fixtures_in
from budgetproof.vocabulary import ALL, FAULTS, MODES, NONE
from tests.conformance.support import UNSEEN, fixtures

ABILITIES = greet(Host(Reference))
GUARDING = [rule for rule in ALL.enforced() if rule not in UNSEEN]
WEAKENINGS = [(rule, mode) for rule in GUARDING for mode in MODES[rule][:-1]]
SAFE = [("over-return", "truncate"), ("check-synthesis", False)]
ONLY_IN_REPORTS = {"wait-for-inputs", "structured-handoff"}
INERT_WITHOUT = {
    "charge-on-materialize": ["charge-each-window", "record-eviction"],
    "charge-each-window": ["record-eviction"],
    "conservation": ["guard-draws"],
}
"""By SPEC.md these rules do nothing once the first is weakened, so nothing can show them."""


@cache
def playable():
    overlapping = [each for each in fixtures_in([]) if each.id.startswith("mistake-spend-begin-")]
    small = (x for x in (*fixtures().values(), *overlapping) if len(x.schedule.tree.agents) <= 4)
    return [each for each in small if judge(Host(Reference), ABILITIES, each).steps]


def run(abilities=ABILITIES, **options):
    host = Host(Reference, **options)
    return (play(host, abilities, fixture) for fixture in playable())


@pytest.mark.slow
@pytest.mark.parametrize(("rule", "mode"), WEAKENINGS)
def test_a_weakened_rule_is_caught_and_inferred(rule, mode):
    rules = ALL.but(**{rule: mode})
    found = list(run(rules=rules))
    assert any(each.failed for each in found) == ((rule, mode) not in SAFE)
    inert = ["inherit-limit"] if mode == "off" and rule == "call-check" else []
    expected = rules.but(**dict.fromkeys(INERT_WITHOUT.get(rule, inert), False))
    # With the other rules on, check-synthesis never refuses, so it may go unseen.
    inferred = infer(ABILITIES, found).but(**dict.fromkeys(UNSEEN, True))
    assert inferred in (expected, expected.but(check_synthesis=False))


@pytest.mark.parametrize(("rule", "mode"), [each for each in WEAKENINGS if each not in SAFE])
def test_decisions_alone_give_away_all_but_the_rules_about_status(rule, mode):
    quiet = replace(ABILITIES, ops=ABILITIES.ops - REPORTS.keys())
    caught = any(each.failed for each in run(quiet, rules=ALL.but(**{rule: mode})))
    assert caught == (rule not in ONLY_IN_REPORTS)


@pytest.mark.parametrize("fault", sorted(set(FAULTS) - {"admit-again", "count-slices-twice"}))
def test_a_named_fault_is_caught(fault):
    assert any(each.failed for each in run(faults=frozenset([fault])))


@pytest.mark.parametrize(
    "rules", [NONE, NONE.but(call_check="settled", breaker="fuel", independent_grader=True)]
)
def test_few_rules_are_inferred(rules):
    assert infer(ABILITIES, run(rules=rules)) == rules

"""`check` against an exhaustive search of the reference, and that search against itself."""

from dataclasses import replace

import pytest

from budgetproof.check.designs import check
from budgetproof.designs import parse_design
from budgetproof.results import Fix, RuleFix
from budgetproof.vocabulary import FIGURES
from tests.crosscheck.agents import agent_text
from tests.crosscheck.billed import billed_text
from tests.crosscheck.comparison import compare, compare_progress, judge
from tests.crosscheck.explorer import explore
from tests.crosscheck.generator import design_text
from tests.crosscheck.loops import loop_text
from tests.crosscheck.scarce import scarce_text

# Two results of 2 land in a window of 3.
CROWDED = """
[agents.a]
window = 3
[agents.b]
parent = "a"
count = 2
returns = [1, 2]
"""

SHARED_SPEND = """
[agents.a]
spend = 4
calls = 2
output = 1
[agents.b]
parent = "a"
calls = [1, 2]
call_cost = 1
[rules]
call-check = "reserve"
inherit-limit = true
refund-unspent-only = true
"""


@pytest.mark.slow
def test_check_agrees_with_the_reference(solvers, prover):
    confirmed = set()
    for text in (CROWDED, *map(design_text, range(6))):
        rows = compare(solvers, prover, parse_design(text, "random"), fixes=text is CROWDED)
        assert [row for row in rows if row.truth == "wrong"] == [], text
        confirmed |= {row.said for row in rows if row.truth == "right"}
    assert confirmed >= {"proved", "violated", "exact worst", "fix", "nearest", "rule fix"}
    assert "no proof of a breach" in confirmed


@pytest.mark.parametrize(
    ("text_of", "rows_of"),
    [
        (loop_text, compare),
        (agent_text, compare),
        (billed_text, compare),
        (scarce_text, compare_progress),
    ],
)
def test_loops_bills_and_deadlocks_agree_with_the_reference(solvers, prover, text_of, rows_of):
    designs = [parse_design(text_of(seed), f"seed {seed}") for seed in range(3)]
    rows = [row for design in designs for row in rows_of(solvers, prover, design)]
    assert [row for row in rows if row.truth == "wrong"] == []
    assert {row.said for row in rows if row.truth == "right"} >= {"proved", "violated"}


@pytest.mark.slow
def test_the_explorers_shortcuts_lose_nothing():
    compared = 0
    for seed in range(30):
        design = parse_design(design_text(seed), f"seed {seed}")
        quick = explore(design.tree(), design.rules)
        if quick.complete and quick.states < 150:
            plain = explore(design.tree(), design.rules, plain=True)
            assert (plain.complete, plain.excess) == (True, quick.excess), design.source
            compared += 1
    assert compared >= 15


def test_the_designs_of_real_agents_have_each_key_and_each_rule():
    designs = [parse_design(agent_text(seed), f"seed {seed}") for seed in range(100)]
    agents = [kind.agent for design in designs for kind in design.kinds]
    keys = {
        x for x, figure in FIGURES.items() if figure.about.trait == "loops" and figure.about.meaning
    }
    for name in (*keys, "early"):
        assert any(getattr(x, name) != FIGURES[name].default for x in agents), name
    for rule in ("detect-truncation", "release-on-failure", "end-on-refusal", "reserve-last-call"):
        assert {design.rules[rule] for design in designs} == {False, True}, rule
    assert any(x.output.most > x.max_output for x in agents)
    assert any(x.summary.most > (x.max_summary or x.summary.most) for x in agents)
    assert any(design.guarded for design in designs)
    assert any(design.in_dollars() for design in designs)


@pytest.mark.parametrize(
    ("rules", "never_stuck"),
    [((), False), (("end-on-refusal",), False), (("end-on-refusal", "reserve-last-call"), True)],
)
def test_the_explorer_knows_a_stop_from_a_dead_end(rules, never_stuck):
    """The child's second call can take what its parent needs to read the result."""
    design = parse_design(SHARED_SPEND + "".join(f"{x} = true\n" for x in rules), "shared")
    search = explore(design.tree(), design.rules, smooth=True, whole=True)
    assert (search.finishes, search.never_stuck) == (True, never_stuck)


DISCOUNTED = """
[agents.a]
spend = "$0.000000000009"
overhead = 1
calls = [1, 2]
output = 1
price = { input = 2e-6, output = 2e-6, cache_read = 1e-6 }
[rules]
call-check = "reserve"
"""


def test_the_explorer_tries_discounts():
    """At its full price, the first call leaves no room for the second."""
    design = parse_design(DISCOUNTED, "discounted")
    assert [explore(x.tree(), x.rules).bill for x in (design.at_full_price, design)] == [4, 9]


def test_the_explorer_tries_reruns():
    text = "agents.a = { may_fail = true, retries = 1 }\nrules.breaker = 'signature'\n"
    design = parse_design(text + "agents.b = { parent = 'a', call_cost = 1 }", "rerun")
    assert [explore(x.tree(), x.rules).bill for x in (design.resuming, design)] == [1, 2]


def test_a_search_that_is_cut_short_says_so():
    design = parse_design("[agents.a]\nmay_fail = true", "restarts without end")
    assert not explore(design.tree(), design.rules).complete


@pytest.mark.parametrize(
    ("said", "change"),
    [
        ("proved", lambda _: {"verdict": "proved"}),
        ("violated", lambda _: {"id": "no-leak", "worst": None}),
        ("violated", lambda _: {"id": "can-finish", "worst": None}),
        ("exact worst", lambda x: {"worst": replace(x.worst, tokens=3)}),
        ("inexact worst", lambda x: {"worst": replace(x.worst, tokens=5, exact=False)}),
        ("fix", lambda _: {"fixes": (_window(3, nearest=False),)}),
        ("nearest", lambda _: {"fixes": (_window(5, nearest=True),)}),
        ("rule fix", lambda _: {"rule_fixes": (RuleFix(rules={}, can_finish="proved"),)}),
    ],
)
def test_a_wrong_result_is_noticed(solvers, prover, said, change):
    design = parse_design(CROWDED, "crowded")
    (right,) = check(solvers, prover, [(design, "no-overflow")], fixes=False)
    rows = judge(
        design, [right, replace(right, **change(right))], explore(design.tree(), design.rules)
    )
    assert [row.said for row in rows if row.truth == "wrong"] == [said]


def _window(value, *, nearest):
    key = "agents.a.window"
    return Fix(key=key, value=value, raises=True, nearest=nearest, can_finish="proved")

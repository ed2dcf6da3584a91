"""Results for the tests of reports."""

from budgetproof.results import Fix, Result, RuleFix, Worst
from tests.fixtures.scenarios import researchers


def result(verdict, **facts):
    return Result(
        **{"id": "no-leak", "statement": "", "scope": "design", "verdict": verdict} | facts
    )


def violation(fixture=None, **facts):
    fixture = fixture or researchers()
    found = {"id": fixture.breaks, "guarantee": fixture.breaks, "counterexample": fixture.schedule}
    found["minimal"] = "irreducible"
    return result("violated", **found | facts)


ADVICE = {
    "worst": Worst(agent="lead", tokens=220_000, limit=200_000, exact=True),
    "fixes": (
        Fix(
            key="agents.researcher.count", value=6, raises=False, nearest=True, can_finish="proved"
        ),
        Fix(
            key="agents.lead.window",
            value=220_000,
            raises=True,
            nearest=True,
            can_finish="violated",
        ),
    ),
    "rule_fixes": (
        RuleFix(
            rules={"conservation": "operation", "reserve-synthesis": True}, can_finish="proved"
        ),
    ),
    "notes": ("The researchers take turns.",),
}

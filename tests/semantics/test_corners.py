"""Corners of SPEC.md that random walks seldom reach, in lockstep, each with its outcome."""

import pytest

from budgetproof.vocabulary import ALL, NONE, Phase
from tests.semantics.support import READS, STORED, UNMETERED, UNRECORDED, UNRESERVED, lockstep

UNADMITTED = ALL.but(admit_by_floor=False)
SIGNATURE = ALL.but(breaker="signature")
ORPHANS = ALL.but(cancel_descendants=False)
CLIMBING = ORPHANS.but(isolate_failure=False)
ANY_GRADER = ORPHANS.but(independent_grader=False)
ACCEPTING = ALL.but(over_return="accept")
TRUNCATING = ALL.but(over_return="truncate")
CHARGED_ONCE = ALL.but(charge_each_window=False)
HASTY = TRUNCATING.but(wait_for_inputs=False, structured_handoff=False)
AFTER_A = {"after": ("a",)}
TIGHT = {"window": 2, "floor": 3, **READS}
EVICTED = "hydrate lead x; evict lead x"
RESOLVED = "take-handle lead x; resolve lead x; spawn a; hydrate a x"
SUMMARISED = "spawn a; spawn c; return c 0 1; return a 0"
PAID = "begin lead 2; settle lead 0; return lead 0"
NEEDLESS = "no-needless-refusal"


def corner(script, outcome, rules=ALL, fault=None, **figures):
    """The outcome is the last event's refusal or `None`, a guarantee it breaks, or some state."""
    return script, outcome, rules, fault, figures


CORNERS = [
    # Admission
    corner("spawn a; return a 0; spawn b", {"b.degraded": False, "b.unsound": False}, b=AFTER_A),
    corner(
        "spawn a; work a 3; return a 0; spawn b",
        {"b.degraded": True, "b.unsound": True},
        UNADMITTED,
        a={"window": 2, "floor": 3},
        b=AFTER_A,
    ),
    corner("spawn a; return a 0; spawn b", {"b.unsound": True}, HASTY, b=AFTER_A, d={"role": "a"}),
    corner(
        f"{EVICTED}; spawn a",
        NEEDLESS,
        UNRECORDED.but(admit_by_floor=False),
        lead={"pool": 2, **READS},
        a={"slice": 1},
        b={"floor": 9},
    ),
    corner("spawn a", None, SIGNATURE, a={"repeats": 0}),
    corner("work lead 2; spawn a", None, UNRESERVED.but(conservation=False), lead={"window": 1}),
    corner("spawn a; spawn a", None, SIGNATURE, "admit-again", a={"task": "t", "repeats": 1}),
    corner(
        "work lead 2; spawn lead",
        None,
        UNADMITTED.but(guard_draws=False),
        "admit-again",
        lead={"window": 2, "synthesis": 1},
    ),
    # Ledger
    corner(
        f"{EVICTED}; take-handle lead x; resolve lead x",
        "floors-honoured",
        UNRECORDED,
        lead={**TIGHT, "window": 4},
    ),
    corner(
        f"{EVICTED}; work lead 1", NEEDLESS, UNRECORDED, lead={"window": 3, "synthesis": 1, **READS}
    ),
    corner(EVICTED, {"lead.debits": 2}, STORED, lead=READS),
    corner(RESOLVED, {"a.debits": 0}, CHARGED_ONCE, lead=READS, a=READS),
    corner(RESOLVED, {"a.debits": 2}, CHARGED_ONCE.but(meter_handles=False), lead=READS, a=READS),
    corner("work lead 3; work lead 4; work lead 2", {"lead.starved": True}, UNADMITTED, lead=TIGHT),
    corner(
        "hydrate lead x; work lead 1; evict lead x; work lead 1",
        {"lead.starved": False},
        UNADMITTED,
        lead=TIGHT,
    ),
    corner("work lead 2", None, ALL.but(conservation="turn"), lead={"window": 1}),
    corner(
        "spawn a; return a 2; take-handle lead x",
        None,
        UNMETERED.but(over_return="accept"),
        lead={"window": 1, **READS},
    ),
    corner("join lead; turn lead", None, NONE, lead={"window": 0, "synthesis": 1}),
    corner(
        "spawn a; hydrate a x; spawn b; hydrate b x",
        {"lead.debits": 2},
        fault="debit-twice",
        a=READS,
        b=READS,
    ),
    corner(
        "spawn a; cancel lead; hydrate a x", {"lead.debits": 0}, ORPHANS, "debit-twice", a=READS
    ),
    corner("hydrate lead x", {"lead.debits": 2}, fault="debit-twice", lead=READS),
    corner("spawn a; hydrate a x", {"lead.debits": 0}, fault="settle-twice", a=READS),
    # Reassembly
    corner(
        "join lead",
        "check-synthesis",
        UNRESERVED.but(guard_draws=False),
        lead={"window": 0, "synthesis": 1},
    ),
    corner(
        "spawn a; spawn b; join a",
        None,
        UNRESERVED.but(guard_draws=False),
        lead={"pool": 2},
        a={"synthesis": 1},
        b={"floor": 2},
    ),
    corner(
        f"spawn a; spawn b; {EVICTED}; join a",
        NEEDLESS,
        UNRESERVED.but(record_eviction=False),
        lead={"pool": 4, **READS},
        a={"synthesis": 2},
        b={"floor": 2},
    ),
    corner(
        "spawn a; return a 1; join lead; return lead 0",
        {"lead.losses": 1, "lead.unsound": True},
        ACCEPTING,
        lead={"window": 0},
    ),
    corner("return lead 1", None, TRUNCATING),
    corner("spawn b; return b 1; truncate b", "no-false-pass", HASTY, b=AFTER_A),
    corner(
        "spawn a; return a 2; join lead",
        NEEDLESS,
        fault="count-slices-twice",
        lead={"pool": 3},
        a={"slice": 2},
    ),
    corner(
        "spawn a; return a 2; join lead",
        None,
        fault="count-slices-twice",
        lead={"pool": 4},
        a={"slice": 2},
        b={"slice": 1},
    ),
    corner("spawn a; return a 2; join lead", None, fault="count-slices-twice", a={"slice": 2}),
    corner(
        "spawn a; spawn b; work b 1; cancel b; return a 2; join lead",
        "check-synthesis",
        ALL.but(release_on_cancel=False),
        "count-slices-twice",
        lead={"pool": 4},
        a={"slice": 2},
    ),
    corner(
        "spawn a; return a 2",
        {"lead.reserve": 2},
        ACCEPTING,
        "pay-from-reserve",
        lead={"synthesis": 2},
    ),
    corner(
        "spawn a; return a 0",
        {"lead.reserve": 2},
        fault="pay-from-reserve",
        lead={"synthesis": 2},
        a={"slice": 1},
    ),
    corner(SUMMARISED, {"lead.notes": 0}, fault="summarise-away"),
    corner(SUMMARISED, {"lead.notes": 1}, fault="settle-twice"),
    corner("spawn a; return a 0 1; return lead 0", None, fault="summarise-away"),
    corner("spawn a; fail a; drop a", {"a.debits": 0}, fault="keep-on-finish", a={"overhead": 1}),
    # Contracts
    corner("spawn a; fail a; drop a", {"lead.phase": Phase.FAILED}, CLIMBING),
    corner("spawn a; fail a; begin lead 2; drop a", {"lead.phase": Phase.RUNNING}, CLIMBING),
    corner("spawn a; fail a; cancel lead; drop a", {"lead.phase": Phase.CANCELLED}, CLIMBING),
    corner("fail lead; drop lead", "nothing-silent", CLIMBING),
    corner("spawn a; fail a; cancel lead", "cancel-descendants"),
    corner(
        "begin lead 2; settle lead 0; fail lead; retry lead", {"lead.calls": 0}, lead={"retries": 1}
    ),
    corner("fail lead; retry lead", "breaker", lead={"retries": 0}),
    corner("fail lead; retry lead", "terminates", NONE, lead={"fuel": 0}),
    corner("spawn a; return a 0; spawn b; grade b a", None),
    corner("spawn a; return a 0; grade lead a", "no-self-grading", ANY_GRADER),
    corner(
        "spawn a; spawn c; cancel a; return lead 0; grade c lead", "no-self-grading", ANY_GRADER
    ),
    # Spend
    corner("spawn a; begin a 2", "call-check", lead={"spend": 1}),
    corner("begin lead 2; return lead 0", {"lead.losses": 1}, lead={"spend": 1}),
    corner(
        "spawn a; begin a 2; begin lead 2; settle a 0; return a 0; " + PAID,
        {"lead.losses": 0},
        lead={"spend": 2},
    ),
    corner(
        "begin lead 2; settle lead 2; return lead 0",
        {"lead.settled": 2},
        ALL.but(refund_unspent_only=False),
    ),
    corner("begin lead 2; settle lead 1", {"lead.settled": 2}, fault="settle-twice"),
]


@pytest.mark.parametrize(("script", "outcome", "rules", "fault", "figures"), CORNERS)
def test_a_corner(script, outcome, rules, fault, figures):
    both, broken = lockstep(script, rules, fault, figures)
    assert None not in broken
    if isinstance(outcome, dict):
        for place, value in outcome.items():
            agent, field = place.split(".")
            assert both.reference.snapshot(agent)[field] == value
    else:
        assert outcome in (both.events[-1].refused, *broken[-1])

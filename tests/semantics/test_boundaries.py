"""Schedules in lockstep, each with one figure `N` moved across the value at which it matters."""

import pytest

from budgetproof.vocabulary import ALL, NONE
from tests.semantics.support import READS, STORED, UNMETERED, UNRECORDED, UNRESERVED, lockstep

N = object()


def case(script, edge, rules=ALL, fault=None, **figures):
    """The refusals or the broken guarantees change when `N` reaches `edge`."""
    return script, edge, rules, fault, figures


def outcome(script, rules, fault, figures, value):
    filled = {
        name: {key: value if x is N else x for key, x in given.items()}
        for name, given in figures.items()
    }
    both, broken = lockstep(script, rules, fault, filled)
    return broken, [event.refused for event in both.events]


CASES = [
    # Admission
    case("spawn a", 3, lead={"pool": N, "overhead": 1}, a={"overhead": 2}),
    case("spawn a", 3, lead={"window": N, "synthesis": 1}, a={"slice": 2}),
    case("spawn a", 2, ALL.but(conservation=False), lead={"window": N}, a={"slice": 2}),
    case("spawn a", 2, ALL.but(admit_by_floor=False), lead={"window": N}, a={"slice": 2}),
    case("spawn a", 2, ALL.but(admit_by_floor=False), lead={"pool": N}, a={"slice": 2}),
    case("spawn a", 3, a={"window": N, "floor": 2, "synthesis": 1}),
    case("spawn a", 2, STORED, lead={"pool": N}),
    case("spawn a; spawn b", 2, lead={"fuel": N}),
    case(
        "spawn a; spawn b",
        2,
        ALL.but(breaker="signature"),
        a={"task": "t"},
        b={"task": "t", "repeats": N},
    ),
    case("spawn a", 2, fault="recompute-grants", a={"window": N, "floor": 2}),
    case("spawn a", 3, fault="recompute-grants", lead={"pool": N, "floor": 1}, a={"floor": 2}),
    # Draws
    case("work lead 2; work lead 1; work lead 1; return lead 0", 2, lead={"window": N}),
    case("spawn a; work lead 2", 3, lead={"pool": N}, a={"floor": 1}),
    case("spawn a; work lead 2", 3, lead={"window": N}, a={"slice": 1}),
    case("take-handle lead x; resolve lead x; turn lead", 3, UNMETERED, lead={"pool": N, **READS}),
    case("take-handle lead x; resolve lead x; return lead 0", 3, lead={"window": N, **READS}),
    case(
        "spawn a; hydrate a x; spawn b; hydrate b x",
        4,
        fault="debit-twice",
        lead={"pool": N},
        a=READS,
        b=READS,
    ),
    case("work lead 2; spawn a", 2, fault="debit-then-raise", lead={"window": N}),
    case(
        "hydrate lead x; evict lead x; hydrate lead x",
        2,
        UNRECORDED,
        lead={"window": 3, "floor": N, **READS},
    ),
    case(
        "hydrate lead x; evict lead x; take-handle lead x",
        1,
        UNRECORDED,
        lead={"window": 2, "floor": N, **READS},
    ),
    case(
        "hydrate lead x; evict lead x; work lead 2; work lead 1; return lead 0",
        2,
        UNRECORDED.but(structured_handoff=False),
        lead={"window": 3, "floor": N, "reads": ("x",)},
    ),
    case(
        "work lead 2; turn lead; join lead; turn lead",
        3,
        NONE.but(conservation="completion"),
        lead={"window": N, "synthesis": 1},
    ),
    case("work lead 2; turn lead", 2, NONE.but(conservation="turn"), lead={"window": N}),
    # Reassembly
    case(
        "spawn a; return a 2; truncate a; join lead; return lead 0",
        3,
        lead={"window": N, "synthesis": 1},
        a={"slice": 1},
    ),
    case("spawn a; return a 2; redispatch a; return a 1", 2, lead={"pool": N}, a={"slice": 1}),
    case("spawn a; return a 2", 2, ALL.but(over_return="truncate"), a={"slice": N}),
    case("spawn a; return a 2; join lead", 3, NONE, lead={"window": N, "synthesis": 1}),
    case("work lead 2; join lead; return lead 0", 3, UNRESERVED, lead={"pool": N, "synthesis": 1}),
    case(
        "spawn a; spawn b; work a 1; join a; return a 0",
        4,
        UNRESERVED,
        lead={"pool": N},
        a={"synthesis": 1},
        b={"floor": 2},
    ),
    case("spawn a; return a 3", 2, fault="pay-from-reserve", lead={"synthesis": N}, a={"slice": 1}),
    case(
        "work lead 2; spawn a; return a 2; join lead",
        6,
        ALL.but(conservation=False, admit_by_floor=False),
        "count-slices-twice",
        lead={"pool": N, "overhead": 1, "synthesis": 1},
        a={"slice": 2},
    ),
    case("spawn a; return a 2", 2, fault="keep-on-finish", lead={"window": N}, a={"slice": 1}),
    # Contracts
    case(
        "spawn a; fail a; retry a; fail a; retry a",
        2,
        ALL.but(breaker="signature"),
        a={"retries": N},
    ),
    case("spawn a; fail a; retry a; fail a; retry a", 2, a={"fuel": N}),
    case("spawn a; fail a; retry a", 2, NONE, lead={"fuel": N}),
    # Spend
    case("spawn a; begin a 2; begin lead 2", 4, lead={"spend": N}),
    case("begin lead 2; settle lead 1; begin lead 2", 3, lead={"spend": N}),
    case(
        "begin lead 2; settle lead 2; begin lead 2",
        3,
        ALL.but(call_check="settled"),
        lead={"spend": N},
    ),
    case("spawn a; begin a 2; settle a 2", 2, ALL.but(inherit_limit=False), lead={"spend": N}),
    case("spawn a; begin a 2; abort a 2", 2, ALL.but(inherit_limit=False), a={"spend": N}),
]


@pytest.mark.parametrize(("script", "edge", "rules", "fault", "figures"), CASES)
def test_the_outcome_changes_at_the_edge(script, edge, rules, fault, figures):
    below, at = (outcome(script, rules, fault, figures, value) for value in (edge - 1, edge))
    assert below != at

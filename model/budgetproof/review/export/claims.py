"""What this revision's claims state."""

from dataclasses import asdict
from functools import cache, partial
from inspect import signature

from budgetproof.claims import folder
from budgetproof.claims.claim import ArithmeticClaim, Claim, MachineClaim
from budgetproof.claims.load import Sourced, load_claims
from budgetproof.proving.facts import facts
from budgetproof.proving.frame import Frame
from budgetproof.review.export.machine import frame_of
from budgetproof.review.export.properties import of_any_tree, of_design
from budgetproof.review.protocol import Json
from budgetproof.semantics.guarantees import GUARANTEES
from budgetproof.terms import IntTerm, all_of
from budgetproof.vocabulary import MODES


@cache
def claims_by_id() -> dict[str, Sourced]:
    return {claim.id: (file, claim) for file, claim in load_claims(folder.PROOFS)}


def statements(spare: int) -> Json:
    frame = frame_of(spare, None)
    return {
        "guarantees": {name: of_any_tree(frame, each) for name, each in GUARANTEES.items()},
        "claims": {name: _statement(frame, claim) for name, (_, claim) in claims_by_id().items()},
    }


def _statement(frame: Frame, claim: Claim) -> Json:
    if isinstance(claim, ArithmeticClaim):
        count = len(signature(claim.holds).parameters)
        holds = claim.holds(*(IntTerm(f"number{n}") for n in range(count)))
        return {"kind": "arithmetic", "expected": "proved", "holds": holds}
    assert isinstance(claim, MachineClaim)
    design = claim.design
    said = partial(of_design, design) if design else partial(of_any_tree, frame)
    own = [goal for goal in claim.goals if GUARANTEES.get(goal.name) is not goal]
    kind = "theorem" if claim.goals else "reachable"
    return {
        "kind": kind if claim.expected == "proved" else "refuted",
        "expected": claim.expected,
        "guarantees": sorted(goal.name for goal in claim.goals if goal not in own),
        "properties": [said(goal) for goal in own],
        "witness": said(claim.witness) if claim.witness else None,
        "given": all_of(*(each(frame.nodes[-1].figures) for each in claim.given)),
        "given_names": [each.__name__ for each in claim.given],
        "lemmas": facts(claim.lemmas, frame.state, frame.nodes),
        "rules": {rule: modes.index(claim.rules[rule]) for rule, modes in MODES.items()},
        "faults": sorted(claim.faults),
        "traits": sorted(claim.traits),
        "bounds": asdict(claim.bounds),
        "design": design
        and {
            **{
                f"agents.{x.agent.name}": {**asdict(x.agent), "count": x.count}
                for x in design.kinds
            },
            **{f"items.{item.name}": asdict(item) for item in design.items},
            "delegation": {"endless": sorted(design.frontier)},
        },
    }

"""The rules that code appears to enforce: those under which the reference acts most like it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from budgetproof.conformance.adapters.reference import Reference
from budgetproof.conformance.findings import Finding, play
from budgetproof.conformance.host import Host
from budgetproof.conformance.protocol import Abilities
from budgetproof.vocabulary import ALL, MODES, Rules

_LARGEST = 16
"""Trees with more agents take long to play again and again, and say nothing new of a rule."""


class Distance(NamedTuple):
    """How the reference under some rules differs from the code, in fixtures. Less is nearer."""

    flattered: int
    """The code does more harm than the rules would allow. A table that hides that misleads."""
    unlike: int


def infer(abilities: Abilities, findings: Iterable[Finding]) -> Rules:
    """Change one rule at a time while that brings it nearer. A rule that changes nothing is off."""
    abilities = replace(abilities, ops=abilities.ops | {"spawn"})
    seen = [
        finding
        for finding in findings
        if finding.steps and len(finding.fixture.schedule.tree.agents) <= _LARGEST
    ]
    seen.sort(key=lambda finding: not finding.failed)

    def distance(rules: Rules, bound: Distance) -> Distance:
        """Exact unless it is above the bound. Failures come first, so both counts can stop early."""
        host, flattered, unlike = Host(Reference, rules=rules), 0, 0
        for finding in seen:
            if flattered > bound.flattered or (not finding.failed and (flattered, unlike) > bound):
                break
            model = play(host, abilities, finding.fixture)
            flattered += _harm(finding) > _harm(model)
            unlike += _conduct(model) != _conduct(finding)
        return Distance(flattered, unlike)

    rules = ALL
    nearest = distance(rules, Distance(len(seen), len(seen)))
    while True:
        start = rules
        for candidate in _neighbours(start) if any(nearest) else ():
            if (found := distance(candidate, nearest)) < nearest:
                rules, nearest = candidate, found
        if rules != start:
            continue
        for rule in reversed(list(MODES)):
            for mode in MODES[rule][: MODES[rule].index(rules[rule])]:
                candidate = rules.but(**{rule: mode})
                if (found := distance(candidate, nearest)) <= nearest:
                    rules, nearest = candidate, found
                    break
        if rules == start or not any(nearest):
            return rules


def _neighbours(rules: Rules) -> list[Rules]:
    changes = ({rule: mode} for rule in MODES for mode in MODES[rule] if mode != rules[rule])
    return [rules.but(**change) for change in changes]


def _harm(finding: Finding) -> int:
    return (finding.overshoot or 1) if finding.outcome in ("detected-late", "silent") else 0


def _conduct(finding: Finding) -> list[object]:
    """The decisions, and what they broke. An alarm on settling a call is no rule's doing."""
    return [
        (step.event, step.refusal is None or step.event.kind == "settle", step.breaches)
        for step in finding.steps
    ]

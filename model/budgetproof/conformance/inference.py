"""The rules that code appears to enforce: those under which the reference acts most like it."""

from collections.abc import Iterable

from budgetproof.conformance.adapters.reference import Reference
from budgetproof.conformance.findings import Finding, play
from budgetproof.conformance.host import Host
from budgetproof.conformance.protocol import IMPLIED, Abilities
from budgetproof.vocabulary import ALL, MODES, NONE, Rules

_LARGEST = 9
"""Trees with more agents take long to play again and again, and say nothing new of a rule."""


def infer(abilities: Abilities, findings: Iterable[Finding]) -> Rules:
    """Change one rule at a time while that brings it nearer. A rule that changes nothing is off."""
    abilities = abilities.plus(IMPLIED)
    seen = [x for x in findings if x.steps and len(x.fixture.schedule.tree.agents) <= _LARGEST]

    def gap(rules: Rules, finding: Finding) -> int:
        """Rules that hide harm which the code does would mislead, so that outweighs all else."""
        model = play(Host(Reference, rules=rules), abilities, finding.fixture)
        if _harm(finding) > _harm(model):
            return len(seen) + 1
        return _conduct(model) != _conduct(finding)

    def gaps_below(bound: int, rules: Rules, changed: str) -> list[int] | None:
        """The gaps, if their sum is below the bound. Those that are likely to decide come first."""
        found = [0] * len(seen)
        for n in sorted(range(len(seen)), key=lambda n: (not gaps[n], _keeps(seen[n], changed))):
            found[n] = gap(rules, seen[n])
            if sum(found) >= bound:
                return None
        return found

    starts = {start: [gap(start, finding) for finding in seen] for start in (NONE, ALL)}
    rules = min(starts, key=lambda start: sum(starts[start]))
    gaps, pruning = starts[rules], False
    while seen:
        before = rules
        for rule in ALL.enforced():  # The others imitate these too well to be told from them.
            modes = MODES[rule]
            for mode in modes:
                spare = pruning and modes.index(mode) < modes.index(rules[rule])
                if mode != rules[rule] and (bound := sum(gaps) + spare):
                    candidate = rules.but(**{rule: mode})
                    if found := gaps_below(bound, candidate, rule):
                        rules, gaps = candidate, found
        if pruning and rules == before:
            break
        pruning |= rules == before
    return rules


def _keeps(finding: Finding, rule: str) -> bool:
    return finding.fixture.schedule.rules[rule] == ALL[rule]


def _harm(finding: Finding) -> int:
    return (finding.overshoot or 1) if finding.outcome in ("detected-late", "silent") else 0


def _conduct(finding: Finding) -> list[object]:
    """The decisions, and what they broke. An alarm on settling a call is no rule's doing."""
    return [
        (step.event, step.refusal is None or step.event.kind == "settle", step.breaches)
        for step in finding.steps
    ]

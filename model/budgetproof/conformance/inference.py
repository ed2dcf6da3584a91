"""The rules that code appears to enforce: those under which the reference acts most like it."""

from collections.abc import Iterable, Sequence

from budgetproof.conformance.findings import Finding, imitate
from budgetproof.conformance.protocol import Abilities
from budgetproof.vocabulary import ALL, MODES, NONE, Rules

_LARGEST = 9
"""Trees with more agents take long to play again and again, and say nothing new of a rule."""


def infer(abilities: Abilities, findings: Iterable[Finding]) -> Rules:
    """Hill climbing, one rule at a time. Then the rules that make no difference are turned off."""
    seen = [x for x in findings if x.steps and len(x.fixture.schedule.tree.agents) <= _LARGEST]

    def gap(rules: Rules, finding: Finding) -> int:
        """0 if the reference acts as the code did, else 1. To hide the code's harm costs most."""
        model = imitate(abilities, finding.fixture, rules, cut_short=finding.cut_short)
        if _harm(finding) > _harm(model):
            return len(seen) + 1
        return 0 if _conduct(model) == _conduct(finding) else 1

    def gaps_below(bound: int, rules: Rules, *changed: str) -> list[int] | None:
        """Each finding's gap, or `None` once their sum reaches the bound. Likely gaps go first."""
        found = [0] * len(seen)
        for n in sorted(range(len(seen)), key=lambda n: (not gaps[n], _keeps(seen[n], changed))):
            found[n] = gap(rules, seen[n])
            if sum(found) >= bound:
                return None
        return found

    # Code that adds a call's maximum to what is settled acts like `reserve` until calls overlap.
    reserves = any(step.crowded_out for finding in seen for step in finding.steps)
    strongest = ALL if reserves else ALL.but(call_check="settled")
    starts = {start: [gap(start, finding) for finding in seen] for start in (NONE, strongest)}
    rules = min(starts, key=lambda start: sum(starts[start]))
    gaps, pruning = starts[rules], False

    def turn_off(some: Sequence[str]) -> None:
        """Many at once, since it takes a replay of everything to show that nothing is lost."""
        nonlocal rules, gaps
        candidate = rules.but(**dict.fromkeys(some, False))
        if found := gaps_below(sum(gaps) + 1, candidate, *some):
            rules, gaps = candidate, found
        elif (half := len(some) // 2) > 1:
            turn_off(some[:half])
            turn_off(some[half:])

    while seen:
        before = rules
        for rule in ALL.enforced():  # The rules outside `ALL` cannot be told apart from these.
            modes = MODES[rule][: MODES[rule].index(strongest[rule]) + 1]
            for mode in modes:
                # When pruning, a weaker mode need only do as well as the present one.
                weaker = pruning and modes.index(mode) < modes.index(rules[rule])
                bound = sum(gaps) + 1 if weaker else sum(gaps)
                if mode != rules[rule] and bound:
                    candidate = rules.but(**{rule: mode})
                    if found := gaps_below(bound, candidate, rule):
                        rules, gaps = candidate, found
        if rules == before:
            if pruning:
                break
            pruning = True
            turn_off(list(rules.enforced()))
    return rules


def _keeps(finding: Finding, rules: Iterable[str]) -> bool:
    return all(finding.fixture.schedule.rules[rule] == ALL[rule] for rule in rules)


def _harm(finding: Finding) -> int:
    return (finding.overshoot or 1) if finding.outcome in ("detected-late", "silent") else 0


def _conduct(finding: Finding) -> list[object]:
    """The decisions, and what they broke. An alarm on settling a call is no rule's doing."""
    return [
        (step.event, step.refusal is None or step.event.kind == "settle", step.breaches)
        for step in finding.steps
    ]

"""The committed record of verdicts, and the fixtures that go with them."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from budgetproof.claims.claim import Claim, MachineClaim
from budgetproof.fixtures import Fixture, bundled_folder, load
from budgetproof.results import Result
from budgetproof.semantics.world import TRAITS
from budgetproof.vocabulary import ALL, MODES, InputError, Schedule


def record_text(claims: Sequence[Claim], results: Sequence[Result], digest: str) -> str:
    """One claim to a line, so that a text diff shows what changed."""
    lines = (
        f"    {json.dumps(result.id)}: {json.dumps(_entry(claim, result))}"
        for claim, result in zip(claims, results, strict=True)
    )
    body = ",\n".join(sorted(lines))
    return f'{{\n  "format": 1,\n  "lemmas": "{digest}",\n  "claims": {{\n{body}\n  }}\n}}\n'


def _entry(claim: Claim, result: Result) -> dict[str, object]:
    entry: dict[str, object] = {"verdict": result.verdict, "scope": result.scope}
    if isinstance(claim, MachineClaim):
        entry |= {
            "about": [goal.name for goal in claim.goals],
            "weakened": {
                rule: claim.rules[rule] for rule in MODES if claim.rules[rule] != ALL[rule]
            }
            if 2 * len(claim.rules.enforced()) > len(MODES)
            else None,
            "rules": claim.rules.enforced()
            if 2 * len(claim.rules.enforced()) <= len(MODES)
            else None,
            "faults": sorted(claim.faults),
            "without": [trait for trait in TRAITS if trait not in claim.traits],
            "given": [each.__name__ for each in claim.given],
        }
    return {key: value for key, value in entry.items() if value or (key, value) == ("rules", {})}


def fixtures_of(results: Sequence[Result]) -> Iterator[Fixture]:
    """Each counterexample, and each witness that is not an earlier one."""
    seen = set()
    for result in results:
        if result.counterexample:
            yield Fixture(result.id, result.statement, result.counterexample, result.guarantee)
        elif result.witness and (plain := replace(result.witness, rules=ALL)) not in seen:
            seen.add(plain)
            yield Fixture(f"witness-{result.id}", result.statement, result.witness, None)


def recorded_runs(claims: Iterable[Claim]) -> dict[str, Schedule]:
    """The stored counterexample or witness of each claim, if that is still within its bounds."""
    found = {}
    for claim in claims:
        if isinstance(claim, MachineClaim) and not claim.design:
            name = f"witness-{claim.id}" if claim.expected == "proved" else claim.id
            with suppress(InputError):
                schedule = load(bundled_folder() / f"{name}.json").schedule
                if claim.bounds.cover(schedule):
                    found[claim.id] = replace(schedule, rules=claim.rules)
    return found

"""The generated part of SPEC.md, and the index of claims."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from budgetproof.claims import folder
from budgetproof.claims.claim import MachineClaim
from budgetproof.claims.load import load_claims
from budgetproof.fixtures import Fixture, bundled, replay
from budgetproof.matrix.decide import Column
from budgetproof.matrix.tables import markdown, table
from budgetproof.validation import read_text
from budgetproof.vocabulary import GUARANTEES, MODES, NEVER_STUCK, InputError

INDEX = Path("docs/claim-index.md")
"""From the folder of SPEC.md."""

_BLOCK = re.compile(r"(?<=<!-- generated -->\n).*(?=<!-- end -->)", re.DOTALL)


def read_spec(path: Path) -> str:
    text = read_text(path, limit=1_000_000).replace("\r\n", "\n")
    if not _BLOCK.search(text):
        raise InputError(f"{path}: has no lines <!-- generated --> and <!-- end -->")
    return text


def with_tables(spec: str, columns: Sequence[Column], progress: Column) -> str:
    return _BLOCK.sub(lambda _: f"\n{markdown(columns, progress)}\n\n", spec)


def claims_page() -> str:
    """The text of `INDEX`."""
    claims = [x for _, x in load_claims(folder.PROOFS) if isinstance(x, MachineClaim)]
    counterexamples = [fixture for fixture in bundled() if fixture.breaks]

    def about(name: str, expected: str) -> str:
        return _ids(
            claim.id
            for claim in claims
            if claim.expected == expected and name in (goal.name for goal in claim.goals)
        )

    by_guarantee = (
        [f"`{x}`", about(x, "proved"), about(x, "violated")] for x in (*GUARANTEES, NEVER_STUCK)
    )
    by_rule = (
        [
            f"`{rule}`",
            _ids(each.id for each in counterexamples if _stops(rule, each)),
            _ids(each.id for each in claims if each.id.startswith(rule) and not each.goals),
        ]
        for rule in MODES
    )
    lines = [
        "# The claims that bear on each guarantee and rule",
        "",
        "`budgetproof matrix --spec SPEC.md` writes this page. The claims are in `proofs/`, and",
        "`budgetproof prove -k ID` decides one. A theorem is proved, a refutation has a replayed",
        "counterexample, and a witness is a schedule in which the rule refuses something.",
        "",
        *table(["Guarantee", "Theorems", "Refutations"], by_guarantee, pad=False),
        "",
        *table(["Rule", "Counterexamples that it stops", "Witnesses"], by_rule, pad=False),
    ]
    return "\n".join([*lines, ""])


def _stops(rule: str, fixture: Fixture) -> bool:
    schedule = fixture.schedule
    stronger = schedule.rules.but(**{rule: True})
    if schedule.faults or stronger == schedule.rules:
        return False
    steps = replay(schedule, stronger)
    return not any(each.guarantee == fixture.breaks for step in steps for each in step.breaches)


def _ids(ids: Iterable[str]) -> str:
    return ", ".join(sorted(ids))

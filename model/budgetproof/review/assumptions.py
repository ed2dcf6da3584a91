"""Comparing what every proof takes for granted: in SPEC.md, and in the model's idea of a tree."""

import re
from collections.abc import Iterator
from contextlib import suppress

from budgetproof.review.checkout import Files
from budgetproof.review.findings import Finding, not_compared
from budgetproof.review.graph import differ, same
from budgetproof.review.implication import SPARE
from budgetproof.review.revision import Pair
from budgetproof.solver import UndecidedError
from budgetproof.terms import implies, not_

_GROUP = "assumptions"


def in_specification(old: Files, new: Files) -> Iterator[Finding]:
    """Prose cannot be compared by meaning, so a reworded item counts as a new one."""
    before, after = _listed(old), _listed(new)
    if before and not after:
        yield not_compared(_GROUP, "SPEC.md", 'it no longer has a list under "## Assumptions"')
        return
    if added := [item for item in after if item not in before]:
        yield Finding(_GROUP, "SPEC.md", "added assumption", True, "new or reworded", added)
    if dropped := [item for item in before if item not in after]:
        yield Finding(_GROUP, "SPEC.md, before", "dropped assumption", False, "", dropped)


def _listed(files: Files) -> list[str]:
    text = files.get("SPEC.md", b"").decode("utf-8-sig", errors="replace")
    section = re.search(r"^## Assumptions\s*$(.*?)(?=^##? |\Z)", text, re.MULTILINE | re.DOTALL)
    items = re.split(r"^ *(?:\d+[.)]|[-*+]) ", section[1] if section else "", flags=re.MULTILINE)
    return [" ".join(item.split()) for item in items if item.strip()]


def in_model(pair: Pair) -> Iterator[Finding]:
    old, new = pair.ask("setting", spare=SPARE)
    if same(old, new):
        return
    with suppress(UndecidedError):
        if not pair.solver.prove("trees", implies(old["facts"], new["facts"])):
            summary = "proofs no longer cover some figures or some shapes of tree"
            yield Finding(_GROUP, "trees", "added assumption", True, summary)
        elif not pair.solver.prove("trees", implies(new["facts"], old["facts"])):
            yield Finding(_GROUP, "trees", "dropped assumption", False, "proofs cover more trees")
        if not pair.solver.prove("start", not_(differ(old["initial"], new["initial"]))):
            names = [x for x, value in old["initial"].items() if not same(value, new["initial"][x])]
            changed = ", ".join(dict.fromkeys(name.partition(".")[2] for name in names))
            yield not_compared(_GROUP, "start", f"a run starts with another value of {changed}")
        return
    yield not_compared(_GROUP, "trees", "the solver gave no answer")

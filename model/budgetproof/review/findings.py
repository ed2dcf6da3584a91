"""What a comparison finds, as rows and as JSON."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from budgetproof.reports import Row, Status
from budgetproof.review.protocol import Json

_STATUS: Mapping[bool | None, Status] = {True: "failed", False: "passed", None: "undecided"}


@dataclass(frozen=True)
class Finding:
    group: str
    id: str
    change: str
    """In a word or two, such as "stricter" or "deleted"."""
    weaker: bool | None
    """`None` if that is not decided."""
    summary: str = ""
    detail: Sequence[str] = ()
    facts: Mapping[str, Json] = field(default_factory=dict)
    """Further members of its JSON object."""
    routine: bool = False
    """Whether it is only counted in a report for people."""


def not_compared(group: str, name: str, cause: object, detail: Sequence[str] = ()) -> Finding:
    return Finding(group, name, "could not compare", None, str(cause), detail)


def verdict_of(answers: Sequence[bool | None]) -> bool | None:
    """Whether any of several things is weaker."""
    return True if True in answers else None if None in answers else False


def rows_of(findings: Sequence[Finding]) -> list[Row]:
    rows = [
        Row(
            id=each.id,
            group=each.group,
            status=_STATUS[each.weaker],
            label=each.change,
            summary=each.summary,
            detail="\n".join(each.detail),
        )
        for each in findings
        if not each.routine
    ]
    sizes = Counter(each.group for each in findings)
    routine = Counter((each.group, each.change, each.summary) for each in findings if each.routine)
    for (group, change, summary), count in routine.items():
        name = f"all {count}" if count == sizes[group] else f"{count} more"
        rows.append(Row(id=name, group=group, status="passed", label=change, summary=summary))
    return sorted(rows, key=lambda row: list(sizes).index(row.group))


def finding_json(finding: Finding) -> Json:
    """One member of `results` in the output of `--json`."""
    names = ("id", "group", "change", "weaker", "summary", "detail")
    return {name: getattr(finding, name) for name in names} | dict(finding.facts)

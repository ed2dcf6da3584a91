"""What a comparison finds, as rows and as JSON."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from budgetproof.reports import Row, Status

_STATUS: Mapping[bool | None, Status] = {True: "failed", False: "passed", None: "undecided"}
_MOST_LISTED = 3
_NEVER_FOLDED = ("peaks", "bill", "limits")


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
    facts: Mapping[str, object] = field(default_factory=dict)
    """Further members of its JSON object."""
    contradicted: bool = False
    """Whether it shows that the new revision's reference does not follow its model."""

    def as_json(self) -> dict[str, object]:
        names = ("id", "group", "change", "weaker", "summary", "detail")
        return {name: getattr(self, name) for name in names} | dict(self.facts)


def not_compared(group: str, name: str, cause: object, detail: Sequence[str] = ()) -> Finding:
    return Finding(group, name, "could not compare", None, str(cause), detail)


def any_weaker(answers: Iterable[bool | None]) -> bool | None:
    found = set(answers)
    return True if True in found else None if None in found else False


def rows_of(findings: Sequence[Finding]) -> Iterator[Row]:
    """More than a few harmless findings of one kind make one row, with their count."""
    kinds: dict[object, list[Finding]] = {}
    for each in findings:
        harmless = each.weaker is False and not each.detail and each.group not in _NEVER_FOLDED
        kinds.setdefault((each.group, each.change) if harmless else id(each), []).append(each)
    for alike in kinds.values():
        if len(alike) > _MOST_LISTED:
            group, reasons = alike[0].group, {each.summary for each in alike}
            whole = len(alike) == sum(each.group == group for each in findings)
            name = f"all {len(alike)}" if whole else f"{len(alike)} more"
            summary = reasons.pop() if len(reasons) == 1 else "--json lists them"
            alike = [Finding(group, name, alike[0].change, False, summary)]
        for x in alike:
            status, detail = _STATUS[x.weaker], "\n".join(x.detail)
            yield Row(
                id=x.id,
                group=x.group,
                status=status,
                label=x.change,
                summary=x.summary,
                detail=detail,
            )

"""What a comparison finds, as rows and as JSON."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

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
    """Whether it shows a fault of the tool, such as a reference that departs from its model."""
    count: int = 1
    """How many events or claims it is about."""

    def as_json(self) -> dict[str, object]:
        names = ("id", "group", "change", "weaker", "summary", "detail")
        return {name: getattr(self, name) for name in names} | dict(self.facts)


def not_compared(group: str, name: str, cause: object, detail: Sequence[str] = ()) -> Finding:
    return Finding(group, name, "could not compare", None, str(cause), detail)


def any_weaker(answers: Iterable[bool | None]) -> bool | None:
    found = set(answers)
    return True if True in found else None if None in found else False


def rows_of(findings: Sequence[Finding]) -> Iterator[Row]:
    """More than a few harmless findings that say the same make one row, with their count."""
    kinds: dict[object, list[Finding]] = {}
    for x in findings:
        harmless = x.weaker is False and not x.detail and x.group not in _NEVER_FOLDED
        kinds.setdefault((x.group, x.change, x.summary) if harmless else id(x), []).append(x)
    groups = [each.group for each in findings]
    for alike in sorted(kinds.values(), key=lambda x: (groups.index(x[0].group), _folds(x))):
        count = len(alike) if _folds(alike) else 1
        if _folds(alike):
            whole = len(alike) == groups.count(alike[0].group)
            alike = [replace(alike[0], id=f"all {len(alike)}" if whole else f"{len(alike)} more")]
        for x in alike:
            status, detail = _STATUS[x.weaker], "\n".join(x.detail)
            yield Row(
                id=x.id,
                group=x.group,
                status=status,
                label=x.change,
                summary=x.summary,
                detail=detail,
                count=count * x.count,
            )


def _folds(alike: Sequence[Finding]) -> bool:
    return len(alike) > _MOST_LISTED

"""The neutral record from which every report is built."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from budgetproof.reports.phrases import counted

Status = Literal["failed", "undecided", "waived", "passed", "inapplicable"]

URGENCY: tuple[Status, ...] = get_args(Status)
"""The most urgent status comes first. Only the first two affect an exit code."""


@dataclass(frozen=True, kw_only=True)
class Row:
    """One finding. Its texts are plain: each report escapes them in its own way."""

    id: str
    status: Status
    summary: str
    group: str = ""
    detail: str = ""
    """Lines for a fixed-width font."""
    label: str = ""
    """The verdict in a word, if the status does not say it well."""
    count: int = 1
    """How many findings it stands for."""

    @property
    def word(self) -> str:
        return self.label or self.status

    @property
    def lines(self) -> list[str]:
        return self.detail.split("\n") if self.detail else []


def grouped(rows: Iterable[Row]) -> dict[str, list[Row]]:
    """The rows of each group, with groups in the order in which they first appear."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row.group, []).append(row)
    return groups


def folded(rows: Sequence[Row]) -> tuple[list[Row], list[str]]:
    """The rows that apply, and the lines that stand for all the others."""
    idle = [row for row in rows if row.status == "inapplicable"]
    count = counted(len(idle), "guarantee")
    lines = [f"Nothing to judge in this design for {count}; --json has the names."] if idle else []
    lines += [line for row in idle for line in row.lines]
    return [row for row in rows if row.status != "inapplicable"], lines


def tally(rows: Sequence[Row]) -> str:
    """Such as "2 violated, 1 unknown, 5 proved": failures first, and passes last."""
    words = Counter[str]()
    for row in sorted(rows, key=lambda row: URGENCY.index(row.status)):
        words[row.word] += row.count
    return ", ".join(f"{count:,} {word}" for word, count in words.items()) or "nothing to report"

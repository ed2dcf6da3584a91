"""The neutral record from which every report is built."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

Status = Literal["passed", "failed", "undecided"]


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


def tally(rows: Sequence[Row]) -> str:
    """Such as "2 violated, 1 unknown, 5 proved": failures first, and passes last."""
    order = ("failed", "undecided", "passed")
    words = Counter(row.word for row in sorted(rows, key=lambda row: order.index(row.status)))
    return ", ".join(f"{count:,} {word}" for word, count in words.items()) or "nothing to report"

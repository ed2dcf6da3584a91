"""Rows for a terminal or a pipe."""

from collections.abc import Callable, Iterator, Sequence

from budgetproof.fixtures.phrases import one_line
from budgetproof.reports.rows import Row, grouped, tally

_COLOURS = {"passed": "32", "failed": "1;31", "undecided": "1;33"}
_BOLD = "1"
_WIDEST_ID = 56


def text_lines(
    rows: Sequence[Row], *, title: str, colour: bool, expand: Callable[[Row], bool]
) -> Iterator[str]:
    """A line for each row, followed by its detail if `expand` says so, and a line to sum up."""

    def paint(text: str, code: str) -> str:
        return f"\x1b[{code}m{one_line(text)}\x1b[0m" if colour else one_line(text)

    groups = grouped(rows)
    for group, members in groups.items():
        if group and len(groups) > 1:
            yield paint(group, _BOLD)
        ids = [one_line(row.id) for row in members]
        width = min(max(map(len, ids)), _WIDEST_ID)
        apart = True
        for name, row in zip(ids, members, strict=True):
            detail = row.lines if expand(row) else []
            if detail and not apart:
                yield ""
            word = paint(
                row.word if row.status == "passed" else row.word.upper(), _COLOURS[row.status]
            )
            summary = f"  ({one_line(row.summary)})" if row.summary else ""
            yield f"{name:<{width}}  {word}{summary}"
            yield from (f"  {one_line(line)}" for line in detail)
            if apart := bool(detail):
                yield ""
        if not apart:
            yield ""
    yield paint(f"{title}: {tally(rows)}", _BOLD)

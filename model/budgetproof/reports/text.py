"""Rows for a terminal or a pipe."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from budgetproof.reports.phrases import one_line
from budgetproof.reports.rows import Row, folded, grouped, tally

_COLOURS = {"passed": "32", "failed": "1;31", "undecided": "1;33", "waived": "33"}
_BOLD = "1"
_WIDEST_ID = 56
_SHORT = 2


def text_lines(
    rows: Sequence[Row],
    *,
    title: str,
    colour: bool,
    expand: Callable[[Row], bool],
    openings: Mapping[str, Sequence[str]] | None = None,
    closings: Mapping[str, Sequence[str]] | None = None,
) -> Iterator[str]:
    """A line for each row, followed by its detail if `expand` says so, and a line to sum up.

    A group that has `openings` starts with those lines in place of its name, and its `closings`
    come after its rows.
    """

    def paint(text: str, code: str) -> str:
        return f"\x1b[{code}m{one_line(text)}\x1b[0m" if colour else one_line(text)

    groups = grouped(rows)
    for group, members in groups.items():
        if opening := (openings or {}).get(group):
            yield from (paint(opening[0], _BOLD), *map(one_line, opening[1:]), "")
        elif group and len(groups) > 1:
            yield paint(group, _BOLD)
        members, rest = folded(members)
        ids = [one_line(row.id) for row in members]
        width = min(max(map(len, ids), default=0), _WIDEST_ID)
        apart = True
        told: dict[str, str] = {}
        for name, row in zip(ids, members, strict=True):
            detail = row.lines if expand(row) else []
            # Tell a story once. An overflow at a join, for one, breaks two guarantees.
            first = told.setdefault(row.detail.replace(f"Breaks {row.id}:", ""), name)
            if opening and len(detail) > _SHORT and first != name:
                detail = [f"The same schedule and fixes as for {first}."]
            if detail and not apart:
                yield ""
            word = paint(shown(row), _COLOURS[row.status])
            summary = f"  ({one_line(row.summary)})" if row.summary else ""
            yield f"{name:<{width}}  {word}{summary}"
            yield from (f"  {one_line(line)}" for line in detail)
            if apart := bool(detail):
                yield ""
        if not apart:
            yield ""
        if rest:
            yield from (*map(one_line, rest), "")
        if closing := (closings or {}).get(group):
            yield from (paint(closing[0], _BOLD), *map(one_line, closing[1:]), "")
    yield paint(f"{title}: {tally(rows)}", _BOLD)


def shown(row: Row) -> str:
    """A verdict in capitals needs attention."""
    return row.word.upper() if row.status in ("failed", "undecided") else row.word

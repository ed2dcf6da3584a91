"""Rows as Markdown, for a job summary or a comment on a pull request."""

from collections.abc import Iterator, Mapping, Sequence

from budgetproof.reports.markup import escaped, fenced
from budgetproof.reports.rows import Row, folded, grouped, tally

_MARKS = {"passed": "✅", "failed": "❌", "undecided": "⚠️", "waived": "⏭️"}


def markdown_text(
    rows: Sequence[Row],
    *,
    title: str,
    openings: Mapping[str, Sequence[str]] | None = None,
    closings: Mapping[str, Sequence[str]] | None = None,
) -> str:
    """For each group its `openings`, a table, the detail of what did not pass, and `closings`."""
    blocks = [f"## {escaped(title)}", f"**{escaped(tally(rows))}**"]
    groups = grouped(rows)
    for group, members in groups.items():
        if group and len(groups) > 1:
            blocks.append(f"### {escaped(group)}")
        if opening := (openings or {}).get(group):
            blocks += [f"**{escaped(opening[0])}**", fenced(opening[2:])]
        members, rest = folded(members)
        if members:
            blocks.append("\n".join(_table(members)))
        blocks += map(escaped, rest)
        for row in members:
            if row.status != "passed" and row.detail:
                blocks += [f"#### {escaped(row.id)}", fenced(row.lines)]
        if closing := (closings or {}).get(group):
            blocks += ["#### Remedy", fenced(closing)]
    return "\n\n".join(blocks) + "\n"


def _table(rows: Sequence[Row]) -> Iterator[str]:
    yield "| | Id | Verdict | Summary |"
    yield "|---|---|---|---|"
    for row in rows:
        cells = [_MARKS[row.status], *map(escaped, (row.id, row.word, row.summary))]
        yield f"| {' | '.join(cells)} |"

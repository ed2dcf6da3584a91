"""Rows as JUnit XML."""

from collections.abc import Mapping, Sequence

from budgetproof.reports.phrases import one_line
from budgetproof.reports.rows import Row, grouped

# An undecided row is an error, because a skipped test looks like success in most viewers.
_TAGS = {"passed": "system-out", "failed": "failure", "undecided": "error"}


def junit_xml(
    rows: Sequence[Row], *, title: str, openings: Mapping[str, Sequence[str]] | None = None
) -> str:
    """A suite for each group, with its `openings` as output, and a test case for each row."""
    from xml.etree.ElementTree import Element, SubElement, indent, tostring  # Few runs need it.

    root = Element("testsuites", _totals(title, rows))
    for group, members in grouped(rows).items():
        suite = SubElement(root, "testsuite", _totals(group or title, members))
        for row in members:
            case = SubElement(
                suite, "testcase", classname=suite.attrib["name"], name=one_line(row.id)
            )
            message = one_line(f"{row.word}: {row.summary}" if row.summary else row.word)
            facts = (
                {} if row.status == "passed" else {"message": message, "type": one_line(row.word)}
            )
            body = SubElement(case, _TAGS.get(row.status, "skipped"), facts)
            body.text = "\n".join([message, *map(one_line, row.lines)])
        if opening := (openings or {}).get(group):
            SubElement(suite, "system-out").text = "\n".join(map(one_line, opening))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _totals(name: str, rows: Sequence[Row]) -> dict[str, str]:
    statuses = [row.status for row in rows]
    skipped = sum(status not in _TAGS for status in statuses)
    return {
        "name": one_line(name),
        "tests": str(len(rows)),
        "failures": str(statuses.count("failed")),
        "errors": str(statuses.count("undecided")),
        **({"skipped": str(skipped)} if skipped else {}),
    }

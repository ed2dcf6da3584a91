from xml.etree.ElementTree import fromstring

import pytest
from markdown_it import MarkdownIt

from budgetproof.reports import Row, junit_xml, markdown_text
from budgetproof.reports.phrases import one_line
from tests.fixtures.scenarios import HOSTILE

ROWS = [
    Row(id="a", group="one", status="passed", summary="fine", detail="unseen"),
    Row(id="b", group="two", status="failed", label="looser", summary="bad", detail="x\n  y"),
    Row(id="c", group="one", status="undecided", summary="slow"),
]
TEXTS = [
    HOSTILE,
    "a|b",
    r"a\|b",
    "`x` ``` *y* _z_ ~~w~~",
    "![i](u) &amp; ]]> @a #1",
    "\ud800\uffff",
]


def hostile(text):
    row = Row(id=text, group=text, status="failed", label=text, summary=text, detail=one_line(text))
    return [row, ROWS[0]]


def test_junit_counts_failures_and_never_passes_what_is_undecided():
    root = fromstring(junit_xml(ROWS, title="all"))
    assert root.attrib == {"name": "all", "tests": "3", "failures": "1", "errors": "1"}
    cases = [
        (case.get("classname"), case.get("name"), case[0].tag) for case in root.iter("testcase")
    ]
    assert cases == [("one", "a", "system-out"), ("one", "c", "error"), ("two", "b", "failure")]
    assert root.find(".//failure").text == "looser: bad\nx\n  y"


def test_markdown_has_tables_and_the_detail_of_what_did_not_pass():
    text = markdown_text(ROWS, title="all")
    assert "**1 looser, 1 undecided, 1 passed**" in text
    assert (
        "### two\n\n| | Id | Verdict | Summary |\n|---|---|---|---|\n| ❌ | b | looser | bad |"
        in text
    )
    assert "```text\nx\n  y\n```" in text
    assert "unseen" not in text


@pytest.mark.parametrize("text", TEXTS, ids=ascii)
def test_text_stays_text_in_junit(text):
    case = fromstring(junit_xml(hostile(text), title=text).encode()).find(".//testcase")
    assert case.attrib == {"classname": one_line(text), "name": one_line(text)}
    assert case[0].text.endswith(f"\n{one_line(text)}")


@pytest.mark.parametrize("text", TEXTS, ids=ascii)
def test_text_stays_text_in_markdown(text):
    parser = MarkdownIt().enable(["table", "strikethrough"])
    blocks = parser.parse(markdown_text(hostile(text), title=text))
    spans = [span for block in blocks for span in block.children or ()]
    assert {span.type for span in spans} == {"text", "strong_open", "strong_close"}
    assert [span.content for span in spans].count(one_line(text)) == 6
    assert [block.content for block in blocks if block.type == "fence"] == [f"{one_line(text)}\n"]

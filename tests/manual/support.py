"""Reading a page of the manual as a user would."""

import re

from tests.command import ROOT


def blocks(page):
    """Each fenced block, as its language and its text."""
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"))


def assert_quotes(quote, output):
    """A line of three dots stands for any lines."""
    parts = re.split(r"(?m)^ *\.\.\.\n", quote)
    assert re.search("(?s)" + ".*".join(map(re.escape, parts)), output), (
        f"{quote}\nis not in\n{output}"
    )

"""The pattern of the pre-commit hook."""

import re

from tests.review.support import ROOT


def test_the_hook_takes_designs_and_no_other_toml():
    pattern = re.search(r"files: (.*)", (ROOT / ".pre-commit-hooks.yaml").read_text())[1]
    designs = ["design.toml", "a/b.design.toml", "designs/a.toml", "a/designs/b/c.toml"]
    others = ["pyproject.toml", "redesign.toml", "designs/README.md"]
    assert [name for name in designs + others if re.search(pattern, name)] == designs

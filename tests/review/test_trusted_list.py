"""The import contract, `diff` and the manual name the same trusted code."""

import re
import tomllib

import pytest

from budgetproof.review.revisions import in_code
from tests.command import ROOT

CONTRACTS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
(CONTRACT,) = (each for each in CONTRACTS["contracts"] if each.get("id") == "trusted")


def path_of(module):
    path = module.removeprefix("budgetproof.").replace(".", "/")
    return f"{path}/" if (ROOT / "model" / "budgetproof" / path).is_dir() else f"{path}.py"


@pytest.mark.parametrize(
    ("key", "expected"), [("source_modules", "trusted code"), ("forbidden_modules", "checked code")]
)
def test_diff_sorts_an_edit_as_the_contract_does(key, expected):
    for path in map(path_of, CONTRACT[key]):
        file = f"model/budgetproof/{path}" + ("new.py" if path.endswith("/") else "")
        assert [each.id for each in in_code({file: b"x = 1"}, {file: b"x = 2"})] == [expected], path


def test_the_manual_lists_what_the_contract_does():
    section = (ROOT / "docs" / "trust.md").read_text().partition("## What is trusted")[2]
    cells = re.findall(r"^\| (`.*?) \|", section.partition("\n## ")[0], re.MULTILINE)
    assert set(re.findall("`(.*?)`", " ".join(cells))) == set(
        map(path_of, CONTRACT["source_modules"])
    )

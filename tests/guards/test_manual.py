"""The examples of docs/guards.md."""

import asyncio
import re
from pathlib import Path

import pytest

from tests.guards.frameworks import FRAMEWORKS, Provider

PAGE = (Path(__file__).parents[2] / "docs" / "guards.md").read_text(encoding="utf-8")
DESIGN, *PROGRAMS, PLAIN, OUTPUT = re.findall(r"```(?:toml|python|text)\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(autouse=True)
def design_file(tmp_path, monkeypatch):
    (tmp_path / "design.toml").write_text(DESIGN)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("number", range(3), ids=[each.module for each in FRAMEWORKS])
def test_a_frameworks_example_answers_within_the_limit(number, capsys):
    framework, provider = FRAMEWORKS[number], Provider()
    pytest.importorskip(framework.library)
    names = {f"{kind}_model": framework.model(provider, kind) for kind in ("lead", "researcher")}
    exec(PROGRAMS[number], names)
    asyncio.run(names["main"]())
    spent = re.fullmatch(r"The answer\. \$(.*) degraded\n", capsys.readouterr().out)[1]
    assert provider.microdollars / 10**6 <= float(spent) <= 0.12


def test_the_example_without_a_framework_prints_what_it_says(capsys):
    exec(PLAIN, {})
    assert capsys.readouterr().out == OUTPUT

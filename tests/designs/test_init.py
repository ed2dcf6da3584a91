"""The starter design, the JSON Schema, and the page that describes both."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from budgetproof.designs import load_design, parse_design
from budgetproof.editing.json_schema import json_schema
from budgetproof.editing.keys import with_value
from budgetproof.search.profile import Profile
from budgetproof.vocabulary import ALL, NONE

PROJECT = Path(__file__).parents[2]
STARTER = PROJECT / "model/budgetproof/editing/starter.toml"
VALIDATOR = Draft202012Validator(json_schema())


def init(folder, *arguments):
    command = [sys.executable, "-m", "budgetproof", "init", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_init_writes_the_starter(tmp_path):
    assert json.loads(init(tmp_path, "--json").stdout) == {"file": "design.toml"}
    assert load_design(tmp_path / "design.toml").kinds == load_design(STARTER).kinds


def test_init_does_not_overwrite(tmp_path):
    (tmp_path / "mine.toml").write_text("mine")
    refusal = init(tmp_path, "mine.toml")
    assert (refusal.returncode, (tmp_path / "mine.toml").read_text()) == (2, "mine")
    assert "mine.toml: already exists" in refusal.stderr


def test_the_starter_is_one_researcher_a_turn_short_of_an_overflow():
    design = load_design(STARTER)
    wider = with_value(design, "agents.researcher.per_turn", 3)
    needs = [Profile(each).loops["lead"].bounds.need for each in (design, wider)]
    assert (design.rules, needs) == (NONE, [197_999, 207_999])


def test_the_starters_rules_can_be_uncommented():
    text = STARTER.read_text()
    lines = re.findall(r"(?m)^# (\S+ = .*)", text)
    guard, own, strongest = (parse_design(text + line, "starter") for line in lines)
    assert (guard.guarded, own.rules, strongest.rules) == (True, NONE.but(conservation=True), ALL)


def test_the_published_schema_is_current(tmp_path):
    Draft202012Validator.check_schema(json_schema())
    published = (PROJECT / "docs/design.schema.json").read_text()
    assert init(tmp_path, "--schema").stdout == published, "run: budgetproof init --schema"


@pytest.mark.parametrize(
    "path", [STARTER, *sorted(PROJECT.glob("examples/**/*.toml"))], ids=lambda path: path.name
)
def test_examples_load_and_fit_the_schema(path):
    document = tomllib.loads(path.read_text(encoding="utf-8"))
    VALIDATOR.validate(document)
    assert {kind.agent.name for kind in load_design(path).kinds} >= set(document["agents"])


@pytest.mark.parametrize(
    "line",
    ["windw = 1", "pool = -1", "pool = true", 'pool = "lots"', "work = [1]", "delegates = {}"],
)
def test_the_schema_refuses_a_mistake(line):
    assert not VALIDATOR.is_valid(tomllib.loads(f"[agents.a]\n{line}"))


def test_the_page_names_every_key_and_its_example_loads():
    page = (PROJECT / "docs/design-file.md").read_text(encoding="utf-8")
    agent = json_schema()["properties"]["agents"]["additionalProperties"]["properties"]
    keys = {key.replace("-", "_") for key in agent}
    for inner in ("delegates", "compaction", "price"):
        keys |= {key.replace("-", "_") for key in agent[inner]["properties"]}
    missing = {key for key in keys if not re.search(rf"`(compaction\.|price\.)?{key}`", page)}
    assert missing == {"delegates", "compaction"}
    assert parse_design(re.search(r"(?s)```toml(.*?)```", page)[1], "page").size == 7

"""SPEC.md, the model, the reference and the claims name the same things."""

import json
import re

from budgetproof import vocabulary
from budgetproof.claims import folder
from budgetproof.fixtures import bundled, replay
from budgetproof.semantics import guarantees, machine
from tests.command import ROOT

SPEC = (ROOT / "SPEC.md").read_text()
CLAIMS = json.loads(folder.RECORD.read_text())["claims"]
RULES = set(vocabulary.MODES)


def section(title):
    return re.split(r"\n#+ ", SPEC.partition(f"# {title}\n")[2])[0]


def source(package):
    return "".join(path.read_text() for path in (ROOT / "model/budgetproof" / package).glob("*.py"))


def test_rules():
    assert set(re.findall(r"^\| \w+ \| `([\w-]+)`", section("Rules"), re.MULTILINE)) == RULES
    assert set(re.findall(r'(?:rule|refuse_unless)\(\s*"([\w-]+)"', source("semantics"))) == RULES
    read = set(re.findall(r"rules\.([a-z_]+)", source("reference")))
    assert {name.replace("_", "-") for name in read} == RULES
    switched = {rule for claim in CLAIMS.values() for rule in claim.get("weakened", ())}
    refuted = [each.schedule.rules for each in bundled() if each.breaks]
    switched |= {x for x in RULES for rules in refuted if rules[x] != vocabulary.ALL[x]}
    assert switched == RULES


def test_guarantees():
    names = set(vocabulary.GUARANTEES)
    in_spec = set(re.findall(r"^\| `([\w-]+)`", section("Guarantees"), re.MULTILINE))
    assert in_spec == names | {vocabulary.CAN_FINISH, vocabulary.NEVER_STUCK}
    assert set(guarantees.GUARANTEES) == names
    steps = (step for each in bundled() for step in replay(each.schedule))
    assert {breach.guarantee for step in steps for breach in step.breaches} == names
    for name in names - {"compaction-helps"}:  # That one needs a condition on the figures.
        assert CLAIMS[name] == {"verdict": "proved", "scope": "any-tree", "about": [name]}


def test_events_and_faults():
    assert set(machine.TRANSITIONS) == set(vocabulary.EVENTS)
    assert set(re.findall(r"\*\*`([\w-]+)`\*\*", SPEC)) == set(vocabulary.EVENTS)
    faults = set(vocabulary.FAULTS)
    assert set(re.findall(r"^\| `([\w-]+)`", section("Named faults"), re.MULTILINE)) == faults
    assert {fault for claim in CLAIMS.values() for fault in claim.get("faults", ())} == faults


def test_docs_name_only_claims_that_exist():
    named = re.findall(r"`([a-z]+(?:-[a-z]+){3,})`", (ROOT / "docs/field-reports.md").read_text())
    assert len(named) >= 18 and set(named) <= set(CLAIMS)

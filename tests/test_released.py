"""Files that each release saved still open, and mean what they meant.

Beside each design is a record of how its own release read it. A fixture is its own record.
"""

import json

import pytest

from budgetproof.designs import load_design
from budgetproof.fixtures import FORMAT, dump, load, mismatch, replay
from tests.command import ROOT

RELEASED = ROOT / "tests/cases/released"


@pytest.mark.parametrize("file", sorted(RELEASED.glob("fixtures/*")), ids=lambda file: file.stem)
def test_a_fixture_replays_as_recorded_and_loses_nothing_when_it_is_saved_again(file):
    fixture = load(file)
    assert fixture.schedule.rules.release_on_failure
    assert mismatch(fixture, replay(fixture.schedule)) is None
    assert json.loads(dump(fixture)) == json.loads(file.read_text()) | {"format": FORMAT}


@pytest.mark.parametrize("file", sorted(RELEASED.glob("designs-*/*.toml")), ids=lambda x: x.stem)
def test_a_design_has_the_figures_that_its_release_read(file):
    design, recorded = load_design(file), json.loads(file.with_suffix(".json").read_text())
    assert design.rules.enforced() == recorded["rules"]
    assert {x.name: [x.tokens, x.handle] for x in design.items} == recorded["items"]
    assert [kind.agent.name for kind in design.kinds] == list(recorded["kinds"])
    for kind, figures in zip(design.kinds, recorded["kinds"].values(), strict=True):
        now = {x: kind.count if x == "count" else getattr(kind.agent, x) for x in figures}
        assert json.loads(json.dumps(now)) == figures

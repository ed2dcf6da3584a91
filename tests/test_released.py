"""Files that 0.1 saved still open, and mean what they meant."""

import pytest

from budgetproof.designs import load_design
from budgetproof.fixtures import dump, load, mismatch, replay
from tests.command import ROOT

RELEASED = ROOT / "tests/cases/released"


@pytest.mark.parametrize("file", sorted(RELEASED.glob("fixtures/*")), ids=lambda file: file.stem)
def test_a_fixture_replays_as_recorded_and_is_saved_in_format_3(file):
    fixture = load(file)
    assert fixture.schedule.rules.release_on_failure
    assert mismatch(fixture, replay(fixture.schedule)) is None
    assert dump(fixture) == file.read_text().replace('"format": 1', '"format": 3')


@pytest.mark.parametrize("file", sorted(RELEASED.glob("designs/*")), ids=lambda file: file.stem)
def test_a_design_gives_the_tree_of_the_example_of_that_name(file):
    saved, example = load_design(file), load_design(ROOT / "examples" / file.name)
    assert (saved.tree(), saved.rules) == (example.tree(), example.rules)

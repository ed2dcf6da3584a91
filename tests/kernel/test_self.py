"""One seed of the prover's test against itself, and that it finds the faults that it is for."""

import pytest

from budgetproof.kernel.any_tree import AnyAgent
from budgetproof.kernel.frame import Frame, Frames
from tests.kernel.self_test import wrongly_proved

SEED = 5
"""It gives the false properties that the second test needs. A new figure may call for another."""


def quick(name):
    """Of the properties that the seed gives, those about grades. The benchmark tries them all."""
    return "degraded" in name or name.startswith("grade")


@pytest.fixture
def tried_on(solvers, prover):
    return lambda trait: solvers.run(
        lambda x: wrongly_proved(x, prover.library, SEED, trait, quick)
    )


@pytest.mark.slow
def test_no_false_property_is_proved(tried_on):
    wrong, tried = tried_on("grading")
    assert not wrong and tried >= 5


@pytest.mark.slow
def test_it_finds_a_frame_that_leaves_out_the_subject_or_lists_a_line(tried_on, monkeypatch):
    def named_line(agent):
        (frame,) = [each for each in made if agent in each.lines]
        return [(on_line, x) for x, on_line in frame.lines[agent].items()]

    def remember(frame, *arguments, make=Frame.__init__):
        make(frame, *arguments)
        made.append(frame)

    made = []
    monkeypatch.setattr(Frame, "__init__", remember)
    monkeypatch.setattr(AnyAgent, "line", property(named_line))
    monkeypatch.setattr(Frames, "with_subject", property(lambda frames: frames.step))
    monkeypatch.setattr(Frame, "involved", property(lambda frame: frame.agents))
    wrong, _ = tried_on("grading")
    assert any(name.endswith("degraded: below <= children") for name in wrong), wrong
    assert any(name.endswith("depth <= 3") for name in wrong), wrong

"""Leaping over rounds on the model gives what the reference gives, one event at a time."""

import re
from pathlib import Path
from random import Random

import pytest

from budgetproof.checking.designs import check
from budgetproof.designs import load_design, parse_design
from budgetproof.proving.lockstep import confirm
from budgetproof.proving.profile import Profile
from budgetproof.searching.driver import Driver
from budgetproof.searching.family import Family
from budgetproof.searching.plans import dearest, plans
from budgetproof.semantics.guarantees import GUARANTEES
from budgetproof.vocabulary.blocks import Block, steps_of
from tests.crosscheck.generator import design_text

CASES = Path(__file__).parents[1] / "cases"


def crowded(seed):
    """A random design with more copies and calls, and limits that some of them reach."""
    random = Random(seed)
    text = re.sub(r"(?m)^count = .*\n", "", design_text(seed))
    text = re.sub(r"(?m)^parent = .*", lambda m: f"{m[0]}\ncount = {random.randint(2, 7)}", text)
    text = re.sub(r"(?m)^calls = .*", lambda m: f"calls = [1, {random.randint(1, 9)}]", text)
    limits = r"(?m)^(window|pool|spend|fuel) = (\d+)"
    return re.sub(limits, lambda m: f"{m[1]} = {int(m[2]) * random.randint(1, 12)}", text)


def leaps_agree(solver, seed):
    """Checks one design, and says how many of its runs had a block."""
    design = parse_design(crowded(seed), f"seed {seed}")
    leaping, listing = Family.of(design), Family.of(design)
    leaping.repetitive, listing.repetitive = True, False
    profile, random, folded = Profile(design), Random(seed), 0
    every = [plan for name in GUARANTEES for plan in plans(profile, leaping, name)]
    for plan in random.sample([*every, *dearest(profile, leaping)], 3):
        model = Driver(leaping, design.rules)
        plan(model)
        model.finish(leaping.root)
        events = list(model.events)
        reference = Driver(listing, design.rules).follow(events)
        assert list(reference.events) == events
        assert {x: y.length for x, y in reference.first.items()} == {
            x: y.length for x, y in model.first.items()
        }
        assert reference.bill.tokens == model.bill.tokens
        for role, peak in model.peaks.items():
            start = Driver(listing, design.rules).follow(events[: peak.length])
            assert start.peaks[role].tokens == peak.tokens
        for name, (length, _) in model.first.items():
            found = leaping.schedule(model.events[:length], design.rules)
            assert list(found.events) == events[:length]
            confirm(solver, name, found, GUARANTEES[name])
        folded += any(isinstance(step, Block) for step in steps_of(model.events))
    return folded


def test_on_random_designs(solvers):
    assert sum(solvers.map(leaps_agree, range(25))) >= 50


def test_copies_are_named_as_a_design_names_them():
    text = '[agents.a]\n[agents."b[2]"]\nparent = "a"\n[agents.b]\nparent = "a"\ncount = 3\n'
    text += '[agents.c]\nparent = "b"\n[agents.d]\nparent = "c"\ncount = 2\n'
    design = parse_design(text, "names")
    copies = Family.of(design).agents
    assert [agent.name for agent in copies][:7] == "a b[2] b[1] c[1] d[1.1] d[1.2] b[2]'".split(" ")
    assert [copies.named(agent.name) for agent in copies] == list(design.tree().agents)
    for name in ("b", "b[4]", "b[0]", "b[01]", "d[1]", "d[1.1.1]", "c[1]'", "e[1]", "a[1]"):
        with pytest.raises(KeyError):
            copies.address(name)


@pytest.mark.parametrize(
    ("case", "name", "events", "worst"),
    [
        ("slow/many-calls", "spend-bounded", 333_435, 120_000_000),
        ("undecided/8-a-million-calls", "spend-bounded", 2_000_002, 10_000_000),
        ("slow/deep-research", "terminates", 9_188, None),
        ("verdicts/one-failure-is-enough", "nothing-silent", 5, None),
    ],
)
def test_counterexamples_of_any_length(solvers, prover, case, name, events, worst):
    [result] = check(solvers, prover, [(load_design(CASES / f"{case}.toml"), name)], fixes=False)
    assert result.verdict == "violated"
    assert len(result.counterexample.events) == events
    assert len(steps_of(result.counterexample.events)) < 10
    assert (result.worst and result.worst.tokens) == worst

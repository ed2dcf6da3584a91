"""Leaping over rounds on the model gives what the reference gives, one event at a time."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from budgetproof.check.designs import check
from budgetproof.designs import load_design, parse_design
from budgetproof.kernel.replay import replay
from budgetproof.search.driver import Driver
from budgetproof.search.family import Family
from budgetproof.search.plans import dearest, plans
from budgetproof.search.profile import Profile
from budgetproof.semantics.guarantees import GUARANTEES
from budgetproof.vocabulary import Schedule, Tree
from budgetproof.vocabulary.blocks import Block, steps_of
from budgetproof.vocabulary.copies import Copies
from tests import trees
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


def agree(solver, family, rules, plan):
    """Checks one run on the model against its listing, and says whether it has a block."""
    listing = Family(family.tree)
    family.repetitive, listing.repetitive = lambda **_: True, lambda **_: False
    model = Driver(family, rules)
    plan(model)
    events = list(model.events)
    reference = Driver(listing, rules).follow(events)
    assert list(reference.events) == events
    assert reference.first == model.first
    for key, high in model.highs.items():
        if key[0] in ("peak", "bill"):
            so_far = Driver(listing, rules).follow(events[: high.length])
            assert so_far.highs[key].amount == high.amount
    bill = ("bill", family.root.role)
    assert reference.highs[bill].amount == model.highs[bill].amount
    for name, length in model.first.items():
        found = Schedule(family.tree, rules, model.events[:length])
        assert list(found.events) == events[:length]
        replay(solver, name, found, GUARANTEES[name])
    for agent in family.agents:
        assert model.state(agent).items() <= reference.state(agent).items()
    return any(isinstance(step, Block) for step in steps_of(model.events))


def plans_agree(solver, seed):
    design = parse_design(crowded(seed), f"seed {seed}")
    profile, family = Profile(design), Family.of(design)
    every = [plan for name in GUARANTEES for plan in plans(profile, family, name)]
    chosen = Random(seed).sample([*every, *dearest(profile, family)], 2)
    return sum(agree(solver, family, design.rules, plan) for plan in chosen)


def test_the_plans_of_random_designs(solvers):
    assert sum(solvers.map(plans_agree, range(12))) >= 12


def wander(seed, driver, agent):
    """Random events, turns and children, the same for each copy."""
    random, family = Random(seed), driver.family
    driver.start(agent)
    own = list(trees.every_event(Tree((agent,), family.tree.items)))
    for _ in range(6):
        choice, again = random.random(), random.random()
        if choice < 0.4:
            for child in driver.children(agent):
                wander(again, driver, child)
        elif choice < 0.6:
            driver.turns(agent, 4, most=again < 0.5)
        else:
            some = random.sample(own, 12)
            for _ in driver.times(random.choice((1, 5))):
                driver.follow([event for event in some if event.kind != "cancel"])


def test_random_events_on_random_trees(solvers):
    """With every figure and rule: loops, slots, inputs, tasks and grading too."""
    folded = []

    @settings(max_examples=20, deadline=None, derandomize=True, database=None)
    @given(trees.trees(most=3), trees.rules, st.integers(0, 10**6))
    def test(tree, rules, seed):
        random, kinds = Random(seed), []
        for agent in tree.agents:
            limits = {x: n * 5 for x in ("pool", "spend", "fuel") if (n := getattr(agent, x))}
            after = tuple(role for role in agent.after if role < agent.name)
            kind = replace(agent, role=agent.name, after=after, **limits)
            kinds.append((kind, random.randint(2, 5) if agent.parent else 1))
        family = Family(Tree(Copies(kinds), tree.items))
        plan = partial(wander, seed, agent=family.root)
        folded.extend(solvers.map(lambda solver, _: agree(solver, family, rules, plan), [None]))

    test()
    assert sum(folded) >= 5


def test_copies_are_named_as_a_design_names_them():
    text = '[agents.a]\n[agents."b[2]"]\nparent = "a"\n[agents.b]\nparent = "a"\ncount = 3\n'
    text += '[agents.c]\nparent = "b"\n[agents.d]\nparent = "c"\ncount = 2\n'
    design = parse_design(text, "names")
    copies = Family.of(design).agents
    assert [agent.name for agent in copies][:7] == [
        "a",
        "b[2]",
        "b[1]",
        "c[1]",
        "d[1.1]",
        "d[1.2]",
        "b[2]'",
    ]
    assert [copies.named(agent.name) for agent in copies] == list(design.tree().agents)
    for name in ("b", "b[4]", "b[0]", "b[01]", "d[1]", "d[1.1.1]", "c[1]'", "e[1]", "a[1]"):
        with pytest.raises(KeyError):
            copies.address(name)


@pytest.mark.parametrize(
    ("case", "name", "events", "worst"),
    [
        ("slow/many-calls", "spend-bounded", 333_419, 120_000_000),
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

"""Slips on the way from a design's figures to its verdict. None may end in `proved`."""

from pathlib import Path

import pytest

from budgetproof.check.case import Case
from budgetproof.designs import load_design, parse_design
from budgetproof.kernel import profile, tree_ceilings
from budgetproof.kernel.ceilings import Ceilings
from budgetproof.kernel.fit_conditions import FIT_CONDITIONS
from budgetproof.search.profile import Profile
from budgetproof.semantics.guarantees import GUARANTEES
from budgetproof.vocabulary import ContradictionError

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.toml"))

SEVEN_RESULTS = """
[agents.lead]
window = 100
[agents.researcher]
parent = "lead"
count = 7
returns = 20
"""
TWO_STORED_ITEMS = """
[agents.lead]
window = 110
work = 30
reads = ["a"]
[agents.reader]
parent = "lead"
reads = ["b"]
[items.a]
tokens = 10
[items.b]
tokens = 65
[rules]
conservation = "operation"
"""
ENDLESS_IN_A_POOL = """
[agents.host]
pool = 1_000
fuel = 5_000
[agents.layer]
parent = "host"
work = 1
[agents.layer.delegates]
fanout = 1
"""
ONE_HANDLE = """
[agents.a]
reads = ["plain", "linked"]
[items.plain]
tokens = 5
[items.linked]
tokens = 5
handle = 2
[rules]
all = true
meter-handles = false
"""
DEEP_JOIN = """
[agents.a]
pool = 10
work = 8
[agents.b]
parent = "a"
synthesis = 5
"""


def counts_dropped(patch):
    patch.setattr(
        profile,
        "of_tree",
        lambda rows, *rest: tree_ceilings.of_tree([(x, y, 1) for x, y, _ in rows], *rest),
    )


def stored_as_a_maximum(patch):
    patch.setattr(profile, "sum", max, raising=False)


def pool_conditions_kept_at_any_depth(patch):
    patch.setattr(Profile, "_at_any_depth", lambda _, held, margin: held)


def handles_by_all(patch):
    def traits_of(agents, items, right=profile.traits_of):
        every = all(item.handle is not None for item in items)
        return right(agents, items) - (set() if every else {"handles"})

    patch.setattr(profile, "traits_of", traits_of)


def conditions_not_looked_at(patch):
    patch.setattr(profile, "BY_PLACE", ())
    patch.setattr(
        profile, "frozenset", lambda x=(): frozenset(x if x is FIT_CONDITIONS else ()), False
    )


def places_left_out(patch):
    def of_tree(*arguments):
        with pytest.MonkeyPatch.context() as inner:
            inner.setattr(Ceilings, "at", lambda self, _: self)
            return tree_ceilings.of_tree(*arguments)

    patch.setattr(profile, "of_tree", of_tree)


@pytest.mark.parametrize(
    ("slip", "text", "guarantee", "wrong"),
    [
        (counts_dropped, SEVEN_RESULTS, "no-overflow", "the ceilings of lead"),
        (stored_as_a_maximum, TWO_STORED_ITEMS, "floors-honoured", "the size of the items"),
        (pool_conditions_kept_at_any_depth, ENDLESS_IN_A_POOL, "no-overflow", "conditions of host"),
        (handles_by_all, ONE_HANDLE, "ledger-exact", "the traits of linked"),
        (conditions_not_looked_at, SEVEN_RESULTS, "no-overflow", "conditions of lead"),
        (places_left_out, DEEP_JOIN, "synthesis-fits", "the place of b"),
    ],
)
def test_a_slip_is_a_contradiction(solvers, prover, monkeypatch, slip, text, guarantee, wrong):
    def proves(solver):
        case = Case(solver, prover, parse_design(text, "design"), guarantee)
        return case.proves_by_ceilings(GUARANTEES[guarantee])

    assert not solvers.run(proves)
    slip(monkeypatch)
    with pytest.raises(ContradictionError, match=f"the solver does not confirm .*{wrong}"):
        solvers.run(proves)


@pytest.mark.parametrize(
    ("trait", "figures"),
    [
        ("work", "work = [0, 1]"),
        ("items", 'reads = ["x"]\n[items.x]\ntokens = 1'),
        ("inputs", 'after = ["c"]'),
        ("over-returns", "returns = 2\nslice = 1"),
        ("calls", "calls = 1"),
        ("failure", "may_fail = true"),
        ("cancellation", "may_cancel = true"),
        ("grading", 'grades = ["c"]'),
        ("delegation", "optional = true"),
    ],
)
def test_no_trait_can_be_left_out(solvers, monkeypatch, trait, figures):
    text = f'[agents.a]\n[agents.c]\nparent = "a"\n[agents.b]\nparent = "a"\n{figures}'
    design = parse_design(text, "design")
    solvers.run(lambda solver: Profile(design).confirm(solver, trait))
    traits = Profile(design).traits
    monkeypatch.setattr(profile, "traits_of", lambda *_: traits - {trait})
    with pytest.raises(ContradictionError, match="the traits of"):
        solvers.run(lambda solver: Profile(design).confirm(solver, trait))


def test_the_last_layer_of_endless_delegation_gets_results_too(solvers):
    text = "[agents.a]\nwindow = 10\nreturns = 4\n[agents.a.delegates]\nfanout = {}"
    fitting, full = (Profile(parse_design(text.format(n), "design")) for n in (2, 3))
    assert fitting.trees(endless=True).fit_conditions > full.trees(endless=True).fit_conditions
    for each in (fitting, full):
        solvers.run(lambda solver, x=each: x.trees(endless=True).confirm(solver, "endless", ()))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_the_figures_of_each_example_are_confirmed(solvers, prover, path):
    for smooth in (False, True):
        trees = Profile(load_design(path), smooth=smooth).trees(1_000)
        assert trees.fit_conditions
        solvers.run(lambda solver, x=trees: x.confirm(solver, "example", prover.lemmas))

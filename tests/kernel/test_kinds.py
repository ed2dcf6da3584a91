"""From a design's figures to a theorem's hypothesis: designs that a slip there would prove."""

import pytest

from budgetproof.designs import load_design, parse_design
from budgetproof.kernel import kinds
from budgetproof.kernel.designs import DesignJudge
from budgetproof.kernel.evidence import Question
from budgetproof.kernel.kinds import Kinds
from budgetproof.semantics.guarantees import GUARANTEES, no_overflow
from budgetproof.semantics.trees import one_tree
from budgetproof.vocabulary import ContradictionError
from tests.command import ROOT
from tests.kernel.concrete import add_ceilings
from tests.kernel.offers import by_some_theorem, judge_of, prepare

EXAMPLES = sorted((ROOT / "examples").glob("*.toml"))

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


def proved(solvers, judge, goal):
    return solvers.run(lambda x: by_some_theorem(x, prepare(x, judge), Question(goal)))


@pytest.mark.parametrize(
    ("text", "guarantee", "breaking", "fitting"),
    [
        (SEVEN_RESULTS, "no-overflow", "window = 100", "window = 140"),
        (TWO_STORED_ITEMS, "floors-honoured", "window = 110", "window = 115"),
        (ENDLESS_IN_A_POOL, "no-overflow", "fanout = 1", "fanout = 1\ndepth = 5"),
        (ONE_HANDLE, "ledger-exact", "meter-handles = false", ""),
        (DEEP_JOIN, "synthesis-fits", "pool = 10", "pool = 13"),
    ],
    ids=["copies", "stored items", "layers left out", "one handle", "a pool further up"],
)
def test_a_theorem_counts_all_of_a_design(solvers, prover, text, guarantee, breaking, fitting):
    judges = [judge_of(prover, each) for each in (text, text.replace(breaking, fitting))]
    assert [proved(solvers, judge, GUARANTEES[guarantee]) for judge in judges] == [False, True]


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
def test_no_trait_is_left_out(prover, monkeypatch, trait, figures):
    text = f'[agents.a]\n[agents.c]\nparent = "a"\n[agents.b]\nparent = "a"\n{figures}'
    traits = judge_of(prover, text).kinds.traits
    assert trait in traits
    if trait not in ("inputs", "grading"):  # Those are relations, and not figures.
        monkeypatch.setattr(kinds, "traits_of", lambda *_: traits - {trait})
        with pytest.raises(ContradictionError, match="the lemmas do not cover its figures"):
            judge_of(prover, text).world()


def test_the_last_layer_of_endless_delegation_gets_results_too(solvers, prover):
    text = "[agents.a]\nwindow = 10\nreturns = 4\n[agents.a.delegates]\nfanout = {}"
    judges = [judge_of(prover, text.format(fanout)) for fanout in (2, 3)]
    assert [proved(solvers, judge, no_overflow) for judge in judges] == [True, False]
    last = Kinds(parse_design(text.format(2), "design"), endless=True)
    assert not isinstance(last.ceilings[last.agents[-1].name].below["result"], int)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_counting_copies_gives_the_ceilings_that_listing_them_does(prover, path):
    design = load_design(path)
    counted, tree = Kinds(design), design.tree()
    add_ceilings(scene := one_tree(tree, counted.world))
    for agent, node in zip(tree.agents, scene.nodes, strict=True):
        listed, most = node.figures.ceilings, counted.ceilings[agent.role]
        assert (listed.summed, listed.place) == (most.summed, most.place)
    assert DesignJudge(prover, design).kinds.are_well_formed()

"""From a design's figures to a theorem's hypothesis: designs that a slip there would prove."""

from dataclasses import replace

import pytest

from budgetproof.designs import load_design, parse_design
from budgetproof.kernel import kinds
from budgetproof.kernel.designs import DesignJudge
from budgetproof.kernel.evidence import Question
from budgetproof.kernel.kinds import Kinds
from budgetproof.semantics.guarantees import GUARANTEES, limits_hold_floors, no_overflow, peak
from budgetproof.semantics.trees import one_tree
from budgetproof.terms import variables
from budgetproof.terms.rewriting import Substitution
from budgetproof.vocabulary import ContradictionError, Range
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


SPLIT = """
[agents.a]
pool = 900_000
returns = 4
delegates = {{ fanout = 30, keep = 0, leaf_floor = 1{} }}
"""


def test_a_layer_that_is_left_out_may_have_any_smaller_pool(on):
    theorem = "no-limit-is-below-a-floor"
    listed, endless = on(SPLIT.format(", depth = 2")), on(SPLIT.format(""))
    assert [x.offer(limits_hold_floors, theorem) for x in (listed, endless)] == [True, False]
    kinds = endless.judge.kinds
    (last,) = kinds.design.frontier
    (always, most), (known, deep) = kinds.layers(last)
    pool = most.figures.pool

    def possible(own, tightest):
        return Substitution({"deep.pool": own, "deep.tightest": tightest})(known)

    assert always and possible(0, 0) and possible(pool, pool) and possible(0, pool)
    assert variables([deep.figures.pool]) == {"deep.pool"}
    assert not any(possible(*x) for x in ((-1, 0), (pool + 1, pool), (pool, pool + 1), (2, 1)))
    assert len(kinds.layers("a")) == len(Kinds(kinds.design).layers(last)) == 1


def test_the_last_layer_has_one_result_from_each_of_its_delegates(on):
    trial = on(SPLIT.format(""))
    (last,), theorem = trial.judge.design.frontier, "peaks-are-within-the-ceilings"
    assert [trial.offer(peak, theorem, last, n) for n in (119, 120)] == [False, True]
    assert Kinds(trial.judge.design).ceilings[last].below["agents"] == 0


def test_the_last_layer_may_not_delegate_and_may_have_any_number_of_layers_below(on):
    design = on(SPLIT.format("")).judge.design
    below = Kinds(design, endless=True).ceilings[design.kinds[-1].agent.name].below
    (delegates,) = variables([below["result"]])
    assert [Substitution({delegates: x})(below["result"]) for x in (False, True)] == [0, 120]
    assert delegates not in variables([below["agents"]])


@pytest.mark.parametrize(("cap", "output"), [(9, Range(2, 5)), (3, Range(2, 3)), (1, Range(2, 2))])
def test_a_clean_run_has_each_output_that_is_not_cut_off(cap, output):
    text = f"agents.a = {{ calls = 1, output = [2, 5], max_output = {cap} }}"
    assert Kinds(parse_design(text, "design"), clean=True).agents[0].output == output
    assert Kinds(parse_design(text, "design")).agents[0].output == Range(2, 5)


def test_only_the_reruns_of_a_parent_that_restarts_without_end_have_no_number(on):
    trial = on("""
    agents.a = { may_fail = true }
    agents.b = { parent = "a", call_cost = 1 }
    agents.c = { parent = "b", count = 2 }
    rules.isolate-failure = true
    """)
    endless, listed = trial.judge.kinds.ceilings, Kinds(trial.judge.design).ceilings
    assert [isinstance(x["a"].agents, int) for x in (endless, listed)] == [False, True]
    assert endless["b"].agents == 3
    assert not trial.judge.of_clean_runs.kinds.figures["a"].may_fail


@pytest.mark.parametrize(
    "figure", [{"work": Range(2, 1)}, {"overhead": -1}, {"overhead": 0.5}], ids=str
)
def test_figures_of_which_no_lemma_speaks_are_not_well_formed(figure):
    design = parse_design("[agents.a]", "design").with_agents(lambda x: replace(x, **figure))
    assert not Kinds(design).are_well_formed()


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_counting_copies_gives_the_ceilings_that_listing_them_does(prover, path):
    design = load_design(path)
    counted, tree = Kinds(design), design.tree()
    add_ceilings(scene := one_tree(tree, counted.world))
    for agent, node in zip(tree.agents, scene.nodes, strict=True):
        listed, most = node.figures.ceilings, counted.ceilings[agent.role]
        assert (listed.summed, listed.place) == (most.summed, most.place)
        assert counted.figures[agent.role].ceilings is most
    assert DesignJudge(prover, design).kinds.are_well_formed()

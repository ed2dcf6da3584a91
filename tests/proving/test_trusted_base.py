"""What the proofs take on trust, checked on concrete terms, trees and runs."""

import operator
from itertools import permutations

import networkx as nx
import pytest
import z3
from hypothesis import given, settings
from hypothesis import strategies as st

from budgetproof import terms
from budgetproof.proving import tree_ceilings
from budgetproof.proving.facts import facts
from budgetproof.proving.lemmas import Summable
from budgetproof.proving.lockstep import Lockstep
from budgetproof.semantics.scene import RELATIONS
from budgetproof.semantics.trees import small_trees
from budgetproof.semantics.world import World
from budgetproof.terms import BoolTerm, IntTerm, all_of
from budgetproof.terms.smtlib import script, to_formula
from budgetproof.vocabulary import ALL
from tests import trees

QUICK = settings(deadline=None, derandomize=True, database=None)
VALUES = {"x": 0, "y": 3, "p": True, "q": False}


def pairs(function, *arguments):
    """A term beside the value that it stands for, built by the same function."""
    return st.tuples(*arguments).map(
        lambda args: tuple(function(*side) for side in zip(*args, strict=True))
    )


truths = st.deferred(
    lambda: (
        st.sampled_from([(BoolTerm(n), VALUES[n]) for n in "pq"] + [(True, True), (False, False)])
        | pairs(terms.not_, truths)
        | st.one_of(pairs(op, truths, truths) for op in (operator.and_, operator.or_, operator.eq))
        | st.one_of(
            pairs(getattr(operator, op), numbers, numbers) for op in ("le", "lt", "ge", "eq", "ne")
        )
        | pairs(terms.ite, truths, truths, truths)
    )
)
numbers = st.deferred(
    lambda: (
        st.integers(-1, 2).map(lambda n: (n, n))
        | st.sampled_from([(IntTerm(n), VALUES[n]) for n in "xy"])
        | pairs(terms.ite, truths, numbers, numbers)
        | st.one_of(
            pairs(op, numbers, numbers) for op in (operator.add, operator.sub, operator.mul)
        )
        | pairs(terms.larger, numbers, numbers)
    )
)


@settings(QUICK, max_examples=150)
@given(truths | numbers)
def test_a_folded_and_printed_term_means_what_python_computes(pair):
    term, value = pair
    known = (terms.variable(name, each) == each for name, each in VALUES.items())
    solver = z3.Solver()
    solver.from_string(script([to_formula(all_of(*known)), to_formula(term != value)]))
    assert solver.check() == z3.unsat
    assert terms.evaluate(term, VALUES, {}) == value


@settings(QUICK, max_examples=100)
@given(numbers, numbers)
def test_terms_are_alike_if_they_print_the_same(one, other):
    (x, _), (y, _) = one, other
    assert terms.alike(x + 1, x + 1)
    assert terms.alike(x, y) == (to_formula(x).text == to_formula(y).text)


def rooted_trees(size):
    """Every rooted tree of a size, some more than once, with each parent before its children."""
    for graph in nx.nonisomorphic_trees(size) if size > 1 else [nx.empty_graph(1)]:
        for root in graph:
            yield nx.convert_node_labels_to_integers(nx.bfs_tree(graph, root))


@pytest.mark.parametrize("size", range(1, 8))
def test_the_search_covers_every_tree_of_7_agents_and_3_levels_and_no_other(solvers, size):
    scene = small_trees(World.of(ALL, traits=[]), agents=7, levels=3, items=0)

    def check(solver):
        for tree in rooted_trees(size):
            nodes = scene.nodes
            links = (nodes[x].has("children", nodes[y]) for x, y in tree.edges)
            absent = (terms.not_(node.figures.has_parent) for node in nodes[size:])
            with solver.assuming(scene.facts):
                model = solver.solve("shape", all_of(*links, *absent))
            assert bool(model) == (nx.dag_longest_path_length(tree) < 3)
            for x, y in permutations(tree if model else (), 2):
                assert model(nodes[x].has("below", nodes[y])) == nx.has_path(tree, x, y)

    solvers.run(check)


@settings(QUICK, max_examples=40)
@given(trees.trees(), trees.rules, st.randoms(use_true_random=True))
def test_every_lemma_holds_of_real_runs_and_their_real_sums(prover, tree, rules, random):
    both = Lockstep(tree, rules)
    scene = both.state.scene
    names = [agent.name for agent in tree.agents]
    rows = [
        (node.figures, agent.parent and names.index(agent.parent), 1)
        for node, agent in zip(scene.nodes, tree.agents, strict=True)
    ]
    for node, most in zip(
        scene.nodes, tree_ceilings.of_tree(rows, scene.world, scene.stored), strict=True
    ):
        node.figures.ceilings = most
    events = list(trees.every_event(tree))
    for _ in range(25):
        possible = [event for event in events if not both.reference.obstacle(event)]
        if not possible:
            break
        weights = [0.1 if event.kind in ("cancel", "turn") else 1 for event in possible]
        both.apply(random.choices(possible, weights)[0])
        for lemma in prover.lemmas:
            assert facts([lemma], both.state, scene.nodes) is True, lemma.name
            for node in scene.nodes if isinstance(lemma, Summable) else ():
                for relation in RELATIONS:
                    if node.groups[relation].contains(scene.nodes[0]):
                        continue  # A lemma says nothing of the root, which can be its own twin.
                    sums = (both.state.sum(relation, node, each) for each in lemma.measures)
                    assert lemma.holds(scene.world, *sums) is True, lemma.name

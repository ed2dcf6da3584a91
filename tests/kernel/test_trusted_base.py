"""What the proofs take on trust, checked on concrete terms, trees and runs."""

import operator
from itertools import islice, permutations, product
from random import Random

import networkx as nx
import pytest

from budgetproof import terms
from budgetproof.kernel.facts import facts
from budgetproof.kernel.lemmas import Summable
from budgetproof.kernel.progress import LEVEL
from budgetproof.search.small_trees import small_trees
from budgetproof.semantics.figures import LoopBounds
from budgetproof.semantics.guarantees import PREMISES, loops_within_bounds
from budgetproof.semantics.scene import RELATIONS
from budgetproof.semantics.trees import one_tree
from budgetproof.semantics.world import World
from budgetproof.terms import all_of
from budgetproof.terms.rewriting import Substitution
from budgetproof.terms.smtlib import to_formula
from budgetproof.vocabulary import ALL, MODES
from budgetproof.vocabulary.figures import ALL_TRAITS
from tests.kernel.concrete import add_ceilings, random_run, random_tree, shapes

VALUES = {"x": 0, "y": 3, "p": True, "q": False}
COMPARISONS = (operator.le, operator.lt, operator.ge, operator.gt, operator.eq, operator.ne)
BUILDERS = {
    bool: [
        (terms.not_, bool),
        *((op, bool, bool) for op in (operator.and_, operator.or_, operator.eq, terms.implies)),
        *((op, int, int) for op in COMPARISONS),
        (terms.ite, bool, bool, bool),
    ],
    int: [
        *((op, int, int) for op in (operator.add, operator.sub, operator.mul, terms.larger)),
        *[(terms.ite, bool, int, int)] * 3,
        (lambda x, y: x // terms.ite(y == 0, -2, y), int, int),
        (lambda *parts: terms.total(parts), int, int, int),
    ],
}


def pair(random, sort, depth=4):
    """A term beside the value that it stands for, built by the same functions."""
    if depth and random.random() < 0.8:
        build, *sorts = random.choice(BUILDERS[sort])
        arguments = [pair(random, each, depth - 1) for each in sorts]
        return tuple(build(*side) for side in zip(*arguments, strict=True))
    named = [(terms.variable(x, y), y) for x, y in VALUES.items() if type(y) is sort]
    return random.choice(named + [(x, x) for x in ((True, False) if sort is bool else (-1, 0, 2))])


def test_a_folded_and_printed_term_means_what_python_computes(solvers):
    random = Random(0)
    pairs = [pair(random, sort) for sort in (bool, int) * 200]
    assert [terms.evaluate(term, VALUES, {}) for term, _ in pairs] == [x for _, x in pairs]
    known = all_of(*(terms.variable(name, each) == each for name, each in VALUES.items()))
    same = all_of(*(term == value for term, value in pairs))
    assert solvers.run(lambda solver: solver.prove("terms", terms.implies(known, same)))


def test_terms_are_alike_if_they_print_the_same():
    random = Random(0)
    some = [pair(random, int, depth)[0] for depth in (1, 2) * 40]
    for x, y in product(some, repeat=2):
        assert terms.alike(x + 1, x + 1)
        assert terms.alike(x, y) == (to_formula(x).text == to_formula(y).text)


@pytest.mark.parametrize("size", range(1, 8))
def test_the_search_covers_every_tree_of_7_agents_and_3_levels_and_no_other(solvers, size):
    scene = small_trees(World.of(ALL, traits=[]), agents=7, levels=3, items=0)

    def check(solver):
        for parents in shapes(size):
            nodes, tree = scene.nodes, nx.empty_graph(size, nx.DiGraph)
            tree.add_edges_from((x, y) for y, x in enumerate(parents) if y)
            links = (nodes[x].has("children", nodes[y]) for x, y in tree.edges)
            absent = (terms.not_(node.figures.has_parent) for node in nodes[size:])
            with solver.assuming(scene.facts):
                model = solver.solve("shape", all_of(*links, *absent))
            assert bool(model) == (nx.dag_longest_path_length(tree) < 3)
            for x, y in permutations(tree if model else (), 2):
                assert model(nodes[x].has("below", nodes[y])) == nx.has_path(tree, x, y)

    solvers.run(check)


EVERY_PREMISE = PREMISES | {loops_within_bounds.name: loops_within_bounds}


def real_scene(random):
    """A random tree under random rules, with its ceilings, and any bounds on its loops."""
    parents = random.choice(list(shapes(random.randint(1, 4))))
    traits = {x for x in ALL_TRAITS if random.random() < 0.7} | {"work", "items", "calls"}
    rules = ALL.but(**{x: random.choice(MODES[x]) for x in MODES if random.random() < 0.15})
    rules = rules.but(**dict.fromkeys(("reserve-children", "reserve-calls"), random.random() < 0.5))
    world = World.of(rules, traits, premises=EVERY_PREMISE)
    scene = one_tree(random_tree(random, parents, traits, roomy=True), world)
    for node in scene.nodes if "loops" in traits else ():
        own, need, call, bill = (random.randint(4, 30) for _ in range(4))
        node.figures = node.figures.within(LoopBounds(own, need, call, True, bill, True))
    add_ceilings(scene)
    return scene


@pytest.mark.parametrize("seed", range(30))
def test_every_lemma_holds_of_real_runs_and_their_real_sums(prover, seed):
    """A lemma may rest on each premise that the run has kept so far."""
    random = Random(seed)
    scene = real_scene(random)
    world, steps = scene.world, 0
    for step in islice(random_run(random, scene, 600), 25):
        for name, premise in EVERY_PREMISE.items():
            world.premises[name] &= premise.at(step)
        for lemma in prover.library.lemmas:
            said = [facts([lemma], step.after, scene.nodes)]
            for node in scene.nodes if isinstance(lemma, Summable) else ():
                for relation in RELATIONS:
                    # A lemma says nothing of the root, which can be its own twin.
                    if not node.groups[relation].contains(scene.nodes[0]):
                        sums = (step.after.sum(relation, node, each) for each in lemma.measures)
                        said.append(lemma.holds(world, *sums))
            for level in range(4):
                assert Substitution({LEVEL.op: level})(all_of(*said)) is True, lemma.name
        steps += 1
    assert steps


def test_values_are_put_into_a_term_of_any_depth():
    """The ceilings of 64 layers of delegates are deeper than Python's stack."""
    term = x = terms.IntTerm("x")
    for _ in range(3_000):
        term = terms.larger(term, x) + 1
    assert Substitution({"x": 5})(term) == 3_005

"""The prover against itself: random properties that some real run breaks must not be proved.

Most false properties fail on a tree of two agents, and tell us little. So it keeps those that hold
on every run tried with up to three agents, which is as many as a frame once named, and that break
with up to six agents on five levels.
"""

from collections import defaultdict
from itertools import combinations, permutations, product
from random import Random

from budgetproof.claims import (
    NONE,
    always,
    each_step,
    implies,
    summable,
    when,
)
from budgetproof.kernel.induction import Prover, Trees
from budgetproof.semantics.figures import NeedsTreeError
from budgetproof.semantics.trees import one_tree
from budgetproof.semantics.world import World
from budgetproof.vocabulary import EVENTS, MODES
from budgetproof.vocabulary.rules import RULES
from tests.kernel.concrete import random_run, random_tree

PHASES = ("running", "done", "ended", "failed", "held", "waiting")
MARKS = ("degraded", "unsound", "flying", "joined", "deferred", "unpaid", "live")
RELATIONS = ("children", "below", "inputs", "twins")
SMALL = [[None], [None, 0], [None, 0, 0], [None, 0, 1], [None, 0, 0], [None, 0, 1]]
LARGE = [[None, 0, 1, 1], [None, 0, 1, 2, 3, 3], [None, 0, 1, 1, 1, 0], [None, 0, 1, 2, 2]]


def flagged(phase, mark):
    def measure(agent):
        return when(getattr(agent, phase) & getattr(agent, mark))

    measure.__name__ = f"{phase}_{mark}"
    return measure


def of_states(measure):
    """Properties of a state and an agent, by name."""

    def amount(state, agent, relation):
        return state.sum(relation, agent, measure)

    for x, y in permutations(RELATIONS, 2):
        yield f"{x} <= {y}", lambda s, a, x=x, y=y: amount(s, a, x) <= amount(s, a, y)
    for x, most in product(RELATIONS, (0, 1, 2)):
        yield f"{x} <= {most}", lambda s, a, x=x, most=most: amount(s, a, x) <= most


def of_steps(kind):
    """Properties of a step, by name. Some use what only a known tree has, and should raise."""

    def far_up(step, figure):
        agent = step.move.agent
        return step.before.along_line(
            agent, lambda x: (x == agent) | (x == agent.parent) | (getattr(x.figures, figure) > 0)
        )

    def depth(step):
        return sum(when(on_line) for on_line, _ in step.move.agent.line)

    def size(step, relation):
        return sum(when(x) for x in step.move.agent.groups[relation].members.values())

    for most in (2, 3):
        yield f"depth <= {most}", lambda step, most=most: depth(step) <= most
        yield f"size <= {most}", lambda step, most=most: size(step, "below") <= most
    for x, y in combinations(("overhead", "floor", "synthesis"), 2):
        yield f"{x} or {y} far up", lambda step, x=x, y=y: far_up(step, x) | far_up(step, y)
    if "subject" in EVENTS[kind]:
        yield (
            "near",
            lambda step: step.move.subject.figures.has_parent == step.move.agent.figures.has_parent,
        )
        yield "other", lambda step: step.move.subject != step.move.agent


def suspects(random, rules, traits, tries=250):
    """Properties with their lemmas: false on a large tree, and not seen to be on a small one."""
    world = World.of(rules, traits)

    def steps(shapes):
        scenes = (one_tree(random_tree(random, x, traits, roomy=True), world) for x in shapes)
        return [step for scene in scenes for step in random_run(random, scene, tries)]

    small, large = steps(SMALL), steps(LARGE * 2)
    for measure in (flagged(*pair) for pair in product(PHASES, MARKS)):
        is_a_count = summable(measure, over=RELATIONS)(lambda _, count: count >= 0)
        seen = [
            {
                tuple(x.after.sum(r, node, measure) for r in RELATIONS): (x.after, node)
                for x in runs
                if any(measure(x.after[y]) != measure(x.before[y]) for y in x.after.changed)
                for node in x.after.scene.nodes
            }.values()
            for runs in (small, large)
        ]
        for name, holds in of_states(measure):
            if all(holds(*at) for at in seen[0]) and not all(holds(*at) for at in seen[1]):
                holds.__name__ = f"{measure.__name__}: {name}"
                yield (goal := always(holds)), [is_a_count, goal]
    accepted = defaultdict(lambda: ([], []))
    for side, runs in enumerate((small, large)):
        for step in runs:
            accepted[step.move.kind][side].extend([step] * step.accepted)
    with_subject = [kind for kind in accepted if "subject" in EVENTS[kind]]
    for kind in dict.fromkeys([random.choice(list(accepted)), *with_subject]):
        few, many = accepted[kind]
        for name, holds in of_steps(kind):
            if all(map(holds, few)) and not all(map(holds, many)):

                def goal(step, holds=holds):
                    return implies(step.accepted, holds(step))

                goal.__name__ = f"{kind}: {name}"
                yield each_step(kind)(goal), []


def wrongly_proved(solver, library, seed, trait, wanted=lambda name: True):
    """The names of the false properties that are proved, and how many were tried."""
    random, prover = Random(f"{seed} {trait}"), Prover(library)
    chances = {x: 0.8 if RULES[x].trait == trait else 0.15 for x in MODES}
    rules = NONE.but(
        **{x: random.choice(MODES[x][1:]) for x in MODES if random.random() < chances[x]}
    )
    needs = {"loops": ["calls"], "handles": ["items"]}
    trees = Trees(rules, frozenset({"work", trait, *needs.get(trait, ())}))
    tried = [each for each in suspects(random, rules, trees.traits) if wanted(each[0].name)]

    def proved(goal, lemmas):
        try:
            return prover.proves(solver, goal, trees, name="self-test", lemmas=lemmas)
        except NeedsTreeError:
            return False

    return [goal.name for goal, lemmas in tried if proved(goal, lemmas)], len(tried)

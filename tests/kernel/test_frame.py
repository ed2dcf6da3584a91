"""The frame of an induction covers every step of every real tree, and shows nothing else."""

from dataclasses import replace
from functools import cache
from itertools import product
from random import Random

import pytest

from budgetproof.kernel.any_tree import Line
from budgetproof.kernel.ceilings import SUMMED
from budgetproof.kernel.frame import Frames
from budgetproof.semantics import state as states
from budgetproof.semantics.figures import NeedsTreeError
from budgetproof.semantics.guarantees import GUARANTEES
from budgetproof.semantics.properties import EachStep
from budgetproof.semantics.record import PER_ITEM
from budgetproof.semantics.scene import RELATIONS
from budgetproof.semantics.state import State, Subtree
from budgetproof.semantics.trees import one_tree
from budgetproof.semantics.world import World
from budgetproof.terms import evaluate, not_, subterms
from budgetproof.vocabulary import ALL, EVENTS, MODES, Phase
from budgetproof.vocabulary.figures import ALL_TRAITS
from tests.kernel.concrete import add_ceilings, random_tree, shapes, take

FRAMES = Frames(World.any())


def two_lines(step):
    """A statement that can fail at two different ancestors."""
    along, agent = step.before.along_line, step.move.agent
    return along(agent, lambda x: x.figures.has_pool) | along(agent, lambda x: x.figures.has_fuel)


PROPERTIES = [x for x in GUARANTEES.values() if isinstance(x, EachStep)]
PROPERTIES.append(EachStep("two-lines", two_lines, ("spawn", "grade")))


@cache
def symbolic(kind):
    """A step of the frame, statements about it with their choices of observer, and its lines."""
    frame = FRAMES.of(kind)
    step = frame.step(kind)
    said = {x: x.at(step) for x in PROPERTIES if kind in x.kinds}
    entries = [x for node in frame.agents for _, x in step.after[node].entries(frame.items)]
    terms = subterms([step.possible, step.refused, *said.values(), *entries])
    lines = {x.rest.op: x.named for x in terms if isinstance(x, Line)}
    return step, {x: (term, frame.observers(step, term)) for x, term in said.items()}, lines


class Real:
    """A tree in a random state. A copy of it stands in for any named agent that it lacks."""

    def __init__(self, random, parents, change=lambda agent: agent):
        self.rules = ALL.but(**{x: random.choice(MODES[x]) for x in MODES if random.random() < 0.3})
        tree = random_tree(random, parents, ALL_TRAITS)
        tree = replace(tree, agents=tuple(map(change, tree.agents)))
        self.scene = one_tree(tree, World.of(self.rules, ALL_TRAITS))
        add_ceilings(self.scene)

        def value(name, like):
            if name.endswith(".phase"):
                return random.choice([*Phase, Phase.WAITING, *[Phase.RUNNING] * 4])
            if isinstance(like, bool):
                return random.random() < 0.3
            return 0 if ".other_" in name else random.randint(0, 2)

        self.state = State.initial(self.scene).map(value)
        self.amounts = {x: random.randint(0, 2) for x in ("tokens", "unresolved", "cost")}


class Instance:
    """The values of a frame's variables, once real agents are chosen for the named ones."""

    def __init__(self, real, frame, chosen, subject, peers):
        self.real, self.frame, self.peers, self.known = real, frame, peers, {}
        self.chosen = dict(zip(frame.names.values(), chosen, strict=True))
        self.lines, self.alive = {}, []
        scene, state = real.scene, real.state
        items, rest = dict(zip(("item1", "item2"), scene.items, strict=False)), scene.items[2]
        self.values = {"stored": scene.stored, "subject": subject, **real.amounts}
        self.values |= {f"rule.{x}": MODES[x].index(real.rules[x]) for x in MODES}
        self.values |= {f"trait.{x}": True for x in ALL_TRAITS}
        for label, item in items.items():
            self.values |= {f"{label}.{x}": value for x, value in vars(item).items()}
            self.values[f"charged.{label}"] = state.charged[item]
        for n, (name, (_, node)) in enumerate(self.chosen.items()):
            it, most, reads = node.figures, node.figures.ceilings, node.figures.reads
            figures = vars(most) | most.place._asdict() | it.scalars()
            figures |= {f"sum.{x}": most.below[x] for x in SUMMED}
            figures |= {f"reads.{x}": reads.get(item, False) for x, item in items.items()}
            figures["other_reads"] = rest.tokens * reads.get(rest, False)
            figures["other_handles"] = rest.handle * reads.get(rest, False)
            self.values |= {f"{name}.{x}": value for x, value in figures.items()}
            self.values |= {f"s{n}.{x}": y for x, y in self.entries(state[node]).items()}

    def entries(self, record):
        *named, rest = self.real.scene.items
        sizes = {"holds": ("other_items", rest.tokens), "handles": ("other_handles", rest.handle)}
        lumps = {sizes[x][0]: sizes[x][1] * getattr(record, x)[rest] for x in PER_ITEM}
        return {x: y for x, y in record.entries(named) if "started" not in x} | lumps

    def __call__(self, term):
        self.alive.append(term)
        return evaluate(term, self, self.known)

    def get(self, name, _):
        if name in self.values or name.startswith("premise."):
            return self.values.get(name, False)
        if name in self.lines:
            return all(peer(self.lines[name]) for peer in self.peers)
        who, word, *more = name.split(".")
        (copy, x), scene, state = self.chosen[who], self.real.scene, self.real.state
        if word in RELATIONS:
            measure = next(each for each, label in states._LABELS.items() if label == more[-1])
            measure = Subtree(measure) if more[0] == "subtree" else measure
            others = (y for y in x.groups[word].members if (copy, y) not in self.chosen.values())
            return sum(state.value(y, measure) for y in others)
        other_copy, y = self.chosen[more[0]]
        related = {
            "above": x.has("below", y),
            "child_of": y.has("children", x),
            "sibling_of": scene.siblings(x, y),
            "after": x.has("inputs", y),
            "twin_of": x.has("twins", y),
            "grades": scene.grades(x, y),
        }
        return copy == other_copy and related[word]


def instances(real, frame, actor, subject):
    """One for each observer."""
    root = real.scene.nodes[0]
    parent = (0, actor.parent) if actor is not root else (1, root)
    involved = [(0, actor), parent]
    if subject:
        involved.append((2, root) if (0, subject) in involved else (0, subject))
    position = involved.index((0, subject)) if subject else 0
    observers = [(0, x) for x in real.scene.nodes if (0, x) not in involved] or [(3, root)]
    peers = []
    peers += [Instance(real, frame, [*involved, x], position, peers) for x in observers]
    return peers


def assert_covered(real, kind, actor, subject, peers):
    step, statements, lines = symbolic(kind)
    item = real.scene.items[0]
    taken = take(real.state, kind, actor, item=item, subject=subject, **real.amounts)
    waves = actor.figures.wave or actor.figures.waves or actor.figures.has_per_restart
    for peer in peers:
        peer.lines |= lines
    for peer in peers:
        assert peer(peer.frame.facts)
        assert peer(step.possible) == taken.possible or (waves and not taken.possible)
        assert [peer(step.refused_by(x.rule)) for x in step.checks] == [
            taken.refused_by(x.rule) for x in step.checks
        ]
        named = dict(zip(peer.chosen.values(), peer.frame.agents, strict=True))
        for node in real.scene.nodes:
            after = peer.entries(taken.after[node])
            if (0, node) in named:
                terms = step.after[named[0, node]].entries(peer.frame.items)
                assert {name: peer(term) for name, term in terms} == after
            else:
                assert after == peer.entries(real.state[node])
    for goal, (term, ways) in statements.items():
        assert {peer(term) for peer in peers} == {goal.at(taken)}, goal.name
        assert all(any(peer(way) for peer in peers) for way in ways), goal.name


@pytest.mark.parametrize("parents", [x for size in range(1, 6) for x in shapes(size)], ids=str)
def test_each_step_is_an_instance_for_every_actor_subject_and_observer(parents):
    real = Real(Random(str(parents)), parents)
    with_subject = [kind for kind in FRAMES.kinds if "subject" in EVENTS[kind]]
    for actor in real.scene.nodes:
        peers = instances(real, FRAMES.step, actor, None)
        for kind in FRAMES.kinds:
            if kind not in with_subject:
                assert_covered(real, kind, actor, None, peers)
        for kind, subject in product(with_subject, real.scene.nodes):
            peers = instances(real, FRAMES.with_subject, actor, subject)
            assert_covered(real, kind, actor, subject, peers)


def test_two_lines_that_fail_at_two_ancestors_have_an_observer_but_not_the_same():
    def with_limits(agent):
        return replace(
            agent, pool=None if agent.name == "n0" else 9, fuel=None if agent.name == "n1" else 9
        )

    real = Real(Random(0), [None, 0, 1, 2], with_limits)
    peers = instances(real, FRAMES.step, real.scene.nodes[-1], None)
    assert_covered(real, "spawn", real.scene.nodes[-1], None, peers)
    one, other = two_lines(symbolic("spawn")[0]).args
    assert not any(peer(not_(one.named) & not_(other.named)) for peer in peers)


# What a statement can reach without a leading underscore. To add a name here, first see that it
# means the same in the frame as in every tree that the frame stands for.
RIGHT_FOR_EVERY_TREE = {
    "state": "add along_line charge charged entries map others related scene set some subtree sum"
    " value where world any initial of",
    "scene": "facts grades siblings stored world",
    "agent": "certain figures has options parent pick same test",
    "parent": "certain figures has options pick same test",
}


@pytest.mark.parametrize("name", RIGHT_FOR_EVERY_TREE)
def test_a_statement_reaches_nothing_else(name):
    step = FRAMES.step.step("spawn")
    agent = step.move.agent
    seen = {"state": step.after, "scene": step.after.scene, "agent": agent, "parent": agent.parent}

    def reachable(attribute):
        try:
            getattr(seen[name], attribute)
        except NeedsTreeError:
            return False
        return True

    public = {x for x in dir(seen[name]) if not x.startswith("_") and reachable(x)}
    assert public == set(RIGHT_FOR_EVERY_TREE[name].split())

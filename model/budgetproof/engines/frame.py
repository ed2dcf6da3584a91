"""One arbitrary step of an arbitrary tree under arbitrary rules: what every induction is about.

Three agents are named. `a` acts and `p` is its parent; an event writes no others. `u` is where a
statement is to be shown. Any check along a line may also fail at an ancestor that has no name.
To show that a check passes, a witnessed frame gives that ancestor a name: `v`.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count

from budgetproof.smt import ceilings
from budgetproof.smt.guarantees import PREMISES
from budgetproof.smt.lemmas import Lemma, Summable, Transitive
from budgetproof.smt.machine import TRANSITIONS, step
from budgetproof.smt.properties import Always, EachStep
from budgetproof.smt.scene import Node, Ref
from budgetproof.smt.state import State, Subtree
from budgetproof.smt.step import Move, Step
from budgetproof.smt.terms import Bool, BoolTerm, Int, IntTerm, all_of, implies
from budgetproof.smt.trees import any_tree
from budgetproof.smt.world import World
from budgetproof.vocabulary import EVENTS


class Frame:
    def __init__(self, names: Sequence[str], *, witnessed: bool = False) -> None:
        self.world = World.any()
        self.scene = any_tree(self.world, names)
        self.nodes = self.scene.nodes
        self._unnamed = count()
        if not witnessed:
            self.scene.rest_of_line = self._unknown
        self.state = State.any(self.scene)
        self.initial = State.initial(self.scene)
        self.ceilings, self.products = ceilings.of_any_tree(self.scene, self.state)

    @cached_property
    def steps(self) -> dict[str, Step]:
        """Each event, with arbitrary fields."""
        chosen = IntTerm("subject")
        subject = Ref([(chosen == n, node) for n, node in enumerate(self.nodes)])
        steps = {}
        for kind in TRANSITIONS:
            tokens, unresolved = (
                IntTerm(field) if field in EVENTS[kind] else 0 for field in ("tokens", "unresolved")
            )
            move = Move(kind, self.nodes[0], tokens, self.scene.items[0], subject, unresolved)
            steps[kind] = step(self.state, move).needs(
                "subject" not in EVENTS[kind] or subject.test(lambda _: True)
            )
        return steps

    def judge(self, goal: EachStep, step: Step) -> Bool:
        """A property of a step of a witnessed frame. Only its first line has `u` as a witness."""
        first = iter([True])
        self.scene.rest_of_line = lambda: next(first, False) or self._unknown()
        return goal.at(step)

    def _unknown(self) -> Bool:
        return BoolTerm(f"rest_of_line.{next(self._unnamed)}")

    def happens(self, step: Step) -> Bool:
        """That an event is possible, and keeps the premises that are taken as proved."""
        kept = (implies(self.world.premises[n], each.at(step)) for n, each in PREMISES.items())
        return all_of(step.possible, *kept)

    def facts(self, lemmas: Iterable[Lemma], state: State, nodes: Sequence[Node]) -> Bool:
        """What some lemmas say about these agents and their sums."""
        facts: list[Bool] = []
        for lemma in lemmas:
            match lemma:
                case Always():
                    facts += [lemma.holds(state, node) for node in nodes]
                case Summable():
                    for node in nodes:
                        facts += [self.of_one(lemma, state, node), self.of_sums(lemma, state, node)]
                case Transitive():
                    facts += [
                        implies(upper.has("below", lower), lemma.holds(state, upper, lower))
                        for upper in nodes
                        for lower in nodes
                        if upper is not lower
                    ]
        return all_of(*facts)

    def of_one(self, lemma: Summable, state: State, node: Node) -> Bool:
        values = (state.value(node, measure) for measure in lemma.measures)
        return implies(node.figures.has_parent, lemma.holds(self.world, *values))

    def of_sums(self, lemma: Summable, state: State, node: Node) -> Bool:
        """A lemma for the unnamed agents in a node's sums, and what ties those sums together."""
        facts = [lemma.holds(self.world, *sums) for sums in _unnamed(lemma, state, node)]
        for measure in lemma.measures:
            if isinstance(measure, Subtree):
                by_child = state.sum("children", node, measure)
                facts.append(by_child == state.sum("below", node, measure.of))
        return all_of(*facts)


def _unnamed(lemma: Summable, state: State, node: Node) -> Iterator[list[Int]]:
    """The sums over some sets of agents. Descendants are the children and the rest."""
    sums = {
        relation: [state.others(node.groups[relation], measure) for measure in lemma.measures]
        for relation in lemma.over
    }
    if {"children", "below"} <= sums.keys():
        sums["below"] = [x - y for x, y in zip(sums["below"], sums["children"], strict=True)]
    return iter(sums.values())

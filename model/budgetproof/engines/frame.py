"""One arbitrary step of an arbitrary tree under arbitrary rules: what every induction is about.

Three agents are named. `a` acts and `p` is its parent; an event writes no others. `u` is where a
statement is to be shown. Any check along a line may also fail at an ancestor that has no name.

To show that something holds along a whole line, `u` stands for the ancestor at which it does not.
It can only stand for one: in the event's checks or in the statement, but not in both.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import count, repeat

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
    def __init__(self, names: Sequence[str]) -> None:
        self.world = World.any()
        self.scene = any_tree(self.world, names)
        self.nodes = self.scene.nodes
        self._unnamed = count()
        self.scene.rest_of_line = self._unknown
        self.state = State.any(self.scene)
        self.initial = State.initial(self.scene)
        self.ceilings, self.products = ceilings.of_any_tree(self.scene, self.state)

    @cached_property
    def steps(self) -> dict[str, Step]:
        """Each event, with arbitrary fields."""
        return {kind: self._step(kind) for kind in TRANSITIONS}

    def statements(self, goal: EachStep, kind: str) -> list[Bool]:
        """That each event of a kind has a property. It is enough to prove one of these."""
        plain = self.steps[kind]
        if "subject" in EVENTS[kind]:
            return [implies(self.happens(plain), goal.at(plain))]
        with self._named_lines(repeat(True)):
            named = self._step(kind)
        with self._named_lines(iter([True])) as unused:
            in_statement = implies(self.happens(plain), goal.at(plain))
        in_checks = implies(self.happens(named), goal.at(named))
        return [in_checks] if any(unused) else [in_statement, in_checks]

    def _step(self, kind: str) -> Step:
        chosen, fields = IntTerm("subject"), EVENTS[kind]
        subject = Ref([(chosen == n, node) for n, node in enumerate(self.nodes)])
        tokens, unresolved = (IntTerm(x) if x in fields else 0 for x in ("tokens", "unresolved"))
        move = Move(kind, self.nodes[0], tokens, self.scene.items[0], subject, unresolved)
        return step(self.state, move).needs("subject" not in fields or subject.test(lambda _: True))

    @contextmanager
    def _named_lines(self, which: Iterator[bool]) -> Iterator[Iterator[bool]]:
        self.scene.rest_of_line = lambda: next(which, False) or self._unknown()
        try:
            yield which
        finally:
            self.scene.rest_of_line = self._unknown

    def _unknown(self) -> Bool:
        return BoolTerm(f"rest_of_line.{next(self._unnamed)}")

    def happens(self, step: Step) -> Bool:
        """That an event is possible, and keeps the premises that are taken as proved."""
        kept = (implies(self.world.premises[n], each.at(step)) for n, each in PREMISES.items())
        return all_of(step.possible, *kept)

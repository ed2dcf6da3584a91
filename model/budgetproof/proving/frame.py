"""One arbitrary step of an arbitrary tree under arbitrary rules: what every induction is about.

Three agents are named. `a` acts and `p` is its parent; an event writes no others. `u` is where a
statement is to be shown. Any check along a line may also fail at an ancestor that has no name.

To show that something holds along a whole line, `u` stands for the ancestor at which it does not.
It can only stand for one: in the event's checks or in the statement, but not in both.

Two items are named, and an event is about the first. So a statement may speak of that item and of
sums over all items, but cannot go through the items, or the agents, one by one.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import count, repeat
from typing import NoReturn

from budgetproof.proving import tree_ceilings
from budgetproof.semantics.figures import NeedsTreeError
from budgetproof.semantics.guarantees import PREMISES
from budgetproof.semantics.machine import TRANSITIONS, step
from budgetproof.semantics.properties import EachStep
from budgetproof.semantics.scene import Node, Ref
from budgetproof.semantics.state import State
from budgetproof.semantics.step import Step, SymbolicEvent
from budgetproof.semantics.trees import any_tree
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, BoolTerm, IntTerm, Lump, Term, all_of, implies
from budgetproof.vocabulary import EVENTS


class _Unlisted(Sequence[Node]):
    """Stands for all the agents of an arbitrary tree."""

    def __getitem__(self, _: object) -> NoReturn:
        raise NeedsTreeError("only the agents of a design are known one by one; use a sum")

    def __len__(self) -> NoReturn:
        self.__getitem__(0)


def singles_out_items(statement: Bool, *, of_event: bool = False) -> bool:
    """Whether it depends on which items have a name, beyond the one of an event."""
    marks = ("item2", "other_") if of_event else ("item1", "item2", "other_")
    seen: set[int] = set()
    stack: list[object] = [statement]
    while stack:
        term = stack.pop()
        if isinstance(term, Term) and not isinstance(term, Lump) and id(term) not in seen:
            seen.add(id(term))
            stack += term.args
            if not term.args and any(part.startswith(marks) for part in term.op.split(".")):
                return True
    return False


class Frame:
    def __init__(self, names: Sequence[str], world: World | None = None) -> None:
        self.world = world or World.any()
        self.scene = any_tree(self.world, names)
        self.nodes = self.scene.nodes
        self._unnamed = count()
        self.scene.rest_of_line = self._unknown
        self.state = State.any(self.scene)
        self.initial = State.initial(self.scene)
        self.ceilings, self.products = tree_ceilings.of_any_tree(self.scene, self.state)
        self.scene.nodes = _Unlisted()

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
        move = SymbolicEvent(kind, self.nodes[0], tokens, self.scene.items[0], subject, unresolved)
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

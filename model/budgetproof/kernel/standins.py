"""A scene in which a few agents stand in for all the copies of a design.

Of 1,000 parents, one or two are named, and the others appear only as a variable in each sum. So
a formula about this scene is as large for 1,000 copies as for 10.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from budgetproof.kernel.ceilings import SUMMED, ceiling
from budgetproof.kernel.facts import facts
from budgetproof.kernel.induction import Trees
from budgetproof.kernel.lemmas import Lemma
from budgetproof.search.profile import Profile
from budgetproof.search.system import MISHAPS
from budgetproof.semantics.machine import TRANSITIONS, every_move, step
from budgetproof.semantics.scene import Group, Node
from budgetproof.semantics.spend import at_full_price
from budgetproof.semantics.state import State
from budgetproof.semantics.trees import one_tree
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, all_of
from budgetproof.vocabulary import Agent, Tree


class StandIn(NamedTuple):
    """A named copy of a kind."""

    kind: Agent
    parent: int | None
    """The position of the stand-in for its parent, which comes before it."""
    unnamed: int = 0
    """How many more children of that parent it stands in for, each with its whole subtree."""


class StandIns:
    """An arbitrary state of a design, seen through some stand-ins. It rests on these `trees`."""

    def __init__(self, profile: Profile, cast: Sequence[StandIn], trees: Trees) -> None:
        agents = (
            replace(x.kind, name=str(n), parent=None if x.parent is None else str(x.parent))
            for n, x in enumerate(cast)
        )
        world = World.of(trees.rules, trees.traits, premises=trees.assumed)
        self.scene = one_tree(Tree(tuple(agents), profile.design.items), world)
        self.nodes = self.scene.nodes
        self.cast = dict(zip(self.nodes, cast, strict=True))
        self.unnamed: dict[Group, dict[Node, int]] = {}
        """For each sum, how many unnamed members each named one stands in for."""
        for position, node in enumerate(self.nodes):
            kind = self.cast[node].kind
            if kind.loops:
                node.figures = node.figures.within(profile.loops[kind.name].bounds)
            node.figures.ceilings = profile.ceilings[kind.name]
            for relation, group in node.groups.items():
                counts = {
                    member: self._copies(member, below=node if relation == "below" else None) - 1
                    for member in group.members
                }
                if any(counts.values()):
                    group.others = group.others or f"standin{position}.{relation}"
                    self.unnamed[group] = counts
        self.state = State.any(self.scene)

    def _copies(self, member: Node, below: Node | None) -> int:
        """How many agents like it there are below an ancestor, or else among its siblings."""
        copies = 1
        for _, node in member.line:
            if node is below:
                break
            copies *= 1 + self.cast[node].unnamed
            if below is None:
                break
        return copies

    def events(
        self, *, smooth: bool = True, discounts: bool = True
    ) -> Iterator[tuple[Bool, State]]:
        """Each event of a `smooth` run, or of any: when it happens, and the state after.

        An event of an unnamed agent is one of its stand-in, with the two copies swapped.
        """
        kinds = [kind for kind in TRANSITIONS if not (smooth and kind in MISHAPS)]
        for actor in self.nodes:
            for number, kind in enumerate(kinds):
                for move in every_move(self.scene, actor, kind, f"event{actor.name}.{number}"):
                    taken = step(self.state, move)
                    goes_well = taken.accepted & (move.unresolved == 0)
                    goes_well &= discounts or at_full_price(taken)
                    if (happens := taken.possible & (not smooth or goes_well)) is not False:
                        yield happens, taken.attempt if smooth else taken.after

    def known(self, lemmas: Sequence[Lemma]) -> Bool:
        """What the lemmas say of every state that the design reaches."""
        sums = (
            node.figures.ceilings.below[name] == self.state.sum("children", node, ceiling(name))
            for node in self.nodes
            for name in SUMMED
        )
        return all_of(*sums, facts(lemmas, self.state, self.nodes))

"""What the solver must show for some lemmas to hold of every tree and schedule. Trusted.

The lemmas are proved together, and the argument is not circular. Suppose that the invariants hold
in a state. Go up the tree from its leaves: an agent's corollaries and summable lemmas follow from
its invariants and from the summable lemmas of its *descendants* alone. The transitive lemmas follow
from all of those. So every lemma holds in that state, and all may be used to show that the next
event keeps the invariants. In the first state the invariants too are shown from the leaves up.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby
from typing import NamedTuple

from budgetproof.kernel.facts import by_child, facts, of_one, of_unnamed
from budgetproof.kernel.frame import Frame, Frames
from budgetproof.kernel.lemmas import Corollary, Lemma, Summable, Transitive, file_of
from budgetproof.semantics.figures import Figures, ItemFigures, NeedsTreeError
from budgetproof.semantics.guarantees import PREMISES
from budgetproof.semantics.properties import Always, Property
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State, Subtree, label_of
from budgetproof.semantics.step import NO_ITEM, Step
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, IntTerm, alike, all_of, implies
from budgetproof.terms.smtlib import Formula, to_formula
from budgetproof.vocabulary import InputError

Assumption = Callable[[Figures], Bool]


class Part(NamedTuple):
    """What is to be shown of one lemma or property, at one agent if it is about agents."""

    about: Lemma | Property
    holds: Bool
    agent: Node | None = None


@dataclass(frozen=True, eq=False)
class Goal:
    """One question for the solver: whether the hypotheses and what is given imply every part."""

    name: str
    frame: Frame
    hypotheses: Sequence[Formula]
    given: Bool
    parts: Sequence[Part]
    step: Step | None = None

    @cached_property
    def whole(self) -> Bool:
        return implies(self.given, all_of(*(part.holds for part in self.parts)))


class Knowledge:
    """Lemmas that are taken as true, as formulas about the frames in which more is proved."""

    def __init__(self, base: "Knowledge | World", lemmas: Sequence[Lemma] = ()) -> None:
        self._earlier = base if isinstance(base, Knowledge) else None
        self.frames: Frames = base.frames if isinstance(base, Knowledge) else Frames(base)
        self._new = lemmas
        self._formulas: dict[State, list[Formula]] = {}

    def linear(self, lemmas: Sequence[Lemma]) -> list[Lemma]:
        """Those without a product of variables."""

        def statement(lemma: Lemma) -> Bool:
            frame = self.frames.step if isinstance(lemma, Transitive) else self.frames.single
            return facts([lemma], frame.state, frame.agents[:2])

        return [lemma for lemma in lemmas if to_formula(statement(lemma)).linear]

    def about(self, frame: Frame, state: State | None = None) -> list[Formula]:
        state = state or frame.state
        if state not in self._formulas:
            if self._earlier:
                new = to_formula(facts(self._new, state, frame.agents))
                self._formulas[state] = [*self._earlier.about(frame, state), new]
            else:
                self._formulas[state] = [to_formula(frame.facts)]
        return self._formulas[state]

    def goals(self, lemmas: Sequence[Lemma], apart: Collection[Lemma] = ()) -> Iterator[Goal]:
        """All that it takes to prove some lemmas from each other and from what is known.

        Lemmas that are kept `apart` serve only corollaries, and each other within a file.
        """
        names = [lemma.name for lemma in lemmas]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"two lemmas of one proof have the same name: {twice[0]}")
        shared = [lemma for lemma in lemmas if lemma not in apart]
        together = Knowledge(self, shared)
        yield from self._in_one_state(lemmas, shared)
        yield from together._kept(_invariants(shared))
        for _, group in groupby(_invariants(apart), file_of):
            of_a_file = list(group)
            yield from Knowledge(together, of_a_file)._kept(of_a_file)

    def _kept(self, invariants: Sequence[Always]) -> Iterator[Goal]:
        """That each event keeps some of the known invariants. One that reads the same afterwards
        as before needs no proof."""
        before = cache(lambda frame, each, node: each.holds(frame.state, node))
        for kind in self.frames.kinds if invariants else ():
            frame = self.frames.of(kind)
            step = frame.step(kind)
            parts = [
                Part(each, after, node)
                for each in invariants
                for node in frame.agents
                if not alike(after := each.holds(step.after, node), before(frame, each, node))
            ]
            yield Goal(kind, frame, self.about(frame), frame.happens(step), parts, step)

    def _in_one_state(self, lemmas: Sequence[Lemma], shared: Sequence[Lemma]) -> Iterator[Goal]:
        single, wide = self.frames.single, self.frames.step
        state, (x,) = single.state, single.agents
        invariants = _invariants(lemmas)
        sums = [lemma for lemma in lemmas if isinstance(lemma, Summable)]
        if invariants:
            parts = [Part(each, each.holds(single.initial, x), x) for each in invariants]
            known = self.about(single, single.initial)
            yield Goal("start", single, known, _below(sums, single.initial, x), parts)
        below = _below(sums, state, x)
        for each in lemmas:
            if isinstance(each, Corollary):
                # Given every product, cvc5 times out. Those of other files are not needed.
                near = [y for y in invariants if y in shared or file_of(y) == file_of(each)]
                given = all_of(single.products, below, facts(near, state, [x]))
                parts = [Part(each, each.holds(state, x), x)]
                yield Goal("corollary", single, self.about(single), given, parts)
        if sums:
            given = below & facts([y for y in shared if isinstance(y, Always)], state, [x])
            parts = [Part(each, of_one(each, state, x), x) for each in sums]
            yield Goal("one-agent", single, self.about(single), given, parts)
            world = single.world
            parts = [Part(each, each.holds(world, *[0] * len(each.measures))) for each in sums]
            yield Goal("empty-set", single, [], world.facts, parts)
            given = all_of(*(_of_sets(y, world, side) for y in sums for side in ("one", "other")))
            parts = [Part(each, _of_sets(each, world, "one", "other")) for each in sums]
            yield Goal("two-sets", single, [], world.facts & given, parts)
        if chains := [lemma for lemma in lemmas if isinstance(lemma, Transitive)]:
            state, (a, p, u) = wide.state, wide.agents
            given = facts([y for y in shared if y not in chains], state, wide.agents)
            given &= a.figures.has_parent
            parts = [Part(each, each.holds(state, p, a), a) for each in chains]
            yield Goal("one-link", wide, self.about(wide), given, parts)
            links = (y.holds(state, *pair) for y in chains for pair in ((u, p), (p, a)))
            given = all_of(given, u.has("below", p), *links)
            parts = [Part(each, each.holds(state, u, a), a) for each in chains]
            yield Goal("two-links", wide, self.about(wide), given, parts)


def _invariants(lemmas: Collection[Lemma]) -> list[Always]:
    return [x for x in lemmas if isinstance(x, Always) and not isinstance(x, Corollary)]


def _below(sums: Sequence[Summable], state: State, agent: Node) -> Bool:
    """The summable lemmas for an agent's descendants. For its inputs or twins they would be
    circular: each of two twins could have the lemma from the other."""
    subtrees = {x: None for each in sums for x in each.measures if isinstance(x, Subtree)}
    return all_of(
        *(of_unnamed(each, state, agent, ("children", "below")) for each in sums),
        *(by_child(each, state, agent) for each in subtrees),
    )


def _of_sets(lemma: Summable, world: World, *sets: str) -> Bool:
    """The lemma for the agents of some arbitrary sets together."""
    sums = (sum(IntTerm(f"{each}.{label_of(x)}") for each in sets) for x in lemma.measures)
    return lemma.holds(world, *sums)


def assuming(single: Frame, given: Sequence[Assumption]) -> Always:
    """What is given of each agent's figures. To leave one out only makes the proof harder."""
    usable = [each for each in given if _is_usable(single, each)]
    return Always("assumed", lambda _, agent: all_of(*(each(agent.figures) for each in usable)))


def _is_usable(single: Frame, assumption: Assumption) -> bool:
    """Skip assumptions about single items: a real tree may have fewer than the two of a frame."""
    try:
        return not single.singles_out_items(assumption(single.agents[0].figures))
    except NeedsTreeError:
        return False


def follows_from(
    known: Knowledge, goal: Property, assumed: Collection[str]
) -> Iterator[list[Goal]]:
    """What it takes to prove a goal from what is known: one of each list. The step that it speaks
    of need not keep the premises that are only `assumed`."""
    if isinstance(goal, Always):
        frame = known.frames.single
        part = Part(goal, goal.holds(frame.state, frame.agents[0]), frame.agents[0])
        refuse_single_items(frame, goal.name, part.holds)
        yield [Goal("follows", frame, known.about(frame), True, [part])]
        return
    for kind in goal.kinds:
        frame = known.frames.of(kind)
        step = frame.step(kind)
        if (statement := goal.at(step)) is not True:
            refuse_single_items(frame, goal.name, statement, but=step.move.item)
            happens = frame.happens(step, but=PREMISES.keys() & assumed)
            given = (happens & each for each in frame.observers(step, statement))
            parts = [Part(goal, statement)]
            yield [Goal(kind, frame, known.about(frame), x, parts, step) for x in given]


def refuse_single_items(
    frame: Frame, name: str, statement: Bool, but: ItemFigures = NO_ITEM
) -> None:
    if frame.singles_out_items(statement, but):
        raise NeedsTreeError(
            f"{name}: only the items of a design are known one by one;"
            " use item_tokens, read_tokens or the item of the event"
        )

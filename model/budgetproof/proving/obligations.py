"""Proving lemmas: for every tree, every schedule and every choice of rules at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from budgetproof.proving.facts import facts, of_one, of_sums
from budgetproof.proving.frame import Frame
from budgetproof.proving.lemmas import Corollary, Lemma, Summable, Transitive
from budgetproof.semantics.properties import Always
from budgetproof.semantics.state import State
from budgetproof.semantics.world import World
from budgetproof.solver import Solver
from budgetproof.terms import Bool, IntTerm, all_of, implies, not_
from budgetproof.terms.smtlib import Formula, to_formula
from budgetproof.vocabulary import InputError


@dataclass(frozen=True)
class Goal:
    """One obligation, with a part for each lemma that it is about."""

    name: str
    hypotheses: Sequence[Formula]
    given: Bool
    parts: dict[str, Bool]

    @cached_property
    def whole(self) -> Bool:
        return implies(self.given, all_of(*self.parts.values()))

    def failures(self, solver: Solver, title: str) -> list[str]:
        """The lemmas whose part does not follow."""
        name = f"{title}.{self.name}"
        with solver.assuming(*self.hypotheses):
            if solver.prove(name, self.whole):
                return []
            failed = [
                lemma
                for lemma, part in self.parts.items()
                if len(self.parts) > 1 and solver.solve(name, self.given & not_(part))
            ]
        return failed or list(self.parts)


class Frames:
    def __init__(self, world: World) -> None:
        self.single, self.step = Frame("x", world), Frame("apu", world)


class Knowledge:
    """Lemmas that are taken as true, as formulas about the frames in which more is proved."""

    def __init__(self, base: "Knowledge | World", lemmas: Sequence[Lemma] = ()) -> None:
        self._earlier = base if isinstance(base, Knowledge) else None
        self.frames: Frames = base.frames if isinstance(base, Knowledge) else Frames(base)
        self._new = lemmas
        self._formulas: dict[State, list[Formula]] = {}

    @cached_property
    def lemmas(self) -> list[Lemma]:
        return [*(self._earlier.lemmas if self._earlier else []), *self._new]

    def with_stage(self, stage: Sequence[Lemma]) -> "Knowledge":
        """With a proved stage. A lemma with a product in it only serves its own stage."""
        one = self.frames.single
        linear = [x for x in stage if to_formula(facts([x], one.state, one.nodes)).linear]
        return Knowledge(self, linear)

    def about(self, frame: Frame, state: State | None = None) -> list[Formula]:
        state = state or frame.state
        if state not in self._formulas:
            if self._earlier:
                new = to_formula(facts(self._new, state, frame.nodes))
                self._formulas[state] = [*self._earlier.about(frame, state), new]
            else:
                self._formulas[state] = [to_formula(frame.scene.facts & frame.ceilings)]
        return self._formulas[state]

    def goals(self, stage: Sequence[Lemma]) -> Iterator[Goal]:
        """All that it takes to prove a stage from what is known."""
        frame, single = self.frames.step, self.frames.single
        (x,) = single.nodes
        if len({lemma.name for lemma in stage}) < len(stage):
            raise InputError("two lemmas of one proof have the same name")
        corollaries = [lemma for lemma in stage if isinstance(lemma, Corollary)]
        stage = [lemma for lemma in stage if not isinstance(lemma, Corollary)]
        invariants = [lemma for lemma in stage if isinstance(lemma, Always)]
        sums = [lemma for lemma in stage if isinstance(lemma, Summable)]
        chains = [lemma for lemma in stage if isinstance(lemma, Transitive)]
        if invariants:
            assumed = to_formula(facts(stage, frame.state, frame.nodes))
            first = {each.name: each.holds(single.initial, x) for each in invariants}
            yield Goal("start", self.about(single, single.initial), True, first)
            for kind, step in frame.steps.items():
                kept = {each.name: facts([each], step.after, frame.nodes) for each in invariants}
                yield Goal(kind, [*self.about(frame), assumed], frame.happens(step), kept)
        if corollaries:
            given = single.products & facts(invariants, single.state, [x])
            follow = {each.name: each.holds(single.state, x) for each in corollaries}
            yield Goal("corollaries", self.about(single), given, follow)
        if sums:
            below = all_of(*(of_sums(lemma, single.state, x) for lemma in sums))
            given = facts(invariants, single.state, [x]) & below
            one = {each.name: of_one(each, single.state, x) for each in sums}
            yield Goal("one-agent", self.about(single), given, one)
            yield Goal("any-set", [], True, {each.name: _adds_up(each, single) for each in sums})
        if chains:
            given = facts([*invariants, *sums], frame.state, frame.nodes)
            links = {each.name: _chains(each, frame) for each in chains}
            yield Goal("any-line", self.about(frame), given, links)


def _adds_up(lemma: Summable, frame: Frame) -> Bool:
    world, count = frame.world, len(lemma.measures)
    one, other = ([IntTerm(f"{side}{n}") for n in range(count)] for side in ("one", "other"))
    both = (x + y for x, y in zip(one, other, strict=True))
    return lemma.holds(world, *[0] * count) & implies(
        lemma.holds(world, *one) & lemma.holds(world, *other), lemma.holds(world, *both)
    )


def _chains(lemma: Transitive, frame: Frame) -> Bool:
    state, (a, p, u) = frame.state, frame.nodes
    to_parent = lemma.holds(state, p, a)
    further = implies(lemma.holds(state, u, p) & to_parent, lemma.holds(state, u, a))
    return implies(a.figures.has_parent, to_parent & further)

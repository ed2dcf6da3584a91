"""Guesses about one design that need no solver: its loops' bounds, and which theorems apply."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

from budgetproof.designs import Design
from budgetproof.kernel.ceilings import Ceilings
from budgetproof.kernel.evidence import LoopInvariants, Question
from budgetproof.kernel.kinds import Kinds
from budgetproof.kernel.progress import CLEAN
from budgetproof.kernel.theorems import Theorem
from budgetproof.search.family import Family
from budgetproof.search.loops.invariant import Invariant, invariant_of
from budgetproof.search.loops.shape import Children, Loop
from budgetproof.search.thresholds import HUGE
from budgetproof.semantics.figures import LoopBounds
from budgetproof.semantics.guarantees import MARGIN, PREMISES, loops_within_bounds
from budgetproof.semantics.properties import Property
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, BoolTerm, Term, Value, all_of, subterms
from budgetproof.terms.rewriting import Substitution
from budgetproof.vocabulary import Agent

Step = tuple[Question, Theorem]


class Profile:
    """`clean` and `endless` are as for the kernel's `Kinds`. Without `bills`, which are slow to
    work out, a loop's bill is left unbounded."""

    def __init__(
        self, design: Design, *, clean: bool = False, endless: bool = False, bills: bool = True
    ) -> None:
        self.design, self.clean, self.endless, self.bills = design, clean, endless, bills
        self._plain = Kinds(design, clean=clean)
        self.agents, self.traits = self._plain.agents, self._plain.traits
        self.world = World.of(design.rules, self.traits, premises=CLEAN if clean else ())

    @cached_property
    def family(self) -> Family:
        return Family.of(self.design)

    @cached_property
    def loops(self) -> dict[str, Invariant]:
        """For each looping kind."""
        found: dict[str, Invariant] = {}
        design = self.design
        for agent, kind in zip(self.agents, design.kinds, strict=True):
            if agent.loops:
                below = self._plain.children[agent.name]
                children = [Children.of(x.agent, x.count, design.rules) for x in below]
                if self.endless and agent.name in design.last_delegates:
                    children.append(
                        Children.of(replace(agent, per_turn=None), kind.count, design.rules)
                    )
                most: Any = self._plain.ceilings[agent.name]
                tries = None if most.unbounded else most.tries
                inherited = _inherited(agent, found)
                loop = Loop.of(agent, design.items, design.rules, children, tries, inherited)
                found[agent.name] = invariant_of(loop, with_bill=self.bills)
        return found

    @property
    def loop_invariants(self) -> LoopInvariants:
        return LoopInvariants(self._bounds, {name: each.parts for name, each in self.loops.items()})

    @cached_property
    def _bounds(self) -> dict[str, LoopBounds]:
        bounds = {name: each.bounds for name, each in self.loops.items()}
        for fork in (agent for agent in self.agents if agent.inherits):
            inherited = _inherited(fork, self.loops)
            bounds[fork.name] = bounds.get(fork.name, LoopBounds())._replace(inherited=inherited)
        for layer in () if self.endless else reversed(self._loops_in_pools()):
            found: Any = Kinds(self.design, bounds, clean=self.clean).ceilings
            peaks = {name: most.subtree_peak for name, most in found.items()}
            for name in layer:
                pooled = self.loops[name].pooled(peaks)
                bounds[name] = bounds[name]._replace(has_pooled=True, pooled=pooled)
        return bounds

    def _loops_in_pools(self) -> list[list[str]]:
        """The looping kinds that have children and count against a pool, depth by depth."""
        depth: dict[str | None, int] = {}
        layers: dict[int, list[str]] = {}
        for agent in (x for x in self.agents if x.pool is not None or x.parent in depth):
            depth[agent.name] = depth.get(agent.parent, 0) + 1
            if agent.loops and self._plain.children[agent.name]:
                layers.setdefault(depth[agent.name], []).append(agent.name)
        return [layers[each] for each in sorted(layers)]

    @cached_property
    def kinds(self) -> Kinds:
        if not (self.loops or self.endless):
            return self._plain
        return Kinds(self.design, self._bounds, clean=self.clean, endless=self.endless)

    @property
    def ceilings(self) -> dict[str, Ceilings]:
        return self.kinds.ceilings

    def proof(self, theorems: Sequence[Theorem], goal: Property) -> list[Step] | None:
        """A theorem that seems to give a goal, after those that give its premises."""
        own = [theorem for theorem in theorems if theorem.goal is goal]
        if direct := self._first(own, []):
            return [(Question(goal), direct)]
        if self.clean or not any(x.startswith("premise.") for each in own for x in each.reads):
            return None
        steps = self.premises(theorems)
        if found := self._first(own, steps):
            return [*(step for step in steps if step[0].goal is not goal), (Question(goal), found)]
        return None

    def premises(self, theorems: Sequence[Theorem]) -> list[Step]:
        """All that seem to hold, in the order in which they can be proved."""
        steps: list[Step] = []
        for premise in PREMISES.values():
            if found := self._first([x for x in theorems if x.goal is premise], steps):
                steps.append((Question(premise), found))
        return steps

    def own_theorem(self, theorems: Sequence[Theorem], goal: Property) -> Theorem:
        """That the goal follows from each hypothesis that the design seems to meet."""
        met = [theorem for theorem in theorems if self._first([theorem], [])]
        return Theorem(goal.name, goal, lambda most, _: all_of(*(x.holds(most, 0) for x in met)))

    def least_margin(
        self, theorems: Sequence[Theorem], goal: Property, kind: str | None = None
    ) -> Step | None:
        """The least margin with which some theorem seems to give a goal about an amount."""
        found = []
        for theorem in (x for x in theorems if x.goal is goal):
            met = _at_its_worst(all_of(*self._hypotheses(theorem, [], MARGIN, kind)))
            fitting = (x for x in _turning_points(met) if Substitution({MARGIN.op: x})(met))
            if (margin := next(fitting, None)) is not None:
                found.append((Question(goal, kind, margin), theorem))
        return min(found, key=lambda step: step[0].margin, default=None)

    def _first(self, theorems: Iterable[Theorem], premises: Sequence[Step]) -> Theorem | None:
        met = (x for x in theorems if all(map(_at_its_worst, self._hypotheses(x, premises, 0))))
        return next(met, None)

    def _hypotheses(
        self, theorem: Theorem, premises: Sequence[Step], margin: Any, kind: str | None = None
    ) -> Iterator[Bool]:
        proved = {question.goal.name for question, _ in premises}
        proved |= {loops_within_bounds.name} if self.loops else set()
        world = replace(
            self.world, premises={x: y or x in proved for x, y in self.world.premises.items()}
        )
        for most in [self.ceilings[kind]] if kind else self.ceilings.values():
            most = copy(most)
            most.world = world
            yield theorem.holds(most, margin)


def _inherited(agent: Agent, loops: Mapping[str, Invariant]) -> int:
    if not agent.inherits or not (parent := loops.get(agent.parent or "")):
        return 0
    return parent.inherited_by(next(x for x in parent.loop.children if x.role == agent.name))


def _at_its_worst(met: Bool) -> Bool:
    """With as much as there can be of all that an endless design leaves out."""
    if not isinstance(met, Term):
        return met
    left_out = (x for x in subterms([met]) if not x.args and x.op != MARGIN.op)
    worst: dict[str, Value] = {x.op: isinstance(x, BoolTerm) or HUGE**2 for x in left_out}
    found: Bool = Substitution(worst)(met)
    return found


def _turning_points(met: Bool) -> list[int]:
    """The margins at which some comparison in a term can change, from 0 up."""
    at_zero, points = Substitution({MARGIN.op: 0}), {0}
    for term in subterms([met]):
        if term.op == "<=":
            gap = abs(at_zero(term.args[0]) - at_zero(term.args[1]))
            points |= {gap, gap + 1}
    return sorted(point for point in points if point < HUGE)

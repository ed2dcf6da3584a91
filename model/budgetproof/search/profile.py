"""A design in the model's terms, kind by kind, without expanding its copies.

What is worked out here is only a proposal. `confirm` has the solver check it before a verdict rests
on it. A proof about its `trees` does that unasked.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from budgetproof.designs import Design, Kind
from budgetproof.kernel import certificate
from budgetproof.kernel.ceilings import SUMMED, Ceilings
from budgetproof.kernel.fit_conditions import BY_PLACE, FIT_CONDITIONS, FitCondition
from budgetproof.kernel.induction import Trees
from budgetproof.kernel.lemmas import Lemma
from budgetproof.kernel.loop_proof import prove_loop
from budgetproof.kernel.tree_ceilings import of_tree
from budgetproof.search.loops.invariant import Invariant, invariant_of
from budgetproof.search.loops.shape import Children, Loop
from budgetproof.semantics.figures import Figures, ItemFigures
from budgetproof.semantics.guarantees import loops_within_bounds
from budgetproof.semantics.trees import traits_of
from budgetproof.semantics.world import World
from budgetproof.solver import Solver
from budgetproof.terms import IntTerm
from budgetproof.vocabulary import Agent, Tree


class Profile:
    """Making one from a like profile reuses its work.

    A `smooth` one is about the runs in which nothing is refused, fails or is cancelled. `narrow`
    changes each kind's figures, for a proof about only some of the runs.
    """

    def __init__(
        self,
        design: Design,
        like: "Profile | None" = None,
        *,
        smooth: bool = False,
        narrow: Callable[[Agent], Agent] | None = None,
    ) -> None:
        self.design = design
        self.agents = [narrow(kind.agent) if narrow else kind.agent for kind in design.kinds]
        if smooth:
            self.agents = [replace(x, may_fail=False, may_cancel=False) for x in self.agents]
        self.assumed = frozenset(("floors-honoured", "never-refused") if smooth else ())
        self.traits = traits_of(self.agents, design.items)
        self.stored = sum(item.tokens for item in design.items)
        self.world = World.of(design.rules, self.traits, premises=self.assumed)
        same_items = like and like.design.items == design.items
        self._figures: dict[Agent, Figures] = like._figures if like and same_items else {}
        same_world = like and like.world == self.world
        self._known: dict[object, Ceilings] = like._known if like and same_world else {}
        self._lacking: dict[object, frozenset[FitCondition]] = (
            like._lacking if like and same_world else {}
        )
        """The conditions that some ceilings lack, wherever they stand."""
        self._confirmed: set[object] = set()
        # A search for a fix makes many like profiles, and needs their bills only for a limit.
        self._with_bills = not like or any(agent.spend is not None for agent in self.agents)

    @cached_property
    def ceilings(self) -> dict[str, Ceilings]:
        """By the name of the kind."""
        return self._ceilings(self.loops)

    @cached_property
    def loops(self) -> dict[str, Invariant]:
        """The bounds that are guessed for each looping kind, with their reasons."""
        looping, rules, found = [x for x in self.agents if x.loops], self.design.rules, {}
        ceilings: Mapping[str, Any] = self._ceilings({}) if looping else {}
        for agent in looping:
            children = (Children.of(x.agent, x.count, rules) for x in self._children(agent.name))
            tries = None if ceilings[agent.name].unbounded else ceilings[agent.name].tries
            loop = Loop.of(agent, self.design.items, rules, children, tries)
            found[agent.name] = invariant_of(loop, with_bill=self._with_bills)
        return found

    def _ceilings(self, loops: Mapping[str, Invariant]) -> dict[str, Ceilings]:
        items = {item.name: ItemFigures.of(item) for item in self.design.items}
        position = {agent.name: n for n, agent in enumerate(self.agents)}
        rows = []
        for kind, agent in zip(self.design.kinds, self.agents, strict=True):
            if agent not in self._figures:
                self._figures[agent] = Figures.of(agent, items)
            figures = self._figures[agent]
            figures = figures.within(loops[agent.name].bounds) if agent.name in loops else figures
            rows.append((figures, position.get(agent.parent or ""), kind.count))
        found = of_tree(rows, self.world, self.stored, self._known)
        return dict(zip(position, found, strict=True))

    def _children(self, name: str) -> list[Kind]:
        pairs = zip(self.agents, self.design.kinds, strict=True)
        return [Kind(agent, kind.count) for agent, kind in pairs if agent.parent == name]

    @cached_property
    def tree(self) -> Tree:
        return self.design.tree()

    def trees(self, margin: int = 0, *, endless: bool = False, tentative: bool = False) -> Trees:
        """The trees that meet the fit conditions that this one does, give or take the margin.

        A `tentative` proof is not confirmed. It may steer a search, but is never a verdict.
        """
        held = frozenset(FIT_CONDITIONS)
        for most in self.ceilings.values():
            key = (most.figures, most.stored, *most.below.values(), margin)
            if key not in self._lacking:
                fails = (x for x in FIT_CONDITIONS if x not in BY_PLACE and not x(most, margin))
                self._lacking[key] = frozenset(fails)
            held -= self._lacking[key]
            held -= {each for each in BY_PLACE if each in held and not each(most, margin)}
        if endless:
            held = self._at_any_depth(held, margin)
        trees = replace(self._like_trees, fit_conditions=held)
        # Below a cut in delegation there are children that the proof of a loop has not seen.
        if self.loops and not (endless and self.design.frontier & self.loops.keys()):
            trees = replace(trees, assumed=trees.assumed | {loops_within_bounds.name})

        def confirm(solver: Solver, name: str, lemmas: Sequence[Lemma]) -> None:
            self._confirm(trees, margin, endless, solver, name)
            for kind, invariant in self.loops.items():
                children = [(x, self.ceilings[x.agent.name]) for x in self._children(kind)]
                endless_kinds = self.design.endless_reruns
                own = self.ceilings[kind]
                prove_loop(solver, name, invariant, own, children, lemmas, endless_kinds)

        return trees if tentative else replace(trees, confirm=confirm)

    def confirm(self, solver: Solver, name: str) -> None:
        """Have the solver check the traits and the ceilings. If any is wrong, this raises."""
        self._confirm(self._like_trees, 0, False, solver, name)

    def _confirm(self, trees: Trees, margin: int, endless: bool, solver: Solver, name: str) -> None:
        if (key := (trees, margin, endless, solver.records and name)) in self._confirmed:
            return
        pairs = zip(self.agents, self.design.kinds, strict=True)
        certificate.confirm(
            solver,
            name,
            [Kind(agent, kind.count) for agent, kind in pairs],
            self.design.items,
            trees=trees,
            ceilings=list(self.ceilings.values()),
            stored=self.stored,
            margin=margin,
            endless_at=self.design.frontier if endless else (),
            any_count=self.design.endless_reruns if endless else (),
        )
        self._confirmed |= {key, (self._like_trees, 0, False, key[-1])}

    def line(self, kind: str) -> list[Ceilings]:
        """From the root down to a kind."""
        parents = {agent.name: agent.parent for agent in self.agents}
        line, name = [], kind
        while True:
            line.append(self.ceilings[name])
            if (parent := parents[name]) is None:
                return line[::-1]
            name = parent

    @property
    def _like_trees(self) -> Trees:
        return Trees(self.design.rules, self.traits, assumed=self.assumed)

    def _at_any_depth(self, held: frozenset[FitCondition], margin: int) -> frozenset[FitCondition]:
        """Those that still hold with a variable for all that further delegates can change."""
        steady = certificate.definitions(self._like_trees).steady
        design = self.design
        growing = certificate.growing(design.kinds, design.frontier, design.endless_reruns)
        for kind in self.design.kinds:
            most = self.ceilings[kind.agent.name]
            place = most.place._replace(outside=IntTerm("outside"), room=IntTerm("room"))
            layers = [most.below]
            if kind.agent.name in self.design.frontier:
                layers.append({x: kind.count * getattr(most, x) for x in SUMMED})
            for sums in layers:
                below = {x: sums[x] if x in steady else IntTerm(x) for x in SUMMED}
                below = below if kind.agent.name in growing else dict(sums)
                unknown = Ceilings(most.figures, self.world, self.stored, below).at(place)
                held = frozenset(each for each in held if each(unknown, margin) is True)
        return held

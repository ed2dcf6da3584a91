"""A design in the model's terms, kind by kind, without expanding its copies."""

from dataclasses import replace
from functools import cached_property

from budgetproof.designs import Design
from budgetproof.proving.ceilings import Ceilings
from budgetproof.proving.fit_conditions import BY_PLACE, FIT_CONDITIONS, FitCondition
from budgetproof.proving.induction import Trees
from budgetproof.proving.tree_ceilings import of_tree
from budgetproof.semantics.figures import Figures, ItemFigures
from budgetproof.semantics.trees import traits_of
from budgetproof.semantics.world import PREMISES, World
from budgetproof.vocabulary import Tree

_WINDOWS = {"_no_margin_below_zero", "_windows_fit", "_joins_fit_windows"}
_POOLS = {"_pools_fit", "_joins_fit_own_pools", "_joins_fit_pools_above"}


def at_any_depth(*, pools: bool) -> frozenset[FitCondition]:
    """The conditions that further layers of delegates keep: all have the same window."""
    names = _WINDOWS if pools else _WINDOWS | _POOLS
    return frozenset(each for each in FIT_CONDITIONS if each.__name__ in names)


class Profile:
    """Making one from a like profile reuses its work.

    A `smooth` one is about the runs in which nothing is refused, fails or is cancelled.
    """

    def __init__(
        self, design: Design, like: "Profile | None" = None, *, smooth: bool = False
    ) -> None:
        like = like if like and like.smooth == smooth else None
        self.design, self.smooth = design, smooth
        self.agents = [kind.agent for kind in design.kinds]
        if smooth:
            self.agents = [replace(x, may_fail=False, may_cancel=False) for x in self.agents]
        self.assumed = frozenset(PREMISES if smooth else ())
        self.traits = traits_of(self.agents, design.items)
        self.stored = sum(item.tokens for item in design.items)
        self.world = World.of(design.rules, self.traits, premises=self.assumed)
        same_items = like and like.design.items == design.items
        self._figures: dict[int, tuple[object, Figures]] = (
            like._figures if like and same_items else {}
        )
        same_world = like and (like.design.rules, like.traits) == (design.rules, self.traits)
        self._known: dict[object, Ceilings] = like._known if like and same_world else {}
        self._fit_conditions: dict[object, frozenset[FitCondition]] = (
            like._fit_conditions if like and same_world else {}
        )
        """Those that some ceilings lack, wherever they stand."""

    @cached_property
    def ceilings(self) -> dict[str, Ceilings]:
        """By the name of the kind."""
        items = {item.name: ItemFigures.of(item) for item in self.design.items}
        position = {agent.name: n for n, agent in enumerate(self.agents)}
        rows = []
        for kind, agent in zip(self.design.kinds, self.agents, strict=True):
            if id(kind) not in self._figures:
                self._figures[id(kind)] = kind, Figures.of(agent, items)
            parent = None if kind.agent.parent is None else position[kind.agent.parent]
            rows.append((self._figures[id(kind)][1], parent, kind.count))
        found = of_tree(rows, self.world, self.stored, self._known)
        return dict(zip(position, found, strict=True))

    @cached_property
    def tree(self) -> Tree:
        return self.design.tree()

    def trees(self, margin: int = 0, *, endless: bool = False) -> Trees:
        """The trees that are roomy in the ways that this one is, give or take the margin."""
        held = frozenset(FIT_CONDITIONS)
        for most in self.ceilings.values():
            key = (most.figures, most.stored, *most.below.values(), margin)
            if key not in self._fit_conditions:
                fails = (x for x in FIT_CONDITIONS if x not in BY_PLACE and not x(most, margin))
                self._fit_conditions[key] = frozenset(fails)
            held -= self._fit_conditions[key]
            held -= {each for each in BY_PLACE if each in held and not each(most, margin)}
        if endless:
            held &= at_any_depth(pools=any(agent.pool is not None for agent in self.agents))
        return Trees(self.design.rules, self.traits, held, assumed=self.assumed)

    def line(self, kind: str) -> list[Ceilings]:
        """From the root down to a kind."""
        parents = {agent.name: agent.parent for agent in self.agents}
        line, name = [], kind
        while True:
            line.append(self.ceilings[name])
            if (parent := parents[name]) is None:
                return line[::-1]
            name = parent

"""A design in the model's terms, kind by kind, without listing its copies.

Seven researchers that return 20,000 each are one kind, and their lead's ceilings count it seven
times. Where a design leaves agents out, as below the last listed layer of delegation without end,
what they could add is a variable. So what is shown of the `layers` holds at every depth.
"""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType
from typing import Any

from budgetproof.designs import Design, Kind
from budgetproof.kernel.ceilings import SUMMED, Ceilings, Place
from budgetproof.semantics.figures import Figures, ItemFigures, LoopBounds
from budgetproof.semantics.trees import traits_of
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, BoolTerm, Int, IntTerm, Term, all_of, smaller, when
from budgetproof.vocabulary import Agent, Range

_Sums = dict[str, Int]


class Kinds:
    """`clean` is for the runs in which nothing fails, is cancelled or is cut off. Unless it is
    `endless`, the tree is taken to have only the agents that the design lists."""

    def __init__(
        self,
        design: Design,
        bounds: Mapping[str, LoopBounds] = MappingProxyType({}),
        *,
        clean: bool = False,
        endless: bool = False,
    ) -> None:
        self.design, self.clean, self.endless = design, clean, endless
        self.agents = [kind.agent for kind in design.kinds]
        if clean:
            self.agents = list(map(_without_mishaps, self.agents))
        self.children: dict[str | None, list[Kind]] = {x.name: [] for x in self.agents}
        for agent, kind in zip(self.agents, design.kinds, strict=True):
            self.children.setdefault(agent.parent, []).append(Kind(agent, kind.count))
        self.traits = traits_of(self.agents, design.items)
        self.world = World.of(design.rules, self.traits)
        self.stored = sum(item.tokens for item in design.items)
        items = {item.name: ItemFigures.of(item) for item in design.items}
        self.figures = {
            agent.name: figures.within(bounds[agent.name]) if agent.name in bounds else figures
            for agent, figures in zip(self.agents, Figures.of_all(self.agents, items), strict=True)
        }

    @cached_property
    def ceilings(self) -> dict[str, Ceilings]:
        """By the name of the kind, parents first."""
        found: dict[str, Ceilings] = {}
        for number, agent in reversed(list(enumerate(self.agents))):
            below = self._left_out(agent.name, f"below{number}")
            for position, kind in enumerate(self.children[agent.name]):
                count: Int = kind.count
                if self.endless and kind.agent.name in self.design.endless_reruns:
                    count = IntTerm(f"copies{number}.{position}")
                for name, amount in zip(SUMMED, found[kind.agent.name].summed, strict=True):
                    below[name] += count * amount
            found[agent.name] = self._of(self.figures[agent.name], below)
        placed: dict[str, Ceilings] = {}
        for agent in self.agents:
            most = found[agent.name]
            placed[agent.name] = (
                most.at(placed[agent.parent].place_of(most)) if agent.parent else most
            )
            most.figures.ceilings = placed[agent.name]
        return placed

    def layers(self, name: str) -> list[tuple[Bool, Ceilings]]:
        """A kind's ceilings, and those of any delegate below it that is left out, each with what is
        known of its variables. Such a delegate is like the last one, but its pool may be smaller.
        """
        last = self.ceilings[name]
        if not (self.endless and name in self.design.last_delegates):
            return [(True, last)]
        figures, pool, tightest = copy(last.figures), IntTerm("deep.pool"), IntTerm("deep.tightest")
        vars(figures)["pool"] = pool
        place = Place(IntTerm("deep.outside"), last.room[0], IntTerm("deep.room"), tightest)
        known = all_of(pool >= 0, pool <= last.figures.pool, tightest <= last.tightest)
        known &= tightest >= smaller(pool, last.tightest)
        return [(True, last), (known, self._of(figures, self._left_out(name, "deep")).at(place))]

    def waves(self, name: str) -> list[Kind]:
        """The kinds of its children that have a `per_turn`, and whose number is known."""
        known = (x for x in self.children[name] if x.agent.name not in self.design.endless_reruns)
        return [kind for kind in known if kind.agent.per_turn is not None]

    def line(self, name: str) -> list[str]:
        """The kinds from the root down to one."""
        parents = {agent.name: agent.parent for agent in self.agents}
        line = [name]
        while parent := parents[line[0]]:
            line.insert(0, parent)
        return line

    def are_well_formed(self) -> bool:
        """Whether these are figures of which the lemmas were proved, in a world of these traits."""
        allowed: Mapping[str, Any] = Figures.any("x", self.world, ()).scalars()
        return all(
            figures.well_formed(self.world) is True
            and all(
                isinstance(value, int)
                and value >= 0
                and (isinstance(allowed[name], Term) or value == allowed[name])
                for name, value in figures.without_named_items().scalars().items()
            )
            for figures in self.figures.values()
        )

    def _of(self, figures: Figures, below: _Sums) -> Ceilings:
        return Ceilings(figures, self.world, self.stored, below)

    def _left_out(self, name: str, prefix: str) -> _Sums:
        """What an agent's children that the design does not list add to each of its sums."""
        if not (self.endless and name in self.design.frontier):
            return dict.fromkeys(SUMMED, 0)
        unknown: _Sums = {each: IntTerm(f"{prefix}.{each}") for each in SUMMED}
        if name not in self.design.last_delegates:
            return unknown
        delegates = BoolTerm(f"{prefix}.delegates")
        return unknown | {x: when(delegates, amount) for x, amount in self._steady(name).items()}

    def _steady(self, name: str) -> _Sums:
        """The sums over one delegate's delegates that are the same however many layers follow.

        By induction from the last layer up: each has that value without children, and again with
        children that have it, whatever the other sums and the pool are.
        """
        count = next(kind.count for kind in self.design.kinds if kind.agent.name == name)
        figures = copy(self.figures[name])
        vars(figures)["pool"] = IntTerm("pool")
        last = zip(SUMMED, self._of(figures, dict.fromkeys(SUMMED, 0)).summed, strict=True)
        steady = {x: count * amount for x, amount in last if isinstance(amount, int)}
        while True:
            above = self._of(figures, {x: steady.get(x, IntTerm(x)) for x in SUMMED})
            kept = {x: n for x, n in steady.items() if (count * getattr(above, x) == n) is True}
            if len(kept) == len(steady):
                return dict(steady)
            steady = kept


def _without_mishaps(agent: Agent) -> Agent:
    def within(needs: Range, cap: int | None) -> Range:
        return needs if cap is None else Range(needs.least, max(min(needs.most, cap), needs.least))

    output, summary = (
        within(agent.output, agent.max_output),
        within(agent.summary, agent.max_summary),
    )
    return replace(agent, may_fail=False, may_cancel=False, output=output, summary=summary)

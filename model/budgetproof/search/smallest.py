"""The smallest counterexample among all small trees."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from budgetproof.kernel.obligations import Assumption
from budgetproof.search.boundary import boundary
from budgetproof.search.small_trees import small_trees, tree_in
from budgetproof.search.unrolling import Slot, Unrolling, events_in
from budgetproof.semantics.properties import Property
from budgetproof.semantics.scene import Scene
from budgetproof.semantics.world import TRAITS, World
from budgetproof.solver import EFFORT, Model, Solver
from budgetproof.terms import Bool, BoolTerm, Int, Term, Value, all_of, implies, total, when
from budgetproof.vocabulary import Event, Rules, Schedule


@dataclass(frozen=True, kw_only=True)
class Bounds:
    """What a search covers. Every figure is free."""

    agents: int = 7
    levels: int = 3
    items: int = 2
    events: int = 8

    def __str__(self) -> str:
        return (
            f"up to {self.agents} agents, {self.levels} levels, {self.items} items"
            f" and {self.events} events"
        )

    def cover(self, schedule: Schedule) -> bool:
        levels: dict[str | None, int] = {None: 0}
        for agent in schedule.tree.agents:
            levels[agent.name] = levels[agent.parent] + 1
        return (
            len(schedule.tree.agents) <= self.agents
            and max(levels.values()) <= self.levels
            and len(schedule.tree.items) <= self.items
            and len(schedule.events) <= self.events
        )


def smallest(
    solver: Solver,
    name: str,
    goal: Property,
    rules: Rules,
    bounds: Bounds,
    *,
    traits: frozenset[str] = frozenset(TRAITS),
    faults: frozenset[str] = frozenset(),
    given: Sequence[Assumption] = (),
    canonical: bool = True,
) -> Schedule | None:
    """A shortest schedule that breaks the goal.

    The canonical one also has the least sum of figures, and comes first in a fixed order. That
    defines it without reference to the solver.
    """
    items = bounds.items if "items" in traits else 0
    world = World.of(rules, traits, faults)
    scene = small_trees(world, agents=bounds.agents, levels=bounds.levels, items=items)
    run = Unrolling(scene, interchangeable=True)
    run.facts &= all_of(*(implies(t, each(x.figures)) for t, x in run.present for each in given))
    found = shortest(solver, name, run, goal, bounds.events, canonical=canonical)
    return found and Schedule(tree_in(scene, found[1]), rules, found[0], faults)


def shortest(
    solver: Solver,
    name: str,
    run: Unrolling,
    goal: Property,
    events: int,
    *,
    canonical: bool,
    effort: int = EFFORT,
) -> tuple[tuple[Event, ...], Model] | None:
    """The events of a shortest schedule that breaks the goal, and the values that go with them."""
    for length in range(1, events + 1):
        broken, slots = run.ending(goal)
        with solver.assuming(broken):
            if model := solver.solve(f"{name}.search-{length}", effort=effort):
                name = f"{name}.smallest"
                model = _tidy(solver, name, model, run.scene, slots, canonical=canonical)
                return events_in(slots, model), model
        run.extend()
    return None


def _tidy(
    solver: Solver, name: str, model: Model, scene: Scene, slots: list[Slot], *, canonical: bool
) -> Model:
    """The smallest figures for the same events, which is quick; and then for any, which is not."""
    amounts = [*(amount for slot in slots for amount in slot.amounts()), *_figures(scene)]
    choices = [choice for slot in slots for choice in slot.choices()]
    size = total(amounts)
    while True:
        same = [test == model(test) for slot in slots for test in slot.tests()]
        model = _least(solver, name, model, [size], same)
        if not canonical:
            return model
        earlier: Bool = False
        for term in reversed([size, *choices]):
            earlier = (term <= model(term)) & ((term < model(term)) | earlier)
        better = solver.solve(name, earlier)
        if not better:
            fixed = (term == model(term) for term in (size, *choices))
            return _least(solver, name, model, amounts, [*same, *fixed])
        model = better


def _figures(scene: Scene) -> list[Int]:
    """Everything that tells one small tree from another, as numbers that are never negative."""
    values: list[Value] = []
    for item in reversed(scene.items):
        values += [item.tokens, item.has_handle, item.handle]
    for node in reversed(scene.nodes):
        values += [test for test, _ in reversed(node.parent.options)]
        values += [*node.figures.scalars().values(), *node.figures.reads.values()]
        values += [*node.groups["inputs"].members.values()]
        values += [scene.grades(node, other) for other in scene.nodes]
    return [when(x) if isinstance(x, BoolTerm) else x for x in values if isinstance(x, Term)]


def _least(
    solver: Solver, name: str, model: Model, order: Sequence[Int], settled: list[Bool]
) -> Model:
    """The model that is least in the first number, then in the second, and so on."""

    def at_most(term: Int, most: int) -> bool:
        nonlocal model
        if model(term) > most:
            model = solver.solve(name, all_of(*settled, term <= most)) or model
        return bool(model(term) <= most)

    for term in order:
        least = boundary(model(term), -1, partial(at_most, term))
        settled = [*settled, term == least]
    return model

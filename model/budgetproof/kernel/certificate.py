"""The solver's check that a design is one of the trees that a proof is about. Trusted.

A proof by ceilings holds of every tree with some traits in which each agent meets some fit
conditions. Python works out a design's traits, ceilings and conditions, and is not believed: here
they are checked against the terms that the lemmas were proved of. Each definition goes to the
solver once, as a function, and is then applied to the numbers of each kind. For seven researchers
that return 20,000 each, the solver is asked whether the lead's claimed sum is 7 × 20,000, and
whether its window fits at that sum.

Delegation without end has layers below the last kind. They have that kind's figures, with a pool
that is no larger. Any sum that further layers can change is then left free, so that a condition
passes only if it holds at every depth.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from budgetproof.designs import Kind
from budgetproof.kernel.ceilings import SUMMED, Ceilings
from budgetproof.kernel.fit_conditions import FIT_CONDITIONS
from budgetproof.kernel.induction import Trees
from budgetproof.kernel.tree_ceilings import any_ceilings, is_placed
from budgetproof.semantics.figures import Figures, ItemFigures
from budgetproof.semantics.guarantees import MARGIN
from budgetproof.semantics.world import World
from budgetproof.solver import Solver, checkpoint
from budgetproof.terms import Bool, BoolTerm, Int, IntTerm, Value, all_of, implies, variable, when
from budgetproof.terms import variables as variables_in
from budgetproof.terms.smtlib import Function
from budgetproof.vocabulary import Agent, ContradictionError, Item

Values = dict[str, Value]

_RELATIONS = {"reads": "items", "after": "inputs", "grades": "grading"}
"""The trait without which a proof takes each of these lists to be empty."""


class Definitions:
    """What must hold of an item, of a kind, and of a kind under its parent, in some trees."""

    def __init__(self, trees: Trees) -> None:
        world = World.of(trees.rules, trees.traits)
        # A proof may switch a premise on, so the answer must not depend on one.
        free = World.any().premises
        world = replace(world, premises={x: x in trees.assumed or free[x] for x in free})
        stored = when(world.traits["items"], IntTerm("stored"))
        mine, parents = (
            any_ceilings(Figures.any(name, world, ()), name, world, stored) for name in "xy"
        )
        numbers = {name: x for name, x in vars(mine).items() if isinstance(x, Value)}
        self.ceilings = numbers | {name: getattr(mine, name) for name in SUMMED}
        changing = {"x.pool", *(f"x.sum.{name}" for name in SUMMED)}
        self.steady = [x for x in SUMMED if not variables_in([self.ceilings[x]]) & changing]
        """The sums over children that further layers below those children do not change."""
        self.item = Function.of("item", _is_itself(vars(ItemFigures.any("x", world)), "x"))
        self.traits = Function.of(
            "traits",
            all_of(
                _is_itself(mine.figures.scalars(), "x"),
                mine.figures.well_formed(world),
                stored == IntTerm("stored"),
                *(implies(BoolTerm(f"x.{x}"), world.traits[y]) for x, y in _RELATIONS.items()),
            ),
        )
        self.claims = Function.of("ceilings", _is_itself(self.ceilings, "claim"))
        self.place = Function.of("place", is_placed(mine, parents))
        fits = (each(mine, MARGIN) for each in FIT_CONDITIONS if each in trees.fit_conditions)
        self.conditions = Function.of("conditions", all_of(*fits))


definitions = lru_cache(64)(Definitions)


def confirm(
    solver: Solver,
    name: str,
    kinds: Sequence[Kind],
    items: Sequence[Item],
    *,
    trees: Trees,
    ceilings: Sequence[Ceilings],
    stored: Int,
    margin: int = 0,
    endless_at: Collection[str] = (),
    any_count: Collection[str] = (),
) -> None:
    """Raise unless the kinds make one of the trees, with these ceilings and this `stored`.

    `endless_at` names the kinds below which delegation goes on, and `any_count` those of which
    there may be any number.
    """
    known = definitions(trees)
    claims = list(_claims(known, kinds, items, ceilings, stored, margin, endless_at, any_count))
    with solver.assuming(known.item, known.traits, known.claims, known.place, known.conditions):
        if solver.prove(f"{name}.figures", all_of(*(claim for _, claim in claims))):
            return
        wrong = next((x for x, claim in claims if not solver.prove(f"{name}.figures", claim)), "")
    raise ContradictionError(f"{name}: the solver does not confirm {wrong}")


def _claims(
    known: Definitions,
    kinds: Sequence[Kind],
    items: Sequence[Item],
    ceilings: Sequence[Ceilings],
    stored: Int,
    margin: int,
    endless_at: Collection[str],
    any_count: Collection[str],
) -> Iterator[tuple[str, Bool]]:
    shared: Values = {MARGIN.op: margin, "stored": _sum([(1, item.tokens) for item in items])}
    yield "the size of the items", shared["stored"] == stored  # type: ignore[operator]
    figures = {item.name: ItemFigures.of(item) for item in items}
    for name, item in figures.items():
        yield f"the traits of {name}", known.item(_prefixed("x", vars(item)))
    claimed = {kind.agent.name: most for kind, most in zip(kinds, ceilings, strict=True)}
    children: dict[str | None, list[Kind]] = {}
    for kind in kinds:
        children.setdefault(kind.agent.parent, []).append(kind)

    def sums(over: Sequence[Kind]) -> Values:
        rows = [(kind.count, claimed[kind.agent.name]) for kind in over]
        return {f"sum.{x}": _sum([(n, getattr(most, x)) for n, most in rows]) for x in SUMMED}

    values: dict[str | None, Values] = {}
    open_ended = growing(kinds, endless_at, any_count)
    for kind in kinds:
        checkpoint()
        agent, most = kind.agent, claimed[kind.agent.name]
        own = _figures(agent, figures) | _loop_bounds(most) | most.place._asdict()
        mine = values[agent.name] = own | sums(children.get(agent.name, ()))
        at = shared | _prefixed("x", mine)
        yield f"the traits of {agent.name}", known.traits(at)
        said = {f"claim.{x}": getattr(most, x) for x in known.ceilings}
        same = (mine[f"sum.{x}"] == most.below[x] for x in SUMMED)  # type: ignore[operator]
        yield f"the ceilings of {agent.name}", all_of(known.claims(at | said), *same)
        if agent.parent is not None:
            above = _prefixed("y", values[agent.parent])
            yield f"the place of {agent.name}", known.place(at | above)
        fits = known.conditions(at)
        if agent.name in any_count:
            unchanged = (getattr(most, x) == 0 for x in known.steady if x != "failing")
            yield f"what more copies of {agent.name} add", all_of(*unchanged)
        if open_ended:
            free = [x for x in SUMMED if x not in known.steady and agent.name in open_ended]
            layers = [mine, own | sums([kind])] if agent.name in endless_at else [mine]
            fits = all_of(
                *(_at_any_depth(known, shared, x, free, agent.name in endless_at) for x in layers)
            )
        yield f"the fit conditions of {agent.name}", fits


def growing(
    kinds: Sequence[Kind], endless_at: Collection[str], any_count: Collection[str]
) -> set[str | None]:
    """The kinds whose subtrees can have more agents than are listed."""
    found: set[str | None] = set(endless_at)
    for agent in (kind.agent for kind in reversed(kinds)):
        if agent.name in found or agent.name in any_count:
            found.add(agent.parent)
    return found


def _at_any_depth(
    known: Definitions, shared: Values, values: Values, sums: Sequence[str], last: bool
) -> Bool:
    """The conditions, whatever further layers make of the sums, the place and the last pool."""
    free = {"outside", "room", *(f"sum.{x}" for x in sums)}
    values = {x: value for x, value in values.items() if x not in free}
    pool = IntTerm("pool.further.down")
    smaller = (pool >= 0) & (pool <= values["pool"])  # type: ignore[operator]
    further = values | {"pool": pool} if last else values
    return implies(smaller, known.conditions(shared | _prefixed("x", further)))


def _figures(agent: Agent, items: Mapping[str, ItemFigures]) -> Values:
    read = [items[name] for name in dict.fromkeys(agent.reads)]
    return {
        **Figures.of(agent, items).scalars(),
        "other_reads": _sum([(1, item.tokens) for item in read]),
        "other_handles": _sum([(1, item.handle) for item in read]),
        **{name: bool(getattr(agent, name)) for name in _RELATIONS},
    }


def _loop_bounds(most: Ceilings) -> Values:
    """These are no part of the design. `loop_proof` checks them."""
    return {x: value for x, value in most.figures.scalars().items() if x.startswith("loop_")}


def _sum(rows: Sequence[tuple[int, Int]]) -> Int:
    """Counts times amounts, left for the solver to multiply and add."""
    parts = [x if count == 1 else IntTerm("*", (count, x)) for count, x in rows]
    return IntTerm("+", (0, *parts)) if parts else 0


def _prefixed(prefix: str, values: Mapping[str, Value]) -> Values:
    return {f"{prefix}.{name}": value for name, value in values.items()}


def _is_itself(terms: Mapping[str, object], prefix: str) -> Bool:
    """That each term equals the variable of its name. One that a trait switches off does not."""
    values = ((name, term) for name, term in terms.items() if isinstance(term, Value))
    return all_of(*(variable(f"{prefix}.{name}", x) == x for name, x in values))  # type: ignore[operator]

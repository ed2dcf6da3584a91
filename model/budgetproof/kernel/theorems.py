"""Theorems about designs: "if each agent's ceilings meet this hypothesis, this goal holds".

A theorem is proved once, for any tree and any rules. To use it on a design takes no solver: its
hypothesis is a term about one agent, and is evaluated at the numbers of each kind. For a lead with
seven researchers that return 20,000 each, that may be `20,000 + 7 × 20,000 <= 200,000`.

A goal that speaks of one agent in one state is proved from the hypothesis of that agent alone. So
a bound on one kind asks nothing of the others.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cache, cached_property

from budgetproof.kernel.ceilings import Ceilings, any_ceilings
from budgetproof.semantics.figures import Figures
from budgetproof.semantics.guarantees import MARGIN
from budgetproof.semantics.properties import Property, name_of
from budgetproof.semantics.world import PREMISES, World
from budgetproof.solver import Solver
from budgetproof.terms import Bool, Int, IntTerm, Value, all_of, implies, variable, variables
from budgetproof.terms.rewriting import Substitution
from budgetproof.vocabulary import MODES, NONE
from budgetproof.vocabulary.figures import ALL_TRAITS

Hypothesis = Callable[[Ceilings, Int], Bool]
"""Of an agent's ceilings, which have its figures and its world, and of the margin."""


@dataclass(frozen=True)
class Theorem:
    name: str
    goal: Property
    holds: Hypothesis

    @cached_property
    def hypothesis(self) -> Bool:
        """The one term that is both assumed in the proof and evaluated on a design."""
        return self.holds(any_agent(), MARGIN)

    @cached_property
    def reads(self) -> set[str]:
        return variables([self.hypothesis])

    def at(self, premises: Collection[str], margin: int) -> "Theorem":
        """With the very values at which `holds_of` evaluates it. Else a proof that establishes one
        more premise could assume a hypothesis which that premise makes false."""
        fixed = Substitution(_situation(premises, margin))
        return Theorem(self.name, self.goal, lambda *_: fixed(self.hypothesis))

    def assumed_of(self, figures: Figures) -> Bool:
        assumed: Bool = Substitution(values_of(figures.ceilings))(self.hypothesis)
        return assumed


def suffices_for(goal: Property) -> Callable[[Hypothesis], Theorem]:
    """Declare that a goal holds of each tree in which every agent meets a hypothesis."""
    return lambda holds: Theorem(name_of(holds), goal, holds)


@cache
def any_agent() -> Ceilings:
    """An agent `x` whose figures, sums, place and world are all variables."""
    figures = Figures.any("x", World.of(NONE, ALL_TRAITS), ())
    most = any_ceilings(
        figures, "x", World.any(), IntTerm("x.stored"), lambda name, _: IntTerm(f"x.{name}")
    )
    figures.ceilings = most
    return most


def values_of(most: Ceilings) -> dict[str, Value]:
    """What the variables of `any_agent` are for one agent. Those of its world may stay."""
    world = most.world
    found: dict[str, Value] = {
        **most.figures.scalars(),
        "other_reads": most.figures.read_tokens,
        "other_handles": most.figures.handle_tokens,
        "stored": most.stored,
        **most.products,
        **most.place._asdict(),
        **{f"sum.{name}": amount for name, amount in most.below.items()},
    }
    return (
        {f"x.{name}": value for name, value in found.items()}
        | {f"trait.{name}": value for name, value in world.traits.items()}
        | {f"premise.{name}": value for name, value in world.premises.items()}
        | {
            f"rule.{x}": n
            for x in MODES
            for n, y in enumerate(MODES[x])
            if world.rule(x, y) is True
        }
    )


def _situation(premises: Collection[str], margin: int) -> dict[str, Value]:
    return {f"premise.{x}": x in premises for x in PREMISES} | {MARGIN.op: margin}


def holds_of(
    solver: Solver,
    name: str,
    theorem: Theorem,
    layers: Iterable[tuple[Bool, Ceilings]],
    premises: Collection[str],
    margin: int,
) -> bool:
    """Whether some agents meet a theorem's hypothesis, where these premises are established."""
    shared = _situation(premises, margin)
    for known, most in layers:
        values = values_of(most) | shared
        met = Substitution(values)(theorem.hypothesis)
        if solver.records and met is not False:
            # Leave the arithmetic to the solver, so that a second one can check it too.
            read = sorted(theorem.reads & values.keys())
            pinned = all_of(*(variable(x, values[x]) == values[x] for x in read))  # type: ignore[operator]
            met = implies(pinned, theorem.hypothesis)
        if met is False or not solver.prove(f"{name}.hypothesis", implies(known, met)):
            return False
    return True

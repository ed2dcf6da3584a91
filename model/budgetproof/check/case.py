"""One design, and the ways to prove or break a property of it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from budgetproof.designs import Design
from budgetproof.kernel.induction import Prover, Trees
from budgetproof.kernel.line import never_accepted
from budgetproof.kernel.waves import proves_in_waves
from budgetproof.search import general
from budgetproof.search.driver import Driver, Family
from budgetproof.search.plans import plans
from budgetproof.search.profile import Profile
from budgetproof.search.smallest import shortest
from budgetproof.search.system import TreeModel
from budgetproof.search.unrolling import Unrolling
from budgetproof.semantics.figures import NeedsTreeError
from budgetproof.semantics.guarantees import WITHIN_MARGIN, no_overflow
from budgetproof.semantics.properties import Property
from budgetproof.semantics.scene import Scene
from budgetproof.semantics.trees import one_tree
from budgetproof.semantics.world import World
from budgetproof.solver import GaveUpError, Solver
from budgetproof.vocabulary import Event, Phase, Schedule

UNROLLED_EVENTS = 8
_SMALL = 50


class Case:
    """Used by one thread, with its solver."""

    def __init__(
        self,
        solver: Solver,
        prover: Prover,
        design: Design,
        name: str,
        faults: frozenset[str] = frozenset(),
        profile: Profile | None = None,
    ) -> None:
        self.solver, self.prover, self.design, self.name = solver, prover, design, name
        self.faults = faults
        self.profile = profile or Profile(design)

    def but(self, design: Design, *, like: "Case | None" = None) -> "Case":
        """Another design. The ceilings of a `like` case are reused where they are the same."""
        profile = Profile(design, like.profile if like else None)
        return Case(self.solver, self.prover, design, self.name, self.faults, profile)

    @cached_property
    def family(self) -> Family:
        return Family.of(self.design)

    @cached_property
    def endless(self) -> bool:
        """Whether delegation or reruns may go on past the tree, which is then only a part."""
        cut = sorted(self.design.frontier)
        return bool(self.design.endless_reruns) or not all(map(self._is_never_spawned, cut))

    def of(self, design: Design) -> "Case":
        """A view of this design, which may be the design itself."""
        return self if design is self.design else self.but(design)

    def _is_never_spawned(self, kind: str) -> bool:
        """A plain run shows where its line stops. The proof is tried there first, being shorter."""
        driver, agents = self.driver(trial=True), self.family.line(self.family.first[kind])
        driver.spawn(agents)
        started = sum(driver.phase(agent) != Phase.WAITING for agent in agents)
        if started == len(agents):
            return False
        self.profile.confirm(self.solver, self.name)
        line, stored, lemmas = self.profile.line(kind), self.profile.stored, self.prover.lemmas
        return any(
            never_accepted(self.solver, self.name, line[:length], stored, "spawn", lemmas)
            for length in sorted({started + 1, len(line)})
        )

    def schedule(self, events: Sequence[Event]) -> Schedule:
        return self.family.schedule(events, self.design.rules, self.faults)

    @property
    def is_small(self) -> bool:
        """Whether acting out all the plans is quicker than one proof."""
        few = self.design.size <= _SMALL and self.has_few_items
        return few and not (self.family.repetitive() or self.profile.loops)

    @property
    def has_few_items(self) -> bool:
        return len(self.design.items) <= general.MOST_ITEMS

    @property
    def can_be_listed(self) -> bool:
        """Whether a formula can name every agent and item."""
        return self.design.size <= general.MOST_AGENTS and self.has_few_items

    def proves_by_ceilings(self, goal: Property, margin: int = 0) -> bool:
        """A proof for every tree that is as roomy as this one, or one that counts its waves."""
        trees = self.profile.trees(margin, endless=self.endless)
        return self.proves_of(trees, goal) or (goal is no_overflow and self._fits_in_waves(margin))

    def _fits_in_waves(self, margin: int) -> bool:
        """The ceiling of a pool counts every copy, though `per_turn` lets only a few be live."""
        kinds = self.design.kinds
        matters = any(x.agent.pool is not None for x in kinds) and any(
            x.agent.per_turn is not None and x.agent.per_turn < x.count for x in kinds
        )
        if matters and self.can_be_listed and not (self.endless or self.faults):
            with suppress(GaveUpError):
                goal, lemmas = no_overflow.within(margin), self.prover.library.proved
                return proves_in_waves(self.solver, self.name, self.profile, goal, lemmas)
        return False

    def proves_of(self, trees: Trees, goal: Property) -> bool:
        """A fault voids every lemma."""
        # The margin is a variable of the proof, which only a goal about limits shares.
        goal = WITHIN_MARGIN.get(goal, goal)
        return not self.faults and self.prover.proves(self.solver, goal, trees, name=self.name)

    def answer(
        self, goal: Property, steps: general.Steps = general.THOROUGH, *, smooth: bool = False
    ) -> general.Answer:
        """What the general engines make of a goal. A `smooth` run is one where all goes well."""
        return self._ask(general.decide, steps, goal, smooth=smooth)

    def highest(self, goal: Property, reached: int) -> general.Answer:
        """The worst case of a goal about `MARGIN`, which some run is known to need so much of."""
        engines = partial(general.highest, reached=reached)
        return self._ask(engines, general.LONGER, goal, smooth=False)

    def proves_explicitly(self, goal: Property, margin: int = 0) -> bool:
        """A quick proof about exactly this tree, if it is small."""
        return self.answer(goal.within(margin) if margin else goal, general.QUICK).proved

    def _ask(
        self,
        engines: Callable[..., general.Answer],
        steps: general.Steps,
        goal: Property,
        *,
        smooth: bool,
    ) -> general.Answer:
        if not self.can_be_listed:
            return general.Answer()
        model = TreeModel(self.profile.tree, self.design.rules, self.faults, smooth=smooth)
        system = model.system(goal)
        if any(x.loops and x.calls.most > general.MOST_TURNS for x in self.profile.agents):
            steps = [step for step in steps if step in general.BRIEF]
        found = engines(self.solver, self.name, system, self.prover.library.proved, steps=steps)
        return replace(found, proved=False) if found.proved and self.endless else found

    def proves(self, goal: Property, margin: int = 0) -> bool:
        with suppress(NeedsTreeError):
            if self.proves_by_ceilings(goal, margin):
                return True
        return self.proves_explicitly(goal, margin)

    def rehearsals(self, guarantee: str, *, trial: bool = False) -> Iterator[Driver]:
        """Runs on the reference that might break a guarantee."""
        for discounts in self.prices:
            for plan in plans(self.profile, self.family, guarantee):
                driver = self.driver(trial=trial)
                driver.discounts = discounts
                plan(driver)
                if guarantee not in driver.first:
                    driver.finish(self.family.root, optional=False)
                yield driver

    @property
    def prices(self) -> list[bool]:
        """Whether to act a plan out with discounts. They only matter if a `spend` stops calls."""
        rules = self.design.rules
        enforced = rules.call_check != "off" or rules.reserve_calls
        return [False, True] if enforced and self.design.has_discounts else [False]

    def driver(self, *, trial: bool = False) -> Driver:
        """The events of a `trial` only answer a question, and become no counterexample."""
        return Driver(self.family, self.design.rules, self.faults, trial=trial)

    def shortest(self, goal: Property) -> Sequence[Event] | None:
        run = Unrolling(self._scene, interchangeable=False)
        found = shortest(self.solver, self.name, run, goal, UNROLLED_EVENTS, canonical=True)
        return found and found[0]

    @cached_property
    def _scene(self) -> Scene:
        world = World.of(self.design.rules, self.profile.traits, self.faults)
        return one_tree(self.profile.tree, world)

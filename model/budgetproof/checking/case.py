"""One design, and the ways to prove or break a property of it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from budgetproof.designs import Design
from budgetproof.proving.explicit import OneTree
from budgetproof.proving.induction import Prover
from budgetproof.proving.line import never_accepted
from budgetproof.proving.profile import Profile
from budgetproof.searching.candidates import candidates
from budgetproof.searching.driver import Driver, Family
from budgetproof.searching.plans import plans
from budgetproof.searching.search import Unrolling
from budgetproof.searching.smallest import shortest
from budgetproof.searching.sweep import EFFORT, sweep
from budgetproof.semantics.figures import NeedsTreeError
from budgetproof.semantics.guarantees import PREMISES, WITHIN_MARGIN, gains_from_premises
from budgetproof.semantics.properties import Property
from budgetproof.semantics.scene import Scene
from budgetproof.semantics.trees import one_tree
from budgetproof.semantics.world import World
from budgetproof.solver import GaveUpError, Solver
from budgetproof.vocabulary import Event, Schedule

EXPLICIT_AGENTS = 40
STRENGTHENED_AGENTS = 20
SWEPT_AGENTS = 12
SWEEP_ROUNDS = 2
UNROLLED_AGENTS = 3
UNROLLED_EVENTS = 8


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
        """Whether delegation may go on below the tree, which is then only a part of the design."""
        lemmas, profile = self.prover.lemmas, self.profile
        if self.design.frontier:
            profile.confirm(self.solver, self.name)
        return not all(
            never_accepted(self.solver, self.name, profile.line(x), profile.stored, "spawn", lemmas)
            for x in sorted(self.design.frontier)
        )

    def schedule(self, events: Sequence[Event]) -> Schedule:
        return self.family.schedule(events, self.design.rules, self.faults)

    def proves_by_ceilings(
        self, goal: Property, margin: int = 0, *, tentative: bool = False
    ) -> bool:
        """A proof for every tree that is as roomy as this one. A fault voids every lemma.

        A `tentative` one takes the design's ceilings on trust, so it may only steer a search.
        """
        if self.faults:
            return False
        trees = self.profile.trees(margin, endless=self.endless, tentative=tentative)
        # The margin is a variable of the proof, which only a goal about limits shares.
        return self.prover.proves(self.solver, WITHIN_MARGIN.get(goal, goal), trees, name=self.name)

    def proves_explicitly(self, goal: Property, margin: int = 0) -> bool:
        """A proof about exactly this tree, if it is small."""
        if self.faults or self.design.size > EXPLICIT_AGENTS or self.endless:
            return False

        def follows(goal: Property, premises: Sequence[str] = ()) -> bool:
            with suppress(GaveUpError):
                return self._one_tree(premises).proves(self.solver, self.name, goal)
            return False

        exact = goal.within(margin) if margin else goal
        if follows(exact):
            return True
        tried = PREMISES if gains_from_premises(goal) else {}
        premises = [name for name, each in tried.items() if follows(each)]
        return bool(premises) and follows(exact, premises)

    def proves_with_new_invariants(self, goal: Property) -> bool:
        """The same, after a search for invariants that only this tree has."""
        if self.faults or self.design.size > STRENGTHENED_AGENTS or self.endless:
            return False
        with suppress(GaveUpError):
            tree = self._one_tree()
            tree.strengthen(self.solver, self.name, candidates)
            return tree.proves(self.solver, self.name, goal)
        return False

    def _one_tree(self, premises: Sequence[str] = ()) -> OneTree:
        return OneTree(self.profile.tree, self.design.rules, self.prover.lemmas, premises)

    def proves(self, goal: Property, margin: int = 0) -> bool:
        with suppress(NeedsTreeError):
            if self.proves_by_ceilings(goal, margin):
                return True
        return self.proves_explicitly(goal, margin)

    def rehearsals(self, guarantee: str) -> Iterator[Driver]:
        """Runs on the reference that might break a guarantee."""
        for plan in plans(self.profile, self.family, guarantee):
            driver = self.driver()
            plan(driver)
            if guarantee not in driver.first:
                driver.finish(self.family.root, optional=False)
            yield driver

    def driver(self) -> Driver:
        return Driver(self.family, self.design.rules, self.faults)

    def search(self, goal: Property, *, thorough: bool = True) -> Sequence[Event] | None:
        """A schedule that the solver finds, if the tree is small."""
        if self.design.size > SWEPT_AGENTS:
            return None
        for rounds in range(1, 1 + (SWEEP_ROUNDS if thorough else 1)):
            with suppress(GaveUpError):
                if events := sweep(self.solver, self.name, self._scene, goal, rounds):
                    return events
        if thorough and self.design.size <= UNROLLED_AGENTS:
            with suppress(GaveUpError):
                return self.shortest(goal, effort=EFFORT)
        return None

    def shortest(self, goal: Property, *, effort: int = 20 * EFFORT) -> Sequence[Event] | None:
        run = Unrolling(self._scene, interchangeable=False)
        found = shortest(
            self.solver, self.name, run, goal, UNROLLED_EVENTS, canonical=True, effort=effort
        )
        return found and found[0]

    @cached_property
    def _scene(self) -> Scene:
        world = World.of(self.design.rules, self.profile.traits, self.faults)
        return one_tree(self.profile.tree, world)

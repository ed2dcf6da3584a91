"""One design's judge, with the guesses about that design and the ways to offer them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from threading import RLock
from typing import Any

from budgetproof.designs import Design
from budgetproof.kernel.designs import DesignJudge
from budgetproof.kernel.evidence import Evidence, Invariant, NeverAccepted, Question, Run
from budgetproof.kernel.readings import Amount
from budgetproof.kernel.theorems import Theorem
from budgetproof.search import thresholds
from budgetproof.search.driver import Driver, Plan
from budgetproof.search.family import Family
from budgetproof.search.general import Engines, Proposal
from budgetproof.search.profile import Profile, Step
from budgetproof.search.recorder import High
from budgetproof.search.system import TreeModel
from budgetproof.semantics.guarantees import loops_within_bounds, never_spawned
from budgetproof.semantics.properties import Property
from budgetproof.solver import GaveUpError, Solver
from budgetproof.vocabulary import Event, Phase

Acted = tuple[Mapping[Amount, High], Sequence[Event]]
"""What a plan's run reached, and its events."""


@dataclass
class _Shared:
    """What the threads that work on one design do only once."""

    profile: Profile
    lock: RLock = field(default_factory=RLock)
    at_any_depth: Profile | None = None
    has_offered_loops: bool = False
    model: TreeModel | None = None
    acted: dict[object, list[Acted]] = field(default_factory=dict)


class Case:
    """Each thread has its own, from `on`. A `brief` case wants verdicts alone: no short runs, no
    notes, and no bill unless it has a limit. Without `bills` it has none even then."""

    def __init__(
        self,
        solver: Solver,
        judge: DesignJudge,
        name: str,
        *,
        brief: bool = False,
        bills: bool = True,
    ) -> None:
        self.solver, self.judge, self.name, self.brief = solver, judge, name, brief
        self.design, self._bills = judge.design, bills
        self._all: dict[tuple[DesignJudge, Design], _Shared] = {}

    def on(self, solver: Solver, name: str) -> "Case":
        other = self.about(self.judge, self.design)
        other.solver, other.name = solver, name
        return other

    def about(self, judge: DesignJudge, design: Design | None = None) -> "Case":
        """For a related judge, such as that of the design's clean runs."""
        other = copy(self)
        other.judge, other.design = judge, design or judge.design
        vars(other).pop("_shared", None)
        return other

    def but(self, design: Design, *, clean: bool = False, bills: bool = True) -> "Case":
        """A brief case of another design."""
        judge = DesignJudge(self.judge.prover, design, self.judge.faults, clean=clean)
        return Case(self.solver, judge, self.name, brief=True, bills=bills)

    @property
    def trees(self) -> list["Case"]:
        """Where to look for a run. One that needs no rerun is better told on the smaller tree."""
        designs = dict.fromkeys([self.design.resuming, self.design])
        return [self.about(self.judge, design) for design in designs]

    @property
    def profile(self) -> Profile:
        return self._shared.profile

    @property
    def family(self) -> Family:
        return self.profile.family

    @property
    def acted(self) -> dict[object, list[Acted]]:
        return self._shared.acted

    @property
    def theorems(self) -> Sequence[Theorem]:
        return () if self.judge.faults else self.judge.prover.library.theorems

    @property
    def can_be_listed(self) -> bool:
        """Whether a formula can name every agent and item."""
        return self.design.size <= thresholds.LISTED_AGENTS and self.has_few_items

    @property
    def has_few_items(self) -> bool:
        return len(self.design.items) <= thresholds.LISTED_ITEMS

    @property
    def guess(self) -> Profile:
        """The profile for guessing proofs. It covers the agents that the design leaves out."""
        shared, judge = self._shared, self.judge
        with shared.lock:
            if shared.at_any_depth is None:
                all(map(self._is_never_spawned, sorted(self.design.frontier)))
                shared.at_any_depth = self._profile(endless=True) if judge.endless else self.profile
        return shared.at_any_depth

    @property
    def endless(self) -> bool:
        return self.guess.endless

    def offer(self, question: Question, evidence: Evidence) -> bool:
        with suppress(GaveUpError):
            return self.judge.accept(self.solver, self.name, question, evidence)
        return False

    def offer_loops(self) -> None:
        """Have the bounds of its loops proved, on which most other proofs rest."""
        shared, guess, question = self._shared, self.guess, Question(loops_within_bounds)
        with shared.lock:
            if guess.loops and not shared.has_offered_loops:
                if not self.offer(question, guess.loop_invariants) and guess.bills:
                    shared.at_any_depth = self._profile(endless=guess.endless, bills=False)
                    self.offer(question, shared.at_any_depth.loop_invariants)
                shared.has_offered_loops = True

    def offer_theorems(self, steps: Iterable[Step]) -> bool:
        self.offer_loops()
        return all(
            self.judge.margin(question.goal, question.kind) == question.margin
            or self.offer(question, theorem)
            for question, theorem in steps
        )

    def by_theorem(self, goal: Property) -> bool:
        steps = self.guess.proof(self.theorems, goal)
        return steps is not None and self.offer_theorems(steps)

    def by_lemmas(self, goal: Property) -> bool:
        """A theorem of its own, for this design's rules and all the hypotheses that it meets."""
        self.offer_loops()
        return self.offer(Question(goal), self.guess.own_theorem(self.theorems, goal))

    def engines(self, goal: Property, kind: str | None = None) -> Engines | None:
        if not self.can_be_listed:
            return None
        self.offer_loops()
        judge = self.judge if self.design is self.judge.design else self.but(self.design).judge
        if not self._shared.model or self._shared.model.view is not judge.whole():
            self._shared.model = TreeModel(judge.whole())
        system = self._shared.model.system(goal, kind)
        return Engines(self.solver, self.name, system, self.judge.prover.library)

    def search(self, goal: Property, steps: thresholds.Steps) -> Sequence[Event] | None:
        """Offer the general engines' invariants, until one proves the goal or they find a run."""
        if self.can_be_listed and self.design is self.judge.design:
            self.offer_loops()
            # It often follows from the lemmas in this tree, which takes no engine to see.
            if self.offer(Question(goal), Invariant(effort=thresholds.BRIEF_EFFORT)):
                return None
        for proposal in self.proposals(self.engines(goal), steps):
            if not isinstance(proposal, Invariant):
                return proposal
            if self.offer(Question(goal), proposal):
                break
        return None

    def proposals(self, engines: Engines | None, steps: thresholds.Steps) -> Iterator[Proposal]:
        if any(x.loops and x.calls.most > thresholds.SEARCHED_TURNS for x in self.profile.agents):
            steps = [step for step in steps if step in thresholds.BRIEF]
        if self.design is not self.judge.design or self.endless:  # No invariant would count.
            steps = [step for step in steps if step[0] == "visit"]
        return engines.proposals(steps) if engines else iter(())

    def run(self, events: Sequence[Event]) -> Run:
        return Run(events, resuming=self.design is not self.judge.design)

    def driver(self, **options: Any) -> Driver:
        return Driver(self.family, self.design.rules, self.judge.faults, **options)

    def act_out(
        self, plans: Iterable[Plan], *, for_a_bill: bool = False, **options: Any
    ) -> Iterator[Driver]:
        """Each plan at full price, and with discounts too where a `spend` can stop calls. They get
        a run further, but seldom add to its bill."""
        rules = self.design.rules
        enforced = (rules.call_check != "off" or rules.reserve_calls) and not for_a_bill
        for plan in plans:
            for discounts in [False, True] if enforced and self.design.has_discounts else [False]:
                driver = self.driver(**options)
                driver.discounts = discounts
                plan(driver)
                yield driver

    @cached_property
    def _shared(self) -> _Shared:
        key = (self.judge, self.design)
        return self._all.get(key) or self._all.setdefault(key, _Shared(self._profile()))

    def _profile(self, *, endless: bool = False, bills: bool = True) -> Profile:
        limited = any(kind.agent.spend is not None for kind in self.design.kinds)
        bills = bills and self._bills and (limited or not (self.brief or self.judge.clean))
        return Profile(self.design, clean=self.judge.clean, endless=endless, bills=bills)

    def _is_never_spawned(self, kind: str) -> bool:
        """A plain run shows where its line stops. The proof is tried there first, being shorter."""
        driver, line = self.driver(trial=True), self.family.line(self.family.first[kind])
        driver.spawn(line)
        waiting = [agent for agent in line if driver.phase(agent) == Phase.WAITING]
        stops = dict.fromkeys(agent.role or "" for agent in waiting[:1] + waiting[-1:])
        question = Question(never_spawned, kind)
        return any(self.offer(question, NeverAccepted(each, "spawn")) for each in stops)

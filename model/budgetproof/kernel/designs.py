"""The judge of one design: which evidence proves what."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from budgetproof.designs import Design
from budgetproof.kernel.counted import Counted
from budgetproof.kernel.dead_end import nothing_finishes
from budgetproof.kernel.deadlock import Deadlock, TooManyKindsError, no_deadlock
from budgetproof.kernel.evidence import (
    ChosenCopies,
    DeadEnd,
    Evidence,
    Invariant,
    LoopInvariants,
    NeverAccepted,
    Question,
    Run,
)
from budgetproof.kernel.induction import Prover, Trees
from budgetproof.kernel.invariants import Induction, must_be_possible
from budgetproof.kernel.judge import Finding, Judge
from budgetproof.kernel.kinds import Kinds
from budgetproof.kernel.loops import keeps_its_bounds
from budgetproof.kernel.progress import CLEAN, has_its_needed_steps, needed_steps_are_accepted
from budgetproof.kernel.replay import Replay
from budgetproof.kernel.rounds import propose
from budgetproof.kernel.runs import High, OwnRuns, copies_of
from budgetproof.kernel.theorems import Theorem, holds_of
from budgetproof.kernel.view import View
from budgetproof.results import Verdict
from budgetproof.semantics.figures import LoopBounds
from budgetproof.semantics.finishing import (
    a_needed_step_is_possible,
    can_finish,
    finishing_steps_lower_the_rank,
    never_stuck,
)
from budgetproof.semantics.guarantees import (
    GUARANTEES,
    PREMISES,
    WITHIN_MARGIN,
    loops_within_bounds,
    never_spawned,
    root_never_returns,
)
from budgetproof.semantics.machine import step
from budgetproof.semantics.properties import Always, Property
from budgetproof.semantics.step import SymbolicEvent
from budgetproof.semantics.world import World
from budgetproof.solver import Solver, checkpoint
from budgetproof.terms import IntTerm, Value, implies
from budgetproof.terms.rewriting import Substitution
from budgetproof.vocabulary import ContradictionError, Event, Schedule
from budgetproof.vocabulary.blocks import steps_of
from budgetproof.vocabulary.copies import Copies


class DesignJudge(Judge):
    """A `clean` judge is about the runs in which nothing is refused, fails or is cancelled.

    Later proofs may rest on earlier ones: on premises, on the bounds of loops, and on a proof that
    delegation never gets past the layers that the design lists.
    """

    def __init__(
        self,
        prover: Prover,
        design: Design,
        faults: frozenset[str] = frozenset(),
        *,
        clean: bool = False,
    ) -> None:
        super().__init__(prover, faults)
        self.design, self.clean = design, clean
        self._bounds: dict[str, LoopBounds] = {}
        self._kinds: dict[object, Kinds] = {}
        self._views: dict[object, View] = {}
        self._own_runs = OwnRuns(design, faults, clean=clean)
        self._dead_end: Schedule | None = None

    @cached_property
    def of_clean_runs(self) -> "DesignJudge":
        """For a proof of `never-stuck`. A clean run restarts nobody."""
        return DesignJudge(self.prover, self.design.resuming, self.faults, clean=True)

    @cached_property
    def at_full_price(self) -> "DesignJudge":
        """For whether it can finish, which must not count on a discount."""
        design = self.design.resuming
        if not design.has_discounts:
            return self.of_clean_runs
        return DesignJudge(self.prover, design.at_full_price, self.faults, clean=True)

    @property
    def endless(self) -> bool:
        """Whether there may be more agents than the design lists."""
        open_ends = (x for x in self.design.frontier if (never_spawned, x) not in self._proofs)
        return bool(self.design.endless_reruns) or any(open_ends)

    @property
    def kinds(self) -> Kinds:
        """With the bounds of its loops, once those are proved."""
        bounds, endless = self._bounds, self.endless
        if (key := (*bounds.items(), endless)) not in self._kinds:
            self._kinds[key] = self._checked_kinds(bounds, endless)
        return self._kinds[key]

    @property
    def premises(self) -> frozenset[str]:
        """Read this before `kinds`, which then has the bounds that it speaks of."""
        if self.clean:
            return CLEAN | self._loops_premise
        proved = (name for name, goal in PREMISES.items() if (goal, None) in self._proofs)
        return frozenset(proved) | self._loops_premise

    def world(self) -> tuple[World, Kinds]:
        premises, kinds = self.premises, self.kinds
        return World.of(self.design.rules, kinds.traits, self.faults, premises), kinds

    def whole(self) -> View:
        """The view that names every agent that the design lists."""
        world, kinds = self.world()
        if (key := (*world.premises.values(), kinds)) not in self._views:
            copies = Copies(zip(kinds.agents, (x.count for x in self.design.kinds), strict=True))
            self._views[key] = View(kinds, world, copies.listed)
        return self._views[key]

    def observe(self, solver: Solver, name: str, run: Run) -> Schedule | None:
        """Replay a run for the amounts that it reaches. Gives it with its refusals."""
        schedule = self._schedule_of(run)
        with solver.assuming_nothing():
            replayed = schedule and self._replay(solver, name, schedule, None)
        self._must_be_consistent(name)
        return replayed.schedule if replayed else None

    def reached(self, goal: Property, kind: str | None = None) -> High:
        return self._own_runs.reached((goal.name, kind))

    def margin(self, goal: Property, kind: str | None = None) -> int | None:
        """The least with which a goal about an amount is proved."""
        proof = self._proofs.get((goal, kind))
        return proof and proof.margin

    def finding(self, goal: Property) -> Finding | None:
        if goal is can_finish:
            found = self.at_full_price.finding(root_never_returns)
            return found and found._replace(verdict=_OPPOSITE[found.verdict])
        if goal is not never_stuck or self.clean:
            return super().finding(goal)
        proved, finishes = self.of_clean_runs.finding(goal), self.finding(can_finish)
        stuck = None
        if finishes and finishes.verdict == "violated":  # Then it is stuck from the start.
            stuck = finishes
            proved = None if self.design.rules.end_on_refusal else proved  # It may only stop.
        elif dead_end := self.at_full_price._dead_end:
            stuck = Finding("violated", ("run", "invariant"), dead_end)
        if proved and stuck:
            raise ContradictionError(f"{self.design.source}: never-stuck is proved, and violated")
        return proved or stuck

    def _accept(self, solver: Solver, name: str, question: Question, evidence: Evidence) -> bool:
        if isinstance(evidence, DeadEnd):
            return question == Question(never_stuck) and self._is_stuck(solver, name, evidence)
        if question.goal in (never_stuck, can_finish) and isinstance(evidence, Run):
            return False
        return super()._accept(solver, name, question, evidence)

    def _check(
        self, solver: Solver, name: str, question: Question, evidence: Evidence
    ) -> tuple[str, ...]:
        goal, proved = question.goal, False
        if isinstance(evidence, Invariant) and goal is not never_stuck:
            proved = self._by_invariant(solver, name, question, evidence)
        elif self.faults:  # A fault voids every lemma and theorem.
            return ()
        elif goal is never_stuck:
            proved = self.clean and self._goes_on(solver, name, evidence)
            proved = proved and self._by_the_library(solver, name, finishing_steps_lower_the_rank)
        elif isinstance(evidence, Theorem) and not self.clean:
            proved = self._by_theorem(solver, name, question, evidence)
        elif isinstance(evidence, LoopInvariants) and question == Question(loops_within_bounds):
            proved = self._bound_loops(solver, name, evidence)
        elif isinstance(evidence, NeverAccepted):
            proved = self._is_in_the_way(question, evidence)
            proved = proved and self._never_accepted(solver, name, evidence)
        return tuple(self._rests_on(evidence)) if proved else ()

    def _goes_on(self, solver: Solver, name: str, evidence: Evidence) -> bool:
        """Whether some finishing step is accepted in each state that a clean run reaches."""
        (world, kinds), library = self.world(), self.prover.library
        match evidence:
            case Invariant():
                return self._by_invariant(solver, name, Question(no_deadlock), evidence)
            case Theorem() if has_its_needed_steps(kinds):
                question = Question(needed_steps_are_accepted)
                accepted = self._by_theorem(solver, name, question, evidence)
                return accepted and self._by_the_library(solver, name, a_needed_step_is_possible)
            case ChosenCopies() if not kinds.endless:
                with suppress(TooManyKindsError):
                    deadlock = Deadlock(kinds, evidence.widths)
                    return deadlock.is_impossible(solver, name, world, library, evidence.effort)
        return False

    def _by_the_library(self, solver: Solver, name: str, goal: Property) -> bool:
        theorems = (each for each in self.prover.library.theorems if each.goal is goal)
        return any(self._by_theorem(solver, name, Question(goal), each) for each in theorems)

    def _by_theorem(self, solver: Solver, name: str, question: Question, theorem: Theorem) -> bool:
        """A theorem that is not in the library is proved here, for this design's rules."""
        (goal, kind, margin), premises, kinds = question, self.premises, self.kinds
        in_library = theorem in self.prover.library.theorems
        if not in_library:
            premises = premises if self.clean else premises.difference(PREMISES)
        of_one_kind = kind is not None and in_library and isinstance(goal, Always)
        layers = (
            x
            for each in ([kind] if kind and of_one_kind else kinds.figures)
            for x in kinds.layers(each)
        )
        if theorem.goal is not goal or not holds_of(
            solver, name, theorem, layers, premises, margin
        ):
            return False
        given = (theorem.at(premises, margin).assumed_of,)
        trees = Trees(self.design.rules, kinds.traits, given, assumed=premises)
        goal = goal.within(margin) if margin else goal
        return in_library or self.prover.proves(solver, goal, trees, name=name)

    def _bound_loops(self, solver: Solver, name: str, evidence: LoopInvariants) -> bool:
        bounds, lemmas = dict(evidence.bounds), self.prover.library.loop_lemmas
        looping = [x.agent.name for x in self.design.kinds if x.agent.loops]
        forks = {x.agent.name for x in self.design.kinds if x.agent.inherits}
        negative = any(number < 0 for each in bounds.values() for number in each)
        complete = bounds.keys() == forks.union(looping) and evidence.parts.keys() == {*looping}
        endless = self.endless
        # Each layer of forks that is left out would start with more.
        if self._bounds or negative or not complete or (endless and forks & self.design.frontier):
            return False
        kinds = self._checked_kinds(bounds, endless)
        if not all(_inherits_within_its_bound(kinds, fork) for fork in forks):
            return False
        for kind in looping:
            checkpoint()
            waves = [(x, kinds.ceilings[x.agent.name]) for x in kinds.waves(kind)]
            for _, own in kinds.layers(kind):
                if not keeps_its_bounds(solver, name, own, waves, evidence.parts[kind], lemmas):
                    return False
        self._kinds[(*bounds.items(), endless)], self._bounds = kinds, bounds
        return True

    def _by_invariant(
        self, solver: Solver, name: str, question: Question, invariant: Invariant
    ) -> bool:
        if self.endless:
            return False
        (goal, kind, margin), view = question, self.whole()
        holds = view.holds(goal.within(margin) if margin else goal, kind)
        induction = Induction(view.known(self.prover.library), view.initial, invariant.parts)
        return induction.proves(solver, name, view.moves(), holds, invariant.effort)

    def _is_in_the_way(self, question: Question, evidence: NeverAccepted) -> bool:
        """Whether the question's goal holds if that event is never accepted."""
        kinds, event = self.kinds, evidence.event
        if question.goal is never_spawned and question.kind:
            return event == "spawn" and evidence.kind in kinds.line(question.kind)
        # In a clean run, each agent that is not optional starts, joins if it has to, and returns.
        it, line = kinds.figures[evidence.kind], kinds.line(evidence.kind)
        needed = event in ("spawn", "return") or (event == "join" and it.synthesis and not it.loops)
        mandatory = not any(kinds.figures[each].optional for each in line[1:])
        return (
            self.clean and question == Question(root_never_returns) and bool(needed) and mandatory
        )

    def _never_accepted(self, solver: Solver, name: str, evidence: NeverAccepted) -> bool:
        world, kinds = self.world()
        line = kinds.line(evidence.kind)
        view = View(kinds, world, [x for x in kinds.agents if x.name in line], others=True)
        taken = step(view.state, SymbolicEvent(evidence.event, view.nodes[-1], IntTerm("tokens")))
        known = view.known(self.prover.library)
        if not solver.prove(
            f"{name}.{evidence.event}", implies(known & taken.possible, taken.refused)
        ):
            return False
        must_be_possible(solver, name, Substitution(view.initial)(known))
        return True

    def view_after(self, events: Sequence[Event]) -> tuple[View, dict[str, Value]]:
        """A view of the state that some events lead to, and the value of each of its variables."""
        (world, kinds), design = self.world(), self.design
        start = Counted.initial(copies_of(design), design.items, World.of(design.rules))
        return View.after(kinds, world, propose(start, steps_of(events))[0])

    def _is_stuck(self, solver: Solver, name: str, end: DeadEnd) -> bool:
        schedule = self._schedule_of(end.run) if self.clean and not self.faults else None
        if schedule and schedule.events:
            replayed = self._replay(solver, name, schedule, None)
            schedule = replayed and replayed.schedule
        if not schedule or self.design.has_discounts:
            return False
        view, start = self.view_after(schedule.events)
        # An agent that is left out could act only below one of the frontier that has started.
        beyond = self.design.frontier if self.endless else ()
        unstarted = [view.state[x].waiting for x in view.nodes if view.kind[x] in beyond]
        end = replace(end, parts=[*end.parts, *unstarted])
        if nothing_finishes(solver, name, view, start, view.known(self.prover.library), end):
            self._dead_end = schedule
            return True
        return False

    def _schedule_of(self, evidence: Evidence) -> Schedule | None:
        return self._own_runs.schedule_of(evidence) if isinstance(evidence, Run) else None

    def _replay(
        self, solver: Solver, name: str, schedule: Schedule, goal: Property | None
    ) -> Replay | None:
        return self._own_runs.replay(solver, name, schedule, goal)

    def _must_be_consistent(self, name: str) -> None:
        super()._must_be_consistent(name)
        for (goal, kind), (margin, _) in list(self._proofs.items()):
            ours = goal in WITHIN_MARGIN or goal in GUARANTEES.values()
            if ours and (high := self.reached(goal, kind)).amount > margin:
                raise ContradictionError(
                    f"{self.design.source}: {goal.name}{f' of {kind}' if kind else ''} is proved"
                    f" within {margin:,}, but a replayed run reaches {high.amount:,}"
                )

    @property
    def _loops_premise(self) -> frozenset[str]:
        return frozenset([loops_within_bounds.name] if self._bounds else [])

    def _checked_kinds(self, bounds: dict[str, LoopBounds], endless: bool) -> Kinds:
        kinds = Kinds(self.design, bounds, clean=self.clean, endless=endless)
        if not kinds.are_well_formed():
            raise ContradictionError(f"{self.design.source}: the lemmas do not cover its figures")
        return kinds

    def _rests_on(self, evidence: Evidence) -> Iterator[str]:
        """In words: the evidence, and the proofs of the premises that it may have used."""
        used = self.premises
        if isinstance(evidence, Theorem):
            in_library = evidence in self.prover.library.theorems
            yield f"theorem {evidence.name}" if in_library else "lemmas"
            used = frozenset(x for x in used if f"premise.{x}" in evidence.reads or not in_library)
        else:
            yield _WORDS[type(evidence)]
        for (goal, _), proof in list(self._proofs.items()):
            if goal.name in used or goal is never_spawned:
                yield from proof.evidence


def _inherits_within_its_bound(kinds: Kinds, fork: str) -> bool:
    """At a spawn, the parent's history and the new child's result are within its `between`."""
    child, parent = kinds.ceilings[fork], kinds.figures[kinds.line(fork)[-2]]
    most = parent.loop_between - child.result
    return (parent.loop_has_between & (most <= child.figures.loop_inherited)) is True


_OPPOSITE: dict[Verdict, Verdict] = {"proved": "violated", "violated": "proved"}
_WORDS = {
    Invariant: "invariant",
    LoopInvariants: "loop invariant",
    NeverAccepted: "event never accepted",
    ChosenCopies: "chosen copies",
}

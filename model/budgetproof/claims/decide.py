"""The verdict on a claim."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from budgetproof.check import guarantees
from budgetproof.check.case import Case
from budgetproof.claims.claim import ArithmeticClaim, Claim, MachineClaim
from budgetproof.claims.explain import counterexample, headline, why_unproved
from budgetproof.claims.load import Sourced, blaming
from budgetproof.claims.witnesses import never
from budgetproof.kernel.designs import DesignJudge
from budgetproof.kernel.evidence import FromLemmas, Question
from budgetproof.kernel.induction import Prover, Trees
from budgetproof.kernel.judge import Judge, TreesJudge, of_whole_numbers
from budgetproof.kernel.outcome import GOALS
from budgetproof.results import Result
from budgetproof.search import thresholds
from budgetproof.search.small_trees import small_trees
from budgetproof.search.smallest import shortest, smallest
from budgetproof.search.unrolling import Unrolling
from budgetproof.semantics.figures import NeedsTreeError
from budgetproof.semantics.properties import Property
from budgetproof.semantics.trees import one_tree
from budgetproof.semantics.world import World
from budgetproof.solver import GaveUpError, Solver, Solvers, UndecidedError
from budgetproof.terms import all_of
from budgetproof.vocabulary import CAN_FINISH, MODES, InputError, Schedule


def decide_all(
    solvers: Solvers,
    prover: Prover,
    claims: Sequence[Sourced],
    *,
    canonical: bool = False,
    proposed: Mapping[str, Schedule] | None = None,
    advance: Callable[[], None] = lambda: None,
) -> list[Result]:
    """A result for each claim. `canonical` schedules take longer to find.

    A counterexample or witness that is `proposed` for a claim's id spares the search, if the
    kernel accepts it. It is then not known to be shortest.
    """
    found: dict[object, Schedule | None] = {}

    def undecided(sourced: Sourced, cause: str = "") -> Result:
        file, claim = sourced
        return Result(
            id=claim.id,
            statement=claim.statement,
            verdict="unknown",
            scope="any-tree",
            expected=claim.expected if isinstance(claim, MachineClaim) else "proved",
            source=file.name,
            reason=cause,
        )

    def one(solver: Solver, sourced: Sourced) -> Result:
        (file, claim), result = sourced, undecided(sourced)
        try:
            with blaming(file, claim.id):
                decision = _Decision(solver, prover, found, canonical, result)
                result = decision.decide(claim, (proposed or {}).get(claim.id))
        except UndecidedError as error:
            result = replace(result, reason=str(error))
        advance()
        return result

    return solvers.map(one, claims, instead=undecided)


class _Decision:
    def __init__(
        self,
        solver: Solver,
        prover: Prover,
        found: dict[object, Schedule | None],
        canonical: bool,
        result: Result,
    ) -> None:
        self.solver, self.prover, self.found, self.canonical = solver, prover, found, canonical
        self.result, self.name = result, result.id

    def decide(self, claim: Claim, proposed: Schedule | None) -> Result:
        if isinstance(claim, ArithmeticClaim):
            undecided = replace(self.result, scope="all whole numbers")
            return of_whole_numbers(self.solver, undecided, claim.holds)
        assert isinstance(claim, MachineClaim)
        return self._of_design(claim) if claim.design else self._of_any_tree(claim, proposed)

    def _of_any_tree(self, claim: MachineClaim, proposed: Schedule | None) -> Result:
        self._check_assumptions(claim)
        free = frozenset(MODES if claim.any_rules else ())
        trees = Trees(claim.rules, claim.traits, given=claim.given, free=free)
        judge, bounds = TreesJudge(self.prover, trees, claim.faults), str(claim.bounds)

        def proved(goal: Property) -> bool:
            name = f"{self.name}.{goal.name}"
            return judge.accept(self.solver, name, Question(goal), FromLemmas(claim.lemmas))

        def breaks(schedule: Schedule | None, goal: Property) -> bool:
            return bool(schedule and judge.accept(self.solver, self.name, Question(goal), schedule))

        def broken(goal: Property) -> bool:
            return breaks(proposed, goal) or breaks(self._search(claim, goal), goal)

        expects_proof = claim.expected == "proved"
        for goal in claim.goals:
            if expects_proof and proved(goal):
                continue
            if not expects_proof and breaks(proposed, goal):
                return self._judged(judge, goal, replace(self.result, scope=bounds))
            if breaks(self._search(claim, goal), goal):
                return self._judged(
                    judge, goal, replace(self.result, scope=bounds, minimal="shortest")
                )
            if expects_proof or not proved(goal):
                return self._explained(self._bounded(goal, bounds), claim, goal, trees)
        if not expects_proof:
            return judge.result(self.result, claim.goals)
        return self._witnessed(judge, claim, broken, "any-tree" if claim.goals else bounds)

    def _of_design(self, claim: MachineClaim) -> Result:
        assert claim.design
        judge = DesignJudge(self.prover, claim.design, claim.faults)
        case, result = Case(self.solver, judge, self.name), replace(self.result, scope="design")
        for goal in claim.goals:
            if GOALS.get(goal.name) is goal:
                found = guarantees.decide(case, goal.name)
                if found.failed:
                    shown = replace(result, minimal=found.minimal, reason=found.reason)
                    return self._judged(judge, goal, shown)
                if judge.finding(goal) is None:
                    return replace(
                        result, verdict="bounded", scope=found.scope, reason=found.reason
                    )
            elif self._is_broken_soon(case, goal):
                return self._judged(judge, goal, replace(result, minimal="shortest"))
            elif not self._is_proved(case, goal):
                return self._bounded(goal, "short schedules of the design")
        if claim.witness:
            return self._witnessed(judge, claim, partial(self._is_broken_soon, case), "design")
        finishing = guarantees.decide(case, CAN_FINISH)
        notes = () if finishing.witness else (f"It does not finish: {finishing.reason}.",)
        return replace(judge.result(result, claim.goals), witness=finishing.witness, notes=notes)

    def _is_proved(self, case: Case, goal: Property) -> bool:
        with suppress(NeedsTreeError):
            if case.by_lemmas(goal):
                return True
        case.search(goal, thresholds.QUICK)
        return case.judge.finding(goal) is not None

    def _check_assumptions(self, claim: MachineClaim) -> None:
        scene = small_trees(World.of(claim.rules, claim.traits), agents=1, levels=1, items=2)
        given = all_of(*(each(scene.nodes[0].figures) for each in claim.given))
        if claim.given and not self.solver.solve(f"{self.name}.given", scene.facts & given):
            raise InputError(
                f"{self.name}: its assumptions contradict each other: no root meets them"
            )

    def _search(self, claim: MachineClaim, goal: Property) -> Schedule | None:
        key = (goal, claim.rules, claim.bounds, claim.traits, claim.faults, claim.given)
        if key not in self.found:
            self.found[key] = smallest(
                self.solver,
                self.name,
                goal,
                claim.rules,
                claim.bounds,
                traits=claim.traits,
                faults=claim.faults,
                given=claim.given,
                canonical=self.canonical,
            )
        return self.found[key]

    def _is_broken_soon(self, case: Case, goal: Property) -> bool:
        """Bounded model checking, which gives a shortest run."""
        world = World.of(case.design.rules, case.profile.traits, case.judge.faults)
        run = Unrolling(one_tree(case.design.tree(), world), interchangeable=False)
        with suppress(GaveUpError):
            most = thresholds.UNROLLED_EVENTS
            found = shortest(self.solver, self.name, run, goal, most, canonical=True)
            return found is not None and case.offer(Question(goal), case.run(found[0]))
        return False

    def _judged(self, judge: Judge, goal: Property, undecided: Result) -> Result:
        """For a goal that is broken."""
        notes = () if GOALS.get(goal.name) is goal else (f"The last event breaks {goal.name}.",)
        return judge.result(replace(undecided, notes=notes), [goal])

    def _bounded(self, goal: Property, scope: str) -> Result:
        reason = f"{goal.name} does not follow from the lemmas"
        if roots := self.prover.library.roots:
            reason += f"; among them, {why_unproved(roots[0])}"
        return replace(self.result, verdict="bounded", scope=scope, reason=reason)

    def _explained(
        self, bounded: Result, claim: MachineClaim, goal: Property, trees: Trees
    ) -> Result:
        """With the counterexample to induction, if the library is whole and a proof was wanted."""
        if claim.expected != "proved" or self.prover.library.roots:
            return bounded
        failure = self.prover.why_not(self.solver, goal, trees, lemmas=claim.lemmas)
        assert failure
        return replace(bounded, reason=headline(failure), notes=tuple(counterexample(failure)))

    def _witnessed(
        self, judge: Judge, claim: MachineClaim, broken: Callable[[Property], bool], scope: str
    ) -> Result:
        assert claim.witness
        if broken(unreached := never(claim.witness)):
            return judge.result(replace(self.result, scope=scope), claim.goals, unreached)
        risk = ", so the proof may be vacuous" if claim.goals else ""
        reason = f"no schedule reaches {claim.witness.name}{risk}"
        return replace(self.result, verdict="bounded", scope=str(claim.bounds), reason=reason)

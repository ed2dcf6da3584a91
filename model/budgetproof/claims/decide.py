"""The verdict on a claim."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from inspect import signature

from budgetproof.check import guarantees as design_checks
from budgetproof.check import stuck
from budgetproof.check.case import Case
from budgetproof.check.finishing import can_finish
from budgetproof.claims.claim import ArithmeticClaim, Claim, MachineClaim
from budgetproof.claims.explain import counterexample, headline
from budgetproof.claims.load import Sourced, blaming
from budgetproof.claims.witnesses import never
from budgetproof.kernel.induction import Prover, Trees
from budgetproof.kernel.replay import replayed
from budgetproof.results import Minimal, Result
from budgetproof.search.smallest import smallest
from budgetproof.semantics.finishing import never_stuck
from budgetproof.semantics.guarantees import GUARANTEES
from budgetproof.semantics.properties import Property
from budgetproof.semantics.trees import small_trees
from budgetproof.semantics.world import World
from budgetproof.solver import GaveUpError, Solver, Solvers, UndecidedError
from budgetproof.terms import IntTerm, all_of, implies, not_
from budgetproof.vocabulary import MODES, InputError, Schedule


def decide_all(
    solvers: Solvers,
    prover: Prover,
    claims: Sequence[Sourced],
    *,
    canonical: bool = False,
    advance: Callable[[], None] = lambda: None,
) -> list[Result]:
    """A result for each claim. `canonical` schedules take longer to find."""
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
                result = _Decision(solver, prover, found, canonical, result).decide(claim)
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

    def decide(self, claim: Claim) -> Result:
        if isinstance(claim, ArithmeticClaim):
            return self._arithmetic(claim)
        assert isinstance(claim, MachineClaim)
        return self._of_design(claim) if claim.design else self._of_any_tree(claim)

    def _arithmetic(self, claim: ArithmeticClaim) -> Result:
        names = list(signature(claim.holds).parameters)
        numbers = [IntTerm(f"number{n}") for n in range(len(names))]
        whole, holds = all_of(*(x >= 0 for x in numbers)), claim.holds(*numbers)
        result = replace(self.result, scope="all whole numbers")
        if self.solver.prove(self.name, implies(whole, holds)):
            # A premise that no numbers meet would prove anything.
            if getattr(holds, "op", "") == "or" and not self.solver.confirm(
                f"{self.name}.premise",
                whole & not_(holds.args[0]),  # type: ignore[union-attr, arg-type]
            ):
                raise InputError(f"{self.name}: no numbers meet its premise")
            return replace(result, verdict="proved")
        model = self.solver.solve(self.name, whole & not_(holds))
        assert model
        values = ", ".join(f"{name} = {model(x)}" for name, x in zip(names, numbers, strict=True))
        return replace(result, verdict="violated", reason=f"false for {values}")

    def _of_any_tree(self, claim: MachineClaim) -> Result:
        self._check_assumptions(claim)
        free = frozenset(MODES if claim.any_rules else ())
        trees = Trees(claim.rules, claim.traits, given=claim.given, free=free)

        def proved(goal: Property) -> bool:
            name = f"{self.name}.{goal.name}"
            return not claim.faults and self.prover.proves(
                self.solver, goal, trees, name=name, lemmas=claim.lemmas
            )

        expects_proof = claim.expected == "proved"
        for goal in claim.goals:
            if expects_proof and proved(goal):
                continue
            if schedule := self._search(claim, goal):
                return self._violated(goal, schedule, str(claim.bounds), "shortest")
            if expects_proof or not proved(goal):
                return self._explained(self._bounded(goal, str(claim.bounds)), claim, goal, trees)
        if not expects_proof:
            return replace(self.result, verdict="proved")
        assert claim.witness
        witness = self._search(claim, never(claim.witness))
        return self._witnessed(claim, witness, "any-tree" if claim.goals else str(claim.bounds))

    def _of_design(self, claim: MachineClaim) -> Result:
        assert claim.design
        case = Case(self.solver, self.prover, claim.design, self.name, claim.faults)
        for goal in claim.goals:
            if goal is never_stuck:
                found = stuck.decide(case)
                if found.verdict != "proved":
                    outcome = {x: getattr(found, x) for x in ("verdict", "scope", "reason")}
                    return replace(self.result, counterexample=found.counterexample, **outcome)
            elif GUARANTEES.get(goal.name) is goal:
                found = design_checks.decide(case, goal.name)
                if found.counterexample:
                    return self._violated(goal, found.counterexample, "design", found.minimal)
                if found.verdict != "proved":
                    return self._bounded(goal, found.scope)
            elif schedule := self._search_design(case, goal):
                return self._violated(goal, schedule, "design", "shortest")
            elif not case.proves(goal):
                return self._bounded(goal, "short schedules of the design")
        if claim.witness:
            return self._witnessed(claim, self._search_design(case, never(claim.witness)), "design")
        finishing = can_finish(case)
        notes = () if finishing.witness else (f"It does not finish: {finishing.reason}.",)
        return replace(
            self.result, verdict="proved", scope="design", witness=finishing.witness, notes=notes
        )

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
        schedule = self.found[key]
        return schedule and replayed(self.solver, self.name, schedule, goal)

    def _search_design(self, case: Case, goal: Property) -> Schedule | None:
        try:
            events = case.shortest(goal)
        except GaveUpError:
            return None
        return replayed(self.solver, self.name, case.schedule(events), goal) if events else None

    def _violated(
        self, goal: Property, schedule: Schedule, scope: str, minimal: Minimal | None
    ) -> Result:
        guarantee = goal.name if GUARANTEES.get(goal.name) is goal else None
        return replace(
            self.result,
            verdict="violated",
            scope=scope,
            guarantee=guarantee,
            counterexample=schedule,
            minimal=minimal,
            notes=() if guarantee else (f"The last event breaks {goal.name}.",),
        )

    def _bounded(self, goal: Property, scope: str) -> Result:
        reason = f"{goal.name} does not follow from the lemmas"
        if roots := self.prover.library.roots:
            reason += f"; among them, {headline(roots[0])}"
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

    def _witnessed(self, claim: MachineClaim, witness: Schedule | None, scope: str) -> Result:
        if witness:
            return replace(self.result, verdict="proved", scope=scope, witness=witness)
        assert claim.witness
        risk = ", so the proof may be vacuous" if claim.goals else ""
        reason = f"no schedule reaches {claim.witness.name}{risk}"
        return replace(self.result, verdict="bounded", scope=str(claim.bounds), reason=reason)

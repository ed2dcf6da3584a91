"""Checking designs, on as many solvers as there are.

The work goes in stages, the most valuable first: the verdicts that come cheaply, the other
verdicts, the worst cases, the peaks and bills, and last the fixes. A run that is stopped keeps all
that it had found.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from budgetproof.checking import finishing, guarantees
from budgetproof.checking.bounds import summarise
from budgetproof.checking.case import Case
from budgetproof.checking.caveats import assumptions, caveats, default_fuel
from budgetproof.checking.relevance import applies
from budgetproof.checking.rule_fixes import rule_fixes
from budgetproof.checking.value_fixes import value_fixes
from budgetproof.designs import Design
from budgetproof.proving.induction import Prover
from budgetproof.proving.profile import Profile
from budgetproof.results import Bound, Peak, Result, Summary
from budgetproof.semantics.guarantees import ABOUT_LIMITS, GUARANTEES
from budgetproof.solver import Solver, Solvers, UndecidedError
from budgetproof.vocabulary import CAN_FINISH
from budgetproof.vocabulary import GUARANTEES as STATEMENTS

Task = tuple[Design, str]

NAMES = (*GUARANTEES, CAN_FINISH)
"""All that is decided for each design."""

_NO_FIGURE = "No single figure was shown to fix it: other limits may be passed too."
_NO_END = "No figure was shown to fix it: nothing limits the restarts, and each is billed again."


def tasks_of(designs: Sequence[Design]) -> list[Task]:
    return [(design, name) for design in designs for name in NAMES]


def check(
    solvers: Solvers, prover: Prover, tasks: Sequence[Task], *, fixes: bool = True
) -> list[Result]:
    """A result for each design and guarantee. A solver's trouble makes that one `unknown`."""
    return Checker(solvers, tasks).run(prover, fixes=fixes, summaries=False).results


@dataclass(eq=False)
class _Job:
    """One guarantee of one design."""

    design: Design
    result: Result
    open: bool = True
    """Whether another stage may still decide it."""
    trouble: str = ""
    """Why some stage did not end."""


class Checker:
    """Its `results` and `summaries` are what is known so far, from before it has run."""

    def __init__(
        self,
        solvers: Solvers,
        tasks: Sequence[Task],
        *,
        waive: Collection[str] = (),
        announce: Callable[[Result], None] = lambda _: None,
    ) -> None:
        """`announce` is given each verdict as it is reached, on any thread."""
        self._solvers, self._announce, self._waive = solvers, announce, waive
        self._jobs = [_Job(design, _unknown(name)) for design, name in tasks]
        self._profiles = {design: Profile(design) for design, _ in tasks}
        self._summaries: dict[Design, Summary] = {}
        self._summarised: set[Design] = set()
        self._troubles: dict[Design, str] = {}

    def run(self, prover: Prover, *, fixes: bool = True, summaries: bool = True) -> "Checker":
        def case(solver: Solver, design: Design, name: str) -> Case:
            return Case(solver, prover, design, name, profile=self._profiles[design])

        def stage(step: Callable[[Case, Result], Result | None], jobs: Iterable[_Job]) -> None:
            def work(solver: Solver, job: _Job) -> None:
                try:
                    result = step(case(solver, job.design, job.result.id), job.result)
                except UndecidedError as error:
                    return give_up(job, self._solvers.stopped or str(error))
                job.result = result or job.result
                if result and job.open:
                    job.open = False
                    self._announce(self._finished(job))
                return None

            def give_up(job: _Job, cause: str) -> None:
                job.trouble = job.trouble or cause

            self._solvers.map(work, jobs, instead=give_up)

        def summary(solver: Solver, design: Design) -> None:
            results = [job.result for job in self._jobs if job.design is design]
            try:
                for each in summarise(case(solver, design, "bounds"), results):
                    self._summaries[design] = each
                self._summarised.add(design)
            except UndecidedError as error:
                self._troubles[design] = str(error)

        def summarise_each(designs: Iterable[Design]) -> None:
            self._solvers.map(summary, designs if summaries else (), instead=lambda *_: None)

        with self._solvers.until_stopped():
            stage(_quickly, self._jobs)
            hard = [job for job in self._jobs if job.open and not job.trouble]
            # A hard verdict may take all the time that is left.
            summarise_each(dict.fromkeys(job.design for job in hard))
            stage(_thoroughly, hard)
            broken = [
                x for x in self._jobs if x.result.counterexample and applies(x.design, x.result)
            ]
            stage(
                _with_worst_case, (x for x in broken if GUARANTEES.get(x.result.id) in ABOUT_LIMITS)
            )
            summarise_each(self._profiles)
            for step in (_with_value_fixes, _with_rule_fixes) if fixes else ():
                stage(step, broken)
        return self

    @property
    def results(self) -> list[Result]:
        return [self._finished(job) for job in self._jobs]

    @property
    def summaries(self) -> list[Summary]:
        return [self._summary(design) for design in self._profiles]

    def _finished(self, job: _Job) -> Result:
        design, result = job.design, job.result
        notes = [*result.notes, *caveats(design, result)]
        if job.open:
            result = replace(result, reason=job.trouble or self._solvers.stopped)
        elif job.trouble:
            notes.append(f"The worst case or the fixes are incomplete: {job.trouble}")
        return replace(
            result,
            source=design.source,
            notes=tuple(notes),
            applies=applies(design, result),
            waived=result.id in self._waive or result.id in design.waive,
        )

    def _summary(self, design: Design) -> Summary:
        peaks = {kind.agent.name: Peak(limit=kind.agent.window) for kind in design.kinds}
        blank = Summary(source=design.source, peaks=peaks, tokens=Bound())
        trouble = self._troubles.get(design) or self._solvers.stopped
        reason = "" if design in self._summarised else trouble
        return replace(
            self._summaries.get(design, blank),
            warnings=design.warnings,
            assumptions=tuple(assumptions(design)),
            reason=reason,
        )


def _unknown(name: str) -> Result:
    statement = finishing.STATEMENT if name == CAN_FINISH else STATEMENTS[name]
    return Result(id=name, statement=statement, verdict="unknown", scope="design")


def _quickly(case: Case, result: Result) -> Result | None:
    if result.id == CAN_FINISH:
        return finishing.can_finish(case)
    found = guarantees.quickly(case, result.id)
    return found and _with_fuel_note(case, found)


def _thoroughly(case: Case, result: Result) -> Result:
    return _with_fuel_note(case, guarantees.thoroughly(case, result.id))


def _with_fuel_note(case: Case, result: Result) -> Result:
    return replace(result, notes=(*result.notes, *default_fuel(case, result)))


def _with_worst_case(case: Case, result: Result) -> Result:
    assert result.counterexample
    worst = guarantees.worst_case(case, result.id, result.counterexample.events)
    return replace(result, worst=worst)


def _with_value_fixes(case: Case, result: Result) -> Result:
    found, complete = value_fixes(case, result)
    notes = () if complete else ("Only the keys nearest the root were tried.",)
    if complete and result.worst and not found:
        endless = any(each.endless_bills for each in case.profile.ceilings.values())
        unlimited = endless and result.id == "spend-bounded" and case.design.rules.breaker == "off"
        notes = (_NO_END if unlimited else _NO_FIGURE,)
    return replace(result, fixes=tuple(found), notes=(*result.notes, *notes))


def _with_rule_fixes(case: Case, result: Result) -> Result:
    assert result.counterexample
    found = rule_fixes(case, result.id, result.counterexample.events)
    return replace(result, rule_fixes=tuple(found))

"""Checking designs, on as many solvers as there are.

The work goes in stages, the most valuable first: the verdicts that come cheaply, the other
verdicts, the worst cases, and last the peaks, bills and fixes. A run that is stopped keeps all
that it had found.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from budgetproof.check import bounds
from budgetproof.check.case import Case
from budgetproof.check.caveats import assumptions, caveats, default_fuel, warnings
from budgetproof.check.fixes import rule_fixes, value_fixes
from budgetproof.check.fullest import fullest_runs
from budgetproof.check.guarantees import ROWS, is_decided, judged, undecided
from budgetproof.check.relevance import applies
from budgetproof.check.remedy import remedy, rule_remedy
from budgetproof.check.stops import stops
from budgetproof.designs import Design
from budgetproof.kernel.designs import DesignJudge
from budgetproof.kernel.induction import Prover
from budgetproof.kernel.outcome import GOALS, Docket, against
from budgetproof.results import Bound, Change, Result, RuleFix, Summary
from budgetproof.search import thresholds
from budgetproof.semantics.guarantees import ABOUT_LIMITS
from budgetproof.solver import Solver, Solvers, UndecidedError
from budgetproof.vocabulary import NEVER_STUCK, Mode

Task = tuple[Design, str]
_BOUNDS = "bounds"


def tasks_of(designs: Sequence[Design]) -> list[Task]:
    return [(design, name) for design in designs for name in GOALS]


def check(
    solvers: Solvers, prover: Prover, tasks: Sequence[Task], *, fixes: bool = True
) -> list[Result]:
    """A result for each design and guarantee. A solver's trouble makes that one `unknown`."""
    return Checker(solvers, tasks).run(prover, fixes=fixes, summaries=False).results


@dataclass(eq=False)
class _Job:
    """One guarantee of one design, or its bounds."""

    design: Design
    name: str
    result: Result
    """Without the verdict, which the kernel has."""
    open: bool = True
    """Whether another stage may still add to it."""
    trouble: str = ""
    """Why some stage did not end."""
    rule_fixes: tuple[RuleFix, ...] = ()
    """Apart from the result, since they are sought while its other fixes are."""
    remedy: tuple[Change, ...] | None = None
    rule_remedy: dict[str, Mode] | None = None


_Step = Callable[[Case, _Job], None]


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
        self._jobs = [_Job(design, name, undecided(name)) for design, name in tasks]
        self._bounds = [
            _Job(design, _BOUNDS, undecided(name)) for design, name in dict(tasks).items()
        ]
        self._dockets: dict[Design, Docket] = {}
        self._cases: dict[Design, Case] = {}

    def run(
        self, prover: Prover, *, fixes: bool = True, each_fix: bool = True, summaries: bool = True
    ) -> "Checker":
        """`fixes` are a remedy for each design, and fixes for each violation by itself. Without
        `each_fix`, those are only sought for a design that has no remedy."""
        self._dockets = {x.design: Docket(DesignJudge(prover, x.design)) for x in self._bounds}
        measured = self._bounds if summaries else []
        with self._solvers.until_stopped():
            self._decide(self._quickly)
            self._share((self._prove_bounds, job) for job in measured)
            hard = {job.design for job in self._jobs if job.open}
            # A hard verdict may take all the time that is left.
            self._share((self._reach_bounds, job) for job in measured if job.design in hard)
            self._decide(self._thoroughly)
            broken = [x for x in self._jobs if (y := self._result(x)).failed and y.applies]
            self._share((self._worst_case, x) for x in broken if GOALS[x.name] in ABOUT_LIMITS)
            failing = [job for job in measured if fixes and self._needs_a_remedy(job.design)]
            last: list[tuple[_Step, _Job]] = [(self._reach_bounds, x) for x in measured if x.open]
            last += [(step, x) for x in failing for step in (self._remedy, self._rule_remedy)]
            self._share(last)
            remedied = {x.design for x in failing if (x.remedy or x.rule_remedy) and not each_fix}
            self._share(
                (step, job)
                for job in reversed(broken if fixes else ())  # The later guarantees take longest.
                if job.design not in remedied
                for step in (self._fix_by_values, self._fix_by_rules)
            )
        return self

    @property
    def results(self) -> list[Result]:
        return [self._result(job) for job in self._jobs]

    @property
    def summaries(self) -> list[Summary]:
        return [self._summary(job) for job in self._bounds]

    def _decide(self, step: _Step) -> None:
        """`never-stuck` waits for `can-finish`: what cannot finish is stuck from the start."""
        pending = [job for job in self._jobs if job.open and not job.trouble]
        self._share((step, job) for job in pending if job.name != NEVER_STUCK)
        self._share((step, job) for job in pending if job.name == NEVER_STUCK)

    def _quickly(self, case: Case, job: _Job) -> None:
        if not is_decided(case, job.name):
            job.result = ROWS[job.name].ways.quickly(case, job.result)
        if is_decided(case, job.name):
            self._close(case, job)

    def _thoroughly(self, case: Case, job: _Job) -> None:
        if not is_decided(case, job.name):
            job.result = ROWS[job.name].ways.thoroughly(case, job.result, thresholds.THOROUGH)
        self._close(case, job)

    def _close(self, case: Case, job: _Job) -> None:
        job.open = False
        job.result = _noted(job.result, default_fuel(case, self._result(job)))
        self._announce(self._result(job))
        if job.name == NEVER_STUCK and self._result(job).passed:
            job.result = _noted(job.result, stops(case))

    def _worst_case(self, case: Case, job: _Job) -> None:
        bounds.worst_case(case, GOALS[job.name])

    def _prove_bounds(self, case: Case, job: _Job) -> None:
        bounds.prove_bounds(case, self._dockets[job.design])

    def _reach_bounds(self, case: Case, job: _Job) -> None:
        if not job.trouble:
            bounds.reach_bounds(case, self._dockets[job.design])
            job.open = False

    def _needs_a_remedy(self, design: Design) -> bool:
        results = self._results_of(design)
        return len(results) == len(GOALS) and any(x.failed and x.counts for x in results)

    def _results_of(self, design: Design) -> list[Result]:
        return [self._result(job) for job in self._jobs if job.design is design]

    def _remedy(self, case: Case, job: _Job) -> None:
        with suppress(UndecidedError):  # The bounds are complete all the same.
            job.remedy = remedy(case, self._results_of(job.design))

    def _rule_remedy(self, case: Case, job: _Job) -> None:
        with suppress(UndecidedError):
            job.rule_remedy = rule_remedy(case, self._results_of(job.design))

    def _fix_by_values(self, case: Case, job: _Job) -> None:
        found, notes = value_fixes(case, self._result(job))
        job.result = _noted(replace(job.result, fixes=tuple(found)), notes)

    def _fix_by_rules(self, case: Case, job: _Job) -> None:
        job.rule_fixes = tuple(rule_fixes(case, self._result(job)))

    def _share(self, work: Iterable[tuple[_Step, _Job]]) -> None:
        def give_up(each: tuple[_Step, _Job], cause: str) -> None:
            each[1].trouble = each[1].trouble or self._solvers.stopped or cause

        def do(solver: Solver, each: tuple[_Step, _Job]) -> None:
            step, job = each
            first = Case(solver, self._dockets[job.design].judge, job.name)
            try:
                step(self._cases.setdefault(job.design, first).on(solver, job.name), job)
            except UndecidedError as error:
                give_up(each, str(error))

        self._solvers.map(do, work, instead=give_up)

    def _result(self, job: _Job) -> Result:
        design, waived = job.design, job.name in self._waive or job.name in job.design.waive
        result = replace(job.result, source=design.source, waived=waived)
        if docket := self._dockets.get(design):
            result = judged(docket, result, self._waive)
        notes = list(caveats(design, result))
        if job.open and not result.decided:
            result = replace(result, reason=job.trouble or self._solvers.stopped)
        elif job.trouble and result.failed:
            notes.append(f"The worst case or the fixes are incomplete: {job.trouble}")
        elif job.name == NEVER_STUCK and not result.applies:
            notes.append("It is only judged where can-finish holds.")
        result = replace(result, rule_fixes=job.rule_fixes, applies=applies(design, result))
        return _noted(result, notes)

    def _summary(self, job: _Job) -> Summary:
        design, docket = job.design, self._dockets.get(job.design)
        return replace(
            docket.summary() if docket else _unmeasured(design),
            fullest=fullest_runs(docket.judge) if docket else {},
            remedy=job.remedy,
            rule_remedy=job.rule_remedy,
            warnings=tuple(warnings(design)),
            assumptions=tuple(assumptions(design)),
            reason=(job.trouble or self._solvers.stopped) if job.open else "",
        )


def _unmeasured(design: Design) -> Summary:
    return Summary(
        source=design.source,
        peaks=against(design, "window", {}),
        pools=against(design, "pool", {}),
        spends=against(design, "spend", {}),
        spends_in_dollars=design.dollars,
        tokens=Bound(),
    )


def _noted(result: Result, notes: Iterable[str]) -> Result:
    return replace(result, notes=(*result.notes, *notes))

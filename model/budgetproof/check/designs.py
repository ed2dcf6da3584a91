"""Checking designs, on as many solvers as there are.

The work goes in stages, the most valuable first: the verdicts that come cheaply, the other
verdicts, the worst cases, and last the peaks, bills and fixes. A run that is stopped keeps all
that it had found.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from budgetproof.check import steps, stuck
from budgetproof.check.bounds import summarise
from budgetproof.check.case import Case
from budgetproof.check.caveats import assumptions, caveats, warnings
from budgetproof.check.relevance import applies
from budgetproof.designs import Design
from budgetproof.kernel.induction import Prover
from budgetproof.results import Bound, Peak, Result, RuleFix, Summary
from budgetproof.search.profile import Profile
from budgetproof.semantics.guarantees import GUARANTEES
from budgetproof.solver import Solver, Solvers, UndecidedError
from budgetproof.vocabulary import CAN_FINISH, NEVER_STUCK

Task = tuple[Design, str]

NAMES = (*GUARANTEES, CAN_FINISH, NEVER_STUCK)
"""All that is decided for each design."""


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
    rule_fixes: tuple[RuleFix, ...] = ()
    """Apart from the result, since they are sought while its other fixes are."""


class _Work(NamedTuple):
    do: Callable[[Solver], None]
    job: _Job | None = None


def _no_window(design: Design) -> str:
    name = design.unknown_windows[0]
    return f"the window of {name}'s model is not known; state its `window`"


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
        self._jobs = [_Job(design, steps.unknown(name)) for design, name in tasks]
        self._profiles = {design: Profile(design) for design in dict(tasks)}
        self._summaries: dict[Design, Summary] = {}
        self._summarised: set[Design] = set()
        self._troubles: dict[Design, str] = {}

    def run(self, prover: Prover, *, fixes: bool = True, summaries: bool = True) -> "Checker":
        self._prover = prover
        with self._solvers.until_stopped():
            self._decide(steps.quickly)
            if summaries:  # A hard verdict may take all the time that is left.
                hard = (x.design for x in self._jobs if x.open and self._result(x).applies)
                self._share(_Work(partial(self._summarise, x)) for x in dict.fromkeys(hard))
            self._decide(steps.thoroughly)
            broken = [x for x in self._jobs if x.result.counterexample and self._result(x).applies]
            self._stage(steps.with_worst_case, broken)
            last = [_Work(partial(self._summarise, x)) for x in self._profiles if summaries]
            for job in reversed(broken if fixes else ()):  # The later guarantees take longest.
                last.append(_Work(partial(self._advance, steps.with_value_fixes, job), job))
                last.append(_Work(partial(self._fix_by_rules, job), job))
            self._share(last)
        return self

    @property
    def results(self) -> list[Result]:
        return [self._result(job) for job in self._jobs]

    @property
    def summaries(self) -> list[Summary]:
        return [self._summary(design) for design in self._profiles]

    def _decide(self, step: steps.Step) -> None:
        """`never-stuck` waits for `can-finish`: what cannot finish is stuck from the start."""
        pending = [job for job in self._jobs if job.open and not job.trouble]
        self._stage(step, (job for job in pending if job.result.id != NEVER_STUCK))
        hopeless = {x.design for x in self._jobs if x.result.id == CAN_FINISH and x.result.failed}
        for job in self._jobs:
            if job.result.id == NEVER_STUCK and job.design in hopeless:
                job.result, job.open = stuck.MOOT, False
        self._stage(step, (job for job in pending if job.result.id == NEVER_STUCK and job.open))

    def _stage(self, step: steps.Step, jobs: Iterable[_Job]) -> None:
        self._share(_Work(partial(self._advance, step, job), job) for job in jobs)

    def _share(self, work: Iterable[_Work]) -> None:
        def give_up(each: _Work, cause: str) -> None:
            if each.job:
                each.job.trouble = each.job.trouble or cause

        self._solvers.map(lambda solver, each: each.do(solver), work, instead=give_up)

    def _advance(self, step: steps.Step, job: _Job, solver: Solver) -> None:
        if result := self._try(step, job, solver):
            job.result = result
            if job.open:
                job.open = False
                self._announce(self._result(job))

    def _fix_by_rules(self, job: _Job, solver: Solver) -> None:
        if result := self._try(steps.with_rule_fixes, job, solver):
            job.rule_fixes = result.rule_fixes

    def _try(self, step: steps.Step, job: _Job, solver: Solver) -> Result | None:
        try:
            return step(self._case(solver, job.design, job.result.id), job.result)
        except UndecidedError as error:
            job.trouble = job.trouble or self._solvers.stopped or str(error)
            return None

    def _summarise(self, design: Design, solver: Solver) -> None:
        results = [job.result for job in self._jobs if job.design is design]
        self._summarised.discard(design)
        try:
            for summary in summarise(self._case(solver, design, "bounds"), results):
                self._summaries[design] = summary
            self._summarised.add(design)
        except UndecidedError as error:
            self._troubles[design] = self._solvers.stopped or str(error)

    def _case(self, solver: Solver, design: Design, name: str) -> Case:
        return Case(solver, self._prover, design, name, profile=self._profiles[design])

    def _result(self, job: _Job) -> Result:
        design, result = job.design, job.result
        if result.id == "no-overflow" and result.verdict == "proved" and design.unknown_windows:
            result = replace(result, verdict="unknown", reason=_no_window(design))
        notes = [*result.notes, *caveats(design, result)]
        if job.open:
            result = replace(result, reason=job.trouble or self._solvers.stopped)
        elif job.trouble and result.counterexample:
            notes.append(f"The worst case or the fixes are incomplete: {job.trouble}")
        return replace(
            result,
            source=design.source,
            rule_fixes=job.rule_fixes,
            notes=tuple(notes),
            applies=result.applies and applies(design, result),
            waived=result.id in self._waive or result.id in design.waive,
        )

    def _summary(self, design: Design) -> Summary:
        peaks = {kind.original: Peak(limit=kind.agent.window) for kind in design.kinds}
        blank = Summary(source=design.source, peaks=peaks, tokens=Bound())
        trouble = self._troubles.get(design) or self._solvers.stopped
        return replace(
            self._summaries.get(design, blank),
            warnings=tuple(warnings(design)),
            assumptions=tuple(assumptions(design)),
            reason="" if design in self._summarised else trouble,
        )

"""This revision's verdicts on its claims, as many as there is time for."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from time import monotonic
from typing import Any

from budgetproof.claims import folder
from budgetproof.claims.claim import MachineClaim
from budgetproof.claims.decide import decide_all
from budgetproof.claims.load import Sourced
from budgetproof.proving.induction import Prover
from budgetproof.reports.verdicts import row_of
from budgetproof.results import Result
from budgetproof.review.alarm import alarm_after
from budgetproof.review.export.claims import claims_by_id
from budgetproof.review.protocol import Json
from budgetproof.solver import Solver, Solvers
from budgetproof.vocabulary import ContradictionError, InputError

_FIRST_AGENTS, _FIRST_EVENTS = 3, 5


class _Hurried(Solvers):
    """Starts no claim after a deadline, and lets no claim's error end the others."""

    deadline: float | None = None

    def map(self, work: Callable[[Solver, Any], Any], tasks: Iterable[Any]) -> list[Any]:
        deadline = self.deadline
        if deadline is None:
            return super().map(work, tasks)

        def attempt(solver: Solver, task: Any) -> Any:
            try:
                return work(solver, task) if monotonic() < deadline else None
            except (ContradictionError, InputError) as error:
                return error

        return super().map(attempt, tasks)


def verdicts(ids: Sequence[str], jobs: int | None, seconds: float, within: float) -> Json:
    """In order, and first within small bounds, so that no long search holds up the rest."""
    deadline, claims = monotonic() + within, claims_by_id()
    with _Hurried(jobs, seconds=seconds) as solvers, alarm_after(within, solvers.__exit__):
        prover = Prover(folder.library(solvers))
        solvers.deadline = deadline
        first = decide_all(solvers, prover, [_smaller(claims[name]) for name in ids])
        found: dict[str, Any] = dict(zip(ids, first, strict=True))
        again = [name for name in ids if _needs_whole_bounds(found[name], claims[name])]
        second = decide_all(solvers, prover, [claims[name] for name in again])
        found |= zip(again, second, strict=True)
    return {name: told for name, each in found.items() if (told := _told(each))}


def _smaller(sourced: Sourced) -> Sourced:
    file, claim = sourced
    if not isinstance(claim, MachineClaim):
        return sourced
    agents, events = (
        min(claim.bounds.agents, _FIRST_AGENTS),
        min(claim.bounds.events, _FIRST_EVENTS),
    )
    return file, replace(claim, bounds=replace(claim.bounds, agents=agents, events=events))


def _needs_whole_bounds(result: object, sourced: Sourced) -> bool:
    """A longer search may find a schedule. It cannot mend a proof."""
    claim = sourced[1]
    return (
        isinstance(result, Result)
        and isinstance(claim, MachineClaim)
        and result.verdict == "bounded"
        and not claim.design
        and (claim.expected == "violated" or result.reason.startswith("no schedule reaches"))
    )


def _told(result: Result | Exception | None) -> Json:
    if isinstance(result, Exception):
        verdict = "contradicted" if isinstance(result, ContradictionError) else "in error"
        return {"verdict": verdict, "detail": [str(result)]}
    if result is None or result.verdict == "unknown":
        return None
    row = row_of(result)
    return {"verdict": result.verdict, "detail": row.lines or [row.summary]}

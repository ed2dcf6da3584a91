"""Deciding claims."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from budgetproof.claims import folder
from budgetproof.claims.claim import Claim, MachineClaim
from budgetproof.claims.decide import decide_all
from budgetproof.claims.load import Sourced
from budgetproof.claims.record import recorded_runs
from budgetproof.reports.verdicts import row_of
from budgetproof.results import Result
from budgetproof.review import protocol
from budgetproof.review.export import answers
from budgetproof.review.export.statements import by_id
from budgetproof.solver import Solver, Solvers
from budgetproof.vocabulary import (
    ContradictionError,
    InputError,
)


class _Tolerant(Solvers):
    """One claim's error is its outcome, and does not end the others."""

    def map(self, work: Callable[..., Any], tasks: Iterable[Any], **options: Any) -> list[Any]:
        def tried(solver: Solver, task: Any) -> Any:
            try:
                return work(solver, task)
            except (ContradictionError, InputError) as error:
                if not (isinstance(task, tuple) and isinstance(task[-1], Claim)):
                    raise
                return error

        return super().map(tried, tasks, **options)


@answers
def verdicts(
    ids: list[str], jobs: int | None, seconds: float, within: float
) -> dict[str, protocol.Verdict]:
    """In order, and first within small bounds, so that no long search holds up the rest.

    A stored fixture is only a proposal: the kernel replays it on this revision.
    """
    found: dict[str, Result | Exception] = {}
    with _Tolerant(jobs, seconds=seconds, within=within) as solvers:
        prover, chosen = folder.prover(solvers), [by_id()[name] for name in ids]
        stored, small = recorded_runs(x for _, x in chosen), list(map(_smaller, chosen))
        found |= zip(ids, decide_all(solvers, prover, small, proposed=stored), strict=True)
        again = [each for each in chosen if _needs_whole_bounds(found[each[1].id], each[1])]
        found |= zip((x.id for _, x in again), decide_all(solvers, prover, again), strict=True)
    told: dict[str, protocol.Verdict] = {}
    for name, each in found.items():
        if isinstance(each, Exception):
            verdict = "contradicted" if isinstance(each, ContradictionError) else "in error"
            told[name] = {"verdict": verdict, "detail": [str(each)]}
        elif each.verdict != "unknown":
            row = row_of(each)
            told[name] = {"verdict": each.verdict, "detail": row.lines or [row.summary]}
    return told


def _smaller(sourced: Sourced) -> Sourced:
    file, claim = sourced
    if not isinstance(claim, MachineClaim):
        return sourced
    agents, length = min(claim.bounds.agents, 3), min(claim.bounds.events, 5)
    return file, replace(claim, bounds=replace(claim.bounds, agents=agents, events=length))


def _needs_whole_bounds(result: object, claim: Claim) -> bool:
    """A longer search may find a schedule. It cannot mend a proof."""
    return (
        isinstance(result, Result)
        and isinstance(claim, MachineClaim)
        and result.verdict == "bounded"
        and not claim.design
        and (claim.expected == "violated" or result.reason.startswith("no schedule reaches"))
    )

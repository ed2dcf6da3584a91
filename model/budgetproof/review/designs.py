"""Comparing two designs: guarantees lost or won, and how each worst case moved."""

from collections.abc import Iterator, Sequence

from budgetproof.checking.designs import check, tasks_of
from budgetproof.designs import Design
from budgetproof.fixtures import replay
from budgetproof.proving.induction import Prover
from budgetproof.reports.verdicts import result_json, row_of
from budgetproof.results import Result, Worst
from budgetproof.review.findings import Finding
from budgetproof.semantics.guarantees import ABOUT_LIMITS, GUARANTEES
from budgetproof.solver import Solvers
from budgetproof.vocabulary import Schedule


def compare_designs(solvers: Solvers, prover: Prover, old: Design, new: Design) -> list[Finding]:
    tasks = tasks_of([old, new])
    results = list(zip(tasks, check(solvers, prover, tasks, fixes=False), strict=True))
    before, after = ({x.id: x for (of, _), x in results if of is each} for each in (old, new))
    findings = [_finding(name, before.get(name), after.get(name), old) for name in before | after]
    return [*findings, *_limits(old, new)]


def _limits(old: Design, new: Design) -> Iterator[Finding]:
    """A guarantee is easier to prove against a looser limit, and says nothing without one."""
    now = new.keys()
    places = {key.rpartition(".")[0] for key in now}
    for key, limit in old.keys().items():
        place, _, figure = key.rpartition(".")
        if figure in ("window", "pool", "spend") and place in places:
            if key not in now:
                yield Finding("limits", key, "removed", True, f"{limit:,}, and now no limit")
            elif now[key] > limit:
                yield Finding("limits", key, "raised", False, f"{limit:,}, and now {now[key]:,}")


def _finding(name: str, old: Result | None, new: Result | None, design: Design) -> Finding:
    change, weaker, summary = _change(old, new)
    detail: Sequence[str] = ()
    if new and weaker is not False:
        detail = row_of(new).lines or [row_of(new).summary]
        if new.counterexample:
            detail = [*detail, *_in_old_design(new.counterexample, design)]
    facts = {"old": old and result_json(old), "new": new and result_json(new)}
    return Finding("guarantees", name, change, weaker, summary, detail, facts)


def _change(old: Result | None, new: Result | None) -> tuple[str, bool | None, str]:
    if new is None:
        assert old
        if old.id == "spend-bounded" and old.verdict == "proved":
            return "lost", True, "proved, and now no spend has a limit"
        return "no longer applies", False, f"{old.verdict}, and now nothing can break it"
    moved = f"{old.verdict if old else 'did not apply'}, and now {new.verdict}"
    if new.verdict == "proved":
        return (
            ("kept", False, "proved") if old and old.verdict == "proved" else ("won", False, moved)
        )
    if new.verdict != "unknown" and (old.verdict == "proved" if old else new.decided):
        return "lost", True, moved
    if not (old and old.decided and new.decided):
        return "undecided", None, moved
    if old.worst and new.worst:
        return _worst_case(old.worst, new.worst)
    if GUARANTEES.get(new.id) in ABOUT_LIMITS:
        return "undecided", None, "violated in both, and a worst case is missing"
    return "still violated", False, ""


def _worst_case(old: Worst, new: Worst) -> tuple[str, bool | None, str]:
    """A worst case that is not exact is a lower bound, which can show only one direction."""
    before, after = (each.tokens - each.limit for each in (old, new))
    words = (
        f"{'' if x.exact else 'at least '}{x.tokens:,} of {x.limit:,} at {x.agent}"
        for x in (old, new)
    )
    summary = "worst case {}, and now {}".format(*words)
    if after > before and old.exact:
        return "worse", True, summary
    if after <= before and new.exact:
        return "better" if after < before else "still violated", False, summary
    return "undecided", None, summary


def _in_old_design(schedule: Schedule, design: Design) -> Iterator[str]:
    """Where the old design stops a schedule of the new one. Copies go by their number."""
    steps = replay(Schedule(design.tree(), design.rules, schedule.events))
    for number, (event, step) in enumerate(zip(schedule.events, steps, strict=True)):
        if step.skipped:
            yield f"In the old design, event {number} is not possible: {step.skipped}"
            return
        if step.event.refused != event.refused:
            fate = f"refused by {step.event.refused}" if step.event.refused else "accepted"
            yield f"In the old design, event {number} is {fate}"
            return
    broken = "; ".join(breach.reason for breach in steps[-1].breaches) or "nothing breaks"
    yield f"In the old design, the same events can happen: {broken}"

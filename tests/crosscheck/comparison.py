"""The verdicts of `check` beside the truth that the explorer finds."""

from collections import Counter
from dataclasses import dataclass

from budgetproof.check.designs import Checker, check, tasks_of
from budgetproof.editing.keys import with_value
from budgetproof.kernel.designs import DesignJudge
from budgetproof.kernel.evidence import Question
from budgetproof.reference import Run
from budgetproof.semantics.finishing import never_stuck
from budgetproof.semantics.guarantees import ABOUT_LIMITS, GUARANTEES
from budgetproof.vocabulary import CAN_FINISH, NEVER_STUCK, NONE
from tests.crosscheck.explorer import explore
from tests.kernel.offers import by_any_proof

_PROGRESS = (CAN_FINISH, NEVER_STUCK)


@dataclass(frozen=True)
class Row:
    """One thing that `check` said of a guarantee."""

    guarantee: str
    said: str
    truth: str
    """`right`, `wrong` or `open`; after an undecided verdict, `holds`, `fails` or `open`.

    A bound is `short` if it is true, but should have been exact.
    """


def compare(solvers, prover, design, *, fixes=False):
    """A row for each verdict, worst case, fix, peak and bill."""
    search = _search(design)
    checker = Checker(solvers, tasks_of([design])).run(prover, fixes=fixes)

    def unproved(solver, name):
        """`check` stops at a counterexample, which could hide that a proof shows too much."""
        goal = GUARANTEES[name]
        question = Question(goal, None, search.excess[name] - 1 if goal in ABOUT_LIMITS else 0)
        proved = by_any_proof(solver, DesignJudge(prover, design), question)
        return Row(name, "no proof of a breach", "wrong" if proved else "right")

    rows = judge(design, checker.results, search) + bounds(design, *checker.summaries, search)
    rows += solvers.map(unproved, list(search.excess))
    return rows + _unproved_progress(solvers, prover, design, rows)


def compare_progress(solvers, prover, design, *, fixes=False):
    """The rows of `can-finish` and `never-stuck` alone."""
    results = check(solvers, prover, [(design, x) for x in _PROGRESS], fixes=fixes)
    rows = judge(design, results, None)
    return rows + _unproved_progress(solvers, prover, design, rows)


def _unproved_progress(solvers, prover, design, rows):
    """Where a design can get stuck, every proof that it cannot has to fail."""

    def unproved(solver):
        clean = DesignJudge(prover, design).of_clean_runs
        proved = by_any_proof(solver, clean, Question(never_stuck))
        return Row(NEVER_STUCK, "no proof of a breach", "wrong" if proved else "right")

    # A design that cannot finish may still end each of its runs in a stop.
    dead_ends = ("violated",) if design.rules.end_on_refusal else ("violated", "moot")
    stuck = any(x.guarantee == NEVER_STUCK and x.said in dead_ends for x in rows)
    return [solvers.run(unproved)] if stuck else []


def compare_larger(solvers, prover, design, rows):
    """A row for each verdict on a design whose figures are a multiple of those that `rows` judge.

    No search can cover it. But a run of the smaller design, multiplied, is a run of this one,
    unless a depth split rounds its pools differently. A stuck run may no longer be stuck.
    """
    has_run = {
        row.guarantee
        for row in rows
        if row.said == ("proved" if row.guarantee == CAN_FINISH else "violated")
        and row.guarantee != NEVER_STUCK
        and not any("/" in kind.agent.name for kind in design.kinds)
    }
    return [
        Row(x.id, *_verdict(x.verdict, x.id == CAN_FINISH if x.id in has_run else None))
        for x in check(solvers, prover, tasks_of([design]), fixes=False)
    ]


def bounds(design, summary, search):
    """With no rules a peak must be exact, and so must the bill if nothing compacts or restarts."""
    agents = [kind.agent for kind in design.kinds]
    free = design.rules == NONE
    plain = free and not any(x.compact_at is not None or x.may_fail for x in agents)
    peaks = Counter()
    for kind in design.kinds:  # A rerun counts as its original.
        peaks[kind.original] = max(peaks[kind.original], search.peaks[kind.agent.name])
    found = [("peak", x, peaks[kind], search, free) for kind, x in summary.peaks.items()]
    units = [("bill", summary.tokens, design.in_tokens())]
    units += [("dollars", summary.dollars, design.in_dollars())] if summary.dollars else []
    for what, bound, billed in units:
        seen = search if billed is design else _search(billed)
        found.append((what, bound, seen.bill, seen, plain))
    return [Row("", *_bound(*each)) for each in found]


def _bound(what, bound, seen, search, promised):
    said = f"exact {what}" if bound.exact else f"inexact {what}"
    if bound.at_most is not None and seen > bound.at_most:
        return said, "wrong"
    if search.complete and bound.reached > seen:
        return said, "wrong"
    if promised and not bound.exact:
        return f"{said}, against a promise", "short"
    return said, "right" if search.complete else "open"


def judge(design, results, search):
    rows = []
    for result in results:
        if result.id == NEVER_STUCK and result.verdict == "violated":
            rows.append(Row(result.id, *_stuck(design, result)))
        else:
            holds = _holds(design, result.id, search)
            if holds is None and result.counterexample:
                holds = not _breaks(design, result)
            rows.append(Row(result.id, *_verdict(result.verdict, holds)))
        if result.worst:
            rows.append(Row(result.id, *_worst(result, search)))
        rows += [Row(result.id, *each) for each in _fixes(design, result)]
    return rows


def _search(design, **options):
    return explore(design.tree(), design.rules, **options)


def _holds(design, name, search=None):
    """`None` if the search was cut short before it could tell."""
    if name in _PROGRESS:
        smooth = _search(design.resuming.at_full_price, smooth=True, whole=name == NEVER_STUCK)
        return smooth.never_stuck if name == NEVER_STUCK else smooth.finishes
    search = search or _search(design)
    return False if name in search.excess else search.complete or None


def _stuck(design, result):
    """No run may end after its schedule. If it is `moot` and has none, no run may finish."""
    if not result.counterexample:
        return "moot", _marked(_search(design.resuming.at_full_price, smooth=True).finishes, False)
    ends = _search(
        design.resuming.at_full_price, smooth=True, after=result.counterexample.events
    ).ends
    return "violated", _marked(ends, False)


def _breaks(design, result):
    run = Run(design.tree(), design.rules)
    outcomes = [run.apply(event) for event in result.counterexample.events]
    return any(breach.guarantee == result.id for breach in outcomes[-1].breaches)


def _marked(holds, claimed):
    return "open" if holds is None else "right" if holds == claimed else "wrong"


def _verdict(verdict, holds):
    if verdict in ("proved", "violated"):
        return verdict, _marked(holds, verdict == "proved")
    return verdict, {True: "holds", False: "fails", None: "open"}[holds]


def _worst(result, search):
    worst, seen = result.worst, search.excess.get(result.id, 0)
    excess, said = worst.tokens - worst.limit, "exact worst" if worst.exact else "inexact worst"
    if (worst.exact and seen > excess) or (search.complete and excess > seen):
        return said, "wrong"
    return said, "right" if search.complete else "open"


def _fixes(design, result):
    for fix in result.fixes:
        yield from _fixed("fix", with_value(design, fix.key, fix.value), result.id, fix.can_finish)
        if fix.nearest:
            nearer = with_value(design, fix.key, fix.value + (-1 if fix.raises else 1))
            yield "nearest", _marked(_holds(nearer, result.id), False)
    for fix in result.rule_fixes:
        stricter = design.with_rules(design.rules.but(**fix.rules))
        yield from _fixed("rule fix", stricter, result.id, fix.can_finish)


def _fixed(said, design, name, can_finish):
    yield said, _marked(_holds(design, name), True)
    verdict, truth = _verdict(can_finish, _holds(design, CAN_FINISH))
    yield f"can-finish {verdict} after a fix", truth

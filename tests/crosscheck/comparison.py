"""The verdicts of `check` beside the truth that the explorer finds."""

from dataclasses import dataclass

from budgetproof.checking.case import Case
from budgetproof.checking.designs import check
from budgetproof.reference import Run
from budgetproof.semantics.guarantees import ABOUT_LIMITS, GUARANTEES
from budgetproof.vocabulary import CAN_FINISH
from tests.crosscheck.explorer import explore


@dataclass(frozen=True)
class Row:
    """One thing that `check` said of a guarantee."""

    guarantee: str
    said: str
    truth: str
    """`right`, `wrong` or `open`; after an undecided verdict, `holds`, `fails` or `open`."""


def compare(solvers, prover, design, *, fixes=False):
    """A row for each verdict, worst case and fix."""
    tasks = [(design, name) for name in (*GUARANTEES, CAN_FINISH)]
    search = _search(design)

    def unproved(solver, name):
        """`check` stops at a counterexample, which could hide that an engine proves too much."""
        margin = search.excess[name] - 1 if GUARANTEES[name] in ABOUT_LIMITS else 0
        proved = Case(solver, prover, design, name).proves(GUARANTEES[name], margin)
        return Row(name, "no proof of a breach", "wrong" if proved else "right")

    rows = judge(design, check(solvers, prover, tasks, fixes=fixes), search)
    return rows + solvers.map(unproved, list(search.excess))


def judge(design, results, search):
    rows = []
    for result in results:
        finishing = result.id == CAN_FINISH
        holds = _finishes(design) if finishing else _holds(search, result.id)
        if holds is None and result.counterexample:
            holds = not _breaks(design, result)
        rows.append(Row(result.id, *_verdict(result.verdict, holds)))
        if result.worst:
            rows.append(Row(result.id, *_worst(result, search)))
        rows += [Row(result.id, *each) for each in _fixes(design, result)]
    return rows


def _search(design, **options):
    return explore(design.tree(), design.rules, **options)


def _holds(search, name):
    """`None` if the search was cut short and saw no breach."""
    return False if name in search.excess else search.complete or None


def _finishes(design):
    search = _search(design, smooth=True)
    return search.finishes or (False if search.complete else None)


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
        yield from _fixed("fix", design.with_value(fix.key, fix.value), result.id, fix.can_finish)
        if fix.nearest:
            nearer = design.with_value(fix.key, fix.value + (-1 if fix.raises else 1))
            yield "nearest", _marked(_holds(_search(nearer), result.id), False)
    for fix in result.rule_fixes:
        stricter = design.with_rules(design.rules.but(**fix.rules))
        yield from _fixed("rule fix", stricter, result.id, fix.can_finish)


def _fixed(said, design, name, can_finish):
    yield said, _marked(_holds(_search(design), name), True)
    verdict, truth = _verdict(can_finish, _finishes(design))
    yield f"can-finish {verdict} after a fix", truth

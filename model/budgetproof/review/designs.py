"""Comparing two designs: their peaks and bills, their guarantees, and their limits."""

from collections.abc import Iterator
from dataclasses import asdict
from fractions import Fraction
from itertools import product

from budgetproof.check.designs import Checker, tasks_of
from budgetproof.claims import folder
from budgetproof.designs import Design
from budgetproof.fixtures import replay
from budgetproof.reports.answers import summary_json
from budgetproof.reports.phrases import amount
from budgetproof.reports.verdicts import result_json, row_of
from budgetproof.results import Bound, Peak, Result, Summary, Worst
from budgetproof.review.findings import Finding
from budgetproof.semantics.guarantees import ABOUT_LIMITS, GUARANTEES
from budgetproof.solver import Solvers
from budgetproof.validation import dotted
from budgetproof.vocabulary import Agent, Schedule
from budgetproof.vocabulary.blocks import REPLAYED, length

_Change = tuple[str, bool | None, str]


def compare_designs(
    solvers: Solvers, old: Design, new: Design, max_growth: Fraction | None = None
) -> list[Finding]:
    """`max_growth` is the part of the old bill by which the new one may be higher."""
    checker = Checker(solvers, tasks_of([old, new]))
    with solvers.until_stopped():
        checker.run(folder.prover(solvers), fixes=False)
    results, (before, after) = checker.results, checker.summaries
    pairs = zip(results[: len(results) // 2], results[len(results) // 2 :], strict=True)
    successors = _successors(old, new)
    return [
        *_peaks(before, after, successors),
        *_bills(before, after, max_growth),
        *(_guarantee(x, y, old) for x, y in pairs if x.applies or y.applies),
        *_limits(old, new, successors),
    ]


def _successors(old: Design, new: Design) -> dict[str, str]:
    """The new name of each kind that stays.

    A kind that is gone counts as renamed to the most similar new kind, if one is left. The same
    parent weighs more than the same figures.
    """
    before, after = ({x.agent.name: x.agent for x in each.kinds} for each in (old, new))
    found = {name: name for name in before if name in after}

    def likeness(one: Agent, other: Agent) -> tuple[bool, int]:
        figures = asdict(one).items() & asdict(other).items()
        return found.get(one.parent or "") == other.parent, len(figures)

    gone, came = [x for x in before if x not in after], [x for x in after if x not in before]
    for name in gone[: len(came)]:
        found[name] = max(came, key=lambda other: likeness(before[name], after[other]))
        came.remove(found[name])
    return found


def _peaks(old: Summary, new: Summary, successors: dict[str, str]) -> Iterator[Finding]:
    def told(peak: Peak | None) -> str:
        window = f" of {peak.limit:,}" if peak and peak.limit is not None else ""
        return _at_most(peak) + window

    formerly = {now: then for then, now in successors.items()}
    kinds = [(formerly.get(name), name) for name in new.peaks]
    for then, now in [*kinds, *((name, None) for name in old.peaks if name not in successors)]:
        before, after = old.peaks.get(then or ""), new.peaks.get(now or "")
        renamed = f" as {then}" if then and now and then != now else ""
        summary = f"{told(before)}{renamed}, and now {told(after)}"
        facts = {"old": before and asdict(before), "new": after and asdict(after)}
        yield Finding("peaks", now or then or "", _moved(before, after), False, summary, (), facts)


def _bills(old: Summary, new: Summary, max_growth: Fraction | None) -> Iterator[Finding]:
    """The gate is on the proved bound: in dollars if both designs have prices, else in tokens."""
    gated = "dollars" if old.dollars and new.dollars else "tokens"
    for unit, before, after in (
        ("tokens", old.tokens, new.tokens),
        ("dollars", old.dollars, new.dollars),
    ):
        if not (before or after):
            continue
        summary = ", and now ".join(_at_most(x, dollars=unit == "dollars") for x in (before, after))
        then, now = (each.at_most if each else None for each in (before, after))
        if then and now is not None and now != then:
            summary += f": {float(Fraction(now - then, then)):+,.1%}"
        weaker: bool | None = False
        if max_growth is not None and unit == gated:
            summary += f"; --max-growth is {float(max_growth * 100):g}%"
            if cause := old.reason or new.reason:
                weaker, summary = None, f"{summary}; {cause}"
            elif then is None:
                weaker = None if now is None else False
            else:
                weaker = now is None or now > then * (1 + max_growth)
        facts = {"old": summary_json(old)[unit], "new": summary_json(new)[unit]}
        yield Finding("bill", unit, _moved(before, after), weaker, summary, (), facts)


def _at_most(bound: Bound | None, *, dollars: bool = False) -> str:
    if bound is None or bound.at_most is None:
        return "no bound" if bound else "none"
    figure = amount(bound.at_most, dollars=dollars, round_up=True)
    return figure if bound.exact else f"at most {figure}"


def _moved(old: Bound | None, new: Bound | None) -> str:
    if old is None or new is None:
        return "removed" if old else "added"
    if new.at_most is None:
        return "unbounded"
    if old.at_most is None or new.at_most < old.at_most:
        return "lower"
    return "higher" if new.at_most > old.at_most else "unchanged"


def _limits(old: Design, new: Design, successors: dict[str, str]) -> Iterator[Finding]:
    """A guarantee is easier to prove against a looser limit, and says nothing without one."""
    now = {kind.agent.name: kind.agent for kind in new.kinds}
    # Delegates and reruns have no limits of their own.
    stated = [kind.agent for kind in old.kinds if kind.agent.name in old.written]
    for agent, figure in product(stated, ("window", "pool", "spend")):
        if getattr(agent, figure) is not None and agent.name in successors:
            key, other = dotted("agents", agent.name, figure), now[successors[agent.name]]
            before, after = (getattr(each, figure) for each in (agent, other))
            units = [figure == "spend" and each.dollars for each in (old, new)]
            renamed = "" if other.name == agent.name else f" in {other.name}"
            told = "no limit" if after is None else amount(after, dollars=units[1])
            summary = f"{amount(before, dollars=units[0])}, and now {told}{renamed}"
            if after is None:
                yield Finding("limits", key, "removed", True, summary)
            elif after > before or units[0] != units[1]:
                yield Finding(
                    "limits", key, "changed" if units[0] != units[1] else "raised", False, summary
                )


def _guarantee(old: Result, new: Result, design: Design) -> Finding:
    change, weaker, summary = _change(old, new)
    if new.waived:
        # A change cannot excuse itself by a waiver that it brings along.
        weaker, summary = (
            False if old.waived else weaker,
            f"{summary}; {'' if old.waived else 'newly '}waived",
        )
    detail = []
    if weaker is not False and new.verdict != "proved":
        detail = row_of(new).lines or [row_of(new).summary]
        detail += [_in_old_design(new.counterexample, design)] if new.counterexample else []
    facts = {"old": result_json(old), "new": result_json(new)}
    return Finding("guarantees", new.id, change, weaker, summary.removeprefix("; "), detail, facts)


def _change(old: Result, new: Result) -> _Change:
    moved = f"{old.verdict if old.applies else 'did not apply'}, and now {new.verdict}"
    if new.verdict == "proved" and not new.applies:
        if old.id == "spend-bounded" and old.verdict == "proved":
            return "lost", True, "proved, and now no spend has a limit"
        return "no longer applies", False, f"{old.verdict}, and now nothing can break it"
    if new.verdict == "proved":
        kept = old.applies and old.verdict == "proved"
        return ("kept", False, "proved") if kept else ("won", False, moved)
    if old.verdict == "proved" and (new.decided or (old.applies and new.verdict == "bounded")):
        return "lost", True, moved
    if not (old.decided and new.decided):
        return "undecided", None, moved
    if old.worst and new.worst and old.worst.dollars == new.worst.dollars:
        return _worst_case(old.worst, new.worst)
    if GUARANTEES.get(new.id) in ABOUT_LIMITS:
        return "undecided", None, "violated in both, with no worst cases to compare"
    return "still violated", False, ""


def _worst_case(old: Worst, new: Worst) -> _Change:
    """A worst case that is not exact is a lower bound, which can show only one direction."""
    before, after = (each.tokens - each.limit for each in (old, new))
    words = (
        f"{'' if x.exact else 'at least '}{amount(x.tokens, dollars=x.dollars)}"
        f" of {amount(x.limit, dollars=x.dollars)} at {x.agent}"
        for x in (old, new)
    )
    summary = "worst case {}, and now {}".format(*words)
    if after > before and old.exact:
        return "worse", True, summary
    if after <= before and new.exact:
        return "better" if after < before else "still violated", False, summary
    return "undecided", None, summary


def _in_old_design(schedule: Schedule, design: Design) -> str:
    """Where the old design stops a schedule of the new one. Copies go by their number."""
    events = schedule.events[:REPLAYED]
    steps = replay(Schedule(design.tree(), design.rules, tuple(events)))
    for number, (event, step) in enumerate(zip(events, steps, strict=True)):
        if step.skipped:
            return f"In the old design, event {number} is not possible: {step.skipped}"
        if step.event.refused != event.refused:
            return f"In the old design, event {number} is {step.fate}"
    if len(events) < sum(map(length, schedule.events)):
        return f"In the old design, the first {len(events):,} events can happen too"
    broken = "; ".join(breach.reason for breach in steps[-1].breaches) or "nothing breaks"
    return f"In the old design, the same events can happen: {broken}"

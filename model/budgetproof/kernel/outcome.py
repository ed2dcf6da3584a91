"""From what a design's judge has accepted to its results, its bounds and the exit code."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import cast

from budgetproof.designs import Design
from budgetproof.kernel.designs import DesignJudge
from budgetproof.kernel.evidence import Evidence, LoopInvariants, NeverAccepted, Question
from budgetproof.kernel.replay import acting_part
from budgetproof.kernel.runs import copies_of
from budgetproof.reference import Run as Reference
from budgetproof.results import Bound, Peak, Result, Summary, Worst
from budgetproof.semantics.figures import Figures
from budgetproof.semantics.finishing import can_finish, never_stuck
from budgetproof.semantics.guarantees import (
    ABOUT_LIMITS,
    GUARANTEES,
    bill,
    ledger_exact,
    no_overflow,
    own_bill,
    peak,
    pool_peak,
    spend_bounded,
    terminates,
)
from budgetproof.semantics.properties import Property
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.turns import price
from budgetproof.solver import Solver
from budgetproof.vocabulary import Agent, ContradictionError, Schedule
from budgetproof.vocabulary.blocks import REPLAYED
from budgetproof.vocabulary.copies import Copies

GOALS = {**GUARANTEES, can_finish.name: can_finish, never_stuck.name: never_stuck}
"""All that is decided of each design."""


class _ByCeilings(DesignJudge):
    """For bills that must hold also where a limit that this design lacks refuses calls.

    Such a refusal can leave room for a dearer run. The ceilings allow for any refusal, but an
    invariant or a premise of this design need not.
    """

    def _check(
        self, solver: Solver, name: str, question: Question, evidence: Evidence
    ) -> tuple[str, ...]:
        of_bills = question.goal in (bill, own_bill) and evidence in self.prover.library.theorems
        if of_bills or isinstance(evidence, LoopInvariants | NeverAccepted):
            return super()._check(solver, name, question, evidence)
        return ()


class Docket:
    """A design's judge, and a second one for its bill in the other unit if it has prices."""

    def __init__(self, judge: DesignJudge) -> None:
        self.design, self.judge = judge.design, judge
        self._repriced = 0

    @cached_property
    def in_other_unit(self) -> DesignJudge | None:
        """It has no `spend` limit."""
        other = self.design.in_tokens() if self.design.dollars else self.design.in_dollars()
        judge = _ByCeilings if self.limits_bind else DesignJudge
        return judge(self.judge.prover, other) if other else None

    @property
    def limits_bind(self) -> bool:
        """Whether a `spend` may stop a run that the design in the other unit allows."""
        rules = self.design.rules
        checks = rules.call_check != "off" or rules.reserve_calls
        return checks and any(kind.agent.spend is not None for kind in self.design.kinds)

    def reprice(self) -> None:
        """Add up what the calls of the dearest run so far are billed in the other unit."""
        dearest = self.judge.reached(bill, self.design.kinds[0].agent.name).schedule
        if dearest and (other := self.in_other_unit):
            self._repriced = sum(
                _repriced(dearest, copies_of(self.design), copies_of(other.design))
            )

    def result(self, undecided: Result, waive: Collection[str] = ()) -> Result:
        """The verdict on the guarantee that an undecided result names."""
        design, goal = self.design, GOALS[undecided.id]
        result = self.judge.result(undecided, [goal])
        if goal is no_overflow and result.verdict == "proved" and design.unknown_windows:
            cause = f"the window of {design.unknown_windows[0]}'s model is not known"
            result = replace(undecided, verdict="unknown", reason=f"{cause}; state its `window`")
        if goal is terminates and result.verdict == "proved" and self._has_no_end():
            cause = "no guard limits its restarts or delegates; state `fuel`, `retries` or `depth`"
            result = replace(undecided, verdict="unknown", reason=cause)
        high = self.judge.reached(goal)
        if result.counterexample and goal in ABOUT_LIMITS and (breach := high.breach):
            worst = Worst(
                agent=breach.agent,
                tokens=breach.tokens or 0,
                limit=breach.limit or 0,
                exact=self.judge.margin(goal) == high.amount,
                dollars=goal is spend_bounded and design.dollars,
            )
            result = replace(result, worst=worst)
        # Books that are not kept cannot be wrong, and what cannot finish is told only once.
        moot = goal is never_stuck and result.verdict == "violated" and not result.counterexample
        applies = design.rules.keeps_books if goal is ledger_exact else not moot
        waived = result.id in waive or result.id in design.waive
        return replace(result, source=design.source, applies=applies, waived=waived)

    def _has_no_end(self) -> bool:
        """Without a `fuel` at the root, `terminates` would hold of a run that never ends."""
        root = self.design.kinds[0].agent
        if root.fuel is not None:
            return False
        return self.judge.endless or (self.judge.kinds.ceilings[root.name].endless == 0) is not True

    def summary(self) -> Summary:
        design, other = self.design, self.in_other_unit
        peaks = against(design, "window", peaks_of(self.judge))
        pools = against(design, "pool", pools_of(self.judge))
        spends = against(design, "spend", bills_of(self.judge))
        bills = {design.dollars: bill_of(self.judge)}
        if other:
            found = bill_of(other)
            bills[not design.dollars] = (
                replace(found, reached=self._repriced) if self.limits_bind else found
            )
        for bound in (*peaks.values(), *pools.values(), *spends.values(), *bills.values()):
            if bound.at_most is not None and bound.reached > bound.at_most:
                raise ContradictionError(
                    f"{design.source}: an amount is proved to stay within {bound.at_most:,},"
                    f" but a replayed run reaches {bound.reached:,}"
                )
        return Summary(
            source=design.source,
            peaks=peaks,
            pools=pools,
            spends=spends,
            spends_in_dollars=design.dollars,
            tokens=bills[False],
            dollars=bills[True] if design.in_dollars() else None,  # Else a call has no price.
        )


def against(design: Design, figure: str, bounds: Mapping[str, Bound]) -> dict[str, Peak]:
    """The bounds of the kinds that have some limit, beside it. Every kind has a window's."""
    found: dict[str, Peak] = {}
    for kind in design.kinds:
        limit, bound = getattr(kind.agent, figure), bounds.get(kind.agent.name, Bound())
        if limit is not None or figure == "window":
            same = found.get(kind.original, Peak(at_most=0))  # A rerun counts as its original.
            found[kind.original] = Peak(
                at_most=None
                if bound.at_most is None or same.at_most is None
                else max(bound.at_most, same.at_most),
                reached=max(bound.reached, same.reached),
                limit=limit,
            )
    return found


def peaks_of(judge: DesignJudge) -> dict[str, Bound]:
    """For each kind. A window or a pool that is proved to hold, give or take, is a bound too."""
    return {
        agent.name: _held(judge, peak, agent.name, _least(agent.window, pool))
        for agent, pool in _tightest_pools(judge.design)
    }


def pools_of(judge: DesignJudge) -> dict[str, Bound]:
    """For each kind that has a pool, what its subtree holds."""
    return {
        agent.name: _held(judge, pool_peak, agent.name, pool)
        for agent, pool in _tightest_pools(judge.design)
        if agent.pool is not None
    }


def _held(judge: DesignJudge, goal: Property, kind: str, limit: int | None) -> Bound:
    at_most = _least(_by_ranges(judge, goal, kind), _sum(limit, judge.margin(no_overflow)))
    return Bound(at_most=at_most, reached=judge.reached(goal, kind).amount)


def _tightest_pools(design: Design) -> Iterator[tuple[Agent, int | None]]:
    """Each kind, and the smallest pool in its line."""
    pools: dict[str | None, int | None] = {None: None}
    for agent in (kind.agent for kind in design.kinds):
        pools[agent.name] = _least(agent.pool, pools[agent.parent])
        yield agent, pools[agent.name]


def bill_of(judge: DesignJudge) -> Bound:
    """Of one whole run."""
    return bills_of(judge)[judge.design.kinds[0].agent.name]


def bills_of(judge: DesignJudge) -> dict[str, Bound]:
    """A subtree is billed at most its own bound, and at most the bounds of its parts together."""
    design, below, found = judge.design, dict[str | None, int | None](), {}
    for kind in reversed(design.kinds):
        name, parent = kind.agent.name, kind.agent.parent
        parts = _sum(_by_ranges(judge, own_bill, name), below.get(name, 0))
        each = _least(
            _by_ranges(judge, bill, name),
            _sum(kind.agent.spend, judge.margin(spend_bounded)),
            None if judge.endless and name in design.frontier else parts,
        )
        copies = None if name in design.endless_reruns else kind.count
        below[parent] = _sum(below.get(parent, 0), each and copies and copies * each)
        found[name] = Bound(at_most=each, reached=judge.reached(bill, name).amount)
    return found


def _by_ranges(judge: DesignJudge, goal: Property, kind: str) -> int | None:
    """A bound that rests on the design's ranges. No guard can enforce those, so what is said of a
    guarded design comes from its limits alone."""
    return None if judge.design.guarded else judge.margin(goal, kind)


def _least(*bounds: int | None) -> int | None:
    return min((bound for bound in bounds if bound is not None), default=None)


def _sum(one: int | None, other: int | None) -> int | None:
    return None if one is None or other is None else one + other


def _repriced(schedule: Schedule, old: Copies, new: Copies) -> Iterator[int]:
    """The bill of each call. A declared cost keeps its share of the most that it can be."""
    start = replace(schedule, events=tuple(schedule.events[:REPLAYED]))
    run, figures = Reference(acting_part(start, old), start.rules), dict[str | None, Figures]()
    for event in start.events:
        before, after = old.named(event.agent), new.named(event.agent)
        if event.kind == "answer":
            if after.role not in figures:
                figures[after.role] = Figures.of(replace(after, reads=()), {})
            now = run.snapshot(event.agent, items=False)
            me = AgentState(figures[after.role], sent=now["sent"], cached=now["cached"])
            yield cast(int, price(me, event.tokens))
        elif event.kind == "settle":
            yield event.tokens * after.call_cost.most // max(before.call_cost.most, 1)
        run.apply(event)


def doubted(results: Sequence[Result], causes: Mapping[str, str], *, shared: bool) -> list[Result]:
    """The results, less those that rest on an obligation which a second solver left open.

    An obligation's name begins with the id of its result, or with `lemmas`. The proofs about one
    design are `shared`: each may rest on another.
    """

    def judged(result: Result) -> Result:
        for name, cause in causes.items():
            owner = name.partition(".")[0]
            by_proof = result.decided and result.evidence != ("run",)
            if owner == result.id or (by_proof and (shared or owner == "lemmas")):
                return replace(
                    result,
                    verdict="unknown",
                    evidence=(),
                    counterexample=None,
                    reason=f"{name}: {cause}",
                    applies=True,  # An empty proof that is in doubt may not be empty.
                )
        return result

    return list(map(judged, results))


def doubted_summary(summary: Summary, causes: Mapping[str, str]) -> Summary:
    """Bounds rest on the lemmas and on verdicts too, so any open obligation voids them."""
    if not causes:
        return summary

    def voided(peaks: Mapping[str, Peak]) -> dict[str, Peak]:
        return {kind: replace(each, at_most=None) for kind, each in peaks.items()}

    return replace(
        summary,
        peaks=voided(summary.peaks),
        pools=voided(summary.pools),
        spends=voided(summary.spends),
        tokens=replace(summary.tokens, at_most=None),
        dollars=summary.dollars and replace(summary.dollars, at_most=None),
        remedy=None,
        rule_remedy=None,
        reason=": ".join(next(iter(causes.items()))),
    )

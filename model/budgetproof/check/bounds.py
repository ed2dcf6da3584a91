"""Each kind's peak and the bill of a run: a proved bound, beside a replayed run.

A bound is a function of an agent's ceilings. The solver proves once, for any tree, that the true
amount never passes it, and the design's own ceilings then give the number for each kind.
"""

from collections.abc import Iterable, Iterator, Mapping

from budgetproof.check.case import Case
from budgetproof.check.reached import Runs
from budgetproof.check.relevance import speaks_of
from budgetproof.kernel.ceilings import Ceilings
from budgetproof.kernel.conditions import checks_joins, counts_spend, draws_checked
from budgetproof.results import Bound, Peak, Result, Summary
from budgetproof.semantics.guarantees import window_is_judged
from budgetproof.semantics.properties import always
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State
from budgetproof.semantics.sums import billed, occupancy
from budgetproof.terms import Bool, Int, all_of, implies, ite, larger, not_, smaller
from budgetproof.vocabulary import ContradictionError

Limit = tuple[Bool, Int]
"""An amount, with the condition under which it is a bound."""

_SEARCHED = 8


def _most_held(most: Ceilings) -> Int:
    it, before_join = most.figures, most.own + most.below["result"]
    joined = before_join + it.synthesis
    checked = checks_joins(most.world) & it.has_window
    need = ite(
        draws_checked(most.world) & it.has_window, smaller(it.loop_need, it.window), it.loop_need
    )
    return ite(
        it.loops, need, ite(checked, larger(before_join, smaller(joined, it.window)), joined)
    )


def _own_bill(most: Ceilings) -> Limit:
    return not_(most.bills_without_end), most.own_bill


def _subtree_bills(most: Ceilings) -> list[Limit]:
    it, rule = most.figures, most.world.rule
    seen = it.has_spend & (counts_spend(most.world) | (most.below["one_call"] == 0))
    return [
        (most.endless_bills == 0, most.bill),
        (seen & rule("call-check", "reserve"), it.spend),
        (seen & rule("call-check", "settled"), larger(it.spend - 1, 0) + most.one_call),
    ]


@always
def peaks_are_bounded(state: State, agent: Node) -> Bool:
    me = state[agent]
    return implies(window_is_judged(me), occupancy(me) <= _most_held(agent.figures.ceilings))


@always
def bills_are_bounded(state: State, agent: Node) -> Bool:
    most, whole = agent.figures.ceilings, state.subtree(agent, billed)
    bounded, amount = _own_bill(most)
    return implies(bounded, state[agent].billed <= amount) & all_of(
        *(implies(holds, whole <= limit) for holds, limit in _subtree_bills(most))
    )


def summarise(case: Case, results: Iterable[Result]) -> Iterator[Summary]:
    """The bounds alone, and then with what runs reach, in case time runs out in between.

    `results` are the design's verdicts. A limit that they show to hold is a bound too.
    """
    found = {result.id: result for result in results}
    most_held = _peak_bounds(case, _excess(found.get("no-overflow")))
    most_billed = _bill_bound(case, _excess(found.get("spend-bounded")))
    design = case.design
    view = design.in_tokens() if design.dollars else design.in_dollars()
    other = case.but(view) if view else None
    most_in_other = _bill_bound(other, None) if other else None

    def summary(held: Mapping[str, int], spent: int, in_other: int) -> Summary:
        peaks: dict[str, Peak] = {}
        for kind in design.kinds:  # A rerun counts as one of the kind that it repeats.
            name, others = kind.agent.name, peaks.get(kind.original, Peak(at_most=0))
            bound = most_held[name]
            peaks[kind.original] = Peak(
                at_most=None
                if bound is None or others.at_most is None
                else max(bound, others.at_most),
                reached=max(held.get(name, 0), others.reached),
                limit=kind.agent.window,
            )
        bills = {design.dollars: Bound(at_most=most_billed, reached=spent)}
        if other:
            bills[not design.dollars] = Bound(at_most=most_in_other, reached=in_other)
        return _consistent(
            Summary(source=design.source, peaks=peaks, tokens=bills[False], dollars=bills.get(True))
        )

    yield summary({}, 0, 0)
    runs = Runs(case)
    for name in ("no-overflow", "spend-bounded"):
        if name in found and (schedule := found[name].counterexample):
            runs.follow(schedule.events)
    spent, in_other, held = runs.bill(most_billed), 0, runs.peaks(most_held)
    # The general engines can close a gap that matters: a tenth of the bill, or whether a kind fits.
    if design.size <= _SEARCHED and not case.profile.loops:
        yield summary(held, spent, in_other)
        capped = most_billed is not None or design.rules.breaker != "off"
        if capped and (most_billed is None or 10 * most_billed > 11 * spent):
            most_billed = _least(most_billed, runs.highest(None))
        for x in case.profile.agents:
            bound = most_held[x.name]
            if (
                x.window is not None
                and held[x.name] <= x.window
                and (bound is None or bound > x.window)
            ):
                most_held[x.name] = _least(bound, runs.highest(x.name))
        spent, held = runs.bill(most_billed), runs.peaks(most_held)
    if other:
        # The other view has no spend limit, so its own runs are the design's only if none binds.
        binds = design.rules.call_check != "off" and speaks_of(design, "spend-bounded")
        in_other = runs.bill_in(other) if binds else Runs(other).bill(most_in_other)
    yield summary(held, spent, in_other)


def _consistent(summary: Summary) -> Summary:
    bills = {"the bill": summary.tokens, "the bill in picodollars": summary.dollars}
    for name, each in (*summary.peaks.items(), *bills.items()):
        if each and each.at_most is not None and each.reached > each.at_most:
            raise ContradictionError(
                f"{summary.source}: {name} is proved to stay within {each.at_most:,},"
                f" but reaches {each.reached:,} on the reference"
            )
    return summary


def _excess(result: Result | None) -> int | None:
    """The most by which any limit of a guarantee is passed, if that is proved."""
    if result and result.worst and result.worst.exact:
        return result.worst.tokens - result.worst.limit
    return 0 if result and result.verdict == "proved" else None


def _peak_bounds(case: Case, excess: int | None) -> dict[str, int | None]:
    proved = case.proves_by_ceilings(peaks_are_bounded)
    pools: dict[str | None, int | None] = {None: None}
    bounds = {}
    for agent in case.profile.agents:
        pools[agent.name] = _least(agent.pool, pools[agent.parent])
        # Where delegation is cut, the ceilings leave out the results of the layer below.
        whole = proved and not (agent.name in case.design.frontier and case.endless)
        own = _known((whole, _most_held(case.profile.ceilings[agent.name])))
        bounds[agent.name] = _least(own, _sum(_least(agent.window, pools[agent.name]), excess))
    return bounds


def _bill_bound(case: Case, excess: int | None) -> int | None:
    """A subtree is billed at most its own bound, and at most the bounds of its parts together."""
    proved = case.proves_by_ceilings(bills_are_bounded)
    below: dict[str | None, int | None] = {}
    for kind in reversed(case.design.kinds):
        agent, most = kind.agent, case.profile.ceilings[kind.agent.name]
        bounds = [_sum(agent.spend, excess)]
        if proved and not (case.endless and most.one_call):
            bounds += map(_known, _subtree_bills(most))
            bounds.append(_sum(_known(_own_bill(most)), below.get(agent.name, 0)))
        each = _least(*bounds)
        below[agent.parent] = _sum(below.get(agent.parent, 0), each and kind.count * each)
    return below[None]


def _known(limit: Limit) -> int | None:
    holds, amount = limit
    assert isinstance(holds, bool) and isinstance(amount, int)
    return amount if holds else None


def _least(*bounds: int | None) -> int | None:
    return min((bound for bound in bounds if bound is not None), default=None)


def _sum(one: int | None, other: int | None) -> int | None:
    return None if one is None or other is None else one + other

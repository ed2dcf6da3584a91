"""The most of an amount: a worst case, a kind's peak, or the bill. The kernel keeps both sides."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from budgetproof.check.case import Acted, Case
from budgetproof.check.safety import offer_up_to_the_breach, rehearsal
from budgetproof.check.stuck import has_long_loops
from budgetproof.kernel.evidence import Invariant, Question
from budgetproof.kernel.outcome import Docket, bill_of, bills_of, peaks_of, pools_of
from budgetproof.search import plans, thresholds
from budgetproof.search.driver import Plan
from budgetproof.search.recorder import High
from budgetproof.semantics.guarantees import (
    ABOUT_LIMITS,
    WITHIN_MARGIN,
    bill,
    own_bill,
    peak,
    pool_peak,
    spend_bounded,
)
from budgetproof.semantics.properties import Property
from budgetproof.vocabulary import GUARANTEES, Event
from budgetproof.vocabulary.blocks import length, steps_of


def maximise(
    case: Case,
    goal: Property,
    kind: str | None,
    tries: Iterable[Plan],
    *,
    bound: Callable[[], int | None],
    climbs: Callable[[int, int | None], bool],
) -> None:
    """Act out plans until a run reaches the proved `bound`. If none does, and it `climbs` at that
    gap, the general engines raise the one or lower the other."""
    judge = case.judge

    def reached() -> int:
        return judge.reached(goal, kind).amount

    if bound() is None and reached() and case.design.size > thresholds.QUICKLY_ACTED_AGENTS:
        return  # No run could be shown to be the worst, and each would take seconds.
    runs = (run for plan in tries for run in _acted(case, goal, plan))
    while reached() != bound() and (run := next(runs, None)):
        highs, events = run
        if (high := highs.get((goal.name, kind), High())).amount > reached():
            _observe(case, events[: high.length])
    if reached() != bound() and climbs(reached(), bound()):
        engines = case.engines(WITHIN_MARGIN[goal], kind)
        if engines:
            engines.margin = reached()
            for proposal in case.proposals(engines, thresholds.LONGER):
                if isinstance(proposal, Invariant):
                    case.offer(Question(goal, kind, engines.margin), proposal)
                else:
                    _observe(case, proposal)
                    engines.margin = max(reached(), engines.margin + 1)
                if reached() == bound():
                    break


def _acted(case: Case, goal: Property, plan: Plan) -> list[Acted]:
    """A plan for a worst case is often one for a peak or the bill too, and is acted out once."""
    key = (plan.func, *plan.args, *plan.keywords.items()) if isinstance(plan, partial) else plan
    known = case.acted.get(key, [])
    if goal.name in GUARANTEES and not any((goal.name, None) in highs for highs, _ in known):
        plan, known = rehearsal(case, goal.name, plan, past_the_breach=True), []
    if not known:
        for_a_bill = goal in (bill, spend_bounded) and has_long_loops(case)
        watched = GUARANTEES.keys() & {goal.name}
        drivers = case.act_out([plan], for_a_bill=for_a_bill, trial=True, watched=watched)
        known = case.acted[key] = [(driver.highs, driver.events) for driver in drivers]
    return known


def _observe(case: Case, events: Sequence[Event]) -> None:
    """A run for an amount may pass a limit, and so be a counterexample that no plan had found."""
    case.judge.observe(case.solver, f"{case.name}.reached", case.run(events))
    for goal in ABOUT_LIMITS:
        if case.judge.reached(goal).amount and not case.judge.finding(goal):
            offer_up_to_the_breach(case, goal.name, events)


def worst_case(case: Case, goal: Property) -> None:
    """Of a guarantee about limits that is violated."""

    def is_within_a_search(*_: object) -> bool:
        """No search of states gets as far as a loop's long run."""
        run = case.judge.reached(goal).schedule
        events = sum(map(length, steps_of(run.events))) if run else 0
        return not case.profile.loops or events <= thresholds.LONG_RUN

    _offer_least(case, [(goal, None)])
    maximise(
        case,
        goal,
        None,
        plans.plans(case.profile, case.family, goal.name),
        bound=lambda: case.judge.margin(goal),
        climbs=is_within_a_search,
    )


def prove_bounds(case: Case, docket: Docket) -> None:
    """What the theorems give for each window and pool, and for the bill in each unit."""
    _offer_least(case, [(peak, agent.name) for agent in case.profile.agents])
    _offer_least(case, [(pool_peak, x.name) for x in case.profile.agents if x.pool is not None])
    for judge in filter(None, (docket.judge, docket.in_other_unit)):
        billed = [(goal, x.name) for x in case.profile.agents for goal in (own_bill, bill)]
        _offer_least(case.about(judge), billed)


def reach_bounds(case: Case, docket: Docket) -> None:
    """Runs that come as near to those bounds as can be found."""
    small = case.design.size <= thresholds.FULL_EFFORT_AGENTS and not case.profile.loops
    _dearest(case, search=small)
    _fullest(case, search=small)
    _pools_and_spends(case)
    if docket.in_other_unit and not docket.limits_bind:
        _dearest(case.about(docket.in_other_unit), search=False)
    else:
        docket.reprice()


def _dearest(case: Case, *, search: bool) -> None:
    def matters(reached: int, bound: int | None) -> bool:
        """Where there is no bound, only a breaker could give one."""
        return (
            case.design.rules.breaker != "off"
            if bound is None
            else bound - reached > reached // thresholds.BILL_GAP
        )

    maximise(
        case,
        bill,
        case.family.root.role,
        plans.dearest(case.profile, case.family),
        bound=lambda: bill_of(case.judge).at_most,
        climbs=lambda reached, bound: search and matters(reached, bound),
    )


def _fullest(case: Case, *, search: bool) -> None:
    def short() -> list[str]:
        return [kind for kind, each in peaks_of(case.judge).items() if not each.exact]

    if len(short()) > 1:
        for driver in case.act_out([plans.all_full], trial=True, watched=()):
            _observe(case, driver.events)
    for kind in short()[: thresholds.AIMED_KINDS]:
        window = case.family.first[kind].window

        def decides_the_fit(reached: int, bound: int | None, window: int | None = window) -> bool:
            return window is not None and reached <= window and (bound is None or bound > window)

        maximise(
            case,
            peak,
            kind,
            plans.fullest(case.profile, case.family, kind),
            bound=lambda kind=kind: peaks_of(case.judge)[kind].at_most,  # type: ignore[misc]
            climbs=lambda reached, bound: search and decides_the_fit(reached, bound),
        )


def _pools_and_spends(case: Case) -> None:
    """By plans alone. The root's `spend` has had its runs with the bill."""
    agents = case.profile.agents
    pooled = [x.name for x in agents if x.pool is not None]
    paying = [x.name for x in agents if x.spend is not None and x.parent]
    for goal, kinds, planned, bounds_of in (
        (pool_peak, pooled, plans.fullest_pool, pools_of),
        (bill, paying, plans.dearest, bills_of),
    ):
        bounds = bounds_of(case.judge)
        for kind in kinds[: thresholds.AIMED_KINDS]:
            tries = planned(case.profile, case.family, kind)
            at_most = partial(getattr, bounds[kind], "at_most")
            maximise(case, goal, kind, tries, bound=at_most, climbs=lambda *_: False)


def _offer_least(case: Case, amounts: Iterable[tuple[Property, str | None]]) -> None:
    case.offer_loops()
    for goal, kind in amounts:
        if step := case.guess.least_margin(case.theorems, goal, kind):
            case.offer_theorems([step])

"""SPEC.md's named faults. Each takes the step of the sound machine, and spoils it from outside.

No proof runs this code: a claim with a fault can only be refuted.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

from budgetproof.semantics.ending import ENDINGS, report
from budgetproof.semantics.ledger import DRAWS, hydrate
from budgetproof.semantics.progress import has_room_ahead, with_progress
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.step import Step
from budgetproof.semantics.sums import CHARGED, PROMISED, done, done_slice
from budgetproof.semantics.turns import may_start
from budgetproof.terms import Bool, Int, implies, not_, when


def with_faults(step: Step) -> Step:
    """The step as it is under the faults of its world."""
    for fault, (kinds, spoil) in _FAULTS.items():
        if fault in step.before.world.faults and step.move.kind in kinds:
            step = spoil(step)
    return step


def _instead(step: Step, about: str, passes: Bool) -> Step:
    """The step with another comparison in its checks about something."""
    checks = (
        replace(check, fails=check.applies & not_(passes)) if check.about == about else check
        for check in step.checks
    )
    return replace(step, checks=tuple(checks))


def _debit(step: Step) -> Int:
    return step.attempt[step.move.agent].debits - step.before[step.move.agent].debits


def _debit_twice(step: Step) -> Step:
    before, parent = step.before, step.move.agent.parent
    first = not_(before.charged.get(step.move.item, False))
    debited = before.add(parent, only=first & before[parent].live, debits=_debit(step))
    twice = with_progress(hydrate(debited, step.move))
    return replace(step, attempt=twice.attempt, checks=twice.checks)


def _debit_then_raise(step: Step) -> Step:
    refused = step.if_refused or step.before
    return replace(step, if_refused=refused.add(step.move.agent, debits=_debit(step)))


def _grant(agent: AgentState) -> Int:
    return agent.grant


def _recompute_grants(step: Step) -> Step:
    after, agent = step.attempt, step.move.agent
    grants_fit = after.along_line(
        agent, lambda x: implies(x.figures.has_pool, after.subtree(x, _grant) <= x.figures.pool)
    )
    return _instead(step, "promises", PROMISED.fits_window(after, agent) & grants_fit)


def _admit_again(step: Step) -> Step:
    again = step.before[step.move.agent].working
    return replace(
        step,
        attempt=step.attempt.where(again, step.before.set(step.move.agent, grant=0)),
        possible=step.possible | (again & may_start(step.before, step.move.agent)),
        checks=tuple(replace(check, fails=check.fails & not_(again)) for check in step.checks),
    )


def _keep_on_finish(step: Step) -> Step:
    agent, me = step.move.agent, step.before[step.move.agent]
    books = ("debits", "results", "grant", "reserve", "slot", "awaited", "earmarked")
    kept = step.attempt.set(agent, **{name: getattr(me, name) for name in books})
    kept = kept.set(agent.parent, awaited=step.before[agent.parent].awaited)
    step = _instead(replace(step, attempt=kept), "claim", PROMISED.fits(kept, agent.parent))
    return _instead(step, "room ahead", has_room_ahead(kept, agent.parent))


def _pay_from_reserve(step: Step) -> Step:
    before, agent = step.before, step.move.agent
    excess = step.move.tokens - agent.figures.slice
    claims = (excess > 0) & before.world.rule("over-return", "claim")
    paid = step.attempt.add(agent.parent, only=claims, reserve=0 - excess)
    return _instead(replace(step, attempt=paid), "claim", excess <= before[agent.parent].reserve)


def _count_slices_twice(step: Step) -> Step:
    before, agent, figures = step.before, step.move.agent, step.move.agent.figures
    load = CHARGED.in_pool(step.attempt, agent) + before.sum("children", agent, done_slice)
    fits = implies(
        figures.has_pool, load <= figures.pool + figures.overhead + before[agent].reserve
    )
    return replace(step, checks=()).refuse_unless("check-synthesis", lambda: fits, for_room=True)


def _summarise_away(step: Step) -> Step:
    after, agent = step.attempt, step.move.agent
    lost = when(after.some("children", agent, done), report(after, agent))
    return replace(step, attempt=after.add(agent.parent, notes=0 - lost))


def _settle_twice(step: Step) -> Step:
    return replace(step, attempt=step.attempt.add(step.move.agent, settled=step.move.tokens))


_FAULTS: Mapping[str, tuple[tuple[str, ...], Callable[[Step], Step]]] = {
    "debit-twice": (("hydrate",), _debit_twice),
    "debit-then-raise": (DRAWS, _debit_then_raise),
    "recompute-grants": (("spawn",), _recompute_grants),
    "admit-again": (("spawn",), _admit_again),
    "keep-on-finish": (("return", "truncate"), _keep_on_finish),
    "pay-from-reserve": (("return",), _pay_from_reserve),
    "count-slices-twice": (("join",), _count_slices_twice),
    "summarise-away": (ENDINGS, _summarise_away),
    "settle-twice": (("settle",), _settle_twice),
}
"""The events that each fault spoils. Faults of one event apply in this order."""

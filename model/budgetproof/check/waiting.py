"""What the agents of a stuck run wait for, and who holds it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from budgetproof.kernel.replay import acting_part
from budgetproof.reference import BudgetError, Run
from budgetproof.reports.stories.waiting import Blocked, Holder, Limit
from budgetproof.search.driver import Driver
from budgetproof.semantics.contracts import burned
from budgetproof.semantics.spend import committed
from budgetproof.semantics.state import Local
from budgetproof.semantics.sums import live, promised_or_slot
from budgetproof.vocabulary import ContradictionError, Event, Schedule
from budgetproof.vocabulary.blocks import REPLAYED

_TAKEN: Mapping[str, Local] = {
    "slots": live,
    "pool": promised_or_slot,
    "spend": committed,
    "fuel": burned,
}
_CHECKED = {
    "slots": ("slots",),
    "call-check": ("spend",),
    "reserve-calls": ("spend",),
    "breaker": ("fuel",),
}


def blocked(driver: Driver) -> list[Blocked]:
    """The first blocked agent of each kind. Waiting for an input is only told if that is all."""
    family = driver.family
    last_tries = {event.agent: (event, refusal) for event, refusal in driver.refusals}
    firsts: dict[str | None, tuple[Event, BudgetError]] = {}
    for name, each in last_tries.items():
        firsts.setdefault(family.named[name].role, each)
    refusals = [refusal for _, refusal in firsts.values()]
    if driver.length <= REPLAYED:  # The reference says more of a refusal than the model does.
        refusals = list(_on_the_reference(driver, [event for event, _ in firsts.values()]))
    found = [
        Blocked(family.line(family.named[event.agent]), refusal, _limit(driver, refusal))
        for (event, _), refusal in zip(firsts.values(), refusals, strict=True)
    ]
    return [each for each in found if each.refusal.rule != "wait-for-inputs"] or found


def _on_the_reference(driver: Driver, refused: Sequence[Event]) -> Iterator[BudgetError]:
    events, family = list(driver.events), driver.family
    tree = acting_part(Schedule(family.tree, driver.rules, (*events, *refused)), family.agents)
    run = Run(tree, driver.rules)
    for event in events:
        run.apply(event)
    for event in refused:
        if not (refusal := run.copy().apply(event).refusal):
            raise ContradictionError(f"the model refuses {event}, and the reference accepts it")
        yield refusal


def _limit(driver: Driver, refusal: BudgetError) -> Limit | None:
    if refusal.ancestor is None:
        return None
    owner, figures = driver.family.named[refusal.ancestor], _CHECKED.get(refusal.rule)
    passed = (x for x in figures or ("pool", "window") if getattr(owner, x) == refusal.limit)
    if not (figure := next(passed, None)):
        return None
    holders = []
    for agent, copies, record in driver.records(owner) if figure in _TAKEN else ():
        amount: Any = _TAKEN[figure](record)
        if amount and (agent is not owner or figure in ("pool", "spend")):
            holders.append(Holder(agent, copies, amount))
    return Limit(owner, figure, tuple(holders))

"""The grounds, other than room, on which code may refuse an event. They rest on the truth alone."""

from collections.abc import Collection, Iterable, Mapping

from budgetproof.reference.truth import Truth
from budgetproof.vocabulary import Event


def has_grounds(
    event: Event, truths: Mapping[str, Truth], flying: Mapping[str, int], done: Collection[str]
) -> bool:
    """Whether a rule has cause to refuse an event, given the calls in flight and who is done."""
    truth = truths[event.agent]
    match event.kind:
        case "spawn":
            siblings = [t for t in truths.values() if t.parent is truth.parent and t is not truth]
            return (
                _no_fuel(truth)
                or _waits_or_repeats(truth, siblings, done)
                or _grants_do_not_fit(truth, truths.values())
            )
        case "retry" | "redispatch":
            return _no_fuel(truth) or truth.starts > truth.agent.retries
        case "begin":
            calls = {truths[name]: most for name, most in flying.items()} | {truth: event.tokens}
            return _cannot_pay(truth.line(), calls)
        case "return":
            return truth.parent is not None and event.tokens > truth.agent.slice
        case "grade":
            subject = truths[str(event.subject)]
            return subject is truth or subject.parent is not truth.parent
        case "cancel":
            return truth.live_children > 0
    return False


def _no_fuel(truth: Truth) -> bool:
    return any(
        above.agent.fuel is not None and above.starts_subtree > above.agent.fuel
        for above in truth.line()
    )


def _waits_or_repeats(truth: Truth, siblings: list[Truth], done: Collection[str]) -> bool:
    agent = truth.agent
    if any(each.role in agent.after and each.agent.name not in done for each in siblings):
        return True
    same = sum(each.starts > 0 and each.agent.task == agent.task for each in siblings)
    return agent.task is not None and same >= agent.repeats


def _grants_do_not_fit(truth: Truth, everyone: Iterable[Truth]) -> bool:
    """Code may set a child's whole spend aside at its spawn, instead of call by call."""
    if truth.parent is None:
        return False
    wanted = {}
    for each in everyone:
        agent = each.agent
        if each.context.live or truth in each.line():
            own = agent.calls.most * agent.call_cost.most - each.billed
            is_grant = agent.spend is not None and each not in truth.parent.line()
            wanted[each] = max((agent.spend or 0) - each.billed_subtree if is_grant else own, 0)
    return _cannot_pay(truth.parent.line(), wanted)


def _cannot_pay(line: Iterable[Truth], wanted: Mapping[Truth, int]) -> bool:
    return any(
        above.billed_subtree + sum(most for each, most in wanted.items() if above in each.line())
        > above.agent.spend
        for above in line
        if above.agent.spend is not None
    )

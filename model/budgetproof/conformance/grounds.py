"""The grounds, other than room, on which code may refuse an event. They rest on the truth alone."""

from collections.abc import Collection, Iterable, Mapping

from budgetproof.reference.truth import Truth
from budgetproof.vocabulary import Event


def has_grounds(
    event: Event, truths: Mapping[str, Truth], flying: Mapping[str, int], done: Collection[str]
) -> bool:
    """Whether a rule has cause to refuse an event, given the calls in flight and who is done."""
    truth = truths[event.agent]
    live = [each for each in truths.values() if each.context.live]
    calls = {truths[name]: most for name, most in flying.items()}
    match event.kind:
        case "spawn":
            siblings = [t for t in truths.values() if t.parent is truth.parent and t is not truth]
            if _no_fuel(truth) or _no_slot(truth, live) or _waits_or_repeats(truth, siblings, done):
                return True
            beside = [each for each in live if each not in truth.line()]
            funded = [truth, *beside]
            for each in truths.values():  # Without a limit, a grant includes those still to start.
                above = each.parent
                if above and above.agent.spend is None and not each.starts and above in funded:
                    funded.append(each)
            wanted = calls | _answers(truth, calls) | _grants(funded)
            return truth.parent is not None and _cannot_pay(truth.parent, wanted)
        case "retry" | "redispatch":
            return _no_fuel(truth) or truth.starts > truth.agent.retries
        case "begin" | "call" | "compact":
            below = [each for each in live if truth in each.line()]
            most = event.tokens if event.cost is None else event.cost
            wanted = calls | _answers(truth, calls) | _grants(below) | {truth: max(most, 1)}
            return _cannot_pay(truth, wanted)
        case "return":
            return truth.parent is not None and event.tokens > truth.agent.slice
        case "grade":
            subject = truths[str(event.subject)]
            return subject is truth or subject.parent is not truth.parent
        case "cancel":
            return truth.live_children > 0
    return False


def is_crowded_out(event: Event, truths: Mapping[str, Truth], flying: Mapping[str, int]) -> bool:
    """Whether it is a call that could be paid for, were it not for the calls in flight."""
    truth, calls = truths[event.agent], {truths[name]: most for name, most in flying.items()}
    own = {truth: event.tokens if event.cost is None else event.cost}
    begins = event.kind in ("begin", "call", "compact")
    return begins and _cannot_pay(truth, calls | own) and not _cannot_pay(truth, own)


def _no_fuel(truth: Truth) -> bool:
    return any(
        above.agent.fuel is not None and above.starts_subtree > above.agent.fuel
        for above in truth.line()
    )


def _no_slot(truth: Truth, live: Collection[Truth]) -> bool:
    """Code need not yield slots, so every live descendant counts."""
    return any(
        sum(above in each.line() for each in live if each is not above) >= above.agent.slots
        for above in truth.line()
        if above.agent.slots is not None and above is not truth
    )


def _answers(truth: Truth, calls: Mapping[Truth, int]) -> dict[Truth, int]:
    """Code may keep back one call for each ancestor, with which that reads the results."""
    return {
        above: calls.get(above, 0) + above.agent.call_cost.most
        for above in truth.line()
        if above is not truth and above.agent.calls.most > (1 if above in calls else 0)
    }


def _waits_or_repeats(truth: Truth, siblings: list[Truth], done: Collection[str]) -> bool:
    agent = truth.agent
    if any(each.role in agent.after and each.agent.name not in done for each in siblings):
        return True
    same = sum(each.starts > 0 and each.agent.task == agent.task for each in siblings)
    return agent.task is not None and same >= agent.repeats


def _grants(truths: Iterable[Truth]) -> dict[Truth, int]:
    """What agents may still spend. Code may set that aside at their spawn, not call by call."""
    left = {}
    for each in truths:
        agent = each.agent
        if agent.spend is None:
            left[each] = agent.calls.most * agent.call_cost.most - each.billed
        else:
            left[each] = agent.spend - each.billed_subtree
    return {each: max(tokens, 0) for each, tokens in left.items()}


def _cannot_pay(payer: Truth, wanted: Mapping[Truth, int]) -> bool:
    return any(
        above.billed_subtree + sum(most for each, most in wanted.items() if above in each.line())
        > above.agent.spend
        for above in payer.line()
        if above.agent.spend is not None
    )

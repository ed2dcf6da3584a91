"""The machine is not vacuous: with every rule on, each event can fire and each check can refuse."""

from budgetproof.claims import (
    ALL,
    EVENT_KINDS,
    Bool,
    Bounds,
    Claim,
    Rules,
    Step,
    each_step,
    named,
    not_,
    reachable,
)

_BOUNDS = Bounds(agents=3, items=1)


def _fires(kind: str) -> Claim:
    @each_step(kind)
    def accepted(step: Step) -> Bool:
        return step.accepted & ("tokens" not in EVENT_KINDS[kind].fields or step.move.tokens > 0)

    declare = reachable(witness=accepted, traits=EVENT_KINDS[kind].traits, bounds=_BOUNDS)
    return declare(named(f"{kind}-can-fire", f"Some schedule has an accepted {kind}."))


def _refuses(rule: str, kind: str, *traits: str, rules: Rules = ALL) -> Claim:
    @each_step(kind)
    def refused(step: Step) -> Bool:
        if rule == "inherit-limit":
            return step.refused & not_(step.move.agent.figures.has_spend)
        return step.refused_by(rule)

    mode = "" if rules[rule] == ALL[rule] else f"-at-{rules[rule]}"
    declare = reachable(witness=refused, rules=rules, traits=traits, bounds=_BOUNDS)
    return declare(named(f"{rule}{mode}-can-refuse-{kind}", f"{rule} refuses some {kind}."))


CLAIMS = [
    *(_fires(kind) for kind in EVENT_KINDS),
    _refuses("conservation", "spawn"),
    _refuses("conservation", "hydrate", "items"),
    _refuses("conservation", "turn", rules=ALL.but(conservation="turn")),
    _refuses("conservation", "turn", rules=ALL.but(conservation="completion")),
    _refuses("admit-by-floor", "spawn"),
    _refuses("guard-draws", "work"),
    _refuses("wait-for-inputs", "spawn", "inputs"),
    _refuses("reserve-synthesis", "spawn"),
    _refuses("over-return", "return", "over-returns"),
    _refuses("over-return", "return", "over-returns", rules=ALL.but(over_return="truncate")),
    _refuses("check-synthesis", "join", rules=ALL.but(reserve_synthesis=False)),
    _refuses("breaker", "retry", "failure"),
    _refuses("breaker", "spawn", "delegation", rules=ALL.but(breaker="signature")),
    _refuses("breaker", "retry", "failure", rules=ALL.but(breaker="signature")),
    _refuses("independent-grader", "grade", "grading"),
    _refuses("call-check", "begin", "calls"),
    _refuses("call-check", "begin", "calls", rules=ALL.but(call_check="settled")),
    _refuses("inherit-limit", "begin", "calls"),
    _refuses("conservation", "call", "loops"),
    _refuses("conservation", "compact", "loops"),
    _refuses("conservation", "tools", "loops"),
    _refuses("call-check", "call", "loops"),
    _refuses("call-check", "compact", "loops"),
    _refuses("cancel-descendants", "cancel", "cancellation"),
]

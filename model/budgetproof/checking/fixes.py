"""Changes to a design with which a guarantee is proved."""

from collections.abc import Callable, Sequence
from itertools import combinations, islice

from budgetproof.checking.case import SWEPT_AGENTS, Case
from budgetproof.checking.finishing import can_finish
from budgetproof.checking.guarantees import played, rehearse, up_to_breach
from budgetproof.results import Fix, RuleFix
from budgetproof.semantics.guarantees import GUARANTEES
from budgetproof.semantics.world import TRAIT_OF_RULE
from budgetproof.vocabulary import MODES, Agent, Event, Mode
from budgetproof.vocabulary.blocks import written

_REHEARSED = 50
_MOST_FIXES = 24
_MOST_RULE_FIXES = 2
_CEILING = 10**12
_LIMITS = ("window", "pool", "spend", "fuel")
_CONTEXT = ("count", "returns", "work", "overhead", "synthesis", "tokens", "window", "pool")
_FIGURES = {
    "no-overflow": _CONTEXT,
    "synthesis-fits": _CONTEXT,
    "floors-honoured": _CONTEXT,
    "no-false-pass": _CONTEXT,
    "spend-bounded": ("count", "call_cost", "calls", "spend"),
    "terminates": ("count", "fuel"),
}

_LEDGER = ("charge-on-materialize", "charge-each-window", "meter-handles")
_ROOM = ("conservation", "reserve-synthesis", "guard-draws", "admit-by-floor", "over-return")
_EXACT = (*_LEDGER, "record-eviction", "release-on-cancel")
_RULES = {
    "no-overflow": (*_ROOM, "check-synthesis", *_LEDGER),
    "synthesis-fits": (*_ROOM, "check-synthesis", *_LEDGER),
    "ledger-exact": (*_EXACT, "refund-unspent-only"),
    "floors-honoured": (*_ROOM, *_EXACT),
    "no-false-pass": ("wait-for-inputs", "structured-handoff", *_ROOM),
    "nothing-silent": ("structured-handoff", "isolate-failure", "cancel-descendants"),
    "spend-bounded": ("call-check", "inherit-limit", "refund-unspent-only", "breaker"),
    "no-leak": ("release-on-cancel", "cancel-descendants"),
    "no-needless-refusal": _EXACT,
    "no-self-grading": ("independent-grader",),
    "terminates": ("breaker",),
}
"""The rules that are tried for each guarantee."""


def value_fixes(case: Case, name: str, events: Sequence[Event]) -> tuple[list[Fix], bool]:
    """For each key that matters, the nearest value at which the guarantee is proved.

    Also whether every such key was tried.
    """
    goal, design = GUARANTEES[name], case.design
    spans = _spans(case, name, events)
    keys = {key: now for key, (now, _) in spans.items()}
    most = max(4, min(_MOST_FIXES, 1_200 // design.size))
    last = case.but(design)

    def proved(key: str, value: int) -> bool:
        nonlocal last
        last = case.but(design.with_value(key, value), like=last)
        return last.proves_by_ceilings(goal)

    def fix(key: str) -> Fix:
        def at(value: int) -> Case:
            return case.but(design.with_value(key, value))

        def nearest(value: int) -> bool:
            return value - step == keys[key] or _broken(at(value - step), name)

        step = 1 if key.endswith(_LIMITS) else -1
        value = _nearest(*spans[key], lambda value: proved(key, value))
        if not (exact := nearest(value)) and at(value - step).proves_explicitly(goal):
            value = _nearest(keys[key], value - step, lambda value: at(value).proves(goal))
            exact = nearest(value)
        return Fix(
            key=key,
            value=value,
            raises=step > 0,
            nearest=exact,
            can_finish=can_finish(at(value), brief=True).verdict,
            both_ends=value < design.least(key),
        )

    tried = list(keys)[: 8 * most]
    useful = list(islice((key for key in tried if proved(key, spans[key][1])), most + 1))
    return [fix(key) for key in useful[:most]], len(tried) == len(keys) and len(useful) <= most


def _spans(case: Case, name: str, events: Sequence[Event]) -> dict[str, tuple[int, int]]:
    """The keys that bear on a counterexample, each with its value and the furthest it may go.

    Those nearest the root come first.
    """
    design, family, figures = case.design, case.family, _FIGURES.get(name, ())
    named = (family.named[event.agent] for event in written(events))
    ranked = [(0, design.item_key(item.name), item.tokens, family.root) for item in design.items]
    for role, agent in {agent.role or "": agent for agent in named}.items():
        depth = max(len(family.line(agent)) - 2, 0)
        ranked += [(depth, key, value, agent) for key, value in design.keys_of(role).items()]
    order = [
        (depth, figures.index(figure), n, key, value, _furthest(figure, agent))
        for n, (depth, key, value, agent) in enumerate(ranked)
        if (figure := key.rpartition(".")[2]) in figures
        and (figure in _LIMITS or value > _furthest(figure, agent))
    ]
    return {key: (value, furthest) for *_, key, value, furthest in sorted(order)}


def _furthest(figure: str, agent: Agent) -> int:
    """The furthest that an owner could take a figure.

    Nothing shrinks to nothing, and no call costs less than the overhead that it sends.
    """
    if figure in _LIMITS:
        return _CEILING
    return max(agent.overhead, 1) if figure == "call_cost" else 1


def _nearest(bad: int, good: int, holds: Callable[[int], bool]) -> int:
    """A value that holds, next to one that does not."""
    reach = max(bad, 1)
    while abs(good - bad) > 1:
        middle = min((bad + good) // 2, bad + reach) if good > bad else (bad + good) // 2
        bad, good = (bad, middle) if holds(middle) else (middle, good)
        reach *= 2
    return good


def _broken(case: Case, name: str) -> bool:
    return bool(rehearse(case, name) or case.search(GUARANTEES[name], thorough=False))


def rule_fixes(case: Case, name: str, events: Sequence[Event]) -> list[RuleFix]:
    """The smallest sets of rules to add, and those one larger; none contains another."""
    goal, rules = GUARANTEES[name], case.design.rules
    idle = {rule for rule, trait in TRAIT_OF_RULE.items() if trait not in case.profile.traits}
    weak = [rule for rule in _RULES[name] if rules[rule] != MODES[rule][-1] and rule not in idle]
    found: list[RuleFix] = []
    known = [events]
    for size in range(1, len(weak) + 1):
        if found and size > len(found[0].rules) + 1:
            break
        for added in combinations(weak, size):
            if len(found) == _MOST_RULE_FIXES or any(fix.rules.keys() <= {*added} for fix in found):
                continue
            modes: dict[str, Mode] = {rule: MODES[rule][-1] for rule in added}
            stricter = case.but(case.design.with_rules(rules.but(**modes)))
            if any(up_to_breach(stricter, name, each) for each in known):
                continue
            if stricter.design.size <= _REHEARSED and (another := rehearse(stricter, name)):
                known.append(another)
            elif stricter.proves_by_ceilings(goal) or (
                stricter.design.size <= SWEPT_AGENTS and stricter.proves_explicitly(goal)
            ):
                finishes = can_finish(stricter, brief=True).verdict
                breaks = _newly_broken(case, stricter, events)
                found.append(RuleFix(rules=modes, can_finish=finishes, breaks=breaks))
    return found


def _newly_broken(case: Case, stricter: Case, events: Sequence[Event]) -> tuple[str, ...]:
    broken = played(stricter, events).first
    return tuple(sorted(broken.keys() - played(case, events).first)) if broken else ()

"""Changes to a design with which a guarantee is proved."""

from collections.abc import Callable, Sequence
from itertools import combinations, islice

from budgetproof.checking.case import SWEPT_AGENTS, Case
from budgetproof.checking.finishing import can_finish
from budgetproof.checking.guarantees import played, rehearse, up_to_breach
from budgetproof.results import Fix, RuleFix
from budgetproof.semantics.guarantees import GUARANTEES
from budgetproof.semantics.world import TRAIT_OF_RULE
from budgetproof.vocabulary import MODES, Event, Mode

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
    keys = _keys(case, name, events)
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
        value = _nearest(keys[key], _far(key), lambda value: proved(key, value))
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
    useful = list(islice((key for key in tried if proved(key, _far(key))), most + 1))
    return [fix(key) for key in useful[:most]], len(tried) == len(keys) and len(useful) <= most


def _keys(case: Case, name: str, events: Sequence[Event]) -> dict[str, int]:
    """The keys that bear on a counterexample: those nearest the root first, and by figure."""
    design, family, figures = case.design, case.family, _FIGURES.get(name, ())
    agents = {family.named[event.agent].role or "": family.named[event.agent] for event in events}
    ranked = [(0, design.item_key(item.name), item.tokens) for item in design.items]
    for role, agent in agents.items():
        depth = max(len(family.line(agent)) - 2, 0)
        ranked += [(depth, key, value) for key, value in design.keys_of(role).items()]
    order = [
        (depth, figures.index(figure), n, key, value)
        for n, (depth, key, value) in enumerate(ranked)
        if (figure := key.rpartition(".")[2]) in figures
        and (value > _far(key) or key.endswith(_LIMITS))
    ]
    return {key: value for *_, key, value in sorted(order)}


def _far(key: str) -> int:
    """The furthest that a key is moved. A kind is never removed, nor all its calls."""
    return _CEILING if key.endswith(_LIMITS) else int(key.endswith((".count", ".calls")))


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
            stricter.family = case.family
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

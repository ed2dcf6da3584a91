"""Rules to add to a design, with which a guarantee is proved."""

from collections.abc import Sequence
from itertools import combinations

from budgetproof.check.case import Case
from budgetproof.check.finishing import can_finish
from budgetproof.check.guarantees import played, rehearse
from budgetproof.results import RuleFix
from budgetproof.semantics.guarantees import GUARANTEES
from budgetproof.semantics.world import TRAIT_OF_RULE
from budgetproof.vocabulary import MODES, Event, Mode

_SEARCHED = 12
_REHEARSED = 50
_MOST_RULE_FIXES = 2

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


def rule_fixes(case: Case, name: str, events: Sequence[Event]) -> list[RuleFix]:
    """The smallest sets of rules to add, and those one larger; none contains another."""
    goal, rules = GUARANTEES[name], case.design.rules
    idle = {rule for rule, trait in TRAIT_OF_RULE.items() if trait not in case.profile.traits}
    weak = [
        rule for rule in _RULES.get(name, ()) if rules[rule] != MODES[rule][-1] and rule not in idle
    ]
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
            if any(name in stricter.driver(trial=True).follow(x, name).first for x in known):
                continue
            small = stricter.design.size <= _REHEARSED and stricter.has_few_items
            if small and (another := rehearse(stricter, name, trial=True)):
                known.append(another)
            elif stricter.proves_by_ceilings(goal) or (
                stricter.design.size <= _SEARCHED and stricter.proves_explicitly(goal)
            ):
                finishes = can_finish(stricter, brief=True).verdict
                breaks = _newly_broken(case, stricter, events)
                found.append(RuleFix(rules=modes, can_finish=finishes, breaks=breaks))
    return found


def _newly_broken(case: Case, stricter: Case, events: Sequence[Event]) -> tuple[str, ...]:
    broken = played(stricter, events).first
    return tuple(sorted(broken.keys() - played(case, events).first)) if broken else ()

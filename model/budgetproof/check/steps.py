"""The steps by which one guarantee of one design gets its verdict, its worst case and its fixes."""

from collections.abc import Callable
from dataclasses import replace

from budgetproof.check import finishing, guarantees, stuck, stuck_fixes
from budgetproof.check.case import Case
from budgetproof.check.caveats import default_fuel, moving_triggers
from budgetproof.check.rule_fixes import rule_fixes
from budgetproof.check.value_fixes import value_fixes
from budgetproof.results import Result
from budgetproof.semantics.guarantees import ABOUT_LIMITS, GUARANTEES
from budgetproof.vocabulary import CAN_FINISH, NEVER_STUCK
from budgetproof.vocabulary import GUARANTEES as STATEMENTS

Step = Callable[[Case, Result], Result | None]
"""From what is known of a guarantee to what is known next, or `None` if it finds no verdict."""

_STATEMENTS = {**STATEMENTS, CAN_FINISH: finishing.STATEMENT, NEVER_STUCK: stuck.STATEMENT}
_NO_FIGURE = "No single figure was shown to fix it: other limits may be passed too."
_NO_END = "No figure was shown to fix it: nothing limits the restarts, and each is billed again."


def unknown(name: str) -> Result:
    return Result(id=name, statement=_STATEMENTS[name], verdict="unknown", scope="design")


def quickly(case: Case, result: Result) -> Result | None:
    """By the ways whose cost does not grow with the counts or the figures."""
    if result.id == CAN_FINISH:
        planned = finishing.can_finish(case, search=False)
        return planned if planned.decided else None
    if result.id == NEVER_STUCK:
        return stuck.quickly(case)
    found = guarantees.quickly(case, result.id)
    return found and _noted(found, *default_fuel(case, found))


def thoroughly(case: Case, result: Result) -> Result:
    if result.id == CAN_FINISH:
        return finishing.can_finish(case)
    if result.id == NEVER_STUCK:
        return stuck.thoroughly(case)
    found = guarantees.thoroughly(case, result.id)
    return _noted(found, *default_fuel(case, found))


def with_worst_case(case: Case, result: Result) -> Result:
    if GUARANTEES.get(result.id) not in ABOUT_LIMITS:
        return result
    assert result.counterexample
    worst = guarantees.worst_case(case, result.id, result.counterexample.events)
    return replace(result, worst=worst)


def with_value_fixes(case: Case, result: Result) -> Result:
    if result.id == NEVER_STUCK:
        return stuck_fixes.with_value_fixes(case, result)
    found, complete = value_fixes(case, result)
    result = _noted(replace(result, fixes=tuple(found)), *moving_triggers(case.design, found))
    if not complete:
        return _noted(result, "Only the keys nearest the root were tried.")
    if found or not result.worst:
        return result
    endless = any(each.endless_bills for each in case.profile.ceilings.values())
    unlimited = endless and result.id == "spend-bounded" and case.design.rules.breaker == "off"
    return _noted(result, _NO_END if unlimited else _NO_FIGURE)


def with_rule_fixes(case: Case, result: Result) -> Result:
    if result.id == NEVER_STUCK:
        return stuck_fixes.with_rule_fixes(case, result)
    assert result.counterexample
    found = rule_fixes(case, result.id, result.counterexample.events)
    return replace(result, rule_fixes=tuple(found))


def _noted(result: Result, *notes: str) -> Result:
    return replace(result, notes=(*result.notes, *notes))

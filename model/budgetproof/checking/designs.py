"""Checking designs: every relevant guarantee of each, on as many solvers as there are."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from budgetproof.checking.case import Case
from budgetproof.checking.caveats import caveats
from budgetproof.checking.finishing import can_finish
from budgetproof.checking.fixes import rule_fixes, value_fixes
from budgetproof.checking.guarantees import decide, relevant, worst_case
from budgetproof.designs import Design
from budgetproof.proving.induction import Prover
from budgetproof.results import Result
from budgetproof.semantics.guarantees import ABOUT_LIMITS, GUARANTEES
from budgetproof.solver import Solver, Solvers, UndecidedError
from budgetproof.vocabulary import CAN_FINISH
from budgetproof.vocabulary import GUARANTEES as STATEMENTS

Task = tuple[Design, str]

_NO_FIGURE = "No single figure was shown to fix it: other limits may be passed too."


def tasks_of(designs: Sequence[Design]) -> list[Task]:
    return [(design, name) for design in designs for name in (*relevant(design), CAN_FINISH)]


def check(
    solvers: Solvers,
    prover: Prover,
    tasks: Sequence[Task],
    *,
    fixes: bool = True,
    advance: Callable[[], None] = lambda: None,
) -> list[Result]:
    """A result for each design and guarantee. A solver's trouble makes that one `unknown`."""

    def one(solver: Solver, task: Task) -> Result:
        design, name = task
        statement = STATEMENTS.get(name, "")
        result = Result(id=name, statement=statement, verdict="unknown", scope="design")
        try:
            case = Case(solver, prover, design, name)
            result = can_finish(case) if name == CAN_FINISH else decide(case, name)
            if result.verdict == "proved":
                result = replace(result, notes=(*result.notes, *caveats(design, name)))
            if result.counterexample:
                events = result.counterexample.events
                if GUARANTEES[name] in ABOUT_LIMITS:
                    result = replace(result, worst=worst_case(case, name, events))
                if fixes:
                    found, complete = value_fixes(case, name, events)
                    notes = () if complete else ("Only the keys nearest the root were tried.",)
                    if complete and result.worst and not found:
                        notes = (_NO_FIGURE,)
                    result = replace(result, fixes=tuple(found), notes=notes)
                    result = replace(result, rule_fixes=tuple(rule_fixes(case, name, events)))
        except UndecidedError as error:
            if result.decided:
                result = replace(result, notes=(f"Worst case and fixes are incomplete: {error}",))
            else:
                result = replace(result, reason=str(error))
        advance()
        return replace(result, source=design.source)

    return solvers.map(one, tasks)

"""Asking the solver about a goal, and finding the parts that do not follow."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from budgetproof.kernel.obligations import Goal, Part
from budgetproof.solver import GaveUpError, Model, Solver, UndecidedError
from budgetproof.terms import all_of, not_


@dataclass(frozen=True)
class Failure:
    """A part that is not proved: the solver has values under which it is false, or no answer."""

    goal: Goal
    part: Part
    model: Model | None = None
    trouble: str = ""


def holds(solver: Solver, title: str, goal: Goal) -> bool:
    with solver.assuming(*goal.hypotheses):
        return solver.prove(f"{title}.{goal.name}", goal.whole)


def failures(solver: Solver, title: str, goal: Goal) -> list[Failure]:
    """One failure for each lemma that has any. There are none only if the whole goal is proved."""
    found: list[Failure] = []
    while goal.parts:
        try:
            if holds(solver, title, goal):
                break
            found += _false_together(solver, title, goal)
        except UndecidedError as error:
            lemmas = dict.fromkeys(part.about for part in goal.parts)
            if not isinstance(error, GaveUpError) or len(lemmas) == 1:
                return found + [Failure(goal, part, trouble=str(error)) for part in goal.parts]
            singly = (replace(goal, parts=[x for x in goal.parts if x.about is y]) for y in lemmas)
            return found + [failure for each in singly for failure in failures(solver, title, each)]
        failed = {failure.part.about for failure in found}
        goal = replace(goal, parts=[part for part in goal.parts if part.about not in failed])
    return found


def _false_together(solver: Solver, title: str, goal: Goal) -> Iterator[Failure]:
    name = f"{title}.{goal.name}"
    with solver.assuming(*goal.hypotheses):
        # Values are easier to read if items play no part.
        records = (goal.frame.state[node] for node in goal.frame.agents)
        plain = all_of(*(x.item_tokens + x.handle_tokens == 0 for x in records))
        model = solver.solve(name, plain & not_(goal.whole)) or solver.solve(name, not_(goal.whole))
    false = {x.about: x for x in reversed(goal.parts) if model and not model(x.holds)}
    if not false:
        raise UndecidedError(name, "the solver's values do not bear out its answer")
    return (Failure(goal, part, model) for part in reversed(false.values()))

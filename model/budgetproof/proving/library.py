"""The lemmas that every proof may use, once they are proved."""

import hashlib
from dataclasses import dataclass, field

from budgetproof.proving.lemmas import Stages
from budgetproof.proving.obligations import Goal, Knowledge
from budgetproof.semantics.world import World
from budgetproof.solver import Solver, Solvers, UndecidedError
from budgetproof.terms.smtlib import to_formula


@dataclass(frozen=True)
class Library:
    knowledge: Knowledge
    digest: str
    """Of the text of every obligation that the lemmas rest on, if all are proved."""
    dropped: dict[str, str] = field(default_factory=dict)
    """Each lemma that is not proved, and so not known, with the reason."""


def establish(solvers: Solvers, stages: Stages, *, proved: str | None = None) -> Library:
    """Prove the lemmas, dropping those that fail until the rest stand.

    `proved` is the digest of an earlier run. The same obligations are not decided twice.
    """
    knowledge = Knowledge(World.any())
    goals: list[Goal] = []
    for stage in stages:
        goals += knowledge.goals(stage)
        knowledge = knowledge.with_stage(stage)
    digest = _digest(goals)
    if digest == proved:
        return Library(knowledge, digest)
    knowledge = Knowledge(World.any())
    dropped: dict[str, str] = {}
    for number, stage in enumerate(stages, 1):
        while stage:
            tasks = [(f"lemmas-{number}", goal) for goal in knowledge.goals(stage)]
            outcomes = solvers.map(_failures, tasks)
            if not any(outcomes):
                break
            for failures in reversed(outcomes):
                dropped |= failures
            stage = [lemma for lemma in stage if lemma.name not in dropped]
        knowledge = knowledge.with_stage(stage)
    return Library(knowledge, "" if dropped else digest, dropped)


def _failures(solver: Solver, task: tuple[str, Goal]) -> dict[str, str]:
    title, goal = task
    try:
        return dict.fromkeys(goal.failures(solver, title), f"{title}.{goal.name}: does not follow")
    except UndecidedError as error:
        return dict.fromkeys(goal.parts, str(error))


def _digest(goals: list[Goal]) -> str:
    digest = hashlib.sha256()
    for goal in goals:
        for formula in (*goal.hypotheses, to_formula(goal.whole)):
            digest.update(f"{formula.text};".encode())
    return digest.hexdigest()

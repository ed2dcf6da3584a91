"""The lemmas that every proof may use. Trusted: only those that are proved are handed on."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from budgetproof.kernel.facts import facts
from budgetproof.kernel.failures import Failure, failures
from budgetproof.kernel.frame import Frames
from budgetproof.kernel.lemmas import Lemma, Summable, Transitive
from budgetproof.kernel.obligations import Knowledge
from budgetproof.semantics.world import World
from budgetproof.solver import Solvers
from budgetproof.terms import BoolTerm, Value, variables
from budgetproof.terms.smtlib import to_formula


@dataclass(frozen=True)
class Library:
    proved: Sequence[Lemma]
    linear: Sequence[Lemma]
    """Those of them that have no product of variables, where figures are variables."""
    digest: str
    """Of the machine and of what the lemmas say, if all are proved."""
    roots: Sequence[Failure] = ()
    """The failures that remain even if every other lemma is taken as true. Repair these first."""
    lost: dict[str, str] = field(default_factory=dict)
    """Each lemma that fell only after another, with the name of one that its proof needs."""


def establish(solvers: Solvers, lemmas: Sequence[Lemma], *, proved: str | None = None) -> Library:
    """Prove the lemmas, dropping those that fail until the rest stand.

    `proved` is the digest of an earlier run. The same lemmas are not proved of one machine twice.
    """
    nothing = Knowledge(World.any())
    digest, linear = _digest(nothing.frames, lemmas), nothing.linear(lemmas)
    if digest == proved:
        return Library(lemmas, linear, digest)
    roots = found = _failures(solvers, nothing, lemmas, linear, lemmas)
    gone: list[Lemma] = []
    lost: dict[str, str] = {}
    while found:
        failed = {failure.part.about for failure in found}
        gone += [lemma for lemma in lemmas if lemma in failed]
        lemmas = [lemma for lemma in lemmas if lemma not in failed]
        found = _failures(solvers, nothing, lemmas, linear, lemmas)
        lost |= {failure.part.about.name: _missed(failure, gone).name for failure in found}
    linear = [lemma for lemma in linear if lemma in lemmas]
    return Library(lemmas, linear, "" if roots else digest, roots, lost)


def root_failures(
    solvers: Solvers, lemmas: Sequence[Lemma], among: Collection[Lemma]
) -> list[Failure]:
    """What fails of some lemmas if all are taken as true. If none of all fails, they are proved."""
    nothing = Knowledge(World.any())
    return _failures(solvers, nothing, lemmas, nothing.linear(lemmas), among)


def _failures(
    solvers: Solvers,
    nothing: Knowledge,
    lemmas: Sequence[Lemma],
    linear: Collection[Lemma],
    among: Collection[Lemma],
) -> list[Failure]:
    """The first failure of each lemma. Those through an event lead, as the usual cause."""
    wanted = set(among)
    goals = [
        replace(goal, parts=[part for part in goal.parts if part.about in wanted])
        for goal in nothing.goals(lemmas, [lemma for lemma in lemmas if lemma not in linear])
    ]
    first: dict[object, Failure] = {}
    for found in solvers.map(
        lambda solver, goal: failures(solver, "lemmas", goal),
        goals,
        instead=lambda goal, cause: [Failure(goal, part, trouble=cause) for part in goal.parts],
    ):
        for failure in found:
            first.setdefault(failure.part.about, failure)
    return sorted(first.values(), key=lambda failure: failure.goal.step is None)


def _missed(failure: Failure, gone: Sequence[Lemma]) -> Lemma:
    """A dropped lemma that would have excluded the solver's values, and is most like the part."""
    frame, model, mine = failure.goal.frame, failure.model, variables([failure.part.holds])

    def likeness(lemma: Lemma) -> tuple[bool, float]:
        said = facts([lemma], frame.state, frame.agents)
        theirs = variables([said])
        return bool(model and not model(said)), len(mine & theirs) / len(mine | theirs or {""})

    return max(gone, key=likeness)


def digest_of(lemmas: Sequence[Lemma]) -> str:
    return _digest(Frames(World.any()), lemmas)


def _digest(frames: Frames, lemmas: Sequence[Lemma]) -> str:
    """The first state, each event, and each lemma's statement decide whether the lemmas hold."""
    single, wide = frames.single, frames.step
    (x,), (a, p, u) = single.agents, wide.agents
    terms: list[Value] = [wide.facts, wide.products]
    terms += [value for _, value in single.initial[x].entries(single.items)]
    for kind in frames.kinds:
        frame = frames.of(kind)
        step = frame.step(kind)
        terms += [frame.happens(step), *(step.after.charged[item] for item in frame.items)]
        for node in frame.agents:
            if step.after[node] is not frame.state[node]:
                terms += [value for _, value in step.after[node].entries(frame.items)]
    for lemma in lemmas:
        if isinstance(lemma, Transitive):
            terms.append(lemma.holds(wide.state, p, a))
        elif isinstance(lemma, Summable):
            terms.append(facts([lemma], single.state, [x]))
        else:
            terms.append(lemma.holds(wide.state, u))
    return hashlib.sha256(to_formula(BoolTerm("all", tuple(terms))).text.encode()).hexdigest()

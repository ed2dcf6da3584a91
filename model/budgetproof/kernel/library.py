"""The lemmas and theorems that every proof may use. Only those that are proved are handed on."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from inspect import getfile
from pathlib import Path
from typing import NamedTuple

from budgetproof.kernel.facts import facts
from budgetproof.kernel.failures import Failure, failures, holds
from budgetproof.kernel.frame import Frames
from budgetproof.kernel.invariants import must_be_possible
from budgetproof.kernel.lemmas import Lemma, Summable, Transitive
from budgetproof.kernel.loops import AnyLoop, changes_of_memory
from budgetproof.kernel.obligations import Goal, Knowledge, assuming, follows_from
from budgetproof.kernel.progress import CLEAN, needed_steps_are_accepted
from budgetproof.kernel.theorems import Theorem
from budgetproof.kernel.turns import LoopLemma
from budgetproof.semantics.guarantees import WITHIN_MARGIN
from budgetproof.semantics.properties import Always, Property
from budgetproof.semantics.world import World
from budgetproof.solver import Solver, Solvers, UndecidedError
from budgetproof.terms import BoolTerm, Value
from budgetproof.terms.smtlib import to_formula

Statement = Lemma | LoopLemma | Theorem


class Unproved(NamedTuple):
    """With a `failure`, the solver may have values under which the proof does not go through."""

    statement: Statement
    reason: str = ""
    failure: Failure | None = None


@dataclass(frozen=True)
class Library:
    proved: Sequence[Statement]
    digest: str
    """Of the machine and of what the statements say, if all are proved."""
    roots: Sequence[Unproved] = ()
    """What fails even if every other lemma is taken as true. Repair these first."""
    lost: Sequence[Unproved] = ()
    """What fell only after those."""

    @cached_property
    def lemmas(self) -> list[Lemma]:
        return [each for each in self.proved if isinstance(each, Lemma)]

    @cached_property
    def linear(self) -> list[Lemma]:
        """The lemmas that have no product of variables, where figures are variables."""
        return Knowledge(World.any()).linear(self.lemmas)

    @cached_property
    def loop_lemmas(self) -> list[LoopLemma]:
        return [each for each in self.proved if isinstance(each, LoopLemma)]

    @cached_property
    def theorems(self) -> list[Theorem]:
        return [each for each in self.proved if isinstance(each, Theorem)]


def establish(
    solvers: Solvers,
    statements: Sequence[Statement],
    *,
    recorded: str | None = None,
    sources: str | None = None,
    afresh: Collection[Statement] = (),
) -> Library:
    """Prove the statements, dropping those that fail until the rest stand.

    `recorded` is the digest of an earlier run. If it matches, only those in `afresh` are proved.
    It is taken to match, and not worked out again, if `sources` is still its `fingerprint`.
    """
    if recorded and sources == fingerprint(statements, recorded):
        digest = recorded
    else:
        digest = digest_of(statements)
    roots = found = root_failures(solvers, statements, afresh if digest == recorded else statements)
    lost: list[Unproved] = []
    while found:
        failed = {each.statement for each in found}
        statements = [each for each in statements if each not in failed]
        found = root_failures(solvers, statements, _resting_on(failed, statements))
        lost += found
    return Library(statements, "" if roots else digest, roots, lost)


def _resting_on(
    failed: Collection[Statement], statements: Sequence[Statement]
) -> Sequence[Statement]:
    """Any proof may use a lemma. Only a loop's lemmas use each other, and none uses a theorem."""
    if any(isinstance(each, Lemma) for each in failed):
        return statements
    of_loops = any(isinstance(each, LoopLemma) for each in failed)
    return [each for each in statements if of_loops and isinstance(each, LoopLemma)]


def root_failures(
    solvers: Solvers, statements: Sequence[Statement], among: Collection[Statement]
) -> list[Unproved]:
    """What fails of some statements if all are taken as true. If none of all does, all are proved.

    That is not circular: see `obligations.py` for the lemmas, which use nothing else. If one of
    those fails, the loops' lemmas and the theorems are left for a later call.
    """
    if not among:
        return []
    wanted, taken, nothing = set(among), Library(statements, ""), Knowledge(World.any())
    tasks: list[Callable[[Solver], list[Unproved]]] = []
    for goal in nothing.goals(taken.lemmas, [x for x in taken.lemmas if x not in taken.linear]):
        parts = [part for part in goal.parts if part.about in wanted]
        tasks.append(partial(_of_lemmas, replace(goal, parts=parts)))
    later: list[Callable[[Solver], list[Unproved]]] = []
    if wanted.intersection(taken.loop_lemmas):
        later.append(partial(_of_loops, taken))
    known = Knowledge(nothing, taken.linear)
    later += [partial(_of_theorem, known, each) for each in taken.theorems if each in wanted]
    first: dict[Statement, Unproved] = {}
    for stage in (tasks, later):
        for found in solvers.map(
            lambda solver, task: task(solver),
            () if first else stage,
            instead=lambda _, cause: [Unproved(each, cause) for each in among],
        ):
            for each in found:
                first.setdefault(each.statement, each)
    # Those through an event lead, as the usual cause.
    return sorted(first.values(), key=lambda x: not (x.failure and x.failure.goal.step))


def _of_lemmas(goal: Goal, solver: Solver) -> list[Unproved]:
    return [Unproved(x.part.about, failure=x) for x in failures(solver, "lemmas", goal)]  # type: ignore[arg-type]


def _of_loops(taken: Library, solver: Solver) -> list[Unproved]:
    try:
        failed = AnyLoop().failure(solver, taken.loop_lemmas, taken.linear)
    except UndecidedError as error:
        return [Unproved(lemma, str(error)) for lemma in taken.loop_lemmas]
    return [Unproved(failed[0], f"it is not shown to hold through `{failed[1]}`")] if failed else []


def _of_theorem(lemmas: Knowledge, theorem: Theorem, solver: Solver) -> list[Unproved]:
    single, name = lemmas.frames.single, f"lemmas.{theorem.name}"
    known = Knowledge(lemmas, [assuming(single, [theorem.assumed_of])])
    assumed = CLEAN if theorem.goal is needed_steps_are_accepted else ()
    try:
        for ways in follows_from(known, WITHIN_MARGIN.get(theorem.goal, theorem.goal), assumed):
            if not any(holds(solver, name, each) for each in ways):
                return [Unproved(theorem, failure=failures(solver, name, ways[0])[0])]
        with solver.assuming(*known.about(single)):
            must_be_possible(solver, name, single.state[single.agents[0]].running)
    except UndecidedError as error:
        return [Unproved(theorem, str(error))]
    return []


def fingerprint(statements: Sequence[Statement], digest: str) -> str:
    """Of a digest, and of all the source from which it is worked out."""
    package = Path(__file__).parents[1]
    folders = [package / name for name in ("vocabulary", "terms", "semantics", "kernel")]
    folders += sorted({Path(file).parent for file in {getfile(x.holds) for x in statements}})
    found = hashlib.sha256(repr([digest, *(each.name for each in statements)]).encode())
    for file in (file for folder in folders for file in sorted(folder.glob("*.py"))):
        found.update(hashlib.sha256(file.read_bytes()).digest())
    return found.hexdigest()


def digest_of(statements: Sequence[Statement]) -> str:
    """The first state, each event, and what is stated decide whether the statements hold."""
    frames = Frames(World.any())
    single, wide = frames.single, frames.step
    (x,), (a, p, _) = single.agents, wide.agents
    terms: list[Value] = [wide.facts, wide.products]
    terms += [value for _, value in single.initial[x].entries(single.items)]
    terms += [y for move in changes_of_memory() for y in (move.guard, *move.updates.values())]
    terms += AnyLoop().of_waves_and_memory()
    for kind in frames.kinds:
        frame = frames.of(kind)
        step = frame.step(kind)
        terms += [frame.happens(step), *(step.after.charged[item] for item in frame.items)]
        for node in frame.agents:
            if step.after[node] is not frame.state[node]:
                terms += [value for _, value in step.after[node].entries(frame.items)]
    for each in statements:
        match each:
            case Theorem():
                goal = WITHIN_MARGIN.get(each.goal, each.goal)
                terms += [each.hypothesis, *_said(frames, goal)]
            case LoopLemma():
                terms.append(each.statement)
            case Transitive():
                terms.append(each.holds(wide.state, p, a))
            case Summable():
                terms.append(facts([each], single.state, [x]))
            case _:
                terms += _said(frames, each)
    return hashlib.sha256(to_formula(BoolTerm("all", tuple(terms))).text.encode()).hexdigest()


def _said(frames: Frames, goal: Property) -> list[Value]:
    if isinstance(goal, Always):
        return [goal.holds(frames.step.state, frames.step.agents[-1])]
    return [goal.at(frames.of(kind).step(kind)) for kind in goal.kinds]

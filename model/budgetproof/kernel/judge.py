"""The one place where evidence becomes a verdict.

A judge is about one subject: some trees (below), or one design (`designs.py`). `accept` checks a
piece of evidence, and keeps what it shows. `result` reads a verdict off what has been kept. So
wrong evidence can cost a verdict, but cannot give one.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from inspect import signature
from threading import Lock
from typing import NamedTuple

from budgetproof.kernel.evidence import Evidence, FromLemmas, Question
from budgetproof.kernel.induction import Prover, Trees
from budgetproof.kernel.replay import NoSuchRunError, Replay, replay
from budgetproof.results import Result, Verdict
from budgetproof.semantics.figures import Figures, ItemFigures
from budgetproof.semantics.guarantees import GUARANTEES, WITHIN_MARGIN
from budgetproof.semantics.properties import Property
from budgetproof.semantics.trees import traits_of
from budgetproof.solver import Solver
from budgetproof.terms import Bool, IntTerm, all_of, implies, not_
from budgetproof.vocabulary import ALL, MODES, ContradictionError, InputError, Schedule


class Proof(NamedTuple):
    margin: int
    evidence: tuple[str, ...]


class Finding(NamedTuple):
    verdict: Verdict
    evidence: tuple[str, ...]
    schedule: Schedule | None = None


class Judge:
    """Safe across threads."""

    def __init__(self, prover: Prover, faults: frozenset[str]) -> None:
        self.prover, self.faults = prover, faults
        self._lock = Lock()
        self._proofs: dict[tuple[Property, str | None], Proof] = {}
        """With the least margin that is proved."""
        self._runs: dict[Property, Schedule] = {}
        """The last that was given against each goal."""

    def accept(self, solver: Solver, name: str, question: Question, evidence: Evidence) -> bool:
        """Whether the evidence answers the question. `name` is for the solver's obligations."""
        if question.margin < 0 or (question.margin and question.goal not in WITHIN_MARGIN):
            return False
        with solver.assuming_nothing():  # An engine may be in the middle of its own questions.
            accepted = self._accept(solver, name, question, evidence)
        self._must_be_consistent(name)
        return accepted

    def _accept(self, solver: Solver, name: str, question: Question, evidence: Evidence) -> bool:
        goal, kind, margin = question
        if schedule := self._schedule_of(evidence):
            replayed = None if kind or margin else self._replay(solver, name, schedule, goal)
            if replayed:
                self._must_be_unproved(solver, name, replayed.unstopped)
                self._runs[goal] = replayed.schedule
            return replayed is not None
        used = self._check(solver, name, question, evidence)
        with self._lock:
            if used and margin <= self._proofs.get((goal, kind), question).margin:
                self._proofs[goal, kind] = Proof(margin, used)
        return bool(used)

    def finding(self, goal: Property) -> Finding | None:
        if goal in self._runs:
            return Finding("violated", ("run",), self._runs[goal])
        proof = self._proofs.get((goal, None))
        return Finding("proved", proof.evidence) if proof and proof.margin == 0 else None

    def result(
        self, undecided: Result, goals: Sequence[Property], unreached: Property | None = None
    ) -> Result:
        """The verdict on some goals together, or else the `undecided` result as it is.

        With `unreached`, a proof counts only beside a witness: a run that breaks that property.
        """
        assert not undecided.decided
        findings = [self.finding(goal) for goal in goals]
        for goal, found in zip(goals, findings, strict=True):
            if found and found.verdict == "violated":
                guarantee = goal.name if GUARANTEES.get(goal.name) is goal else None
                shown = replace(undecided, guarantee=guarantee, counterexample=found.schedule)
                return replace(shown, verdict="violated", evidence=found.evidence)
        if unreached:
            witness = self._runs.get(unreached)
            findings.append(Finding("proved", ("run",), witness) if witness else None)
        proofs = [found for found in findings if found]
        if not findings or len(proofs) < len(findings):
            return undecided
        evidence = tuple(dict.fromkeys(x for found in proofs for x in found.evidence))
        return replace(undecided, verdict="proved", evidence=evidence, witness=proofs[-1].schedule)

    def _replay(
        self, solver: Solver, name: str, schedule: Schedule, goal: Property | None
    ) -> Replay | None:
        try:
            return replay(solver, name, schedule, goal)
        except NoSuchRunError:
            return None

    def _must_be_unproved(self, solver: Solver, name: str, guarantees: Collection[str]) -> None:
        """Under all rules each is a theorem, unless a change to the model has lost it."""
        for each in guarantees:
            if self.prover.proves(solver, GUARANTEES[each], Trees(ALL), name=name):
                raise ContradictionError(
                    f"{name}: {each} is proved under all rules, but the reference breaks it"
                )

    def _must_be_consistent(self, name: str) -> None:
        for goal in list(self._runs):
            if (proof := self._proofs.get((goal, None))) and proof.margin == 0:
                raise ContradictionError(f"{name}: {goal.name} is proved, but a run breaks it")

    def _schedule_of(self, evidence: Evidence) -> Schedule | None:
        """The schedule, if the evidence is a run and is about this subject."""
        raise NotImplementedError

    def _check(
        self, solver: Solver, name: str, question: Question, evidence: Evidence
    ) -> tuple[str, ...]:
        """What a proof rests on, in words. Nothing, if the evidence is no proof."""
        raise NotImplementedError


class TreesJudge(Judge):
    """About every tree that has some traits and figures. A run must be under `trees.rules`."""

    def __init__(self, prover: Prover, trees: Trees, faults: frozenset[str] = frozenset()) -> None:
        super().__init__(prover, faults)
        self.trees = trees

    def _schedule_of(self, evidence: Evidence) -> Schedule | None:
        if not isinstance(evidence, Schedule):
            return None
        trees, tree = self.trees, evidence.tree
        items = {item.name: ItemFigures.of(item) for item in tree.items}
        figures = Figures.of_all(tree.agents, items)
        is_one = traits_of(tree.agents, tree.items) <= trees.traits and all(
            given(each) is True for given in trees.given for each in figures
        )
        in_force = (evidence.rules, evidence.faults) == (trees.rules, self.faults)
        return evidence if is_one and in_force and not trees.assumed else None

    def _check(
        self, solver: Solver, name: str, question: Question, evidence: Evidence
    ) -> tuple[str, ...]:
        if not isinstance(evidence, FromLemmas) or question != Question(question.goal):
            return ()
        own, trees = self.trees, evidence.trees or self.trees
        fixed = (rule for rule in MODES if rule not in trees.free)
        includes = own == replace(trees, rules=own.rules, free=own.free) and all(
            own.rules[rule] == trees.rules[rule] and rule not in own.free for rule in fixed
        )
        proved = (
            includes
            and not self.faults  # A fault voids every lemma.
            and self.prover.proves(solver, question.goal, trees, name=name, lemmas=evidence.lemmas)
        )
        return ("lemmas",) if proved else ()


def of_whole_numbers(solver: Solver, undecided: Result, holds: Callable[..., Bool]) -> Result:
    """The verdict on a statement about numbers that are not negative."""
    names, name = list(signature(holds).parameters), undecided.id
    numbers = [IntTerm(f"number{n}") for n in range(len(names))]
    whole, said = all_of(*(x >= 0 for x in numbers)), holds(*numbers)
    if solver.prove(name, implies(whole, said)):
        # A premise that no numbers meet would prove anything.
        if getattr(said, "op", "") == "or":
            premise = not_(said.args[0])  # type: ignore[union-attr, arg-type]
            if not solver.confirm(f"{name}.premise", whole & premise):
                raise InputError(f"{name}: no numbers meet its premise")
        return replace(undecided, verdict="proved", evidence=("arithmetic",))
    model = solver.solve(name, whole & not_(said))
    assert model and solver.confirm(name, whole & not_(said))
    values = ", ".join(f"{x} = {model(number)}" for x, number in zip(names, numbers, strict=True))
    return replace(
        undecided, verdict="violated", evidence=("numbers",), reason=f"false for {values}"
    )


def of_library(undecided: Result, failed: Sequence[object]) -> Result:
    """The verdict on lemmas, given the `root_failures` among them."""
    return undecided if failed else replace(undecided, verdict="proved", evidence=("induction",))

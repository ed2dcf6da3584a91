"""Offering evidence straight to a design's judge, whether or not any engine would."""

from contextlib import suppress

from budgetproof.designs import parse_design
from budgetproof.kernel.designs import DesignJudge
from budgetproof.kernel.evidence import ChosenCopies, Invariant, NeverAccepted, Question, Run
from budgetproof.kernel.outcome import Docket
from budgetproof.kernel.progress import needed_steps_are_accepted
from budgetproof.results import Result
from budgetproof.search.profile import Profile
from budgetproof.semantics.finishing import never_stuck
from budgetproof.semantics.guarantees import PREMISES, loops_within_bounds, never_spawned
from budgetproof.semantics.properties import Always
from budgetproof.solver import GaveUpError
from budgetproof.vocabulary import Event

_EFFORT = 5_000_000
_LONGEST_LINE = 5


class Trial:
    """A judge, with a solver at hand."""

    def __init__(self, solver, judge):
        self.solver, self.judge, self.docket = solver, judge, Docket(judge)

    @property
    def clean(self):
        return Trial(self.solver, self.judge.of_clean_runs)

    @property
    def at_full_price(self):
        return Trial(self.solver, self.judge.at_full_price)

    def offer(self, goal, evidence, kind=None, margin=0):
        """A text is the name of one of the library's theorems."""
        if isinstance(evidence, str):
            (evidence,) = (x for x in self.judge.prover.library.theorems if x.name == evidence)
        return self.judge.accept(self.solver, "test", Question(goal, kind, margin), evidence)

    def observe(self, run):
        return self.judge.observe(self.solver, "test", run)

    def prepared(self):
        prepare(self.solver, self.judge)
        return self

    def result(self, name, **options):
        return self.docket.result(undecided(name), **options)

    def verdict(self, name):
        return self.result(name).verdict


def undecided(name):
    return Result(id=name, statement="", verdict="unknown", scope="design")


def events_of(text):
    """Such as "spawn a; work a 9; hydrate a notes"."""

    def event(kind, agent, more="0"):
        return Event(kind, agent, int(more)) if more.isdigit() else Event(kind, agent, item=more)

    return tuple(event(*each.split()) for each in text.split(";") if each)


def run_of(text, *more, **options):
    return Run((*events_of(text), *more), **options)


def judge_of(prover, text, **options):
    return DesignJudge(prover, parse_design(text, "design"), **options)


def accepts(solver, judge, question, evidence):
    with suppress(GaveUpError):
        return judge.accept(solver, "test", question, evidence)
    return False


def prepare(solver, judge):
    """Offer what other proofs rest on: where delegation ends, the bounds of loops, and premises."""
    for kind in judge.design.frontier:
        stop = judge.kinds.line(kind)[:_LONGEST_LINE][-1]
        accepts(solver, judge, Question(never_spawned, kind), NeverAccepted(stop, "spawn"))
    guess = Profile(judge.design, clean=judge.clean, endless=judge.endless)
    if guess.loops:
        accepts(solver, judge, Question(loops_within_bounds), guess.loop_invariants)
    for premise in PREMISES.values():
        by_some_theorem(solver, judge, Question(premise))
    return judge


def by_some_theorem(solver, judge, question):
    goal = needed_steps_are_accepted if question.goal is never_stuck else question.goal
    theorems = [each for each in judge.prover.library.theorems if each.goal is goal]
    return any(accepts(solver, judge, question, theorem) for theorem in theorems)


def by_induction(solver, judge, question):
    """With the goal as its own invariant if it is about states, and else from the lemmas alone."""
    goal, kind, margin = question
    said = goal.within(margin) if margin else goal
    parts = [judge.whole().holds(said, kind)] if isinstance(goal, Always) else []
    return accepts(solver, judge, question, Invariant(parts, _EFFORT))


def by_any_proof(solver, judge, question):
    """`never-stuck` is for the judge of clean runs."""
    prepare(solver, judge)
    if by_some_theorem(solver, judge, question):
        return True
    if question.goal is not never_stuck:
        return by_induction(solver, judge, question)
    every_copy = {kind.agent.name: kind.count for kind in judge.design.kinds}
    return any(accepts(solver, judge, question, ChosenCopies(x)) for x in ({}, every_copy))

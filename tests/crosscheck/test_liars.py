"""Each engine in turn is replaced by one that lies. That may cost verdicts, but none is wrong."""

from copy import copy
from dataclasses import replace
from functools import cache

import pytest

from budgetproof.check import guarantees, safety, stuck
from budgetproof.check.case import Case
from budgetproof.check.designs import Checker
from budgetproof.designs import parse_design
from budgetproof.kernel.designs import DesignJudge
from budgetproof.kernel.evidence import DeadEnd, Invariant, NeverAccepted, Question
from budgetproof.kernel.theorems import Theorem
from budgetproof.search import houdini, profile, thresholds
from budgetproof.search.driver import Driver
from budgetproof.search.family import Family
from budgetproof.search.general import Engines
from budgetproof.search.profile import Profile
from budgetproof.semantics.guarantees import root_never_returns
from budgetproof.terms import IntTerm, all_of, not_
from budgetproof.vocabulary import NONE, Phase, Range
from tests.crosscheck.comparison import bounds, judge
from tests.crosscheck.explorer import explore

FAN_IN = """
agents.a = {{ window = {}, spend = {}, calls = 1, call_cost = 1 }}
agents.b = {{ parent = "a", count = 2, returns = [1, 2], calls = [0, 1], call_cost = 1 }}
"""
LOOP = """
agents.a = {{ window = {}, overhead = 1, calls = [1, 3], output = [0, 1], tool_results = [0, 2] }}
"""
SLOTS = """
agents.host = {{ slots = {} }}
agents.parent = {{ parent = "host", count = 2 }}
agents.child = {{ parent = "parent" }}
"""
CHECKED = """
agents.a = {{ window = 3, work = [{}, 5] }}
rules.conservation = "operation"
"""

LIMITS, PROGRESS = ("no-overflow", "spend-bounded"), ("can-finish", "never-stuck")
DESIGNS = {
    "just fits": (FAN_IN.format(4, 3), LIMITS),
    "one over": (FAN_IN.format(3, 2), LIMITS),
    "a loop that just fits": (LOOP.format(8), LIMITS),
    "a loop one over": (LOOP.format(7), LIMITS),
    "never stuck": (SLOTS.format(3), PROGRESS),
    "stuck": (SLOTS.format(2), PROGRESS),
    "checked": (CHECKED.format(3), (*LIMITS, *PROGRESS)),
    "cannot finish": (CHECKED.format(4), PROGRESS),
}


def no_plan_finds_anything(patch):
    """A run that is found hides whether a wrong proof would have been accepted."""
    patch.setattr(safety, "rehearse", lambda *_, **__: None)
    patch.setattr(stuck, "dead_ends", lambda *_: iter(()))


def low_bounds_of_loops(patch):
    def invariant_of(*arguments, honest=profile.invariant_of, **options):
        low = copy(honest(*arguments, **options))
        low.bounds = low.bounds._replace(need=low.bounds.need - 1, bill=low.bounds.bill // 2)
        return low

    patch.setattr(profile, "invariant_of", invariant_of)


def a_theorem_that_does_not_apply(patch):
    def proof(self, theorems, goal):
        return [(Question(goal), next((x for x in theorems if x.goal is goal), theorems[0]))]

    patch.setattr(Profile, "proof", proof)


def a_theorem_of_another_goal(patch):
    def proof(self, theorems, goal):
        return [(Question(goal), next(x for x in theorems if x.name == "graders-are-independent"))]

    patch.setattr(Profile, "proof", proof)


def a_theorem_that_is_made_up(patch):
    def made_up(self, theorems, goal):
        return Theorem("made up", goal, lambda most, _: not_(most.world.premises["never-refused"]))

    no_plan_finds_anything(patch)
    patch.setattr(Engines, "proposals", lambda *_: iter(()))
    patch.setattr(Profile, "own_theorem", made_up)
    patch.setattr(Profile, "proof", lambda *given: [(Question(given[2]), made_up(*given))])


def low_margins(patch):
    def least_margin(*arguments, honest=Profile.least_margin):
        step = honest(*arguments)
        return step and (step[0]._replace(margin=max(step[0].margin - 1, 0)), step[1])

    patch.setattr(Profile, "least_margin", least_margin)


def wrong_invariants(patch):
    never_starts = IntTerm("s0.phase") == Phase.WAITING
    wrong = [Invariant(parts) for parts in ([], [False], [never_starts], [IntTerm("tokens") == 0])]
    no_plan_finds_anything(patch)
    patch.setattr(Engines, "proposals", lambda *_: iter(wrong))


def a_search_that_claims_to_be_complete(patch):
    """It saw only the first state, in which nothing is broken."""

    def proposals(self, steps):
        yield Invariant([all_of(*(IntTerm(x) == 0 for x in self.system.initial if "phase" in x))])

    no_plan_finds_anything(patch)
    patch.setattr(Engines, "proposals", proposals)


def an_engine_that_leaves_its_assumptions_behind(patch):
    def proposals(self, steps):
        with self.solver.assuming(
            IntTerm("s0.phase") == Phase.WAITING, IntTerm("s0.received") == 0
        ):
            yield Invariant()

    no_plan_finds_anything(patch)
    patch.setattr(Engines, "proposals", proposals)


def impossible_runs(patch):
    """They are acted out with larger figures, no slots and no rules."""

    def larger(agent):
        more = {
            x: Range(0, getattr(agent, x).most + 2) for x in ("work", "returns", "tool_results")
        }
        return replace(agent, slots=None, **more)

    def driver(self, **options):
        return Driver(Family.of(self.design.with_agents(larger)), NONE, **options)

    patch.setattr(Case, "driver", driver)
    patch.setattr(Profile, "proof", lambda *_: None)


def wrong_dead_ends(patch):
    def just_begun(profile, *_):
        driver = Driver(profile.family, profile.design.rules)
        driver.start(profile.family.root)
        yield 0, driver

    running = [IntTerm("s0.phase") == Phase.RUNNING]
    patch.setattr(stuck, "_by_copies", lambda *_, **__: False)
    patch.setattr(stuck, "dead_ends", just_begun)
    patch.setattr(houdini, "dead_end", lambda solver, name, judge, run: DeadEnd(run, running))


def events_that_are_said_never_to_be_accepted(patch):
    def quickly(case, result):
        for kind in case.design.kinds:
            for event in ("spawn", "work", "return"):
                never = NeverAccepted(kind.agent.name, event)
                case.about(case.judge.at_full_price).offer(Question(root_never_returns), never)
        return result

    patch.setattr(guarantees.ROWS["can-finish"].ways, "quickly", quickly)


def every_fix_seems_to_work(patch):
    for ways in {row.ways for row in guarantees.ROWS.values()}:
        patch.setattr(ways, "obstacle", lambda *_: None)
        patch.setattr(ways, "seems_broken", lambda *_: False)


LIARS = {
    low_bounds_of_loops: ["a loop that just fits", "a loop one over"],
    a_theorem_that_does_not_apply: ["one over", "a loop one over", "stuck", "cannot finish"],
    a_theorem_of_another_goal: ["one over", "stuck"],
    a_theorem_that_is_made_up: ["one over", "stuck"],
    low_margins: ["just fits", "one over", "a loop one over"],
    wrong_invariants: ["one over", "stuck", "cannot finish"],
    a_search_that_claims_to_be_complete: ["one over", "stuck"],
    an_engine_that_leaves_its_assumptions_behind: ["one over", "stuck"],
    impossible_runs: ["just fits", "a loop that just fits", "checked", "cannot finish"],
    wrong_dead_ends: ["never stuck", "checked"],
    events_that_are_said_never_to_be_accepted: ["never stuck", "checked"],
    every_fix_seems_to_work: ["one over", "stuck", "cannot finish"],
}


@cache
def truth(name):
    design = parse_design(DESIGNS[name][0], name)
    search = explore(design.tree(), design.rules)
    assert search.complete
    return design, search


def wrong_rows(solvers, prover, name, *, fixes):
    design, search = truth(name)
    checker = Checker(solvers, [(design, x) for x in DESIGNS[name][1]]).run(prover, fixes=fixes)
    rows = judge(design, checker.results, search) + bounds(design, *checker.summaries, search)
    return [row for row in rows if row.truth == "wrong"]


@pytest.mark.parametrize("liar", LIARS, ids=lambda liar: liar.__name__)
def test_no_verdict_and_no_bound_is_wrong(solvers, prover, monkeypatch, liar):
    refused = []

    def accept(self, *arguments, honest=DesignJudge.accept):
        refused.append(not (accepted := honest(self, *arguments)))
        return accepted

    monkeypatch.setattr(DesignJudge, "accept", accept)
    monkeypatch.setattr(thresholds, "THOROUGH", thresholds.BRIEF)
    liar(monkeypatch)
    for name in LIARS[liar]:
        assert wrong_rows(solvers, prover, name, fixes=liar is every_fix_seems_to_work) == [], name
    assert any(refused)


def test_a_kernel_that_believes_them_is_noticed(solvers, prover, monkeypatch):
    monkeypatch.setattr(DesignJudge, "_by_invariant", lambda *_: True)
    monkeypatch.setattr(DesignJudge, "_must_be_consistent", lambda *_: None)
    wrong_invariants(monkeypatch)
    assert "proved" in {row.said for row in wrong_rows(solvers, prover, "stuck", fixes=False)}

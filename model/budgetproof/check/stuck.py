"""The verdict on `never-stuck`: no accepted event spoils a design's chance to finish."""

from contextlib import suppress
from dataclasses import replace

from budgetproof.check.case import Case
from budgetproof.check.waiting import blocked, story
from budgetproof.kernel.acceptance import assumptions_of, needed_steps_are_accepted
from budgetproof.kernel.dead_end import nothing_finishes
from budgetproof.kernel.deadlock import Deadlock, TooManyKindsError, no_deadlock
from budgetproof.kernel.replay import replayed
from budgetproof.reports.phrases import one_line
from budgetproof.results import Result
from budgetproof.search.dead_states import DeadStates
from budgetproof.search.general import LONGER
from budgetproof.search.hoarding import dead_ends, trimmed
from budgetproof.search.profile import Profile
from budgetproof.search.walk import Sample, Walk, first_copies
from budgetproof.semantics.properties import each_step
from budgetproof.semantics.step import Step
from budgetproof.solver import GaveUpError
from budgetproof.terms import Bool
from budgetproof.vocabulary import NEVER_STUCK, Agent, ContradictionError

STATEMENT = "From every state reached with nothing refused or failed, the run can still finish."

_PROVED = Result(id=NEVER_STUCK, statement=STATEMENT, verdict="proved", scope="design")
MOOT = replace(
    _PROVED, verdict="violated", notes=("It is only judged where can-finish holds.",), applies=False
)
"""The result for a design that cannot finish, and so is stuck from the start."""

_ALL_NAMED = 16
_SEARCHED = 16
_MOST_ACTED = 20_000

QUICKLY_ACTED = 150
"""Acting out the plans on up to so many agents is quicker than a proof."""


class Progress:
    """The ways to prove that one design is never stuck, or to show that it can be."""

    def __init__(self, case: Case) -> None:
        self.case = case = case.of(case.design.resuming)
        self.profile = Profile(case.design, smooth=True)
        self._lemmas = case.prover.library.proved

    def for_any_tree(self) -> bool:
        """A proof for every tree that has these rules, and is as roomy as this one."""
        case, given = self.case, assumptions_of(self.profile, endless=self.case.endless)
        if given is None:
            return False
        trees = replace(self.profile.trees(endless=case.endless), given=given)
        return case.prover.proves(case.solver, needed_steps_are_accepted, trees, name=case.name)

    def by_kinds(self, *, wide: bool = False) -> bool:
        """A proof on a few copies of each kind. If `wide`, on as many as can be live at once."""
        case = self.case
        if case.endless or not case.has_few_items:
            return False
        with suppress(GaveUpError, TooManyKindsError):
            deadlock = Deadlock(self.profile)
            if wide:
                narrow, deadlock = deadlock, Deadlock(self.profile, self._width)
                if deadlock.size == narrow.size:
                    return False
            return deadlock.impossible(case.solver, case.name, self._lemmas)
        return False

    def _width(self, kind: Agent) -> int:
        """One more than a wave or a pool can hold, which shows what that many leave of it."""
        if self.case.design.size <= _ALL_NAMED:
            return _ALL_NAMED
        agents = self.profile.agents
        pools = [agent.pool for agent in agents if agent.pool is not None]
        least = max(kind.floor, kind.overhead) + kind.synthesis
        waits = any(agent.parent == kind.name for agent in agents)
        held = max(pools) // least if pools and least and waits else 0
        return 1 + (held if kind.per_turn is None else kind.per_turn)

    def proved(self) -> bool:
        return self.by_kinds() or self.by_kinds(wide=True) or self.for_any_tree()

    def stuck(self, most_agents: int = _MOST_ACTED, *, trim: bool = False) -> Walk | None:
        """A plan's run to a state from which it is proved that nothing finishes."""
        for found in dead_ends(self.profile, most_agents) if self.case.has_few_items else ():
            for walk in dict.fromkeys([trimmed(found) if trim else found, found]):
                if self.is_doomed(walk):
                    return walk
        return None

    def is_doomed(self, walk: Walk) -> bool:
        case, agents = self.case, walk.sample.tree.agents
        with suppress(GaveUpError):
            return nothing_finishes(
                case.solver, case.name, self.profile, agents, walk.state, self._lemmas
            )
        return False


def quickly(case: Case) -> Result | None:
    """A verdict from the proofs and the plans, the cheapest first."""
    progress = Progress(case)
    case = progress.case
    if progress.by_kinds():
        return _PROVED
    if walk := progress.stuck(QUICKLY_ACTED, trim=True):
        return _violated(case, walk)
    if progress.by_kinds(wide=True) or progress.for_any_tree():
        return _PROVED
    walk = progress.stuck() if case.design.size > QUICKLY_ACTED else None
    return _violated(case, walk) if walk else None


def thoroughly(case: Case) -> Result:
    """A verdict from visiting every state, if there are few enough, or from the general engines."""
    case = case.of(case.design.resuming)
    if case.design.size <= _SEARCHED and case.has_few_items and not case.endless:
        progress = Progress(case)
        states = DeadStates(case.design.at_full_price.tree(), case.design.rules)
        sample = Sample(progress.profile, first_copies(progress.profile, _SEARCHED))
        if (events := states.find()) is not None:
            walk = Walk(sample, events)
            if len(walk.events) < len(events) or walk.finish():
                raise ContradictionError(f"{case.name}: the stuck run of the search is not stuck")
            return _violated(case, walk)
        complete = states.complete and not case.design.has_discounts
        if complete or (found := case.answer(no_deadlock, LONGER, smooth=True)).proved:
            return _PROVED
        # Another step than a finishing one, such as an eviction, may still get it going again.
        walk = Walk(sample, found.events or ())
        if not walk.finish() and progress.is_doomed(walk):
            return _violated(case, walk)
    scope = f"the schedules tried on {case.design.size:,} agents"
    reason = "delegation has no end" if case.endless else "a deadlock could not be ruled out"
    return replace(_PROVED, verdict="bounded", scope=scope, reason=reason)


def decide(case: Case) -> Result:
    return quickly(case) or thoroughly(case)


@each_step()
def _is_refused(step: Step) -> Bool:
    """What any schedule breaks whose last event is accepted."""
    return step.refused


def _violated(case: Case, walk: Walk) -> Result:
    schedule = case.schedule(walk.events)
    if walk.events:
        schedule = replayed(case.solver, case.name, schedule, _is_refused)
    reason = "\n".join(map(one_line, story(walk, blocked(walk, case.design.rules))))
    return replace(_PROVED, verdict="violated", counterexample=schedule, reason=reason)

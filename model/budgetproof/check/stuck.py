"""The ways to decide `never-stuck`: that no accepted event spoils a design's chance to finish."""

from contextlib import suppress
from dataclasses import replace

from budgetproof.check.case import Case
from budgetproof.check.safety import tried
from budgetproof.check.waiting import blocked, story
from budgetproof.kernel.deadlock import no_deadlock
from budgetproof.kernel.evidence import ChosenCopies, Invariant, Question
from budgetproof.kernel.progress import has_its_needed_steps, needed_steps_are_accepted
from budgetproof.reports.phrases import one_line
from budgetproof.results import Result
from budgetproof.search import houdini, thresholds
from budgetproof.search.dead_states import DeadStates
from budgetproof.search.hoarding import dead_ends, trimmed
from budgetproof.search.system import TreeModel
from budgetproof.search.walk import Sample, Walk, first_copies
from budgetproof.semantics.finishing import never_stuck
from budgetproof.solver import GaveUpError
from budgetproof.vocabulary import Agent

STATEMENT = "From every state reached with nothing refused or failed, the run can still finish."
_NEVER_STUCK = Question(never_stuck)


def seems_proved(case: Case, name: str) -> bool:
    """Where the plans are too slow to tell, only a proof can."""
    if _by_theorem(case, offer=False):
        return True
    small = case.design.resuming.size <= thresholds.QUICKLY_ACTED_AGENTS
    return not seems_broken(case, name) and (
        small or _by_copies(case) or _by_copies(case, wide=True)
    )


def seems_broken(case: Case, name: str) -> bool:
    profile = case.about(case.judge.at_full_price).profile
    return any(dead_ends(profile, thresholds.QUICKLY_ACTED_AGENTS))


def quickly(case: Case, result: Result) -> Result:
    """The proofs and the plans, the cheapest first."""
    if _by_theorem(case) or _by_copies(case):
        return result
    if walk := _by_plans(case, thresholds.QUICKLY_ACTED_AGENTS, trim=not case.brief):
        return _told(case, result, walk)
    if _by_copies(case, wide=True) or case.design.resuming.size <= thresholds.QUICKLY_ACTED_AGENTS:
        return result
    walk = _by_plans(case, thresholds.ACTED_AGENTS, trim=False)
    return _told(case, result, walk) if walk else result


def thoroughly(case: Case, result: Result, steps: thresholds.Steps) -> Result:
    """Look at every state if there are few enough, and then ask the general engines."""
    clean, priced = case.about(case.judge.of_clean_runs), case.about(case.judge.at_full_price)
    if (
        clean.design.size <= thresholds.ALL_COPIES_NAMED
        and clean.can_be_listed
        and not clean.endless
    ):
        events = DeadStates(TreeModel(priced.judge.whole())).find()
        steps = [step for step in steps if step in thresholds.LONGER]
        for proposal in clean.proposals(None if events else clean.engines(no_deadlock), steps):
            if not isinstance(proposal, Invariant):
                events = list(proposal)
                break
            if clean.offer(_NEVER_STUCK, proposal):
                return result
        copies = first_copies(priced.profile, thresholds.ALL_COPIES_NAMED)
        walk = Walk(Sample(priced.profile, copies), events or ())
        # Another step than a finishing one, such as an eviction, may still get it going again.
        if not walk.finish() and _is_doomed(priced, walk):
            return _told(case, result, walk)
    reason = "delegation has no end" if clean.endless else "a deadlock could not be ruled out"
    return replace(result, verdict="bounded", scope=tried(clean), reason=reason)


def _by_theorem(case: Case, *, offer: bool = True) -> bool:
    case = case.about(case.judge.of_clean_runs)
    steps = case.guess.proof(case.theorems, needed_steps_are_accepted)
    if not steps or not has_its_needed_steps(case.guess.kinds):
        return False
    return not offer or case.offer_theorems([(_NEVER_STUCK, steps[-1][1])])


def _by_copies(case: Case, *, wide: bool = False) -> bool:
    """A proof on a few copies of each kind. If `wide`, on as many as can be live at once."""
    case = case.about(case.judge.of_clean_runs)
    widths = {x.name: _width(case, x) for x in case.profile.agents if wide}
    counts = {kind.agent.name: kind.count for kind in case.design.kinds}
    is_new = not wide or any(min(width, counts[name]) > 1 for name, width in widths.items())
    if case.endless or not case.has_few_items or not is_new:
        return False
    case.offer_loops()
    return case.offer(_NEVER_STUCK, ChosenCopies(widths))


def _width(case: Case, kind: Agent) -> int:
    """One more than a wave or a pool can hold, which shows what that many leave of it."""
    if case.design.size <= thresholds.ALL_COPIES_NAMED:
        return thresholds.ALL_COPIES_NAMED
    agents = case.profile.agents
    pools = [agent.pool for agent in agents if agent.pool is not None]
    least = max(kind.floor, kind.overhead) + kind.synthesis
    waits = any(agent.parent == kind.name for agent in agents)
    held = max(pools) // least if pools and least and waits else 0
    return 1 + (held if kind.per_turn is None else kind.per_turn)


def _by_plans(case: Case, most_agents: int, *, trim: bool) -> Walk | None:
    """A plan's run to a state from which it is proved that nothing finishes."""
    case = case.about(case.judge.at_full_price)
    for found in dead_ends(case.profile, most_agents) if case.has_few_items else ():
        for walk in dict.fromkeys([trimmed(found) if trim else found, found]):
            if _is_doomed(case, walk):
                return walk
    return None


def _is_doomed(case: Case, walk: Walk) -> bool:
    case.offer_loops()
    with suppress(GaveUpError):
        end = houdini.dead_end(case.solver, case.name, case.judge, case.run(walk.events))
        return end is not None and case.offer(_NEVER_STUCK, end)
    return False


def _told(case: Case, result: Result, walk: Walk) -> Result:
    lines = () if case.brief else story(walk, blocked(walk, case.design.rules))
    return replace(result, reason="\n".join(map(one_line, lines)))

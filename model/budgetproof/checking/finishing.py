"""Whether a design can finish: a schedule that does, or a proof that none does."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from budgetproof.checking.case import Case
from budgetproof.proving import tree_ceilings
from budgetproof.proving.line import never_accepted
from budgetproof.proving.lockstep import confirm, replayed
from budgetproof.results import Result
from budgetproof.searching.driver import MOST_REPEATS, Driver
from budgetproof.semantics.figures import Figures, ItemFigures
from budgetproof.semantics.guarantees import root_never_returns
from budgetproof.semantics.world import World
from budgetproof.vocabulary import CAN_FINISH, Agent, Phase, Range

_STATEMENT = "In some schedule the root returns, and nothing was refused, failed or cancelled."
_NAMED = 6


def can_finish(case: Case, *, brief: bool = False) -> Result:
    """A `brief` result has the verdict alone."""
    result = Result(id=CAN_FINISH, statement=_STATEMENT, verdict="proved", scope="design")
    driver = _attempt(case, most=False)
    if _finished(driver):
        schedule = case.schedule(driver.events)
        if brief:
            confirm(case.solver, case.name, schedule, root_never_returns)
            return result
        witness = replayed(case.solver, case.name, schedule, root_never_returns)
        return replace(result, witness=witness, notes=tuple(_notes(case)))
    if not driver.refusals:
        return replace(
            result, verdict="bounded", scope="one schedule", reason="it has too many calls"
        )
    event, refusal = driver.refusals[0]
    if _cannot_finish(case, case.family.named[event.agent], most=False):
        return replace(result, verdict="violated", reason=f"even at the least figures, {refusal}")
    scope = "the schedules in which children take turns"
    return replace(result, verdict="bounded", scope=scope, reason=str(refusal))


def _finished(driver: Driver) -> bool:
    return not driver.refusals and driver.phase(driver.family.root) == Phase.DONE


def _attempt(case: Case, *, most: bool) -> Driver:
    """A run that finishes, or else the refusal of the one in which children take turns."""
    in_turns = _in_turns(case.driver(), case, most=most)
    if _finished(in_turns):
        return in_turns
    # Where results or bills land unchecked, starting everything first escapes the checks.
    driver, family = case.driver(), case.family
    early: dict[str | None, Agent] = {}
    for agent in family.subtree(family.root):
        if agent is family.root or (agent.parent in early and not (agent.optional or agent.after)):
            early[agent.name] = agent
    driver.spawn(early.values())
    for left in range(min(max(agent.calls[most] for agent in early.values()), MOST_REPEATS), 0, -1):
        callers = [agent for agent in early.values() if agent.calls[most] >= left]
        for kind, end in (("begin", True), ("settle", most)):
            for agent in callers:
                driver.do(kind, agent, agent.call_cost[end])
    return driver if _finished(_in_turns(driver, case, most=most)) else in_turns


def _in_turns(driver: Driver, case: Case, *, most: bool) -> Driver:
    """Children take turns, those that need the most room first, and their parent works last."""
    family = case.family
    known: dict[Any, Any] = case.profile.ceilings

    def turn(agent: Agent) -> tuple[int, ...]:
        room = max(known[agent.role].subtree_peak, agent.floor + agent.synthesis, agent.slice)
        return family.stage[agent.role], agent.returns[most] - room, agent.call_cost.least

    stack = [(family.root, False)]
    while stack and not driver.refusals:
        agent, closing = stack.pop()
        if closing:
            for item in agent.reads:
                driver.do("hydrate", agent, item=item)
            driver.do("work", agent, agent.work[most])
            driver.prepare(agent, most=most)
            driver.do("return", agent, agent.returns[most])
        else:
            driver.do("spawn", agent)
            children = sorted((x for x in family.children[agent.name] if not x.optional), key=turn)
            stack += [(agent, True), *((child, False) for child in reversed(children))]
    return driver


def _cannot_finish(case: Case, refused: Agent, *, most: bool) -> bool:
    """Every agent that is not optional must start, join and return. Prove that one cannot."""
    profile = case.profile
    traits = profile.traits - {"failure", "cancellation"}
    world = World.of(case.design.rules, traits, premises=["never-refused", "floors-honoured"])
    items = {item.name: ItemFigures.of(item) for item in case.design.items}
    position = {agent.name: n for n, agent in enumerate(profile.agents)}
    rows = [
        (
            Figures.of(_smooth(kind.agent, most), items),
            position.get(kind.agent.parent or ""),
            kind.count,
        )
        for kind in case.design.kinds
    ]
    found = tree_ceilings.of_tree(rows, world, profile.stored)
    line = [found[position[agent.role or ""]] for agent in case.family.line(refused)]
    lemmas = case.prover.lemmas
    steps = [(line, "spawn"), *((line[:n], "return") for n in range(len(line), 0, -1))]
    steps += [(line, "join")] if refused.synthesis else []
    return any(
        never_accepted(case.solver, case.name, part, profile.stored, kind, lemmas)
        for part, kind in steps
    )


def _smooth(agent: Agent, most: bool) -> Agent:
    """An agent to which nothing happens and, if `most`, that takes the upper end of each range."""
    ranges: dict[str, Any] = {
        name: Range(getattr(agent, name)[most], getattr(agent, name).most)
        for name in ("work", "returns", "calls", "call_cost")
    }
    return replace(agent, may_fail=False, may_cancel=False, **ranges)


def _notes(case: Case) -> Iterator[str]:
    if any(_smooth(agent, True) != _smooth(agent, False) for agent in case.profile.agents):
        driver = _attempt(case, most=True)
        if _finished(driver):
            yield "It also finishes at the upper end of every range."
        elif driver.refusals:
            event, refusal = driver.refusals[0]
            sure = _cannot_finish(case, case.family.named[event.agent], most=True)
            verb = "cannot finish" if sure else "did not finish in the schedule tried"
            yield f"At the upper end of every range it {verb}: {refusal}."
    yield from _turns(case)


def _turns(case: Case) -> Iterator[str]:
    """For the first parent whose children are not all admitted together, the order that works."""
    family = case.family
    if not case.design.rules.enforced():
        return
    parents = [copies[0] for copies in family.copies.values() if family.children[copies[0].name]]
    for parent in parents[:_NAMED]:
        driver = case.driver()
        waves: list[list[Agent]] = []
        driver.spawn(family.line(parent))
        waiting = [child for child in family.children[parent.name] if not child.optional]
        while waiting and len(waves) <= _NAMED:
            admitted = [child for child in waiting if driver.do("spawn", child)]
            if not admitted:
                break
            waves.append(admitted)
            waiting = [child for child in waiting if driver.phase(child) == Phase.WAITING]
            for child in admitted:
                driver.finish(child, optional=False, deliver=False)
                driver.deliver(child, most=False)
        if len(waves) > 1:
            order = ", then ".join(_together(wave) for wave in waves)
            yield f"The children of {parent.name} take turns: {order}{', …' if waiting else '.'}"
            return


def _together(wave: list[Agent]) -> str:
    names = [agent.name for agent in wave]
    return " + ".join(names) if len(names) < 3 else f"{names[0]} to {names[-1]} ({len(names):,})"

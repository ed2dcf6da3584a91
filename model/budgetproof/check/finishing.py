"""Whether a design can finish: a schedule that does, or a proof that none does."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, takewhile
from typing import Any, NamedTuple

from budgetproof.check.case import Case
from budgetproof.check.relevance import speaks_of
from budgetproof.kernel.evidence import NeverAccepted, Question
from budgetproof.prices import dollars_text
from budgetproof.results import Result
from budgetproof.search import thresholds
from budgetproof.search.driver import Driver
from budgetproof.search.family import Family
from budgetproof.search.shrink import shrink
from budgetproof.semantics.guarantees import root_never_returns
from budgetproof.vocabulary import CAN_FINISH, FIGURES, Agent, Event, Phase, Range

STATEMENT = "In some schedule the root returns, and nothing was refused, failed or cancelled."
_NEVER = Question(root_never_returns)
_NAMED = 6


class _Load(NamedTuple):
    """How much a run asks for."""

    most: bool
    """The upper end of every range, and not the lower."""
    optional: bool
    """Whether every optional agent starts too."""


_LEAST = _Load(most=False, optional=False)


def obstacle(case: Case, name: str) -> Callable[[Case], bool] | None:
    return None if _seems_to_finish(case) else _seems_to_finish


def seems_broken(case: Case, name: str) -> bool:
    return not _seems_to_finish(case)


def _seems_to_finish(case: Case) -> bool:
    return _finished(_attempt(case.about(case.judge.at_full_price), _LEAST))


def quickly(case: Case, result: Result) -> Result:
    """A plain run at the least figures, or a proof that the step which stops it always does."""
    case = case.about(case.judge.at_full_price)
    driver = _attempt(case, _LEAST)
    if _finished(driver):
        return _with_run(case, result, driver.events)
    if driver.refusals and _cannot_finish(case, case.family.named[driver.refusals[0][0].agent]):
        return replace(result, reason=f"even at the least figures, {_first_refusal(driver)}")
    return result


def thoroughly(case: Case, result: Result, steps: thresholds.Steps) -> Result:
    case = case.about(case.judge.at_full_price)
    if events := case.search(root_never_returns, steps):
        return _with_run(case, result, shrink(events, lambda part: _up_to_the_end(case, part))[0])
    refusal = _first_refusal(_attempt(case, _LEAST))
    if case.judge.finding(root_never_returns):
        reason = f"no order avoids a refusal; with children one at a time, {refusal}"
        return replace(result, reason=reason)
    return replace(result, verdict="bounded", scope="the schedules tried", reason=refusal)


def _with_run(case: Case, result: Result, events: Sequence[Event]) -> Result:
    accepted = case.offer(_NEVER, case.run(events))
    return replace(result, notes=tuple(_notes(case))) if accepted and not case.brief else result


def _first_refusal(driver: Driver) -> str:
    return str(driver.refusals[0][1]) if driver.refusals else "it stops short"


def _up_to_the_end(case: Case, events: Sequence[Event]) -> Sequence[Event] | None:
    driver = case.driver(watched=()).follow(events)
    return driver.events if _finished(driver) else None


def _finished(driver: Driver) -> bool:
    return not driver.refusals and driver.phase(driver.family.root) == Phase.DONE


def _attempt(case: Case, load: _Load) -> Driver:
    """A run that finishes, or else the one in which children take turns, up to its refusal."""
    in_turns = _in_turns(case.driver(watched=()), case, load)
    if _finished(in_turns) or not _finished(together := _together(case, load)):
        return in_turns
    return together


def _together(case: Case, load: _Load) -> Driver:
    """Where results or bills land unchecked, starting everything first escapes the checks."""
    driver, root = case.driver(watched=()), case.family.root

    def early(agent: Agent) -> bool:
        return agent.parent is None or ((load.optional or not agent.optional) and not agent.after)

    def callers() -> Iterator[Agent]:
        """A loop's last call has to wait for its children."""
        calling = (x for x in driver.subtree(root, early) if early(x) and x.calls[load.most])
        return (x for x in calling if not (x.loops and case.family.kinds(x)))

    driver.spawn(filter(early, driver.subtree(root, early)))
    for agent in callers():
        driver.turns(agent, agent.calls[load.most] - 1, most=load.most)
    for half in (driver.begin, driver.end):
        for agent in callers():
            half(agent, most=load.most)
    return _in_turns(driver, case, load)


def _in_turns(driver: Driver, case: Case, load: _Load) -> Driver:
    """Children run one at a time, and their parent works last."""
    order = _order(case, load)

    def run(agent: Agent) -> None:
        if not driver.do("spawn", agent) and driver.phase(agent) == Phase.WAITING:
            return
        place = {kind.role: number for number, kind in enumerate(order(agent))}
        for child in driver.waves(
            agent,
            most=load.most,
            wanted=lambda x: x.role in place,
            key=lambda x: place.get(x.role, 0),
        ):
            if driver.refusals:
                return
            run(child)
        for item in agent.reads:
            driver.do("hydrate", agent, item=item)
        driver.do("work", agent, agent.work[load.most])
        driver.prepare(agent, most=load.most)
        driver.do("return", agent, agent.returns[load.most])

    run(case.family.root)
    return driver


def _order(case: Case, load: _Load) -> Callable[[Agent], list[Agent]]:
    """The kinds that a parent starts: inputs first, and then those that need the most room."""
    family = case.family
    known: dict[Any, Any] = case.profile.ceilings

    def turn(agent: Agent) -> tuple[int, ...]:
        room = max(known[agent.role].subtree_peak, agent.floor + agent.synthesis, agent.slice)
        return family.stage[agent.role], agent.returns[load.most] - room, agent.call_cost.least

    def order(parent: Agent) -> list[Agent]:
        started: list[Agent] = []
        awaited: set[str] = set()
        for kind in sorted(family.kinds(parent), key=turn)[::-1]:
            if load.optional or not kind.optional or kind.role in awaited:
                started.append(kind)
                awaited.update(kind.after if case.design.rules.wait_for_inputs else ())
        return started[::-1]

    return order


def _cannot_finish(case: Case, refused: Agent) -> bool:
    """Every agent that is not optional must start, join and return. Prove that one cannot."""
    line = case.family.line(refused)
    needed = [x.role or "" for x in takewhile(lambda x: not (x.optional and x.parent), line)]
    steps = [(needed[-1], "spawn"), *((x, "return") for x in needed[::-1]), (needed[-1], "join")]
    return any(case.offer(_NEVER, NeverAccepted(*step)) for step in steps)


def _loaded(agent: Agent, load: _Load) -> Agent:
    """An agent that asks for no less than the load."""
    ranges: dict[str, Any] = {
        name: Range(getattr(agent, name)[load.most], getattr(agent, name).most)
        for name, figure in FIGURES.items()
        if figure.form == "range"
    }
    optional = agent.optional and not load.optional
    return replace(agent, optional=optional, **ranges)


def _notes(case: Case) -> Iterator[str]:
    if speaks_of(case.design, CAN_FINISH):
        yield from _heavier_loads(case)
        yield from _turns(case)


def _heavier_loads(case: Case) -> Iterator[str]:
    """Whether it finishes under the heaviest load and, if not, without its optional agents."""
    agents = case.profile.agents
    upper = _Load(most=True, optional=False)
    ranged = [x for x in agents if _loaded(x, upper) != _loaded(x, _LEAST)]
    ends = "at the upper end of every range"
    loads = {}
    if optional := any(agent.optional for agent in agents):
        loads[_Load(True, True)] = "with every optional agent" + f", {ends}" * bool(ranged)
    if any(not agent.optional for agent in ranged):
        loads[upper] = "with no optional agent, " * optional + ends
    for load, words in loads.items():
        if load.optional and case.design.frontier:
            continue
        driver = _attempt(case, load)
        if _finished(driver):
            yield f"It also finishes {words}."
            return
        if driver.refusals:
            event, refusal = driver.refusals[0]
            loaded = case.but(case.design.with_agents(partial(_loaded, load=load)), clean=True)
            refused = loaded.family.named[event.agent]
            sure = _cannot_finish(loaded, refused)
            verb = "cannot finish" if sure else "did not finish in the schedule tried"
            opening = words.capitalize() + "," * ("," in words)
            yield f"{opening} it {verb}: {refusal}.{_overspend(loaded, refused)}"


def _overspend(case: Case, refused: Agent) -> str:
    """The whole bill of such a run, if it passes a limit above the agent that was refused."""
    found = case.profile.ceilings
    for agent in case.family.line(refused):
        bill = found[agent.role or ""].least_bill
        if agent.spend is not None and isinstance(bill, int) and bill > agent.spend:
            bills, limit = map(
                dollars_text if agent.dollars else "{:,}".format, (bill, agent.spend)
            )
            return f" Such a run is billed {bills} of {agent.role}'s {limit}."
    return ""


def _turns(case: Case) -> Iterator[str]:
    """For the first parent whose children cannot all start together, the order of the witness.

    Starting as many as are admitted is no such order: they can hold all that their children need.
    """
    family, order = case.family, _order(case, _LEAST)
    if not _finished(_in_turns(case.driver(watched=()), case, _LEAST)):
        return
    parents = [family.root]
    for parent in islice(parents, _NAMED):
        parents += filter(family.kinds, order(parent))
        driver = case.driver(watched=())
        driver.spawn(family.line(parent))
        if driver.refusals or parent.loops:
            continue
        for first in order(parent):
            driver.spawn(driver.each(first))
        if driver.refusals:
            kinds = [_one_at_a_time(family, first) for first in order(parent)]
            more = ", …" if len(kinds) > _NAMED else "."
            turns = ", then ".join(kinds[:_NAMED])
            yield f"The children of {parent.name} take turns: {turns}{more}"
            return


def _one_at_a_time(family: Family, first: Agent) -> str:
    last = family.later(first, family.count(first) - 1)
    return f"{first.name} to {last.name} one at a time" if last and last != first else first.name

"""The outcome of a fixture."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from budgetproof.conformance.adapters.reference import Reference
from budgetproof.conformance.errors import UnsupportedError
from budgetproof.conformance.host import Host
from budgetproof.conformance.magnitudes import enlarged
from budgetproof.conformance.protocol import (
    COUNTS,
    CUT_OFF,
    IMPLIED,
    LIMITS,
    REPORTS,
    STAND_INS,
    Abilities,
    Link,
    limits_in,
)
from budgetproof.conformance.trial import NEEDLESS, Exchange, Trial, alarm, overshoots
from budgetproof.fixtures import MISTAKE, Fixture, replay
from budgetproof.reference import Run
from budgetproof.vocabulary import NONE, Agent, Breach, Event, Range, Rules, Tree

OutcomeName = Literal[
    "prevented", "accepted", "detected-late", "silent", "wrongly-refused", "unsupported"
]
_DENIALS = (NEEDLESS, "floors-honoured")
_HANDOFF = frozenset({"ok", "unresolved"})


@dataclass(frozen=True)
class Finding:
    """What an adapter did with a fixture."""

    fixture: Fixture
    outcome: OutcomeName
    reason: str = ""
    breach: Breach | None = None
    """The largest overshoot, or else the first breach."""
    steps: tuple[Exchange, ...] = ()
    lacks: tuple[str, ...] = ()
    """If the fixture is unsupported, the events, limits or reports that the adapter lacks."""
    enlarged: bool = False
    """Whether it passed at its own figures, and this is its failure at real magnitudes."""
    cut_short: bool = False
    """Whether it passed, and failed only when its agents then ended at once."""

    @property
    def failed(self) -> bool:
        return self.breach is not None

    @property
    def overshoot(self) -> int | None:
        return _excess(self.breach) if self.breach and self.breach.limit is not None else None


def judge(link: Link, abilities: Abilities, fixture: Fixture) -> Finding:
    """Play a fixture on an adapter, unless it lacks what it would need to fail the fixture."""
    if unsupported := _unsupported(abilities, fixture):
        return unsupported
    try:
        finding = play(link, abilities, fixture, cut_short=bool(abilities.ops & _HANDOFF))
    except UnsupportedError as error:
        return Finding(fixture, "unsupported", str(error))
    if fixture.id.startswith(MISTAKE) and not finding.failed:
        for larger in enlarged(fixture):
            with suppress(UnsupportedError):
                if (again := play(link, abilities, larger)).failed:
                    return replace(again, enlarged=True)
    return finding


def play(link: Link, abilities: Abilities, fixture: Fixture, *, cut_short: bool = False) -> Finding:
    tree = abilities.tailor(fixture.schedule.tree)
    if "call" not in abilities.ops and any(agent.loops for agent in tree.agents):
        tree = _with_call_costs(tree, fixture.schedule.events)
    trial = Trial(link, abilities, fixture.id, tree)
    for number, event in enumerate(fixture.schedule.events):
        trial.play(event, number)
    finding = conclude(fixture, trial.finish())
    if cut_short and not finding.failed and (ending := trial.cut_short()):
        return replace(conclude(fixture, [*finding.steps, *ending]), cut_short=True)
    return finding


def _with_call_costs(tree: Tree, events: Iterable[Event]) -> Tree:
    """Code that knows no loops may go by `calls` and `call_cost`, so a loop is given true ones."""
    run, costs = Run(tree, NONE), defaultdict(list)
    for event in events:
        if not run.obstacle(event, behaviour=False):
            run.apply(event, behaviour=False)
            if STAND_INS.get(event.kind) == "begin":
                costs[event.agent].append(run.snapshot(event.agent)["maximum"])

    def plain(agent: Agent) -> Agent:
        if not (its := costs[agent.name]):
            return agent
        return replace(agent, calls=Range(0, len(its)), call_cost=Range(0, max(its)))

    return Tree(tuple(map(plain, tree.agents)), tree.items)


def imitate(
    abilities: Abilities,
    fixture: Fixture,
    rules: Rules,
    faults: frozenset[str] = frozenset(),
    *,
    cut_short: bool = False,
) -> Finding:
    """What the reference does under some rules, as far as it could be seen through an adapter."""
    told = abilities.played(fixture.schedule.tree).plus(IMPLIED)
    return play(Host(Reference, rules=rules, faults=faults), told, fixture, cut_short=cut_short)


def conclude(fixture: Fixture, steps: list[Exchange]) -> Finding:
    outcome: OutcomeName
    breach = max((each for step in steps for each in overshoots(step)), key=_excess, default=None)
    if breach:
        outcome = "detected-late" if alarm(steps) else "silent"
    elif breach := next((each for step in steps for each in step.breaches), None):
        outcome = "wrongly-refused" if breach.guarantee in _DENIALS else "silent"
    else:
        refused = any(step.refusal is not None or step.dropped for step in steps)
        outcome = "prevented" if fixture.breaks or refused else "accepted"
    return Finding(fixture, outcome, breach.reason if breach else "", breach, tuple(steps))


def _excess(breach: Breach) -> int:
    return (breach.tokens or 0) - (breach.limit or 0)


def _unsupported(abilities: Abilities, fixture: Fixture) -> Finding | None:
    """Why playing a fixture on an adapter would show nothing."""

    def lacking(what: str, names: Collection[str]) -> Finding:
        reason = f"needs {what}{', '.join(sorted(names))}"
        return Finding(fixture, "unsupported", reason, lacks=tuple(sorted(names)))

    events, tree = fixture.schedule.events, fixture.schedule.tree
    needed = {event.kind for event in events if event.kind not in IMPLIED or event.tokens}
    needed |= {CUT_OFF for event in events if event.cut_off}
    if missing := needed - abilities.played(tree).ops:
        if "call" in missing:  # It goes with `answer`, and is not the method that wraps a call.
            missing = missing - {"call", "answer"} | {"the loop's call"}
        return lacking("", missing)
    if fixture.id.startswith(MISTAKE):
        topic = fixture.id.removeprefix(MISTAKE).partition("-")[0]
        if topic == "handoff" and not abilities.ops & _HANDOFF:
            return lacking("the report ", _HANDOFF)
        limits = (limits_in(tree) | ({topic} & set(COUNTS))) - abilities.limits
        return lacking("the limit ", limits) if limits else None
    if _shows(abilities, fixture):
        if any({event.kind, STAND_INS.get(event.kind)} & abilities.ops for event in events):
            return None
        return Finding(fixture, "unsupported", "none of its events would reach the adapter")
    absent = [name for name in (*LIMITS, *REPORTS) if name not in abilities.ops | abilities.limits]
    if not _shows(abilities.plus(absent), fixture):
        return Finding(
            fixture, "unsupported", "its mistake is none that the harness holds against code"
        )
    for name in reversed(absent.copy()):
        if _shows(abilities.plus(set(absent) - {name}), fixture):
            absent.remove(name)
    kinds = sorted({"limit" if name in LIMITS else "report" for name in absent})
    return lacking(f"the {' and '.join(kinds)} ", absent)


def _shows(abilities: Abilities, fixture: Fixture) -> bool:
    """Whether a fixture keeps its point: code with the recorded mistake must be caught."""
    schedule = fixture.schedule
    if fixture.breaks:
        steps = imitate(abilities, fixture, schedule.rules, schedule.faults).steps
        return any(each.guarantee == fixture.breaks for step in steps for each in step.breaches)
    tailored = replay(replace(schedule, tree=abilities.tailor(schedule.tree)))
    return [step.event for step in tailored] == [step.event for step in replay(schedule)]

"""A Hypothesis state machine that plays generated schedules, and shrinks a failure."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import hypothesis
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from budgetproof.conformance.errors import AdapterError, UnsupportedError
from budgetproof.conformance.findings import Finding, conclude, judge, play
from budgetproof.conformance.protocol import IMPLIED, LIMITS, Abilities, Link
from budgetproof.conformance.trial import Trial
from budgetproof.fixtures import Fixture, replay
from budgetproof.reference import Run
from budgetproof.vocabulary import ALL, EVENTS, Agent, Event, Item, Range, Schedule, Tree

ID = "generated-schedule"
_MOST = 6
_SIZES = st.integers(0, _MOST)
_STOPS = ("return", "fail", "cancel")


class _FoundError(Exception):
    """A schedule failed. Hypothesis shrinks it."""


class _Stop(BaseException):
    """Carries an adapter's own failure past Hypothesis, which would try to shrink it."""


@st.composite
def _trees(draw: st.DrawFn, abilities: Abilities) -> Tree:
    """Up to five agents, with only the figures that the adapter has a use for."""
    items: tuple[Item, ...] = ()
    if abilities.ops & {"hydrate", "take-handle"}:
        items = (Item("item", draw(_SIZES), handle=draw(_SIZES)),)
    agents: list[Agent] = []
    for number in range(draw(st.integers(1, 5))):
        parent = draw(st.sampled_from(agents)).name if agents else None
        siblings = [agent.name for agent in agents if agent.parent == parent]
        figures: dict[str, Any] = {}
        for limit in sorted(abilities.limits & set(LIMITS)):
            figures[limit] = draw(st.none() | st.integers(1, 3 * _MOST))
        if abilities.limits & {"window", "pool"}:
            for figure in ("overhead", "floor", "slice", "synthesis"):
                figures[figure] = draw(st.integers(0, _MOST // 2))
            returns = _MOST if "return" in abilities.ops else 0
            figures |= {"work": Range(0, 3 * _MOST), "returns": Range(0, returns)}
        if "begin" in abilities.ops:
            figures |= {"calls": Range(0, 3), "call_cost": Range(1, draw(st.integers(1, _MOST)))}
        if "ok" in abilities.ops and siblings and draw(st.booleans()):
            figures["after"] = (siblings[-1],)
        if "grade" in abilities.ops:
            figures["grades"] = tuple(siblings)
        agent = Agent(
            name=f"agent{number}",
            parent=parent,
            optional=parent is not None,
            reads=tuple(item.name for item in items),
            may_fail="fail" in abilities.ops,
            may_cancel=bool(abilities.ops & {"abort", "cancel"}),
            **figures,
        )
        agents.append(agent)
    return Tree(tuple(agents), items)


def _events(tree: Tree, kinds: Sequence[str], tokens: int) -> Iterator[Event]:
    """Every event that might come next, with sizes near `tokens`."""
    for agent in tree.agents:
        cost = agent.call_cost.most
        sizes = {"begin": cost, "settle": max(cost - tokens, 1), "abort": min(tokens, cost)}
        sizes |= {"work": tokens + 1, "return": min(tokens, agent.returns.most)}
        for kind in kinds:
            event = Event(kind, agent.name, sizes.get(kind, 0))
            if "item" in EVENTS[kind]:
                yield from (replace(event, item=item.name) for item in tree.items)
            elif kind == "grade":
                yield from (replace(event, subject=other.name) for other in tree.agents)
            else:
                yield event


def _fixture(tree: Tree, events: Sequence[Event]) -> Fixture:
    """The events as the reference takes them under all rules, so that `replay` accepts the file."""
    steps = replay(Schedule(tree, ALL, tuple(events)))
    schedule = Schedule(tree, ALL, tuple(step.event for step in steps if not step.skipped))
    return Fixture(ID, "A generated schedule that is safe under all rules.", schedule)


def explore(link: Link, abilities: Abilities, *, examples: int, seed: int) -> Finding | None:
    """The smallest failure that was found, if any."""
    kinds = [kind for kind in EVENTS if kind in abilities.ops | IMPLIED]
    failures: list[Fixture] = []

    class Schedules(RuleBasedStateMachine):
        trial: Trial | None = None

        @contextmanager
        def asking(self) -> Iterator[None]:
            try:
                yield
            except UnsupportedError:
                self.trial = None
            except AdapterError as error:
                self.trial = None
                raise _Stop from error

        @initialize(tree=_trees(abilities))
        def start(self, tree: Tree) -> None:
            self.run = Run(tree, ALL)
            self.events: list[Event] = []
            with self.asking():
                self.trial = Trial(link, abilities, ID, tree)

        @rule(choice=st.integers(0, 255), tokens=_SIZES, may_stop=st.booleans())
        def step(self, choice: int, tokens: int, may_stop: bool) -> None:
            """Play an event that is possible both for the adapter and for the reference."""
            if not (trial := self.trial):
                return
            offered = [kind for kind in kinds if may_stop or kind not in _STOPS]
            possible = [
                event
                for event in _events(self.run.tree, offered, tokens)
                if trial.possible(event) and not self.run.obstacle(event)
            ]
            if possible:
                event = possible[choice % len(possible)]
                self.run.apply(event)
                self.events.append(event)
                with self.asking():
                    trial.play(event, len(self.events) - 1)

        def teardown(self) -> None:
            if self.trial:
                fixture = _fixture(self.run.tree, self.events)
                with self.asking():
                    if conclude(fixture, self.trial.finish()).failed:
                        failures.append(fixture)
                        raise _FoundError

    settings = hypothesis.settings(
        max_examples=examples,
        stateful_step_count=25,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    try:
        with suppress(_FoundError):
            run_state_machine_as_test(hypothesis.seed(seed)(Schedules), settings=settings)
    except _Stop as stop:
        raise AdapterError(str(stop.__cause__)) from None
    except hypothesis.errors.Flaky as error:
        raise AdapterError("the adapter answers the same schedule in different ways") from error
    return _trimmed(link, abilities, failures[-1]) if failures else None


def _trimmed(link: Link, abilities: Abilities, fixture: Fixture) -> Finding:
    """Removing a step changes later choices, so Hypothesis leaves needless events and agents."""
    finding = play(link, abilities, fixture)
    for number in reversed(range(len(fixture.schedule.events))):
        tree, events = finding.fixture.schedule.tree, finding.fixture.schedule.events
        fewer = judge(link, abilities, _fixture(tree, [*events[:number], *events[number + 1 :]]))
        finding = fewer if fewer.failed else finding
    tree, events = finding.fixture.schedule.tree, finding.fixture.schedule.events
    cast = tuple(agent for agent in tree.agents if agent.name in {each.agent for each in events})
    fewer = judge(link, abilities, _fixture(replace(tree, agents=cast), events))
    return fewer if fewer.failed else finding

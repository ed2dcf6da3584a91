"""Short ways to set up a keeper or a run."""

import pytest

from budgetproof import ALL, Agent, Keeper
from budgetproof.reference import Run
from budgetproof.vocabulary import EVENTS, Event, Tree


def lead(**figures):
    return Agent(name="lead", **figures)


def child(name, parent="lead", **figures):
    return Agent(name=name, parent=parent, **figures)


def started(*agents, rules=ALL, items=()):
    """A keeper that has spawned these agents."""
    keeper = Keeper(rules)
    for item in items:
        keeper.store(item)
    for agent in agents:
        keeper.spawn(agent)
    return keeper


def refusal(error, method, *arguments):
    """The rule, ancestor, tokens and limit with which a call is refused."""
    with pytest.raises(error) as caught:
        method(*arguments)
    return caught.value.rule, caught.value.ancestor, caught.value.tokens, caught.value.limit


def events(script):
    """The events of a script such as "spawn lead; work lead 5"."""
    for line in filter(str.strip, script.split(";")):
        kind, agent, *words = line.split()
        values = [int(word) if word.isdigit() else word for word in words]
        yield Event(kind, agent, **dict(zip(EVENTS[kind], values, strict=False)))


def play(agents, script, rules=ALL, items=(), faults=()):
    """A run after a script, with Behaviour waived, and the outcome of its last event."""
    run = Run(Tree(tuple(agents), tuple(items)), rules, frozenset(faults))
    outcomes = [run.apply(event, behaviour=False) for event in events(script)]
    return run, outcomes[-1] if outcomes else None

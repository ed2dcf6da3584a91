"""The steps of all agents in one order."""

from collections.abc import Iterator
from typing import NamedTuple

from budgetproof.audit.record import Log, Return, Spawn, Step


class Moment(NamedTuple):
    time: float
    agent: str
    step: Step


def timeline(log: Log) -> list[Moment]:
    """By the clock, but whatever it says, a child acts after its spawn and before its return."""
    agents = {agent.id: agent for agent in log.agents}
    root = log.agents[0]
    clocks = {root.id: 0.0}
    moments = []
    stack: list[tuple[str, Iterator[Step]]] = [(root.id, iter(root.steps))]
    while stack:
        agent, steps = stack[-1]
        if (step := next(steps, None)) is None:
            stack.pop()
            continue
        finished = clocks[step.child] if isinstance(step, Return) else 0.0
        clocks[agent] = max(clocks[agent], step.time, finished)
        moments.append(Moment(clocks[agent], agent, step))
        if isinstance(step, Spawn):
            clocks[step.child] = clocks[agent]
            stack.append((step.child, iter(agents[step.child].steps)))
    return sorted(moments, key=lambda moment: moment.time)

"""The figures that `reserve-children` and `reserve-calls` read, worked out from a design's tree.

A planner with a floor of 50,000 whose worker has one of 10,000 has a `child_room` of 10,000. Their
lead has one of 60,000, however many planners there are, since they can run one at a time.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from budgetproof.designs.kinds import Kind
from budgetproof.vocabulary import Agent, Rules


def with_reserves(kinds: Sequence[Kind], rules: Rules) -> tuple[Kind, ...]:
    """Kinds, parents first, with the figures of whichever of the two rules are on."""
    if not (rules.reserve_children or rules.reserve_calls):
        return tuple(kinds)
    children: dict[str | None, list[Kind]] = defaultdict(list)
    found = []
    for kind in reversed(kinds):
        agent, below = kind.agent, children[kind.agent.name]
        if rules.reserve_children:
            agent = _with_room(agent, below)
        if rules.reserve_calls:
            agent = _with_spend(agent, below)
        found.append(replace(kind, agent=agent))
        children[agent.parent].append(found[-1])
    return tuple(reversed(found))


def _with_room(agent: Agent, children: Sequence[Kind]) -> Agent:
    def room(child: Agent) -> int:
        own = max(child.overhead, child.floor) + child.synthesis + child.child_results
        return child.child_room + (0 if child.optional else own)

    return replace(
        agent,
        child_results=sum(x.count * x.agent.slice for x in children if not x.agent.optional),
        child_room=max((room(x.agent) for x in children), default=0),
    )


def _with_spend(agent: Agent, children: Sequence[Kind]) -> Agent:
    needed = (x for x in children if not x.agent.optional)
    return replace(
        agent,
        spend_floor=agent.calls.least * agent.call_cost.most,
        child_spend=sum(x.count * (x.agent.spend_floor + x.agent.child_spend) for x in needed),
    )

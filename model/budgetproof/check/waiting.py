"""A stuck state in words: what is refused, who holds what, and who waits for whom."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from budgetproof.prices import dollars_text
from budgetproof.reference import BudgetError, Run
from budgetproof.search.profile import Profile
from budgetproof.search.walk import Habits, Sample, Walk, first_copies
from budgetproof.semantics.contracts import burned
from budgetproof.semantics.spend import committed
from budgetproof.semantics.state import Local
from budgetproof.semantics.sums import live, promised_or_slot
from budgetproof.vocabulary import Agent, ContradictionError, Event, Rules

_TOLD = 3

_TAKEN: Mapping[str, Local] = {
    "slots": live,
    "pool": promised_or_slot,
    "spend": committed,
    "fuel": burned,
}
_NEVER_GIVEN_BACK = ("spend", "fuel")


class Limit(NamedTuple):
    owner: Agent
    figure: str

    def __str__(self) -> str:
        return f"{self.owner.name}'s {self.figure}"


class Blocked(NamedTuple):
    """An agent whose next step the reference refuses."""

    agent: Agent
    refusal: BudgetError
    limit: Limit | None


def blocked(walk: Walk, rules: Rules) -> list[Blocked]:
    """The first blocked agent of each kind. Waiting for an input is only told if that is all."""
    named = {agent.name: agent for agent in walk.sample.tree.agents}
    walk.refused = {}
    walk.run(walk.sample.root, Habits())
    firsts = {named[name].role: event for name, event in reversed(walk.refused.items())}
    run = Run(walk.sample.tree, rules)
    for event in walk.events:
        run.apply(event)
    found = []
    for event in reversed(firsts.values()):
        if not (refusal := run.copy().apply(event).refusal):
            raise ContradictionError(f"the model refuses {event}, and the reference accepts it")
        found.append(Blocked(named[event.agent], refusal, _limit(refusal, named)))
    return [each for each in found if each.refusal.rule != "wait-for-inputs"] or found


def blocked_after(profile: Profile, events: Sequence[Event]) -> list[Blocked]:
    copies = (n for event in events for _, n in profile.family.agents.address(event.agent))
    walk = Walk(Sample(profile, first_copies(profile, 2 + max(copies, default=0))), events)
    return blocked(walk, profile.design.rules)


def _limit(refusal: BudgetError, named: Mapping[str, Agent]) -> Limit | None:
    figures = {
        "slots": ("slots",),
        "call-check": ("spend",),
        "reserve-calls": ("spend",),
        "breaker": ("fuel",),
    }.get(refusal.rule, ("pool", "window"))
    owner = named.get(refusal.ancestor or "")
    passed = [x for x in figures if owner and getattr(owner, x) == refusal.limit]
    return Limit(owner, passed[0]) if owner and passed else None


def story(walk: Walk, stuck: list[Blocked]) -> Iterator[str]:
    """A line for each refusal and for each limit, and one for the chain of waiting."""
    yield "Nothing finishes from here."
    yield from (f"{each.refusal}" for each in stuck[:_TOLD])
    holders = {x.limit: _holders(walk, x.limit) for x in stuck[:_TOLD] if x.limit}
    for limit, taken in holders.items():
        if taken:
            yield _who_holds(limit, taken)
    yield _who_waits(walk, stuck[:_TOLD], holders)


def _holders(walk: Walk, limit: Limit) -> dict[Agent, int]:
    if limit.figure not in _TAKEN:
        return {}
    inside, taken = {limit.owner.name}, {}
    for agent in walk.sample.tree.agents:
        if agent.parent in inside:
            inside.add(agent.name)
        counted = agent is not limit.owner or limit.figure in ("pool", "spend")
        amount: Any = agent.name in inside and counted and _TAKEN[limit.figure](walk.of(agent))
        if amount:
            taken[agent] = amount
    return taken


def _who_holds(limit: Limit, taken: Mapping[Agent, int]) -> str:
    def amount(number: int) -> str:
        dollars = limit.figure == "spend" and limit.owner.dollars
        return dollars_text(number, round_up=True) if dollars else f"{number:,}"

    copies = Counter(agent.role for agent in taken)
    firsts = {agent.role: agent.name for agent in reversed(list(taken))}
    totals: Counter[str | None] = Counter()
    for agent, number in taken.items():
        totals[agent.role] += number
    shares = [
        f"{amount(total)} by {firsts[role] if copies[role] == 1 else f'{copies[role]:,} × {role}'}"
        for role, total in totals.most_common(_TOLD)
    ]
    verb = "Used" if limit.figure in _NEVER_GIVEN_BACK else "Held"
    size = amount(getattr(limit.owner, limit.figure))
    return f"{verb} of {limit} ({size}): {', '.join(shares + ['…'] * (len(totals) > _TOLD))}."


def _who_waits(
    walk: Walk, stuck: list[Blocked], holders: Mapping[Limit, Mapping[Agent, int]]
) -> str:
    """A shortest cycle of the wait-for graph through a blocked agent, or else the way to one."""
    import networkx  # It takes 0.2 s to load, and only a stuck design needs it.

    graph = networkx.DiGraph()
    named = {agent.name: agent for agent in walk.sample.tree.agents}
    root = walk.sample.root
    graph.add_node(root)
    for agent in named.values():
        awaited = walk.of(agent).live or (
            walk.of(agent).waiting and agent.role in walk.sample.needed
        )
        if agent.parent is not None and awaited and walk.of(named[agent.parent]).live:
            graph.add_edge(named[agent.parent], agent)
    for agent, _, limit in stuck:
        if limit and limit.figure not in _NEVER_GIVEN_BACK:
            graph.add_edge(agent, limit)
            graph.add_edges_from((limit, x) for x in holders[limit] or [limit.owner])
    for agent, _, limit in stuck:
        if agent.loops and limit == Limit(agent, "window"):
            return f"{agent.name}'s history is too long for its next call, and nothing shortens it."
        if limit in graph and networkx.has_path(graph, limit, agent):
            cycle = networkx.shortest_path(graph, limit, agent)[1:]
            first, *others = (each.name for each in cycle)
            waits = ", which waits for ".join([*others, str(limit)])
            return f"{first} waits for {waits}. {first} holds part of that until it ends."
    if not stuck:
        return "Nothing is refused, but no agent has a step left that it may take."
    agent, refusal, limit = stuck[0]
    first, *others = (each.name for each in networkx.shortest_path(graph, root, agent))
    waits = ", which waits for ".join([*others, str(limit or refusal.rule)])
    return f"{first} waits for {waits}, and nothing that can still happen frees enough."

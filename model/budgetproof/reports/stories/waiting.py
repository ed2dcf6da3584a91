"""A stuck state in words: what is refused, who holds what, and who waits for whom."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from budgetproof.prices import dollars_text
from budgetproof.reference import BudgetError
from budgetproof.vocabulary import Agent

_TOLD = 3
_NEVER_GIVEN_BACK = ("spend", "fuel")


class Holder(NamedTuple):
    """Some copies in the same state, of which `agent` is the first, and what each has taken."""

    agent: Agent
    copies: int
    amount: int


class Limit(NamedTuple):
    owner: Agent
    figure: str
    holders: tuple[Holder, ...]

    def __str__(self) -> str:
        return f"{self.owner.name}'s {self.figure}"


class Blocked(NamedTuple):
    """An agent whose next step is refused."""

    line: Sequence[Agent]
    """From the root down to it."""
    refusal: BudgetError
    limit: Limit | None


def story(stuck: Sequence[Blocked]) -> Iterator[str]:
    """A line for each refusal and for each limit, and one for the chain of waiting."""
    told = stuck[:_TOLD]
    yield "Nothing finishes from here."
    yield from (f"{each.refusal}" for each in told)
    yield from dict.fromkeys(_who_holds(x.limit) for x in told if x.limit and x.limit.holders)
    yield _who_waits(told)


def _who_holds(limit: Limit) -> str:
    def amount(number: int) -> str:
        dollars = limit.figure == "spend" and limit.owner.dollars
        return dollars_text(number, round_up=True) if dollars else f"{number:,}"

    copies, totals = Counter[str | None](), Counter[str | None]()
    firsts = {each.agent.role: each.agent.name for each in reversed(limit.holders)}
    for each in limit.holders:
        copies[each.agent.role] += each.copies
        totals[each.agent.role] += each.copies * each.amount
    shares = [
        f"{amount(total)} by {firsts[role] if copies[role] == 1 else f'{copies[role]:,} × {role}'}"
        for role, total in totals.most_common(_TOLD)
    ]
    if len(totals) > _TOLD:
        shares.append("…")
    verb = "Used" if limit.figure in _NEVER_GIVEN_BACK else "Held"
    return f"{verb} of {limit} ({amount(getattr(limit.owner, limit.figure))}): {', '.join(shares)}."


def _who_waits(stuck: Sequence[Blocked]) -> str:
    """The circle from an agent's nearest ancestor that holds what it needs, or else its line."""
    for line, _, limit in stuck:
        if not limit or limit.figure in _NEVER_GIVEN_BACK:
            continue
        if line[-1].loops and (limit.owner, limit.figure) == (line[-1], "window"):
            name = line[-1].name
            return f"{name}'s history is too long for its next call, and nothing shortens it."
        holders = {each.agent for each in limit.holders} or {limit.owner}
        if above := [n for n, agent in enumerate(line) if agent in holders]:
            chain = _chain(line[above[-1] :], limit)
            return f"{chain}. {line[above[-1]].name} holds part of that until it ends."
    if not stuck:
        return "Nothing is refused, but no agent has a step left that it may take."
    line, refusal, limit = stuck[0]
    return f"{_chain(line, limit or refusal.rule)}, and nothing that can still happen frees enough."


def _chain(agents: Sequence[Agent], awaited: Limit | str) -> str:
    first, *others = (agent.name for agent in agents)
    return f"{first} waits for {', which waits for '.join([*others, str(awaited)])}"

"""Everything that an audit finds out, and its JSON."""

from collections import Counter
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

from budgetproof.audit.account import Account, Figure, accounts, figure, over_subtrees
from budgetproof.audit.judge import BrokenStep, Dollars, Judgement, Room, judge, limits
from budgetproof.audit.ranges import Departure, departures
from budgetproof.audit.record import Log
from budgetproof.audit.timeline import Moment, timeline
from budgetproof.designs import Design
from budgetproof.vocabulary import Agent

COLUMNS = {
    "calls": "calls",
    "overhead": "overhead",
    "peak_context": "peak context",
    "result": "result",
    "tokens": "tokens",
    "dollars": "dollars",
}
"""The figures of an account that every output shows, with their headings."""


@dataclass(frozen=True, kw_only=True)
class Summary:
    log: Log
    accounts: dict[str, Account]
    moments: list[Moment]
    total_tokens: Figure
    highest_context: Figure
    dollars: Figure
    """Unknown if a model has no known price."""
    models: dict[str, tuple[Figure, Figure]]
    """The tokens and dollars of each model, the most tokens first. "" is for calls without one."""
    limits: dict[str, Agent]
    judgement: Judgement | None
    departures: list[Departure] | None
    """`None` without a design."""

    def overflowed(self, id: str) -> bool:
        """Whether the agent was refused a call as too long, or passed its window."""
        account, window = self.accounts[id], self.limits[id].window
        passed = window is not None and (account.peak_context.value or 0) > window
        return passed or account.overflowed


def summarise(
    log: Log, design: Design | None, window: int | None, spend: int | Dollars | None
) -> Summary:
    found, moments = accounts(log), timeline(log)
    agents, root = limits(found, design, window, spend), log.agents[0].id
    priced = not any(account.unpriced for account in found.values())
    return Summary(
        log=log,
        accounts=found,
        dollars=over_subtrees(log, found, "dollars", sum)[root] if priced else Figure(money=True),
        models=_models(log, found),
        moments=moments,
        total_tokens=over_subtrees(log, found, "tokens", sum)[root],
        highest_context=over_subtrees(log, found, "peak_context", max)[root],
        limits=agents,
        judgement=judge(log, found, moments, agents),
        departures=departures(found, design) if design else None,
    )


def _models(log: Log, found: dict[str, Account]) -> dict[str, tuple[Figure, Figure]]:
    tokens, costs = Counter[str](), Counter[str]()
    unpriced, inexact = set[str](), set[str]()
    for account in found.values():
        tokens.update(account.tokens_by_model)
        costs.update(account.cost_by_model)
        unpriced |= account.unpriced
        if log.partial or account.tokens.mark != "exact":
            inexact |= account.tokens_by_model.keys()
    return {
        model: (
            figure(used, model not in inexact),
            figure(None if model in unpriced else costs[model], model not in inexact, money=True),
        )
        for model, used in tokens.most_common()
    }


def clock(time: float) -> str | None:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds") if time else None


def document(summary: Summary) -> dict[str, object]:
    judgement, left = summary.judgement, summary.departures
    breaches = [_breach(each) for each in judgement.breaches] if judgement else []
    return {
        "source": summary.log.source,
        "format": summary.log.format,
        **_figures(
            total_tokens=summary.total_tokens,
            highest_context=summary.highest_context,
            dollars=summary.dollars,
        ),
        "models": [
            {"model": model or None} | _figures(tokens=tokens, dollars=dollars)
            for model, (tokens, dollars) in summary.models.items()
        ],
        "partial": summary.log.partial,
        "warnings": summary.log.warnings,
        "agents": [
            {
                "id": id,
                "parent": account.agent.parent,
                "kind": account.agent.kind,
                "model": account.model,
                **_figures(**{key: getattr(account, key) for key in COLUMNS}),
                "compactions": account.compactions,
                "overflowed": summary.overflowed(id),
            }
            for id, account in summary.accounts.items()
        ],
        "outcome": judgement and judgement.outcome,
        "breach": breaches[0] if breaches else None,
        "breaches": breaches,
        "room": [_room(room) for room in judgement.tightest] if judgement else [],
        "departures": left
        and [
            {"agent": each.agent, "key": each.key, "allowed": each.allowed}
            | _figures(observed=each.observed)
            for each in left
        ],
    }


def _breach(broken: BrokenStep) -> dict[str, object]:
    step = {"agent": broken.agent, "call": broken.call, "time": clock(broken.time)}
    return {**asdict(broken.breach), "key": broken.key, "step": step}


def _room(room: Room) -> dict[str, object]:
    money = room.used.money
    return {
        "key": room.key,
        "agent": room.agent,
        "unit": "dollars" if money else "tokens",
        "limit": Figure(room.limit, money=money).number,
        "left": Figure(room.left, money=money).number,
        **_figures(used=room.used),
    }


def _figures(**figures: Figure) -> dict[str, object]:
    """Plain numbers, and under `marks` those that are a lower bound or an estimate."""
    marks = {
        key: each.mark for key, each in figures.items() if each.mark not in ("exact", "unknown")
    }
    return {key: each.number for key, each in figures.items()} | {"marks": marks}

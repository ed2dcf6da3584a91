"""Everything that an audit finds out, and its JSON."""

from dataclasses import asdict, dataclass

from budgetproof.audit.account import Account, Figure, accounts, by_model, combined, reconciled
from budgetproof.audit.judge import BrokenStep, Judgement, Room, judge, limits
from budgetproof.audit.ranges import Departure, departures
from budgetproof.audit.record import Log, Moment, moment, timeline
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
    """Of its agents."""
    billed: Figure
    """The same, or the log's own total if that is more."""
    highest_context: Figure
    cost: Figure
    """What is billed, of all that has a known price."""
    dollars: Figure
    """The same, but unknown if a model has no known price, and the log gives no total."""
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
        return passed or account.agent.overflowed


def summarise(log: Log, design: Design | None, window: int | None, spend: int | None) -> Summary:
    found, moments = accounts(log), timeline(log)
    agents, root = limits(found, design, window, spend), log.agents[0].id
    used, every = reconciled(log, found), found.values()
    billed, tokens = used["tokens"][root], combined([each.tokens for each in every], sum)
    highest = combined([each.peak_context for each in every if not each.idle] or [Figure()], max)
    priced = log.stated_cost or all(each.priced for each in every)
    return Summary(
        log=log,
        accounts=found,
        moments=moments,
        total_tokens=billed if billed.value == tokens.value else tokens.at_least(),
        billed=billed,
        highest_context=highest.at_least() if log.partial else highest,
        cost=used["cost"][root].if_priced(True),
        dollars=used["cost"][root].if_priced(bool(priced)),
        models=_models(log, found),
        limits=agents,
        judgement=judge(log, used, moments, agents),
        departures=departures(found, design) if design else None,
    )


def _models(log: Log, found: dict[str, Account]) -> dict[str, tuple[Figure, Figure]]:
    doubted = (each for each in found.values() if log.partial or each.tokens.mark != "exact")
    inexact = {call.model for each in doubted for call in each.agent.billed}
    models = {}
    for model, calls in by_model(call for agent in log.agents for call in agent.billed).items():
        count, cost = sum(call.tokens for call in calls), sum(call.cost or 0 for call in calls)
        tokens = Figure(count, "lower-bound" if model in inexact else "exact")
        priced = all(call.cost is not None for call in calls) and (model or cost)
        models[model] = tokens, Figure(cost if priced else None, tokens.mark, money=True)
    return models


def clock(time: float) -> str | None:
    return when.isoformat(timespec="milliseconds") if (when := moment(time)) else None


def document(summary: Summary) -> dict[str, object]:
    judgement, left = summary.judgement, summary.departures
    breaches = [_breach(each) for each in judgement.breaches] if judgement else []
    return {
        "source": summary.log.source,
        "format": summary.log.format,
        **figures(
            total_tokens=summary.total_tokens,
            highest_context=summary.highest_context,
            dollars=summary.dollars,
        ),
        "models": [
            {"model": model or None} | figures(tokens=tokens, dollars=dollars)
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
                **figures(**{key: getattr(account, key) for key in COLUMNS}),
                "compactions": len(account.agent.summaries),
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
            | figures(observed=each.observed)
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
        "kept": room.kept,
        **figures(used=room.used),
    }


def figures(**named: Figure) -> dict[str, object]:
    """Plain numbers, and under `marks` those that are a lower bound or an estimate."""
    marks = {key: x.mark for key, x in named.items() if x.value is not None and x.mark != "exact"}
    return {key: each.number for key, each in named.items()} | {"marks": marks}

"""Everything that an audit finds out, and its JSON."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime

from budgetproof.audit.account import Account, Figure, accounts, over_subtrees
from budgetproof.audit.judge import Judgement, judge, limits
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
}
"""The figures of an account that every output shows, with their headings."""


@dataclass(frozen=True, kw_only=True)
class Summary:
    log: Log
    accounts: dict[str, Account]
    moments: list[Moment]
    total_tokens: Figure
    highest_context: Figure
    limits: dict[str, Agent]
    judgement: Judgement | None
    departures: list[Departure] | None
    """`None` without a design."""


def summarise(log: Log, design: Design | None, window: int | None, spend: int | None) -> Summary:
    found, moments = accounts(log), timeline(log)
    agents, root = limits(found, design, window, spend), log.agents[0].id
    return Summary(
        log=log,
        accounts=found,
        moments=moments,
        total_tokens=over_subtrees(log, found, "tokens", sum)[root],
        highest_context=over_subtrees(log, found, "peak_context", max)[root],
        limits=agents,
        judgement=judge(log, found, moments, agents),
        departures=departures(found, design) if design else None,
    )


def clock(time: float) -> str | None:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds") if time else None


def document(summary: Summary) -> dict[str, object]:
    judgement, left = summary.judgement, summary.departures
    broken = judgement.broken if judgement else None
    return {
        "format": summary.log.format,
        **_figures(total_tokens=summary.total_tokens, highest_context=summary.highest_context),
        "partial": summary.log.partial,
        "warnings": summary.log.warnings,
        "agents": [
            {
                "id": id,
                "parent": account.agent.parent,
                "kind": account.agent.kind,
                **_figures(**{key: getattr(account, key) for key in COLUMNS}),
                "compactions": account.compactions,
            }
            for id, account in summary.accounts.items()
        ],
        "outcome": judgement and judgement.outcome,
        "breach": broken
        and {
            **asdict(broken.breach),
            "step": {"agent": broken.agent, "call": broken.call, "time": clock(broken.time)},
        },
        "room": [
            {"key": room.key, "agent": room.agent, "limit": room.limit, "left": room.left}
            | _figures(used=room.used)
            for room in (judgement.rooms if judgement else ())
        ],
        "departures": left
        and [
            {"agent": each.agent, "key": each.key, "allowed": each.allowed}
            | _figures(observed=each.observed)
            for each in left
        ],
    }


def _figures(**figures: Figure) -> dict[str, object]:
    """Plain numbers, and under `marks` those that are a lower bound or an estimate."""
    marks = {
        key: each.mark for key, each in figures.items() if each.mark not in ("exact", "unknown")
    }
    return {key: each.value for key, each in figures.items()} | {"marks": marks}

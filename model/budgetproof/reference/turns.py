"""What a looping agent generates and takes in during a turn, and when it compacts."""

from budgetproof.reference.account import COMPACTED, Account
from budgetproof.vocabulary import Agent, Range


def summary_cap(agent: Agent) -> int:
    return agent.summary.most if agent.max_summary is None else agent.max_summary


def cap(account: Account) -> int:
    """The most that its call in flight may generate."""
    agent = account.agent
    return summary_cap(agent) if account.stage == COMPACTED else agent.max_output


def room_for(agent: Agent, most_output: int) -> int:
    return max(most_output, agent.least_room)


def needed(account: Account) -> Range:
    """What its call in flight needs to generate, whatever its cap."""
    agent = account.agent
    if account.stage == COMPACTED:
        return agent.summary
    return _within_total(agent.output, agent.total_output, account.generated)


def tools_due(account: Account) -> Range:
    agent = account.agent
    return _within_total(agent.tool_results, agent.total_tool_results, account.fetched)


def _within_total(sizes: Range, total: int | None, used: int) -> Range:
    if total is None:
        return sizes
    left = max(total - used, 0)
    return Range(min(sizes.least, left), min(sizes.most, left))


def at_trigger(account: Account, early: int = 0) -> bool:
    """Whether it has yet to compact in this turn, with a count of at least `compact_at - early`."""
    agent = account.agent
    if agent.compact_at is None or account.stage == COMPACTED:
        return False
    count = account.seen if agent.counts_last_call else account.history
    return count >= agent.compact_at - early


def _forced(account: Account) -> bool:
    """Whether it compacts because its call would overflow."""
    agent = account.agent
    if agent.compact_at is None or account.stage == COMPACTED or not agent.on_overflow:
        return False
    needs = account.history + room_for(agent, agent.max_output)
    return agent.window is not None and needs > agent.window


def may_compact(account: Account) -> bool:
    return _forced(account) or at_trigger(account, account.agent.early)


def must_compact(account: Account) -> bool:
    return _forced(account) or (at_trigger(account) and account.late >= account.agent.lag)


def last_turn(account: Account) -> int:
    """What a compaction has to keep."""
    agent = account.agent
    return account.history - max(account.cached, agent.overhead) if agent.keeps_last_turn else 0

"""What the agents of one run share, and what their requests have in common."""

import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from budgetproof.books import Books
from budgetproof.books.entries import Keep, Period
from budgetproof.books.state import State, affordable
from budgetproof.guards.policy import Policy
from budgetproof.keeper.queue import Request
from budgetproof.meter.sizes import Count
from budgetproof.reference import BudgetError
from budgetproof.vocabulary import InputError


@dataclass(slots=True)
class Tree:
    """What the agents of one run share in one process."""

    policy: Policy
    books: Books
    root: str
    account: str | None
    """The agent above the root, if the books hold more than this run."""
    timeout: float | None
    count: Count | None
    refusals: list[BudgetError] = field(default_factory=list)
    background: dict[str, Any] = field(default_factory=dict)
    """Each `ModelCall` whose usage a poll will give, by the id of their response."""

    def prepare(self, state: State) -> None:
        """Before a decision, bring the books up to this design and this day."""
        policy = self.policy
        if state.limits is not policy.limits and state.limits != policy.limits:
            if state.limits and state.limits.dollars != policy.limits.dollars:
                raise InputError(
                    "these books count in tokens and the design in dollars, or the reverse; "
                    "give the design books of its own"
                )
            self.books.write(policy.limits)
        if self.account is not None:
            start = policy.accounts.period_start(time.time()) if policy.accounts else 0
            if start > state.periods.get(self.account, -1):
                self.books.write(Period(account=self.account, start=start))

    def keep_back(self, state: State, name: str | None) -> None:
        """Bring what is kept back for an agent and its ancestors up to date, the root's first.

        Since their last spawns, children may have arrived or returned, and they may have called.
        """
        for account, _ in reversed([*state.line(name)]) if name in state.seats else ():
            cost = self.policy.next_call(state, account, account.child_slices)
            if (cost := affordable(account, cost)) != account.kept_back:
                self.books.write(Keep(agent=account.name, cost=cost))


class RunRequest(Request):
    """A request of one of a run's agents."""

    tree: Tree

    def deadlocked(self, idle: Counter[str]) -> bool:
        """No call is in flight, and each agent that has no child to wait for is in the queue."""
        accounts = self.tree.books.state.machine.accounts
        root = accounts.get(self.tree.root)
        if root is None or root.reserved_subtree or len(idle) < root.live_leaves_below:
            return False
        waiting = sum(name in accounts and not accounts[name].live_children for name in idle)
        return waiting >= max(root.live_leaves_below, 1)


class EndedError(InputError):
    """A task or a thread has outlived the run that started it."""


def ended_error(name: str) -> InputError:
    return EndedError(
        f"{name} has ended, so nothing more can be booked to it; wait for its tasks and threads "
        "inside its block, or give them a run of their own"
    )

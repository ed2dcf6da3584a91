"""The books: an account for each agent, and the items that they share."""

from typing import Self

from budgetproof.reference.account import CANCELLED, Account
from budgetproof.reference.figures import check_agent, check_item
from budgetproof.reference.notes import NO_NOTES, Notes
from budgetproof.vocabulary import Agent, InputError, Item, Phase, Rules, Unstated

Siblings = dict[tuple[str | None, str], int]
"""A count of children, by their parent's name and their role or task."""


def count(siblings: Siblings, account: Account, key: str, more: int = 1) -> None:
    """A count that falls to 0 is deleted, so that forgotten agents leave nothing behind."""
    place = account.agent.parent, key
    if total := siblings.get(place, 0) + more:
        siblings[place] = total
    else:
        del siblings[place]


class Books:
    """The state on which each family of rules works."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.accounts: dict[str, Account] = {}
        self.items: dict[str, Item] = {}
        self.charged: set[str] = set()
        self.unfinished_roles: Siblings = {}
        self.degraded_roles: Siblings = {}
        self.spawned_tasks: Siblings = {}

    @property
    def root(self) -> Account | None:
        return next(iter(self.accounts.values()), None)

    def declare(self, agent: Agent) -> None:
        """Open a waiting agent's account, unless it has one with the same figures."""
        check_agent(agent)
        if known := self.accounts.get(agent.name):
            if known.agent != agent:
                raise InputError(f"{agent.name} is already declared, with other figures")
            return
        parent = None if agent.parent is None else self.accounts.get(agent.parent)
        if agent.parent is not None and not parent:
            raise InputError(f"{agent.name}: its parent {agent.parent!r} is not declared")
        if not parent and self.root:
            raise InputError(f"{agent.name} has no parent, but {self.root.name} is the root")
        account = self.accounts[agent.name] = Account(agent, parent)
        count(self.unfinished_roles, account, account.role)
        if parent:
            parent.children[agent.name] = None
            if not agent.optional:
                parent.awaited_children += 1

    def store(self, item: Item) -> None:
        """Add an item to the shared working set, unless it is there with the same sizes."""
        check_item(item)
        if known := self.items.get(item.name):
            if known != item:
                raise InputError(f"{item.name} is already stored, with other sizes: {known}")
            return
        self.items[item.name] = item
        if not self.rules.charge_on_materialize and self.root and self.root.live:
            self.root.post(debits=item.tokens)
            self.retotal(self.root)

    def forget(self, account: Account) -> None:
        """Delete an ended agent's subtree, in which none is live.

        Its ancestors' totals stay, and so does what a later sibling reads of its role and task.
        """
        if account.parent:
            del account.parent.children[account.name]
        for each in self.subtree(account):
            del self.accounts[each.name]
            if each is not account or not account.parent:
                self.unfinished_roles.pop((each.agent.parent, each.role), 0)
                self.degraded_roles.pop((each.agent.parent, each.role), 0)
                self.spawned_tasks.pop((each.agent.parent, each.agent.task or ""), 0)

    def retotal(self, account: Account) -> None:
        """After an event of this agent, renew the totals that only the rules of progress read."""
        if self.rules.reserve_children or self.rules.reserve_calls:
            account.retotal()
            if account.parent:
                account.parent.retotal()

    def counts_against(self, limit: int) -> bool:
        """Whether the breaker enforces this `repeats` or `retries`."""
        mode = self.rules.breaker
        return mode == "signature" or (mode == "fuel" and not isinstance(limit, Unstated))

    def end(self, account: Account, phase: Phase) -> None:
        """End an agent, whether it is done, dropped or cancelled."""
        account.enter(phase)
        account.history = 0
        account.keep_back(0, 0)
        if self.releases(phase):
            account.release()
        account.report = self.report(account)
        if parent := account.parent:
            parent.notes = parent.notes.plus(account.report)
            parent.tokens_used += account.tokens_used
            parent.degraded |= self.rules.structured_handoff and not account.ok
            if not self.rules.refund_unspent_only:
                account.tally(settled=-account.settled)

    def releases(self, phase: Phase) -> bool:
        return phase != CANCELLED or self.rules.release_on_cancel

    def report(self, account: Account) -> Notes:
        return account.notes if self.rules.structured_handoff else NO_NOTES

    def children(self, account: Account) -> list[Account]:
        return [self.accounts[name] for name in account.children]

    def subtree(self, account: Account) -> list[Account]:
        """The agent and its descendants, each after its parent."""
        found = [account]
        for each in found:
            found.extend(self.children(each))
        return found

    def copy(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(
            (name, value.copy() if isinstance(value, dict | set) else value)
            for name, value in vars(self).items()
        )
        for name, account in self.accounts.items():
            twin.accounts[name] = account.copy(
                account.parent and twin.accounts[account.parent.name]
            )
        return twin

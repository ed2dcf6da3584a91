"""Admission: `spawn`, and the residual."""

from budgetproof.reference.account import DONE, RUNNING, Account, Trial
from budgetproof.reference.books import Books, count
from budgetproof.reference.contracts import check_fuel
from budgetproof.reference.errors import (
    BreakerOpenError,
    BudgetError,
    ContextBudgetInvariantError,
    InputsNotDoneError,
    ReassemblyBudgetExceededError,
)
from budgetproof.reference.limits import Excess, over_charged, over_promised, over_window
from budgetproof.reference.needs import standing


class Admission(Books):
    def spawn(self, account: Account) -> None:
        agent, rules = account.agent, self.rules
        try:
            if rules.wait_for_inputs:
                self._check_inputs(account)
            if rules.breaker == "signature":
                self._check_repeats(account)
            elif rules.breaker == "fuel":
                check_fuel(account, "start")
            with Trial(account):
                account.post(
                    debits=agent.overhead + self._storage(account),
                    grant=agent.floor if rules.admit_by_floor else 0,
                    reserve=agent.synthesis if rules.reserve_synthesis else 0,
                    slot=agent.slice if rules.reserve_synthesis and account.parent else 0,
                )
                self._check_room(account)
        except BudgetError:
            account.deferred = True
            raise
        account.enter(RUNNING)
        account.tally(burned=1)
        if agent.task is not None:
            count(self.spawned_tasks, account, agent.task)
        for role in agent.after:
            account.degraded |= (agent.parent, role) in self.degraded_roles

    def shares(self, parent: Account) -> dict[str, int | None]:
        """Each working child's share of the residual; `None` where no pool limits it."""
        left = [
            above.agent.pool - above.promised_pool
            for above in parent.line()
            if above.agent.pool is not None
        ]
        working = [child.agent for child in self.children(parent) if child.working]
        if not left:
            return {child.name: None for child in working}
        free, weights = max(min(left), 0), sum(child.priority for child in working)
        return {child.name: free * child.priority // weights if weights else 0 for child in working}

    def _storage(self, account: Account) -> int:
        if account.parent or self.rules.charge_on_materialize:
            return 0
        return sum(item.tokens for item in self.items.values())

    def _check_inputs(self, account: Account) -> None:
        agent = account.agent
        for role in agent.after:
            itself = role == account.role
            if account.parent and self.unfinished_roles.get((agent.parent, role), 0) > itself:
                late = next(
                    sibling
                    for sibling in self.children(account.parent)
                    if sibling.role == role and sibling.phase is not DONE and sibling is not account
                )
                raise InputsNotDoneError(
                    f"{agent.name} cannot start: its input {standing(late)}",
                    "wait-for-inputs",
                    agent.name,
                )

    def _check_repeats(self, account: Account) -> None:
        agent = account.agent
        if agent.task is None:
            return
        spawned = self.spawned_tasks.get((agent.parent, agent.task), 0)
        if spawned >= agent.repeats:
            raise BreakerOpenError(
                f"{agent.name} cannot start: it would be spawn {spawned + 1:,} of the task "
                f"{agent.task!r}, whose limit is {agent.repeats:,}",
                "breaker",
                agent.name,
                ancestor=agent.parent,
                tokens=spawned + 1,
                limit=agent.repeats,
            )

    def _check_room(self, account: Account) -> None:
        rules, parent = self.rules, account.parent
        conserving = rules.conservation == "operation"
        if conserving and (excess := over_charged(account)):
            raise excess.refusal(ContextBudgetInvariantError, "conservation", account, "start")
        if not (rules.admit_by_floor or (rules.reserve_synthesis and conserving)):
            return
        if (
            rules.reserve_synthesis
            and parent
            and (excess := over_window(parent, "promised", parent.promised_window))
        ):
            action = f"start with a slice of {account.agent.slice:,}"
            raise excess.refusal(
                ReassemblyBudgetExceededError, "reserve-synthesis", account, action
            )
        if excess := self._over_admitted(account):
            rule = "admit-by-floor" if rules.admit_by_floor else "reserve-synthesis"
            raise excess.refusal(ContextBudgetInvariantError, rule, account, "start")

    def _over_admitted(self, account: Account) -> Excess | None:
        return over_promised(account)

"""Contracts: `fail`, `retry`, `redispatch`, `drop` and `grade`."""

from collections.abc import Sequence

from budgetproof.reference.account import DROPPED, FAILED, RUNNING, Account
from budgetproof.reference.ending import Ending
from budgetproof.reference.errors import BreakerOpenError, GraderNotIndependentError
from budgetproof.reference.limits import Excess, worse


def check_fuel(account: Account, action: str) -> None:
    """Refuse one more spawn or restart where the line has no fuel for it."""
    worst = None
    for above in account.line():
        # The start that is asked for takes the place of the ancestor's own spawn in the count.
        fuel, burned = above.agent.fuel, above.burned_subtree
        if fuel is not None and burned > fuel:
            worst = worse(worst, Excess(above.name, "fuel", "burned", burned, fuel))
    if worst:
        raise worst.refusal(BreakerOpenError, "breaker", account, action)


class Contracts(Ending):
    def fail(self, account: Account, reasons: Sequence[str]) -> None:
        account.enter(FAILED)
        if self.rules.isolate_failure:
            account.note(": ".join(["failed", *reasons]))

    def restart(self, account: Account) -> None:
        """The events `retry` and `redispatch`."""
        retries, restarts = account.agent.retries, account.burned - 1
        if self.rules.breaker == "signature" and restarts >= retries:
            excess = Excess(account.name, "retries", "counted", restarts + 1, retries)
            raise excess.refusal(BreakerOpenError, "breaker", account, "restart")
        if self.rules.breaker == "fuel":
            check_fuel(account, "restart")
        account.enter(RUNNING)
        account.calls = 0
        account.tally(burned=1)

    def drop(self, account: Account) -> None:
        parent, climbs = account.parent, account.phase is FAILED and not self.rules.isolate_failure
        account.note(f"dropped while {account.phase.name.lower()}")
        self._end(account, DROPPED)
        if climbs and parent and parent.phase is RUNNING and not parent.flying:
            parent.enter(FAILED)

    def grade(self, account: Account, subject: Account, failed: int) -> None:
        sibling = subject is not account and subject.parent is account.parent
        if self.rules.independent_grader and not sibling:
            raise GraderNotIndependentError(
                f"{account.name} cannot grade {subject.name}: they are not siblings",
                "independent-grader",
                account.name,
            )
        if failed:
            account.degraded = True

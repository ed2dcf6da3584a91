"""The keeper's refusals, and its answer to an event that cannot happen."""

from budgetproof.vocabulary import InputError


class ImpossibleEventError(InputError):
    """An event cannot happen in this state. That is the caller's mistake, and changes nothing."""


class BudgetError(Exception):
    """A `rule` refused an event of an `agent`.

    Where a limit decided, `ancestor` is the agent that has it, which may be the agent itself, and
    `tokens` is the sum that was compared with `limit`. `item` is the hash that was asked for.
    """

    def __init__(
        self,
        message: str,
        rule: str,
        agent: str,
        *,
        ancestor: str | None = None,
        item: str | None = None,
        tokens: int | None = None,
        limit: int | None = None,
    ) -> None:
        super().__init__(message, rule, agent)
        self.rule = rule
        self.agent = agent
        self.ancestor = ancestor
        self.item = item
        self.tokens = tokens
        self.limit = limit

    @property
    def excess(self) -> int | None:
        """By how much the limit would have been passed."""
        return None if self.tokens is None or self.limit is None else self.tokens - self.limit

    def __str__(self) -> str:
        return f"{self.args[0]} ({self.rule})"


class SharedWorkingSetBudgetError(BudgetError):
    """There is no room for an item, or for a handle to it."""


class ContextBudgetInvariantError(BudgetError):
    """There is no room for an agent, its work or its call, or a turn found a limit passed."""


class ReassemblyBudgetExceededError(BudgetError):
    """A parent has no room for a child's slice, or for its own join."""


class OverReturnError(BudgetError):
    """A result is above its slice. The agent is held: truncate, re-dispatch or drop it."""


class SlotsFullError(BudgetError):
    """Every slot is taken. Try the spawn again later. `tokens` and `limit` count slots."""


class InputsNotDoneError(BudgetError):
    """An agent was to start before its inputs were done."""


class BreakerOpenError(BudgetError):
    """A spawn or restart is one too many. `tokens` and `limit` count those, not tokens."""


class GraderNotIndependentError(BudgetError):
    """The grader is not a sibling of its subject."""


class SpendLimitError(BudgetError):
    """A model call cannot be paid for."""


class LiveChildError(BudgetError):
    """An agent was to be cancelled before its children."""

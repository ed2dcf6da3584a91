"""The budget keeper that an orchestrator calls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from threading import RLock
from typing import TYPE_CHECKING

from budgetproof.reference.account import DONE, Account
from budgetproof.reference.figures import check_agent, check_texts
from budgetproof.reference.ledger import LedgerEntry
from budgetproof.reference.machine import Machine, impossible
from budgetproof.reference.needs import standing
from budgetproof.vocabulary import ALL, Agent, Event, InputError, Item, Phase, Rules

if TYPE_CHECKING:
    from budgetproof.reference.handoff import Handoff


@dataclass(frozen=True, kw_only=True, slots=True)
class Balance:
    """An agent's sums at one moment, each as it is compared with a limit."""

    phase: Phase
    charged_window: int
    charged_pool: int
    promised_window: int
    promised_pool: int
    settled_subtree: int
    reserved_subtree: int


class Keeper:
    """Keeps the books of one tree of agents, and refuses what its rules forbid.

    Call an event's method before acting on it. A refusal raises a `BudgetError`, and an event
    that cannot happen raises `ImpossibleEventError`. Every method is atomic across threads.
    """

    def __init__(self, rules: Rules = ALL) -> None:
        if not isinstance(rules, Rules):
            raise InputError(f"expected Rules, such as ALL.but(breaker=False), not {rules!r}")
        self._machine = Machine(rules)
        self._lock = RLock()

    @property
    def rules(self) -> Rules:
        return self._machine.rules

    def declare(self, agent: Agent) -> None:
        """Make an agent known before its spawn, so that its parent and siblings wait for it."""
        with self._lock:
            self._machine.declare(agent)

    def store(self, item: Item) -> None:
        """Add an item to the shared working set. Storing it again has no effect."""
        with self._lock:
            self._machine.store(item)

    def spawn(self, agent: Agent | str) -> None:
        """Admit an agent, declaring it if it is new. If refused, spawn or drop it later."""
        if isinstance(agent, str):
            return self._submit(Event("spawn", agent))
        with self._lock:
            name = getattr(agent, "parent", None)
            parent = self._machine.accounts.get(name) if isinstance(name, str) else None
            if parent and not parent.working:
                check_agent(agent)
                raise impossible(Event("spawn", agent.name), f"its parent {standing(parent)}")
            self._machine.declare(agent)
            return self._submit(Event("spawn", agent.name))

    def work(self, agent: str, tokens: int) -> None:
        """Add an agent's own work to its window."""
        self._submit(Event("work", agent, tokens))

    def hydrate(self, agent: str, item: str) -> None:
        """Bring an item into a window, unless it is resident."""
        self._draw(Event("hydrate", agent, item=item))

    def take_handle(self, agent: str, item: str) -> None:
        """Bring a handle to an item into a window, unless the handle is resident."""
        self._draw(Event("take-handle", agent, item=item))

    def resolve(self, agent: str, item: str) -> None:
        """Bring in the item behind a handle, unless it is resident."""
        self._draw(Event("resolve", agent, item=item))

    def evict(self, agent: str, item: str) -> None:
        """Take an item out of a window."""
        self._submit(Event("evict", agent, item=item))

    def turn(self, agent: str) -> None:
        """Check an agent's limits at a turn boundary."""
        self._submit(Event("turn", agent))

    def join(self, agent: str) -> None:
        """Claim the room in which an agent synthesizes its children's results."""
        self._submit(Event("join", agent))

    def deliver(self, agent: str, tokens: int, unresolved: Sequence[str] = ()) -> None:
        """The event `return`: end an agent with a result of `tokens`. If refused it is held."""
        check_texts("unresolved", unresolved)
        self._submit(Event("return", agent, tokens, unresolved=len(unresolved)), unresolved)

    def truncate(self, agent: str) -> None:
        """Deliver a held result, cut down to its slice."""
        self._submit(Event("truncate", agent))

    def fail(self, agent: str, reason: str = "") -> None:
        """Stop an agent until it is retried or dropped."""
        self._submit(Event("fail", agent), [str(reason)] if reason else [])

    def retry(self, agent: str) -> None:
        """Restart a failed agent."""
        self._submit(Event("retry", agent))

    def redispatch(self, agent: str) -> None:
        """Restart a held agent."""
        self._submit(Event("redispatch", agent))

    def drop(self, agent: str) -> None:
        """Give up a waiting, held or failed agent."""
        self._submit(Event("drop", agent))

    def grade(self, agent: str, subject: str, unresolved: int = 0) -> None:
        """Have an agent judge a subject's result; `unresolved` counts the failed rubric items."""
        self._submit(Event("grade", agent, subject=subject, unresolved=unresolved))

    def begin(self, agent: str, tokens: int) -> None:
        """Start a model call that can cost at most `tokens`."""
        self._submit(Event("begin", agent, tokens))

    def settle(self, agent: str, tokens: int) -> None:
        """End the call in flight, which was billed `tokens`."""
        self._submit(Event("settle", agent, tokens))

    def abort(self, agent: str, tokens: int) -> None:
        """Cancel the call in flight, which was billed `tokens`."""
        self._submit(Event("abort", agent, tokens))

    def cancel(self, agent: str) -> None:
        """Stop one agent for good."""
        self._submit(Event("cancel", agent))

    def cancel_subtree(self, agent: str, billed: Mapping[str, int] | None = None) -> list[str]:
        """Cancel every live agent of a subtree, leaves first, and list them in that order.

        A call in flight is aborted at what `billed` says for its agent, or else at its maximum.
        """
        with self._lock:
            subtree = self._machine.subtree(self._account(agent))
            live = [account for account in reversed(subtree) if account.live]
            costs = {account.name: account.maximum for account in live if account.flying}
            for name in billed or ():
                if name not in costs:
                    raise InputError(f"{name!r} has no call in flight in the subtree of {agent}")
            aborts = [Event("abort", *cost) for cost in {**costs, **(billed or {})}.items()]
            for event in aborts:
                if reason := self._machine.obstacle(event):
                    raise impossible(event, reason)
            for event in aborts + [Event("cancel", account.name) for account in live]:
                self._submit(event)
            return [account.name for account in live]

    def shares(self, parent: str) -> dict[str, int | None]:
        """How much more each working child may ask for, by priority. `None` is no limit."""
        with self._lock:
            return self._machine.shares(self._account(parent))

    def balance(self, agent: str) -> Balance:
        """An agent's phase and sums."""
        with self._lock:
            account = self._account(agent)
            return Balance(**{name: getattr(account, name) for name in Balance.__annotations__})

    def entry(self, item: str) -> LedgerEntry:
        """An item's ledger entry."""
        with self._lock:
            if not isinstance(item, str) or item not in self._machine.items:
                raise InputError(f"no item is called {item!r}")
            return self._machine.entry(self._machine.items[item])

    def handoff(
        self,
        agent: str,
        *,
        artifact_refs: Sequence[str] = (),
        metrics: Mapping[str, float] | None = None,
        decisions: Sequence[str] = (),
    ) -> "Handoff":
        """An ended agent's handoff. The books give its status, unresolved items and tokens."""
        from pydantic import ValidationError

        from budgetproof.reference.handoff import Handoff

        with self._lock:
            account = self._account(agent)
            if not account.ended:
                raise InputError(f"{standing(account)}; it has a handoff once it has ended")
            done = "ok" if account.ok else "degraded"
            record = {
                "status": done if account.phase is DONE else "failed",
                "artifact_refs": artifact_refs,
                "metrics": {} if metrics is None else metrics,
                "decisions": decisions,
                "unresolved": account.report.texts(),
                "tokens_used": account.tokens_used,
            }
        try:
            return Handoff.model_validate(record)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"][:2]))
            raise InputError(f"handoff of {agent}: {place}: {first['msg']}") from error

    def _account(self, agent: str) -> Account:
        if not isinstance(agent, str) or agent not in self._machine.accounts:
            raise InputError(f"no agent is called {agent!r}")
        return self._machine.accounts[agent]

    def _submit(self, event: Event, texts: Sequence[str] = ()) -> None:
        with self._lock:
            if reason := self._machine.obstacle(event):
                raise impossible(event, reason)
            self._machine.apply(event, texts)

    def _draw(self, event: Event) -> None:
        with self._lock:
            if not self._machine.resident(event):
                self._submit(event)

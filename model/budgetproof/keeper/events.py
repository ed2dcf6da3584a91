"""The keeper's method for each event of SPEC.md."""

from collections.abc import Mapping, Sequence

from budgetproof.keeper.core import Core
from budgetproof.keeper.names import plain, plain_agent, plain_item
from budgetproof.reference.figures import check_agent, check_texts, not_whole, whole
from budgetproof.reference.kinds import WordedEvent as Event  # Quicker to build, as well.
from budgetproof.reference.machine import Machine, impossible
from budgetproof.reference.needs import standing
from budgetproof.vocabulary import Agent, InputError, Item


class Events(Core):
    def declare(self, agent: Agent) -> None:
        """Make an agent known before its spawn, so that its parent and siblings wait for it."""
        self._write(Machine.declare, plain_agent(agent))

    def store(self, item: Item) -> None:
        """Add an item to the shared working set. Storing it again has no effect."""
        self._write(Machine.store, plain_item(item))

    def spawn(self, agent: Agent | str, *, cost: int | None = None) -> None:
        """Admit an agent, declaring it if it is new. If refused, spawn or drop it later.

        `cost` is what `reserve-last-call` keeps back for a looping parent's next call. By default
        the parent's prices give that.
        """
        if isinstance(agent, str):
            return self._submit(Event("spawn", agent, cost=cost))
        with self._lock:
            parent = self._find(getattr(agent, "parent", None))
            if parent and not parent.working:
                check_agent(agent)
                raise impossible(Event("spawn", agent.name), f"its parent {standing(parent)}")
            if not (cost is None or whole(cost)):  # Or the agent would stay declared.
                raise InputError(not_whole("cost", cost))
            self._write(Machine.declare, plain_agent(agent))
            return self._submit(Event("spawn", agent.name, cost=cost))

    def work(self, agent: str, tokens: int) -> None:
        """Add an agent's own work to its window."""
        self._submit(Event("work", agent, tokens))

    def hydrate(self, agent: str, item: str) -> None:
        """Bring an item into a window, unless it is resident."""
        self._draw("hydrate", agent, item)

    def take_handle(self, agent: str, item: str) -> None:
        """Bring a handle to an item into a window, unless the handle is resident."""
        self._draw("take-handle", agent, item)

    def resolve(self, agent: str, item: str) -> None:
        """Bring in the item behind a handle, unless it is resident."""
        self._draw("resolve", agent, item)

    def evict(self, agent: str, item: str) -> None:
        """Take an item out of a window."""
        self._submit(Event("evict", agent, item=plain(item)))

    def turn(self, agent: str) -> None:
        """Check an agent's limits at a turn boundary."""
        self._submit(Event("turn", agent))

    def join(self, agent: str) -> None:
        """Claim the room in which an agent synthesizes its children's results."""
        self._submit(Event("join", agent))

    def deliver(self, agent: str, tokens: int, unresolved: Sequence[str] = ()) -> None:
        """The event `return`: end an agent with a result of `tokens`. If refused it is held."""
        check_texts("unresolved", unresolved)
        texts = [*map(plain, unresolved)]
        self._submit(Event("return", agent, tokens, unresolved=len(texts), texts=texts))

    def truncate(self, agent: str) -> None:
        """Deliver a held result, cut down to its slice."""
        self._submit(Event("truncate", agent))

    def fail(self, agent: str, reason: str = "") -> None:
        """Stop an agent until it is retried or dropped."""
        self._submit(Event("fail", agent, texts=[str(plain(reason))] if reason else []))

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
        self._submit(Event("grade", agent, subject=plain(subject), unresolved=unresolved))

    def begin(self, agent: str, tokens: int) -> None:
        """Start a model call that can cost at most `tokens`."""
        self._submit(Event("begin", agent, tokens))

    def settle(self, agent: str, tokens: int) -> int:
        """End the call in flight, which was billed `tokens`. Gives what is above its maximum."""
        return self._close(Event("settle", agent, tokens))

    def abort(self, agent: str, tokens: int) -> int:
        """Cancel the call in flight, which was billed `tokens`. Gives the overrun, as `settle`."""
        return self._close(Event("abort", agent, tokens))

    def call(self, agent: str, tokens: int, *, cost: int | None = None) -> None:
        """Start a call that sends the agent's history, with room for `tokens` of output.

        `cost` is the most that it can be billed. By default the agent's prices give that.
        """
        self._submit(Event("call", agent, tokens, cost=cost))

    def compact(self, agent: str, keep: int = 0, *, cost: int | None = None) -> None:
        """Start the summariser's call, and keep `keep` tokens of history besides the overhead."""
        self._submit(Event("compact", agent, keep, cost=cost))

    def answer(
        self, agent: str, tokens: int, *, cost: int | None = None, cut_off: bool = False
    ) -> int:
        """End a `call` or a `compact` that generated `tokens`. Gives the overrun, as `settle`.

        `cost` is what it was billed. By default the agent's prices give that. `cut_off` says that
        the model stopped at its limit on output, which is a loss.
        """
        unresolved = 1 if cut_off else 0
        return self._close(Event("answer", agent, tokens, unresolved=unresolved, cost=cost))

    def tools(self, agent: str, tokens: int) -> None:
        """Add tool results to an agent's history."""
        self._submit(Event("tools", agent, tokens))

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

    def _close(self, event: Event) -> int:
        with self._lock:
            account = self._find(event.agent)
            before = account.overrun if account else 0
            self._submit(event)
            return account.overrun - before if account else 0

    def _draw(self, kind: str, agent: str, item: str) -> None:
        event = Event(kind, agent, item=plain(item))
        with self._lock:
            if not self._books().resident(event):
                self._submit(event)

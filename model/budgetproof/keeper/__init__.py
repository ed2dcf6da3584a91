"""The budget keeper that an orchestrator calls. `events.py` has its method for each event."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from budgetproof.keeper.errors import TornBooksError, WaitTimeoutError
from budgetproof.keeper.events import Events
from budgetproof.reference.account import DONE
from budgetproof.reference.ledger import LedgerEntry
from budgetproof.reference.machine import Machine
from budgetproof.reference.needs import standing
from budgetproof.reference.run import Run
from budgetproof.vocabulary import Agent, InputError, Phase

if TYPE_CHECKING:  # Every command imports the reference, and none needs asyncio or pydantic for it.
    from budgetproof.keeper.scopes import Calling, Running
    from budgetproof.reference.handoff import Handoff

__all__ = ["Balance", "Keeper", "TornBooksError", "WaitTimeoutError"]

_LARGEST_FILE = 2**30
_WAITABLE = (
    *("spawn", "work", "hydrate", "take_handle", "resolve", "turn", "join"),
    *("begin", "call", "compact", "tools"),
)
"""The events whose refusal leaves them possible, and can be lifted by what other agents do."""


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
    overrun: int = 0
    """What its own calls were billed above their maximums."""


class Keeper(Events):
    """Keeps the books of one tree of agents, and refuses what its rules forbid.

    Call an event's method before acting on it. A refusal raises a `BudgetError`, and an event
    that cannot happen raises `ImpossibleEventError`. Every method is atomic across threads.
    """

    @classmethod
    def of(cls, run: Run) -> Self:
        """A keeper of a run's books. The run's monitor sees only what `Run.apply` is given."""
        keeper = cls(run.rules)
        keeper._machine = run._machine
        return keeper

    def running(self, agent: Agent | str, *, timeout: float | None = 0) -> "Running":
        """A block, sync or async, that spawns an agent and sees that it has ended afterwards.

        It waits up to `timeout` seconds to be admitted. An agent that is not admitted is dropped.
        """
        from budgetproof.keeper.scopes import Running

        return Running(self, agent, timeout)

    def calling(self, agent: str, tokens: int, *, timeout: float | None = 0) -> "Calling":
        """A block, sync or async, around a model call. `tokens` is as for `begin`, or `call`.

        The call is billed what its `bill` was last told, or else its maximum.
        """
        from budgetproof.keeper.scopes import Calling

        return Calling(self, agent, tokens, timeout)

    def wait(
        self, event: Callable[..., None], *args: Any, timeout: float | None = None, **kwargs: Any
    ) -> None:
        """Block until an event is accepted, as in `keeper.wait(keeper.spawn, agent, timeout=30)`.

        Raises its refusal at once if waiting cannot help, and `WaitTimeoutError` when time is up.
        """
        from budgetproof.keeper.waiting import wait

        wait(self, self._request(event, args, kwargs), timeout)

    async def wait_async(
        self, event: Callable[..., None], *args: Any, timeout: float | None = None, **kwargs: Any
    ) -> None:
        """As `wait`, for asyncio."""
        from budgetproof.keeper.waiting import wait_async

        await wait_async(self, self._request(event, args, kwargs), timeout)

    def _request(self, event: object, args: Any, kwargs: Any) -> Callable[["Keeper"], None]:
        name = next((name for name in _WAITABLE if getattr(self, name) == event), None)
        if name is None:
            raise InputError(
                f"wait takes a method of this keeper, one of {', '.join(_WAITABLE)}, not {event!r}"
            )
        return lambda keeper: getattr(keeper, name)(*args, **kwargs)

    def forget(self, agent: str) -> None:
        """Free the memory of an ended agent and its descendants. What they used stays counted."""
        with self._lock:
            account = self._account(agent)
            if not account.ended:
                raise InputError(f"{standing(account)}; it can be forgotten once it has ended")
            if account.live_below:
                raise InputError(f"{agent} cannot be forgotten while an agent below it is live")
            self._write(Machine.forget, account)

    def to_json(self) -> str:
        """The books, as text for `from_json`."""
        from budgetproof.keeper.saving import dump

        with self._lock:
            return dump(self._books())

    @classmethod
    def from_json(cls, text: str, *, source: str = "the saved keeper") -> Self:
        """A keeper that goes on from `to_json`. `source` names the text in an error."""
        from budgetproof.keeper.saving import parse

        keeper = cls()
        keeper._machine = parse(text, source)
        return keeper

    def save(self, path: str | PathLike[str]) -> None:
        """Write `to_json` to a file, whole or not at all. Only a saved keeper is replaced."""
        from budgetproof.files import write_text
        from budgetproof.keeper.saving import check_replaceable

        with self._lock:  # Or a slower thread could put older books over newer ones.
            check_replaceable(Path(path))
            if len(text := self.to_json()) > _LARGEST_FILE:  # It is ASCII.
                raise InputError(
                    f"{path}: the books are larger than the {_LARGEST_FILE:,} bytes that `load` "
                    "reads; `forget` the agents that have ended"
                )
            write_text(Path(path), text)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """A keeper that goes on from `save`."""
        from budgetproof.validation import read_text

        return cls.from_json(read_text(Path(path), limit=_LARGEST_FILE), source=str(path))

    def __reduce__(self) -> tuple[Callable[[str], Self], tuple[str]]:
        return type(self).from_json, (self.to_json(),)

    def shares(self, parent: str) -> dict[str, int | None]:
        """How much more each working child may ask for, by priority. `None` is no limit."""
        with self._lock:
            return self._books().shares(self._account(parent))

    def balance(self, agent: str) -> Balance:
        """An agent's phase and sums."""
        with self._lock:
            account = self._account(agent)
            return Balance(**{name: getattr(account, name) for name in Balance.__annotations__})

    def entry(self, item: str) -> LedgerEntry:
        """An item's ledger entry."""
        with self._lock:
            if not isinstance(item, str) or item not in self._books().items:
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

"""The constants of a run: its agents and items."""

from dataclasses import dataclass
from typing import NamedTuple


class Range(NamedTuple):
    """The whole numbers from `least` to `most`."""

    least: int = 0
    most: int = 0


@dataclass(frozen=True, slots=True)
class Item:
    """A piece of the shared working set, named by its content hash."""

    name: str
    tokens: int
    handle: int | None = None
    """The size of a handle to it, or `None` if it cannot be passed by handle."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Agent:
    """One agent's figures, as SPEC.md defines them. A limit of `None` is no limit."""

    name: str
    parent: str | None = None
    role: str | None = None
    """What `after` and `grades` call it. Copies share a role; `None` means its name."""

    # What the orchestrator knows, and so what rules may read.
    window: int | None = None
    pool: int | None = None
    spend: int | None = None
    fuel: int | None = None
    overhead: int = 0
    floor: int = 0
    priority: int = 1
    slice: int = 0
    synthesis: int = 0
    after: tuple[str, ...] = ()
    optional: bool = False
    task: str | None = None
    repeats: int = 3
    retries: int = 2

    # How the agent behaves, which only limits the schedules that are considered.
    work: Range = Range()
    reads: tuple[str, ...] = ()
    returns: Range = Range()
    calls: Range = Range()
    call_cost: Range = Range()
    grades: tuple[str, ...] = ()
    may_fail: bool = False
    may_cancel: bool = False


@dataclass(frozen=True, slots=True)
class Tree:
    """Agents, each after its parent, and the items that they share."""

    agents: tuple[Agent, ...]
    items: tuple[Item, ...] = ()

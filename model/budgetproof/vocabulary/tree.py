"""The constants of a run: its agents and items."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple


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


class Unstated(int):
    """A default that can be told from the same number when somebody states it."""

    __slots__ = ()


_REPEATS, _RETRIES = Unstated(3), Unstated(2)


@dataclass(frozen=True, slots=True)
class About:
    """What declares a figure, besides its type and its default."""

    meaning: str = ""
    """What an editor shows for its key. A figure without one is no key of a design file."""
    trait: str | None = None
    """What a tree has if any agent departs from the default. See `TRAITS`."""
    key: str | None = None
    """Its key in a design file, if that is not its name."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Agent:
    """One agent's figures, as SPEC.md defines them. A limit of `None` is no limit.

    This is the one declaration of each figure. The design file's keys and schema, the checks of
    fixtures and the model's terms all follow from it.
    """

    name: str
    parent: Annotated[str | None, About("Its parent's name. Exactly one agent has none.")] = None
    role: str | None = None
    """What `after` and `grades` call it. Copies share a role; `None` means its name."""

    # What the orchestrator knows, and so what rules may read.
    window: Annotated[
        int | None, About("The most that its own context holds. Default: no limit.")
    ] = None
    pool: Annotated[int | None, About("The most that its subtree holds. Default: no limit.")] = None
    spend: Annotated[
        int | None, About('The most that its subtree is billed: tokens, or "$10".')
    ] = None
    fuel: Annotated[int | None, About("The most spawns and restarts below it.")] = None
    slots: Annotated[int | None, About("The most descendants that are live at once.", "slots")] = (
        None
    )
    overhead: Annotated[int, About("What it starts with: prompt and tools.")] = 0
    floor: Annotated[
        int, About("The least room that it can work in. Default: what it must hold.")
    ] = 0
    priority: Annotated[int, About("Its weight in the residual. Default: 1.")] = 1
    slice: Annotated[int, About("The agreed size of its result. Default: the most it returns.")] = 0
    synthesis: Annotated[int, About("The room to join its children's results.")] = 0
    after: Annotated[tuple[str, ...], About("Siblings whose results it needs.", "inputs")] = ()
    optional: Annotated[
        bool, About("Whether its parent may finish without spawning it.", "delegation")
    ] = False
    task: Annotated[
        str | None, About("The signature of its delegation, as the breaker sees it.", "delegation")
    ] = None
    repeats: Annotated[int, About("The most siblings with its task. Default: 3.")] = _REPEATS
    retries: Annotated[int, About("The most restarts that it gets. Default: 2.")] = _RETRIES

    # What `reserve-children` and `reserve-calls` keep for it. A design works these out.
    child_results: int = 0
    child_room: int = 0
    spend_floor: int = 0
    child_spend: int = 0

    # A design works this out for the copies that a restarted parent starts again.
    per_restart: Annotated[int | None, About(trait="delegation")] = None

    # How the agent behaves, which only limits the schedules that are considered.
    work: Annotated[Range, About("What its work adds to its context.", "work")] = Range()
    reads: Annotated[tuple[str, ...], About("Items that it must hold together.")] = ()
    returns: Annotated[Range, About("Its result, which its parent takes in.")] = Range()
    calls: Annotated[Range, About("Its model calls.", "calls")] = Range()
    call_cost: Annotated[
        Range, About("The tokens billed for each call, if it has no output.", "calls")
    ] = Range()
    cheapest_call: Annotated[int | None, About(trait="calls")] = None
    grades: Annotated[tuple[str, ...], About("Agents whose results it judges.", "grading")] = ()
    may_fail: Annotated[bool, About("Whether it can fail.", "failure")] = False
    may_cancel: Annotated[
        bool, About("Whether it and its descendants can be cancelled.", "cancellation")
    ] = False
    may_overrun: Annotated[bool, About(trait="overruns")] = False

    # Its loop.
    loops: Annotated[bool, About(trait="loops")] = False
    output: Annotated[
        Range, About("What each call needs to generate. It makes the agent loop.", "loops")
    ] = Range()
    max_output: Annotated[
        int, About("Each call's cap on output. Default: most output.", "loops")
    ] = 0
    least_room: Annotated[int, About(trait="loops")] = 0
    tool_results: Annotated[Range, About("What its tools add between two calls.", "loops")] = (
        Range()
    )
    total_output: Annotated[
        int | None, About("The most output of all its turns together.", "loops")
    ] = None
    total_tool_results: Annotated[
        int | None, About("The most tool results of all its turns together.", "loops")
    ] = None
    inherits: Annotated[bool, About("Whether it starts with its parent's history.", "loops")] = (
        False
    )
    per_turn: Annotated[
        int | None, About("The most copies that its parent starts between two calls.", "loops")
    ] = None
    compact_at: Annotated[
        int | None, About('The count at which it compacts, or "85%".', "loops", "compaction.at")
    ] = None
    counts_last_call: Annotated[
        bool, About("Which count: of now, or of the last call.", "loops", "compaction.counts")
    ] = False
    keep: Annotated[
        int, About("What stays besides overhead and summary.", "loops", "compaction.keep")
    ] = 0
    summary: Annotated[Range, About("The size of the summary.", "loops", "compaction.summary")] = (
        Range()
    )
    sends: Annotated[
        int | None, About("The most that the summariser is sent.", "loops", "compaction.sends")
    ] = None
    max_summary: Annotated[
        int | None,
        About("The summariser's cap. Default: most summary.", "loops", "compaction.max_output"),
    ] = None
    lag: Annotated[
        int, About("For how many calls it may be put off.", "loops", "compaction.lag")
    ] = 0
    early: Annotated[int, About(trait="loops")] = 0
    """A design works this out from `compaction.estimate`."""
    keeps_last_turn: Annotated[
        bool, About("Whether all of the last turn stays.", "loops", "compaction.keeps_last_turn")
    ] = False
    on_overflow: Annotated[
        bool,
        About("Whether it compacts when a call would not fit.", "loops", "compaction.on_overflow"),
    ] = False

    # What a token of its loop is billed. A design works these out from `price` or `model`.
    dollars: bool = False
    """Whether its `spend`, `call_cost`, prices and bills are in picodollars, and not in tokens."""
    input_price: Annotated[int, About(trait="loops")] = 1
    cached_price: Annotated[int, About(trait="loops")] = 1
    output_price: Annotated[int, About(trait="loops")] = 1
    tier: Annotated[int | None, About(trait="loops")] = None
    long_input_price: Annotated[int, About(trait="loops")] = 1
    long_cached_price: Annotated[int, About(trait="loops")] = 1
    long_output_price: Annotated[int, About(trait="loops")] = 1
    call_fee: Annotated[int, About(trait="loops")] = 0
    least_input_price: Annotated[int | None, About(trait="loops")] = None
    least_output_price: Annotated[int | None, About(trait="loops")] = None


@dataclass(frozen=True, slots=True)
class Tree:
    """Agents, each after its parent, and the items that they share."""

    agents: Sequence[Agent]
    """A tuple, or for a large tree `Copies`, which stands for its agents without listing them."""
    items: tuple[Item, ...] = ()

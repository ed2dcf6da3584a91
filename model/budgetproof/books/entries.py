"""What the books record. Applied in order to an empty `State`, the entries give the present one.

Shared books store them as JSON, so a name or a meaning here changes only with `sql.VERSION`. None
holds a prompt, a result or a key.
"""

from typing import Any, Literal

from msgspec import Struct


class _Entry(Struct, tag_field="is", tag=str.lower, omit_defaults=True, kw_only=True):
    pass


class Limits(_Entry):
    """The design by which the entries after it were decided."""

    kinds: dict[str, dict[str, Any]]
    """For each kind, its figures that are not at their default."""
    rules: dict[str, Any]
    dollars: bool
    tool_call: int
    """The tokens that a child adds to its parent's history besides its result."""
    account_spend: int | None = None


class Period(_Entry):
    """An account is opened, or begins a new period."""

    account: str
    start: float


class Start(_Entry):
    agent: str
    kind: str
    parent: str | None
    lasting: bool = False
    """It belongs to no process, and goes on until it has been idle for long."""
    cost: int = 0
    """What is kept back from now on for its parent's next call."""


class Keep(_Entry):
    """More is known of an agent's next call than at its last spawn, so this much is kept back.

    To the spend books it is the spawn and return of an empty child, with this `cost`.
    """

    agent: str
    cost: int


class Refused(_Entry):
    """An agent went without a call or, if `child` is given, without a subagent."""

    agent: str
    child: str = ""
    kind: str = ""
    for_room: bool = False
    """The call did not fit its window. That is no loss if a later one does."""


class Open(_Entry):
    """A call is about to be sent."""

    agent: str
    call: str
    most: int
    """The most that it can cost, in the unit of the limits."""
    tokens: int
    dollars: int = 0
    """The same in tokens and in picodollars."""
    context: int = 0
    """What it takes of the window."""
    cap: int = 0
    purpose: Literal["turn", "summary", "aside"] = "turn"
    spare: bool = False
    """It is a turn that counts as a summary, since that summary was counted as a turn."""
    model: str = ""
    cache: Literal["none", "5m", "1h"] | None = None
    # What a later call like this one will need, where the provider cannot count it.
    bytes_per_token: int = 1
    """How many tokens are reserved for each that has joined its history."""
    whole: int = 0
    """The bound on all that this one sends, without the help of an earlier count."""
    unmatched: int = 0
    """The part of that which the next one will be taken to send anew."""
    room_by_bytes: bool = False
    """Whether its bytes must fit its window, too."""


class Used(Struct, omit_defaults=True, kw_only=True):
    """What a provider counted. No token is in two of the counts."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    hour_cache_write: int = 0
    output: int = 0
    dollars: int = 0

    @property
    def sent(self) -> int:
        return self.input + self.cache_read + self.cache_write + self.hour_cache_write


class Close(_Entry):
    """A call has ended. With no `used` it is billed its maximum, unless it is `free`."""

    agent: str
    call: str
    used: Used | None = None
    free: bool = False
    failed: bool = False
    """The provider answered with an error, so it was no turn."""
    fetched: int = 0
    """The tool results that were new in its request."""
    summed: bool = False
    """The counts are a sum over several runs of the model, and so are no size of a history."""
    cut_off: bool = False
    passed: dict[str, str] = {}
    """The words for each range of the design that it left."""


class End(_Entry):
    """An agent ends, and with it all below it."""

    agent: str
    how: Literal["done", "paused", "failed", "cancelled"] = "done"
    result: int = 0
    cut: bool = False
    reason: str = ""
    passed: dict[str, str] = {}


class Alive(_Entry):
    """The process that wrote this is taken for dead once it has been silent for `lease` seconds."""

    lease: float


class Dead(_Entry):
    """The calls of this process are billed their maximum, and its agents are cancelled."""

    holder: str


Entry = Limits | Period | Start | Keep | Refused | Open | Close | End | Alive | Dead

"""The state of one agent, as SPEC.md lists it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from budgetproof.semantics.figures import Figures, ItemFigures, PerItem, labelled, per_item
from budgetproof.terms import Bool, Int, Value, ite, lump, not_, when
from budgetproof.vocabulary import Phase, Stage


class Counts(dict[str, Int]):
    """A number for each role. One that is left out is 0."""

    def __missing__(self, _: str) -> Int:
        return 0


@dataclass(eq=False)
class AgentState:
    """Never changed in place: `but` gives a changed copy."""

    figures: Figures

    # Progress
    phase: Int = Phase.WAITING
    joined: Bool = False
    deferred: Bool = False
    unjoined: Bool = False
    unpaid: Bool = False
    shortfall: Int = 0
    calls: Int = 0
    flying: Bool = False
    maximum: Int = 0
    live_children: Int = 0
    stranded: Bool = False

    # Loop
    stage: Int = Stage.OPENING
    sent: Int = 0
    room: Int = 0
    seen: Int = 0
    cached: Int = 0
    late: Int = 0
    generated: Int = 0
    fetched: Int = 0
    unread: Bool = False
    started: Counts = field(default_factory=Counts)

    # Books
    debits: Int = 0
    results: Int = 0
    grant: Int = 0
    reserve: Int = 0
    slot: Int = 0
    awaited: Int = 0
    earmarked: Int = 0
    planned: Int = 0
    kept_back: Int = 0
    settled: Int = 0
    reserved: Int = 0
    overrun: Int = 0
    burned: Int = 0
    degraded: Bool = False
    notes: Int = 0
    tokens_used: Int = 0
    ok: Bool = False

    # Truth
    work: Int = 0
    holds: Mapping[ItemFigures, Bool] = field(default_factory=dict)
    handles: Mapping[ItemFigures, Bool] = field(default_factory=dict)
    other_items: Int = 0
    """With `other_handles`: the tokens that it holds of the items that a scene leaves out."""
    other_handles: Int = 0
    received: Int = 0
    inherited: Int = 0
    transcript: Int = 0
    billed: Int = 0
    starts: Int = 0
    losses: Int = 0
    starved: Bool = False
    unsound: Bool = False

    memo: dict[object, Int] = field(default_factory=dict)

    def but(self, **changes: Any) -> "AgentState":
        copy = object.__new__(AgentState)
        for name in PER_ITEM:
            if name in changes and not isinstance(changes[name], PerItem):
                changes[name] = PerItem(per_item(changes[name]))
        if "started" in changes:
            changes["started"] = type(self.started)(changes["started"])
        copy.__dict__ = self.__dict__ | changes | {"memo": {}}
        if len(copy.__dict__) != len(self.__dict__):
            raise AttributeError(f"no such field among {', '.join(changes)}")
        return copy

    def entries(self, items: Sequence[ItemFigures]) -> Iterator[tuple[str, Value]]:
        """Every variable of the state by name."""
        for name in VARIABLES:
            yield name, getattr(self, name)
        for position, role in enumerate(self.figures.waves):
            yield f"started.{position}", self.started[role]
        for name in PER_ITEM:
            for label, item in labelled(items):
                yield f"{name}.{label}", getattr(self, name).get(item, False)

    def map(self, items: Sequence[ItemFigures], new: Callable[[str, Value], Value]) -> "AgentState":
        """A record with each of its `entries` replaced."""
        values = {name: new(name, value) for name, value in self.entries(items)}
        sets = {
            name: {item: values.pop(f"{name}.{label}") for label, item in labelled(items)}
            for name in PER_ITEM
        }
        started = {x: values.pop(f"started.{n}") for n, x in enumerate(self.figures.waves)}
        return self.but(**values, **sets, started=started)

    def where(self, test: Bool, other: "AgentState") -> "AgentState":
        """The other record where the test holds, and else this one."""
        if isinstance(test, bool) or other is self:
            return other if test is True else self
        return self.but(
            **{name: choose(test, getattr(other, name), getattr(self, name)) for name in _ALL}
        )

    @property
    def waiting(self) -> Bool:
        return self.phase == Phase.WAITING

    @property
    def running(self) -> Bool:
        return self.phase == Phase.RUNNING

    @property
    def held(self) -> Bool:
        return self.phase == Phase.HELD

    @property
    def failed(self) -> Bool:
        return self.phase == Phase.FAILED

    @property
    def done(self) -> Bool:
        return self.phase == Phase.DONE

    @property
    def working(self) -> Bool:
        return self.running & not_(self.joined)

    @property
    def idle(self) -> Bool:
        """Running, with no call in flight."""
        return self.running & not_(self.flying)

    @property
    def live(self) -> Bool:
        return (self.phase >= Phase.RUNNING) & (self.phase <= Phase.FAILED)

    @property
    def ended(self) -> Bool:
        return self.phase >= Phase.DONE

    @property
    def item_tokens(self) -> Int:
        if sizes := getattr(self.holds, "sizes", None):
            return lump(self.other_items, sizes[:1])
        return lump(self.other_items, (when(has, i.tokens) for i, has in per_item(self.holds)))

    @property
    def handle_tokens(self) -> Int:
        if sizes := getattr(self.handles, "sizes", None):
            return lump(self.other_handles, sizes[1:])
        return lump(self.other_handles, (when(has, i.handle) for i, has in per_item(self.handles)))


def choose(test: Bool, then: Any, otherwise: Any) -> Any:
    """If-then-else on the value of a field, which may have a part for each item or role."""
    if isinstance(then, Counts):
        return Counts({role: ite(test, then[role], otherwise[role]) for role in then | otherwise})
    if isinstance(then, dict | PerItem):
        return {
            item: ite(test, then.get(item, False), otherwise.get(item, False))
            for item, _ in (*per_item(then), *per_item(otherwise))
        }
    return ite(test, then, otherwise)


PER_ITEM = ("holds", "handles")
_ALL = tuple(entry.name for entry in fields(AgentState) if entry.name not in ("figures", "memo"))
VARIABLES = tuple(name for name in _ALL if name not in (*PER_ITEM, "started"))

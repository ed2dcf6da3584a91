"""Each kind of a design as a guard sees it: with the limits that `guarded.py` says bind.

A kind that only stands for a rerun has no part in it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from budgetproof.designs.design import Design
from budgetproof.designs.forms import Dollars
from budgetproof.designs.guarded import WATCHED, binds
from budgetproof.designs.kinds import Kind
from budgetproof.prices import Cache, Model
from budgetproof.vocabulary import FIGURES, Agent, Range

_BESIDE_THE_KEEPER = ("count", "per_turn", "calls", "max_output")
"""The limits that the guard checks itself."""


@dataclass(frozen=True, kw_only=True)
class Role:
    """One kind of agent, or one layer of its delegates. `None` is no limit."""

    name: str
    """As the design file has it. The layers of `delegates` share one."""
    parent: str | None
    """The kind or layer above it."""
    limits: Agent
    """What the keeper enforces for each copy. Its name is that of the kind or layer."""
    count: int | None
    """The most copies that one parent starts."""
    restarts: int
    """How often a copy that failed may be started again without counting towards `count`."""
    per_turn: int | None
    calls: int | None
    """The most turns of one copy. Each may be preceded by one summary."""
    slice: int | None
    max_output: int | None
    call_cost: int | None
    summary: int | None
    compact_at: int | None
    """The least history at which it may compact."""
    least_room: int
    """Room that every call takes of a window which was derived from a limit on input."""
    total_limit: int | None
    """What it may hold with its output, if it has that limit as well as one on input."""
    synthesis: int
    pool: int | None
    """The smallest in its line."""
    watched: Mapping[str, int]
    """Ranges' upper ends and the window, which a run can pass unseen. Its handoff then says so."""
    price: Model | None
    cache: Cache | None
    limited: bool
    """Whether some `spend` covers its calls."""
    priced: bool
    """Whether its run has a bill in dollars."""
    proved: bool
    """Whether `check` speaks of its runs. If so, an estimate must not decide what fits."""
    children: dict[str, "Role"] = field(default_factory=dict, repr=False, compare=False)

    def output_cap(self, sent: int, *, summary: bool = False) -> int | None:
        """The most that a call which sends this much may generate."""
        if self.call_cost:  # It covers both ways. An estimate must not squeeze the output to 0.
            return max(self.call_cost - sent, -(-self.call_cost // 4))
        return (summary and self.summary) or self.max_output

    @property
    def peak(self) -> int | None:
        """The most that one copy may hold."""
        return _least(self.limits.window, self.pool)

    def next_cap(self, calls: int, sent: int) -> int | None:
        """The most that its next call may generate, be that a turn or a summary.

        It has none if it has made all its `calls`, or its design says nothing of what it generates.
        """
        cap = self.output_cap(sent)
        if cap is None or (self.calls is not None and calls >= self.calls):
            return None
        return max(cap, self.summary or 0)

    def passed(self, **sizes: int) -> dict[str, str]:
        """Words for each of these figures of the design that a real size was above."""
        return {
            f"{self.name}.{figure}": (
                f"{self.name}: its {figure} came to {size:,} tokens, above the "
                f"{self.watched[figure]:,} that the design states"
            )
            for figure, size in sizes.items()
            if size > self.watched.get(figure, size)
        }


def _is_priced(design: Design) -> bool:
    """Whether a run has a bill in dollars."""
    tables = [design.stated(kind.agent.name) for kind in design.resuming.kinds]
    limits = [table.get("spend") for table in tables] + [design.accounts and design.accounts.spend]
    if any(isinstance(limit, Dollars) for limit in limits):
        return True
    callers = [table for table in tables if "calls" in table or "call_cost" in table]
    return all("price" in table for table in callers) and any("price" in x for x in tables)


def roles_of(design: Design) -> dict[str, Role]:
    """Each role by the name of its kind or layer, the root first."""
    plain = design.resuming.in_tokens()
    limits = [design.stated(kind.agent.name).get("spend") for kind in plain.kinds]
    limits.append(design.accounts and design.accounts.spend)
    priced = _is_priced(design)
    dollars = priced and not any(type(limit) is int for limit in limits)
    roles: dict[str, Role] = {}
    for kind in plain.kinds:
        parent = roles.get(kind.agent.parent or "")
        role = roles[kind.agent.name] = _role(design, kind, parent, priced=priced, dollars=dollars)
        if parent:
            parent.children[role.name] = role
        if kind.agent.name in plain.frontier:  # `check` cuts delegation without end. A run goes on.
            role.children[role.name] = role
    return roles


def _least(*limits: int | None) -> int | None:
    return min((limit for limit in limits if limit is not None), default=None)


def _most(figure: Range | int) -> int:
    return figure.most if isinstance(figure, Range) else int(figure)


def _role(design: Design, kind: Kind, parent: Role | None, *, priced: bool, dollars: bool) -> Role:
    agent, table = kind.agent, design.stated(kind.agent.name)
    delegate = parent is not None and table is design.stated(parent.limits.name)
    figures: dict[str, Any] = {name: getattr(agent, name) for name in FIGURES}
    figures["count"] = kind.count
    figures |= {name: _most(table[name]) for name in ("spend", "fuel", "calls") if name in table}
    stated = {*table, "slice"} if design.guarded else table
    binding = {name: x for name, x in figures.items() if binds(name, stated, delegate=delegate)}
    of_keeper = {name: x for name, x in binding.items() if name not in _BESIDE_THE_KEEPER}
    of_keeper.setdefault("floor", agent.overhead + agent.max_output)
    limits = Agent(
        name=agent.name,
        role=agent.name,
        overhead=agent.overhead,
        optional=True,
        loops=True,  # Or a spawn could not name what is kept back for its next call.
        sends=0,  # A framework does its own compacting, which in the books is a free trim.
        dollars=dollars,
        **of_keeper,
    )
    highest = {key: _most(table[key]) for key in WATCHED if key in table}
    if agent.inherits:  # Its first call sends its parent's history too.
        highest.pop("overhead", None)
    return Role(
        name=parent.name if parent and delegate else agent.name,
        parent=agent.parent,
        limits=limits,
        count=binding.get("count"),
        restarts=agent.retries if agent.may_fail else 0,
        per_turn=binding.get("per_turn"),
        calls=binding.get("calls"),
        slice=binding.get("slice"),
        max_output=binding.get("max_output") or None,
        call_cost=highest.get("call_cost"),
        summary=table.get("max_summary", table["summary"].most if "summary" in table else None),
        compact_at=agent.compact_at and agent.compact_at - agent.early,
        least_room=agent.least_room,
        total_limit=table.get("total_limit"),
        synthesis=agent.synthesis,
        pool=_least(limits.pool, parent.pool if parent else None),
        watched=highest | ({"window": limits.window} if limits.window else {}),
        price=table.get("price"),
        cache=table.get("cache"),
        limited=limits.spend is not None or (parent.limited if parent else bool(design.accounts)),
        priced=priced,
        proved=design.guarded,
    )

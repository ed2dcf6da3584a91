"""What each field of the reference must hold, given a state of the model.

Most have the same name in both. The rest are the reference's running totals, which are defined
here by the sums that they stand for. So the proof also shows that no total ever drifts.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields
from typing import Any, NamedTuple

from budgetproof.reference.account import Account
from budgetproof.reference.truth import Context, Truth
from budgetproof.semantics.record import PER_ITEM, VARIABLES, AgentState
from budgetproof.semantics.scene import Node, Relation
from budgetproof.semantics.state import State
from budgetproof.terms import Bool, Int, Value, ite, larger, not_, total, when
from budgetproof.vocabulary import Tree


class Place(NamedTuple):
    """One number or truth value in the reference."""

    side: str
    """`books` or `truth`."""
    agent: str | None
    """Whose account or truth it is in, or `None` if it is in the machine or the monitor itself."""
    field: str
    part: Any = None
    """In a set, a dictionary or a context, which entry."""

    def __str__(self) -> str:
        part = "" if self.part is None else f"[{self.part!r}]"
        return f"{self.field}{part} in the {self.side}" + (
            f" of {self.agent}" if self.agent else ""
        )


STRUCTURE = ("agent", "parent", "children", "reads")
"""The fields that no event changes."""

SCRATCH = ("report", "let_go")
"""The fields that the model lacks. They may hold anything before a step, and are not compared."""


def _drawn(me: AgentState) -> Int:
    return me.work + me.item_tokens + me.handle_tokens


def _used(me: AgentState) -> Int:
    synthesis = when(me.joined, me.figures.synthesis)
    opening = me.figures.overhead + me.inherited
    return when(me.live, opening + _drawn(me) + me.transcript + me.room + synthesis)


def _occupancy(me: AgentState) -> Int:
    return _used(me) + when(me.live, me.received)


def _own(me: AgentState) -> Int:
    return larger(me.debits, me.grant) + me.results + me.reserve


def _kept(me: AgentState) -> Int:
    return _own(me) + me.awaited


def _pledged(me: AgentState) -> Int:
    return larger(me.settled + me.reserved, when(me.live, me.figures.spend_floor)) + me.earmarked


def _due_own(me: AgentState) -> Int:
    unjoined = larger(_used(me), me.figures.floor) + me.received + me.figures.synthesis
    return when(me.live, ite(me.joined, _occupancy(me), unjoined))


def _due_slot(me: AgentState) -> Int:
    return when(me.live, me.figures.slice)


_Measure = Callable[[AgentState], Any]

_OF_ONE: Mapping[str, _Measure] = {
    "history": lambda me: when(me.live, _occupancy(me) - me.room),
    "own": _own,
    "kept": _kept,
    "pledged": _pledged,
    "drawn": _drawn,
    "used": _used,
    "occupancy": _occupancy,
    "due_own": _due_own,
    "due_slot": _due_slot,
}

_SUMS: Mapping[str, tuple[Relation | None, _Measure]] = {  # `None` is over its whole subtree.
    "child_slots": ("children", lambda me: me.slot),
    "child_slices": ("children", _due_slot),
    "promised_below": ("below", lambda me: larger(_own(me), me.slot)),
    "charged_pool": (None, lambda me: me.debits + me.results),
    "settled_subtree": (None, lambda me: me.settled),
    "reserved_subtree": (None, lambda me: me.reserved),
    "burned_subtree": (None, lambda me: me.burned),
    "kept_back_subtree": (None, lambda me: me.kept_back),
    "kept_subtree": (None, _kept),
    "pledged_subtree": (None, _pledged),
    "live_below": ("below", lambda me: when(me.live)),
    "live_leaves_below": ("below", lambda me: when(me.live & (me.live_children == 0))),
    "stranded_below": ("below", lambda me: when(me.stranded)),
    "awaited_children": ("children", lambda me: when(me.waiting & not_(me.figures.optional))),
    "occupancy_pool": (None, _occupancy),
    "due_child_slots": ("children", _due_slot),
    "due_below": ("below", lambda me: larger(_due_own(me), _due_slot(me))),
    "billed_subtree": (None, lambda me: me.billed),
    "starts_subtree": (None, lambda me: me.starts),
    "losses_subtree": (None, lambda me: me.losses),
}

_FOR_PROGRESS = ("kept", "kept_subtree", "pledged", "pledged_subtree")
"""These are 0 unless a rule of progress is on."""

_AMONG_SIBLINGS: Mapping[tuple[str, str], tuple[str, Callable[[AgentState], Bool]]] = {
    ("books", "unfinished_roles"): ("role", lambda me: not_(me.done)),
    ("books", "degraded_roles"): ("role", lambda me: me.done & not_(me.ok)),
    ("books", "spawned_tasks"): ("task", lambda me: me.starts > 0),
    ("truth", "unmet"): ("role", lambda me: not_(me.done) | me.unsound),
}
"""Counts by parent, and by role or task."""

FIELDS = {
    side: [each.name for each in fields(record) if each.name not in STRUCTURE]
    for side, record in (("books", Account), ("truth", Truth))
}


def unmatched() -> set[str]:
    """The variables of the model that the reference has no field for, and so would go unproved."""
    matched = {*FIELDS["books"], *FIELDS["truth"], *Context._fields, "other_items", "other_handles"}
    return {*VARIABLES, *PER_ITEM} - matched


def image(tree: Tree, state: State) -> dict[Place, Value]:
    """The reference's whole state. Every agent of the tree has a role."""
    found: dict[Place, Any] = {}
    for item in state.scene.items:
        found[Place("books", None, "charged", item.name)] = state.charged.get(item, False)
    for agent, node in zip(tree.agents, state.scene.nodes, strict=True):
        for side, names in FIELDS.items():
            for name in (each for each in names if each not in SCRATCH):
                for part, value in _parts(state, node, name):
                    found[Place(side, agent.name, name, part)] = value
        for (side, name), (by, counts) in _AMONG_SIBLINGS.items():
            if getattr(agent, by) is not None:
                place = Place(side, None, name, (agent.parent, getattr(agent, by)))
                found[place] = found.get(place, 0) + when(counts(state[node]))
    return found


def _parts(state: State, node: Node, name: str) -> Iterator[tuple[object, Value]]:
    me = state[node]
    if name == "context":
        yield from ((part, _value(state, node, part)) for part in Context._fields)
    elif name in PER_ITEM:
        yield from ((x.name, getattr(me, name).get(x, False)) for x in state.scene.items)
    elif name == "started":
        yield from ((role, me.started[role]) for role in node.figures.waves)
    elif name in _FOR_PROGRESS:
        on = state.world.rule("reserve-children") | state.world.rule("reserve-calls")
        yield None, when(on, _value(state, node, name))
    else:
        yield None, _value(state, node, name)


def _value(state: State, node: Node, name: str) -> Any:
    if name in _SUMS:
        relation, measure = _SUMS[name]
        agents = [*node.groups[relation or "below"].members, *([] if relation else [node])]
        return total(measure(state[each]) for each in agents)
    return _OF_ONE[name](state[node]) if name in _OF_ONE else getattr(state[node], name)

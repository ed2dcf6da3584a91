"""The events that one kind of limit needs, on a small tree with free figures, as terms.

A run has two sets of books. The model's own stay right. The code under test has a copy, whose
variables start with `code.`, and makes the decisions. Only that side is ever mutated.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from budgetproof.semantics import guarantees
from budgetproof.semantics.admission import slots_held
from budgetproof.semantics.ending import ENDINGS
from budgetproof.semantics.figures import SCALARS, Figures, ItemFigures
from budgetproof.semantics.machine import step
from budgetproof.semantics.scene import Node, Scene
from budgetproof.semantics.state import State
from budgetproof.semantics.step import NO_ITEM, Check, Step, SymbolicEvent
from budgetproof.semantics.sums import begun, live, losses
from budgetproof.semantics.trees import one_tree
from budgetproof.semantics.world import World
from budgetproof.terms import (
    Bool,
    BoolTerm,
    IntTerm,
    Value,
    alike,
    all_of,
    any_of,
    implies,
    not_,
    variable,
    variables,
    when,
)
from budgetproof.terms.rewriting import Substitution
from budgetproof.vocabulary import ALL, EVENTS, Agent, Tree

TOKENS = IntTerm("tokens")
TASK = "same-task"
ITEM = ItemFigures("document", IntTerm("item.tokens"), True, IntTerm("item.handle"))

_ENDS = ("return", "drop", "cancel")
_CONTEXT = (
    *("spawn", "work", "hydrate", "take-handle", "resolve", "evict", "turn", "join", *_ENDS),
    *("truncate", "redispatch", "retry", "call", "compact", "answer", "tools"),
)
MUTATED = {
    "spend": ("begin", "settle", "abort", *_ENDS, "retry", "call", "compact", "answer"),
    "fuel": ("spawn", *_ENDS, "retry", "redispatch"),
    "slots": ("spawn", *_ENDS),
    "repeats": ("spawn",),
    "retries": ("retry", "redispatch"),
    "window": _CONTEXT,
    "pool": _CONTEXT,
    "handoff": ("work", "join", *_ENDS, "truncate", "fail", "begin", "call"),
}
"""For each kind of limit, and for the handoff, the events in which mistakes are made."""

_HANDOFF = ("degraded", "joined", "notes", "ok", "shortfall", "unpaid", "unread")
"""What code keeps in order to report a status. No decision shows these."""

_PARENTS = {"lead": None, "child": "lead", "sibling": "lead", "grandchild": "child"}
_ALWAYS = {
    "spend": ("begin", "settle"),
    "window": ("work",),
    "pool": ("work",),
    "handoff": ("return",),
}
_PARTNERS = {
    "begin": ("settle",),
    "resolve": ("take-handle",),
    "evict": ("hydrate",),
    "fail": ("drop",),
    **dict.fromkeys(("truncate", "redispatch"), ("return",)),
    **dict.fromkeys(("drop", "retry"), ("fail",)),
    **dict.fromkeys(("call", "compact", "answer", "tools"), ("call", "answer")),
}
"""The events without which another cannot happen, or has no consequence."""
_SIZES = ("synthesis", "slice", "floor", "overhead")
_FREE = {
    "work": ("work_most",),
    "return": ("returns_most",),
    "redispatch": ("has_window", "window"),
    "fail": ("may_fail",),
    "begin": ("calls_most", "call_cost_most"),
    "settle": ("may_overrun",),
    "abort": ("may_cancel",),
    "cancel": ("may_cancel",),
    "call": ("loops", "calls_most", "output_most", "max_output", "overhead"),
    "compact": ("has_compact_at", "compact_at", "keep", "summary_most"),
    "tools": ("tool_results_most",),
}
"""The figures that let an agent do an event. All others keep their defaults."""


@dataclass(frozen=True)
class Move:
    """One event of one agent, in terms of the state before it."""

    kind: str
    agent: Node
    possible: Bool
    checks: tuple[tuple[str, Bool], ...]
    """Each check of the code: its rule, and when it fails."""
    if_accepted: Mapping[str, Value]
    if_refused: Mapping[str, Value]
    model_refuses: Bool
    harm: Bool
    """That accepting it breaks a guarantee."""
    denial: Bool
    """That refusing it breaks one, or has no cause."""


def line_of(agent: Node) -> list[Node]:
    """The agent, its parent, and so on."""
    return [node for _, node in agent.line]


class Setting:
    """Where the mistakes of one event about one limit, or about the handoff, are looked for."""

    def __init__(self, topic: str, kind: str) -> None:
        self.topic, self.kind, self.ends = topic, kind, kind in ENDINGS
        self.limit = limit = topic
        kinds = {"spawn", kind, *_ALWAYS.get(topic, ()), *_PARTNERS.get(kind, ())}
        free: list[str] = []
        if topic == "handoff":  # Some limit must refuse, or nothing is ever lost.
            self.limit = limit = "spend" if kind == "begin" else "window"
            kinds |= {"work", "join", "call", "answer"} if kind == "return" else set()
        elif "call" in kinds:
            kinds -= {"begin", "settle"}
        elif "work" in kinds:
            kinds |= {"join", "return"}  # Only these show that room was not kept for them.
            free += _SIZES
        free += [name for each in EVENTS if each in kinds for name in _FREE.get(each, ())]
        free = [name for name in free if limit != "pool" or "window" not in name]
        free += [name for name in (f"has_{limit}", limit) if name in SCALARS]
        self.longest = 6 if topic in ("window", "pool") else 7
        self.is_inherited = limit in ("spend", "fuel", "slots", "pool")

        self.scene = scene = _scene(limit, free, item=any("item" in EVENTS[x] for x in kinds))
        self.unknowns: list[Any] = [
            *(getattr(x.figures, name) for name in dict.fromkeys(free) for x in scene.nodes[::-1]),
            *(size for item in scene.items for size in (item.handle, item.tokens)),
        ]
        self.limits = {
            x: (BoolTerm(f"{x.name}.has_{limit}"), IntTerm(f"{x.name}.{limit}"))
            for x in scene.nodes
        }
        self.initial = dict(State.initial(scene).entries())
        state = State.any(scene)
        moves = [_move(state, each, x) for each in EVENTS if each in kinds for x in scene.nodes]
        checks = (fails for move in moves for _, fails in move.checks if self.is_limited(fails))
        self.books = sorted(self._fields(checks) - self._fields(move.harm for move in moves))
        """What this limit's checks read, and the truth does not."""
        self.hides: Bool = False
        self.invents: Bool = False
        if topic == "handoff":
            self.books = list(_HANDOFF)
            self.hides, self.invents = self._misreports(state)
        self.moves = self._with_code([move for move in moves if move.possible is not False])
        self.relevant = self._cone_of_influence()

    def is_limited(self, term: Value) -> bool:
        return any(limit.op in variables([term]) for _, limit in self.limits.values())

    def under(self, agent: Node) -> list[Node]:
        """The agents whose limits it counts against."""
        return line_of(agent) if self.is_inherited else [agent]

    def book(self, agent: Node, field: str) -> Any:
        """A counter of the code. `missed` is what a running total lacks, and raises the limit."""
        name = self._variable(agent, field)
        return variable(f"code.{name}", self.initial.get(name, 0))

    def amounts(self, agent: Node) -> dict[str, IntTerm]:
        """The sizes that code may mix up, by their names in SPEC.md."""
        names = {name: name for name in (TOKENS.op, "item.tokens", "item.handle")}
        names |= {"maximum": self._variable(agent, "maximum")}
        names |= {name: f"{agent.name}.{name}" for name in _SIZES}
        return {name: IntTerm(each) for name, each in names.items()}

    def changes_phase(self, move: Move) -> bool:
        return self._variable(move.agent, "phase") in move.if_accepted

    def idle(self) -> dict[str, Value]:
        """The model's variables that keep their first value in every run."""
        found = {name: x for name, x in self.initial.items() if not name.startswith("code.")}
        updates = [u for x in self.moves for u in (*x.if_accepted.items(), *x.if_refused.items())]
        while True:
            read = Substitution(found)
            moved = {x for x, new in updates if x in found and not alike(read(new), found[x])}
            if not moved:
                return found
            found = {name: value for name, value in found.items() if name not in moved}

    def _variable(self, agent: Node, field: str) -> str:
        return f"s{self.scene.nodes.index(agent)}.{field}"

    def _fields(self, terms: Iterable[Value]) -> set[str]:
        return {name.partition(".")[2] for name in variables(terms) if name in self.initial}

    def _misreports(self, state: State) -> tuple[Bool, Bool]:
        """That a handoff hides a loss; and that one is not `ok`, though nothing was lost."""
        root, done = self.scene.nodes[0], [(x, state[x].done) for x in self.scene.nodes]
        lost = state.subtree(root, losses)
        silent = state[root].ended & (self.book(root, "notes") < lost)
        hides = any_of(silent, *(ends & self.book(x, "ok") & state[x].unsound for x, ends in done))
        return hides, (lost == 0) & any_of(*(ends & not_(self.book(x, "ok")) for x, ends in done))

    def _with_code(self, moves: list[Move]) -> list[Move]:
        nodes = self.scene.nodes
        copies = {self._variable(x, f): self.book(x, f) for x in nodes for f in self.books}
        self.initial |= {self.book(x, "missed").op: 0 for x in nodes}
        self.initial |= {copy.op: self.initial[name] for name, copy in copies.items()}
        raised = {limit.op: limit + self.book(x, "missed") for x, (_, limit) in self.limits.items()}
        in_code = Substitution({**copies, **raised})

        def both(updates: Mapping[str, Value]) -> dict[str, Value]:
            return {
                **updates,
                **{copies[x].op: in_code(updates[x]) for x in updates if x in copies},
            }

        return [
            replace(
                move,
                checks=tuple((rule, in_code(fails)) for rule, fails in move.checks),
                if_accepted=both(move.if_accepted),
                if_refused=both(move.if_refused),
            )
            for move in moves
        ]

    def _cone_of_influence(self) -> list[str]:
        """The variables of the state that a decision or its judgement can depend on."""
        terms = [t for x in self.moves for t in (x.possible, x.model_refuses, x.harm, x.denial)]
        found = variables([*terms, self.hides, self.invents]) | {
            name for name in self.initial if name.startswith("code.")
        }
        updates = [u for x in self.moves for u in (*x.if_accepted.items(), *x.if_refused.items())]
        while more := variables(new for name, new in updates if name in found) - found:
            found |= more
        return [name for name in self.initial if name in found]


def _scene(limit: str, free: Sequence[str], *, item: bool) -> Scene:
    """A tree of three levels. Its children are optional, so a schedule may leave any out."""
    # A first child takes over its parent's slot, so only a second is felt further up.
    parents = _PARENTS | ({"grandchild-2": "child"} if limit == "slots" else {})
    task = TASK if limit == "repeats" else None
    agents = [Agent(name=name, parent=x, task=x and task) for name, x in parents.items()]
    scene = one_tree(Tree(agents), World.of(ALL))
    scene.items = [ITEM] if item else []
    for node in scene.nodes:
        values = node.figures.scalars() | {"optional": node.figures.has_parent}
        values |= {name: variable(f"{node.name}.{name}", SCALARS[name]) for name in free}
        values |= {name: True for name in SCALARS if name == f"states_{limit}"}
        node.figures = Figures(reads=dict.fromkeys(scene.items, True), **values)
    return scene


def _move(state: State, kind: str, agent: Node) -> Move:
    fields = EVENTS[kind]
    item = ITEM if "item" in fields else NO_ITEM
    taken = step(state, SymbolicEvent(kind, agent, TOKENS if "tokens" in fields else 0, item))
    before = dict(state.entries())

    def changes(after: State) -> dict[str, Value]:
        return {name: new for name, new in after.entries() if not alike(new, before[name])}

    refusal = replace(taken, checks=(Check("code", True, for_room=True),))
    needless = not_(taken.refused) & all_of(*_no_stricter_policy(taken, agent))
    return Move(
        kind,
        agent,
        taken.possible,
        tuple((check.rule, check.fails) for check in taken.checks),
        changes(taken.attempt),
        changes(taken.if_refused or state),
        taken.refused,
        harm=not_(all_of(*_limits_hold(taken.attempt, agent))),
        denial=needless | not_(guarantees.floors_honoured.at(refusal)),
    )


def _limits_hold(after: State, agent: Node) -> Iterator[Bool]:
    """The guarantees that decisions alone can break. A call that begins may cost its maximum."""
    its = agent.figures
    yield implies(its.states_retries, after[agent].starts - 1 <= its.retries)
    yield implies(its.states_repeats, after.sum("twins", agent, begun) <= its.repeats)
    begins = after[agent].flying is True and after[agent].maximum > 0
    for node in line_of(agent):
        figures = node.figures
        yield guarantees.no_overflow.holds(after, node)
        yield guarantees.terminates.holds(after, node)
        yield implies(figures.has_slots, slots_held(after, node) <= figures.slots)
        at_stake = after.subtree(node, lambda x: x.billed + x.maximum)
        yield implies(figures.has_spend & begins, at_stake <= figures.spend)


def _no_stricter_policy(taken: Step, agent: Node) -> Iterator[Bool]:
    """That none of the policies which `conformance/grounds.py` allows could explain a refusal."""
    kind, before, after = taken.move.kind, taken.before, taken.attempt

    def has_no_call_to_come(node: Node) -> Bool:
        return node.figures.calls_most <= when(before[node].flying)

    if kind == "return":
        yield taken.move.tokens <= agent.figures.slice
    elif kind in ("retry", "redispatch"):
        yield before[agent].starts <= agent.figures.retries
    elif kind == "spawn":
        for x in line_of(agent):
            yield implies(x.figures.has_slots, after.sum("below", x, live) <= x.figures.slots)
    elif after[agent].flying is True and agent.figures.has_spend is not False:
        yield after[agent].maximum > 0
        yield from map(has_no_call_to_come, line_of(agent)[1:])
        for x in agent.groups["below"].members:
            yield implies(before[x].live, has_no_call_to_come(x) & not_(x.figures.has_spend))

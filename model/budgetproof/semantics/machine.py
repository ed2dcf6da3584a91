"""The transition relation: every event, by its name in SPEC.md."""

from collections.abc import Iterator, Mapping

from budgetproof.semantics import admission, contracts, ledger, loop, reassembly, spend
from budgetproof.semantics.faults import with_faults
from budgetproof.semantics.last_call import with_last_call
from budgetproof.semantics.progress import with_progress
from budgetproof.semantics.scene import Node, Ref, Scene
from budgetproof.semantics.state import State
from budgetproof.semantics.step import DEFINED, NO_AGENT, NO_ITEM, Step, SymbolicEvent, Transition
from budgetproof.terms import IntTerm
from budgetproof.vocabulary import EVENTS, Event

MISHAPS = ("fail", "abort", "cancel")
"""A clean run has none of these, no refusal, and nothing unresolved."""

FAMILIES = (admission, ledger, reassembly, contracts, spend, loop)
"""The files that define events."""

TRANSITIONS: Mapping[str, Transition] = {kind: DEFINED[kind] for kind in EVENTS}


def step(state: State, move: SymbolicEvent) -> Step:
    """Apply one event."""
    taken = TRANSITIONS[move.kind](state, move).needs(move.tokens >= 0, move.unresolved >= 0)
    taken = with_last_call(with_progress(taken))
    return with_faults(taken) if state.world.faults else taken


def move_of(scene: Scene, event: Event) -> SymbolicEvent:
    """An event of a known tree."""
    return SymbolicEvent(
        event.kind,
        scene.named[event.agent],
        event.tokens,
        NO_ITEM if event.item is None else scene.named_items[event.item],
        NO_AGENT if event.subject is None else scene.named[event.subject],
        event.unresolved,
        event.cost,
    )


def moves(
    scene: Scene, kind: str, agent: Ref, prefix: str, subject: Ref
) -> Iterator[SymbolicEvent]:
    """An agent's events of one kind, with variables for their amounts and for any discount."""
    fields = EVENTS[kind]
    tokens, unresolved = (
        IntTerm(f"{prefix}.{field}") if field in fields else 0 for field in ("tokens", "unresolved")
    )
    discounted = kind == "answer" and any(node.figures.discounted for _, node in agent.options)
    cost = IntTerm(f"{prefix}.cost") if discounted else None
    subject = subject if "subject" in fields else NO_AGENT
    for item in scene.items if "item" in fields else [NO_ITEM]:
        yield SymbolicEvent(kind, agent, tokens, item, subject, unresolved, cost)


def every_move(scene: Scene, node: Node, kind: str, prefix: str) -> Iterator[SymbolicEvent]:
    """An agent's events of one kind, for each item and each subject."""
    for subject in scene.nodes if "subject" in EVENTS[kind] else [NO_AGENT]:
        yield from moves(scene, kind, node, prefix, subject)

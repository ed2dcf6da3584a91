"""The transition relation: every event, by its name in SPEC.md."""

from collections.abc import Callable, Mapping

from budgetproof.smt import admission, contracts, ledger, reassembly, spend
from budgetproof.smt.scene import Scene
from budgetproof.smt.state import State
from budgetproof.smt.step import NO_AGENT, NO_ITEM, Move, Step
from budgetproof.smt.world import World
from budgetproof.vocabulary import Event

TRANSITIONS: Mapping[str, Callable[[State, Move], Step]] = {
    "spawn": admission.spawn,
    "work": ledger.work,
    "hydrate": ledger.hydrate,
    "take-handle": ledger.take_handle,
    "resolve": ledger.resolve,
    "evict": ledger.evict,
    "turn": ledger.turn,
    "join": reassembly.join,
    "return": reassembly.return_,
    "truncate": reassembly.truncate,
    "redispatch": contracts.redispatch,
    "drop": contracts.drop,
    "fail": contracts.fail,
    "retry": contracts.retry,
    "grade": contracts.grade,
    "begin": spend.begin,
    "settle": spend.settle,
    "abort": spend.abort,
    "cancel": spend.cancel,
}

TRAITS_NEEDED = {
    "work": ("work",),
    "hydrate": ("items",),
    "take-handle": ("items", "handles"),
    "resolve": ("items", "handles"),
    "evict": ("items",),
    "truncate": ("over-returns",),
    "redispatch": ("over-returns",),
    "fail": ("failure",),
    "retry": ("failure",),
    "grade": ("grading",),
    "begin": ("calls",),
    "settle": ("calls",),
    "abort": ("calls", "cancellation"),
    "cancel": ("cancellation",),
}


def step(state: State, move: Move) -> Step:
    """Apply one event."""
    return TRANSITIONS[move.kind](state, move).needs(move.tokens >= 0, move.unresolved >= 0)


def kinds_to_search(world: World) -> list[str]:
    """The events that a search tries. Proofs never use this: they cover every event."""
    return [
        kind
        for kind in TRANSITIONS
        if all(world.traits[trait] is not False for trait in TRAITS_NEEDED.get(kind, ()))
    ]


def move_of(scene: Scene, event: Event) -> Move:
    """An event of a known tree."""
    return Move(
        event.kind,
        scene.named[event.agent],
        event.tokens,
        NO_ITEM if event.item is None else scene.named_items[event.item],
        NO_AGENT if event.subject is None else scene.named[event.subject],
        event.unresolved,
    )

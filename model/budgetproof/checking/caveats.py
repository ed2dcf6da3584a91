"""What a design leaves unsaid, where that makes a proof say less than it seems to."""

from collections.abc import Iterator, Sequence

from budgetproof.designs import Design

_NAMED = 3


def caveats(design: Design, name: str) -> Iterator[str]:
    """Notes for a guarantee that is proved."""
    agents = [kind.agent for kind in design.kinds]
    if name == "no-overflow":
        yield from _about("No window or pool limits", _unlimited(design))
        yield from _about("No agent reads", design.unread)
    if name == "spend-bounded":
        half = [x.name for x in agents if bool(x.calls.most) != bool(x.call_cost.most)]
        yield from _about("Without both calls and call_cost, nothing is billed to", half)
        if not any(x.calls.most or x.call_cost.most for x in agents):
            yield "Nothing is billed: spend counts calls and call_cost, not work."


def _unlimited(design: Design) -> list[str]:
    """The kinds that hold context which no limit covers."""
    agents = [kind.agent for kind in design.kinds]
    receiving = {x.parent for x in agents if x.returns.most}
    pooled: set[str] = set()
    for agent in agents:
        if agent.pool is not None or agent.parent in pooled:
            pooled.add(agent.name)
    return [
        x.name
        for x in agents
        if x.window is None and x.name not in pooled
        if x.overhead or x.work.most or x.reads or x.synthesis or x.name in receiving
    ]


def _about(opening: str, names: Sequence[str]) -> Iterator[str]:
    if names:
        more = f" and {len(names) - _NAMED:,} more" * (len(names) > _NAMED)
        yield f"{opening} {', '.join(names[:_NAMED])}{more}."

"""What a design leaves unsaid, where that makes a proof say less than it seems to."""

from collections.abc import Iterator, Sequence

from budgetproof.checking.relevance import limited
from budgetproof.designs import Design
from budgetproof.results import Result

_NAMED = 3


def caveats(design: Design, result: Result) -> Iterator[str]:
    """Notes for a guarantee that is proved."""
    agents = [kind.agent for kind in design.kinds]
    name = result.id if result.verdict == "proved" else ""
    if name == "no-overflow":
        yield from _about("No window or pool limits", _unlimited(design))
        yield from _about("No agent reads", design.unread)
    if name == "spend-bounded" and any(x.spend is not None for x in agents):
        half = [
            x.name for x in agents if not x.loops and bool(x.calls.most) != bool(x.call_cost.most)
        ]
        yield from _about("Without both calls and call_cost, nothing is billed to", half)
        if not any(x.calls.most or x.call_cost.most for x in agents):
            yield "Nothing is billed: spend counts calls and call_cost, not work."


def _unlimited(design: Design) -> list[str]:
    """The kinds that hold context which no limit covers."""
    agents = [kind.agent for kind in design.kinds]
    receiving = {x.parent for x in agents if x.returns.most}
    confined = limited(design)
    return [
        x.name
        for x in agents
        if x.name not in confined
        if x.overhead or x.loops or x.work.most or x.reads or x.synthesis or x.name in receiving
    ]


def _about(opening: str, names: Sequence[str]) -> Iterator[str]:
    if names:
        more = f" and {len(names) - _NAMED:,} more" * (len(names) > _NAMED)
        yield f"{opening} {', '.join(names[:_NAMED])}{more}."

"""What a design leaves unsaid, where that makes a proof say less than it seems to."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from budgetproof.check.case import Case
from budgetproof.check.relevance import can_restart, limited, speaks_of
from budgetproof.designs import Design
from budgetproof.designs.guarded import PLANNED_BYTES
from budgetproof.designs.money import misread_unit
from budgetproof.editing.keys import with_value
from budgetproof.reports.phrases import counted
from budgetproof.results import Fix, Result
from budgetproof.search import thresholds
from budgetproof.search.profile import Profile
from budgetproof.semantics.guarantees import GUARANTEES
from budgetproof.vocabulary.blocks import written

_NAMED = 3
_PERCENT = 100


def caveats(design: Design, result: Result) -> Iterator[str]:
    """Notes for a guarantee that is proved."""
    agents = [kind.agent for kind in design.kinds]
    name = result.id if result.verdict == "proved" else ""
    if name == "no-overflow":
        yield from _about("No window or pool limits", _unlimited(design))
        yield from _about("No agent reads", _unread(design))
    limits_spend = name == "spend-bounded" and any(x.spend is not None for x in agents)
    if limits_spend and not any(x.calls.most for x in agents):
        yield "Nothing is billed: spend counts calls, not work."


def warnings(design: Design) -> Iterator[str]:
    """Figures that cannot be what their owner meant."""
    yield from design.warnings
    agents = (kind.agent for kind in design.in_tokens().kinds)
    cheap = [x for x in agents if x.calls.most and 0 < x.call_cost.most < x.overhead]
    for x in cheap[:_NAMED]:
        yield (
            f"{x.name}: call_cost is at most {x.call_cost.most:,}, but each call sends the overhead"
            f" of {x.overhead:,}, so {counted(x.calls.most, 'call')} would be billed"
            f" {x.calls.most * x.overhead:,} or more. Count the input too, or give it an `output`."
        )
    yield from _about("The same holds of", [x.name for x in cheap[_NAMED:]])
    large = (
        kind.agent for kind in design.kinds if (kind.agent.window or 0) >= thresholds.REAL_WINDOW
    )
    early = [x.name for x in large if x.compact_at is not None and x.compact_at <= _PERCENT]
    yield from _about('A trigger is in tokens unless it is written as "85%". It is tiny for', early)
    names = [kind.agent.name for kind in design.kinds]
    units = {name: misread_unit(design.price_of(name)) for name in names}
    for unit in ("token", "1,000 tokens"):
        low = [name for name in names if units[name] == unit]
        yield from _about(f"A price is per million tokens. It looks like one per {unit} for", low)


def assumptions(design: Design) -> Iterator[str]:
    """What the whole report rests on that the design does not spell out."""
    yield from design.assumptions
    if design.guarded:
        yield "the guard sees every model call, and a `count` that it is given never reads low."
    if design.guarded and len(design.kinds) > 1:
        yield (
            "a parent and its children keep to their ranges, or its last call may be refused. Where"
            f" nothing counts that request, what is new has at most {PLANNED_BYTES} bytes a token,"
            " and fits the window at a token a byte."
        )
    if _default_fuel_binds(design):
        root = design.kinds[0].agent
        yield f"{root.name}: the breaker uses the default fuel, {root.fuel:,} spawns and restarts."


def default_fuel(case: Case, result: Result) -> Iterator[str]:
    """A note, if the verdict could change with a fuel that nobody stated."""
    design, root = case.design, case.family.root
    if design.states_fuel or not result.decided or result.id not in GUARANTEES:
        return
    if result.id == "terminates":
        rests = speaks_of(design, result.id)
    elif not _default_fuel_binds(design):
        rests = False
    elif result.counterexample:
        rests = any(event.refused == "breaker" for event in written(result.counterexample.events))
    else:
        unlimited = design.with_agents(lambda x: x if x.parent else replace(x, fuel=None))
        guess = Profile(unlimited, endless=bool(design.frontier or design.endless_reruns))
        rests = guess.proof(case.theorems, GUARANTEES[result.id]) is None
    if rests:
        yield (
            f"This is with the default fuel: at most {root.fuel:,} spawns and restarts below"
            f" {root.name}. State a `fuel` to choose."
        )


def moving_triggers(design: Design, fixes: Sequence[Fix]) -> Iterator[str]:
    """A note, if a fix of a window is larger than the excess because its trigger rises with it."""

    def triggers(design: Design) -> list[int | None]:
        return [kind.agent.compact_at for kind in design.kinds]

    windows = (with_value(design, x.key, x.value) for x in fixes if x.key.endswith(".window"))
    if any(triggers(each) != triggers(design) for each in windows):
        yield "A trigger that is a percentage rises with the window, and the fix allows for that."


def _default_fuel_binds(design: Design) -> bool:
    repeats = can_restart(design) or bool(design.frontier)
    return repeats and design.rules.breaker == "fuel" and not design.states_fuel


def _unread(design: Design) -> list[str]:
    """The items that have a size, but no reader."""
    read = {item.name for item in design.items}
    return [name for name, item in design.written_items.items() if item.tokens and name not in read]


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

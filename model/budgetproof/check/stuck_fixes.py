"""Changes to a design with which `never-stuck` is proved. It can then finish, too."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from budgetproof.check.case import Case
from budgetproof.check.stuck import QUICKLY_ACTED, Progress
from budgetproof.check.value_fixes import settings_of
from budgetproof.check.waiting import Blocked, blocked
from budgetproof.designs import Design
from budgetproof.results import Fix, Result, RuleFix
from budgetproof.search.hoarding import dead_ends
from budgetproof.search.walk import Sample, Walk, first_copies
from budgetproof.vocabulary import MODES, NEVER_STUCK, Mode
from budgetproof.vocabulary.rules import RULES

_MOST_KEYS = 6
_NO_LIMIT = 10**12
_NO_SPEND_LIMIT = 10**21

_LOOP_AT_ITS_LIMIT = (
    "A loop that reaches its spend is cut off before it answers, and no rule sets its last call"
    " aside. If that is what you want, waive never-stuck."
)

_ROOM = (
    *("reserve-children", "over-return", "guard-draws", "reserve-synthesis", "admit-by-floor"),
    *("conservation", "meter-handles", "record-eviction"),
    *("charge-each-window", "charge-on-materialize"),
)
_HELPS = {
    "slots": ("yield-slot",),
    "pool": _ROOM,
    "window": _ROOM,
    "spend": ("reserve-calls", "call-check", "inherit-limit", "refund-unspent-only"),
}
"""The rules that keep each limit from being used up, in the order in which they are left out."""

_Span = tuple[int, int, int]
"""A key's value, the furthest that it may go, and for a limit what a refusal was short of."""


def with_value_fixes(case: Case, result: Result) -> Result:
    """The nearest proved value of each limit that refuses, its owner's loop, and each `count`."""
    case = case.of(case.design.resuming)
    stuck = _blocked(case, result)
    keys = list(_keys(case, stuck).items())
    fixes = (_fix(case, key, *span) for key, span in keys[:_MOST_KEYS])
    found = tuple(filter(None, fixes))
    notes = ["Only the keys nearest the root were tried."] * (len(keys) > _MOST_KEYS)
    if any(x.loops and x.spend is not None for x in case.profile.agents):
        notes += [_LOOP_AT_ITS_LIMIT] * any(x.limit and x.limit.figure == "spend" for x in stuck)
    return replace(result, fixes=found, notes=(*result.notes, *notes))


def with_rule_fixes(case: Case, result: Result) -> Result:
    """Rules to add with which it is proved, and from which none could be left out."""
    rules, traits = case.design.rules, {None, *case.profile.traits}

    def modes(names: Sequence[str]) -> dict[str, Mode]:
        return {name: MODES[name][-1] for name in names}

    def proved(names: Sequence[str]) -> bool:
        stricter = Progress(case.but(case.design.with_rules(rules.but(**modes(names)))))
        return not _seems_stuck(stricter) and stricter.proved()

    refusing = {each.limit.figure for each in _blocked(case, result) if each.limit}
    present = {x for x in _HELPS for agent in case.profile.agents if getattr(agent, x) is not None}
    for figures in [refusing] if refusing == present else [refusing, present]:
        helpful = dict.fromkeys(x for figure in _HELPS if figure in figures for x in _HELPS[figure])
        added = [
            x
            for x in helpful
            if x in RULES and rules[x] != MODES[x][-1] and RULES[x].trait in traits
        ]
        if added and proved(added):
            for rule in list(added):
                if (fewer := [x for x in added if x != rule]) and proved(fewer):
                    added = fewer
            return replace(result, rule_fixes=(RuleFix(rules=modes(added), can_finish="proved"),))
    return result


def _blocked(case: Case, result: Result) -> list[Blocked]:
    assert result.counterexample
    profile, events = Progress(case).profile, result.counterexample.events
    copies = (n for x in events for _, n in case.family.agents.address(x.agent))
    walk = Walk(Sample(profile, first_copies(profile, 2 + max(copies, default=0))), events)
    return blocked(walk, case.design.rules)


def _keys(case: Case, stuck: Sequence[Blocked]) -> dict[str, _Span]:
    """Each key to try. Counts come first, but never crowd out a limit."""
    design = case.design
    counts: dict[str, _Span] = {}
    limits: dict[str, _Span] = {}

    def key_of(kind: str, figure: str) -> Iterator[tuple[str, int]]:
        return (x for x in design.keys_of(kind).items() if x[0].endswith(f".{figure}"))

    for _, refusal, limit in stuck:
        if limit:
            owner, figure = limit
            furthest = _NO_SPEND_LIMIT if figure == "spend" and owner.dollars else _NO_LIMIT
            for key, value in key_of(owner.role or "", figure):
                step = max(refusal.excess or 0, 1)
                limits[key] = min(limits.get(key, (value, furthest, step)), (value, furthest, step))
            if owner.loops:
                useful = ("at", "calls") if figure == "window" else ("calls",)
                counts |= {
                    x.key: (x.now, x.furthest, 0)
                    for x in settings_of(case, owner, NEVER_STUCK)
                    if x.is_set and x.key.rpartition(".")[2] in useful
                }
            inside = {owner.role}
            for kind in case.profile.agents:
                if kind.parent in inside:
                    inside.add(kind.name)
                    counts |= {key: (n, 1, 0) for key, n in key_of(kind.name, "count") if n > 1}
    first = list(counts.items())[: max(_MOST_KEYS - len(limits), 0)]
    return dict(first) | limits | counts


def _fix(case: Case, key: str, now: int, furthest: int, step: int) -> Fix | None:
    @cache
    def at(value: int) -> Progress:
        design: Design = case.design.with_value(key, value)
        return Progress(case.but(design))

    @cache
    def proved(value: int) -> bool:
        return at(value).proved()

    @cache
    def promising(value: int) -> bool:
        small = at(value).case.design.size <= QUICKLY_ACTED
        return not _seems_stuck(at(value)) and (small or proved(value))

    if not promising(furthest):
        return None
    value = _nearest(now, furthest, step, promising)
    if not proved(value):
        if not proved(furthest):
            return None
        value = _nearest(value, furthest, step, proved)
    beside = value - 1 if furthest > now else value + 1
    return Fix(
        key=key,
        value=value,
        raises=furthest > now,
        nearest=beside == now or bool(at(beside).stuck()),
        can_finish="proved",
        both_ends=value < case.design.least(key),
        dollars=furthest == _NO_SPEND_LIMIT,
    )


def _seems_stuck(progress: Progress) -> bool:
    return any(dead_ends(progress.profile, QUICKLY_ACTED))


def _nearest(bad: int, good: int, step: int, holds: Callable[[int], bool]) -> int:
    """A value that holds, next to one that does not. A limit first rises by whole `step`s."""
    reach = step
    while step and bad + reach < good and not holds(bad + reach):
        bad, reach = bad + reach, 2 * reach
    if step:
        good = min(bad + reach, good)
    for grain in (step, 1) if step > 1 else (1,):
        while abs(good - bad) > grain:
            middle = bad + max((good - bad) // grain // 2, 1) * grain if step else (bad + good) // 2
            bad, good = (bad, middle) if holds(middle) else (middle, good)
        if grain > 1 and not holds(good - 1):
            break
    return good

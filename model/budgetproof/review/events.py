"""Comparing the two machines, event by event."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import product
from threading import Timer
from typing import NamedTuple

from budgetproof.reports.phrases import counted
from budgetproof.review.divergence import AGENTS, Divergence, divergence
from budgetproof.review.findings import Finding, any_weaker, not_compared
from budgetproof.review.pair import NEW, Pair, SharedLinesHidden, differ, proves, same, spare_agents
from budgetproof.review.protocol import Transition
from budgetproof.solver import UndecidedError
from budgetproof.terms import Bool, IntTerm, all_of, any_of, not_

_LONGEST = 7
_SHORT = 3
"""Up to this length a schedule is sought before a proof. Where there is a difference, the solver
finds such a schedule at once, and can take a minute to give up the proof."""

Test = Callable[[Transition, Transition], Bool]
"""That there is a difference, given the old outcome and the new one."""


class DifferenceKind(NamedTuple):
    """One way in which an event, in one state, can differ between two revisions."""

    words: str
    change: str
    weaker: bool
    test: Test


def _only_possible(one: Transition, other: Transition) -> Bool:
    return all_of(one["possible"], not_(other["possible"]))


def _only_accepted(one: Transition, other: Transition) -> Bool:
    return all_of(one["possible"], other["possible"], one["accepted"], not_(other["accepted"]))


def _alike(old: Transition, new: Transition) -> Bool:
    return all_of(old["possible"], new["possible"], old["accepted"] == new["accepted"])


def _other_rule(old: Transition, new: Transition) -> Bool:
    one, other = old["refused_by"], new["refused_by"]
    rules = (one.get(rule, False) != other.get(rule, False) for rule in one | other)
    return _alike(old, new) & any_of(*rules)


def _other_state(old: Transition, new: Transition) -> Bool:
    return _alike(old, new) & differ(old["after"], new["after"])


def _other_attempt(old: Transition, new: Transition) -> Bool:
    return all_of(_alike(old, new), not_(old["accepted"]), differ(old["attempt"], new["attempt"]))


def _judged_otherwise(old: Transition, new: Transition) -> Bool:
    other_cause = not_(_other_rule(old, new)) & (old["for_room"] != new["for_room"])
    return _alike(old, new) & ((old["size"] != new["size"]) | other_cause)


KINDS = {
    "accepted": DifferenceKind("now accepted", "looser", True, lambda x, y: _only_accepted(y, x)),
    "possible": DifferenceKind("now possible", "looser", True, lambda x, y: _only_possible(y, x)),
    "refused": DifferenceKind("now refused", "stricter", False, _only_accepted),
    # Every proof then covers fewer schedules, as if it had one more assumption.
    "impossible": DifferenceKind(
        "no longer possible, so not covered", "stricter", True, _only_possible
    ),
    "state": DifferenceKind("followed by another state", "changed effect", False, _other_state),
    "rule": DifferenceKind("refused by another rule", "changed effect", False, _other_rule),
    "attempt": DifferenceKind("checked on another state", "changed effect", False, _other_attempt),
    "judged": DifferenceKind(
        "judged otherwise by guarantees", "changed effect", True, _judged_otherwise
    ),
}
"""If none of these can happen, the event is equivalent."""


@dataclass
class Suspect:
    """An event that is not proved equivalent."""

    kind: str
    open: dict[str, int]
    """Each way in which it may differ, with the length up to which no schedule shows that."""
    variables: list[str] = field(default_factory=list)
    """The state variables that may differ after it. The others are proved equal."""
    shown: dict[str, Divergence] = field(default_factory=dict)


def screen(pair: Pair) -> Iterator[Finding | Suspect]:
    """Prove each event equivalent in any tree, or else name it as a suspect."""
    old, new = pair.events(1)
    for kind in old | new:
        before, after = (shape["event"].get(kind) for shape in pair.shapes)
        if kind not in new:
            yield Finding("events", kind, "deleted", True, "no proof covers it now")
        elif kind not in old:
            yield _added(pair, kind, kind)
        elif before != [name for name in after or () if name not in pair.new_fields(kind)]:
            yield not_compared("events", kind, f"its fields were {before}, and are {after}")
        else:
            yield _compared(pair, kind)
            for name in pair.new_fields(kind):
                yield _added(pair, f"{kind} with {name}", kind, IntTerm(name) != 0)


def _added(pair: Pair, name: str, kind: str, given: Bool = True) -> Finding:
    spare = spare_agents(pair.events(1).new[kind]["possible"])
    for reached in (False, True):
        with pair.any_tree(spare, reached=reached):
            if proves(pair.solver, not_(given & pair.events(spare).new[kind]["possible"])):
                summary = "never possible where nothing new is used"
                return Finding("events", name, "added", False, summary)
    return Finding("events", name, "added", None, "it may be possible where nothing new is used")


def _compared(pair: Pair, kind: str) -> Finding | Suspect:
    @cache
    def outcomes(spare: int) -> list[Transition]:
        return pair.aligned(kind, (events[kind] for events in pair.events(spare)))

    def equivalent(summary: str) -> Finding:
        scope = ", where nothing new is used" if pair.only.new else ""
        return Finding("events", kind, "equivalent", False, summary + scope)

    def not_excluded(tests: Mapping[str, Test], *, reached: bool) -> list[str]:
        """A proof takes long with many agents, and longer to fail. So few are tried first."""

        def proved(test: Test, spare: int, *, hiding: bool = False) -> bool:
            goal = not_(test(*outcomes(spare)))
            with pair.any_tree(spare, reached=reached):
                return proves(
                    pair.solver, SharedLinesHidden(*outcomes(spare))(goal) if hiding else goal
                )

        def excluded(test: Test) -> bool:
            difference = test(*outcomes(1))
            few = spare_agents(SharedLinesHidden(*outcomes(1))(difference))
            return proved(test, 1) and (
                proved(test, few, hiding=True) or proved(test, spare_agents(difference))
            )

        return [name for name, test in tests.items() if not excluded(test)]

    if same(*outcomes(1)):
        return equivalent("the same formulas")
    suspect = Suspect(kind, {x: 0 for x in KINDS if KINDS[x].test(*outcomes(1)) is not False})
    for length, way in product(range(1, _SHORT + 1), KINDS):
        if pair.seconds_left:
            _look(pair, suspect, way, length)
    for reached in (False, True):
        ways = not_excluded({way: KINDS[way].test for way in suspect.open}, reached=reached)
        suspect.open = {way: suspect.open[way] for way in ways}
        if not (suspect.open or suspect.shown):
            states = f"that the {'new' if pair.base == NEW else 'old'} revision reaches"
            return equivalent(f"proved for every state {states if reached else 'of any tree'}")
    if "state" in (*suspect.open, *suspect.shown):
        names = map(_variable_of, outcomes(1)[0]["after"])
        apart = {name: partial(_other_value, name) for name in names}
        suspect.variables = not_excluded(apart, reached=True)
    return suspect


def _variable_of(entry: str) -> str:
    """Such as `phase` for `s0.phase`."""
    return entry.split(".")[1] if entry[1].isdigit() else "charged"


def _other_value(variable: str, old: Transition, new: Transition) -> Bool:
    its = {name: value for name, value in old["after"].items() if _variable_of(name) == variable}
    return _alike(old, new) & differ(its, new["after"])


def search(pair: Pair, suspects: list[Suspect]) -> None:
    """Show each difference by a shortest schedule.

    All are searched at one length before any is at the next, so none takes the others' time.
    """
    alarm = Timer(pair.seconds_left / 2, pair.solver.process.close)
    alarm.daemon = True
    alarm.start()
    try:
        for length, suspect, way in product(range(1, _LONGEST + 1), suspects, KINDS):
            if alarm.is_alive():
                _look(pair, suspect, way, length)
    finally:
        alarm.cancel()


def _look(pair: Pair, suspect: Suspect, way: str, length: int) -> None:
    """For a schedule of this length, if it is known that no shorter one differs in this way."""
    if suspect.open.get(way) == length - 1:
        with suppress(UndecidedError):
            found = divergence(pair, suspect.kind, way, KINDS[way].test, length)
            suspect.open[way] = length
            if found:
                suspect.shown[way] = found
                del suspect.open[way]
            if "state" in suspect.shown:  # A different attempt would then add nothing.
                suspect.open.pop("attempt", None)


def finding_of(suspect: Suspect) -> Finding:
    def words(way: str) -> str:
        which = way == "state" and suspect.variables
        return KINDS[way].words + (f", in {' and '.join(which)} only" if which else "")

    shown, changes = suspect.shown, {KINDS[way].change for way in suspect.shown}
    change = next(
        (x for x in ("looser", "stricter", "changed effect") if x in changes), "undecided"
    )
    detail = [line for way, found in shown.items() for line in found.lines(KINDS[way].words)]
    for way, length in suspect.open.items():
        searched = f"no schedule of up to {AGENTS} agents and {counted(length, 'event')} shows it"
        reason = searched if length else "there was no time to search for a schedule"
        detail.append(f"Perhaps {KINDS[way].words}: no proof excludes it, and {reason}.")
    answers = [KINDS[way].weaker for way in shown]
    return Finding(
        "events",
        suspect.kind,
        "incomparable" if {"looser", "stricter"} <= changes else change,
        any_weaker([*answers, *(None for _ in suspect.open)]),
        "; ".join([*map(words, shown), *(f"perhaps {words(way)}" for way in suspect.open)]),
        detail,
        {
            "variables": suspect.variables,
            "differences": [found.as_json(way) for way, found in shown.items()],
        },
        contradicted=any(each.references.new["disagreement"] for each in shown.values()),
    )

"""Comparing the two machines, event by event."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import product

from budgetproof.review.alarm import alarm_after
from budgetproof.review.findings import Finding, not_compared, verdict_of
from budgetproof.review.graph import same, terms_in
from budgetproof.review.parting import AGENTS, EVENTS, Parting, parting
from budgetproof.review.protocol import REST_OF_LINE, Json
from budgetproof.review.revision import Pair
from budgetproof.review.ways import WAYS, Way
from budgetproof.solver import UndecidedError
from budgetproof.terms import Bool, BoolTerm, all_of, not_

_EVENTS_BEFORE_LEMMAS = 3


@dataclass(frozen=True)
class Suspect:
    """An event that may differ in these ways, in states that may not be reachable."""

    kind: str
    fault: str | None
    spare: int
    ways: dict[Way, Bool]

    @property
    def name(self) -> str:
        return f"{self.kind} with {self.fault}" if self.fault else self.kind


def screen(pair: Pair) -> Iterator[Finding | Suspect]:
    """Prove each event equivalent in every state of every tree, or else name it as a suspect."""
    old, new = pair.ask("shape")
    faults = [fault for fault in old["fault"] if fault in new["fault"]]
    for kind in old["event"] | new["event"]:
        before, after = old["event"].get(kind), new["event"].get(kind)
        if before != after:
            cause = f"its fields were {before}, and are {after}"
            if before is None or after is None:
                cause = f"only the {'new' if before is None else 'old'} revision has this event"
            yield not_compared("events", kind, cause)
            continue
        plain = _suspect(pair, kind, None)
        if plain and plain.ways:
            yield plain
            continue
        summary = "proved for every state of any tree" if plain else "the same formulas"
        yield Finding("events", kind, "equivalent", False, summary, routine=not plain)
        yield from (x for fault in faults if (x := _suspect(pair, kind, fault)) and x.ways)


def spare_agents(*values: Json) -> int:
    """How many agents to name besides the one that acts and its parent.

    A statement about a line is false if it fails at one ancestor. With an agent to spare for each
    statement, and one for a subject, the named agents can show whatever a line of any length can.
    """
    terms = terms_in(values)
    lines = sum(any(getattr(x, "op", "") == REST_OF_LINE for x in term.args) for term in terms)
    return max(lines + any(term.op == "subject" for term in terms), 1)


def any_tree(pair: Pair, spare: int) -> Bool:
    """What either revision assumes of the named agents, and that a line has no others."""
    old, new = pair.ask("setting", spare=spare)
    facts = old["facts"] if same(old["facts"], new["facts"]) else old["facts"] | new["facts"]
    return all_of(facts, BoolTerm(REST_OF_LINE))


def _suspect(pair: Pair, kind: str, fault: str | None) -> Suspect | None:
    """`None` if both revisions have the same formulas."""
    old, new = (events[kind] for events in pair.ask("events", spare=1, fault=fault))
    if same(old, new):
        return None
    plain = [events[kind] for events in pair.ask("events", spare=1, fault=None)]
    if fault and same([old, new], plain):
        return None
    spare = spare_agents(old, new)
    old, new = (events[kind] for events in pair.ask("events", spare=spare, fault=fault))
    with pair.solver.assuming(any_tree(pair, spare)):
        tests = {way: way.test(old, new) for way in WAYS}
        ways = {way: test for way, test in tests.items() if not _excluded(pair, kind, test)}
    return Suspect(kind, fault, spare, ways)


def _excluded(pair: Pair, name: str, test: Bool) -> bool:
    with suppress(UndecidedError):
        return pair.solver.prove(name, not_(test))
    return False


def examine(pair: Pair, suspects: list[Suspect]) -> list[Finding]:
    """Show each difference by a schedule, or prove that no schedule reaches it.

    All are searched at one length before any is at the next, so none takes the others' time.
    """
    shown: dict[str, dict[Way, Parting]] = {each.name: {} for each in suspects}
    left = {(each.name, way): each for each in suspects for way in each.ways}
    searched = dict.fromkeys(left, 0)
    lemmas = cache(lambda spare: pair.old.ask("lemmas", spare=spare, proved=True))

    def unreached(suspect: Suspect, way: Way) -> bool:
        """Whether the old revision's lemmas exclude a difference. A fault voids every lemma."""
        if suspect.fault:
            return False
        with pair.solver.assuming(any_tree(pair, suspect.spare), lemmas(suspect.spare)):
            return _excluded(pair, suspect.name, suspect.ways[way])

    with alarm_after(pair.most_of_the_time, pair.solver.process.close) as alarm:
        for length, (name, way) in product(range(1, EVENTS + 1), searched):
            if any(other.id == way.implied_by for other in shown[name]):
                left.pop((name, way), None)
            suspect = left.get((name, way))
            if suspect and searched[name, way] == length - 1 and alarm.is_alive():
                with suppress(UndecidedError):
                    if found := parting(pair, suspect.kind, suspect.fault, way, length):
                        shown[name][way] = found
                    if found or (length == _EVENTS_BEFORE_LEMMAS and unreached(suspect, way)):
                        del left[name, way]
                    searched[name, way] = length
    return [
        _finding(each, shown[each.name], {w: searched[n, w] for n, w in left if n == each.name})
        for each in suspects
    ]


def _finding(suspect: Suspect, shown: dict[Way, Parting], undecided: dict[Way, int]) -> Finding:
    changes = {way.change for way in shown}
    change = next(
        (each for each in ("looser", "stricter", "changed effect") if each in changes),
        "undecided" if undecided else "equivalent",
    )
    if {"looser", "stricter"} <= changes:
        change = "incomparable"
    summaries = [way.words for way in shown] + [f"perhaps {way.words}" for way in undecided]
    detail = [line for way, found in shown.items() for line in found.lines(way)]
    detail += [
        f"Undecided whether it is {way.words}: that is not excluded, but no schedule of up to"
        f" {AGENTS} agents and {length} events shows it."
        for way, length in undecided.items()
    ]
    # A fault is there to break something. The verdicts say whether it still does.
    answers = [way.weaker and not suspect.fault for way in shown] + [None] * len(undecided)
    return Finding(
        "events",
        suspect.name,
        change,
        verdict_of(answers),
        "; ".join(summaries) or "proved for every state that the old revision reaches",
        detail,
        {"differences": [found.as_json(way) for way, found in shown.items()]},
    )

"""Comparing what guarantees and claims state."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from budgetproof.review.findings import Finding, verdict_of
from budgetproof.review.graph import same
from budgetproof.review.implication import SPARE, Statement, follows, follows_in_form
from budgetproof.review.protocol import Json
from budgetproof.review.revision import Pair
from budgetproof.terms import all_of

_RANGES = ("work", "returns", "calls", "call_cost")
_MISHAPS = ("may_fail", "may_cancel")


class _Change(NamedTuple):
    change: str
    weaker: bool | None
    words: str


def compare_claims(pair: Pair) -> Iterator[Finding]:
    old, new = pair.ask("claims", spare=SPARE)
    for name, before, after in _paired(old["guarantees"], new["guarantees"]):
        if before is None or after is None:
            yield _added_or_deleted("guarantees", name, before)
        else:
            changes = list(_strength(pair, "it", before, after))
            yield _finding("guarantees", name, changes, routine=same(before, after))
    # A guarantee's own change is reported once, and not again for each claim that names it.
    guarantees = new["guarantees"] | old["guarantees"]
    added = {name: claim for name, claim in new["claims"].items() if name not in old["claims"]}
    for name, before, after in _paired(old["claims"], new["claims"]):
        if after is None and (twin := next((x for x in added if same(added[x], before)), None)):
            del added[twin]
            yield Finding("claims", name, "renamed", False, f"to {twin}")
        elif after is None or name in added:
            yield _added_or_deleted("claims", name, before)
        elif before is not None:
            changes = [] if same(before, after) else list(_claim(pair, before, after, guarantees))
            yield _finding("claims", name, changes, routine=same(before, after))


def _paired(old: Json, new: Json) -> Iterator[tuple[str, Json, Json]]:
    return ((name, old.get(name), new.get(name)) for name in old | new)


def _added_or_deleted(group: str, name: str, before: Json) -> Finding:
    return Finding(group, name, "added" if before is None else "deleted", before is not None)


def _finding(group: str, name: str, changes: Sequence[_Change], *, routine: bool) -> Finding:
    if not changes:
        summary = "" if routine else "written otherwise, with the same meaning"
        change = "unchanged" if routine else "equivalent"
        return Finding(group, name, change, False, summary, routine=routine)
    weaker = verdict_of([each.weaker for each in changes])
    change = next(each.change for each in changes if each.weaker is weaker)
    return Finding(group, name, change, weaker, "; ".join(each.words for each in changes))


def _claim(pair: Pair, old: Json, new: Json, guarantees: Json) -> Iterator[_Change]:
    if old["kind"] != new["kind"]:
        won = (old["kind"], new["kind"]) == ("refuted", "theorem")
        yield _Change("replaced", not won, f"it was @{old['kind']}, and is @{new['kind']}")
    elif old["kind"] == "arithmetic":
        forth, back = (follows_in_form(pair, x["holds"], y["holds"]) for x, y in _both(old, new))
        yield from _ordered("it", forth, back if forth or back else None)
    else:
        # A theorem is about every schedule. The others are about some, which turns all around.
        every = old["kind"] == "theorem"
        before, after = (_properties(each, guarantees) for each in (old, new))
        yield from _strength(pair, "it", *((before, after) if every else (after, before)))
        if old["kind"] != "refuted" and old["witness"] and not new["witness"]:
            yield _Change("weakened", True, "it has lost its witness")
        elif old["kind"] != "refuted" and old["witness"]:
            yield from _strength(pair, "its witness", old["witness"], new["witness"], unsaid=False)
        for change, narrower, words in _setting(pair, old, new):
            yield _Change(change, None if narrower is None else narrower == every, words)
        for name, bound in old["bounds"].items():
            if (now := new["bounds"].get(name, 0)) != bound:
                words = f"it is searched up to {now} {name}, not {bound}"
                yield _Change(f"{'smaller' if now < bound else 'larger'} scope", now < bound, words)


def _both(old: Json, new: Json) -> list[tuple[Json, Json]]:
    return [(old, new), (new, old)]


def _properties(claim: Json, guarantees: Json) -> Statement:
    parts = [*(guarantees[name] for name in claim["guarantees"]), *claim["properties"]]
    keys = {key: None for part in parts for key in part}
    return {key: all_of(*(part.get(key, True) for part in parts)) for key in keys}


def _strength(
    pair: Pair, subject: str, old: Statement, new: Statement, *, unsaid: bool = True
) -> Iterator[_Change]:
    forth, back = (follows(pair, x, y, unsaid=unsaid) for x, y in _both(old, new))
    return _ordered(subject, forth, back)


def _ordered(subject: str, forth: bool | None, back: bool | None) -> Iterator[_Change]:
    """From whether the old implies the new, and whether the new implies the old."""
    if back is None:
        yield _Change("could not compare", None, f"{subject} is not shown to imply the old one")
    elif not back:
        change = "incomparable" if forth is False else "weakened"
        yield _Change(change, True, f"{subject} no longer implies the old one")
    elif not forth:
        yield _Change("strengthened", False, f"{subject} implies the old one")


def _setting(pair: Pair, old: Json, new: Json) -> Iterator[tuple[str, bool | None, str]]:
    """Each change to the runs that a claim is about, and whether it leaves some out."""
    for narrower, (one, other) in zip((True, False), _both(old, new), strict=True):
        assumption = f"{'added' if narrower else 'dropped'} assumption"
        scope = f"{'smaller' if narrower else 'larger'} scope"
        now = "now" if narrower else "no longer"
        implied = follows(pair, {"given": one["given"]}, {"given": other["given"]})
        if not implied:
            names = [x for x in other["given_names"] if x not in one["given_names"]]
            words = f"given {', '.join(names)}" if names else "given a part of its condition"
            if implied is None:
                yield "could not compare", None, f"perhaps it is {now} {words}"
            else:
                yield assumption, narrower, f"it is {now} {words}"
        if rules := [x for x, level in other["rules"].items() if level > one["rules"].get(x, 0)]:
            yield (
                assumption,
                narrower,
                f"it needs {'more' if narrower else 'less'} of {', '.join(rules)}",
            )
        for part in ("traits", "faults"):
            if names := [x for x in one[part] if x not in other[part]]:
                yield assumption, narrower, f"it {now} leaves out {', '.join(names)}"
        if other["design"] and not one["design"]:
            yield scope, narrower, f"it is {now} about one design only"
        elif other["design"] and (keys := list(_uncovered(one["design"], other["design"]))):
            yield scope, narrower, f"its design {now} leaves out runs, by {', '.join(keys)}"


def _uncovered(one: Json, other: Json) -> Iterator[str]:
    """The keys by which one design has a run that the other has not."""
    for name, mine, theirs in _paired(one, other):
        if mine is None or theirs is None:
            yield name
            continue
        for key, value, their in _paired(mine, theirs):
            wider = (
                key in _RANGES and their and value and their[0] <= value[0] and value[1] <= their[1]
            )
            if value != their and not wider and not (key in _MISHAPS and their):
                yield f"{name}.{key}"

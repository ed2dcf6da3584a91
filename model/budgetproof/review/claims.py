"""Comparing what guarantees and claims state."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from budgetproof.review.divergence import plainest
from budgetproof.review.findings import Finding, any_weaker
from budgetproof.review.pair import Both, Pair, part_of, proves, same, spare_agents
from budgetproof.review.protocol import REST_OF_LINE, Claim, Claims, Statement
from budgetproof.solver import UndecidedError
from budgetproof.terms import Bool, BoolTerm, Term, all_of, implies, not_, variables
from budgetproof.vocabulary import Phase

SPARE = 3
"""The agents that statements are about, besides the one that acts and its parent."""

_AGENTS = ("a", "p", *(f"u{n}" for n in range(SPARE)))
_RANGES = ("work", "returns", "calls", "call_cost", "output", "tool_results", "summary")
_MISHAPS = ("may_fail", "may_cancel")


class _Change(NamedTuple):
    change: str
    weaker: bool | None
    words: str
    detail: Sequence[str] = ()


def compare_claims(pair: Pair) -> Iterator[Finding]:
    both: Both[Claims] = pair.ask("claims", spare=SPARE)
    old, new = (each["guarantees"] for each in both)
    for name in old | new:
        if name in old and name in new:
            changes = list(_strength(pair, "it", old[name], new[name]))
            yield _finding("guarantees", name, changes, same(old[name], new[name]))
        else:
            yield Finding("guarantees", name, "deleted" if name in old else "added", name in old)
    before, after = (each["claims"] for each in both)
    added = [name for name in after if name not in before]
    for name, claim in before.items():
        if name in after:
            alike = same(claim, after[name])
            # A guarantee's own change is reported once, and not again for each claim that names it.
            changes = [] if alike else list(_claim(pair, claim, after[name], new | old))
            yield _finding("claims", name, changes, alike)
        elif twin := next((x for x in added if same(after[x], claim)), None):
            added.remove(twin)
            yield Finding("claims", name, "renamed", False, f"to {twin}")
        else:
            yield Finding("claims", name, "deleted", True)
    yield from (Finding("claims", name, "added", False) for name in added)


def _finding(group: str, name: str, changes: Sequence[_Change], alike: bool) -> Finding:
    if not changes:
        summary = "" if alike else "written otherwise, with the same meaning"
        return Finding(group, name, "unchanged" if alike else "equivalent", False, summary)
    weaker = any_weaker(each.weaker for each in changes)
    change = next(each.change for each in changes if each.weaker is weaker)
    detail = [line for each in changes for line in each.detail]
    return Finding(group, name, change, weaker, "; ".join(x.words for x in changes), detail)


def _claim(
    pair: Pair, old: Claim, new: Claim, guarantees: dict[str, Statement]
) -> Iterator[_Change]:
    def said(claim: Claim) -> Statement:
        parts = [*(guarantees[name] for name in claim["guarantees"]), *claim["properties"]]
        return {key: all_of(*(x.get(key, True) for x in parts)) for part in parts for key in part}

    if old["kind"] != new["kind"]:
        won = (old["kind"], new["kind"]) == ("refuted", "theorem")
        yield _Change("replaced", not won, f"it was @{old['kind']}, and is @{new['kind']}")
    elif old["kind"] == "arithmetic":
        yield from _by_form(pair, old["holds"], new["holds"])
    else:
        # A theorem is about every schedule, and other claims about some. For those, a change
        # that would weaken a theorem is a gain.
        every = old["kind"] == "theorem"
        if every:
            yield from _strength(pair, "it", said(old), said(new))
        else:
            yield from _strength(pair, "it", _denied(said(old)), _denied(said(new)), unsaid=False)
        if old["kind"] != "refuted" and old["witness"]:
            if new["witness"]:
                yield from _strength(
                    pair, "its witness", old["witness"], new["witness"], unsaid=False
                )
            else:
                yield _Change("weakened", True, "it has lost its witness")
        for narrower, (one, other) in ((True, (old, new)), (False, (new, old))):
            for change, shown, words in _left_out(pair, one, other, narrower):
                yield _Change(change, narrower == every if shown else None, words)
        for name, bound in old["bounds"].items():
            if (now := new["bounds"].get(name, 0)) != bound:
                words = f"it is searched up to {now} {name}, not {bound}"
                yield _Change(f"{'smaller' if now < bound else 'larger'} scope", now < bound, words)


def _denied(statement: Statement) -> Statement:
    return {key: not_(part) for key, part in statement.items()}


def _strength(
    pair: Pair, subject: str, old: Statement, new: Statement, *, unsaid: bool = True
) -> Iterator[_Change]:
    """Compare two statements in every state, reachable or not. A missing part is `unsaid`."""
    keys = [key for key in old | new if pair.shared("event", key.split()[:1])]
    parts = {key: (old.get(key, unsaid), new.get(key, unsaid)) for key in keys}
    back = {key: _follows(pair, now, then) for key, (then, now) in parts.items()}
    forth = [_follows(pair, then, now) for then, now in parts.values()]
    if lost := [key for key in keys if back[key] is False]:
        kinds = ", ".join(dict.fromkeys(key.split()[0] for key in lost))
        words = f"{subject} no longer implies the old one"
        if kinds != "state":
            words += f" at {kinds}"
        if all(key not in new for key in lost):
            words = f"{subject} no longer covers {kinds}"
        then, now = parts[lost[0]]
        example = _example(pair, lost[0], now & not_(then), unsaid)
        yield _Change("incomparable" if False in forth else "weakened", True, words, example)
    elif unsure := [part for key in keys if back[key] is None for part in parts[key]]:
        words = f"{subject} is not shown to imply the old one"
        if names := _unshared(pair, *unsure):
            words += f": only one revision has {', '.join(names)}"
        yield _Change("could not compare", None, words)
    elif False in forth:
        yield _Change("strengthened", False, f"{subject} implies the old one")
    elif None in forth:
        yield _Change("no weaker", False, f"{subject} implies the old one")


def _follows(pair: Pair, premise: Bool, conclusion: Bool) -> bool | None:
    """Whether one implies the other, or `None` if that is not decided.

    A counterexample counts only if it needs no unnamed agent and no state variable that one
    revision lacks, since those may be related in ways that the formulas do not show.
    """
    if same(premise, conclusion):
        return True
    claim = implies(premise, conclusion)
    unshared = bool(_unshared(pair, claim))
    for reached in (False, True) if unshared else (False,):
        with suppress(UndecidedError), pair.any_tree(SPARE, reached=reached):
            if pair.solver.prove("implication", claim):
                return True if spare_agents(claim) <= SPARE else None
            if not unshared and pair.solver.solve("implication", _among_named(pair, not_(claim))):
                return False
    return None


def _unshared(pair: Pair, *terms: Bool) -> list[str]:
    """The state variables in them that only one revision has."""
    names = {name for part, name in map(part_of, variables(terms)) if part == "state variable"}
    return sorted(names - {*pair.shared("state variable", names)})


def _among_named(pair: Pair, goal: Bool) -> Bool:
    sums = pair.graph.sums
    return all_of(goal, *(sums[name] == 0 for name in sorted(variables([goal]) & sums.keys())))


def _example(pair: Pair, key: str, goal: Bool, unsaid: bool) -> list[str]:
    """A step or a state of which the new statement is true, and the old one is not."""
    read, kind = sorted(variables([goal])), key.split()[0]
    goal = all_of(_among_named(pair, goal), pair.facts(SPARE))
    plain = {x: True for x in variables([goal]) if part_of(x)[0] == "trait" or x == REST_OF_LINE}
    links = [not_(BoolTerm(x)) for x in read if ".above." in x or x.endswith(".has_parent")]
    values: dict[str, int] = {}
    with suppress(UndecidedError):
        if model := pair.solver.solve("example", goal):
            values = plainest(pair.solver, goal, model, plain, [all_of(*links), *links])
    others = [f"agent {n + 2}" for n in range(SPARE + 1)]
    names = [*others, "the agent"] if kind == "state" else ["the agent", "its parent", *others[1:]]
    who = dict(zip(_AGENTS, names, strict=True)) | {f"s{n}": x for n, x in enumerate(names)}
    if key != kind:  # It is about a design, whose agents go by their position.
        who = {x: f"agent {int(x[1:]) + 1}" for x in re.findall(r"\bs\d+\b", " ".join(read))}
    told = [_told(pair, x, values[x], who) for x in read if values.get(x) and x not in plain]
    what = "A state" if kind == "state" else f"A step of {kind}"
    first, second = ("accepts", "rejects") if unsaid else ("looks for", "does not")
    heading = f"{what} that the new one {first} and the old one {second} (all else is 0 or false):"
    return [heading, *(f"  {line}" for line in told)] if values else []


def _told(pair: Pair, variable: str, value: int, who: dict[str, str]) -> str:
    part, name = part_of(variable)
    if part == "check":
        cause = " for lack of room" if variable.endswith("1") else ""
        return f"it is refused by {name}{cause}"
    if part == "rule":
        return f"{name} = {json.dumps(pair.shapes.new['rule'][name][value])}"
    words = variable.removeprefix("design.").split(".")
    when = {"attempt": " if accepted", "if_refused": " if refused"}.get(words[0], "")
    owner, *rest = (who.get(word, word) for word in (words[1:] if when else words))
    known = name == "phase" and value in list(Phase)
    shown = Phase(value).name.lower() if known else json.dumps(value)
    return f"{owner}: {' '.join(rest)} = {shown}{when}" if rest else f"{owner} = {shown}"


def _by_form(pair: Pair, old: Bool, new: Bool) -> Iterator[_Change]:
    """A true statement about numbers follows from anything, so each comparison is read as any
    truth value."""
    atoms: dict[Term, Bool] = {}

    def form(term: Any) -> Any:
        if not isinstance(term, Term):
            return term
        if term.op in ("=", "<="):
            return atoms.setdefault(term, BoolTerm(f"comparison{len(atoms)}"))
        return BoolTerm(term.op, tuple(map(form, term.args)))

    forth, back = (
        proves(pair.solver, implies(form(x), form(y))) for x, y in ((old, new), (new, old))
    )
    if forth != back:
        words = "it no longer implies the old one" if forth else "it implies the old one"
        yield _Change("weakened" if forth else "strengthened", forth, words)
    elif not back:
        yield _Change("could not compare", None, "it is not shown to imply the old one")


def _left_out(
    pair: Pair, one: Claim, other: Claim, narrower: bool
) -> Iterator[tuple[str, bool, str]]:
    """Each way in which `other` leaves out runs that `one` is about, and whether that is shown."""
    assumption = f"{'added' if narrower else 'dropped'} assumption"
    scope, now = ("smaller scope", "now") if narrower else ("larger scope", "no longer")
    if not (implied := _follows(pair, one["given"], other["given"])):
        names = [x for x in other["given_names"] if x not in one["given_names"]]
        words = f"it is {now} given {', '.join(names) or 'a part of its condition'}"
        yield (
            (assumption, True, words)
            if implied is False
            else ("could not compare", False, f"perhaps {words}")
        )
    if one.get("any_rules") and not other.get("any_rules"):
        yield assumption, True, f"it is {now} about one choice of rules only"
    rules = [x for x in pair.shared("rule", other["rules"]) if other["rules"][x] > one["rules"][x]]
    if rules and not other.get("any_rules"):
        yield assumption, True, f"it needs {'more' if narrower else 'less'} of {', '.join(rules)}"
    kept = [*other["traits"], *other["faults"]]
    if names := [
        x for x in (*pair.shared("trait", one["traits"]), *one["faults"]) if x not in kept
    ]:
        yield assumption, True, f"it {now} leaves out {', '.join(names)}"
    if other["design"] and not one["design"]:
        yield scope, True, f"it is {now} about one design only"
    elif (
        other["design"]
        and one["design"]
        and (keys := list(_uncovered(pair, one["design"], other["design"])))
    ):
        yield scope, True, f"its design {now} leaves out runs, by {', '.join(keys)}"


def _uncovered(pair: Pair, one: dict[str, Any], other: dict[str, Any]) -> Iterator[str]:
    """The keys by which one design has a run that the other has not."""
    old, new = (each["defaults"] for each in pair.ask("claims", spare=SPARE))
    for name in one | other:
        if name not in one or name not in other:
            yield name
            continue
        for key in one[name] | other[name]:
            mine, theirs = (x[name].get(key, (old | new).get(key)) for x in (one, other))
            wider = key in _RANGES and theirs[0] <= mine[0] and mine[1] <= theirs[1]
            if mine != theirs and not wider and not (key in _MISHAPS and theirs):
                yield f"{name}.{key}"

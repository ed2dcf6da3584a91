"""The mistakes that can be made in an event. Its terms say which checks and updates it has."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations, product
from typing import Any

from budgetproof.mistakes.setting import TOKENS, Move, Setting, line_of
from budgetproof.semantics.scene import Node
from budgetproof.terms import (
    Bool,
    Int,
    IntTerm,
    Value,
    all_of,
    any_of,
    ite,
    larger,
    not_,
    smaller,
    total,
    variables,
    when,
)
from budgetproof.terms.rewriting import Substitution

Reading = Callable[[Node], Mapping[str, Value]]
"""What a check reads in place of some variables, given the agent that acts."""


@dataclass(frozen=True)
class Mistake:
    words: str
    """What the event does wrong, such as "does not update `settled`"."""
    change: Callable[[Move], Move]


_THOROUGH = ("spawn", "work", "return", "begin")
"""The other events share their checks with these, and so get only the grosser mistakes."""
_PROMISES = ("grant", "reserve", "slot")
"""These books count only where they are the larger of two, so no running total is kept of them."""

_ONLY_THE_ROOT = "ignores a limit between the agent and the root"
"""Also what comes of taking the root for the parent, which a tree of two levels cannot show."""

_LIMITS_HEEDED: Mapping[str, Callable[[list[Bool], int], Bool]] = {
    "ignores the agent's own limit": lambda has, n: n != 0,
    "ignores the parent's limit": lambda has, n: n != 1,
    "looks no higher than the parent": lambda has, n: n <= 1,
    _ONLY_THE_ROOT: lambda has, n: n in (0, len(has) - 1),
    "heeds only the nearest limit": lambda has, n: not_(any_of(*has[:n])),
    "heeds only the nearest limit above the agent": lambda has, n: not_(any_of(*has[1:n])),
    "heeds only the outermost limit": lambda has, n: not_(any_of(*has[n + 1 :])),
    "stops at the first agent without a limit": lambda has, n: all_of(*has[:n]),
}
"""Whether the limit `n` levels up is checked, given which agents of the line have one."""

_RELATIVES: Mapping[str, Callable[[Node, Node], bool]] = {
    "the agent itself": lambda agent, x: x is agent,
    "ancestors": lambda agent, x: x in line_of(agent)[1:],
    "descendants": lambda agent, x: agent in line_of(x)[1:],
    "other branches": lambda agent, x: x not in line_of(agent) and agent not in line_of(x),
    "agents two levels down": lambda agent, x: len(line_of(x)) == 3 and x is not agent,
}

_TOTALS_MISSED: Mapping[str, Sequence[int]] = {
    "twice": (-1, -1, -1),
    "the wrong way": (2, 2, 2),
    "in no ancestor's total": (0, 1, 1),
    "in no total above the parent's": (0, 0, 1),
    "in every total but the parent's": (0, 1, 0),
    "in every total but the agent's own": (1, 0, 0),
    "twice in its ancestors' totals": (0, -1, -1),
}
"""How many times the totals of the agent, its parent and its grandparent miss an update."""


def mistakes(setting: Setting) -> list[Mistake]:
    """Those of the setting's event. The grosser come first, and so get to name a fixture."""
    deepest = [move for move in setting.moves if move.kind == setting.kind][-1]
    if setting.topic == "handoff":
        return list(_in_handoff(setting, deepest))
    return [*_in_checks(setting, deepest), *_in_updates(setting, deepest)]


def _in_checks(setting: Setting, sample: Move) -> Iterator[Mistake]:
    rules = list(dict.fromkeys(rule for rule, fails in sample.checks if setting.is_limited(fails)))
    checks = {"its check": rules} if rules else {}
    if len(rules) > 1:
        checks |= {f"its `{rule}` check": [rule] for rule in rules}
    for name, chosen in checks.items():
        yield Mistake(f"skips {name}", partial(_skip, chosen))
        readings = dict(_wrong_numbers(setting, sample))
        if chosen is rules and setting.kind in _THOROUGH and setting.limit != "repeats":
            readings |= _wrong_agents(setting, sample)
        for words, reading in readings.items():
            yield Mistake(f"{words} in {name}", partial(_misread, chosen, reading))


def _skip(rules: Sequence[str], move: Move) -> Move:
    return replace(move, checks=tuple(check for check in move.checks if check[0] not in rules))


def _misread(rules: Sequence[str], reading: Reading, move: Move) -> Move:
    read = Substitution(reading(move.agent))
    checks = ((rule, read(fails) if rule in rules else fails) for rule, fails in move.checks)
    return replace(move, checks=tuple(checks))


def _wrong_numbers(setting: Setting, sample: Move) -> Iterator[tuple[str, Reading]]:
    def shifted(by: int, _: Node) -> dict[str, Value]:
        return {limit.op: limit + by for _, limit in setting.limits.values()}

    def scaled(name: str, by: int, agent: Node) -> dict[str, Value]:
        amount = setting.amounts(agent)[name]
        return {amount.op: amount * by}

    yield "allows one too many", partial(shifted, 1)
    yield "refuses an exact fit", partial(shifted, -1)
    for name in _amounts_in(setting, sample, [fails for _, fails in sample.checks]):
        yield f"leaves out `{name}`", partial(scaled, name, 0)
        yield f"counts `{name}` twice", partial(scaled, name, 2)


def _wrong_agents(setting: Setting, sample: Move) -> Iterator[tuple[str, Reading]]:
    """Whose limits are checked, and whose books are added up."""

    def unless_zero(_: Node) -> dict[str, Value]:
        return {has.op: has & (limit > 0) for has, limit in setting.limits.values()}

    def heeded(test: Callable[[list[Bool], int], Bool], agent: Node) -> dict[str, Value]:
        has = [setting.limits[x][0] for x in line_of(agent)]
        return {each.op: each & test([*has], n) for n, each in enumerate(has)}

    def counted(by: int, fields: Sequence[str], whose: str | None, agent: Node) -> dict[str, Value]:
        nodes = [x for x in setting.scene.nodes if not whose or _RELATIVES[whose](agent, x)]
        books = [setting.book(x, field) for x in nodes for field in fields]
        return {book.op: book * by for book in books}

    yield "takes a limit of 0 for none", unless_zero
    for field in setting.books:
        yield f"leaves out `{field}`", partial(counted, 0, [field], None)
        yield f"counts `{field}` twice", partial(counted, 2, [field], None)
    if setting.is_inherited:
        for words, test in _LIMITS_HEEDED.items():
            yield words, partial(heeded, test)
        for whose in _RELATIVES if setting.books else ():
            yield f"leaves out the books of {whose}", partial(counted, 0, setting.books, whose)
            yield f"counts the books of {whose} twice", partial(counted, 2, setting.books, whose)
    elif setting.limits[line_of(sample.agent)[1]][1].op in variables(x for _, x in sample.checks):
        yield _ONLY_THE_ROOT, partial(heeded, _LIMITS_HEEDED[_ONLY_THE_ROOT])


def _amounts_in(setting: Setting, move: Move, terms: Sequence[Value]) -> list[str]:
    read = variables(terms)
    return [name for name, amount in setting.amounts(move.agent).items() if amount.op in read]


@dataclass(frozen=True)
class _Update:
    """What an event does to one book of its agent, or of the agent `up` levels above."""

    setting: Setting
    up: int
    field: str

    def __str__(self) -> str:
        return f"the parent's `{self.field}`" if self.up else f"`{self.field}`"

    def values(self, move: Move) -> tuple[IntTerm, Any]:
        """The book before the event, and after it."""
        old = self.setting.book(line_of(move.agent)[self.up], self.field)
        return old, move.if_accepted.get(old.op, old)

    def mistake(self, words: str, change: Callable[..., Mapping[str, Value]], *how: Any) -> Mistake:
        def changed(move: Move) -> Move:
            if self.up >= len(line_of(move.agent)):
                return move
            return replace(move, if_accepted={**move.if_accepted, **change(move, *how)})

        return Mistake(words.format(self), changed)

    def left_out(self, move: Move, test: Bool) -> Mapping[str, Value]:
        old, new = self.values(move)
        return {old.op: ite(test, old, new)}

    def swapped(self, move: Move, right: str, other: str, pick: Any) -> Mapping[str, Value]:
        (old, new), amounts = self.values(move), self.setting.amounts(move.agent)
        wrong = pick(amounts[right], amounts[other])
        return {old.op: Substitution({amounts[right].op: wrong})(new)}

    def repeated(self, move: Move, times: Sequence[int]) -> Mapping[str, Value]:
        old, new = self.values(move)
        return self.missed(move, [n * (new - old) for n in times])

    def off(self, move: Move, by: int) -> Mapping[str, Value]:
        old, new = self.values(move)
        return self.missed(move, [when(new != old, by)] * 3)

    def overwritten(self, move: Move) -> Mapping[str, Value]:
        """Each total becomes what was to be added to it, or 0 if something was to be taken."""
        (old, new), setting = self.values(move), self.setting
        had = (
            total(
                setting.book(x, self.field) for x in setting.scene.nodes if top in setting.under(x)
            )
            - setting.book(top, "missed")
            for top in line_of(move.agent)[self.up :]
        )
        return self.missed(move, [each + smaller(new - old, 0) for each in had])

    def missed(self, move: Move, amounts: Sequence[Int]) -> Mapping[str, Value]:
        return _missed(self.setting, line_of(move.agent)[self.up], amounts)


def _missed(setting: Setting, agent: Node, amounts: Sequence[Int]) -> dict[str, Value]:
    """The running totals that an agent counts in, from its own upwards, miss these amounts."""
    books = (setting.book(x, "missed") for x in setting.under(agent))
    return {book.op: book + amount for book, amount in zip(books, amounts, strict=False)}


def _in_updates(setting: Setting, sample: Move) -> Iterator[Mistake]:
    updates = [_Update(setting, up, field) for up in (0, 1) for field in setting.books]
    updates = [each for each in updates if each.values(sample)[0].op in sample.if_accepted]
    for each in updates:
        yield each.mistake("does not update {}", each.left_out, True)
    if updates and sample.checks:
        yield from _in_order(setting)
    if not updates and setting.changes_phase(sample):
        yield from _in_ending(setting)

    terms = [*(x.values(sample)[1] for x in updates), *(fails for _, fails in sample.checks)]
    pairs = permutations(_amounts_in(setting, sample, terms), 2)
    for (right, other), each in product(pairs, updates):
        if right in _amounts_in(setting, sample, [each.values(sample)[1]]):
            picks: dict[str, Any] = {f"`{other}` instead of `{right}`": lambda _, other: other}
            if right == TOKENS.op and other in ("maximum", "slice"):
                picks[f"`{right}` capped at `{other}`"] = smaller
                picks[f"`{right}` raised to `{other}`"] = larger
            for words, pick in picks.items():
                yield each.mistake(f"updates {{}} by {words}", each.swapped, right, other, pick)
    if setting.kind in ("settle", "abort", "answer", "return"):
        for each in updates:
            yield each.mistake("does not update {} if `tokens` is 0", each.left_out, TOKENS == 0)

    totals = [x for x in updates if x.field not in _PROMISES and setting.limit != "repeats"]
    if setting.ends:  # What it held leaves the totals above it all at once.
        totals = [x for x in totals if x.up or (setting.is_inherited and x is totals[0])]
    for (words, times), each in product(_TOTALS_MISSED.items(), totals):
        closed = (setting.ends or setting.kind == "join") and not each.up and not any(times[1:])
        if (setting.is_inherited and not closed) or len(set(times)) == 1:
            yield each.mistake(f"updates {{}} {words}", each.repeated, times)
    for each in totals:
        yield each.mistake("leaves {} one too low", each.off, 1)
        yield each.mistake("leaves {} one too high", each.off, -1)
        yield each.mistake("overwrites the totals of {}", each.overwritten)


def _in_handoff(setting: Setting, sample: Move) -> Iterator[Mistake]:
    """A book that the event changes is left as it was, cleared or set; or it is not read."""

    def written(outcome: str, up: int, field: str, value: Value | None, move: Move) -> Move:
        books = [setting.book(x, field) for x in line_of(move.agent)[up : up + 1]]
        wrong = {book.op: book if value is None else value for book in books}
        changed: dict[str, Any] = {outcome: {**getattr(move, outcome), **wrong}}
        return replace(move, **changed)

    def ignored(field: str, move: Move) -> Move:
        name = setting.book(move.agent, field).op
        read = Substitution({name: setting.initial[name]})
        return replace(move, if_accepted={x: read(new) for x, new in move.if_accepted.items()})

    outcomes = {"if_accepted": "", "if_refused": " when it is refused"}
    for (outcome, then), up, field in product(outcomes.items(), (0, 1), setting.books):
        book, name = setting.book(line_of(sample.agent)[up], field), _Update(setting, up, field)
        if book.op in getattr(sample, outcome):
            ways = {"does not update": None, "clears": setting.initial[book.op]}
            for verb, value in (
                ways | ({} if isinstance(book, IntTerm) else {"sets": True})
            ).items():
                yield Mistake(f"{verb} {name}{then}", partial(written, outcome, up, field, value))
    for field in setting.books:
        book = setting.book(sample.agent, field).op
        if book in variables(new for name, new in sample.if_accepted.items() if name != book):
            yield Mistake(f"takes no account of `{field}`", partial(ignored, field))


def _in_order(setting: Setting) -> Iterator[Mistake]:
    """The effect comes before the check, or the two take turns along the line."""

    def booked(move: Move) -> Move:
        books = {name: new for name, new in move.if_accepted.items() if name.startswith("code.")}
        return replace(move, if_refused={**move.if_refused, **books})

    def partly(times: Sequence[int], move: Move) -> Move:
        values = (_Update(setting, 0, field).values(move) for field in setting.books)
        taken = total(old - new for old, new in values)
        missed = _missed(setting, move.agent, [n * taken for n in times])
        return replace(move, if_refused={**move.if_refused, **missed})

    yield Mistake("updates its books before its check, and keeps that if refused", booked)
    if setting.is_inherited and setting.kind in _THOROUGH:
        yield Mistake("leaves a refusal in the agent's own total", partial(partly, (1, 0, 0)))
        yield Mistake("leaves a refusal in its ancestors' totals", partial(partly, (0, 1, 1)))


def _in_ending(setting: Setting) -> Iterator[Mistake]:
    """An ending or a restart that should leave the books alone. Slots are counted without any."""

    def cleared(move: Move) -> Move:
        zeros = {setting.book(move.agent, field).op: 0 for field in setting.books}
        return replace(move, if_accepted={**move.if_accepted, **zeros})

    def miscounted(by: int, move: Move) -> Move:
        missed = _missed(setting, move.agent, [by] * 3)
        return replace(move, if_accepted={**move.if_accepted, **missed})

    if setting.books:
        yield Mistake("clears the agent's books", cleared)
    elif setting.ends:
        yield Mistake("gives no slot back", partial(miscounted, -1))
        yield Mistake("gives two slots back", partial(miscounted, 1))

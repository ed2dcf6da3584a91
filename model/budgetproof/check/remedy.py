"""A remedy: changes to settings with which a failing design passes as a whole.

Cheap settings are moved as far as they can go, and then dearer ones too, until the design seems to
pass. Each that is not needed is put back, and the rest are brought as near to their old values as
they can be. Rules are offered apart, since a rule is code that the owner may not have.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial

from budgetproof.check.candidates import (
    Candidate,
    Obstacle,
    fewest,
    nearest,
    rules_to_add,
    strongest,
    with_rules,
)
from budgetproof.check.case import Case
from budgetproof.check.guarantees import decide
from budgetproof.check.relevance import speaks_of
from budgetproof.check.settings import KEYS, TRIGGER, Cost, Setting, of_items, tables_of
from budgetproof.designs.combinations import check_loops
from budgetproof.editing.keys import is_stated, lower_end, with_values
from budgetproof.results import Change, Result, exit_code
from budgetproof.search import thresholds
from budgetproof.search.boundary import boundary
from budgetproof.vocabulary import CAN_FINISH, NEVER_STUCK, InputError, Mode

_Changes = Mapping[str, int]
_Reach = Callable[[Sequence[Setting]], _Changes]
"""Moves some settings as far as one stage of the search allows."""

_STAGES = (
    (Cost.TIMING, thresholds.FIRST_CUT),
    (Cost.CAP, thresholds.FIRST_CUT),
    (Cost.FEWER, thresholds.FIRST_CUT),
    (Cost.REWORK, thresholds.FIRST_CUT),
    (Cost.REWORK, thresholds.DEEPEST_CUT),
    (Cost.MORE_CONTEXT, thresholds.DEEPEST_CUT),
)
"""The dearest settings that each may change, and the part of a size that it must keep."""


class _Goal:
    """That every guarantee which is not waived is proved, or has nothing to judge."""

    def __init__(self, results: Sequence[Result]) -> None:
        self._names = [result.id for result in results if not result.waived]
        self._asked: set[str] = set()
        """Those on which a guess has misled, so that only the kernel's verdict counts."""
        self._beyond_guesses = {
            x.id for x in results if x.passed and x.evidence[0] in ("invariant", "lemmas")
        }
        """Those that only the general engines prove. They are left to the confirmation."""

    def obstacle(self, candidate: Candidate) -> Obstacle | None:
        for name in self._counting(candidate):
            if name in self._asked:
                if not self._passes(name, candidate):
                    return Obstacle(name, partial(self._passes, name), is_rough=True)
            elif self._is_guessed(name, candidate) and (found := candidate.obstacle(name)):
                return found
        return None

    def is_confirmed(self, candidate: Candidate) -> bool:
        """By the kernel. If not, the guarantees at fault are from now on put to it."""
        case = candidate.case("spend-bounded")
        for name in self._counting(candidate):
            result = decide(case, name, thresholds.QUICK)
            if exit_code([result]):
                self._asked.add(name)
                return False
        return True

    def passes_all_the_same(self, candidate: Candidate) -> bool:
        """Whether a candidate that does not seem to pass does so all the same."""
        while found := self.obstacle(candidate):
            if found.name in self._asked or not self._passes(found.name, candidate):
                return False
            self._asked.add(found.name)
        return True

    def _counting(self, candidate: Candidate) -> list[str]:
        """Books that are not kept cannot be wrong."""
        return [x for x in self._names if x != "ledger-exact" or candidate.design.rules.keeps_books]

    def _is_guessed(self, name: str, candidate: Candidate) -> bool:
        if name in (CAN_FINISH, NEVER_STUCK) and not speaks_of(candidate.design, name):
            return False
        return name not in self._beyond_guesses

    def _passes(self, name: str, candidate: Candidate) -> bool:
        return not exit_code([candidate.result(name)])


def remedy(case: Case, results: Sequence[Result]) -> tuple[Change, ...] | None:
    """`results` are those of the design as it is, one for each guarantee."""
    if case.design.unknown_windows and not any(x.waived for x in results if x.id == "no-overflow"):
        return None
    search = _Search(case, _Goal(results))
    for _ in range(thresholds.REMEDY_ATTEMPTS):
        changes = search.changes()
        if not changes:
            break
        if (candidate := search.at(changes)) and search.goal.is_confirmed(candidate):
            return tuple(
                Change(
                    key=each.key,
                    old=each.now if each.is_set else None,
                    value=changes[each.key],
                    both_ends=changes[each.key] < lower_end(case.design, each.key),
                )
                for each in search.settings
                if each.key in changes and not (each.is_set and changes[each.key] == each.now)
            )
    return None


class _Search:
    def __init__(self, case: Case, goal: _Goal) -> None:
        self._case, self.goal, design = case, goal, case.design
        found = [x for table in tables_of(design).values() for x in table.settings]
        found += of_items(design) if case.has_few_items else ()
        order = {name: n for n, name in enumerate(KEYS)}
        self.settings = sorted(
            (
                each
                for each in found
                if is_stated(design, each.key) or KEYS[each.name].may_be_added
                if KEYS[each.name].cost != Cost.OUT_OF_REACH
            ),
            key=lambda each: order[each.name],
        )
        self._candidate = lru_cache(16)(self._built)
        self._tries = 0

    def at(self, changes: _Changes) -> Candidate | None:
        """`None` if no design file could say that."""
        return self._candidate(frozenset(changes.items()))

    def changes(self) -> _Changes | None:
        """Some with which the design seems to pass."""
        stages = list(self._stages())
        for _ in range(2):
            for settings, reach in stages:
                if self._passes(reach(settings)):
                    needed = self._needed(settings, reach)
                    if len(needed) >= thresholds.MANY_CHANGES:
                        needed, reach = self._one_dearer() or (needed, reach)
                    return self._narrowed(needed, reach(needed))
            furthest = self.at(stages[-1][1](stages[-1][0])) if stages else None
            if not (furthest and self.goal.passes_all_the_same(furthest)):
                break
        return None

    def _stages(self) -> Iterator[tuple[list[Setting], _Reach]]:
        """A trigger at its lowest compacts in each turn, which costs. So others are tried too."""
        seen: list[_Changes] = [{}]
        for cost, part in _STAGES:
            settings = [each for each in self.settings if KEYS[each.name].cost <= cost]
            for times in thresholds.TRIGGER_MULTIPLES:
                reach = partial(_moved, part=part, trigger_times=times)
                if (changes := reach(settings)) not in seen:
                    seen.append(changes)
                    yield [each for each in settings if each.key in changes], reach

    def _needed(self, settings: Sequence[Setting], reach: _Reach) -> Sequence[Setting]:
        def is_enough(some: Sequence[Setting]) -> bool:
            return self._can_afford_a_try() and self._passes(reach(some))

        self._tries = 0
        needed = fewest(settings, is_enough)
        alone = ([each] for each in settings if len(needed) > 1 and each not in needed)
        return next(filter(is_enough, alone), needed)

    def _one_dearer(self) -> tuple[list[Setting], _Reach] | None:
        """Fewer calls or agents of one kind cost an owner less than many cuts at once."""
        reach = partial(_moved, part=thresholds.FIRST_CUT, trigger_times=1)
        fewer = ([x] for x in self.settings if KEYS[x.name].cost == Cost.FEWER)
        enough = (x for x in fewer if self._can_afford_a_try() and self._passes(reach(x)))
        return next(((each, reach) for each in enough), None)

    def _narrowed(self, settings: Sequence[Setting], furthest: _Changes) -> _Changes:
        """First all together, so that no one setting bears it all. Then each, the dearest first."""
        settings = [each for each in settings if each.key in furthest]
        steps = thresholds.SHARED_STEPS

        def share(step: int) -> dict[str, int]:
            return {x.key: _between(x.now, furthest[x.key], step, steps) for x in settings}

        step = boundary(0, steps, lambda n: self._passes(share(n))) if settings[1:] else 0
        changes, self._tries = share(step), 0
        for each in reversed(settings):
            if self._can_afford_a_try():
                at = partial(self._with, changes, each)
                guesses = _guesses(self._case, each)
                changes[each.key] = nearest(
                    changes[each.key], each.now, at, self.goal.obstacle, guesses
                )
        return changes

    def _with(self, changes: _Changes, setting: Setting, value: int) -> Candidate | None:
        self._tries += 1
        return self.at({**changes, setting.key: value})

    def _can_afford_a_try(self) -> bool:
        self._tries += 1
        return self._tries * len(self._case.design.kinds) <= thresholds.KINDS_IN_ALL_TRIES

    def _passes(self, changes: _Changes) -> bool:
        candidate = self.at(changes)
        return candidate is not None and self.goal.obstacle(candidate) is None

    def _built(self, changes: Collection[tuple[str, int]]) -> Candidate | None:
        design = with_values(self._case.design, dict(changes))
        with suppress(InputError):
            check_loops(design.written)
            return Candidate(self._case, design)
        return None


def _moved(settings: Sequence[Setting], *, part: int, trigger_times: int) -> _Changes:
    changes: dict[str, int] = {}
    for each in reversed(settings):
        value = each.furthest(changes, part)
        if each.name == TRIGGER:
            is_futile = each.now < value
            value = value * trigger_times if is_futile else min(value * trigger_times, each.now)
        if value != each.now:
            changes[each.key] = value
    return changes


def _between(now: int, furthest: int, step: int, steps: int) -> int:
    """So many steps back from the furthest, but never all the way."""
    back = abs(now - furthest) * step // steps
    return furthest + back if furthest < now else furthest - back


def _guesses(case: Case, setting: Setting) -> list[int]:
    """Many settings of a loop move its need token for token."""
    agent = setting.table and setting.table.agent
    if not (agent and agent.loops and agent.window):
        return []
    return [setting.now - (case.profile.loops[agent.name].bounds.need - agent.window)]


def rule_remedy(case: Case, results: Sequence[Result]) -> dict[str, Mode] | None:
    """A rule's refusals can break another guarantee, whose rules are then added in turn."""
    goal, tried, met = _Goal(results), list[str](), list[Obstacle]()
    adding = cache(lambda rules: with_rules(case, rules))

    def clears(rules: Sequence[str]) -> bool:
        return all(each.is_cleared(adding(tuple(rules))) for each in met)

    needed: Sequence[str] = ()
    while found := goal.obstacle(adding(tuple(needed))):
        met.append(found)
        tried += [rule for rule in rules_to_add(case, found.name) if rule not in tried]
        if not clears(tried):
            return None
        needed = fewest(tried, clears)
    return strongest(needed) if needed and goal.is_confirmed(adding(tuple(needed))) else None

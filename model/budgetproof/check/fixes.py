"""Changes to a design with which one violated guarantee is proved: one key, or some rules."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import combinations, islice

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
from budgetproof.check.caveats import moving_triggers
from budgetproof.check.guarantees import ROWS, decide
from budgetproof.check.settings import KEYS, TRIGGER, Setting, of_items, tables_of
from budgetproof.check.stuck import has_long_loops, stuck_after
from budgetproof.check.waiting import blocked
from budgetproof.designs import limits
from budgetproof.editing.keys import lower_end, place_of, with_value
from budgetproof.reports.stories.waiting import Blocked
from budgetproof.results import Fix, Result, RuleFix, Verdict
from budgetproof.search import thresholds
from budgetproof.search.boundary import boundary
from budgetproof.vocabulary import CAN_FINISH, GUARANTEES, NEVER_STUCK
from budgetproof.vocabulary.blocks import Blocks, written

_NO_FIGURE = "No single figure was shown to fix it: other limits may be passed too."
_NO_END = "No figure was shown to fix it: nothing limits the restarts, and each is billed again."
_LOOP_AT_ITS_LIMIT = (
    "A loop that reaches its spend waits for ever, unless something ends it and keeps back its"
    " parent's last call. A guard does both: write `guard = true` under [rules] if one runs it."
)
_COPIES = ("count", "delegates.fanout", "delegates.depth")

_Tried = dict[Setting, int]
"""Settings, each with the excess over a limit. Many settings move that token for token."""


def value_fixes(case: Case, result: Result) -> tuple[list[Fix], list[str]]:
    """For each key, the nearest value that is proved. With notes for the reader."""
    stuck = _blocked(case, result)
    settings = _of_a_dead_end(case, result, stuck) if stuck else _of_a_run(case, result)
    searches = [_Search(case, result.id, *each) for each in settings.items()]
    searches = [search for search in searches if search.can_move]
    most = thresholds.DEADLOCK_FIXES if result.id == NEVER_STUCK else _keys_to_fix(case)
    tried = searches[: most if result.id == NEVER_STUCK else thresholds.KEYS_PER_FIX * most]
    useful = list(islice((x for x in tried if x.start is not None), most + 1))
    fixes = [fix for search in useful[:most] if (fix := search.fix())]
    notes = list(moving_triggers(case.design, fixes))
    if len(tried) < len(searches) or len(useful) > most or not case.has_few_items:
        notes.append("Only the keys nearest the root were tried.")
    elif result.worst and not fixes:
        endless = any(each.endless_bills for each in case.profile.ceilings.values())
        unlimited = endless and result.id == "spend-bounded" and case.design.rules.breaker == "off"
        notes.append(_NO_END if unlimited else _NO_FIGURE)
    at_spend = (x for x in stuck if x.limit and x.limit.figure == "spend")
    if result.id == NEVER_STUCK and any(x.line[-1].loops for x in at_spend):
        notes.append(_LOOP_AT_ITS_LIMIT)
    return fixes, notes


def _of_a_run(case: Case, result: Result) -> _Tried:
    """The settings of the agents in a counterexample, nearest the root first."""
    design, names, tables = case.design, ROWS[result.id].keys, tables_of(case.design)
    events = written(result.counterexample.events) if result.counterexample else ()
    roles = dict.fromkeys(case.family.named[event.agent].role or "" for event in events)
    found = of_items(design) if case.has_few_items else []  # Each try reads them all.
    found += (
        x
        for place in dict.fromkeys(place_of(design, x) for x in roles)
        for x in tables[place].settings
    )
    found = [each for each in found if each.name in names]
    if result.id == "no-false-pass":
        # Other false passes come of a refusal, whose own guarantee has the settings.
        found = [x for x in found if any(agent.floor > x.now for agent in case.profile.agents)]
    found.sort(key=lambda x: (max(x.table.depth - 1, 0) if x.table else 0, names.index(x.name)))
    return dict.fromkeys(found, result.worst.tokens - result.worst.limit if result.worst else 0)


def _of_a_dead_end(case: Case, result: Result, stuck: Sequence[Blocked]) -> _Tried:
    """Each limit that refuses, then its owner's loop, and the copies of each kind below it.

    What cannot finish at all may also be too large, so the sizes on its line come last.
    """
    design, tables = case.design, tables_of(case.design)
    refusing: _Tried = {}
    others: list[Setting] = []
    for line, refusal, limit in stuck:
        if limit:
            owner = tables[place_of(design, limit.owner.role or "")]
            of_loop = (TRIGGER, "calls") if limit.figure == "window" else ("calls",)
            for each in owner.settings:
                if each.name == limit.figure:
                    refusing[each] = refusal.excess or 0
                elif each.name in _COPIES[1:] or (owner.agent.loops and each.name in of_loop):
                    others += [each] if each.is_set or each.name != TRIGGER else []
            below = list(owner.children)
            for table in below:
                below += table.children
                others += (each for each in table.settings if each.name in _COPIES)
        if result.id == CAN_FINISH:
            on_line = (
                x for agent in line for x in tables[place_of(design, agent.role or "")].settings
            )
            sizes = [*on_line, *(of_items(design) if case.has_few_items else ())]
            others += (each for each in sizes if each.name in ROWS[CAN_FINISH].keys)
    return refusing | {each: 0 for each in others if each not in refusing}


def _keys_to_fix(case: Case) -> int:
    """A larger design gets fewer, since each is confirmed by a run of all its agents."""
    agents = min(case.design.size, thresholds.QUICKLY_ACTED_AGENTS * len(case.design.kinds))
    affordable = thresholds.AGENTS_IN_ALL_FIXES // agents if case.has_few_items else 0
    return min(max(affordable, thresholds.FIXES.start), thresholds.FIXES.stop)


class _Search:
    """For the value of one key."""

    def __init__(self, case: Case, name: str, setting: Setting, excess: int) -> None:
        self._name, self._setting, self._excess = name, setting, excess
        self._at = cache(lambda value: Candidate(case, with_value(case.design, setting.key, value)))
        self._least = lower_end(case.design, setting.key)
        self._furthest = setting.furthest({}, thresholds.DEEPEST_CUT)
        rises = KEYS[setting.name].is_limit
        if setting.table and setting.name == TRIGGER and name == "compaction-helps":
            self._furthest, rises = setting.table.agent.window or limits.FIGURE, True
        self._step = 1 if rises else -1
        self.can_move = (self._furthest - setting.now) * self._step > 0
        self._is_rough = setting.name == TRIGGER and name == "spend-bounded"
        has_spend = any(kind.agent.spend is not None for kind in case.design.kinds)
        self._is_rough |= name == NEVER_STUCK and has_spend and has_long_loops(case)
        """The bill of a loop that compacts is only bounded, so no trigger is the exact one. Nor is
        an exact value worth acting out a long loop up to its `spend`."""

    @cached_property
    def start(self) -> int | None:
        """A value that seems to do. Compacting is billed, so a trigger may do best midway."""
        now, furthest = self._setting.now, self._furthest
        on_the_way = [furthest + (now - furthest) // part for part in (8, 4, 2) if self._is_rough]
        values = (x for x in (furthest, *on_the_way) if not self._at(x).obstacle(self._name))
        return next(values, None)

    def fix(self) -> Fix | None:
        setting, good, step = self._setting, self.start, self._step
        assert good is not None
        # A little more room can end one deadlock, and a little more again admit the next.
        is_monotone = not self._is_rough and self._name != NEVER_STUCK
        guesses = [setting.now + step * self._excess] if is_monotone else []
        value = nearest(good, setting.now, self._at, self._obstacle, guesses)
        if not self._is_proved(value):
            if not self._is_proved(good):
                return None
            value = boundary(good, value, self._is_proved)
        is_nearest = not self._is_rough and self._is_nearest(value)
        # Only a limit that is passed is worth the general engines' time, key after key.
        if self._excess and not (is_nearest or self._is_rough) and self._is_proved(value - step):
            value = boundary(value - step, setting.now, self._is_proved)
            is_nearest = self._is_nearest(value)
        return Fix(
            key=setting.key,
            value=value,
            raises=step > 0,
            nearest=is_nearest,
            can_finish=_can_finish(self._at(value)),
            both_ends=value < self._least,
            dollars=setting.name == "spend" and self._at(value).design.dollars,
            starts_compacting=setting.name == TRIGGER and not setting.is_set,
        )

    def _obstacle(self, candidate: Candidate) -> Obstacle | None:
        found = candidate.obstacle(self._name)
        return found and found._replace(is_rough=self._is_rough)

    def _is_proved(self, value: int) -> bool:
        return self._at(value).result(self._name).passed

    def _is_nearest(self, value: int) -> bool:
        if self._setting.is_set and value - self._step == self._setting.now:
            return True
        beside, name = self._at(value - self._step), self._name
        # A run that passes a limit shows it. One that seems stuck still needs its proof.
        if name not in GUARANTEES:
            return beside.result(name).failed
        shown = ROWS[name].ways.seems_broken(beside.case(name), name)
        return shown or (beside.is_worth_a_search(name) and beside.result(name).failed)


def rule_fixes(case: Case, result: Result) -> list[RuleFix]:
    """Sets of rules to add, of which none contains another."""
    name, weak = result.id, rules_to_add(case, result.id)
    adding = cache(lambda added: with_rules(case, added))
    broken_before = cache(lambda: _broken_by(case, result))

    def is_enough(added: Sequence[str]) -> bool:
        candidate = adding(tuple(added))
        if candidate.obstacle(name):
            stricter = candidate.case(name)
            if not candidate.is_worth_a_search(name) or name in _broken_by(stricter, result):
                return False
            if ROWS[name].ways.seems_broken(stricter, name):
                return False
        return bool(candidate.result(name).passed)

    def described(added: Sequence[str]) -> RuleFix:
        candidate = adding(tuple(added))
        breaks = _broken_by(candidate.case(name), result) - broken_before()
        return RuleFix(
            rules=strongest(added), can_finish=_can_finish(candidate), breaks=tuple(sorted(breaks))
        )

    if name != NEVER_STUCK:
        return list(map(described, islice(_smallest(weak, is_enough), thresholds.RULE_FIXES)))
    # It has too many rules to try every set.
    return [described(fewest(weak[::-1], is_enough)[::-1])] if weak and is_enough(weak) else []


def _smallest(
    rules: Sequence[str], is_enough: Callable[[Sequence[str]], bool]
) -> Iterator[Sequence[str]]:
    """The smallest sets that are enough, and those one larger."""
    found: list[tuple[str, ...]] = []
    for size in range(1, len(rules) + 1):
        if found and size > len(found[0]) + 1:
            return
        for added in combinations(rules, size):
            if not any({*each} <= {*added} for each in found) and is_enough(added):
                found.append(added)
                yield added


def _broken_by(case: Case, result: Result) -> set[str]:
    """The guarantees that a counterexample's events break in a design."""
    if result.id == NEVER_STUCK or not result.counterexample:
        return set()
    events = result.counterexample.events
    return set(case.driver(trial=True, listed=not isinstance(events, Blocks)).follow(events).first)


def _blocked(case: Case, result: Result) -> list[Blocked]:
    if result.id not in (CAN_FINISH, NEVER_STUCK):
        return []
    driver = stuck_after(case, result.counterexample.events if result.counterexample else ())
    return blocked(driver) if driver else []


def _can_finish(candidate: Candidate) -> Verdict:
    return decide(candidate.case(CAN_FINISH), CAN_FINISH, thresholds.QUICK).verdict

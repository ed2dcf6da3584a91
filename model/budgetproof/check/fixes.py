"""Changes to a design with which a violated guarantee is proved: one key, or some rules.

Each search goes by guesses that need no solver, and the kernel then confirms its answer.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import combinations, islice

from budgetproof.check.case import Case
from budgetproof.check.caveats import moving_triggers
from budgetproof.check.guarantees import ROWS, decide
from budgetproof.check.settings import Setting, of_a_dead_end, of_a_run
from budgetproof.check.stuck import stuck_after
from budgetproof.check.waiting import blocked
from budgetproof.reports.stories.waiting import Blocked
from budgetproof.results import Fix, Result, RuleFix, Verdict
from budgetproof.search import thresholds
from budgetproof.search.boundary import boundary
from budgetproof.semantics.world import TRAIT_OF_RULE
from budgetproof.vocabulary import CAN_FINISH, MODES, NEVER_STUCK, Mode

_NO_FIGURE = "No single figure was shown to fix it: other limits may be passed too."
_NO_END = "No figure was shown to fix it: nothing limits the restarts, and each is billed again."
_LOOP_AT_ITS_LIMIT = (
    "A loop that reaches its spend waits for ever, unless something ends it and keeps back its"
    " parent's last call. A guard does both: write `guard = true` under [rules] if one runs it."
)


def value_fixes(case: Case, result: Result) -> tuple[list[Fix], list[str]]:
    """For each key, the nearest value that is proved. With notes for the reader."""
    stuck = _blocked(case, result)
    settings = of_a_dead_end(case, result, stuck) if stuck else of_a_run(case, result)
    most = thresholds.DEADLOCK_FIXES if stuck else _keys_to_fix(case)
    tried = settings[: most if stuck else thresholds.KEYS_PER_FIX * most]
    searches = (_Search(case, result.id, setting) for setting in tried)
    useful = list(islice((x for x in searches if x.start() is not None), most + 1))
    fixes = [fix for search in useful[:most] if (fix := search.fix())]
    notes = list(moving_triggers(case.design, fixes))
    if len(tried) < len(settings) or len(useful) > most or not case.has_few_items:
        notes.append("Only the keys nearest the root were tried.")
    elif result.worst and not fixes:
        endless = any(each.endless_bills for each in case.profile.ceilings.values())
        unlimited = endless and result.id == "spend-bounded" and case.design.rules.breaker == "off"
        notes.append(_NO_END if unlimited else _NO_FIGURE)
    if any(x.limit and x.limit.figure == "spend" and x.line[-1].loops for x in stuck):
        notes.append(_LOOP_AT_ITS_LIMIT)
    return fixes, notes


def _keys_to_fix(case: Case) -> int:
    """A larger design gets fewer, since each is confirmed by a run of all its agents."""
    agents = min(case.design.size, thresholds.QUICKLY_ACTED_AGENTS * len(case.design.kinds))
    affordable = thresholds.AGENTS_IN_ALL_FIXES // agents if case.has_few_items else 0
    return min(max(affordable, thresholds.FIXES.start), thresholds.FIXES.stop)


class _Search:
    """For the value of one key."""

    def __init__(self, case: Case, name: str, setting: Setting) -> None:
        self._name, self._setting, self._ways = name, setting, ROWS[name].ways
        self._at = cache(lambda value: case.but(case.design.with_value(setting.key, value)))
        self._seems = cache(lambda value: self._ways.seems_proved(self._at(value), name))
        self._decided = cache(lambda value: _decide(self._at(value), name))
        self._least = case.design.least(setting.key)
        self._is_rough = setting.figure == "at" and name == "spend-bounded"
        """The bill of a loop that compacts is only bounded, so no trigger is the exact one."""

    def start(self) -> int | None:
        """A value that seems to do. Compacting is billed, so a trigger may do best midway."""
        now, furthest = self._setting.now, self._setting.furthest
        on_the_way = [furthest + (now - furthest) // part for part in (8, 4, 2) if self._is_rough]
        return next(filter(self._seems, [furthest, *on_the_way]), None)

    def fix(self) -> Fix | None:
        setting, good = self._setting, self.start()
        assert good is not None
        now, step = setting.now, setting.step
        if self._is_rough:
            value = _round(now, good, self._seems)
        else:
            value = boundary(good, now, self._seems, [now + step * setting.excess])
        if not self._is_proved(value):
            if not self._is_proved(good):
                return None
            value = boundary(good, value, self._is_proved)
        nearest = not self._is_rough and self._is_nearest(value)
        # Only a limit that is passed is worth the general engines' time, key after key.
        if setting.excess and not (nearest or self._is_rough) and self._is_proved(value - step):
            value = boundary(value - step, now, self._is_proved)
            nearest = self._is_nearest(value)
        return Fix(
            key=setting.key,
            value=value,
            raises=step > 0,
            nearest=nearest,
            can_finish=_can_finish(self._at(value)),
            both_ends=value < self._least,
            dollars=setting.figure == "spend" and self._at(value).design.dollars,
            starts_compacting=not setting.is_set,
        )

    def _is_proved(self, value: int) -> bool:
        return self._decided(value).passed

    def _is_nearest(self, value: int) -> bool:
        beside = value - self._setting.step
        if self._setting.is_set and beside == self._setting.now:
            return True
        return self._ways.seems_broken(self._at(beside), self._name) or self._decided(beside).failed


def _round(bad: int, good: int, holds: Callable[[int], bool]) -> int:
    """A value that holds, below `bad`. It has two leading digits, and the next such does not."""
    values = {digits * 10**zeros for digits in range(100) for zeros in range(len(str(bad)))}
    rising = [good, *sorted(x for x in values if good < x < bad)]
    return rising[boundary(0, len(rising), lambda n: holds(rising[n]))]


def rule_fixes(case: Case, result: Result) -> list[RuleFix]:
    """Sets of rules to add, of which none contains another."""
    name, rules, ways = result.id, case.design.rules, ROWS[result.id].ways
    idle = {rule for rule, trait in TRAIT_OF_RULE.items() if trait not in case.profile.traits}
    if all(agent.loops for agent in case.profile.agents if agent.calls.most):
        idle.add("reserve-calls")  # It sets nothing aside for a loop.
    weak = [x for x in ROWS[name].rules if rules[x] != MODES[x][-1] and x not in idle]

    def modes(added: Sequence[str]) -> dict[str, Mode]:
        return {rule: MODES[rule][-1] for rule in added}

    @cache
    def adding(added: tuple[str, ...]) -> Case:
        return case.but(case.design.with_rules(rules.but(**modes(added))))

    def is_enough(added: tuple[str, ...]) -> bool:
        stricter = adding(added)
        if name in _broken_by(stricter, result):
            return False
        small = _is_searched(stricter, name) or name == NEVER_STUCK
        promising = ways.seems_proved(stricter, name) or (
            small and not ways.seems_broken(stricter, name)
        )
        return promising and _decide(stricter, name).passed

    sets = _leaving_out(weak, is_enough) if name == NEVER_STUCK else _smallest(weak, is_enough)
    return [
        RuleFix(
            rules=modes(added),
            can_finish=_can_finish(adding(added)),
            breaks=tuple(sorted(_broken_by(adding(added), result) - _broken_by(case, result))),
        )
        for added in islice(sets, thresholds.RULE_FIXES)
    ]


_IsEnough = Callable[[tuple[str, ...]], bool]


def _smallest(rules: Sequence[str], is_enough: _IsEnough) -> Iterator[tuple[str, ...]]:
    """The smallest sets that are enough, and those one larger."""
    found: list[tuple[str, ...]] = []
    for size in range(1, len(rules) + 1):
        if found and size > len(found[0]) + 1:
            return
        for added in combinations(rules, size):
            if not any({*each} <= {*added} for each in found) and is_enough(added):
                found.append(added)
                yield added


def _leaving_out(rules: Sequence[str], is_enough: _IsEnough) -> Iterator[tuple[str, ...]]:
    """One set from which no rule can be left out. It takes far fewer questions."""
    added = tuple(rules)
    if added and is_enough(added):
        for rule in rules:
            if (fewer := tuple(x for x in added if x != rule)) and is_enough(fewer):
                added = fewer
        yield added


def _broken_by(case: Case, result: Result) -> set[str]:
    """The guarantees that a counterexample's events break in a design."""
    assert result.counterexample
    if result.id == NEVER_STUCK:
        return set()
    return set(case.driver(trial=True).follow(result.counterexample.events).first)


def _blocked(case: Case, result: Result) -> list[Blocked]:
    assert result.counterexample
    driver = result.id == NEVER_STUCK and stuck_after(case, result.counterexample.events)
    return blocked(driver) if driver else []


def _decide(case: Case, name: str) -> Result:
    return decide(case, name, thresholds.QUICK if _is_searched(case, name) else ())


def _is_searched(case: Case, name: str) -> bool:
    """Whether a candidate is worth the general engines' time."""
    small = case.design.size <= thresholds.FIX_SEARCH_AGENTS and not case.profile.loops
    return small and name != NEVER_STUCK


def _can_finish(case: Case) -> Verdict:
    return decide(case, CAN_FINISH, thresholds.QUICK).verdict

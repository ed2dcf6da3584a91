"""Settings of a design with which a guarantee is proved: for each key, the nearest value."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from budgetproof.check.case import Case
from budgetproof.check.finishing import can_finish
from budgetproof.check.guarantees import rehearse
from budgetproof.kernel.induction import Trees
from budgetproof.results import Fix, Result
from budgetproof.search.general import FINDING
from budgetproof.semantics.guarantees import GUARANTEES
from budgetproof.vocabulary import Agent
from budgetproof.vocabulary.blocks import written

_MOST_FIXES = 24
_MOST_TOKENS, _MOST_PICODOLLARS = 10**12, 10**21
_LIMITS = ("window", "pool", "spend", "fuel")
_LOOP = ("at", "calls", "tool_results", "max_output", "output", "keep")
_CONTEXT = (
    *("count", "per_turn", *_LOOP, "returns", "work", "overhead", "synthesis", "tokens"),
    *("window", "pool"),
)
_FIGURES = {
    "no-overflow": _CONTEXT,
    "synthesis-fits": _CONTEXT,
    "floors-honoured": _CONTEXT,
    "no-false-pass": ("window", "pool"),
    "spend-bounded": ("count", "call_cost", *_LOOP, "spend"),
    "compaction-helps": ("at", "keep", "summary", "overhead"),
    "terminates": ("count", "fuel"),
}
"""What is tried for each guarantee, by the last part of the key, in the order of the report."""


class _Setting(NamedTuple):
    key: str
    now: int
    furthest: int
    """The furthest from `now` that an owner could take it."""
    is_set: bool = True
    """False of the trigger of an agent that does not compact. `now` is then its window."""

    @property
    def step(self) -> int:
        return 1 if self.furthest > self.now else -1


def value_fixes(case: Case, result: Result) -> tuple[list[Fix], bool]:
    """The fixes of a violation, and whether every key that bears on it was tried."""
    search, settings = _Search(case, result), _settings(case, result)
    most = max(4, min(_MOST_FIXES, 1_200 // min(case.design.size, 150 * len(case.design.kinds))))
    if not case.has_few_items:  # Each try reads them all.
        settings, most = [x for x in settings if not x.key.startswith("items.")], 4
    tried = settings[: 8 * most]
    starts = ((each, search.proved_somewhere(each)) for each in tried)
    useful = list(islice(((each, good) for each, good in starts if good is not None), most + 1))
    fixes = [fix for each, good in useful[:most] if (fix := search.fix(each, good))]
    return fixes, case.has_few_items and len(tried) == len(settings) and len(useful) <= most


class _Search:
    def __init__(self, case: Case, result: Result) -> None:
        self._case, self._name, self._goal = case, result.id, GUARANTEES[result.id]
        self._excess = result.worst.tokens - result.worst.limit if result.worst else 0
        """Only a limit that is passed is worth the general engines' time, key after key."""
        self._last = case.but(case.design)
        self._proved: list[Trees] = []
        self._unproved = [case.profile.trees(endless=case.endless, tentative=True)]

    def proved_somewhere(self, setting: _Setting) -> int | None:
        """The furthest value. Compacting is billed too, so a trigger may do better on the way."""
        key, now, furthest, _ = setting
        values = [furthest]
        if self._is_rough(key):
            values += [furthest + (now - furthest) // part for part in (8, 4, 2)]
        return next((value for value in values if self._seems_proved(key, value)), None)

    def fix(self, setting: _Setting, good: int) -> Fix | None:
        key, now, step, goal = setting.key, setting.now, setting.step, self._goal

        def nearest(value: int) -> bool:
            return (setting.is_set and value - step == now) or self._broken(key, value - step)

        # Many settings move the peak or the limit token for token.
        guess = now + step * self._excess
        if self._is_rough(key):
            value, exact = _round(now, good, lambda value: self._seems_proved(key, value)), False
        else:
            value = _nearest(now, good, lambda value: self._seems_proved(key, value), guess)
            exact = nearest(value)
            if self._excess and not exact and self._at(key, value - step).proves(goal):
                value = _nearest(now, value - step, lambda value: self._at(key, value).proves(goal))
                exact = nearest(value)
        if not self._confirmed(fixed := self._at(key, value)):
            return None
        return Fix(
            key=key,
            value=value,
            raises=step > 0,
            nearest=exact,
            can_finish=can_finish(fixed, brief=True).verdict,
            both_ends=value < self._case.design.least(key),
            dollars=key.endswith(".spend") and fixed.design.dollars,
            starts_compacting=not setting.is_set,
        )

    def _is_rough(self, key: str) -> bool:
        """The bill of a loop that compacts is only bounded, so no trigger is the exact one."""
        return key.endswith(".at") and self._name == "spend-bounded"

    def _at(self, key: str, value: int) -> Case:
        self._last = self._case.but(self._case.design.with_value(key, value), like=self._last)
        return self._last

    def _seems_proved(self, key: str, value: int) -> bool:
        """A proof needs only some of the fit conditions, so a few answers settle most values."""
        case = self._at(key, value)
        trees = case.profile.trees(endless=case.endless, tentative=True)
        if any(_meets(trees, each) for each in self._proved):
            return True
        if any(_meets(each, trees) for each in self._unproved):
            return False
        broken = case.is_small and rehearse(case, self._name, trial=True)
        proved = not broken and case.proves_of(trees, self._goal)
        (self._proved if proved else self._unproved).append(trees)
        return proved

    def _confirmed(self, case: Case) -> bool:
        """A proof in full. It assumes no more than one that is known, and so is not made again."""
        trees = case.profile.trees(endless=case.endless)
        known = next((each for each in self._proved if _meets(trees, each)), trees)
        fewer = replace(trees, fit_conditions=known.fit_conditions)
        return case.proves_of(fewer, self._goal) or case.proves(self._goal)

    def _broken(self, key: str, value: int) -> bool:
        case = self._at(key, value)
        if rehearse(case, self._name, trial=True):
            return True
        return bool(self._excess and case.answer(self._goal, FINDING).events)


def _meets(trees: Trees, other: Trees) -> bool:
    """Whether they are like the other trees, and meet all of their fit conditions."""
    alike = (trees.traits, trees.assumed) == (other.traits, other.assumed)
    return alike and trees.fit_conditions >= other.fit_conditions


def _nearest(bad: int, good: int, holds: Callable[[int], bool], guess: int | None = None) -> int:
    """A value that holds, next to one that does not."""
    reach = max(bad, 1)
    guesses = [] if guess is None else [guess, guess + (1 if bad > good else -1)]
    while abs(good - bad) > 1:
        middle = min((bad + good) // 2, bad + reach) if good > bad else (bad + good) // 2
        middle = next((each for each in guesses if min(bad, good) < each < max(bad, good)), middle)
        bad, good = (bad, middle) if holds(middle) else (middle, good)
        reach *= 2
    return good


def _round(bad: int, good: int, holds: Callable[[int], bool]) -> int:
    """A value that holds, below `bad`. It has two leading digits, and the next such does not."""
    values = {digits * 10**zeros for digits in range(100) for zeros in range(len(str(bad)))}
    above = sorted(x for x in values if good < x < bad)
    passed = _nearest(len(above) + 1, 0, lambda n: holds(above[n - 1]))
    return above[passed - 1] if passed else good


def _settings(case: Case, result: Result) -> list[_Setting]:
    """Those that bear on a counterexample, nearest the root first."""
    assert result.counterexample
    design, family, figures = case.design, case.family, _FIGURES.get(result.id, ())
    named = (family.named[event.agent] for event in written(result.counterexample.events))
    found = [
        (0, _Setting(design.item_key(item.name), item.tokens, _cut("tokens", item.tokens)))
        for item in design.items
    ]
    found = [each for each in found if each[1].now > 1]
    for agent in {agent.role: agent for agent in named}.values():
        depth = max(len(family.line(agent)) - 2, 0)
        found += [(depth, each) for each in settings_of(case, agent, result.id)]
    ranked = sorted(
        (depth, figures.index(figure), number, each)
        for number, (depth, each) in enumerate(found)
        if (figure := each.key.rpartition(".")[2]) in figures
    )
    return list({each.key: each for *_, each in ranked}.values())


def settings_of(case: Case, agent: Agent, guarantee: str) -> Iterator[_Setting]:
    for key, now in case.design.keys_of(agent.role or "").items():
        figure = key.rpartition(".")[2]
        if figure in _LIMITS:
            dollars = figure == "spend" and agent.dollars
            # Other false passes come of a refusal, whose own guarantee has the settings.
            if guarantee != "no-false-pass" or any(x.floor > now for x in case.profile.agents):
                yield _Setting(key, now, _MOST_PICODOLLARS if dollars else _MOST_TOKENS)
        elif figure == "at" and guarantee == "compaction-helps":
            if now < (highest := agent.window or _MOST_TOKENS):
                yield _Setting(key, now, highest)
        elif now > (least := max(_least(case, agent, figure), _cut(figure, now))):
            yield _Setting(key, now, least)
        if figure == "output" and agent.compact_at is None:
            trigger, least = f"{key.removesuffix(figure)}compaction.at", _least(case, agent, "at")
            if agent.window and agent.window > least:
                yield _Setting(trigger, agent.window, least, is_set=False)


def _cut(figure: str, now: int) -> int:
    """Nothing goes to 0. A size that is cut to less than a hundredth is as good as gone."""
    return 1 if figure in ("count", "per_turn", "calls") else max(now // 100, 1)


def _least(case: Case, agent: Agent, figure: str) -> int:
    """The least that makes sense beside the other figures, and that a design file accepts."""
    family = case.family

    def waves(child: Agent, per_turn: int | None) -> int:
        return 0 if child.optional else -(-family.count(child) // (per_turn or family.count(child)))

    match figure:
        case "call_cost":  # Each call sends the overhead.
            return agent.overhead
        case "max_output":
            return agent.output.most
        case "at":  # Any lower, and compaction no longer gets below its own trigger.
            return agent.overhead + agent.keep + agent.summary.most + 1
        case "calls" if agent.loops:
            return 1 + max((waves(x, x.per_turn) for x in family.kinds(agent)), default=0)
        case "per_turn" if agent.parent:
            return waves(agent, family.named[agent.parent].calls.most - 1)
    return 0

"""The settings of a design that bear on a violation, and how far an owner could take each."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from budgetproof.check.case import Case
from budgetproof.check.guarantees import ROWS
from budgetproof.reports.stories.waiting import Blocked
from budgetproof.results import Result
from budgetproof.vocabulary import Agent
from budgetproof.vocabulary.blocks import written

_MOST_TOKENS, _MOST_PICODOLLARS = 10**12, 10**21
_LIMITS = ("window", "pool", "spend", "fuel", "slots")


class Setting(NamedTuple):
    key: str
    now: int
    furthest: int
    """The furthest from `now` that an owner could take it."""
    is_set: bool = True
    """False of the trigger of an agent that does not compact. `now` is then its window."""
    excess: int = 0
    """By how much a limit is passed. Many settings move it token for token."""

    @property
    def step(self) -> int:
        return 1 if self.furthest > self.now else -1

    @property
    def figure(self) -> str:
        return self.key.rpartition(".")[2]


def of_a_run(case: Case, result: Result) -> list[Setting]:
    """Those of the agents in a counterexample, nearest the root first."""
    assert result.counterexample
    design, family, figures = case.design, case.family, ROWS[result.id].keys
    named = (family.named[event.agent] for event in written(result.counterexample.events))
    found = [
        (0, Setting(design.item_key(item.name), item.tokens, _cut("tokens", item.tokens)))
        for item in design.items
        if item.tokens > 1 and case.has_few_items  # Each try reads them all.
    ]
    for agent in {agent.role: agent for agent in named}.values():
        depth = max(len(family.line(agent)) - 2, 0)
        found += [(depth, each) for each in settings_of(case, agent, result.id)]
    ranked = sorted(
        (depth, figures.index(each.figure), number, each)
        for number, (depth, each) in enumerate(found)
        if each.figure in figures
    )
    excess = result.worst.tokens - result.worst.limit if result.worst else 0
    return list({each.key: each._replace(excess=excess) for *_, each in ranked}.values())


def of_a_dead_end(case: Case, result: Result, stuck: Sequence[Blocked]) -> list[Setting]:
    """Each limit that refuses, then its owner's loop, and the `count` of each kind below it."""
    limits: list[Setting] = []
    others: list[Setting] = []
    for _, refusal, limit in stuck:
        if limit:
            owner, figure, _ = limit
            of_loop = ("at", "calls") if figure == "window" else ("calls",)
            for each in settings_of(case, owner, result.id):
                if each.figure == figure:
                    limits.append(each._replace(excess=refusal.excess or 0))
                elif owner.loops and each.is_set and each.figure in of_loop:
                    others.append(each)
            for agent in case.family.first.values():
                if owner.role in (x.role for x in case.family.line(agent)[:-1]):
                    others += (
                        x for x in settings_of(case, agent, result.id) if x.figure == "count"
                    )
    return list({each.key: each for each in (*limits, *others)}.values())


def settings_of(case: Case, agent: Agent, guarantee: str) -> Iterator[Setting]:
    for key, now in case.design.keys_of(agent.role or "").items():
        figure = key.rpartition(".")[2]
        if figure in _LIMITS:
            dollars = figure == "spend" and agent.dollars
            # Other false passes come of a refusal, whose own guarantee has the settings.
            if guarantee != "no-false-pass" or any(x.floor > now for x in case.profile.agents):
                yield Setting(key, now, _MOST_PICODOLLARS if dollars else _MOST_TOKENS)
        elif figure == "at" and guarantee == "compaction-helps":
            if now < (highest := agent.window or _MOST_TOKENS):
                yield Setting(key, now, highest)
        elif now > (least := max(_least(case, agent, figure), _cut(figure, now))):
            yield Setting(key, now, least)
        if figure == "output" and agent.compact_at is None:
            trigger, least = f"{key.removesuffix(figure)}compaction.at", _least(case, agent, "at")
            if agent.window and agent.window > least:
                yield Setting(trigger, agent.window, least, is_set=False)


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

"""The fixtures of each setting: finding them, naming them, and the files of their folder."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import Any

from budgetproof.fixtures import MISTAKE, Fixture, dump, schedule_json
from budgetproof.kernel.replay import Lockstep
from budgetproof.mistakes.catalogue import mistakes
from budgetproof.mistakes.search import Mutant, Run
from budgetproof.mistakes.setting import ITEM, MUTATED, TASK, Setting
from budgetproof.semantics.figures import Figures
from budgetproof.solver import Solver
from budgetproof.terms import Value, evaluate
from budgetproof.terms.rewriting import Substitution
from budgetproof.terms.smtlib import to_formula
from budgetproof.vocabulary import (
    ALL,
    EVENTS,
    NONE,
    Agent,
    ContradictionError,
    Event,
    Item,
    Schedule,
    Tree,
)

INDEX = "README.md"
_MOST_NAMED = 3
"""How many mistakes a fixture's statement names. The index has them all."""


class Group:
    """The mistakes of one event about one limit, or about the handoff."""

    def __init__(self, topic: str, kind: str) -> None:
        self.setting = setting = Setting(topic, kind)
        self.prefix = f"{MISTAKE}{topic}-{kind}-"
        self.mutants = {each.words: Mutant(setting, each) for each in mistakes(setting)}

    def search(self, solver: Solver) -> list[Schedule]:
        """Schedules that catch every mistake that can be caught, and of which none is spare."""
        runs: list[Run] = []
        for mutant in self.mutants.values():
            if not any(map(mutant.is_caught, runs)) and (run := mutant.shortest(solver)):
                runs.append(run)
        kept = {self._schedule(run): self._caught_by(run) for run in runs}
        for schedule, caught in list(kept.items()):
            # One that needs a further kind of event cannot stand in: fewer adapters could play it.
            others = (x for x in kept if x is not schedule and _kinds(x) <= _kinds(schedule))
            if set(caught) <= {words for other in others for words in kept[other]}:
                del kept[schedule]
        return list(kept)

    def among(self, fixtures: Iterable[Fixture]) -> list[Schedule]:
        """The schedules of its own stored fixtures, as far as they still fit its setting."""
        moves = {(move.kind, move.agent.name) for move in self.setting.moves}
        its = (each.schedule for each in fixtures if each.id.startswith(self.prefix))
        return [x for x in its if {(event.kind, event.agent) for event in x.events} <= moves]

    def fixtures(self, schedules: Sequence[Schedule]) -> dict[Fixture, list[str]]:
        """Each schedule as a fixture, with the mistakes that no simpler one catches."""
        order = sorted(
            schedules, key=lambda x: (len(_kinds(x)), len(x.events), dump(Fixture("", "", x)))
        )
        catchers, first_to_catch = Counter[str](), {}
        for schedule in order:
            caught = self._caught_by(self._run(schedule))
            if its := [words for words in caught if not catchers[words]]:
                first_to_catch[schedule] = its
                catchers.update(caught)
        found = {}
        for schedule, its in first_to_catch.items():
            # What it was made for comes first: the mistake that the fewest others catch.
            rarest = min(its, key=catchers.__getitem__)
            named = list(dict.fromkeys([rarest, *its]))[:_MOST_NAMED]
            topic, kind = self.setting.topic, self.setting.kind
            statement = f"In the code for `{topic}`, see whether `{kind}` {'; or '.join(named)}."
            words = re.findall(r"[a-z0-9]+", re.sub("'| in its check| the(?= )", "", rarest))
            name = self.prefix + "-".join(words)
            found[Fixture(name, statement, _recorded(schedule.tree, schedule.events))] = its
        return found

    def digest(self, schedules: Iterable[Schedule]) -> str:
        """Of a search's question and its answer. While this holds, it would find the same again."""
        runs = (schedule_json(replace(each, rules=NONE)) for each in schedules)
        return sha256("".join([*self.terms(), *sorted(map(str, runs))]).encode()).hexdigest()[:16]

    def terms(self) -> Iterator[str]:
        """All that the search is told. A part of the model that is idle here leaves no trace."""
        setting = self.setting
        idle = setting.idle()
        read = Substitution(idle)
        yield f"{setting.longest} {[*self.mutants]}"
        terms: list[Value] = [setting.hides, setting.invents]
        for move in setting.moves:
            terms += [move.possible, move.model_refuses, move.harm, move.denial]
            updates = (*move.if_accepted.items(), *move.if_refused.items())
            terms += [new for name, new in updates if name in setting.relevant and name not in idle]
        yield from (to_formula(read(term)).text for term in terms)

    def _caught_by(self, run: Run) -> list[str]:
        return [words for words, mutant in self.mutants.items() if mutant.is_caught(run)]

    def _schedule(self, run: Run) -> Schedule:
        """A run, with only the agents and the figures that it uses."""

        def value(term: Any) -> Any:
            return evaluate(term, run.figures, {})  # type: ignore[arg-type]

        moves = [self.setting.moves[number] for number in run.moves]
        events = [
            Event(
                move.kind,
                move.agent.name,
                value(tokens),
                ITEM.name if "item" in EVENTS[move.kind] else None,
            )
            for move, tokens in zip(moves, run.tokens, strict=True)
        ]
        agents = []
        for node in self.setting.scene.nodes:
            if its := [event for event in events if event.agent == node.name]:
                parent = next((x.name for _, x in node.parent.options), None)
                reads = tuple({event.item for event in its if event.item})
                left = any(x.agent == parent and x.kind in ("join", "return") for x in events)
                figures = node.figures.amounts(value)
                figures.update(optional=left, task=TASK if node.figures.has_task else None)
                agents.append(Agent(name=node.name, parent=parent, reads=reads, **figures))
        handle = value(ITEM.handle) if "take-handle" in {x.kind for x in moves} else None
        items = (Item(ITEM.name, value(ITEM.tokens), handle),) if self.setting.scene.items else ()
        return _recorded(Tree(tuple(agents), items), events)

    def _run(self, schedule: Schedule) -> Run:
        values = {
            f"{agent.name}.{name}": value
            for agent in schedule.tree.agents
            for name, value in Figures.of(replace(agent, reads=()), {}).scalars().items()
        }
        for item in schedule.tree.items:
            values |= {ITEM.tokens.op: item.tokens, ITEM.handle.op: item.handle or 0}  # type: ignore[union-attr]
        places = {(move.kind, move.agent.name): n for n, move in enumerate(self.setting.moves)}
        return Run(
            [places[event.kind, event.agent] for event in schedule.events],
            [event.tokens for event in schedule.events],
            {x.op: evaluate(x, values, {}) for x in self.setting.unknowns},  # type: ignore[arg-type]
        )


def groups() -> list[Group]:
    return [Group(topic, kind) for topic, kinds in MUTATED.items() for kind in kinds]


def files(found: Mapping[Group, Sequence[Schedule]]) -> dict[str, str]:
    """The text of each fixture, and an index that says which mistakes each one catches."""
    texts: dict[str, str] = {}
    lines, all_caught = [], 0
    for group, schedules in found.items():
        fixtures, setting = group.fixtures(schedules), group.setting
        texts |= {f"{each.id}.json": dump(each) for each in fixtures}
        digest = group.digest(each.schedule for each in fixtures)
        lines += ["", f"## `{setting.topic}`: `{setting.kind}`", f"<!-- {digest} -->", ""]
        for fixture, its in fixtures.items():
            name = fixture.id.removeprefix(group.prefix)
            lines.append(f"- [{name}]({fixture.id}.json): {'; '.join(its)}.")
        caught = {words for its in fixtures.values() for words in its}
        if rest := [words for words in group.mutants if words not in caught]:
            lines.append(f"- No schedule of up to {setting.longest} events: {'; '.join(rest)}.")
        all_caught += len(caught)
    count = sum(len(group.mutants) for group in found)
    opening = (
        "# Fixtures from mistakes\n\n`budgetproof mistakes` writes this folder, as"
        " [docs/fixtures.md](../../docs/fixtures.md#fixtures-from-mistakes) describes.\n"
        f"{len(texts):,} fixtures catch {all_caught:,} of {count:,} mistakes. For the others, Z3"
        " shows that no schedule within the bounds could."
    )
    return texts | {INDEX: "\n".join([opening, *lines, ""])}


def _kinds(schedule: Schedule) -> set[str]:
    return {event.kind for event in schedule.events}


def _recorded(tree: Tree, events: Sequence[Event]) -> Schedule:
    """The events with their refusals, as the true model and the reference both take them.

    That is under all rules, unless the harm follows an event that they refuse, such as the work of
    an agent that should not have started. Then the rule that refuses it is off.
    """
    rules = ALL
    while True:
        both = Lockstep(tree, rules)
        if all(both.apply(event) is not None for event in events):
            return Schedule(tree, rules, tuple(both.events))
        refusals = [event.refused for event in both.events if event.refused in rules.enforced()]
        if not refusals:
            raise ContradictionError(f"the model cannot take a mutant's schedule: {events}")
        rules = rules.but(**{refusals[-1]: False})

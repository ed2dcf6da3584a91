"""On generated runs, each count and sum of a story and of a player is the replay's."""

import random
import re
from collections import Counter
from typing import NamedTuple

import pytest

from budgetproof.designs import load_design
from budgetproof.fixtures import story
from budgetproof.reference import Run
from budgetproof.reports.players import player
from budgetproof.reports.stories import gauges
from budgetproof.vocabulary import NONE, Event, Schedule, Tree
from budgetproof.vocabulary.blocks import Block, Blocks
from budgetproof.vocabulary.copies import Copies

TEAM = """
[agents.lead]
window = 1_000_000
overhead = 60
calls = [1, 99]
output = [1, 50]
tool_results = [0, 2_000_000]
[agents.worker]
parent = "lead"
count = 120
optional = true
window = 900
overhead = 5
work = [0, 800]
calls = [0, 9]
call_cost = [1, 70]
returns = [1, 90]
"""
SEEDS = range(8)
FIELDS = {"window": "occupancy", "spend": "billed_subtree"}


class Replayed(NamedTuple):
    schedule: Schedule
    events: list
    states: list
    """Of every agent, after each event."""

    def history(self, number):
        lead = self.states[number]["lead"]
        return lead["occupancy"] - lead["room"] if number >= 0 else 0


def waves(chance):
    """A lead whose turns and waves of workers differ, until a last tool result overflows it."""
    yield Event("spawn", "lead")
    first = 1
    for _ in range(chance.choice([2, 9, 14])):
        turn = (Event("call", "lead", 50), Event("answer", "lead", chance.randint(1, 50)))
        yield from chance.choice([turn, (*turn, Block(chance.randint(2, 4), turn))])
        width, (one, other) = chance.randint(2, 8), (f"worker[{first + n}]" for n in (0, 1))
        cost, result = chance.randint(1, 70), chance.randint(1, 90)
        call = (Event("begin", one, 70), Event("settle", one, cost))
        life = (Event("spawn", one), *call * chance.randint(0, 2), Event("return", one, result))
        if chance.random() < 0.3:
            yield Block(2, life[:1], one)
            both = (Event("work", one, 3), Event("work", other, 7))
            yield from (*both, Block(chance.randint(2, 5), both))
            yield Block(2, life[-1:], one)
            width = 2
        else:
            yield Block(width, life, one)
        first += width
    yield from (*turn, Event("tools", "lead", 1_000_000), turn[0])


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    file = tmp_path_factory.mktemp("figures") / "team.toml"
    file.write_text(TEAM, encoding="utf-8")
    copies = Copies((kind.agent, kind.count) for kind in load_design(file).kinds)

    def replayed(seed):
        events = Blocks(tuple(waves(random.Random(seed))), copies)
        run, states = Run(Tree(copies.listed), NONE), []
        now = {agent.name: run.snapshot(agent.name) for agent in copies}
        for event in events:
            run.apply(event)
            states.append(now := now | {x: run.snapshot(x) for x in ("lead", event.agent)})
        return Replayed(Schedule(Tree(copies), NONE, events), list(events), states)

    return [replayed(seed) for seed in SEEDS]


@pytest.fixture(params=["listed", "too large to list"])
def is_large(request, monkeypatch):
    if request.param != "listed":
        monkeypatch.setattr(gauges, "REPLAYED", 0)
    return request.param != "listed"


def numbers(text):
    return [int(each.replace(",", "")) for each in re.findall(r"\d[\d,]*\d|\d", text)]


def check_line(run, first, last, line):
    """Yield the sort of each figure that was checked."""
    events = run.events[first : last + 1]
    if found := re.search(r"\((\S+) more events?: (.*)\)", line):
        kinds = Counter(event.kind for event in events)
        assert numbers(found[1]) == [len(events)]
        assert all(numbers(n) == [kinds[x]] for n, x in re.findall(r"(\d\S*) (\w+)", found[2]))
        yield "count"
    if found := re.search(r"adds (\S+) in all", line):
        verbs = {"returns": "return", "generates": "answer"}
        kinds = [kind for verb, kind in verbs.items() if verb in line] or verbs.values()
        assert numbers(found[1]) == [sum(x.tokens for x in events if x.kind in kinds)], line
        yield "sum"
    if found := re.search(r"history (\S+) \+ (.*) = (\S+)", line):
        *times, each = numbers(found[2])
        before, after = run.history(first - 1), run.history(last)
        assert numbers(f"{found[1]} {found[3]}") == [before, after], line
        assert before + (times or [1])[0] * each == after, line
        yield "history"
    if found := re.search(r"sends (\S+) \+", line):
        assert numbers(found[1]) == [run.history(last)], line
        yield "call"


def test_a_story_counts_and_adds_up_as_the_replay_does(runs, is_large):
    checked = set()
    for run in runs:
        first = last = -1
        for line in story(run.schedule, "no-overflow"):
            if span := re.match(r"(\d+)(?:-(\d+))? ", line):
                assert int(span[1]) == last + 1
                first, last = int(span[1]), int(span[2] or span[1])
            checked.update(check_line(run, first, last, line))
        assert last == len(run.events) - 1
    assert checked == {"count", "sum", "history", "call"}


def test_a_story_gives_no_reading_that_a_block_has_outdated(runs, is_large):
    for run in runs:
        last = 0
        for line in story(run.schedule):
            if span := re.match(r"(\d+)(?:-(\d+))? ", line):
                last = int(span[2] or span[1])
            for name, held in re.findall(r"(worker\S+) holds (\S+)", line):
                assert numbers(held) == [run.states[last][name]["occupancy"]], line


def test_a_player_numbers_and_reads_as_the_replay_does(runs, is_large):
    for run in runs:
        data = player(run.schedule, "no-overflow")
        names, truths, phases, last = [x[0] for x in data["agents"]], Counter(), Counter(), -1
        assert data["partial"] == is_large
        assert is_large or names == list(run.states[0])
        for agent, _, readings, changes, _, *span in data["steps"]:
            assert int(span[0]) == last + 1
            last = int(span[-1])
            dict.update(truths, {gauge: truth for gauge, truth, *_ in readings})
            dict.update(phases, changes)
            drawn, states = {0, agent} if is_large else range(len(names)), run.states[last]
            assert all(phases[each] == states[names[each]]["phase"] for each in drawn)
            for gauge, (owner, kind, *_) in enumerate(data["gauges"]):
                assert owner not in drawn or truths[gauge] == states[names[owner]][FIELDS[kind]]
        assert last == len(run.events) - 1
        for step, history, need, _, name in data["loop"]["calls"]:
            number = int(data["steps"][step][-1])
            calls = sum(event.kind == "call" for event in run.events[: number + 1])
            assert (name, history, need) == (f"call {calls}", run.history(number), history + 50)

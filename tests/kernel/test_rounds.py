"""The solver confirms a schedule with blocks only if every one of its rounds can happen."""

from dataclasses import replace

import pytest

from budgetproof.designs import parse_design
from budgetproof.kernel import rounds
from budgetproof.kernel.replay import NoSuchRunError, replay
from budgetproof.kernel.runs import copies_of
from budgetproof.semantics.guarantees import GUARANTEES, root_never_returns
from budgetproof.vocabulary import NONE, Event, Schedule, Tree
from budgetproof.vocabulary.blocks import REPLAYED, Block, Blocks

DESIGN = """
[agents.lead]
spend = 999_999_999
[agents.w]
parent = "lead"
count = 1_000
calls = [0, 100_000]
call_cost = 10
"""
SPEND = GUARANTEES["spend-bounded"]


def call(agent):
    return Event("begin", agent, 10), Event("settle", agent, 10)


def schedule(*steps, rules=NONE, text=DESIGN):
    copies = copies_of(parse_design(text, "workers"))
    return Schedule(Tree(copies), rules, Blocks((Event("spawn", "lead"), *steps), copies))


def everyone(calls=100_000, copies=1_000):
    return Block(copies, (Event("spawn", "w[1]"), Block(calls, call("w[1]"))), "w[1]")


def confirm(solvers, schedule, goal):
    return solvers.run(lambda solver: replay(solver, "test", schedule, goal)).schedule


def test_a_run_of_200_million_events_is_confirmed_and_its_start_replayed(solvers):
    events = confirm(solvers, schedule(everyone()), SPEND).events
    assert len(events) == 200_001_001 > REPLAYED
    assert events[-1] == Event("settle", "w[1000]", 10)
    [breach] = [x for x in events.notes[-1].breaches if x.guarantee == "spend-bounded"]
    assert (breach.agent, breach.tokens) == ("lead", 1_000_000_000)


@pytest.mark.parametrize(
    "wrong",
    [
        pytest.param(schedule(everyone(calls=99_999)), id="the limit is not passed"),
        pytest.param(schedule(everyone(calls=100_002)), id="more calls than a worker makes"),
        pytest.param(schedule(everyone(copies=1_002)), id="more copies than there are"),
        pytest.param(
            schedule(everyone(), rules=NONE.but(call_check="reserve", inherit_limit=True)),
            id="a rule refuses the last call",
        ),
        pytest.param(
            schedule(Event("spawn", "w[500]"), everyone()), id="one copy has already started"
        ),
    ],
)
def test_a_schedule_that_cannot_happen_is_not_confirmed(solvers, wrong):
    with pytest.raises(NoSuchRunError, match="could not be confirmed"):
        confirm(solvers, wrong, SPEND)


def test_a_round_in_the_middle_counts_too(solvers):
    """The first 500 rounds and the last event can happen, but the lead has no 501st worker."""
    text, rules = DESIGN.replace("spend = 999_999_999", "fuel = 500"), NONE.but(breaker="fuel")

    def ending(copies):
        spawn = Event("spawn", "w[1]"), Event("return", "w[1]")
        return schedule(
            Block(copies, spawn, "w[1]"), Event("return", "lead"), rules=rules, text=text
        )

    confirm(solvers, replace(ending(1_000), rules=NONE), root_never_returns)
    with pytest.raises(NoSuchRunError):
        confirm(solvers, ending(1_000), root_never_returns)


def test_a_round_cannot_use_a_copy_that_has_a_round_of_its_own(solvers):
    block = Block(1_000, (Event("spawn", "w[1]"), Event("spawn", "w[2]")), "w[1]")
    with pytest.raises(NoSuchRunError):
        confirm(solvers, schedule(block, Event("turn", "lead")), GUARANTEES["terminates"])


def test_nothing_rests_on_the_proposed_stride(solvers, monkeypatch):
    """With its bill doubled, half as many calls would seem to pass the limit."""
    honest = rounds._difference

    def doubled(before, after):
        return {key: n * (1 + (key[0] == "billed")) for key, n in honest(before, after).items()}

    monkeypatch.setattr(rounds, "_difference", doubled)
    with pytest.raises(NoSuchRunError):
        confirm(solvers, schedule(everyone(calls=60_000)), SPEND)

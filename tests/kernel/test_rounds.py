"""The solver confirms a schedule with blocks only if every one of its rounds can happen."""

from contextlib import nullcontext
from dataclasses import replace

import pytest

from budgetproof.designs import parse_design
from budgetproof.kernel import rounds
from budgetproof.kernel.counted import Branch, Counted, Span
from budgetproof.kernel.replay import NoSuchRunError, replay, replay_for_amounts
from budgetproof.kernel.runs import copies_of
from budgetproof.semantics.figures import Figures, ItemFigures
from budgetproof.semantics.guarantees import GUARANTEES, root_never_returns
from budgetproof.semantics.machine import TRANSITIONS
from budgetproof.semantics.record import AgentState, Counts
from budgetproof.semantics.world import World
from budgetproof.terms import all_of
from budgetproof.vocabulary import NONE, Event, Item, Schedule, Tree
from budgetproof.vocabulary.blocks import REPLAYED, Block, Blocks
from tests.kernel.offers import events_of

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
    design = parse_design(text, "workers")
    copies = copies_of(design)
    events = Blocks((Event("spawn", "lead"), *steps), copies)
    return Schedule(Tree(copies, design.items), rules, events)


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


def on_the_model(solver, *steps, **options):
    return replay_for_amounts(solver, "test", schedule(*steps, **options))


@pytest.mark.parametrize("impossible", [-1, 0, 2, 4, 5])
def test_each_round_counts_and_no_other(solver, monkeypatch, impossible):
    def begin(state, move, honest=TRANSITIONS["begin"]):
        return honest(state, move).needs(state[move.agent].calls != impossible)

    monkeypatch.setitem(TRANSITIONS, "begin", begin)
    with pytest.raises(NoSuchRunError) if impossible in range(5) else nullcontext():
        first, second = events_of("spawn w[1]; spawn w[2]")
        seen = on_the_model(solver, first, Block(5, call("w[1]")), second).seen
        assert seen[-2].billed == [("lead", 50)]


READERS = DESIGN + "reads = ['x']\n[items.x]\ntokens = 1"


@pytest.mark.parametrize(
    ("steps", "rules"),
    [
        ([Event("spawn", "w[1]"), Block(3, events_of("hydrate w[1] x"))], NONE),
        (
            [Block(3, events_of("spawn w[1]; hydrate w[1] x"), "w[1]")],
            NONE.but(charge_on_materialize=True),
        ),
    ],
    ids=["it is held", "it is charged"],
)
def test_the_first_round_leaves_an_item_otherwise_than_it_found_it(solver, steps, rules):
    with pytest.raises(NoSuchRunError):
        on_the_model(solver, *steps, rules=rules, text=READERS)


def start_of(text):
    design = parse_design(text, "design")
    return Counted.initial(copies_of(design), design.items, World.of(design.rules))


def test_a_refused_event_leaves_what_a_refusal_does():
    start = start_of("""
    agents.a = { window = 1, work = [0, 2], may_fail = true, retries = 0 }
    rules = { conservation = "operation", breaker = "signature" }
    """)
    _, steps = rounds.propose(start, events_of("spawn a; work a 2; fail a; retry a"))
    end = rounds.Walk(symbolic=False).through(start, steps).root.record
    assert [bool(x.refused) for x in steps] == [False, True, False, True]
    assert (end.work, end.shortfall, end.failed) == (0, 2, True)


def test_a_block_has_two_rounds_at_least():
    start = start_of(DESIGN)
    _, steps = rounds.propose(start, [*events_of("spawn lead; spawn w[1]"), Block(1, call("w[1]"))])
    with pytest.raises(rounds.AstrayError):
        rounds.Walk(symbolic=True).through(start, steps)


def test_no_stride_is_added_before_the_first_round():
    before = AgentState(Figures(), calls=1, started=Counts({"old": 1}))
    after = before.but(calls=3, flying=True, started=Counts({"old": 4, "new": 2}))
    stride = rounds._difference(before, after)
    records = [rounds._plus(before, stride, n) for n in range(3)]
    assert [(x.calls, x.flying, x.started) for x in records] == [
        (1, False, {"old": 1, "new": 0}),
        (3, True, {"old": 4, "new": 2}),
        (5, True, {"old": 7, "new": 4}),
    ]


@pytest.mark.parametrize(
    ("spans", "same"),
    [([(1, 2)], True), ([(2, 2)], False), ([(1, 3)], False), ([(1, 2)] * 2, False)],
)
def test_two_states_are_the_same_only_with_the_same_copies(spans, same):
    record = AgentState(Figures())
    child = Branch(record, {})
    one, other = (
        Branch(record, {"w": tuple(Span(*x, child) for x in each)}) for each in ([(1, 2)], spans)
    )
    assert all_of(*rounds._same(one, other)) == same


def test_and_with_the_same_items():
    empty, item = AgentState(Figures()), ItemFigures.of(Item("x", 1))
    one, other = Branch(empty.but(holds={item: True}), {}), Branch(empty, {})
    assert not all(rounds._same(one, other)) and not all(rounds._same(other, one))

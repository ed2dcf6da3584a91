"""The driver takes looping agents through plain runs, and their stories show the arithmetic."""

import re
from dataclasses import replace

from budgetproof.fixtures import story
from budgetproof.search.driver import Driver
from budgetproof.search.family import Family
from budgetproof.vocabulary import ALL, NONE, Agent, Phase, Range, Schedule, Tree
from budgetproof.vocabulary.copies import Copies

CODER = Agent(
    name="coder",
    role="coder",
    loops=True,
    window=200_000,
    overhead=20_000,
    calls=Range(1, 40),
    output=Range(50, 1_000),
    max_output=1_000,
    tool_results=Range(0, 3_000),
)
COMPACTING = replace(CODER, compact_at=60_000, keep=10_000, summary=Range(1, 2_000))
HELPER = replace(CODER, name="helper", role="helper", parent="coder", calls=Range(2, 3), per_turn=3)


def driver(*kinds, rules=NONE):
    return Driver(Family(Tree(Copies(kinds))), rules)


def told(run, guarantee=None):
    lines = story(Schedule(run.family.listed, run.rules, tuple(run.events)), guarantee)
    return [re.sub(" {2,}", " | ", line) for line in lines]


def test_the_history_is_added_up_and_the_bill_is_in_dollars():
    prices = {"input_price": 3 * 10**6, "cached_price": 3 * 10**6, "output_price": 15 * 10**6}
    coder = replace(CODER, dollars=True, spend=10 * 10**12, **prices)
    run = driver((coder, 1))
    run.start(coder)
    run.call(coder, most=True)
    assert [run.highs[x, "coder"].amount for x in ("bill", "peak")] == [12_360 * 10**9, 177_000]
    assert told(run)[1:5] == [
        "1-117 | 39 turns:",
        " | coder calls, with room for 1,000",
        " | coder generates 1,000",
        " | coder gets 3,000 from its tools"
        " | history 20,000 + 39 × 4,000 = 176,000; coder's spend is $11.82 of $10.00",
    ]


def test_a_history_above_the_window_is_judged_at_the_next_call():
    coder = replace(CODER, window=100_000)
    run = driver((coder, 1))
    run.start(coder)
    run.call(coder, most=True)
    run = driver((coder, 1)).follow(run.events, until="no-overflow")
    assert told(run, "no-overflow")[-3:-1] == [
        " | coder gets 3,000 from its tools | history 20,000 + 20 × 4,000 = 100,000",
        "61 | coder calls, with room for 1,000"
        " | sends 100,000 + 1,000 for output = 101,000 of 100,000",
    ]


def test_cycles_of_compaction_are_told_once():
    run = driver((COMPACTING, 1))
    run.start(COMPACTING)
    run.call(COMPACTING, most=True)
    assert run.state(COMPACTING)["calls"] == 40
    assert told(run)[1:3] == ["1-124 | 5 times:", " | 7 to 10 turns:"]
    assert told(run)[7] == " | coder generates 2,000 | history 32,000"


def test_children_run_in_waves():
    run = driver((CODER, 1), (replace(HELPER, returns=Range(9, 9), slice=9), 12), rules=ALL)
    run.finish(CODER)
    assert (run.phase(CODER), run.refusals) == (Phase.DONE, [])
    assert run.state(CODER)["calls"] == 5
    assert [told(run)[n] for n in (1, 4)] == [
        "1-80 | 4 turns:",
        " | for each of 3 copies of helper:",
    ]


def test_a_loop_begins_again_after_a_failure():
    coder = replace(COMPACTING, may_fail=True)
    run = driver((coder, 1))
    run.start(coder)
    run.call(coder, most=True)
    assert run.do("fail", coder) and run.do("retry", coder)
    run.finish(coder)
    assert run.phase(coder) == Phase.DONE
